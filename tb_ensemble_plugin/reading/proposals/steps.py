"""A step that shows the epochs itself: as the batch's index, as the epoch's, or by a length that the folder states."""

from __future__ import annotations

import numpy as np

from tb_ensemble_plugin.reading.clocks import EvenSteps, Index
from tb_ensemble_plugin.reading.facts import Facts
from tb_ensemble_plugin.reading.laps import FEWEST_BATCHES, laps_in
from tb_ensemble_plugin.reading.marks import Marks
from tb_ensemble_plugin.reading.reading import Reading
from tb_ensemble_plugin.reading.trace import gains_in, middle, run_starts

_OVERLAPS = "The step falls back after equally many points each time, as `epoch + i` does, and there an epoch ends."
_BEGINS_AGAIN = "The step is the batch's index within its epoch, so an epoch ends where the step begins again."


def by_batch_index(facts: Facts) -> Reading | None:
    train, validation = facts.train, facts.validation
    if train is None or not len(train.falls):
        return None
    if laps := laps_in(train.steps):
        return Reading("batch_index", _OVERLAPS, Marks(train, np.arange(len(laps.begins) + 1), laps.begins))
    steps = train.steps
    resets = train.falls[steps[train.falls] - steps.min() < train.stride]
    if not len(resets):
        return None
    if facts.timeline.damaged:
        resets = np.flatnonzero(steps[1:] <= steps[:-1]) + 1
    numbers, base = np.arange(len(resets) + 1), None
    if (
        validation
        and validation.counts_by_one
        and (facts.batches_before[: len(resets)] == resets[: len(validation)]).all()
    ):
        base = facts.counts_from(int(validation.steps[0]))
        numbers += max(int(validation.steps[0]) - base, 0)
    return Reading("batch_index", _BEGINS_AGAIN, Marks(train, numbers, resets), base)


def by_repeated_step(facts: Facts) -> Reading | None:
    train = facts.train
    if train is None or train.ascends or train.stride or train.steps[0] < 0:
        return None
    firsts = run_starts(train.steps)
    if len(firsts) < 2 or (gains_in(train.steps[firsts]) != 1).any():
        return None
    # With gradient accumulation a step repeats too, but a few times (mostly a power of two) and for very many steps.
    batches = middle(gains_in(firsts))
    is_plausible = batches >= FEWEST_BATCHES and len(firsts) <= (4 if batches.bit_count() == 1 else 16) * batches
    if not facts.validation or not np.isin(firsts[1:], facts.batches_before).all():
        if not is_plausible:
            return None
        if facts.validation:
            return Reading(
                "repeated_step", "The step repeats: it may be the epoch's index, or gradients may be accumulated."
            )
    base = facts.counts_from(int(train.steps[0]))
    clock = Marks(train, train.steps[firsts] - base, firsts[1:])
    return Reading("repeated_step", "Every batch is logged with its epoch's index as the step.", clock, base)


def by_plain_step(facts: Facts) -> Reading | None:
    """Any step that counts by one may be the epoch. It takes a statement, or a very slow pace, to make that likely."""
    train = facts.train
    if train is None or not train.counts_by_one or len(train) < 3 or train.steps[0] < 0 or train.name.pace == "batch":
        return None
    base = facts.counts_from(train.steps.item(0))
    return Reading("plain_step", "Each step is an epoch.", Index(base, train), base)


def by_stated_steps(facts: Facts) -> Reading | None:
    train, length, planned = facts.train, facts.stated.steps_per_epoch, facts.stated.planned_epochs
    # A step that is still within the planned epochs may be counting those.
    if not (train and length and planned) or not train.ascends or train.steps[-1] <= planned + 1:
        return None
    clock = EvenSteps(train, length, facts.first_step(length))
    return Reading("stated_steps", f"The run's settings state that an epoch has {length:,} steps.", clock)
