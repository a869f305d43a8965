"""A step counter that shows the epochs itself: the batch's index, the epoch's index, or a faulty mix of the two."""

from __future__ import annotations

import numpy as np

from tb_ensemble_plugin.curves.boundaries.gaps import Gaps, last_is_short
from tb_ensemble_plugin.curves.boundaries.labels import Verdict, unknown
from tb_ensemble_plugin.curves.boundaries.marks import Past
from tb_ensemble_plugin.curves.trainings.laps import FEWEST_BATCHES, laps_in
from tb_ensemble_plugin.reading.timeline import Ints, Timeline, Trace, middle

_SLACK_IN_LENGTH = 0.02


def read(timeline: Timeline, past: Past) -> Verdict | None:
    train = timeline.train
    if train is None:
        return None
    if not train.ascends and (laps := laps_in(train.steps)):
        evidence = (
            "The step falls back after equally many points each time, as `epoch + i` does, and there an epoch ends."
        )
        return _verdict(timeline, Gaps(train, np.arange(len(laps.begins) + 1), laps.begins), evidence, None)
    return _epoch_index(timeline, train, past) if train.stride == 0 else _batch_index(timeline, train, past)


def _batch_index(timeline: Timeline, train: Trace, past: Past) -> Verdict | None:
    if train.ascends:
        return None
    steps = train.steps
    resets = np.flatnonzero(steps[1:] < steps[:-1]) + 1
    resets = resets[steps[resets] - steps.min() < train.stride] if len(resets) else resets
    if not len(resets):
        return None
    if timeline.damaged:
        resets = np.flatnonzero(steps[1:] <= steps[:-1]) + 1
    epochs, base = np.arange(len(resets) + 1), None
    validation = timeline.validation
    if (
        validation is not None
        and validation.counts_by_one
        and (train.before(validation.order)[: len(resets)] == resets[: len(validation)]).all()
    ):
        base = past.counts_from if past.counts_from is not None else int(validation.steps[0] == 1)
        epochs += max(int(validation.steps[0]) - base, 0)
    evidence = "The step is the batch's index within its epoch, so an epoch ends where the step begins again."
    return _verdict(timeline, Gaps(train, epochs, resets), evidence, base)


def _epoch_index(timeline: Timeline, train: Trace, past: Past) -> Verdict | None:
    steps = train.steps
    changes = np.flatnonzero(steps[1:] != steps[:-1]) + 1
    if not len(changes) or steps[0] < 0 or (steps[changes] - steps[changes - 1] != 1).any():
        return None
    # With gradient accumulation a step repeats too, but a few times (mostly a power of two) and for very many steps.
    batches = middle(np.diff(changes, prepend=0))
    plausible = batches >= FEWEST_BATCHES and len(changes) < (4 if batches.bit_count() == 1 else 16) * batches
    if timeline.validation is not None:
        evaluated = np.unique(train.before(timeline.validation.order))
        if not np.isin(changes, evaluated).all():
            doubt = "The step repeats: it may be the epoch's index, or gradients may be accumulated."
            return unknown(doubt) if plausible else None
    elif not plausible:
        return None
    elif _differ_in_length(np.diff(changes, prepend=0, append=len(steps))):
        return unknown("The step repeats, but not equally often each time, so it may count episodes and not epochs.")
    base = past.counts_from if past.counts_from is not None else int(steps[0] == 1)
    epochs: Ints = steps[np.append(0, changes)] - min(base, int(steps[0]))
    return _verdict(
        timeline, Gaps(train, epochs, changes), "Every batch is logged with its epoch's index as the step.", base
    )


def _differ_in_length(counts: Ints) -> bool:
    """Epochs have as many batches as each other, but for an unfinished one, or where the batch size is changed."""
    whole = counts if counts[-1] > counts[-2] else counts[:-1]
    differ = np.abs(np.diff(whole)) > np.maximum(_SLACK_IN_LENGTH * whole[1:], 1)
    return bool(3 * np.count_nonzero(differ) > len(differ))


def _verdict(timeline: Timeline, gaps: Gaps, evidence: str, base: int | None) -> Verdict:
    short = last_is_short(timeline, gaps.labelled_train)
    return Verdict("steps", evidence, gaps.label, int(gaps.epochs[-1]) if short else None, base)
