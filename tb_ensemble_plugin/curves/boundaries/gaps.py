"""Placing every other trace, once the training points have their epochs."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from tb_ensemble_plugin.curves.boundaries.labels import FEW_POINTS, Labelled, by_bounds, some_are_doubled
from tb_ensemble_plugin.logs.plain import lazy
from tb_ensemble_plugin.reading.timeline import LAST_ORDER, Ints, Orders, Timeline, Trace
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


@dataclass(frozen=True, eq=False)
class Gaps:
    """At each boundary there is a gap, from the last training point before it to the first after it.

    Evaluation in a gap ends the old epoch. So does a training figure that is logged once an epoch, unless it was first
    logged before any batch, like a learning rate. A trace of batches goes by its step, or else by the mark.
    """

    train: Trace
    epochs: Ints
    first_after: Ints
    """For each boundary, the index of the train's next point; its length where none follows."""
    marks: Orders | None = None
    """For each boundary, the order of the mark that shows it."""
    opening: bool = False
    """Whether the marks open their epochs rather than end them."""

    @lazy
    def _begins(self) -> Ints:
        begins = np.where(self.first_after > 0, self.train.order[self.first_after - 1], 0).astype(np.int64)
        return begins if self.marks is None else np.maximum(begins, np.append(0, self.marks[:-1]))

    @lazy
    def _ends(self) -> Ints:
        following = self.train.order.take(self.first_after, mode="clip").astype(np.int64)
        ends = np.where(self.first_after < len(self.train), following, LAST_ORDER)
        return ends if self.marks is None else np.minimum(ends, np.append(self.marks[1:], LAST_ORDER))

    @lazy
    def _is_thin(self) -> bool:
        """Whether so few batches are logged that a gap may hold evaluations of the next epoch too."""
        if self.train.stride <= 1 and len(self.train) > 1:
            return False
        return bool(np.diff(self.first_after, prepend=0).min(initial=FEW_POINTS + 1) <= FEW_POINTS)

    def label(self, trace: Trace) -> Labelled | None:
        train = self.train
        if trace is train or (trace.split == "train" and _same_rows(trace, train)):
            rows = self.labelled_train
            return Labelled(trace, rows.epochs, rows.bounds)
        low, high = trace.before(self._begins), trace.before(self._ends)
        untrained, trained = trace.before(train.order[[0, -1]]).tolist()
        if trace.split != "train":
            # What is evaluated before the first batch is the untrained model, which is of no epoch.
            if untrained and self._is_thin and train.steps[0] > 1:  # Or else the first batches went unlogged.
                first_is_empty = len(self.first_after) and self.first_after[0] == 0
                if trace.steps[0] <= 1 and not first_is_empty:
                    return None
                untrained = 0
            return _by(EVALUATION_ENDS, self._ending(trace, low, high, len(trace) - trained, untrained))
        leads = untrained > 0 and (not len(self.first_after) or self.first_after[0] > 0 or self.opening)
        in_gaps = len(trace) <= min((high - low).sum() + untrained + len(trace) - trained, len(self.epochs) + 1)
        if (
            in_gaps
            and not np.array_equal(trace.steps[:_STEPS_COMPARED], train.steps[:_STEPS_COMPARED])
            and (self._is_thin or len(train) > len(self.epochs))
        ):
            if leads:
                return _by(FIGURE_OPENS, self._by_indices(trace, low))
            return _by(FIGURE_ENDS, self._ending(trace, low, high, len(trace) - trained, 0))
        steps = train.steps[:_STEPS_SEARCHED_FOR_REPEATS]
        if (
            self.marks is not None
            and len(trace) >= len(train) - 1 > len(self.epochs)
            and (steps[1:] == steps[:-1]).any()
        ):
            return self._by_indices(trace, trace.before(self.marks))  # Steps repeat, so they do not name a batch.
        # The last point before the next batch is that batch's, if it has its step.
        next_steps = train.steps.take(self.first_after, mode="clip")
        early = (high > low) & (self.first_after < len(train)) & (trace.steps[high - 1] == next_steps)
        early &= (untrained > 0) | (next_steps != train.steps[self.first_after - 1])
        return _by(WITH_ITS_BATCH, self._by_indices(trace, high - early))

    @lazy
    def labelled_train(self) -> Labelled:
        return self._by_indices(self.train, self.first_after)

    def _by_indices(self, trace: Trace, cuts: Ints, left_out: int = 0) -> Labelled:
        bounds = np.empty(len(cuts) + 2, np.int64)
        bounds[0], bounds[1:-1], bounds[-1] = left_out, np.maximum(cuts, left_out), len(trace)
        return by_bounds(trace, self.epochs, bounds)

    def _ending(self, trace: Trace, low: Ints, high: Ints, trailing: int, left_out: int) -> Labelled | None:
        if self.marks is not None and len(self.marks):
            at_marks = trace.before(self.marks)
            if self.opening or (self._is_thin and (at_marks > low).all()):
                return self._by_indices(trace, at_marks, left_out)
            low = at_marks
        if self._is_thin:
            closed = len(self.first_after) and self.first_after[-1] == len(self.train)
            sizes = high - low
            sizes = np.append(sizes, sizes.max(initial=0) if closed else trailing)
            if some_are_doubled(sizes[sizes > 0]) or (closed and len(trace) > high[-1]):
                return None
        return self._by_indices(trace, high, left_out)


def _by(rule: Rule, labelled: Labelled | None) -> Labelled | None:
    return labelled and Labelled(labelled.trace, labelled.epochs, labelled.bounds, rule)


def _same_rows(trace: Trace, train: Trace) -> bool:
    return len(trace) == len(train) and bool((trace.steps == train.steps).all())


def last_is_short(timeline: Timeline, labelled: Labelled) -> bool:
    """Whether the last epoch is unfinished, where no mark ends it."""
    train, validation = labelled.trace, timeline.validation
    if validation is not None:
        evaluated = train.before(validation.order)
        if evaluated[-1] == len(train) and {0, *labelled.bounds.tolist()}.issuperset(evaluated.tolist()):
            return False
    if len(labelled.epochs) < 2:
        return True
    earlier = labelled.counts[:-1]
    # Even epochs differ by a point where only every n-th batch is logged.
    even = earlier.max() - earlier.min() <= (train.stride > 1)
    return bool(labelled.counts[-1] < (earlier.min() if even else earlier.max()))
