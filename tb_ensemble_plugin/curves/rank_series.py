"""One rank's share of a series. Nothing is worked out until it is asked for."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from tb_ensemble_plugin.curves.running_means import SETTLES, settles, single_batches
from tb_ensemble_plugin.curves.table import EMPTY, Table, tabulate, with_last_partial
from tb_ensemble_plugin.logs.plain import lazy
from tb_ensemble_plugin.reading.epochs import Epochs
from tb_ensemble_plugin.reading.reading import Boundaries, Unknown
from tb_ensemble_plugin.reading.trace import Floats, Ints, Tag, Trace, middle, on_training_counter
from tb_ensemble_plugin.reading.training import Kind, Training
from tb_ensemble_plugin.reasons import Reason, Rule
from tb_ensemble_plugin.runs.producer import Producer

REMEDY = "If it has epochs, set the steps per epoch, or log a scalar called `epoch` with each batch."
DECLARED_RUNNING_MEAN = Reason("declared_running_mean", "Our callback declared it a running mean.")
SELDOM_BATCHES = Rule(
    "batches_logged_seldom",
    "It has at most one point in an epoch and none in some, so these are batches and not epochs' figures.",
    """loss+epoch 49 =1  loss+epoch 99 =3
       loss+epoch 149 =4  loss+epoch 199 =6
       loss+epoch 249 =8""",
)


class RankSeries:
    def __init__(self, tag: Tag, training: Training, producer: Producer) -> None:
        self.tag, self.training, self.producer = tag, training, producer
        self.trace, self.epochs, stage = training.place(tag)
        self.reading = stage.reading

    @lazy
    def train(self) -> Trace | None:
        return self.training.trace(self.training.train) if self.training.train else None

    @property
    def boundaries(self) -> Boundaries:
        return self.reading.boundaries if self.epochs else "unknown"

    @property
    def evidence(self) -> str:
        reading = self.reading
        if reading.clock is None:
            return reading.evidence if reading.unknown is Unknown.HAS_NO_EPOCHS else f"{reading.evidence} {REMEDY}"
        if self.epochs is None:
            return f"The logs do not show which epoch these points belong to. {REMEDY}"
        if left_out := self.training.left_out(self.tag):
            return f"{reading.evidence} {left_out:,} of the points were logged outside any epoch and are left out."
        return reading.evidence

    @property
    def kind(self) -> Kind:
        return self.kind_and_reason[0]

    @lazy
    def kind_and_reason(self) -> tuple[Kind, Reason | None]:
        name, epochs = self.tag.name, self.epochs
        if epochs is None:
            return "per_epoch" if name.pace in ("epoch", "evaluation") else "per_batch", None
        if name.is_running_mean:
            return "running_mean", DECLARED_RUNNING_MEAN
        if known := self.producer.kind_of(self.tag, self.training):
            return known
        if self.training.has_one_point_each(self.tag):
            return ("per_batch", SELDOM_BATCHES) if self._are_seldom_batches(epochs) else ("per_epoch", None)
        return ("running_mean", SETTLES) if settles(epochs) else ("per_batch", None)

    def _are_seldom_batches(self, epochs: Epochs) -> bool:
        trace, batches = self.trace, self.training.epochs(self.training.train)
        if trace.split != "train" or trace.name.pace is not None or not batches:
            return False
        sparse = batches.trace.name.pace == "batch" or batches.last - batches.numbers[0] >= len(batches.numbers)
        gapped = epochs.last - epochs.numbers[0] >= len(trace)
        return bool((sparse and np.array_equal(trace.steps, batches.trace.steps)) or (gapped and trace.stride > 1))

    @lazy
    def single_batches(self) -> Floats | None:
        """Each batch's own value, if these are running means that can be taken apart."""
        return single_batches(self.epochs) if self.epochs and self.kind == "running_mean" else None

    @lazy
    def table(self) -> Table:
        """By epoch."""
        epochs, trace, open_epoch = self.epochs, self.trace, self.training.open_epoch(self.tag)
        if epochs is None:
            return EMPTY
        table = tabulate(trace, epochs.numbers, epochs.bounds)
        # A lone test point is a final result, and no part of an unfinished epoch.
        if open_epoch is not None and epochs.last >= open_epoch and (trace.split != "test" or len(trace) > 1):
            table.partial[epochs.numbers >= open_epoch] = True
        for restart in self.training.restarts:
            if restart.lost_after is not None and trace.split == "train":
                around = epochs.bounds.searchsorted(trace.before(restart.order) - np.arange(2), "right") - 1
                rows = around.clip(0, len(table) - 1)
                table.partial[rows] |= table.count[rows] < middle(table.count) - (trace.stride > 1)
        if self.kind == "running_mean":
            return self._with_final_means(table, epochs)
        return with_last_partial(table) if trace.split != "train" and is_under_way(table.count) else table

    def _with_final_means(self, table: Table, epochs: Epochs) -> Table:
        mean = self.trace.values[epochs.bounds[1:] - 1].astype(np.float64)
        if figures := self.training.figures(self.tag):
            _, mine, theirs = np.intersect1d(epochs.numbers, figures.numbers, return_indices=True)
            mean[mine] = figures.trace.values[figures.bounds[theirs + 1] - 1]
        finite = np.isfinite(mean)
        return replace(table, mean=np.where(finite, mean, np.nan), weight=np.where(finite, table.weight, 0))

    @lazy
    def is_on_counter(self) -> bool:
        """Whether its steps are the training's."""
        train, steps = self.train, self.trace.steps
        if train is None or steps is train.steps or self.training.habits.evaluates_at_checkpoints:
            return True
        facts = self.training.stage(self.tag).facts
        is_known = self.trace is facts.validation and train is facts.train
        return facts.turns.on_counter if is_known and facts.turns else on_training_counter(self.trace, train)

    @property
    def has_training_steps(self) -> bool:
        """Whether its steps, as they were logged, say how far the training had got."""
        trace = self.trace
        has_own_axis = trace.split == "train" and self.epochs is None and not self.is_on_counter
        return self.train is None or has_own_axis or (self.training.steps_before is None and self.is_on_counter)

    def training_steps(self, indices: Ints | slice) -> Floats:
        """How far the training had got at these points. Where its step begins again, this one counts on."""
        trace, train, added = self.trace, self.train, self.training.steps_before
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
