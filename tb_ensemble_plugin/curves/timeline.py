"""A timeline: everything that one process logged for an experiment, in the order in which it was written."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tb_ensemble_plugin.curves.names import Split, TagName, goal_of
from tb_ensemble_plugin.logs.plain import plain_data

Ints = NDArray[np.int64]
Orders = NDArray[np.integer[Any]]
Floats = NDArray[np.float64]

LAST_ORDER = 2**32 - 1

_SAMPLES = 64


@plain_data
class Trace:
    """The points of one run's tag on a timeline. `order` ascends, and compares across the timeline's traces."""

    run: str
    tag: str
    name: TagName
    split: Split
    steps: Ints
    wall_times: Floats
    values: NDArray[np.floating[Any]]
    order: Orders
    sizes: NDArray[np.floating[Any]] | None = None

    def __len__(self) -> int:
        return len(self.steps)

    def take(self, index: slice | NDArray[Any]) -> Trace:
        columns = (self.steps[index], self.wall_times[index], self.values[index], self.order[index])
        return Trace(
            self.run, self.tag, self.name, self.split, *columns, None if self.sizes is None else self.sizes[index]
        )

    def followed_by(self, later: Trace) -> Trace:
        sizes = None if self.sizes is None or later.sizes is None else np.concatenate([self.sizes, later.sizes])
        joined = (
            np.concatenate([getattr(self, name), getattr(later, name)])
            for name in ("steps", "wall_times", "values", "order")
        )
        return Trace(self.run, self.tag, self.name, self.split, *joined, sizes)  # type: ignore[call-arg]

    @property
    def key(self) -> tuple[str, str, Split]:
        return self.run, self.tag, self.split

    @property
    def keras_folder(self) -> str | None:
        """The last part of the run's name, if it is one of the two that Keras uses."""
        folder = self.run.rpartition("/")[2]
        return folder if folder in ("train", "validation") else None

    def before(self, orders: Any) -> Any:
        """How many points were written before each of `orders`."""
        return self.order.searchsorted(np.asarray(orders).astype(self.order.dtype, copy=False))

    @cached_property
    def stride(self) -> int:
        """The usual distance between steps; 0 where most repeat."""
        steps = self.steps[: 4 * _SAMPLES]
        return max(middle(steps[1:] - steps[:-1]), 0) if len(steps) > 1 else 1

    @cached_property
    def counts_by_one(self) -> bool:
        steps = self.steps
        return int(steps[-1]) - int(steps[0]) == len(steps) - 1 and bool((steps[1:] - steps[:-1] == 1).all())


def middle(values: NDArray[np.integer[Any]]) -> int:
    """The lower median, which is one of the values."""
    return int(np.sort(values)[(len(values) - 1) // 2])


@plain_data
class Timeline:
    traces: tuple[Trace, ...]
    marker: Trace | None = None
    """Our Writer's ends of epochs."""
    files: tuple[tuple[int, int], ...] = ()
    """The first and last order of each file."""
    seams: Mapping[tuple[str, str], tuple[int, ...]] = field(default_factory=dict)
    """For a run's tag, the order of its first point in each file after the first."""
    starts: tuple[tuple[int, int], ...] = ()
    """The order and step of each SessionLog.START."""
    producers: frozenset[str] = frozenset()
    damaged: bool = False

    @cached_property
    def counter(self) -> Trace | None:
        """The logged `epoch` scalar."""
        return max((trace for trace in self.traces if trace.name.is_epoch_counter), key=len, default=None)

    @cached_property
    def measures(self) -> tuple[Trace, ...]:
        return tuple(trace for trace in self.traces if trace.name.is_measure)

    @cached_property
    def anchor(self) -> Trace | None:
        """The trace that stands for training: the one logged most often, and the loss if it is among those."""
        training = [trace for trace in self.measures if trace.split == "train"]
        training = [trace for trace in training if trace.name.pace != "epoch"] or training
        most = max(map(len, training), default=0)
        return max(
            (trace for trace in training if len(trace) >= 0.9 * most),
            key=lambda trace: (trace.name.pace == "batch", goal_of(trace.name.metric) == "min", len(trace)),
            default=None,
        )

    @cached_property
    def validation(self) -> Trace | None:
        """The trace that stands for evaluation. `test` will do where nothing is called validation."""
        return max(
            (trace for trace in self.measures if trace.split != "train"),
            key=lambda trace: (trace.split == "validation", goal_of(trace.name.metric) == "min", len(trace)),
            default=None,
        )

    def with_traces(self, traces: list[Trace], marker: Trace | None) -> Timeline:
        return replace(self, traces=tuple(trace for trace in traces if len(trace)), marker=marker or None)

    def between(self, begin: int, end: int) -> Timeline:
        def part(trace: Trace) -> Trace:
            return trace.take(slice(*trace.before([begin, end])))

        return self.with_traces([part(trace) for trace in self.traces], self.marker and part(self.marker))


def on_training_counter(trace: Trace, anchor: Trace) -> bool:
    """Whether the trace's steps lie between those of the training points written around them."""
    if trace is anchor:
        return True
    sample = slice(None, None, max(len(trace) // _SAMPLES, 1))
    steps, following = trace.steps[sample], anchor.before(trace.order[sample])
    low = np.where(following > 0, anchor.steps[following - 1], min(int(anchor.steps[0]), 0))
    reach = min(int(anchor.steps[-1]) + anchor.stride + 1, np.iinfo(np.int64).max)
    high = np.where(following < len(anchor), anchor.steps.take(following, mode="clip"), reach)
    high = np.where(high < low, low + anchor.stride, high)  # Where the counter begins again.
    slack = 1 if anchor.stride else 0
    return bool(np.count_nonzero((steps - low >= -slack) & (high - steps >= -slack)) >= 0.9 * len(steps))
