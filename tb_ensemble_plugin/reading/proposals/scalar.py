"""A logged `epoch`: whole or fractional; with every row, or once as each epoch begins or ends."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from tb_ensemble_plugin.reading.clocks import Progress
from tb_ensemble_plugin.reading.epochs import MAX_EPOCH
from tb_ensemble_plugin.reading.facts import Facts
from tb_ensemble_plugin.reading.marks import Marks
from tb_ensemble_plugin.reading.proposals.marked import by_marks
from tb_ensemble_plugin.reading.reading import Reading
from tb_ensemble_plugin.reading.rows import EpochRows
from tb_ensemble_plugin.reading.trace import Floats, Ints, Trace, falls_in, run_starts

_ROUNDED_TO = 0.01


def by_scalar(facts: Facts) -> Reading | None:
    counter, train, logged = facts.timeline.counter, facts.train, facts.logged_epochs
    if counter is None or logged is None:
        return by_fractions(facts)
    firsts = run_starts(logged)
    if train is None:
        base = facts.counts_from(int(logged[0]))
        return Reading("epoch_scalar", scalar_evidence(counter), EpochRows(counter, logged - base), base)
    lasts, opening = np.append(firsts[1:], len(counter)) - 1, counter.first_order < train.first_order
    has_several_rows = (counter.steps[firsts] != counter.steps[lasts]).any() or len(counter) > 2 * len(firsts)
    in_rows = has_several_rows or len(counter) >= len(train)
    first_after = train.before(counter.order[firsts[1:] if in_rows or opening else lasts]) if logged[0] > 1 else None
    base = facts.counts_from(int(logged[0]), first_after)
    if in_rows and facts.past.counts_from is None and _first_row_comes_late(counter, logged):
        # Epochs 5, 10, 15 at steps 500, 1000, 1500 are those that are done. Otherwise epoch 0 just had no row.
        base = int(len(logged) > 3 and np.array_equal(logged * counter.steps[0], counter.steps * logged[0]))
    elif (
        facts.past.counts_from is None
        and len(logged) > 2
        and (logged == logged[0] * np.arange(1, len(logged) + 1)).all()
    ):
        base = min(int(logged[0]), 1)  # Counted from 0, every fifth epoch would be 4, 9, 14 or 0, 5, 10.
    reading = Reading("epoch_scalar", scalar_evidence(counter), counts_from=base)
    if in_rows:
        marks = _between_rows(counter, train, firsts[1:], logged[firsts] - base)
        return replace(reading, clock=EpochRows(counter, logged - base, marks, opening)) if marks else None
    orders = counter.order[firsts]
    before = train.before(orders)
    if before[0] == 1 and train.stride == 1 and (train.steps[before - 1] == counter.steps[firsts]).all():
        orders = train.order[before - 1]  # It is logged with the first batch, just after it.
    return by_marks(facts, reading, orders, logged[firsts] - base, opening=orders[0] <= train.first_order)


def scalar_evidence(counter: Trace) -> str:
    return f"Epochs come from the logged scalar `{counter.tag.text}`."


def _first_row_comes_late(counter: Trace, numbers: Ints) -> bool:
    """Whether rows are further apart than epochs are long, so that the first epoch may have none."""
    return bool(1 < counter.steps[0] <= counter.stride and numbers[-1] - numbers[0] >= len(numbers))


def _between_rows(counter: Trace, train: Trace, changes: Ints, numbers: Ints) -> Marks | None:
    """Each boundary lies between two rows. None if batches do too: the scalar can then only check other readings."""
    low, high = train.before(counter.order[changes - 1]), train.before(counter.order[changes])
    opening = counter.first_order < train.first_order
    # A row may hold one batch on the far side of its scalar, with the same step.
    row = changes - 1 if opening else changes
    own = (high - low == 0) | ((high - low == 1) & (train.steps.take(low, mode="clip") == counter.steps[row]))
    if not own.all() or (not len(changes) and len(counter) < len(train) - 1):
        return None
    return Marks(train, numbers, high if opening else low)


def by_fractions(facts: Facts, counts_what_is_done: bool = False) -> Reading | None:
    """If the framework `counts_what_is_done`, 1.0 is the end of epoch 0, and all its tags are on one counter."""
    counter = facts.timeline.counter
    if counter is None:
        return None
    values = counter.values.astype(np.float64)
    if not ((values >= 0) & (values < MAX_EPOCH)).all() or len(counter.falls) or len(falls_in(values)):
        return None
    firsts = run_starts(counter.steps)
    steps, done = counter.steps[firsts], _unrounded(counter, firsts)
    if counts_what_is_done:
        for step, epochs in facts.stated.progress:
            if step > steps[-1] and epochs >= done[-1]:
                steps, done = np.append(steps, step), np.append(done, epochs)
        return Reading("framework_scalar", scalar_evidence(counter), Progress(None, steps, done))
    clock = Progress(facts.train, steps, done, whole_opens=_whole_opens(facts, counter))
    counts_from_one = 1 <= values[0] < 2 and clock.at(np.zeros(1, np.int64))[0] > 0.5
    return Reading("epoch_scalar", scalar_evidence(counter), replace(clock, epochs=done - counts_from_one))


def _whole_opens(facts: Facts, counter: Trace) -> bool:
    """`epoch + i / n` is whole at an epoch's first batch. Validation, which ends an epoch, comes just before that."""
    is_whole, validation = counter.values == np.floor(counter.values), facts.validation
    if is_whole[0] and (counter.steps[0] <= 1 or counter.values[0] == 0):
        return True
    if validation is None or not facts.past.is_new_model:
        return False
    rows, validated = is_whole.nonzero()[0], counter.before(validation.order)
    return bool(np.isin(rows, validated).sum() > np.isin(rows + 1, validated).sum())


def _unrounded(counter: Trace, firsts: Ints) -> Floats:
    """Rounding turns the first steps of an epoch into the end of the last; an even length that fits all undoes it."""
    steps, progress = counter.steps[firsts], counter.values[firsts].astype(np.float64)
    ends = np.flatnonzero((progress > 0) & (progress == np.floor(progress)))
    if not len(ends) or np.abs(progress - np.round(progress, 2)).max() > 1e-5 * max(progress[-1], 1):
        return progress
    # Evaluation and the closing summary fall exactly on an end, and repeat a step or break the stride.
    is_exact = (steps[ends] % max(counter.stride, 1) > 0) | (np.diff(firsts, append=len(counter))[ends] > 1)
    for end in ends[is_exact][::-1][:8]:
        even: Floats = steps / max(round(int(steps[end]) / progress[end]), 1)
        if np.abs(even - progress).max() <= _ROUNDED_TO / 2 + 1e-4:
            return even
    return progress
