"""A training figure that is logged once an epoch, beside the batches or alone."""

from __future__ import annotations

import numpy as np

from tb_ensemble_plugin.curves.boundaries.labels import Labelled, Verdict, by_point, by_training_before
from tb_ensemble_plugin.curves.boundaries.marks import Past, by_marks, first_number
from tb_ensemble_plugin.names.metrics import goal_of
from tb_ensemble_plugin.reading.timeline import Timeline, Trace, on_training_counter


def read(timeline: Timeline, past: Past) -> Verdict | None:
    train = timeline.train
    if train is None or train.name.pace == "epoch":
        named = [trace for trace in timeline.measures if trace.name.pace == "epoch"]
        return _alone(train or max(named, key=len), past) if named else None
    summaries = [trace for trace in timeline.measures if _is_summary(trace, train)]
    if not summaries:
        return None
    summary = max(summaries, key=lambda trace: (trace.name.pace == "epoch", trace.split == "train", len(trace)))
    evidence = f"Epochs come from `{summary.tag}`, which is logged once an epoch."
    # A loss cannot be known before its epoch, so if it comes first, that epoch's batches went unlogged.
    may_open = summary.split == "train" and (train.steps[0] <= 1 or goal_of(summary.name.metric) is None)
    opening = may_open and summary.order[0] < train.order[0]
    if on_training_counter(summary, train) or (summary.steps[1:] <= summary.steps[:-1]).any():
        numbers, base = np.arange(len(summary)), None
    else:
        first_after = train.before(summary.order)
        base = first_number(summary.steps, train, first_after[1:] if opening else first_after, past)
        numbers = summary.steps - min(base, int(summary.steps[0]))
    return by_marks(
        timeline, "epoch_summaries", evidence, summary.order, numbers, opening=bool(opening), counts_from=base
    )


def _is_summary(trace: Trace, train: Trace) -> bool:
    if trace.name.pace == "batch" or trace.first_step < 0 or trace is train:
        return False
    if trace.name.pace == "epoch":
        # A sparse validation figure is named for epochs too, so it must show its index.
        return trace.split == "train" or not on_training_counter(trace, train)
    if trace.split != "train" or not 1 < len(trace) <= len(train) // 2 or not trace.counts_by_one:
        return False
    batches_before = train.before(trace.order)
    return bool((batches_before[1:] > batches_before[:-1]).all()) and not on_training_counter(trace, train)


def _alone(summary: Trace, past: Past) -> Verdict:
    """With no batches, the step is the epoch's index if it counts by one, and otherwise each point is an epoch."""
    indexed = summary.stride == 1 and summary.steps.min() >= 0
    base = past.counts_from if past.counts_from is not None else int(summary.steps[0] == 1)

    def label(trace: Trace) -> Labelled | None:
        if indexed and trace.steps.max() <= int(summary.steps.max()) + 1:
            return by_point(trace, trace.steps - base)
        return by_training_before(trace, summary, lambda indices: summary.steps[indices] - base if indexed else indices)

    evidence = f"Epochs come from `{summary.tag}`, which is logged once an epoch."
    return Verdict("epoch_summaries", evidence, label, counts_from=base)
