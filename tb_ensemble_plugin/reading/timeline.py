"""A timeline: which tags one process logged at which steps, in the order in which it wrote them.

It holds no values and no wall times. The runs of a sweep differ in nothing else, so they can share all that follows
from their timelines. Code that needs a value to decide something puts a question, with `Timeline.ask`.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import field, replace
from itertools import pairwise
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tb_ensemble_plugin.logs.plain import lazy, plain_data
from tb_ensemble_plugin.names.metrics import goal_of
from tb_ensemble_plugin.names.tags import Pace, Split, TagName
from tb_ensemble_plugin.reasons import Reason

if TYPE_CHECKING:
    from tb_ensemble_plugin.curves.readings import Questions
    from tb_ensemble_plugin.runs.producer import Producer

Ints = NDArray[np.int64]
Orders = NDArray[np.integer[Any]]
Floats = NDArray[np.float64]
Values = NDArray[np.floating[Any]]
Key = tuple[str, str, Split, Pace | None]

LAST_ORDER = 2**32 - 1

_RECENT_POINTS = 8
_SAMPLES = 64


@plain_data
class Trace:
    """When one tag was logged."""

    place: str
    """Which of the experiment's folders it lies in, such as `validation`. Empty for the experiment's own."""
    tag: str
    name: TagName
    split: Split
    split_by: Reason
    steps: Ints
    order: Orders
    """Ascending. Of two points on a timeline, the one with the lower order was written first."""
    rows: range | Orders
    """Where each point lies among all that were logged under the tag. `Readings` finds its value by that."""
    numbers: Values | None = None
    """The values, if they number the epochs. Those are part of the timeline."""

    def __len__(self) -> int:
        return len(self.steps)

    def take(self, index: slice | NDArray[Any]) -> Trace:
        rows = self.rows[index] if isinstance(index, slice) else as_array(self.rows)[index]
        numbers = None if self.numbers is None else self.numbers[index]
        named = (self.place, self.tag, self.name, self.split, self.split_by)
        return Trace(*named, self.steps[index], self.order[index], rows, numbers)

    def between(self, begin: int, end: int) -> Trace:
        """The points with orders from `begin` up to `end`."""
        return self.take(slice(*self.before([begin, end]).tolist()))

    def at(self, column: str, indices: NDArray[Any]) -> NDArray[Any]:
        """A few of the `steps` or of the `order`. Where the trace is in pieces, this does not join them."""
        whole: NDArray[Any] = getattr(self, column)
        return whole.take(indices)

    @property
    def pieces(self) -> Sequence[Trace]:
        return (self,)

    @property
    def first_step(self) -> int:
        return int(self.pieces[0].steps.item(0))

    @property
    def first_order(self) -> int:
        return int(self.order.item(0))

    @property
    def last_order(self) -> int:
        return int(self.order.item(-1))

    @property
    def key(self) -> Key:
        return self.place, self.tag, self.split, self.name.pace

    @property
    def scores_an_epoch(self) -> bool:
        """Whether it is an evaluation that is named for the epoch, as `val_epoch_loss` is."""
        return self.split != "train" and self.name.pace == "epoch"

    def before(self, orders: Any) -> Any:
        """How many points were written before each of `orders`."""
        return self.order.searchsorted(np.asarray(orders).astype(self.order.dtype, copy=False))

    @lazy
    def stride(self) -> int:
        """The usual distance between steps; 0 where most repeat."""
        steps = (self.take(slice(4 * _SAMPLES)) if len(self.pieces) > 1 else self).steps[: 4 * _SAMPLES]
        return max(middle(steps[1:] - steps[:-1]), 0) if len(steps) > 1 else 1

    @lazy
    def counts_by_one(self) -> bool:
        steps = self.steps
        return int(steps[-1]) - int(steps[0]) == len(steps) - 1 and bool((steps[1:] - steps[:-1] == 1).all())

    @lazy
    def ascends(self) -> bool:
        """Whether every step is higher than the one before."""
        return bool((self.steps[1:] > self.steps[:-1]).all())


def as_array(rows: range | Orders) -> Orders:
    return np.arange(rows.start, rows.stop, rows.step, dtype=np.uint32) if isinstance(rows, range) else rows


def numbers_in(trace: Trace) -> Values:
    """The values of a timeline's `counter` or `marker`."""
    assert trace.numbers is not None
    return trace.numbers


