"""A part: one rank's points of one tag, with their values at last. Nothing is worked out until it is asked for."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tb_ensemble_plugin.curves.boundaries.history import Entry, History
from tb_ensemble_plugin.curves.boundaries.labels import Boundaries, Doubt, Labelled
from tb_ensemble_plugin.curves.carried import Result
from tb_ensemble_plugin.curves.readings import Readings
from tb_ensemble_plugin.curves.running_means import may_settle, running_mean_by, single_batches
from tb_ensemble_plugin.curves.table import EMPTY, Table, statistics_going_on, tabulate, with_last_partial
from tb_ensemble_plugin.logs.plain import lazy
from tb_ensemble_plugin.reading.timeline import Floats, Ints, Trace, Values, middle, on_training_counter
from tb_ensemble_plugin.reasons import Reason, Rule

Kind = Literal["per_batch", "running_mean", "per_epoch"]

REMEDY = "If it has epochs, set the steps per epoch, or log a scalar called `epoch` with each batch."
DECLARED_RUNNING_MEAN = Reason("declared_running_mean", "Our callback declared it a running mean.")
SELDOM_BATCHES = Rule(
    "batches_logged_seldom",
    "It has at most one point in an epoch and none in some, so these are batches and not epochs' figures.",
    """loss+epoch 49 =1  loss+epoch 99 =3
       loss+epoch 149 =4  loss+epoch 199 =6
       loss+epoch 249 =8""",
)


class Caveat(NamedTuple):
    """What a person must know before trusting a series' means."""

    says: str
    is_sample: bool = False
    """Whether the points are a few single batches out of many."""


