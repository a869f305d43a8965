"""Keras's TensorBoard callback: `epoch_*` at the epoch's index, written after that epoch's batches.

With `update_freq=N`, Keras 3 writes `epoch_*` only where an epoch happens to end on a multiple of N, and
`evaluation_*_vs_iterations` only where the count of validation batches does. The epochs between then follow from their
length, which is the same for all within one `fit`.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from typing import ClassVar

import numpy as np

from tb_ensemble_plugin.curves.running_means import resets_at
from tb_ensemble_plugin.logs.model import Folder
from tb_ensemble_plugin.logs.plain import plain_data
from tb_ensemble_plugin.names.tags import TagName, parse_tag
from tb_ensemble_plugin.patterns import regex
from tb_ensemble_plugin.reading.clocks import EvenSteps
from tb_ensemble_plugin.reading.ends import open_epoch
from tb_ensemble_plugin.reading.epochs import NO_EPOCH, Epochs, by_cuts, by_point
from tb_ensemble_plugin.reading.facts import Facts, Past
from tb_ensemble_plugin.reading.reading import Reading, Unknown
from tb_ensemble_plugin.reading.timeline import Timeline
from tb_ensemble_plugin.reading.trace import Ints, Tag, Trace
from tb_ensemble_plugin.reading.training import Kind, Training
from tb_ensemble_plugin.reasons import Reason
from tb_ensemble_plugin.runs.folders import parent_folder
from tb_ensemble_plugin.runs.producer import Clues, Producer, Role

_EVIDENCE = "Epochs come from Keras's own `epoch_*` summaries."
_BY_EVALUATIONS = "Epochs end where Keras evaluated, and its running means begin again there and nowhere else."
_NOT_YET = (
    "Keras has not logged the end of an epoch in this call of fit; update_freq='epoch' or 'batch' logs every one."
)
_MEAN_SO_FAR = Reason("keras_running_mean", "Keras's `batch_*` is the mean of the epoch so far.")
_OWN_BATCH = Reason("keras_own_batch", "Up to TensorFlow 2.1, `batch_loss` is the batch's own loss.")
_EVALUATION = regex(r"evaluation_(.+)_vs_iterations")
_PREFIXES = ("batch_", "epoch_", "evaluation_")
_FOLDERS = ("train", "validation")
_NOT_MEANS = ("steps_per_second", "batch_steps_per_second", "batch_size")
_MOST_EPOCHS_SKIPPED = 10_000
_SAME_FIT_SECONDS = 2
"""The stock callback may come after ours in the list, and so log the last epoch a moment later."""


class Keras(Producer):
    name: ClassVar[str] = "Keras"
    step_is = "one epoch in `epoch_*`, and one batch in the other tags"
    checkpoints_count_from = 1

    def wrote(self, clues: Clues) -> bool:
        return not clues.tags.isdisjoint(("keras", "epoch_learning_rate")) or any(
            map(_EVALUATION.fullmatch, clues.tags)
        )

    def role_of(self, folder: Folder, runs: Mapping[str, Folder]) -> Role | None:
        """Its `train` is a part of the run even with no `validation` beside it."""
        if folder.name.rpartition("/")[2] != "train":
            return None
        tags = folder.tags
        has_its_tags = not tags or any(tag.startswith(_PREFIXES) for tag in tags)
        return Role(folder, parent_folder(folder.name), "train", "train") if has_its_tags else None

    def name_of(self, tag: str, tags: Collection[str]) -> TagName:
        found = _EVALUATION.fullmatch(tag)
        return replace(parse_tag(found.group(1)), split="validation", pace="evaluation") if found else parse_tag(tag)

    def adjusted(self, timeline: Timeline) -> Timeline:
        """Where the stock callback ran beside ours, its series of the same metrics add nothing to the curves."""
        running = next((tag for tag in timeline.counts if tag.name.is_running_mean), None)
        if running is None:
            return timeline
        ours = [timeline.trace(tag) for tag in timeline.counts if tag.place == running.place]
        began, ended = timeline.trace(running).wall_times[0], max(trace.wall_times[-1] for trace in ours)
        curves = {(trace.name.metric, trace.split) for trace in ours}
        stock = (
            timeline.trace(tag) for tag in timeline.counts if _is_stock(tag) and (tag.name.metric, tag.split) in curves
        )
        beside = [
            one for one in stock if one.wall_times[-1] >= began and one.wall_times[0] <= ended + _SAME_FIT_SECONDS
        ]
        marked = {
            one.tag: [replace(one, tag=replace(one.tag, name=replace(one.name, is_duplicate=True)))] for one in beside
        }
        return timeline.replacing(marked)

    def reading(self, facts: Facts) -> Reading | None:
        return _reading(facts)

    def kind_of(self, tag: Tag, training: Training) -> tuple[Kind, Reason] | None:
        epochs, is_loss = training.epochs(tag), tag.name.metric.endswith("loss")
        if not tag.text.startswith("batch_") or tag.name.metric in _NOT_MEANS or epochs is None:
            return None
        is_mean = _ends_on_the_figures(tag, training) if is_loss and epochs.trace.stride == 1 else None
        if is_mean is None:
            # The versions that log the batch's own loss also count their steps from 0.
            is_mean = not (is_loss and epochs.trace.steps[0] == 0) or resets_at(
                epochs.bounds[1:-1], epochs.trace.values
            )
        return ("running_mean", _MEAN_SO_FAR) if is_mean else ("per_batch", _OWN_BATCH)


class NamedLikeKeras(Keras):
    """Versions that log nothing which only Keras would, and loops that borrow its names. Each must show what it is."""

    name = "Keras, or a loop that names its tags alike"
    is_guess = True

    def wrote(self, clues: Clues) -> bool:
        return not clues.places.isdisjoint(_FOLDERS) and any(tag.startswith(_PREFIXES) for tag in clues.tags)

    def reading(self, facts: Facts) -> Reading | None:
        timeline = facts.timeline
        by_epoch = list(filter(_is_by_epoch, timeline.measures))
        counts_from_zero = by_epoch and all(_is_stock(tag) and timeline.trace(tag).steps[0] != 1 for tag in by_epoch)
        validates_by_batch = any(tag.name.pace == "batch" and tag.split != "train" for tag in timeline.measures)
        return _reading(facts) if counts_from_zero and not validates_by_batch and not timeline.counter else None

    def kind_of(self, tag: Tag, training: Training) -> tuple[Kind, Reason] | None:
        is_named = tag.place == "train" and tag.text.startswith("batch_") and tag.goal
        return ("running_mean", _MEAN_SO_FAR) if is_named and _ends_on_the_figures(tag, training) else None


PRODUCERS = (Keras(), NamedLikeKeras())


def _is_stock(tag: Tag) -> bool:
    return tag.place in _FOLDERS and tag.text.startswith(_PREFIXES)


def _is_by_epoch(tag: Tag) -> bool:
    return tag.text.startswith("epoch_") and tag.name.split in (None, "validation")


def _ends_on_the_figures(tag: Tag, training: Training) -> bool | None:
    """Whether each epoch's last point is its figure. None where there is nothing to compare."""
    epochs, figures = training.epochs(tag), training.figures(tag)
    if epochs is None or figures is None:
        return None
    _, mine, theirs = np.intersect1d(epochs.numbers, figures.numbers, return_indices=True)
    last, figure = epochs.trace.values[epochs.bounds[mine + 1] - 1], figures.trace.values[figures.bounds[theirs]]
    finite = np.isfinite(last) & np.isfinite(figure)
    return bool(np.isclose(last[finite], figure[finite], rtol=1e-4, atol=0).mean() > 0.5) if finite.any() else None


