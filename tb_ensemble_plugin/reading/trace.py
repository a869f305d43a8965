"""A trace: the points that one rank logged under one tag, in the order in which it wrote them."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tb_ensemble_plugin.logs.plain import lazy, plain_data
from tb_ensemble_plugin.names.metrics import Goal, goal_of
from tb_ensemble_plugin.names.tags import Pace, Split, TagName
from tb_ensemble_plugin.reasons import Reason

Ints = NDArray[np.int64]
Orders = NDArray[np.integer[Any]]
Floats = NDArray[np.float64]
Values = NDArray[np.floating[Any]]
Key = tuple[str, str, Split, Pace | None]

LAST_ORDER = 2**32 - 1

_RECENT_POINTS = 8
_SAMPLES = 64


@plain_data
class Tag:
    """A tag, with what it means in its experiment. The runs of a sweep share these objects."""

    place: str
    """Which of the experiment's folders it lies in, such as `validation`. Empty for the experiment's own."""
    text: str
    name: TagName
    split: Split
    split_by: Reason

    @lazy
    def key(self) -> Key:
        """Equal for the same tag of another rank or attempt."""
        return self.place, self.text, self.split, self.name.pace

    @lazy
    def goal(self) -> Goal | None:
        return goal_of(self.name.metric)

    @property
    def scores_an_epoch(self) -> bool:
        """Whether it is an evaluation that is named for the epoch, as `val_epoch_loss` is."""
        return self.split != "train" and self.name.pace == "epoch"


@plain_data
class Trace:
    tag: Tag
    steps: Ints
    places: Orders
    """Its orders, less the offset."""
    values: Values
    wall_times: Floats
    sizes: Values | None = None
    """How many examples each point is over, where the writer said."""
    offset: int = 0
    """Where its file begins. Adding that copies the column, which most tags of a resumed run never need."""

    def __len__(self) -> int:
        return len(self.steps)

    @lazy
    def order(self) -> Orders:
        """Ascending. Of any two points of one rank, the one with the lower order was written first."""
        return self.places + self.offset if self.offset else self.places

    @property
    def name(self) -> TagName:
        return self.tag.name

    @property
    def split(self) -> Split:
        return self.tag.split

    @property
    def first_order(self) -> int:
        return self.places.item(0) + self.offset

    @property
    def last_order(self) -> int:
        return self.places.item(-1) + self.offset

    def take(self, index: slice | NDArray[Any]) -> Trace:
        sizes = None if self.sizes is None else self.sizes[index]
        steps, places, values = self.steps[index], self.places[index], self.values[index]
        return Trace(self.tag, steps, places, values, self.wall_times[index], sizes, self.offset)

    def before(self, orders: Any) -> Any:
        """How many points were written before each of `orders`."""
        if isinstance(orders, int):
            return bisect_left(self.places, orders - self.offset)
        return self.order.searchsorted(np.asarray(orders).astype(self.places.dtype, copy=False))

    def between(self, begin: int, end: int) -> Trace:
        """The points with orders from `begin` up to `end`."""
        low = None if begin <= self.first_order else self.before(begin)
        high = None if self.last_order < end else self.before(end)
        return self if low is high is None else self.take(slice(low, high))

    @lazy
    def stride(self) -> int:
        """The usual distance between steps; 0 where most repeat."""
        steps = self.steps[: 4 * _SAMPLES]
        return max(middle(steps[1:] - steps[:-1]), 0) if len(steps) > 1 else 1

    @lazy
    def counts_by_one(self) -> bool:
        return self.steps.item(-1) - self.steps.item(0) == len(self.steps) - 1 and self.ascends

    @lazy
    def ascends(self) -> bool:
        """Whether every step is higher than the one before."""
        return not np.count_nonzero(self.steps[1:] <= self.steps[:-1])

    @lazy
    def falls(self) -> Ints:
        """The indices of the points whose step is lower than the one before."""
        return self.steps[:0] if self.ascends else falls_in(self.steps)


def concatenated(traces: Sequence[Trace]) -> Trace:
    if len(traces) == 1:
        return traces[0]
    columns = zip(*((one.steps, one.places + one.offset, one.values, one.wall_times) for one in traces), strict=True)
    steps, order, values, wall_times = map(np.concatenate, columns)
    sizes = [one.sizes for one in traces if one.sizes is not None]
    all_sizes = np.concatenate(sizes) if len(sizes) == len(traces) else None
    return Trace(traces[0].tag, steps, order, values, wall_times, all_sizes)


def middle(values: NDArray[np.integer[Any]]) -> int:
    """The lower median, which is one of the values."""
    ordered = values.copy()
    ordered.sort()
    return int(ordered.item((len(values) - 1) // 2))


def changes_in(column: NDArray[Any]) -> Ints:
    """The indices at which a value differs from the one before it."""
    changes: Ints = (column[1:] != column[:-1]).nonzero()[0] + 1
    return changes


def gains_in(column: NDArray[Any]) -> NDArray[Any]:
    """As `np.diff`, which takes several times as long on the short columns of a sweep."""
    gains: NDArray[Any] = column[1:] - column[:-1]
    return gains


def period_of(steps: Ints) -> int:
    """The distance between the steps, or 0 if it varies."""
    spacing = gains_in(steps)
    return int(spacing[0]) if len(spacing) and not np.count_nonzero(spacing != spacing[0]) else 0


def falls_in(column: NDArray[Any]) -> Ints:
    falls: Ints = (column[1:] < column[:-1]).nonzero()[0] + 1
    return falls


def run_starts(column: NDArray[Any]) -> Ints:
    """The index of the first of each run of equal values."""
    is_first = np.empty(len(column), bool)
    is_first[:1], is_first[1:] = True, column[1:] != column[:-1]
    return is_first.nonzero()[0]


def on_training_counter(trace: Trace, train: Trace) -> bool:
    """Whether the trace's steps lie between those of the training points written around them."""
    if trace is train:
        return True
    sample = slice(None, None, max(len(trace) // _SAMPLES, 1))
    steps, following = trace.steps[sample], train.before(trace.order[sample])
    if following[0] > 0 and train.ascends and not np.count_nonzero(train.steps[following - 1] != steps):
        return True  # Each has the step of the batch before it, as is usual.
    half = len(steps) // 2
    if (
        train.ascends
        and following.item(half) > 0
        and max(steps[half:].tolist()) + 1 < train.steps.item(following.item(half) - 1)
    ):
        return False  # The later half all lag behind, as a count of epochs or of validation batches does.
    low = np.where(following > 0, train.steps[following - 1], min(int(train.steps[0]), 0))
    # The next training point would have come within as many steps as any of the last few did.
    recent = [0, *train.steps[-_RECENT_POINTS:].tolist()][-_RECENT_POINTS:]
    reach = min(recent[-1] + max(train.stride, *(after - before for before, after in pairwise(recent))) + 1, 2**63 - 1)
    high = np.where(following < len(train), train.steps.take(following, mode="clip"), reach)
    high = np.where(high < low, low + train.stride, high)  # Where the counter begins again.
    slack = 1 if train.stride else 0
    return bool(np.count_nonzero((steps - low >= -slack) & (high - steps >= -slack)) >= 0.9 * len(steps))