class Part:
    def __init__(self, entry: Entry, history: History, readings: Readings) -> None:
        self.entry, self.history, self.readings = entry, history, readings

    @property
    def labelled(self) -> Labelled | None:
        """None where its epochs are unknown."""
        return self.entry.labelled

    @lazy
    def trace(self) -> Trace:
        """Without the points that lie outside every epoch."""
        return (self.entry.labelled or self.entry).trace

    @lazy
    def values(self) -> Values:
        return self.readings.values(self.trace)

    @lazy
    def wall_times(self) -> Floats:
        return self.readings.wall_times(self.trace)

    @property
    def sizes(self) -> Values | None:
        return self.readings.sizes(self.trace) if self.readings.batch_sizes else None

    @property
    def train(self) -> Trace | None:
        return self.history.train.trace if self.history.train else None

    @property
    def figures(self) -> Part | None:
        """The framework's own figure for each epoch, if it logged one."""
        entry = self.history.figures.get((self.trace.name.metric, self.trace.split))
        return Part(entry, self.history, self.readings) if entry and entry.labelled else None

    @property
    def boundaries(self) -> Boundaries:
        return self.entry.verdict.boundaries if self.labelled else "unknown"

    @property
    def evidence(self) -> str:
        verdict = self.entry.verdict
        if verdict.boundaries == "unknown":
            return verdict.evidence if verdict.doubt is Doubt.HAS_NO_EPOCHS else f"{verdict.evidence} {REMEDY}"
        if self.labelled is None:
            return f"The logs do not show which epoch these points belong to. {REMEDY}"
        if left_out := len(self.entry.trace) - len(self.trace):
            return f"{verdict.evidence} {left_out:,} of the points were logged outside any epoch and are left out."
        return verdict.evidence

    @property
    def kind(self) -> Kind:
        return self.kind_and_reason[0]

    @lazy
    def kind_and_reason(self) -> tuple[Kind, Reason | None]:
        trace, labelled = self.trace, self.labelled
        if labelled is None:
            return "per_epoch" if trace.name.pace in ("epoch", "evaluation") else "per_batch", None
        if trace.name.is_running_mean:
            return "running_mean", DECLARED_RUNNING_MEAN
        if known := self.history.producer.kind_of(self):
            return known
        if self.has_one_point_each:
            return ("per_batch", SELDOM_BATCHES) if self._are_seldom_batches(labelled) else ("per_epoch", None)
        rule = running_mean_by(self)
        return "running_mean" if rule else "per_batch", rule

    @property
    def has_one_point_each(self) -> bool:
        """Whether it could be a figure for each epoch."""
        return (
            self.labelled is not None
            and self.trace.name.pace != "batch"
            and len(self.trace) == len(self.labelled.epochs)
        )

    def _are_seldom_batches(self, labelled: Labelled) -> bool:
        trace, batches = self.trace, self.history.train and self.history.train.labelled
        if trace.split != "train" or trace.name.pace is not None or not batches:
            return False
        sparse = batches.trace.name.pace == "batch" or batches.epochs[-1] - batches.epochs[0] >= len(batches.epochs)
        gapped = labelled.epochs[-1] - labelled.epochs[0] >= len(trace)
        return bool((sparse and np.array_equal(trace.steps, batches.trace.steps)) or (gapped and trace.stride > 1))

    def carried(
        self, what: str, columns: Sequence[NDArray[Any]], work: Callable[[Result | None, int], Result]
    ) -> Result:
        """As `Carried.get`. The trainings in one folder differ by their first points."""
        trace = self.entry.trace
        return self.readings.carried.get((what, trace.place, trace.tag, trace.first_order), columns, work)

    def tabulate(self, rows: str, numbers: Ints, bounds: Ints, values: Values | None = None) -> Table:
        """`rows` is a word for what they are. Row `numbers[i]` is of the points from `bounds[i]` up to the next."""
        values, sizes = self.values if values is None else values, self.sizes
        columns = (values,) if sizes is None else (values, sizes)
        statistics = self.carried(rows, columns, partial(statistics_going_on, bounds, values, sizes))
        return tabulate(numbers, statistics, self.trace.steps, self.wall_times)

    @lazy
    def single_batches(self) -> Floats | None:
        """Each batch's own value, if these are running means that can be taken apart."""
        return single_batches(self) if self.kind == "running_mean" else None

    @lazy
    def may_settle(self) -> bool:
        return bool(self.labelled and may_settle(self.values[None], self.labelled)[0])

    @lazy
    def statistics(self) -> Table:
        """Of the points in each epoch, whatever kind they are."""
        return self.tabulate("epochs", self.labelled.epochs, self.labelled.bounds) if self.labelled else EMPTY

    @lazy
    def table(self) -> Table:
        """By epoch."""
        labelled, trace, open_epoch = self.labelled, self.trace, self.entry.verdict.open_epoch
        if labelled is None:
            return EMPTY
        table = self.statistics
        # A lone test point is a final result, and no part of an unfinished epoch.
        if open_epoch is not None and labelled.epochs[-1] >= open_epoch and (trace.split != "test" or len(trace) > 1):
            table.partial[labelled.epochs >= open_epoch] = True
        for restart in self.history.restarts:
            if restart.lost_after is not None and trace.split == "train":
                around = labelled.bounds.searchsorted(trace.before(restart.order) - np.arange(2), "right") - 1
                rows = around.clip(0, len(table) - 1)
                table.partial[rows] |= table.count[rows] < middle(table.count) - (trace.stride > 1)
        if self.kind == "running_mean":
            return self._with_final_means(table, labelled)
        return with_last_partial(table) if trace.split != "train" and is_under_way(table.count) else table

    def _with_final_means(self, table: Table, labelled: Labelled) -> Table:
        mean = self.values[labelled.bounds[1:] - 1].astype(np.float64)
        if (figures := self.figures) and figures.labelled:
            _, mine, theirs = np.intersect1d(labelled.epochs, figures.labelled.epochs, return_indices=True)
            mean[mine] = figures.values[figures.labelled.bounds[theirs + 1] - 1]
        finite = np.isfinite(mean)
        return replace(table, mean=np.where(finite, mean, np.nan), weight=np.where(finite, table.weight, 0))

    @lazy
    def is_on_counter(self) -> bool:
        """Whether its steps are the training's."""
        train, steps = self.train, self.trace.steps
        if train is None or steps is train.steps or self.history.producer.evaluates_at_checkpoints:
            return True
        return on_training_counter(self.trace, train)

    @property
    def has_training_steps(self) -> bool:
        """Whether its steps, as they were logged, say how far the training had got."""
        trace = self.trace
        has_own_axis = trace.split == "train" and self.labelled is None and not self.is_on_counter
        return self.train is None or has_own_axis or (self.history.steps_before is None and self.is_on_counter)

    def training_steps(self, indices: Ints | slice) -> Floats:
        """How far the training had got at these points. Where its step begins again, this one counts on."""
        trace, train, added = self.trace, self.train, self.history.steps_before
        steps = trace.steps[indices].astype(np.float64)
        if train is None or self.has_training_steps:
            return steps
        following = train.before(trace.order[indices])
        rows = np.maximum(following - 1, 0)
        if not self.is_on_counter:
            steps = train.steps[rows].astype(np.float64)
        elif trace.split == "train":  # It may be written just before the batch that has its step.
            rows = np.where(
                train.steps.take(following, mode="clip") == steps, np.minimum(following, len(train) - 1), rows
            )
        return steps if added is None else steps + added[rows]


def is_under_way(counts: Ints) -> bool:
    """Whether the last evaluation is unfinished: all before it have the same number of batches, and it has fewer."""
    return bool(counts[-1] < counts[0] and (counts[:-1] == counts[0]).all())
