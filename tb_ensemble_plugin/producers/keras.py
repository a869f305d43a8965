"""Keras's TensorBoard callback: `epoch_*` at the epoch's index, written after that epoch's batches.

With `update_freq=N`, Keras 3 writes `epoch_*` only where an epoch happens to end on a multiple of N, and
`evaluation_*_vs_iterations` only where the count of validation batches does. The epochs between then follow from their
length, which is the same for all within one `fit`.
"""

from __future__ import annotations

import math
import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import ClassVar, Literal

import numpy as np

from tb_ensemble_plugin.curves.boundaries.labels import (
    NO_EPOCH,
    Doubt,
    EvenEpochs,
    Labelled,
    Verdict,
    by_cuts,
    by_point,
    unknown,
)
from tb_ensemble_plugin.curves.boundaries.marks import Past
from tb_ensemble_plugin.curves.part import Kind, Part
from tb_ensemble_plugin.curves.readings import Readings
from tb_ensemble_plugin.curves.running_means import resets_at
from tb_ensemble_plugin.logs.model import Folder
from tb_ensemble_plugin.names.metrics import goal_of
from tb_ensemble_plugin.names.tags import TagName, parse_tag
from tb_ensemble_plugin.reading.timeline import Ints, Timeline, Trace
from tb_ensemble_plugin.reasons import Reason
from tb_ensemble_plugin.runs.folders import Role, parent_folder
from tb_ensemble_plugin.runs.producer import Clues, Producer

_EVIDENCE = "Epochs come from Keras's own `epoch_*` summaries."
_NOT_YET = (
    "Keras has not logged the end of an epoch in this call of fit; update_freq='epoch' or 'batch' logs every one."
)
_MEAN_SO_FAR = Reason("keras_running_mean", "Keras's `batch_*` is the mean of the epoch so far.")
_OWN_BATCH = Reason("keras_own_batch", "Up to TensorFlow 2.1, `batch_loss` is the batch's own loss.")
_EVALUATION = re.compile(r"evaluation_(.+)_vs_iterations")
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
    epochs_outrank = "epoch_summaries"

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

    def adjusted(self, timeline: Timeline, readings: Readings) -> Timeline:
        """Where the stock callback ran beside ours, its series of the same metrics add nothing to the curves."""
        running = next((trace for trace in timeline.traces if trace.name.is_running_mean), None)
        if running is None:
            return timeline
        ours = [trace for trace in timeline.traces if trace.place == running.place]
        began, ended = readings.wall_times(running)[0], max(readings.wall_times(trace)[-1] for trace in ours)
        curves = {(trace.name.metric, trace.split) for trace in ours}

        def is_duplicate(trace: Trace) -> bool:
            times = readings.wall_times(trace)
            beside = bool(times[-1] >= began and times[0] <= ended + _SAME_FIT_SECONDS)
            return _is_stock(trace) and beside and (trace.name.metric, trace.split) in curves

        marked = [
            replace(t, name=replace(t.name, is_duplicate=True)) if is_duplicate(t) else t for t in timeline.traces
        ]
        return timeline.with_traces(marked, timeline.marker)

    def epochs(self, timeline: Timeline, past: Past) -> Verdict | None:
        return _epochs(timeline, past)

    def kind_of(self, part: Part) -> tuple[Kind, Reason] | None:
        trace = part.trace
        if not trace.tag.startswith("batch_") or trace.name.metric in _NOT_MEANS or part.labelled is None:
            return None
        is_mean = _ends_on_the_figures(part) if trace.name.metric.endswith("loss") and trace.stride == 1 else None
        if is_mean is None:
            # The versions that log the batch's own loss also count their steps from 0.
            is_early_loss = trace.name.metric.endswith("loss") and trace.steps[0] == 0
            is_mean = not is_early_loss or resets_at(part.labelled.bounds[1:-1], part.values)
        return ("running_mean", _MEAN_SO_FAR) if is_mean else ("per_batch", _OWN_BATCH)


