"""Giving each point its epoch, once the boundaries are known."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from typing import Literal

import numpy as np

from tb_ensemble_plugin.curves.joining import concatenated
from tb_ensemble_plugin.logs.plain import lazy, plain_data
from tb_ensemble_plugin.reading.timeline import Ints, Orders, Trace, changes_in, on_training_counter
from tb_ensemble_plugin.reasons import Reason

Boundaries = Literal["setting", "marker", "epoch_scalar", "epoch_summaries", "steps", "alternation", "unknown"]

NO_EPOCH = -1
MAX_EPOCH = 2**53
"""Beyond it, a browser's numbers are no longer exact."""
FEW_POINTS = 3
"""With no more training points than this in an epoch, another may have none."""


@plain_data
class Labelled:
    """A trace sorted by epoch: points `bounds[i]` up to `bounds[i + 1]` are those of `epochs[i]`. None is empty."""

    trace: Trace
    epochs: Ints
    bounds: Ints
    placed_by: Reason | None = None
    """Where the points could have gone to either side of a boundary, the rule that decided."""

    @lazy
    def counts(self) -> Ints:
        return self.bounds[1:] - self.bounds[:-1]

    def at(self, indices: Ints) -> Ints:
        """The epochs of the points at `indices`."""
        return self.epochs.take(self.bounds.searchsorted(indices, "right") - 1, mode="clip")

    def until(self, epoch: int) -> Labelled:
        kept = int(self.epochs.searchsorted(epoch))
        return Labelled(self.trace.take(slice(self.bounds[kept])), self.epochs[:kept], self.bounds[: kept + 1])

    def shifted(self, epochs: int) -> Labelled:
        return Labelled(self.trace, self.epochs + epochs, self.bounds)

    def followed_by(self, later: Labelled) -> Labelled:
        bounds = np.concatenate([self.bounds, later.bounds[1:] + len(self.trace)])
        return Labelled(concatenated([self.trace, later.trace]), np.concatenate([self.epochs, later.epochs]), bounds)


class Doubt(Enum):
    """Why evidence leaves the boundaries unknown."""

    UNMARKED = auto()
    ONLY_BRACKETED = auto()
    """It narrows each down to a few steps, so weaker evidence that agrees with it may be used."""
    NOT_YET = auto()
    """The end of the first epoch is still to be logged."""
    HAS_NO_EPOCHS = auto()
    """This kind of training has none, so asking for their length would be pointless."""


@dataclass(frozen=True, eq=False)
class Verdict:
    """What one kind of evidence says of a timeline's epochs."""

    boundaries: Boundaries
    evidence: str
    label: Callable[[Trace], Labelled | None]
    """None for a trace that this evidence cannot place."""
    open_epoch: int | None = None
    """The epoch that is not finished, if there is one."""
    counts_from: int | None = None
    """What the logs call the first epoch of all, where this evidence has had to decide that."""
    doubt: Doubt | None = None


def unknown(reason: str, doubt: Doubt = Doubt.UNMARKED) -> Verdict:
    return Verdict("unknown", reason, lambda _: None, doubt=doubt)


def by_bounds(trace: Trace, epochs: Ints, bounds: Ints) -> Labelled:
    """Like `Labelled`, but epochs may be empty or leave out the first points, and the first may have NO_EPOCH."""
    kept = ((bounds[1:] > bounds[:-1]) & (epochs >= 0)).nonzero()[0]
    if not len(kept):
        return Labelled(trace.take(slice(0)), epochs[:0], np.zeros(1, np.int64))
    first, last = int(kept[0]), int(kept[-1])
    if last - first + 1 == len(kept):
        epochs, bounds = epochs[first : last + 1], bounds[first : last + 2]
    else:
        epochs, bounds = epochs[kept], bounds[np.append(kept, last + 1)]
    begin, end = int(bounds[0]), int(bounds[-1])
    if end - begin == len(trace):
        return Labelled(trace, epochs, bounds)
    return Labelled(trace.take(slice(begin, end)), epochs, bounds - begin)