def _reading(facts: Facts) -> Reading | None:
    timeline = facts.timeline

    def longest(wanted: Callable[[Tag], bool]) -> Trace | None:
        tag = max(filter(wanted, timeline.measures), key=timeline.counts.__getitem__, default=None)
        return timeline.trace(tag) if tag else None

    batches = longest(lambda tag: tag.text.startswith("batch_") and tag.split == "train")
    validated = longest(lambda tag: _is_by_epoch(tag) and tag.split != "train")
    ends = longest(lambda tag: _is_by_epoch(tag) and tag.split == "train") or validated
    evaluations = longest(lambda tag: tag.name.pace == "evaluation")
    if ends is not None and (not ends.ascends or ends.steps[0] < 0):
        return None
    if ends is not None and (batches is None or _every_epoch_ends(timeline, batches, ends)):
        following = max(int(trace.steps[-1]) for trace in (ends, validated or ends)) + 1
        return Reading("framework_figure", _EVIDENCE, _Ends(ends, validated), open_epoch=following)
    if batches is None:
        return None
    if ends is not None:
        even, source, evidence = (
            _from_sparse_ends(batches, ends, evaluations, facts.past),
            "framework_figure",
            _EVIDENCE,
        )
        if even is None:
            return Reading(source, "Keras logged too few ends of epochs to tell their length.")
    elif evaluations is not None and not facts.past.next_epoch and (even := _from_evaluations(batches, evaluations)):
        source, evidence = "framework_evaluations", _BY_EVALUATIONS
    else:
        return None if timeline.counter else Reading("framework_figure", _NOT_YET, unknown=Unknown.NOT_YET)
    last = open_epoch(facts, Reading(source, evidence, even))
    return Reading(source, f"{evidence} Each is {even.length:,} steps long.", _Lengths(batches, even), open_epoch=last)


