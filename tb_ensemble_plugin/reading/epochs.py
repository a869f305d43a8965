"""A trace's points, sorted by epoch, and the ways to sort them."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from tb_ensemble_plugin.logs.plain import lazy, plain_data
from tb_ensemble_plugin.reading.trace import Ints, Orders, Trace, concatenated, gains_in, middle, run_starts
from tb_ensemble_plugin.reasons import Reason

NO_EPOCH = -1
MAX_EPOCH = 2**53
"""Beyond it, a browser's numbers are no longer exact."""
FEW_POINTS = 3
"""With no more training points than this in an epoch, another may have none."""


@plain_data
class Epochs:
    """Points `bounds[i]` up to `bounds[i + 1]` of the trace are those of epoch `numbers[i]`. No epoch is empty."""

    trace: Trace
    numbers: Ints
    bounds: Ints
    placed_by: Reason | None = None
    """Where the points could have gone to either side of a boundary, the rule that decided."""

    @lazy
    def counts(self) -> Ints:
        return self.bounds[1:] - self.bounds[:-1]

    @property
    def last(self) -> int:
        return int(self.numbers.item(-1))

    @property
    def is_sound(self) -> bool:
        """Steps near the limits of their type may overflow, and what follows from that is refused."""
        numbers = self.numbers
        if (
            not len(numbers)
            or self.bounds.item(-1) != len(self.trace)
            or not 0 <= numbers.item(0) <= self.last < MAX_EPOCH
        ):
            return False
        return not np.count_nonzero(numbers[1:] <= numbers[:-1])

    @lazy
    def usual_steps(self) -> int | None:
        """How far the step moves in an epoch: 0 or less where it begins again with each."""
        firsts = self.trace.steps[self.bounds[:-1]]
        return middle((firsts[1:] - firsts[:-1]) // gains_in(self.numbers)) if len(firsts) > 1 else None

    def at(self, indices: Ints) -> Ints:
        """The epochs of the points at `indices`."""
        has_one_each = len(self.numbers) == len(self.trace)
        return self.numbers.take(
            indices if has_one_each else self.bounds.searchsorted(indices, "right") - 1, mode="clip"
        )

    def position(self, index: int) -> float:
        """How far into the training, in epochs, the point at `index` begins."""
        row = min(int(self.bounds.searchsorted(index, "right")), len(self.numbers)) - 1
        return float(self.numbers[row] + (index - self.bounds[row]) / self.counts[row])

    def until(self, epoch: int) -> Epochs:
        kept = int(self.numbers.searchsorted(epoch))
        return Epochs(self.trace.take(slice(self.bounds[kept])), self.numbers[:kept], self.bounds[: kept + 1])


def end_to_end(parts: Sequence[Epochs]) -> Epochs:
    if len(parts) == 1:
        return parts[0]
    bounds = np.append(0, np.cumsum(np.concatenate([one.counts for one in parts])))
    return Epochs(concatenated([one.trace for one in parts]), np.concatenate([one.numbers for one in parts]), bounds)


def by_bounds(trace: Trace, numbers: Ints, bounds: Ints, rule: Reason | None = None) -> Epochs:
    """Like `Epochs`, but epochs may be empty or leave out the first points, and the first may have NO_EPOCH."""
    is_filled = bounds[1:] > bounds[:-1]
    kept = (is_filled if len(numbers) and numbers.item(0) >= 0 else is_filled & (numbers >= 0)).nonzero()[0]
    if not len(kept):
        return Epochs(trace.take(slice(0)), numbers[:0], np.zeros(1, np.int64))
    first, last = kept.item(0), kept.item(-1)
    if last - first + 1 == len(kept):
        numbers, bounds = numbers[first : last + 1], bounds[first : last + 2]
    else:
        numbers, bounds = numbers[kept], bounds[np.append(kept, last + 1)]
    begin, end = bounds.item(0), bounds.item(-1)
    if end - begin == len(trace):
        return Epochs(trace, numbers, bounds, rule)
    return Epochs(trace.take(slice(begin, end)), numbers, bounds - begin, rule)


def by_point(trace: Trace, numbers: Ints) -> Epochs:
    """From an epoch for every point. Points with a negative one are left out."""
    if np.count_nonzero(numbers[1:] < numbers[:-1]):
        order = np.argsort(numbers, kind="stable")
        trace, numbers = trace.take(order), numbers[order]
    begins = run_starts(numbers)
    return by_bounds(trace, numbers[begins], np.concatenate([begins, [len(trace)]]))


def by_cuts(trace: Trace, numbers: Ints, cuts: Orders) -> Epochs:
    """From the orders at which each epoch after the first begins."""
    return by_bounds(trace, numbers, np.concatenate([[0], trace.before(cuts), [len(trace)]]))


def some_are_doubled(sizes: Ints) -> bool:
    """Whether some turn of evaluation is as long as two others. The last may be unfinished."""
    return len(sizes) > 1 and bool(sizes.max() >= 2 * sizes[:-1].min())


def by_training_before(trace: Trace, train: Trace, epoch_at: Callable[[Ints], Ints]) -> Epochs | None:
    """Each point takes the epoch of the training point before it, or after it if the trace opens its epochs.

    None if some epoch has no training point, for then that point may be of an earlier one.
    """
    first, last = epoch_at(np.array([0, len(train) - 1])).tolist()
    if last - first >= len(train) or (len(train) == 1 and first > 0):
        return None
    following = train.before(trace.order)
    if train.stride > 1 and trace.split != "train":
        places, sizes = np.unique(following, return_counts=True)
        is_first_unlogged = following[0] == 0 and train.steps[0] > 1 and trace.stride <= 1
        if is_first_unlogged or (np.diff(places, prepend=0).min() <= FEW_POINTS and some_are_doubled(sizes)):
            return None
    if trace.split == "train" and following[0] == 0:
        return by_point(trace, epoch_at(np.minimum(following, len(train) - 1)))
    return by_point(trace, np.where(following > 0, epoch_at(np.maximum(following - 1, 0)), NO_EPOCH))
