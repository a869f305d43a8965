"""Chooses the strongest evidence that a timeline has."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from tb_ensemble_plugin.curves.boundaries import (
    alternation,
    epoch_scalar,
    fractional_scalar,
    full_batch,
    keras,
    marker,
    steps,
    summaries,
)
from tb_ensemble_plugin.curves.boundaries.labels import Verdict, unknown
from tb_ensemble_plugin.curves.boundaries.marks import Past
from tb_ensemble_plugin.curves.timeline import Timeline

_STRONGEST_FIRST = (marker, full_batch, fractional_scalar, epoch_scalar, keras, summaries, steps, alternation)


def strongest(timeline: Timeline, past: Past) -> Verdict:
    verdicts: Iterator[Verdict] = filter(None, (kind.read(timeline, past) for kind in _STRONGEST_FIRST))
    verdict = next(verdicts, unknown("Nothing in these logs marks the end of an epoch."))
    if verdict.evidence == epoch_scalar.TOO_SPARSE:
        # Weaker evidence may place the boundaries that a sparse scalar only brackets.
        weaker = next(verdicts, None)
        if weaker is not None and _fits_the_scalar(weaker, timeline):
            return replace(weaker, evidence=f"{weaker.evidence} The `epoch` scalar agrees.")
    return verdict


def _fits_the_scalar(verdict: Verdict, timeline: Timeline) -> bool:
    assert timeline.counter is not None
    labelled = verdict.label(timeline.counter)
    if labelled is None or len(labelled.trace) < len(timeline.counter):
        return False
    offsets = labelled.trace.values - np.repeat(labelled.epochs, labelled.counts)
    return bool((offsets == offsets[0]).all() and offsets[0] in (0, 1))
