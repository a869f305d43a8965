"""Boundaries from marks in the log: anything that is written once at the beginning or the end of every epoch."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tb_ensemble_plugin.epochs.labels import (
    NO_EPOCH,
    Boundaries,
    EvenEpochs,
    Labelled,
    Verdict,
    by_bounds,
    by_cuts,
    unknown,
)
from tb_ensemble_plugin.epochs.timeline import Ints, Orders, Timeline, Trace, middle, on_training_counter


@dataclass(frozen=True)
class Past:
    """What the earlier legs of a timeline established."""

    next_epoch: int = 0
    counts_from: int | None = None
    first_step: int | None = None
    """0 or 1: the step of the first batch, where the timeline does not begin with it."""


@dataclass(frozen=True, eq=False)
class Gaps:
    """For each boundary, the last training point before it and the first after it. What lies between needs a rule.

    Evaluation there ends the old epoch. A trace of batches follows its step, or the mark. A training figure logged once
    an epoch ends the old one, unless it was first logged before any batch, like a learning rate.
    """

    anchor: Trace
    epochs: Ints
    first_after: Ints
    """Indices into the anchor, one for each epoch after the first; its length where no batch follows."""
    marks: Orders | None = None
    evaluation_waits: bool = False
    """Whether evaluation before the first batch is of the first epoch, and not of the untrained model."""

    @cached_property
    def _after(self) -> Ints:
        return np.where(
            self.first_after < len(self.anchor), self.anchor.order.take(self.first_after, mode="clip"), 2**32 - 1
        ).astype(np.int64)

    @cached_property
    def _before(self) -> Ints:
        return np.where(self.first_after > 0, self.anchor.order[self.first_after - 1], 0).astype(np.int64)

    def label(self, trace: Trace) -> Labelled:
        anchor = self.anchor
        if trace is anchor:
            return by_bounds(trace, self.epochs, np.concatenate([[0], self.first_after, [len(trace)]]))
        if trace.split != "train":
            begin = 0 if self.evaluation_waits else trace.before(anchor.order[:1])[0]
            bounds = np.concatenate([[0, begin], np.maximum(trace.before(self._after), begin), [len(trace)]])
            return by_bounds(trace, np.append(NO_EPOCH, self.epochs), bounds)
        low, high = trace.before(self._before), trace.before(self._after)
        leads = trace.order[0] < anchor.order[0]
        outside = trace.before(anchor.order[:1])[0] + len(trace) - trace.before(anchor.order[-1:])[0]
        only_in_gaps = len(trace) <= (high - low).sum() + outside and len(trace) <= len(self.epochs) + 1
        if only_in_gaps and anchor.name.pace != "epoch" and len(anchor) > len(self.epochs):
            return by_cuts(trace, self.epochs, self._before if leads else self._after)
        if self.marks is not None and len(trace) >= len(anchor) - 1 > len(self.epochs) and not on_steps(trace, anchor):
            return by_cuts(trace, self.epochs, self.marks)
        # The last point before the next batch is that batch's, if it has its step.
        next_steps = anchor.steps.take(self.first_after, mode="clip")
        latest = trace.steps[high - 1]
        early = (high > low) & (self.first_after < len(anchor)) & (latest == next_steps)
        if not leads or self.marks is None:
            early &= leads | (next_steps != anchor.steps[self.first_after - 1])
        return by_bounds(trace, self.epochs, np.concatenate([[0], high - early, [len(trace)]]))


def on_steps(trace: Trace, anchor: Trace) -> bool:
    """Whether the two share a counter that neither repeats nor skips, so that a step names one batch."""
    steps = anchor.steps[:256]
    return (
        on_training_counter(trace, anchor)
        and bool((steps[1:] - steps[:-1] == anchor.stride).all())
        and anchor.stride > 0
    )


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


def last_is_short(timeline: Timeline, labelled: Labelled) -> bool:
    """Whether the last epoch is unfinished, where no mark ends it."""
    anchor, validation = labelled.trace, timeline.validation
    if len(labelled.epochs) < 2:
        return True
    if validation is not None:
        evaluated = np.unique(anchor.before(validation.order))
        evaluated = evaluated[evaluated > 0]
        if len(evaluated) and np.isin(evaluated, labelled.bounds).all() and evaluated[-1] == len(anchor):
            return False
    counts = labelled.counts
    usual = int(counts[:-1].min()) if counts[:-1].max() - counts[:-1].min() <= 1 else int(counts[:-1].max())
    return bool(counts[-1] < usual)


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
        gaps = Gaps(anchor, numbers, first_after[1:], marks[1:])
        short = first_after[-1] == len(anchor) or last_is_short(timeline, gaps.label(anchor))
        return Verdict(kind, evidence, gaps.label, int(numbers[-1]) if short else None, counts_from)
    gaps = Gaps(anchor, np.append(numbers, numbers[-1] + 1), first_after, marks, evaluation_waits=first_after[0] == 0)
    if len(np.unique(first_after)) < len(first_after):  # Some epoch has no training point, so only the marks can tell.
        cuts = marks.astype(np.int64) + 1
        return Verdict(
            kind,
            evidence,
            lambda trace: _between_marks(trace, gaps.epochs, cuts, marks),
            int(numbers[-1]) + 1,
            counts_from,
        )
    return Verdict(kind, evidence, gaps.label, int(numbers[-1]) + 1, counts_from)


def _between_marks(trace: Trace, epochs: Ints, cuts: Ints, marks: Orders) -> Labelled | None:
    """A trace that is written with the marks, one point for each, goes with them on whichever side it lies."""
    following = trace.before(marks)
    if (following == np.arange(len(marks))).all() and len(trace) >= len(marks) - 1 and trace.name.pace != "batch":
        return by_cuts(trace, epochs - 1, marks) if len(trace) <= len(marks) else None
    return by_cuts(trace, epochs, cuts)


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