def by_point(trace: Trace, epochs: Ints) -> Labelled:
    """From an epoch for every point. Points with a negative one are left out."""
    if (epochs[1:] < epochs[:-1]).any():
        order = np.argsort(epochs, kind="stable")
        trace, epochs = trace.take(order), epochs[order]
    begins = np.append(0, changes_in(epochs))
    return by_bounds(trace, epochs[begins], np.append(begins, len(trace)))


def by_cuts(trace: Trace, epochs: Ints, cuts: Orders) -> Labelled:
    """From the orders at which each epoch after the first begins."""
    return by_bounds(trace, epochs, np.concatenate([[0], trace.before(cuts), [len(trace)]]))


def some_are_doubled(sizes: Ints) -> bool:
    """Whether some turn of evaluation is as long as two others. The last may be unfinished."""
    return len(sizes) > 1 and bool(sizes.max() >= 2 * sizes[:-1].min())


def by_training_before(trace: Trace, train: Trace, epoch_at: Callable[[Ints], Ints]) -> Labelled | None:
    """Each point takes the epoch of the training point before it, or after it if the trace opens its epochs.

    None if some epoch has no training point, for then that point may be of an earlier one.
    """
    first, last = epoch_at(np.array([0, len(train) - 1])).tolist()
    if last - first >= len(train) or (len(train) == 1 and first > 0):
        return None
    following = train.before(trace.order)
    if train.stride > 1 and trace.split != "train":
        places, sizes = np.unique(following, return_counts=True)
        if np.diff(places, prepend=0).min() <= FEW_POINTS and some_are_doubled(sizes):
            return None
    if trace.split == "train" and following[0] == 0:
        return by_point(trace, epoch_at(np.minimum(following, len(train) - 1)))
    return by_point(trace, np.where(following > 0, epoch_at(np.maximum(following - 1, 0)), NO_EPOCH))


@dataclass(frozen=True)
class EvenEpochs:
    """Epochs of one length on the training step counter."""

    train: Trace | None
    length: int
    first_step: int
    first_epoch: int = 0
    evaluated_at_checkpoints: bool = False

    def of(self, steps: Ints) -> Ints:
        return (steps - self.first_step) // self.length + self.first_epoch

    def label(self, trace: Trace) -> Labelled | None:
        train = self.train
        if train is None or self.evaluated_at_checkpoints:
            done = trace.split != "train" and self.first_step == 0 and self.evaluated_at_checkpoints
            return by_point(trace, self.of(trace.steps - done))
        if not on_training_counter(trace, train):
            if train.stride > self.length:
                return None
            return by_training_before(trace, train, lambda indices: self.of(train.steps[indices]))
        if trace.split == "train" and trace.name.pace != "epoch" and trace.stride != self.length:
            return by_point(trace, self.of(trace.steps))
        # A step may also be the number of batches done, which is the step of the next batch to come.
        following = train.before(trace.order)
        if trace.split == "train" and (following[0] == 0 or train.stride == self.length):
            return by_point(trace, self.of(trace.steps))
        ahead = (following == 0) | (trace.steps > train.steps[following - 1])
        if self.first_step == 1 and train.stride > 1:
            # The batch before may have gone unlogged, so only the pattern of all the steps can tell.
            within = trace.steps % self.length
            ahead &= (within == 1) & (np.count_nonzero(within == 1) > 2 * np.count_nonzero(within == 0) + 1)
        return by_point(trace, self.of(trace.steps - ahead))

    def open_epoch(self) -> int | None:
        """The last epoch, unless it got as far as can be seen with the steps that are logged."""
        if self.train is None:
            return None
        last = int(self.train.steps[-1])
        epoch, done = divmod(last - self.first_step, self.length)
        stride = max(self.train.stride, 1)
        return epoch + self.first_epoch if done + stride < self.length else None


def position_of(labelled: Labelled, index: int) -> float:
    """How far into the training, in epochs, the point at `index` begins."""
    row = min(int(labelled.bounds.searchsorted(index, "right")), len(labelled.epochs)) - 1
    return float(labelled.epochs[row] + (index - labelled.bounds[row]) / labelled.counts[row])
