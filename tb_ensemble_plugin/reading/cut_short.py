"""Attempts that died early and were begun again. Each is replaced by the next, and is no training of its own."""

from __future__ import annotations

from collections.abc import Callable

from tb_ensemble_plugin.reading.new_models import PARTED_BY_SETTING
from tb_ensemble_plugin.reading.resumes import REPLACED_ATTEMPTS_KEPT, Restart
from tb_ensemble_plugin.reading.trace import Trace
from tb_ensemble_plugin.reading.training import Training
from tb_ensemble_plugin.reasons import Rule

STOPPED_IN_AN_EPOCH = Rule(
    "stopped_in_an_epoch",
    "The attempt before it stopped in the middle of an epoch, short of where another got, and is replaced.",
    """loss 0-9  val_loss 9  loss 10-19  val_loss 19  loss 20-23
       || loss 0-9  val_loss 9  loss 10-19  val_loss 19
       loss 20-29  val_loss 29""",
)
FAR_SHORTER = Rule(
    "far_shorter_than_another",
    "The attempt before it was far shorter than another, in a process of its own, and is replaced.",
    """loss+val_loss 0-1
       || loss+val_loss 0-4
       loss+val_loss 5-9""",
)

_FEW_EPOCHS = 3
# The share of the longest attempt's length below which one was cut short: with few or unknown epochs, and with many.
_SHORT, _FAR_SHORT = 0.5, 0.2


def without_those_cut_short(trainings: list[Training]) -> list[Training]:
    points = {one: sum(stage.points for stage in one.stages) for one in trainings}
    kept, longest = [trainings[-1]], max(reversed(trainings), key=points.__getitem__)
    for attempt in reversed(trainings[:-1]):
        successor = kept[-1]
        if successor.began_by is not PARTED_BY_SETTING and (rule := _cut_short(attempt, successor, longest)):
            first = next(iter(successor.stages[0].span), None)
            lead = successor.trace(successor.lead)
            successor.restarts.insert(0, Restart.at(lead, rule, replaced=points[attempt], position=first))
            superseded = [*attempt.superseded, as_it_is(attempt), *successor.superseded]
            successor.superseded = superseded[-REPLACED_ATTEMPTS_KEPT:]
        else:
            kept.append(attempt)
    return kept[::-1]


def as_it_is(training: Training) -> Callable[[], Training]:
    return lambda: training


def _cut_short(attempt: Training, successor: Training, longest: Training) -> Rule | None:
    """One process that trains again and again may stop each time early, but it does so at the end of an epoch."""
    own, other = attempt.trace(attempt.lead), longest.trace(longest.lead)
    epochs, others = attempt.epochs(own.tag), longest.epochs(other.tag)
    tests = (attempt.trace(tag) for tag in attempt.tags if tag.split == "test")
    was_tested = len(own) > 1 and (attempt.finals or any(_is_one_score_after(test, own) for test in tests))
    if (was_tested and not (epochs and epochs.last == 0)) or all(
        map(_is_evaluated_only_at_the_end, (attempt, longest))
    ):
        return None
    if own.name.metric != other.name.metric:
        return None
    share = len(own) / len(other)
    if epochs and others:  # The two may have had batches of different sizes.
        share = (epochs.last + 1) / (others.last + 1)
        if epochs.last == attempt.open_epoch(own.tag) and (share < 1 or len(own) < len(other) - (own.stride > 1)):
            return STOPPED_IN_AN_EPOCH
    elif others and share < 1 and attempt.validation is None and longest.validation:
        return STOPPED_IN_AN_EPOCH
    is_short = share < (_FAR_SHORT if epochs and len(epochs.numbers) > _FEW_EPOCHS else _SHORT)
    if not (is_short and attempt.files and successor.files):
        return None
    has_died = attempt.files[1].process != successor.files[0].process and not attempt.files[1].was_followed
    return FAR_SHORTER if has_died else None


def _is_evaluated_only_at_the_end(training: Training) -> bool:
    if training.train is None or training.validation is None or len(train := training.trace(training.train)) < 2:
        return False
    return _is_one_score_after(training.trace(training.validation), train)


def _is_one_score_after(held_out: Trace, train: Trace) -> bool:
    return len(held_out) == 1 and held_out.first_order > train.last_order
