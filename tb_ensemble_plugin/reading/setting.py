"""The user's steps per epoch, which beat whatever was inferred."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tb_ensemble_plugin.logs.plain import plain_data
from tb_ensemble_plugin.reading.clocks import EvenSteps
from tb_ensemble_plugin.reading.ends import open_epoch
from tb_ensemble_plugin.reading.epochs import Epochs
from tb_ensemble_plugin.reading.facts import Facts
from tb_ensemble_plugin.reading.reading import SOURCES, Cost, Reading
from tb_ensemble_plugin.reading.trace import Trace, middle

_FEWEST_EPOCHS_TO_DOUBT = 4


class StepsSetting(NamedTuple):
    length: int
    names_this_run: bool
    """A number for all runs is not meant for those whose step is the epoch."""


@plain_data
class _SetSteps:
    """Even steps, but a figure that is logged for each epoch keeps its own."""

    even: EvenSteps
    logged: Reading

    def place(self, trace: Trace) -> Epochs | None:
        own = None if trace is self.even.train else self.logged.place(trace)
        return own if own is not None and _is_by_epoch(own) else self.even.place(trace)


def with_setting(facts: Facts, logged: Reading, setting: StepsSetting) -> tuple[Reading, str | None]:
    """Also returns a warning if the logs contradict the setting."""
    train, length = facts.train, setting.length
    lead = logged.place(train)
    if logged.clock and (lead is None or _step_is_the_epoch(facts, logged, lead, setting)):
        could_apply = lead is not None and len(lead.trace) > length > 1 and setting.names_this_run
        return (
            logged,
            f"steps per epoch is set to {length:,}, but each of its steps is an epoch" if could_apply else None,
        )
    evidence = f"Epochs come from your setting of {length:,} steps."
    even = EvenSteps(train, length, facts.first_step(length), 0, facts.timeline.habits.evaluates_at_checkpoints)
    if train and facts.past.is_new_model:
        even = replace(even, first_epoch=-int(even.of(train.steps[:1])[0]))
    elif train and lead and train.steps[0] <= train.stride <= length and not _is_a_guess(logged):
        even = replace(even, first_epoch=int(lead.numbers[0]))  # A counter that began afresh, in a later epoch.
    if lead and _agrees(lead, even):
        return logged.but("setting", evidence, logged.open_epoch), None
    warning = _contradiction(lead, logged, length) if lead else None
    if train and lead and (train.stride == 0 or np.isin(lead.bounds[1:-1], train.falls).any()):
        return logged, warning and f"{warning}; the step does not count batches across epochs, so the logs are followed"
    stated = facts.stated.steps_per_epoch
    if not warning and stated and stated != length:
        warning = f"steps per epoch is set to {length:,}, but the run states {stated:,}"
    clock = even if lead is None or _is_a_guess(logged) else _SetSteps(even, logged)
    last = open_epoch(facts, Reading("setting", evidence, even))
    counts_from = None if _is_a_guess(logged) else logged.counts_from
    return Reading("setting", evidence, clock, counts_from, last), warning and f"{warning}; the setting is followed"


def _is_a_guess(reading: Reading) -> bool:
    return reading.boundaries == "alternation" or SOURCES[reading.source].cost >= Cost.ASSUMED


def _step_is_the_epoch(facts: Facts, logged: Reading, lead: Epochs, setting: StepsSetting) -> bool:
    if not _is_by_epoch(lead) or (lead.trace.stride > 1 and lead.trace.name.pace != "epoch"):
        return False
    is_long = len(lead.trace) >= _FEWEST_EPOCHS_TO_DOUBT * setting.length and not facts.points_look_like_epochs
    return not (_is_a_guess(logged) and (is_long or (setting.names_this_run and len(lead.trace) > setting.length)))


def _is_by_epoch(epochs: Epochs) -> bool:
    trace = epochs.trace
    if len(trace) > len(epochs.numbers) or trace.name.pace == "batch":
        return False
    return trace.split != "train" or trace.name.pace is not None or epochs.last - epochs.numbers.item(0) < len(trace)


def _agrees(lead: Epochs, even: EvenSteps) -> bool:
    """Whether every logged epoch is one of the setting's. Where the counter races, points are counted."""
    steps, bounds = lead.trace.steps, lead.bounds
    if not lead.trace.ascends:
        return bool((lead.counts[:-1] == even.length).all() and lead.counts[-1] <= even.length)
    return any(
        (rule.of(steps[bounds[:-1]]) == lead.numbers).all() and (rule.of(steps[bounds[1:] - 1]) == lead.numbers).all()
        for rule in (even, replace(even, first_step=0))
    )


def _contradiction(lead: Epochs, logged: Reading, length: int) -> str | None:
    if lead.usual_steps is None:
        return f"the logs have a single epoch of more than the {length:,} steps that were set"
    counted = middle(lead.counts[:-1]) * max(lead.trace.stride, 1)
    usual = lead.usual_steps if lead.usual_steps > 1 else counted
    if logged.boundaries != "alternation":
        return f"steps per epoch is set to {length:,}, but the logged epochs are about {usual:,} steps long"
    return (
        f"steps per epoch is set to {length:,}, but validation runs about every {usual:,} steps"
        if length % usual
        else None
    )
