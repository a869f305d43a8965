"""Training and validation taking turns. This is the weakest evidence: it assumes one validation an epoch."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from tb_ensemble_plugin.curves.boundaries.gaps import last_is_short
from tb_ensemble_plugin.curves.boundaries.labels import Labelled, Verdict, by_point, unknown
from tb_ensemble_plugin.curves.boundaries.marks import Past, by_marks, first_number
from tb_ensemble_plugin.reading.timeline import (
    Floats,
    Ints,
    Timeline,
    Trace,
    Values,
    changes_in,
    middle,
    on_training_counter,
)

EVIDENCE = "Epochs end where validation follows training, which assumes one validation an epoch."
_LONGEST_VALIDATION_PERIOD = 25
"""In epochs."""
# People choose round numbers for how often to evaluate, and the length of an epoch is seldom one.
_ROUND_PERIOD, _ROUND_PERIOD_FROM_THE_START = 500, 50
_SECONDS_THAT_NO_BATCH_TAKES = 5
_SHARE_OF_FALLS_IN_A_SMOOTH_LOSS = 0.75


def read(timeline: Timeline, past: Past) -> Verdict | None:
    train, validation = timeline.train, timeline.validation
    if train is None or validation is None:
        return None
    batches_before = train.before(validation.order)
    if (ahead := _ahead_of_every_point(train, validation, batches_before)) is not None:
        return _by_index(train, past, ahead)
    if _one_point_each(train, validation):
        return _by_index(train, past)
    on_counter = on_training_counter(validation, train)
    if on_counter and train.stride > 1 and validation.stride != 1:
        # Training is logged so seldom that two validations may follow each other, but their steps tell them apart.
        turns = np.append(0, changes_in(validation.steps))
        turns = turns[(validation.steps[turns] > 1) | (batches_before[turns] > 0)]
    else:
        turns = np.append(0, changes_in(batches_before))
        if doubt := _doubt_from_sparse_training(train, validation, turns, batches_before):
            return unknown(doubt)
        turns = turns[batches_before[turns] > 0]
    first_after = batches_before[turns]
    resumed_at_its_index = not on_counter and len(validation) == 1 and 0 < validation.steps[0] <= past.next_epoch + 1
    only_at_the_end = len(turns) == 1 and (first_after[0] == len(train) or validation.split == "test")
    if not len(turns) or (only_at_the_end and not (past.next_epoch and resumed_at_its_index)):
        if len(validation) == 1:
            return unknown("There is only one evaluation so far, which may end an epoch or the training.")
        return unknown("Evaluations and training do not take turns in these logs, so nothing marks the epochs.")
    if on_counter:
        doubt = _doubt_from_period(timeline, train, validation, turns, first_after)
    else:
        doubt = _doubt_from_own_counter(train, validation, turns, first_after)
    if doubt:
        return unknown(doubt)
    numbers, base = _numbers(timeline, train, validation, turns, first_after, on_counter, past)
    marks, steps = validation.order[turns], validation.steps[turns] if on_counter else None
    verdict = by_marks(
        timeline, "alternation", EVIDENCE, marks, numbers, opening=False, counts_from=base, mark_steps=steps
    )
    labelled = verdict.label(train)
    if labelled is None or labelled.epochs[-1] != verdict.open_epoch:
        return verdict
    # An epoch as long as the others lacks only its validation; a longer one shows that validation has stopped.
    if len(labelled.epochs) > 2 and labelled.counts[-1] > 2 * labelled.counts[:-1].max():
        return unknown("Validation stops while training goes on, so the later epochs are not marked.")
    return verdict if last_is_short(timeline, labelled) else replace(verdict, open_epoch=None)


def _one_point_each(train: Trace, validation: Trace) -> bool:
    if train.stride != 1 or abs(len(train) - len(validation)) > 2 or train.steps[0] < 0:
        return False
    shared = min(len(train), len(validation))
    return bool(
        train.ascends
        and np.isin(validation.steps, train.steps).sum() >= max(shared - 1, 1)
        and (shared > 1 or len(train) == 1)
        and validation.steps[-1] - train.steps[-1] <= 1
        and train.steps[-1] - validation.steps[-1] <= 1
        and len(np.unique(train.before(validation.order))) >= shared - 1
        and _in_step(train, validation)
    )


def _in_step(train: Trace, validation: Trace) -> bool:
    """Whether each validation is written next to the training point of its own step."""
    following = train.before(validation.order)
    beside = (train.steps[following - 1] == validation.steps) | (
        train.steps.take(following, mode="clip") == validation.steps
    )
    return bool(beside[1:-1].all() and (beside[0] or following[0] == 0) and (beside[-1] or len(validation) > 2))


def _ahead_of_every_point(train: Trace, validation: Trace, batches_before: Ints) -> int | None:
    """Where each training point is validated, if only after a warm-up: 1 if validation counts one higher, or else 0."""
    if len(validation) < 3 or batches_before[0] == 0 or len(train) - batches_before[-1] > 1:
        return None
    if not (validation.counts_by_one and train.counts_by_one and (np.diff(batches_before) == 1).all()):
        return None
    ahead = int(validation.steps[0] - train.steps[batches_before[0] - 1])
    return ahead if ahead in (0, 1) and train.steps[0] >= 0 else None


def _by_index(train: Trace, past: Past, ahead: int = 0) -> Verdict:
    base = past.counts_from if past.counts_from is not None else int(train.steps[0] == 1)
    last = int(train.steps[-1])

    def label(trace: Trace) -> Labelled | None:
        if trace.steps.max() <= last + 1 and len(trace) <= len(train) + 1:
            steps = np.minimum(trace.steps, last) if trace.split == "test" and len(trace) == 1 else trace.steps
            is_ahead = ahead and trace.split != "train" and len(trace) > 1
            return by_point(trace, steps - base - ahead if is_ahead else steps - base)
        following = train.before(trace.order)  # Batches of validation, on a counter of their own.
        return by_point(trace, np.where(following > 0, train.steps[following - 1] - base, -1))

    return Verdict("alternation", EVIDENCE, label, counts_from=base)


def _doubt_from_sparse_training(train: Trace, validation: Trace, turns: Ints, batches_before: Ints) -> str | None:
    """Where batches go unlogged, an epoch may have no training point, and two validations then look like one."""
    if train.stride <= 1:
        return None
    sizes, batches = np.diff(turns, append=len(validation)), np.diff(batches_before[turns], prepend=0)
    whole = sizes[:-1] if len(sizes) > 1 and sizes[-1] < sizes[:-1].min() else sizes
    merged = whole.max() >= 2 * whole.min() and (whole.min() > 1 or batches[1:].min(initial=1) <= 2)
    all_merged = whole.min() > 1 and batches.max() <= 1
    missed_first = batches_before[0] == 0 and train.steps[0] > 1
    doubtful = merged or all_merged or missed_first
    return "Training is logged so seldom that some epochs may have no training point." if doubtful else None


def _period(steps: Ints) -> int:
    """The distance between the steps, or 0 if it varies."""
    spacing = steps[1:] - steps[:-1]
    return int(spacing[0]) if len(spacing) and (spacing == spacing[0]).all() else 0


def _doubt_from_period(
    timeline: Timeline, train: Trace, validation: Trace, turns: Ints, first_after: Ints
) -> str | None:
    """For validation on the training's counter. The last one may be at whatever step the training ended."""
    steps = validation.steps[turns]
    period = _period(steps[:-1] if len(steps) > 2 else steps)
    if period == 0 and _skips_indices(train, first_after):
        return "Validation follows now one training point and now several, so each of those may be an epoch."
    if period <= 1:
        return None
    untrained = int(validation.before(train.order[0]))
    from_the_start = validation.steps[0] == 0 and (untrained > 1 or period % _ROUND_PERIOD_FROM_THE_START == 0)
    if from_the_start or (first_after[0] == 1 and steps[0] == 0):
        return f"Validation runs every {period:,} steps from the very first, so it does not mark epochs."
    if period % _ROUND_PERIOD == 0:
        return f"Validation runs every {period:,} steps, a round number that need not be the length of an epoch."
    # With no point between two validations, nothing shows that the steps between are the batches of one epoch.
    only_together = len(train) == len(validation) and (train.steps == validation.steps).all()
    if only_together and (period <= _LONGEST_VALIDATION_PERIOD or period % _ROUND_PERIOD_FROM_THE_START == 0):
        return f"Training and validation are logged only every {period:,} steps, which may be epochs or batches."
    may_be_epochs = period <= _LONGEST_VALIDATION_PERIOD and train.stride == 1 and train.name.pace != "batch"
    if may_be_epochs and timeline.ask(_looks_like_epochs, train.take(slice(100))):
        return f"Validation runs every {period} steps, and each of those looks more like an epoch than like a batch."
    return None


