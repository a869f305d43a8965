"""Our DeepXDE callback's word that every step is an epoch."""

from __future__ import annotations

from tb_ensemble_plugin.curves.boundaries.labels import Verdict, by_point
from tb_ensemble_plugin.curves.boundaries.marks import Past
from tb_ensemble_plugin.curves.producers import FULL_BATCH
from tb_ensemble_plugin.curves.timeline import Timeline

EVIDENCE = "DeepXDE trains on the full batch, so each iteration is an epoch."


def read(timeline: Timeline, past: Past) -> Verdict | None:
    if FULL_BATCH not in timeline.producers:
        return None
    return Verdict("steps", EVIDENCE, lambda trace: by_point(trace, trace.steps))
