"""A logged `epoch` that is a whole number: with every row, or once at the beginning or end of each epoch."""

from __future__ import annotations

import numpy as np

from tb_ensemble_plugin.curves.boundaries.gaps import Gaps, last_is_short
from tb_ensemble_plugin.curves.boundaries.labels import Doubt, Labelled, Verdict, by_point, unknown
from tb_ensemble_plugin.curves.boundaries.marks import Past, by_marks, first_number, rows_of
from tb_ensemble_plugin.curves.boundaries.rows import by_rows
from tb_ensemble_plugin.reading.timeline import Ints, Timeline, Trace, changes_in, numbers_in


def logged_numbers(counter: Trace) -> Ints | None:
    """The scalar's values, made to ascend: a count that begins again while the steps go on is a further phase."""
    values = numbers_in(counter)
    if not ((values >= 0) & (values < 2**53) & (values == np.floor(values))).all():
        return None
    numbers = values.astype(np.int64)
    changes = np.diff(numbers)
    return np.cumsum(np.append(numbers[0], np.where(changes < 0, 1, changes))) if (changes < 0).any() else numbers


def read(timeline: Timeline, past: Past) -> Verdict | None:
    counter, train = timeline.counter, timeline.train
    numbers = None if counter is None else logged_numbers(counter)
    if counter is None or numbers is None:
        return None
    evidence = f"Epochs come from the logged scalar `{counter.tag}`."
    changes = changes_in(numbers)
    firsts, lasts = np.append(0, changes), np.append(changes - 1, len(counter) - 1)
    if train is None:
        return by_rows(timeline, counter, numbers, int(numbers[0] == 1))
    in_rows = (
        (counter.steps[firsts] != counter.steps[lasts]).any()
        or len(counter) > 2 * len(firsts)
        or len(counter) >= len(train)
    )
    base = first_number(
        numbers,
        train,
        train.before(counter.order[changes if in_rows or counter.order[0] < train.order[0] else lasts]),
        past,
    )
    if in_rows and past.counts_from is None and len(counter) > 1 and _first_row_comes_late(counter, numbers):
        base = 0
    epochs = numbers[firsts] - base
    if epochs[0] < 0:
        epochs, base = epochs + 1, 0
    if not in_rows:
        marks = counter.order[firsts]
        batches_before = train.before(marks)
        if (
            batches_before[0] == 1
            and train.stride == 1
            and (train.steps[batches_before - 1] == counter.steps[firsts]).all()
        ):
            marks = train.order[batches_before - 1]  # Logged with the first batch, just after it.
        return by_marks(
            timeline, "epoch_scalar", evidence, marks, epochs, opening=marks[0] <= train.order[0], counts_from=base
        )
    return _by_changes(timeline, counter, train, changes, epochs, evidence, base)


def _first_row_comes_late(counter: Trace, numbers: Ints) -> bool:
    """Whether rows are further apart than epochs are long, so that a first `epoch` of 1 follows an unlogged 0."""
    return bool(1 < counter.steps[0] <= counter.stride and numbers[-1] - numbers[0] >= len(numbers))


def _by_changes(
    timeline: Timeline, counter: Trace, train: Trace, changes: Ints, epochs: Ints, evidence: str, base: int
) -> Verdict:
    """Each boundary lies between the last row of one epoch and the first of the next."""
    low, high = train.before(counter.order[changes - 1]), train.before(counter.order[changes])
    opening = counter.order[0] < train.order[0]
    # A row may hold one batch on the far side of its scalar, with the same step. Any other batch there is in doubt.
    row = changes - 1 if opening else changes
    own = (high - low == 0) | ((high - low == 1) & (train.steps.take(low, mode="clip") == counter.steps[row]))
    if not own.all() or (not len(changes) and len(counter) < len(train) - 1):
        return unknown("The `epoch` scalar is logged too seldom to show where epochs end.", Doubt.ONLY_BRACKETED)
    gaps = Gaps(train, epochs, high if opening else low)
    one_batch_each = len(train) <= len(epochs)
    sparse = (np.diff(epochs) > 1).any() or (np.diff(gaps.first_after) == 0).any()
    numbers = np.repeat(epochs, np.diff(np.concatenate([[0], changes, [len(counter)]])))

    def label(trace: Trace) -> Labelled | None:
        if trace is counter:
            return by_point(trace, numbers)
        if (one_batch_each or sparse) and (row := rows_of(trace, counter, opening)) is not None:
            return by_point(trace, numbers[row])
        if trace.split != "train" and not opening and (row := rows_of(trace, counter, opening)) is not None:
            no_batch_between = train.before(trace.order) == train.before(counter.order[row])
            if no_batch_between.all():
                return by_point(trace, numbers[row])
        return None if sparse else gaps.label(trace)

    short = not one_batch_each and last_is_short(timeline, gaps.labelled_train)
    return Verdict("epoch_scalar", evidence, label, int(epochs[-1]) if short else None, base)
