"""Clocks that know between which training points each epoch ends, and place other tags by when they were written."""

from __future__ import annotations

import numpy as np

from tb_ensemble_plugin.logs.plain import lazy, plain_data
from tb_ensemble_plugin.reading.epochs import (
    FEW_POINTS,
    Epochs,
    by_bounds,
    by_cuts,
    by_point,
    by_training_before,
    some_are_doubled,
)
from tb_ensemble_plugin.reading.trace import LAST_ORDER, Ints, Orders, Trace, on_training_counter
from tb_ensemble_plugin.reasons import Rule

EVALUATION_ENDS = Rule(
    "evaluation_ends_its_epoch",
    "It is logged between two epochs, and an evaluation there is of the one that ended.",
    """loss 0-9  val_loss 10
       loss 10-19  val_loss 20
       loss 20-29  val_loss 30""",
)
FIGURE_ENDS = Rule(
    "figure_ends_its_epoch",
    "It is logged once between epochs, first after the first, so it is of the one that ended.",
    """loss 0-9  seconds+val_loss 10
       loss 10-19  seconds+val_loss 20
       loss 20-29  seconds+val_loss 30""",
)
FIGURE_OPENS = Rule(
    "figure_opens_its_epoch",
    "It is logged once between epochs, first before any batch, so it is of the one that begins.",
    """lr 0  loss 0-9  val_loss 9
       lr 10  loss 10-19  val_loss 19
       lr 20  loss 20-29  val_loss 29""",
)
WITH_ITS_BATCH = Rule(
    "goes_with_its_batch",
    "It is logged with some of the batches, and goes with the batch that has its step.",
    """grad_norm+loss 0  loss 1-4  grad_norm+loss 5  loss 6-9  val_loss 9
       grad_norm+loss 10  loss 11-14  grad_norm+loss 15  loss 16-19  val_loss 19
       grad_norm+loss 20  loss 21-24  grad_norm+loss 25  loss 26-29  val_loss 29""",
)

_STEPS_COMPARED = 8
_STEPS_SEARCHED_FOR_REPEATS = 256


