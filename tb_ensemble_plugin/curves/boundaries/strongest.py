"""Chooses the strongest evidence that a timeline has."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from tb_ensemble_plugin.curves.boundaries import alternation, epoch_scalar, fractional_scalar, marker, steps, summaries
from tb_ensemble_plugin.curves.boundaries.labels import Boundaries, Doubt, Verdict, unknown
from tb_ensemble_plugin.curves.boundaries.marks import Past
from tb_ensemble_plugin.reading.timeline import Timeline, numbers_in

_STRONGEST_FIRST: dict[Boundaries, tuple[Callable[[Timeline, Past], Verdict | None], ...]] = {
    "marker": (marker.read,),
    "epoch_scalar": (fractional_scalar.read, epoch_scalar.read),
    "epoch_summaries": (summaries.read,),
    "steps": (steps.read,),
    "alternation": (alternation.read,),
}


def strongest(timeline: Timeline, past: Past) -> Verdict:
    verdicts = filter(None, _verdicts(timeline, past))
    verdict = next(verdicts, None) or unknown("Nothing in these logs marks the end of an epoch.")
    if verdict.doubt is Doubt.ONLY_BRACKETED:
        weaker = next(verdicts, None)
        if weaker is not None and _fits_the_scalar(weaker, timeline):
            return replace(weaker, evidence=f"{weaker.evidence} The `epoch` scalar agrees.")
    return verdict


def _verdicts(timeline: Timeline, past: Past) -> Iterator[Verdict | None]:
    for kind, readers in _STRONGEST_FIRST.items():
        if kind == timeline.producer.epochs_outrank:
            yield timeline.producer.epochs(timeline, past)
        yield from (read(timeline, past) for read in readers)


def _fits_the_scalar(verdict: Verdict, timeline: Timeline) -> bool:
    assert timeline.counter is not None
    labelled = verdict.label(timeline.counter)
    if labelled is None or len(labelled.trace) < len(timeline.counter):
        return False
    offsets = numbers_in(labelled.trace) - np.repeat(labelled.epochs, labelled.counts)
    return bool((offsets == offsets[0]).all() and offsets[0] in (0, 1))
