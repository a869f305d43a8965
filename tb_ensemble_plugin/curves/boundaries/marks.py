"""Boundaries from marks in the log: anything that is written once at the beginning or the end of every epoch."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from tb_ensemble_plugin.curves.boundaries.gaps import Gaps, last_is_short
from tb_ensemble_plugin.curves.boundaries.labels import (
    Boundaries,
    EvenEpochs,
    Verdict,
    unknown,
)
from tb_ensemble_plugin.reading.timeline import Ints, Orders, Timeline, Trace, middle


@dataclass(frozen=True)
class Past:
    """What the earlier stretches of a timeline established."""

    next_epoch: int = 0
    counts_from: int | None = None
    first_step: int | None = None
    """0 or 1: the step of the first batch, where the timeline does not begin with it."""


def first_number(numbers: Ints, train: Trace, first_after: Ints, past: Past) -> int:
    """Whether the logs count epochs from 0 or from 1."""
    if past.counts_from is not None:
        return past.counts_from
    first = int(numbers[0])
    inner = first_after[(first_after > 0) & (first_after < len(train))]
    if first > 1 and len(inner) > 1:  # A resume in a new folder: its first step says how many epochs went before.
        length = middle(np.diff(train.steps[inner]))
        return int(length > 0 and round(int(train.steps[inner[0]]) / length) == first)
    return int(first == 1)


def rows_of(trace: Trace, counter: Trace, opening: bool) -> Ints | None:
    """For each point, the scalar beside it that has its step; None unless all have one."""
    following = counter.before(trace.order)
    sides = [np.maximum(following - 1, 0), np.minimum(following, len(counter) - 1)]
    near, far = sides if opening else sides[::-1]
    rows: Ints = np.where(counter.steps[near] == trace.steps, near, far)
    return rows if (counter.steps[rows] == trace.steps).all() else None


def by_marks(
    timeline: Timeline,
    kind: Boundaries,
    evidence: str,
    marks: Orders,
    numbers: Ints,
    *,
    opening: bool,
    counts_from: int | None = None,
    mark_steps: Ints | None = None,
) -> Verdict:
    """`marks` open or end the epochs `numbers`, which ascend. `mark_steps` are theirs on the training's counter."""
    train = timeline.train
    assert train is not None
    first_after = train.before(marks)
    skipped = np.diff(numbers) > 1
    if skipped.any() or ((timeline.damaged or timeline.lost_steps) and _a_mark_is_missing(train, first_after)):
        inner = (first_after > 0) & (first_after < len(train) + (not opening))
        begins = _next_epochs_first_steps(train, first_after[inner], None if mark_steps is None else mark_steps[inner])
        verdict = _by_even_steps(timeline, begins, numbers[inner] + (not opening), counted=not skipped.any())
        if verdict.doubt:
            return verdict
        return replace(verdict, boundaries=kind, evidence=f"{evidence} {verdict.evidence}", counts_from=counts_from)
    if opening:
        gaps = Gaps(train, numbers, first_after[1:], marks[1:], opening=True)
        short = first_after[-1] == len(train) or last_is_short(timeline, gaps.labelled_train)
        return Verdict(kind, evidence, gaps.label, int(numbers[-1]) if short else None, counts_from)
    gaps = Gaps(train, np.append(numbers, numbers[-1] + 1), first_after, marks)
    return Verdict(kind, evidence, gaps.label, int(numbers[-1]) + 1, counts_from)


def _a_mark_is_missing(train: Trace, first_after: Ints) -> bool:
    ends = np.unique(np.concatenate([[1], first_after[first_after > 0], [len(train)]]))
    lengths = np.diff(train.steps[ends - 1])
    return len(lengths) > 1 and bool(lengths.max() > 1.5 * middle(lengths))


def _next_epochs_first_steps(train: Trace, first_after: Ints, mark_steps: Ints | None) -> Ints:
    if train.stride == 1:
        return train.steps[first_after - 1] + 1
    if mark_steps is None or len(mark_steps) < 2:
        return first_after[:0]
    # Where batches go unlogged, only the marks have the exact steps. Each is the last batch's, or the next one's.
    is_next = train.steps[0] == 0 and mark_steps[0] % max(middle(np.diff(mark_steps)), 1) == 0
    return mark_steps + (not is_next)


def _by_even_steps(timeline: Timeline, begins: Ints, numbers: Ints, counted: bool) -> Verdict:
    """Where some epochs have no mark, the others may still show that all are of one length.

    Epochs `numbers` begin with the steps `begins`. If the numbers were only `counted`, they miss the unmarked ones.
    """
    cause = "Only some epochs are marked in the logs."
    if timeline.damaged or timeline.lost_steps:
        cause = f"{'Damage' if timeline.damaged else 'A gap in the steps'} has taken the ends of some epochs."
    length = middle(np.diff(begins) // np.diff(numbers)) if len(begins) > 1 else 0
    if length < 1:
        return unknown(cause)
    first_step = middle(begins % length)
    aligned = (begins - first_step) % length == 0
    agrees = counted or ((begins - first_step) // length == numbers)[aligned].all()
    lost_batches = aligned.sum() >= 3 and aligned.mean() > 0.7 and timeline.damaged
    if not (aligned.all() or lost_batches) or first_step > 1 or not agrees or (counted and len(begins) < 3):
        return unknown(cause)
    even = EvenEpochs(timeline.train, length, first_step)
    sentence = f"{cause} The marked ones are {length:,} steps long, and the others are taken to be too."
    return Verdict("steps", sentence, even.label, even.open_epoch())