@plain_data
class Marks:
    """At each boundary there is a gap, from the last training point before it to the first after it.

    Evaluation in a gap ends the old epoch. So does a training figure that is logged once an epoch, unless it was first
    logged before any batch, like a learning rate. A trace of batches goes by its step, or else by the mark.
    """

    train: Trace
    numbers: Ints
    first_after: Ints
    """For each boundary, the index of the train's next point; its length where none follows."""
    marks: Orders | None = None
    """For each boundary, the order of the mark that shows it."""
    opening: bool = False
    """Whether the marks open their epochs rather than end them."""

    @lazy
    def _begins(self) -> Ints:
        begins = (self.train.order[self.first_after - 1] * (self.first_after > 0)).astype(np.int64)
        if self.marks is not None:
            np.maximum(begins[1:], self.marks[:-1], out=begins[1:])
        return begins

    @lazy
    def _ends(self) -> Ints:
        ends = self.train.order.take(self.first_after, mode="clip").astype(np.int64)
        ends[self.first_after >= len(self.train)] = LAST_ORDER
        if self.marks is not None:
            np.minimum(ends[:-1], self.marks[1:], out=ends[:-1])
        return ends

    @lazy
    def _is_thin(self) -> bool:
        """Whether so few batches are logged that a gap may hold evaluations of the next epoch too."""
        if self.train.stride <= 1 and len(self.train) > 1:
            return False
        return bool(np.diff(self.first_after, prepend=0).min(initial=FEW_POINTS + 1) <= FEW_POINTS)

    def place(self, trace: Trace) -> Epochs | None:
        train = self.train
        if trace is train or (trace.split == "train" and _same_rows(trace, train)):
            return self.lead if trace is train else Epochs(trace, self.lead.numbers, self.lead.bounds)
        high, untrained = trace.before(self._ends), int(trace.before(train.first_order))
        if trace.split != "train" and not self.opening and not self._is_thin:
            return self._by_indices(trace, high, EVALUATION_ENDS, untrained)
        low, trained = trace.before(self._begins), int(trace.before(train.last_order))
        if trace.split != "train":
            # What is evaluated before the first batch is the untrained model, which is of no epoch.
            if untrained and self._is_thin and train.steps[0] > 1:  # Or else the first batches went unlogged.
                first_is_empty = len(self.first_after) and self.first_after[0] == 0
                if trace.steps[0] <= 1 and not first_is_empty:
                    return None
                untrained = 0
            return self._ending(trace, EVALUATION_ENDS, low, high, untrained)
        leads = untrained > 0 and (not len(self.first_after) or self.first_after[0] > 0 or self.opening)
        in_gaps = len(trace) <= min((high - low).sum() + untrained + len(trace) - trained, len(self.numbers) + 1)
        if (
            in_gaps
            and not np.array_equal(trace.steps[:_STEPS_COMPARED], train.steps[:_STEPS_COMPARED])
            and (self._is_thin or len(train) > len(self.numbers))
        ):
            if leads:
                return self._by_indices(trace, low, FIGURE_OPENS)
            return self._ending(trace, FIGURE_ENDS, low, high, 0)
        steps = train.steps[:_STEPS_SEARCHED_FOR_REPEATS]
        if (
            self.marks is not None
            and len(trace) >= len(train) - 1 > len(self.numbers)
            and (steps[1:] == steps[:-1]).any()
        ):
            return self._by_indices(trace, trace.before(self.marks))  # Steps repeat, so they do not name a batch.
        # The last point before the next batch is that batch's, if it has its step.
        next_steps = train.steps.take(self.first_after, mode="clip")
        early = (high > low) & (self.first_after < len(train)) & (trace.steps[high - 1] == next_steps)
        early &= (untrained > 0) | (next_steps != train.steps[self.first_after - 1])
        return self._by_indices(trace, high - early, WITH_ITS_BATCH)

    @lazy
    def lead(self) -> Epochs:
        return self._by_indices(self.train, self.first_after)

    def _by_indices(self, trace: Trace, cuts: Ints, rule: Rule | None = None, left_out: int = 0) -> Epochs:
        bounds = np.empty(len(cuts) + 2, np.int64)
        bounds[0], bounds[1:-1], bounds[-1] = left_out, np.maximum(cuts, left_out) if left_out else cuts, len(trace)
        return by_bounds(trace, self.numbers, bounds, rule)

    def _ending(self, trace: Trace, rule: Rule, low: Ints, high: Ints, left_out: int) -> Epochs | None:
        if self.marks is not None and len(self.marks):
            at_marks = trace.before(self.marks)
            if self.opening or (self._is_thin and (at_marks > low).all()):
                return self._by_indices(trace, at_marks, rule, left_out)
            low = at_marks
        if self._is_thin:
            closed = len(self.first_after) and self.first_after[-1] == len(self.train)
            sizes, trailing = high - low, len(trace) - trace.before(self.train.last_order)
            sizes = np.append(sizes, sizes.max(initial=0) if closed else trailing)
            if some_are_doubled(sizes[sizes > 0]) or (closed and len(trace) > high[-1]):
                return None
        return self._by_indices(trace, high, rule, left_out)


def _same_rows(trace: Trace, train: Trace) -> bool:
    return len(trace) == len(train) and not np.count_nonzero(trace.steps != train.steps)


@plain_data
class Markers:
    """The user placed each marker, so whatever comes before it is of its epoch."""

    marker: Trace
    numbers: Ints
    train: Trace | None

    def place(self, trace: Trace) -> Epochs:
        train, marker = self.train, self.marker
        if train is None or trace.tag.place == marker.tag.place or trace.name.pace != "epoch":
            return by_cuts(trace, self.numbers, marker.order)
        # A framework's own callback may end an epoch just after ours, but always before the next batch.
        batch_before = train.order[np.maximum(train.before(trace.order) - 1, 0)]
        return by_point(trace, self.numbers[marker.before(batch_before)])


@plain_data
class Beside:
    """Each point of `lead` has its epoch, and any other point takes that of the one before it."""

    lead: Trace
    numbers: Ints

    def place(self, trace: Trace) -> Epochs | None:
        lead = self.lead
        if len(trace) == len(lead) and trace.split == lead.split and on_training_counter(trace, lead):
            return by_point(trace, self.numbers)
        return by_training_before(trace, lead, self.numbers.__getitem__)
