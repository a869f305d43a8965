"""Keras's TensorBoard callback: `epoch_*` at the epoch's index, written after that epoch's batches.

With `update_freq=N`, Keras 3 writes `epoch_*` only where an epoch happens to end on a multiple of N, and
`evaluation_*_vs_iterations` only where the count of validation batches does. The epochs between then follow from their
length, which is the same for all within one `fit`.
"""

from __future__ import annotations

import math
from typing import Literal

import numpy as np

from tb_ensemble_plugin.curves.aggregate.running_means import resets_at
from tb_ensemble_plugin.curves.boundaries.labels import (
    NO_EPOCH,
    EvenEpochs,
    Labelled,
    Verdict,
    by_cuts,
    by_point,
    unknown,
)
from tb_ensemble_plugin.curves.boundaries.marks import Past
from tb_ensemble_plugin.curves.producers import KERAS
from tb_ensemble_plugin.curves.timeline import Ints, Timeline, Trace

_EVIDENCE = "Epochs come from Keras's own `epoch_*` summaries."
NOT_YET = "Keras has not logged the end of an epoch in this call of fit; update_freq='epoch' or 'batch' logs every one."
_MOST_EPOCHS_SKIPPED = 10_000


def read(timeline: Timeline, past: Past) -> Verdict | None:
    by_epoch = [trace for trace in timeline.measures if _is_by_epoch(trace)]
    batches = max(
        (trace for trace in timeline.measures if trace.tag.startswith("batch_") and trace.split == "train"),
        key=len,
        default=None,
    )
    named_like_keras = bool(by_epoch) and all(trace.keras_folder and trace.steps[0] != 1 for trace in by_epoch)
    if any(trace.name.pace == "batch" and trace.split != "train" for trace in timeline.measures):
        named_like_keras = False  # Keras logs no validation batches.
    if not (KERAS in timeline.producers or named_like_keras) or not (by_epoch or batches):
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
    if evaluations is not None and (even := _from_evaluations(batches, evaluations)) and not past.next_epoch:
        evidence = "Epochs end where Keras evaluated, and its running means begin again there and nowhere else."
        return _by_length(even, "alternation", evidence)
    return unknown(NOT_YET)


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


def _from_evaluations(batches: Trace, evaluations: Trace) -> EvenEpochs | None:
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
    return EvenEpochs(batches, spacing, 1)


def _resets_every(batches: Trace, length: int, apart_from: int = 0) -> bool:
    epochs: Ints = (batches.steps - 1) // length
    firsts = np.flatnonzero(epochs[1:] != epochs[:-1]) + 1
    if apart_from:
        firsts = firsts[epochs[firsts] * length % apart_from != 0]
    return resets_at(batches.values, firsts)


def _by_length(even: EvenEpochs, kind: Literal["epoch_summaries", "alternation"], evidence: str) -> Verdict:
    batches = even.anchor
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
