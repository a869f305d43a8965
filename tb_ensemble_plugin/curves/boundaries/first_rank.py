"""Often only the first rank logs what marks the epochs. Another may use its boundaries if it is seen to keep step."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from tb_ensemble_plugin.curves.boundaries.labels import NO_EPOCH, Labelled, Verdict, by_point, by_training_before
from tb_ensemble_plugin.curves.timeline import Ints, Timeline, Trace, on_training_counter


def borrow(timeline: Timeline, theirs: Labelled, their_verdict: Verdict) -> Verdict | None:
    """`theirs` is the first rank's training. A rank that joined at a resume begins partway through it."""
    anchor = timeline.anchor
    if anchor is None or not len(theirs.epochs):
        return None
    joined = int(np.argmax(theirs.trace.steps == anchor.steps[0]))
    steps, times = (column[joined : joined + len(anchor)] for column in (theirs.trace.steps, theirs.trace.wall_times))
    if not np.array_equal(anchor.steps[: len(steps)], steps):
        return None
    end = joined + len(steps)
    if len(steps) < len(anchor) or end < len(theirs.trace):
        # Ranks with shards of unequal size count the same steps at different speeds.
        lag = anchor.wall_times[: len(steps)] - times
        epoch_seconds = np.median(np.diff(theirs.trace.wall_times)) * np.median(theirs.counts) if end > 1 else 0
        if not abs(lag[-1] - np.median(lag[: len(lag) // 4 + 1])) < epoch_seconds / 4:
            return None

    def epoch_at(indices: Ints) -> Ints:
        return np.where(indices < len(steps), theirs.at(indices + joined), NO_EPOCH)

    def label(trace: Trace) -> Labelled | None:
        if len(trace) == len(anchor) and trace.split == "train" and on_training_counter(trace, anchor):
            return by_point(trace, epoch_at(np.arange(len(trace))))
        return by_training_before(trace, anchor, epoch_at)

    behind = end not in theirs.bounds
    open_epoch = int(theirs.at(np.array([end - 1]))[0]) if behind else their_verdict.open_epoch
    return replace(their_verdict, label=label, open_epoch=open_epoch)
