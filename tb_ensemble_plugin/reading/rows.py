"""The clock of an `epoch` scalar that is logged with each row: the tags that are written together, at one step."""

from __future__ import annotations

import numpy as np

from tb_ensemble_plugin.logs.plain import plain_data
from tb_ensemble_plugin.reading.epochs import MAX_EPOCH, Epochs, by_cuts, by_point
from tb_ensemble_plugin.reading.marks import Marks
from tb_ensemble_plugin.reading.trace import Ints, Trace, gains_in, run_starts


@plain_data
class EpochRows:
    counter: Trace
    numbers: Ints
    """For each row, counted from 0."""
    marks: Marks | None = None
    """The same boundaries between the training points. Without them, a point in no row is of the row that follows."""
    opening: bool = False
    """Whether the scalar is the first of its row, and not the last."""

    def place(self, trace: Trace) -> Epochs | None:
        counter, marks = self.counter, self.marks
        is_own_batches = marks is None and trace.split != "train" and trace.name.pace == "batch"
        rows = None if is_own_batches else self._rows_of(trace)
        if marks is None:
            return self._by_following_row(trace) if rows is None else by_point(trace, self.numbers[rows])
        train = marks.train
        is_sparse = (gains_in(marks.numbers) > 1).any() or (gains_in(marks.first_after) == 0).any()
        if rows is not None:
            goes_by_row = trace is counter or is_sparse or len(train) <= len(marks.numbers)
            ends_its_row = trace.split != "train" and not self.opening
            if goes_by_row or (ends_its_row and (train.before(trace.order) == train.before(counter.order[rows])).all()):
                return by_point(trace, self.numbers[rows])
        return None if is_sparse else marks.place(trace)

    def _rows_of(self, trace: Trace) -> Ints | None:
        """For each point, the scalar beside it that has its step; None unless all have one."""
        counter = self.counter
        if trace is counter:
            return np.arange(len(counter))
        following = counter.before(trace.order)
        sides = [np.maximum(following - 1, 0), np.minimum(following, len(counter) - 1)]
        near, far = sides if self.opening else sides[::-1]
        rows: Ints = np.where(counter.steps[near] == trace.steps, near, far)
        return rows if (counter.steps[rows] == trace.steps).all() else None

    def _by_following_row(self, trace: Trace) -> Epochs | None:
        counter, firsts = self.counter, run_starts(self.numbers)
        numbers = self.numbers[firsts]
        if trace.name.pace != "batch" and len(trace) > 1:
            if (
                trace.split != "train"
                and trace.first_order < counter.first_order
                and trace.steps[0] == 0 != trace.steps[1] - 1
            ):
                trace = trace.take(slice(1, None))  # A trial of the validation, on the untrained model.
            ends_an_epoch = trace.split != "train" and trace.stride > 1
            if found := self._by_index(trace) or (ends_an_epoch and self._by_even_length(trace, done=1)):
                return found
        # Where some epochs have no row, the row that follows a point may be of a later epoch than its own.
        is_in_doubt = trace.split == "train" and numbers[-1] >= len(numbers) and trace.steps[0] < counter.steps[-1]
        if is_in_doubt and ((by_length := self._by_even_length(trace)) or (gains_in(numbers) > 1).any()):
            return by_length
        return by_cuts(trace, numbers, counter.order[firsts[1:] - 1].astype(np.int64) + 1)

    def _by_index(self, trace: Trace) -> Epochs | None:
        """If each point's step, less 0 or 1, is an epoch from that of the row before it to that of the row after."""
        if not trace.ascends or trace.steps[-1] > self.numbers[-1] + len(trace) + 1:
            return None
        following = self.counter.before(trace.order)
        before = np.where(following > 0, self.numbers[following - 1], 0)
        after = np.where(following < len(self.numbers), self.numbers.take(following, mode="clip"), MAX_EPOCH)
        fitting = [own for own in (trace.steps, trace.steps - 1) if ((before <= own) & (own <= after)).all()]
        return by_point(trace, max(fitting, key=lambda own: np.count_nonzero(own == before))) if fitting else None

    def _by_even_length(self, trace: Trace, done: int = 0) -> Epochs | None:
        """A row of epoch 2 at step 89 shows that epochs have from 30 to 44 steps. All rows may leave no doubt."""
        steps, later = self.counter.steps, self.numbers > 0
        shortest = int((steps // (self.numbers + 1) + 1).max())
        longest = int((steps[later] // self.numbers[later]).min(initial=MAX_EPOCH))
        if len(trace) > 1 and shortest <= trace.stride <= longest and trace.steps[0] % trace.stride == 0:
            shortest = longest = trace.stride  # It is logged once an epoch.
        own = trace.steps - done  # The step of an evaluation may be the number of batches that are done.
        fits = 0 < shortest <= longest and (own // shortest == own // longest).all()
        return by_point(trace, own // shortest) if fits and (not done or shortest == trace.stride) else None