def _every_epoch_ends(timeline: Timeline, batches: Trace, ends: Trace) -> bool:
    if len(ends) > 1:
        return ends.counts_by_one
    keras_3 = batches.steps[0] > 0 and any(tag.text == "epoch_learning_rate" for tag in timeline.measures)
    return not keras_3 or ends.steps[0] == 0 or (batches.stride == 1 and len(batches) > 1)


@plain_data
class _Ends:
    """The clock of a `fit` that logs `epoch_*` for every epoch."""

    ends: Trace
    validated: Trace | None

    def place(self, trace: Trace) -> Epochs | None:
        ends, following = self.ends, min(int(self.ends.steps[-1]) + 1, 2**63 - 1)
        if _is_by_epoch(trace.tag):
            return by_point(trace, trace.steps)
        if trace.name.pace == "evaluation":
            # `fit` follows each evaluation with `epoch_*`; one by `evaluate` has none, and is of no epoch.
            numbers = np.full(len(trace), NO_EPOCH)
            if self.validated is not None:
                latest = trace.before(self.validated.order) - 1
                fresh = latest > np.append(-1, latest[:-1])
                numbers[latest[fresh]] = self.validated.steps[fresh]
            return by_point(trace, numbers)
        may_be_a_figure = not trace.tag.text.startswith("batch_") and trace.stride and len(trace) <= len(ends) + 1
        if may_be_a_figure and 0 <= trace.steps.min() <= trace.steps.max() <= following:
            return by_point(trace, trace.steps)  # A callback's own, at the epoch's index.
        return by_cuts(trace, np.append(ends.steps, following), ends.order) if ends.counts_by_one else None


def _spacing(evaluations: Trace | None) -> int:
    """A multiple of the epoch's length, or 0."""
    return 0 if evaluations is None else int(np.gcd.reduce(np.diff(evaluations.steps), initial=0))


