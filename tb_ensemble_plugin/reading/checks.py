"""The checks that every proposed reading goes through, unless a framework or the user stated it.

A check vetoes a reading, doubts it, supports it, or has nothing to say. To add one, write a function and list it.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from tb_ensemble_plugin.reading.facts import ROUND_PERIOD, Facts, Turns
from tb_ensemble_plugin.reading.reading import SOURCES, Cost, Reading
from tb_ensemble_plugin.reading.trace import Trace, gains_in, middle, period_of, run_starts

VETO, DOUBT, SUPPORT = 100, 1, -1

_LONGEST_VALIDATION_PERIOD = 25
"""In epochs."""
_ROUND_PERIOD_BESIDE_OTHER_SIGNS = 50
_SECONDS_THAT_NO_BATCH_TAKES = 600
_SLACK_IN_LENGTH = 0.02


class Finding(NamedTuple):
    charge: int
    says: str


def stated_epochs(facts: Facts, reading: Reading) -> Finding | None:
    planned, named = facts.stated.planned_epochs, facts.stated.epochs_in_name
    if not (planned or named) or not (lead := reading.place(facts.train)):
        return None
    count, files = lead.last + 1, facts.timeline.files
    # A live run passes through every count, and would be read by this for a moment.
    if count in (planned, named) and count > 1 and not facts.is_live:
        return Finding(SUPPORT, f"That makes {count:,} epochs, as the run states.")
    # Many a loop runs one epoch more than it says, and a resume may have been given more.
    is_a_guess, is_one_job = SOURCES[reading.source].cost >= Cost.ASSUMED, files[0].process == files[-1].process
    if planned and count > planned + 1 and is_a_guess and is_one_job:
        return Finding(VETO, f"That would make {count:,} epochs, but the run states {planned:g}.")
    return None


def stated_steps(facts: Facts, reading: Reading) -> Finding | None:
    length = facts.stated.steps_per_epoch
    if not length or reading.source == "stated_steps" or not (lead := reading.place(facts.train)):
        return None
    usual, stride = lead.usual_steps or 0, lead.trace.stride
    if usual > 1 and abs(usual - length) < stride:
        return Finding(SUPPORT, f"The run's settings give an epoch {length:,} steps too.")
    if stride < usual < length:
        return Finding(DOUBT, f"Epochs would have {usual:,} steps, but the run's settings give them {length:,}.")
    return None


def stated_checkpoints(facts: Facts, reading: Reading) -> Finding | None:
    """`epoch=3-step=400.ckpt` ties an epoch to a step, give or take where each counts from."""
    saved, train = facts.stated.saved_at, facts.train
    if not saved or not train or not train.ascends or not (lead := reading.place(train)):
        return None
    reached = [(epoch, step) for epoch, step in saved if epoch > 1 and train.steps[0] < step <= train.steps[-1] + 1]
    for epoch, step in reached:
        if abs(int(lead.at(lead.trace.steps.searchsorted([step]) - 1)[0]) + 0.5 - epoch) > 1:
            return Finding(DOUBT, f"A checkpoint's name puts step {step:,} in epoch {epoch:,}, which does not fit.")
    return Finding(SUPPORT, "The epochs and steps in the checkpoints' names agree.") if reached else None


def logged_epochs(facts: Facts, reading: Reading) -> Finding | None:
    """An `epoch` that is logged too seldom to show the boundaries still shows which are wrong."""
    counter, logged = facts.timeline.counter, facts.logged_epochs
    if counter is None or logged is None or reading.source == "epoch_scalar":
        return None
    placed = reading.place(counter)
    if placed and len(placed.trace) == len(counter):
        offsets = placed.trace.values - np.repeat(placed.numbers, placed.counts)
        if (offsets == offsets[0]).all() and offsets[0] in (0, 1):
            return Finding(SUPPORT if reading.source == "alternation" else 0, "The `epoch` scalar agrees.")
    return Finding(VETO, "The `epoch` scalar does not agree.")


def slow_steps(facts: Facts, reading: Reading) -> Finding | None:
    if reading.source == "plain_step" and facts.seconds_a_step >= _SECONDS_THAT_NO_BATCH_TAKES:
        return Finding(SUPPORT, f"A step takes some {facts.seconds_a_step / 60:,.0f} minutes, which no batch does.")
    return None


def uneven_repeats(facts: Facts, reading: Reading) -> Finding | None:
    """Epochs have as many batches as each other, but for an unfinished one, or where the batch size is changed."""
    if reading.source != "repeated_step" or facts.validation or not (lead := reading.place(facts.train)):
        return None
    whole = lead.counts if lead.counts[-1] > lead.counts[-2] else lead.counts[:-1]
    differ = np.abs(gains_in(whole)) > np.maximum(_SLACK_IN_LENGTH * whole[1:], 1)
    if 3 * np.count_nonzero(differ) > len(differ):
        return Finding(
            VETO, "The step repeats, but not equally often each time, so it may count episodes and not epochs."
        )
    return None


def evaluated_once(facts: Facts, turns: Turns, train: Trace, validation: Trace) -> Finding | None:
    if len(turns.firsts) > 1 or (turns.first_after[0] < len(train) and validation.split != "test"):
        return None
    if len(validation) > 1:
        return Finding(VETO, "Evaluations and training do not take turns in these logs, so nothing marks the epochs.")
    if facts.past.next_epoch and not turns.on_counter and 0 < turns.steps[0] <= facts.past.next_epoch + 1:
        return None  # One more epoch of a resume, at its index.
    return Finding(VETO, "There is only one evaluation so far, which may end an epoch or the training.")


def validation_stops(facts: Facts, turns: Turns, train: Trace, validation: Trace) -> Finding | None:
    rest = len(train) - turns.first_after.item(-1)
    if (
        len(turns.firsts) > 1
        and rest > 2 * turns.first_after.item(0)
        and rest > 2 * np.diff(turns.first_after, prepend=0).max()
    ):
        return Finding(VETO, "Validation stops while training goes on, so the later epochs are not marked.")
    return None


def sparse_training(facts: Facts, turns: Turns, train: Trace, validation: Trace) -> Finding | None:
    """Where batches go unlogged, an epoch may have no training point, and two validations then look like one."""
    if train.stride <= 1 or (turns.on_counter and validation.stride != 1):
        return None
    before = facts.batches_before
    firsts = run_starts(before)
    sizes, batches = np.diff(firsts, append=len(validation)), np.diff(before[firsts], prepend=0)
    whole = sizes[:-1] if len(sizes) > 1 and sizes[-1] < sizes[:-1].min() else sizes
    merged = whole.max() >= 2 * whole.min() and (whole.min() > 1 or batches[1:].min(initial=1) <= 2)
    if merged or (whole.min() > 1 and batches.max() <= 1) or (before[0] == 0 and train.steps[0] > 1):
        return Finding(VETO, "Training is logged so seldom that some epochs may have no training point.")
    return None


def chosen_period(facts: Facts, turns: Turns, train: Trace, validation: Trace) -> Finding | None:
    """Signs that someone chose to evaluate every so many steps."""
    period = turns.training_period if turns.on_counter else 0
    if period <= 1:
        return None
    is_roundish = period % _ROUND_PERIOD_BESIDE_OTHER_SIGNS == 0
    follows_first_batch = turns.first_after[0] == 1 and turns.steps[0] <= 1
    if follows_first_batch or (validation.steps[0] == 0 and (is_roundish or validation.before(train.first_order) > 1)):
        return Finding(
            DOUBT, f"Validation runs every {period:,} steps from the very first, so it does not mark epochs."
        )
    stated, is_named = facts.stated, facts.timeline.habits.names_its_counters
    goes_by_steps = (stated.planned_steps or (is_named and not facts.timeline.counter)) and not stated.planned_epochs
    if period % ROUND_PERIOD == 0 or (is_roundish and goes_by_steps):
        return Finding(
            DOUBT, f"Validation runs every {period:,} steps, a round number that need not be the length of an epoch."
        )
    # With no point between two validations, nothing shows that the steps between are the batches of one epoch.
    if (is_roundish or period <= _LONGEST_VALIDATION_PERIOD) and np.array_equal(train.steps, validation.steps):
        return Finding(
            DOUBT, f"Training and validation are logged only every {period:,} steps, which may be epochs or batches."
        )
    return None


def steps_may_be_epochs(facts: Facts, turns: Turns, train: Trace, validation: Trace) -> Finding | None:
    if not turns.on_counter or train.stride != 1:
        return None
    period = turns.training_period
    # As where a score is logged only when it improves. The last epoch may be short for having been stopped.
    lengths = gains_in(turns.first_after) if period == 0 and train.counts_by_one else None
    if lengths is not None and lengths[:-1].min(initial=2) == 1 < lengths.max():
        return Finding(
            DOUBT, "Validation follows now one training point and now several, so each of those may be an epoch."
        )
    if 1 < period <= _LONGEST_VALIDATION_PERIOD and facts.points_look_like_epochs:
        return Finding(
            DOUBT,
            f"Validation runs every {period} steps, and each of those looks more like an epoch than like a batch.",
        )
    return None


def own_counter_skips(facts: Facts, turns: Turns, train: Trace, validation: Trace) -> Finding | None:
    period = 0 if turns.on_counter or len(turns.firsts) < len(validation) - 1 else period_of(turns.steps)
    if period <= 1:
        return None
    trained = train.steps[turns.first_after - 1]
    lengths = gains_in(trained)
    is_uneven = (lengths != lengths[0]).any()
    if (
        is_uneven
        and train.stride == 1
        and (turns.steps <= trained).all()
        and middle(trained - turns.steps) < 1.5 * period
    ):
        return Finding(VETO, "Validation runs beside training and lags behind it, so it does not mark epochs.")
    may_be_epochs = train.stride > 1 or middle(lengths) % period == 0 or is_uneven
    if period <= _LONGEST_VALIDATION_PERIOD and may_be_epochs and not (lengths == period).all():
        return Finding(
            DOUBT, f"Validation's step grows by {period} each time, so it may run only once in {period} epochs."
        )
    return None


_CHECKS: tuple[Callable[[Facts, Reading], Finding | None], ...] = (
    stated_epochs,
    stated_steps,
    stated_checkpoints,
    logged_epochs,
    slow_steps,
    uneven_repeats,
)
# Of the assumption that each validation ends an epoch.
_CHECKS_OF_TURNS: tuple[Callable[[Facts, Turns, Trace, Trace], Finding | None], ...] = (
    evaluated_once,
    validation_stops,
    sparse_training,
    chosen_period,
    steps_may_be_epochs,
    own_counter_skips,
)


def findings_on(facts: Facts, reading: Reading) -> list[tuple[str, Finding]]:
    """Each with the name of its check."""
    findings = [(check.__name__, found) for check in _CHECKS if (found := check(facts, reading))]
    if reading.source == "alternation" and facts.turns and facts.train and facts.validation:
        logged = facts.turns, facts.train, facts.validation
        findings += [(check.__name__, found) for check in _CHECKS_OF_TURNS if (found := check(facts, *logged))]
    return findings
