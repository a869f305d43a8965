"""Our DeepXDE callback's word that every step is an epoch."""

from __future__ import annotations

from tb_ensemble_plugin.epochs.evidence.marks import Past
from tb_ensemble_plugin.epochs.labels import Verdict, by_point
from tb_ensemble_plugin.epochs.producers import FULL_BATCH
from tb_ensemble_plugin.epochs.timeline import Timeline

EVIDENCE = "DeepXDE trains on the full batch, so each iteration is an epoch."


def read(timeline: Timeline, past: Past) -> Verdict | None:
    if FULL_BATCH not in timeline.producers:
        return None
    return Verdict("steps", EVIDENCE, lambda trace: by_point(trace, trace.steps))
