"""Readings from marks: anything that is written once, as each epoch begins or ends."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from tb_ensemble_plugin.reading.clocks import EvenSteps, Index
from tb_ensemble_plugin.reading.epochs import MAX_EPOCH
from tb_ensemble_plugin.reading.facts import Facts
from tb_ensemble_plugin.reading.marks import Beside, Markers, Marks
from tb_ensemble_plugin.reading.reading import Reading
from tb_ensemble_plugin.reading.timeline import Timeline
from tb_ensemble_plugin.reading.trace import Ints, Orders, Tag, Trace, gains_in, middle, on_training_counter


def by_marks(
    facts: Facts, reading: Reading, marks: Orders, numbers: Ints, opening: bool = False, steps: Ints | None = None
) -> Reading:
    """Gives the reading its clock. `marks` open or end the epochs `numbers`; `steps` are theirs as training counts."""
    train, timeline = facts.train, facts.timeline
    assert train is not None
    first_after = train.before(marks)
    skips = numbers.item(-1) - numbers.item(0) >= len(numbers)
    if skips or ((timeline.damaged or timeline.lost_steps) and _a_mark_is_missing(train, first_after)):
        inner = (first_after > 0) & (first_after < len(train) + (not opening))
        begins = _next_epochs_first_steps(train, first_after[inner], None if steps is None else steps[inner])
        return _by_even_steps(timeline, reading, begins, numbers[inner] + (not opening), counted=not skips)
    if opening:
        clock = Marks(train, numbers, first_after[1:], marks[1:], opening=True)
    else:
        clock = Marks(train, np.concatenate([numbers, numbers[-1:] + 1]), first_after, marks)
    return Reading(reading.source, reading.evidence, clock, reading.counts_from)


def _a_mark_is_missing(train: Trace, first_after: Ints) -> bool:
    ends = np.unique(np.concatenate([[1], first_after[first_after > 0], [len(train)]]))
    lengths = gains_in(train.steps[ends - 1])
    return len(lengths) > 1 and bool(lengths.max() > 1.5 * middle(lengths))


def _next_epochs_first_steps(train: Trace, first_after: Ints, mark_steps: Ints | None) -> Ints:
    if train.stride == 1:
        return train.steps[first_after - 1] + 1
    if mark_steps is None or len(mark_steps) < 2:
        return first_after[:0]
    # Where batches go unlogged, only the marks have the exact steps. Each is the last batch's, or the next one's.
    is_next = train.steps[0] == 0 and mark_steps[0] % max(middle(gains_in(mark_steps)), 1) == 0
    return mark_steps + (not is_next)


def _by_even_steps(timeline: Timeline, reading: Reading, begins: Ints, numbers: Ints, counted: bool) -> Reading:
    """Where some epochs have no mark, the others may still show that all are of one length.

    Epochs `numbers` begin with the steps `begins`. If the numbers were only `counted`, they miss the unmarked ones.
    """
    cause = "Only some epochs are marked in the logs."
    if timeline.damaged or timeline.lost_steps:
        cause = f"{'Damage' if timeline.damaged else 'A gap in the steps'} has taken the ends of some epochs."
    length = middle(gains_in(begins) // gains_in(numbers)) if len(begins) > 1 else 0
    if length < 1:
        return Reading(reading.source, cause)
    first_step = middle(begins % length)
    aligned = (begins - first_step) % length == 0
    agrees = counted or ((begins - first_step) // length == numbers)[aligned].all()
    lost_batches = aligned.sum() >= 3 and aligned.mean() > 0.7 and timeline.damaged
    if not (aligned.all() or lost_batches) or first_step > 1 or not agrees or (counted and len(begins) < 3):
        return Reading(reading.source, cause)
    evidence = (
        f"{reading.evidence} {cause} The marked ones are {length:,} steps long, and the others are taken to be too."
    )
    return replace(reading, evidence=evidence, clock=EvenSteps(timeline.train, length, first_step))


def by_marker(facts: Facts) -> Reading | None:
    """Our Writer's `end_epoch`."""
    if (marker := facts.timeline.marker) is None:
        return None
    reading = Reading("marker", "Epochs end where end_epoch was called.")
    numbers: list[int] = []
    for given in marker.values.tolist():
        following = numbers[-1] + 1 if numbers else 0
        numbers.append(int(given) if following < given < MAX_EPOCH else following)
    if facts.train and (facts.timeline.damaged or numbers[-1] - numbers[0] >= len(numbers)):
        return by_marks(facts, reading, marker.order, np.array(numbers))
    clock = Markers(marker, np.array([*numbers, numbers[-1] + 1]), facts.train)
    return replace(reading, clock=clock, open_epoch=numbers[-1] + 1)


def by_figure(facts: Facts) -> Reading | None:
    """A figure that is logged once an epoch, beside the batches or alone."""
    timeline, train = facts.timeline, facts.train
    if train is None or train.name.pace == "epoch":
        named = timeline.longest(timeline.tags.by_epoch)
        return _alone(facts, train or named) if named else None
    counts, half = timeline.counts, len(train) // 2
    seldom = [tag for tag in timeline.measures if tag.name.pace == "epoch" or 1 < counts[tag] <= half]
    figures = [timeline.trace(tag) for tag in seldom if _is_figure(tag, timeline, train)]
    if not figures:
        return None
    figure = max(figures, key=lambda trace: (trace.name.pace == "epoch", trace.split == "train", len(trace)))
    # A loss cannot be known before its epoch, so if it comes first, that epoch's batches went unlogged.
    may_open = figure.split == "train" and (train.steps[0] <= 1 or figure.tag.goal is None)
    opening = bool(may_open and figure.first_order < train.first_order)
    numbers, base = np.arange(len(figure)), None
    if figure.ascends and not on_training_counter(figure, train):
        base = facts.counts_from(int(figure.steps[0]), train.before(figure.order)[int(opening) :])
        numbers = figure.steps - base
    reading = Reading("named_figure" if figure.name.pace else "indexed_figure", _evidence(figure), counts_from=base)
    return by_marks(facts, reading, figure.order, numbers, opening)


def _evidence(figure: Trace) -> str:
    return f"Epochs come from `{figure.tag.text}`, which is logged once an epoch."


def _is_figure(tag: Tag, timeline: Timeline, train: Trace) -> bool:
    is_named = tag.name.pace == "epoch"
    if (
        not (is_named or (tag.split == "train" and tag.name.pace != "batch"))
        or (trace := timeline.trace(tag)).steps[0] < 0
    ):
        return False
    if is_named:  # A sparse validation figure is named for epochs too, so it must show its index.
        return tag.split == "train" or not on_training_counter(trace, train)
    has_batches_between = trace.counts_by_one and (gains_in(train.before(trace.order)) > 0).all()
    return bool(has_batches_between) and not on_training_counter(trace, train)


def _alone(facts: Facts, figure: Trace) -> Reading:
    """With no batches, the step is the epoch's number if it counts by one, and otherwise each point is an epoch."""
    base = facts.counts_from(int(figure.steps[0]))
    if figure.stride == 1 and figure.steps.min() >= 0:
        return Reading("named_figure", _evidence(figure), Index(base, figure), base)
    return Reading("named_figure", _evidence(figure), Beside(figure, np.arange(len(figure))), base)