def _from_sparse_ends(batches: Trace, ends: Trace, evaluations: Trace | None, past: Past) -> EvenSteps | None:
    last_batches = batches.before(ends.order) - 1
    if last_batches[0] < 0:
        return None
    steps, numbers = batches.steps[last_batches].tolist(), ends.steps.tolist()
    every = batches.stride if len(batches) > 1 else int(batches.steps[0])
    if len(steps) > 1:
        # Damage may have taken the batch before an end, so the commonest length counts.
        pairs = [divmod(steps[i] - steps[i - 1], numbers[i] - numbers[i - 1]) for i in range(1, len(steps))]
        lengths = [length for length, rest in pairs if length > 0 and not rest]
        length = max(set(lengths), key=lengths.count, default=0)
        first_step = int(batches.steps[0] != 0)
        fitting = [
            number + 1 - (step + 1 - first_step) // length
            for step, number in zip(steps, numbers, strict=True)
            if length and (step + 1 - first_step) % length == 0
        ]
        return (
            EvenSteps(batches, length, first_step, fitting[0])
            if len(set(fitting)) == 1 and len(fitting) >= max(len(steps) - 1, 2)
            else None
        )
    [step], [number] = steps, numbers
    options = {}
    for count in range(1, min(number + 1, every, _MOST_EPOCHS_SKIPPED) + 1):
        length = step // count
        if step > 0 and step % count == 0 and math.lcm(length, every) == step and _spacing(evaluations) % length == 0:
            options[number + 1 - count] = length
    likely = options.keys() & {0, past.next_epoch} or options.keys()
    if len(likely) != 1:
        return None
    [first_epoch] = likely
    return EvenSteps(batches, options[first_epoch], 1, first_epoch)


def _from_evaluations(batches: Trace, evaluations: Trace) -> EvenSteps | None:
    """Evaluations lie a whole number of epochs apart. Only the running mean can show that the number is one."""
    spacing = _spacing(evaluations)
    if spacing < 2 or batches.steps[0] < 1 or int(evaluations.steps[0]) != spacing:
        return None
    divisors = [
        length
        for count in range(2, min(spacing, _MOST_EPOCHS_SKIPPED))
        if spacing % count == 0 and (length := spacing // count) >= 2 * batches.stride
    ]
    if not _resets_every(batches, spacing) or any(
        _resets_every(batches, length, apart_from=spacing) for length in divisors
    ):
        return None
    return EvenSteps(batches, spacing, 1)


def _resets_every(batches: Trace, length: int, apart_from: int = 0) -> bool:
    epochs: Ints = (batches.steps - 1) // length
    firsts = np.flatnonzero(epochs[1:] != epochs[:-1]) + 1
    if apart_from:
        firsts = firsts[epochs[firsts] * length % apart_from != 0]
    return resets_at(firsts, batches.values)


@plain_data
class _Lengths:
    """The clock of a `fit` whose epochs are known by their length."""

    batches: Trace
    even: EvenSteps

    def place(self, trace: Trace) -> Epochs | None:
        batches, even = self.batches, self.even
        if _is_by_epoch(trace.tag):
            return by_point(trace, trace.steps)
        if trace.tag.text.startswith("batch_") and trace.split == "train":
            return by_point(trace, even.of(trace.steps))
        if trace.name.pace != "evaluation":
            return even.place(trace) if trace.stride == batches.stride else None
        # The optimizer's count goes on from earlier fits; the batches written before each evaluation say by how much.
        following = batches.before(trace.order)
        logged = np.where(following > 0, batches.steps[following - 1], 0)
        most, least = int((trace.steps - logged).min()), int((trace.steps - logged).max()) - max(batches.stride, 1) + 1
        first = int(trace.steps[0])
        offsets = range(least + (first - least) % even.length, most + 1, even.length)
        if 0 not in offsets and len(offsets) != 1:
            return None
        epochs = even.of(trace.steps - (0 if 0 in offsets else offsets[0]))
        repeated = np.append(False, epochs[1:] == epochs[:-1])  # By `evaluate`, after the fit.
        return by_point(trace, np.where(repeated | (epochs < even.first_epoch), NO_EPOCH, epochs))