class NamedLikeKeras(Keras):
    """Versions that log nothing which only Keras would, and loops that borrow its names. Each must show what it is."""

    name = "Keras, or a loop that names its tags alike"
    is_guess = True

    def wrote(self, clues: Clues) -> bool:
        return not clues.places.isdisjoint(_FOLDERS) and any(tag.startswith(_PREFIXES) for tag in clues.tags)

    def epochs(self, timeline: Timeline, past: Past) -> Verdict | None:
        by_epoch = [trace for trace in timeline.measures if _is_by_epoch(trace)]
        counts_from_zero = bool(by_epoch) and all(_is_stock(trace) and trace.steps[0] != 1 for trace in by_epoch)
        validates_by_batch = any(trace.name.pace == "batch" and trace.split != "train" for trace in timeline.measures)
        return _epochs(timeline, past) if counts_from_zero and not validates_by_batch else None

    def kind_of(self, part: Part) -> tuple[Kind, Reason] | None:
        trace = part.trace
        is_named = trace.place == "train" and trace.tag.startswith("batch_") and goal_of(trace.name.metric)
        return ("running_mean", _MEAN_SO_FAR) if is_named and _ends_on_the_figures(part) else None


PRODUCERS = (Keras(), NamedLikeKeras())


def _is_stock(trace: Trace) -> bool:
    return trace.place in _FOLDERS and trace.tag.startswith(_PREFIXES)


def _ends_on_the_figures(part: Part) -> bool | None:
    """Whether each epoch's last point is its figure. None where there is nothing to compare."""
    figures = part.figures
    if figures is None or figures.labelled is None or part.labelled is None:
        return None
    _, mine, theirs = np.intersect1d(part.labelled.epochs, figures.labelled.epochs, return_indices=True)
    last, figure = part.values[part.labelled.bounds[mine + 1] - 1], figures.values[figures.labelled.bounds[theirs]]
    finite = np.isfinite(last) & np.isfinite(figure)
    return bool(np.isclose(last[finite], figure[finite], rtol=1e-4, atol=0).mean() > 0.5) if finite.any() else None


def _epochs(timeline: Timeline, past: Past) -> Verdict | None:
    by_epoch = [trace for trace in timeline.measures if _is_by_epoch(trace)]
    batches = max(
        (trace for trace in timeline.measures if trace.tag.startswith("batch_") and trace.split == "train"),
        key=len,
        default=None,
    )
    if not (by_epoch or batches):
        return None
    ends = max(by_epoch, key=lambda trace: (trace.split == "train", len(trace)), default=None)
    evaluations = max((trace for trace in timeline.measures if trace.name.pace == "evaluation"), key=len, default=None)
    if ends is not None and ((ends.steps[1:] <= ends.steps[:-1]).any() or ends.steps[0] < 0):
        return None
    if batches is None or (ends is not None and _every_epoch_ends(timeline, batches, ends)):
        assert ends is not None
        return _by_ends(timeline, ends)
    if ends is not None:
        even = _from_sparse_ends(batches, ends, evaluations, past)
        return (
            _by_length(even, "epoch_summaries", _EVIDENCE)
            if even
            else unknown("Keras logged too few ends of epochs to tell their length.")
        )
    if evaluations is not None and (even := _from_evaluations(timeline, batches, evaluations)) and not past.next_epoch:
        evidence = "Epochs end where Keras evaluated, and its running means begin again there and nowhere else."
        return _by_length(even, "alternation", evidence)
    return unknown(_NOT_YET, Doubt.NOT_YET)


def _is_by_epoch(trace: Trace) -> bool:
    return trace.tag.startswith("epoch_") and trace.name.split in (None, "validation")


def _every_epoch_ends(timeline: Timeline, batches: Trace, ends: Trace) -> bool:
    if len(ends) > 1:
        return ends.counts_by_one
    keras_3 = batches.steps[0] > 0 and any(trace.tag == "epoch_learning_rate" for trace in timeline.measures)
    return not keras_3 or ends.steps[0] == 0 or (batches.stride == 1 and len(batches) > 1)