def _skips_indices(train: Trace, first_after: Ints) -> bool:
    """As where a score is logged only when it improves. The last epoch may be short for having been stopped."""
    lengths = np.diff(first_after[:-1])
    return bool(train.counts_by_one and len(lengths) and lengths.min() == 1 and np.diff(first_after).max() > 1)


def _looks_like_epochs(values: Values, wall_times: Floats) -> bool:
    """Epochs are slow, and their loss falls smoothly. That of a batch is as likely to rise as to fall."""
    falls = np.count_nonzero(values[1:] < values[:-1])
    is_smooth = len(values) >= 12 and falls >= _SHARE_OF_FALLS_IN_A_SMOOTH_LOSS * (len(values) - 1)
    seconds = np.sort(wall_times[1:] - wall_times[:-1])
    return bool(is_smooth or (len(seconds) and seconds[len(seconds) // 3] >= _SECONDS_THAT_NO_BATCH_TAKES))


def _doubt_from_own_counter(train: Trace, validation: Trace, turns: Ints, first_after: Ints) -> str | None:
    steps, trained = validation.steps[turns], train.steps[first_after - 1]
    period, lengths = _period(steps), np.diff(trained)
    if period <= 1 or (lengths == period).all() or len(turns) < len(validation) - 1:
        return None
    if (
        (lengths != lengths[0]).any()
        and (steps <= trained).all()
        and middle(trained - steps) < 1.5 * period
        and train.stride == 1
    ):
        return "Validation runs beside training and lags behind it, so it does not mark epochs."
    if period <= _LONGEST_VALIDATION_PERIOD and (
        train.stride > 1 or middle(lengths) % period == 0 or (lengths != lengths[0]).any()
    ):
        return f"Validation's step grows by {period} each time, so it may run only once in {period} epochs."
    return None


def _numbers(
    timeline: Timeline, train: Trace, validation: Trace, turns: Ints, first_after: Ints, on_counter: bool, past: Past
) -> tuple[Ints, int | None]:
    """The epoch that each validation ends: its own index if it shows one, or else as counted."""
    steps = validation.steps[turns]
    spacing = np.diff(steps)
    one_each = len(turns) >= len(validation) - 1 and (np.diff(turns) == 1).all()
    if (
        not on_counter
        and one_each
        and steps[0] >= 0
        and (spacing > 0).all()
        and (not len(spacing) or middle(spacing) == 1)
    ):
        base = first_number(steps, train, first_after, past)
        return steps - min(base, int(steps[0])), base
    lengths = np.diff(train.steps[first_after - 1])
    if len(lengths) > 1 and train.stride == 1 and lengths[0] > 0 and (lengths == lengths[0]).all():
        # A resume in a new folder. One epoch's worth is left alone: that is `epoch * batches + i`, counted from 1.
        done, rest = divmod(int(train.steps[first_after[0] - 1]) + 1, int(lengths[0]))
        if done > 2 and rest <= 1 and train.steps[0] > lengths[0] + 1:
            return np.arange(len(turns)) + done - 1, None
    return np.arange(len(turns)), None