def middle(values: NDArray[np.integer[Any]]) -> int:
    """The lower median, which is one of the values."""
    return int(np.sort(values)[(len(values) - 1) // 2])


def changes_in(column: NDArray[Any]) -> Ints:
    """The indices at which a value differs from the one before it."""
    changes: Ints = (column[1:] != column[:-1]).nonzero()[0] + 1
    return changes


class FileSpan(NamedTuple):
    first: int
    last: int
    """The orders of a file's first and last points."""
    process: int
    """Equal for files that one process is known to have written."""


@plain_data
class Timeline:
    traces: tuple[Trace, ...]
    producer: Producer
    ask: Questions = field(compare=False)
    marker: Trace | None = None
    """Our Writer's ends of epochs."""
    files: tuple[FileSpan, ...] = ()
    file_starts: Mapping[tuple[str, str], tuple[int, ...]] = field(default_factory=dict)
    """By place and tag, the order of the first point in each file after the first."""
    sessions: tuple[tuple[int, int], ...] = ()
    """The order and step of each SessionLog.START."""
    damaged: bool = False
    lost_steps: bool = False
    """Whether a job was killed before it wrote all that it had logged."""
    only_evaluates: bool = False
    """Whether the run logs nothing of its training, so that its evaluations must show where it begins again."""

    def shows_progress(self, trace: Trace) -> bool:
        return self.only_evaluates or trace.split == "train"

    @property
    def lead(self) -> Trace | None:
        """The trace that shows how far the training has got."""
        return self.validation if self.only_evaluates else self.train

    @lazy
    def counter(self) -> Trace | None:
        """The logged `epoch` scalar."""
        return max((trace for trace in self.traces if trace.name.is_epoch_counter), key=len, default=None)

    @lazy
    def measures(self) -> tuple[Trace, ...]:
        return tuple([trace for trace in self.traces if trace.name.is_measure])

    @lazy
    def train(self) -> Trace | None:
        """The trace that stands for training: the one logged most often, and the loss if it is among those."""
        training = [trace for trace in self.measures if trace.split == "train"]
        training = [trace for trace in training if trace.name.pace != "epoch"] or training
        nearly_most = 0.9 * max([len(trace) for trace in training], default=0)
        return max(
            [trace for trace in training if len(trace) >= nearly_most],
            key=lambda trace: (trace.name.pace == "batch", goal_of(trace.name.metric) == "min", len(trace)),
            default=None,
        )

    @lazy
    def validation(self) -> Trace | None:
        """The trace that stands for evaluation. `test` will do where nothing is called validation."""
        return max(
            [trace for trace in self.measures if trace.split != "train"],
            key=lambda trace: (trace.split == "validation", goal_of(trace.name.metric) == "min", len(trace)),
            default=None,
        )

    def with_traces(self, traces: Iterable[Trace], marker: Trace | None) -> Timeline:
        return replace(self, traces=tuple(trace for trace in traces if len(trace)), marker=marker or None)

    def between(self, begin: int, end: int) -> Timeline:
        traces = [trace.between(begin, end) for trace in self.traces]
        return self.with_traces(traces, self.marker and self.marker.between(begin, end))

    def process_at(self, order: int) -> int | None:
        return next((file.process for file in self.files if file.first <= order <= file.last), None)


def on_training_counter(trace: Trace, train: Trace) -> bool:
    """Whether the trace's steps lie between those of the training points written around them."""
    if trace is train:
        return True
    sample = slice(None, None, max(len(trace) // _SAMPLES, 1))
    steps, following = trace.steps[sample], train.before(trace.order[sample])
    if (train.steps[following - 1] == steps).all() and following[0] > 0 and train.ascends:
        return True  # Each has the step of the batch before it, as is usual.
    low = np.where(following > 0, train.steps[following - 1], min(int(train.steps[0]), 0))
    # The next training point would have come within as many steps as any of the last few did.
    recent = [0, *train.steps[-_RECENT_POINTS:].tolist()][-_RECENT_POINTS:]
    reach = min(recent[-1] + max(train.stride, *(after - before for before, after in pairwise(recent))) + 1, 2**63 - 1)
    high = np.where(following < len(train), train.steps.take(following, mode="clip"), reach)
    high = np.where(high < low, low + train.stride, high)  # Where the counter begins again.
    slack = 1 if train.stride else 0
    return bool(np.count_nonzero((steps - low >= -slack) & (high - steps >= -slack)) >= 0.9 * len(steps))
