"""Training and validation taking turns. This is the weakest evidence: it assumes one validation an epoch."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from tb_ensemble_plugin.curves.boundaries.gaps import last_is_short
from tb_ensemble_plugin.curves.boundaries.labels import Labelled, Verdict, by_point, unknown
from tb_ensemble_plugin.curves.boundaries.marks import Past, by_marks, first_number
from tb_ensemble_plugin.curves.producers import ESTIMATOR
from tb_ensemble_plugin.curves.timeline import Ints, Timeline, Trace, middle, on_training_counter

EVIDENCE = "Epochs end where validation follows training, which assumes one validation an epoch."
_LONGEST_VALIDATION_PERIOD = 25


def read(timeline: Timeline, past: Past) -> Verdict | None:
    anchor, validation = timeline.anchor, timeline.validation
    if ESTIMATOR in timeline.producers:
        return unknown("An Estimator evaluates at checkpoints, so its logs hold no trace of epochs.")
    if anchor is None or validation is None:
        return None
    if _one_point_each(anchor, validation):
        return _by_index(anchor, past)
    batches_before = anchor.before(validation.order)
    on_counter = on_training_counter(validation, anchor)
    if on_counter and anchor.stride > 1 and validation.stride != 1:
        # Training is logged so seldom that two validations may follow each other, but their steps tell them apart.
        turns = np.append(0, np.flatnonzero(validation.steps[1:] != validation.steps[:-1]) + 1)
        turns = turns[(validation.steps[turns] > 1) | (batches_before[turns] > 0)]
    else:
        turns = np.append(0, np.flatnonzero(batches_before[1:] != batches_before[:-1]) + 1)
        if doubt := _doubt_from_sparse_training(anchor, validation, turns, batches_before):
            return unknown(doubt)
        turns = turns[batches_before[turns] > 0]
    first_after = batches_before[turns]
    resumed_at_its_index = not on_counter and len(validation) == 1 and 0 < validation.steps[0] <= past.next_epoch + 1
    only_at_the_end = len(turns) == 1 and (first_after[0] == len(anchor) or validation.split == "test")
    if not len(turns) or (only_at_the_end and not (past.next_epoch and resumed_at_its_index)):
        return unknown("Validation ran only once so far, which may be the end of an epoch or of the training.")
    if doubt := _doubt_from_steps(anchor, validation, turns, first_after, on_counter):
        return unknown(doubt)
    numbers, base = _numbers(timeline, anchor, validation, turns, first_after, on_counter, past)
    verdict = by_marks(
        timeline, "alternation", EVIDENCE, validation.order[turns], numbers, opening=False, counts_from=base
    )
    labelled = verdict.label(anchor)
    if labelled is None or labelled.epochs[-1] != verdict.open_epoch:
        return verdict
    # An epoch as long as the others lacks only its validation; a longer one shows that validation has stopped.
    if len(labelled.epochs) > 2 and labelled.counts[-1] > 2 * labelled.counts[:-1].max():
        return unknown("Validation stops while training goes on, so the later epochs are not marked.")
    return verdict if last_is_short(timeline, labelled) else replace(verdict, open_epoch=None)


def _one_point_each(anchor: Trace, validation: Trace) -> bool:
    if anchor.stride != 1 or abs(len(anchor) - len(validation)) > 2 or anchor.steps[0] < 0:
        return False
    shared = min(len(anchor), len(validation))
    ascending = (anchor.steps[1:] > anchor.steps[:-1]).all()
    return bool(
        ascending
        and np.isin(validation.steps, anchor.steps).sum() >= max(shared - 1, 1)
        and (shared > 1 or len(anchor) == 1)
        and validation.steps[-1] - anchor.steps[-1] <= 1
        and anchor.steps[-1] - validation.steps[-1] <= 1
        and len(np.unique(anchor.before(validation.order))) >= shared - 1
        and _in_step(anchor, validation)
    )


def _in_step(anchor: Trace, validation: Trace) -> bool:
    """Whether each validation is written next to the training point of its own step."""
    following = anchor.before(validation.order)
    beside = (anchor.steps[following - 1] == validation.steps) | (
        anchor.steps.take(following, mode="clip") == validation.steps
    )
    return bool(beside[1:-1].all() and (beside[0] or following[0] == 0) and (beside[-1] or len(validation) > 2))


def _by_index(anchor: Trace, past: Past) -> Verdict:
    base = past.counts_from if past.counts_from is not None else int(anchor.steps[0] == 1)
    last = int(anchor.steps[-1])

    def label(trace: Trace) -> Labelled | None:
        if trace.steps.max() <= last + 1 and len(trace) <= len(anchor) + 1:
            steps = np.minimum(trace.steps, last) if trace.split == "test" and len(trace) == 1 else trace.steps
            return by_point(trace, steps - base)
        following = anchor.before(trace.order)  # Batches of validation, on a counter of their own.
        return by_point(trace, np.where(following > 0, anchor.steps[following - 1] - base, -1))

    return Verdict("alternation", EVIDENCE, label, counts_from=base)


def _doubt_from_sparse_training(anchor: Trace, validation: Trace, turns: Ints, batches_before: Ints) -> str | None:
    """Where batches go unlogged, an epoch may have no training point, and two validations then look like one."""
    if anchor.stride <= 1:
        return None
    sizes, batches = np.diff(turns, append=len(validation)), np.diff(batches_before[turns], prepend=0)
    whole = sizes[:-1] if len(sizes) > 1 and sizes[-1] < sizes[:-1].min() else sizes
    merged = whole.max() >= 2 * whole.min() and (whole.min() > 1 or batches[1:].min(initial=1) <= 2)
    all_merged = whole.min() > 1 and batches.max() <= 1
    missed_first = batches_before[0] == 0 and anchor.steps[0] > 1
    doubtful = merged or all_merged or missed_first
    return "Training is logged so seldom that some epochs may have no training point." if doubtful else None


def _doubt_from_steps(anchor: Trace, validation: Trace, turns: Ints, first_after: Ints, on_counter: bool) -> str | None:
    if len(turns) < 2:
        return None
    steps, trained = validation.steps[turns], anchor.steps[first_after - 1]
    spacing, lengths = np.diff(steps), np.diff(trained)
    period = int(spacing[0]) if (spacing == spacing[0]).all() else 0
    if on_counter and first_after[0] == 1 and steps[0] == 0 and period > 1:
        return f"Validation runs every {period:,} steps from the very first, so it does not mark epochs."
    if on_counter or period <= 1 or (lengths == period).all() or len(turns) < len(validation) - 1:
        return None
    if (
        (lengths != lengths[0]).any()
        and (steps <= trained).all()
        and middle(trained - steps) < 1.5 * period
        and anchor.stride == 1
    ):
        return "Validation runs beside training and lags behind it, so it does not mark epochs."
    if period <= _LONGEST_VALIDATION_PERIOD and (
        anchor.stride > 1 or middle(lengths) % period == 0 or (lengths != lengths[0]).any()
    ):
        return f"Validation's step grows by {period} each time, so it may run only once in {period} epochs."
    return None


def _numbers(
    timeline: Timeline, anchor: Trace, validation: Trace, turns: Ints, first_after: Ints, on_counter: bool, past: Past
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
        base = first_number(steps, anchor, first_after, past)
        return steps - min(base, int(steps[0])), base
    lengths = np.diff(anchor.steps[first_after - 1])
    if len(lengths) > 1 and anchor.stride == 1 and lengths[0] > 0 and (lengths == lengths[0]).all():
        # A resume in a new folder. One epoch's worth is left alone: that is `epoch * batches + i`, counted from 1.
        done, rest = divmod(int(anchor.steps[first_after[0] - 1]) + 1, int(lengths[0]))
        if done > 2 and rest <= 1 and anchor.steps[0] > lengths[0] + 1:
            return np.arange(len(turns)) + done - 1, None
    return np.arange(len(turns)), None
