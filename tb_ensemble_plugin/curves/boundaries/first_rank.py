"""Often only the first rank logs what marks the epochs. Another may use its boundaries if it is seen to keep step."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from tb_ensemble_plugin.curves.boundaries.labels import NO_EPOCH, Labelled, Verdict, by_point, by_training_before
from tb_ensemble_plugin.curves.readings import Questions
from tb_ensemble_plugin.reading.timeline import Floats, Ints, Timeline, Trace, Values, on_training_counter


def borrow(timeline: Timeline, theirs: Labelled, their_verdict: Verdict, ask_them: Questions) -> Verdict | None:
    """`theirs` is the first rank's training. A rank that joined at a resume begins partway through it."""
    train = timeline.train
    if train is None or not len(theirs.epochs):
        return None
    joined = int(np.argmax(theirs.trace.steps == train.steps[0]))
    steps = theirs.trace.steps[joined : joined + len(train)]
    if not np.array_equal(train.steps[: len(steps)], steps):
        return None
    end = joined + len(steps)
    if len(steps) < len(train) or end < len(theirs.trace):
        # Ranks with shards of unequal size count the same steps at different speeds.
        mine = timeline.ask(_seconds_after_settling, train.take(slice(len(steps))))
        lag = mine - ask_them(_seconds_after_settling, theirs.trace.take(slice(joined, end)))
        epoch_seconds = ask_them(_seconds_per_point, theirs.trace) * np.median(theirs.counts) if end > 1 else 0
        if not abs(lag) < epoch_seconds / 4:
            return None

    def epoch_at(indices: Ints) -> Ints:
        return np.where(indices < len(steps), theirs.at(indices + joined), NO_EPOCH)

    def label(trace: Trace) -> Labelled | None:
        if len(trace) == len(train) and trace.split == "train" and on_training_counter(trace, train):
            return by_point(trace, epoch_at(np.arange(len(trace))))
        return by_training_before(trace, train, epoch_at)

    behind = end not in theirs.bounds
    open_epoch = int(theirs.at(np.array([end - 1]))[0]) if behind else their_verdict.open_epoch
    return replace(their_verdict, label=label, open_epoch=open_epoch)


def _seconds_after_settling(values: Values, wall_times: Floats) -> float:
    """From early on to the last point. Ranks start up at different speeds, so the very first points are left out."""
    return float(wall_times[-1] - np.median(wall_times[: len(wall_times) // 4 + 1]))


def _seconds_per_point(values: Values, wall_times: Floats) -> float:
    return float(np.median(np.diff(wall_times)))
