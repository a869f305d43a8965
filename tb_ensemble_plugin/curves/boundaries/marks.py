"""Boundaries from marks in the log: anything that is written once at the beginning or the end of every epoch."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from tb_ensemble_plugin.curves.boundaries.gaps import Gaps, last_is_short
from tb_ensemble_plugin.curves.boundaries.labels import (
    Boundaries,
    EvenEpochs,
    Verdict,
    unknown,
)
from tb_ensemble_plugin.curves.timeline import Ints, Orders, Timeline, Trace, middle


@dataclass(frozen=True)
class Past:
    """What the earlier legs of a timeline established."""

    next_epoch: int = 0
    counts_from: int | None = None
    first_step: int | None = None
    """0 or 1: the step of the first batch, where the timeline does not begin with it."""


def first_number(numbers: Ints, anchor: Trace, first_after: Ints, past: Past) -> int:
    """Whether the logs count epochs from 0 or from 1."""
    if past.counts_from is not None:
        return past.counts_from
    first = int(numbers[0])
    inner = first_after[(first_after > 0) & (first_after < len(anchor))]
    if first > 1 and len(inner) > 1:  # A resume in a new folder: its first step says how many epochs went before.
        length = middle(np.diff(anchor.steps[inner]))
        return int(length > 0 and round(int(anchor.steps[inner[0]]) / length) == first)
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
) -> Verdict:
    """`marks` open or end the epochs `numbers`, which ascend."""
    anchor = timeline.anchor
    assert anchor is not None
    first_after = anchor.before(marks)
    skipped = np.diff(numbers) > 1
    if skipped.any() or (timeline.damaged and _a_mark_is_missing(anchor, first_after)):
        return _by_even_steps(timeline, kind, evidence, first_after, numbers, opening, counts_from)
    if opening:
        gaps = Gaps(anchor, numbers, first_after[1:], marks[1:], opening=True)
        short = first_after[-1] == len(anchor) or last_is_short(timeline, gaps.labelled_anchor)
        return Verdict(kind, evidence, gaps.label, int(numbers[-1]) if short else None, counts_from)
    gaps = Gaps(anchor, np.append(numbers, numbers[-1] + 1), first_after, marks)
    return Verdict(kind, evidence, gaps.label, int(numbers[-1]) + 1, counts_from)


def _a_mark_is_missing(anchor: Trace, first_after: Ints) -> bool:
    ends = np.unique(np.concatenate([[1], first_after[first_after > 0], [len(anchor)]]))
    lengths = np.diff(anchor.steps[ends - 1])
    return len(lengths) > 1 and bool(lengths.max() > 1.5 * middle(lengths))


def _by_even_steps(
    timeline: Timeline,
    kind: Boundaries,
    evidence: str,
    first_after: Ints,
    numbers: Ints,
    opening: bool,
    counts_from: int | None,
) -> Verdict:
    """Where some epochs have no mark, the others may still show that all are of one length."""
    anchor = timeline.anchor
    assert anchor is not None
    cause = (
        "Damage has taken the ends of some epochs." if timeline.damaged else "Only some epochs are marked in the logs."
    )
    inner = (first_after > 0) & (first_after < len(anchor) + (not opening))
    if anchor.stride != 1 or inner.sum() < 2:
        return unknown(cause)
    # The step with which the next epoch begins, and that epoch's number.
    begins, following = anchor.steps[first_after[inner] - 1] + 1, numbers[inner] + (not opening)
    lengths = np.diff(begins) // np.diff(following)
    length = middle(lengths)
    if length < 1:
        return unknown(cause)
    first_step = middle(begins % length)
    aligned = (begins - first_step) % length == 0
    counted = (np.diff(numbers) == 1).all()
    agrees = counted or ((begins - first_step) // length == following)[aligned].all()
    lost_batches = aligned.sum() >= 3 and aligned.mean() > 0.7 and timeline.damaged
    if not (aligned.all() or lost_batches) or first_step > 1 or not agrees or (counted and len(begins) < 3):
        return unknown(cause)
    even = EvenEpochs(anchor, length, first_step)
    sentence = f"{evidence} {cause} The marked ones are {length:,} steps long, and the others are taken to be too."
    return Verdict(kind, sentence, even.label, even.open_epoch(), counts_from)