def _by_ends(timeline: Timeline, ends: Trace) -> Verdict:
    following = int(ends.steps[-1]) + 1
    epochs = np.append(ends.steps, min(following, 2**63 - 1))
    validation_ends = max(
        (t for t in timeline.measures if _is_by_epoch(t) and t.split != "train"), key=len, default=None
    )

    def label(trace: Trace) -> Labelled | None:
        if _is_by_epoch(trace):
            return by_point(trace, trace.steps)
        if trace.name.pace == "evaluation":
            return _before_their_summaries(trace, validation_ends)
        if (
            not trace.tag.startswith("batch_")
            and trace.stride
            and len(trace) <= len(ends) + 1
            and 0 <= trace.steps.min() <= trace.steps.max() <= following
        ):
            return by_point(trace, trace.steps)  # A callback's own figure, at the epoch's index.
        return by_cuts(trace, epochs, ends.order) if ends.counts_by_one else None

    return Verdict("epoch_summaries", _EVIDENCE, label, following)


def _before_their_summaries(evaluations: Trace, summaries: Trace | None) -> Labelled:
    """`fit` follows each evaluation with `epoch_*`; one by `evaluate` has none, and is of no epoch."""
    epochs = np.full(len(evaluations), NO_EPOCH)
    if summaries is not None:
        latest = evaluations.before(summaries.order) - 1
        fresh = latest > np.append(-1, latest[:-1])
        epochs[latest[fresh]] = summaries.steps[fresh]
    return by_point(evaluations, epochs)


def _spacing(evaluations: Trace | None) -> int:
    """A multiple of the epoch's length, or 0."""
    return 0 if evaluations is None else int(np.gcd.reduce(np.diff(evaluations.steps), initial=0))


def _from_sparse_ends(batches: Trace, ends: Trace, evaluations: Trace | None, past: Past) -> EvenEpochs | None:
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
            EvenEpochs(batches, length, first_step, fitting[0])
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
    return EvenEpochs(batches, options[first_epoch], 1, first_epoch)


def _from_evaluations(timeline: Timeline, batches: Trace, evaluations: Trace) -> EvenEpochs | None:
    """Evaluations lie a whole number of epochs apart. Only the running mean can show that the number is one."""
    spacing = _spacing(evaluations)
    if spacing < 2 or batches.steps[0] < 1 or int(evaluations.steps[0]) != spacing:
        return None
    divisors = [
        length
        for count in range(2, min(spacing, _MOST_EPOCHS_SKIPPED))
        if spacing % count == 0 and (length := spacing // count) >= 2 * batches.stride
    ]
    if not _resets_every(timeline, batches, spacing) or any(
        _resets_every(timeline, batches, length, apart_from=spacing) for length in divisors
    ):
        return None
    return EvenEpochs(batches, spacing, 1)


def _resets_every(timeline: Timeline, batches: Trace, length: int, apart_from: int = 0) -> bool:
    epochs: Ints = (batches.steps - 1) // length
    firsts = np.flatnonzero(epochs[1:] != epochs[:-1]) + 1
    if apart_from:
        firsts = firsts[epochs[firsts] * length % apart_from != 0]
    return timeline.ask(lambda values, _: resets_at(firsts, values), batches)


def _by_length(even: EvenEpochs, kind: Literal["epoch_summaries", "alternation"], evidence: str) -> Verdict:
    batches = even.train
    assert batches is not None

    def label(trace: Trace) -> Labelled | None:
        if _is_by_epoch(trace):
            return by_point(trace, trace.steps)
        if trace.tag.startswith("batch_") and trace.split == "train":
            return by_point(trace, even.of(trace.steps))
        if trace.name.pace != "evaluation":
            return even.label(trace) if trace.stride == batches.stride else None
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

    sentence = f"{evidence} Each is {even.length:,} steps long."
    return Verdict(kind, sentence, label, even.open_epoch())
