"""The user's steps per epoch."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from tb_ensemble_plugin.curves.boundaries.labels import EvenEpochs, Labelled, Verdict
from tb_ensemble_plugin.curves.boundaries.marks import Past
from tb_ensemble_plugin.reading.timeline import Timeline, Trace, middle, on_training_counter


def apply(timeline: Timeline, past: Past, length: int, logged: Verdict) -> tuple[Verdict, str | None]:
    """The verdict with the setting, and a warning if the logs contradict it."""
    train = timeline.train
    as_logged = None if train is None else logged.label(train)
    if logged.boundaries != "unknown" and (as_logged is None or _is_by_epoch(as_logged)):
        return logged, None
    evidence = f"Epochs come from your setting of {length:,} steps."
    first_step = timeline.producer.first_step if past.first_step is None else past.first_step
    if first_step is None:
        from_zero = (trace for trace in timeline.measures if trace.split == "train" and trace.steps[0] == 0)
        seen_at_zero = train is not None and any(on_training_counter(trace, train) for trace in from_zero)
        first_step = 0 if seen_at_zero else 1
    even = EvenEpochs(train, length, first_step, evaluated_at_checkpoints=timeline.producer.evaluates_at_checkpoints)
    if as_logged is None or train is None or not len(as_logged.epochs):
        return Verdict("setting", evidence, even.label, even.open_epoch()), None

    if train.steps[0] <= train.stride:  # A counter that began afresh, in a training that did not.
        even = replace(even, first_epoch=int(as_logged.epochs[0]) if train.stride <= length else 0)
    if _agrees(as_logged, even):
        return replace(logged, boundaries="setting", evidence=evidence), None
    warning = _contradiction(as_logged, logged, length)
    if train.stride == 0 or (train.steps[as_logged.bounds[1:-1]] < train.steps[as_logged.bounds[1:-1] - 1]).any():
        return logged, warning and f"{warning}; the step does not count batches across epochs, so the logs are followed"

    def label(trace: Trace) -> Labelled | None:
        own = None if logged.boundaries == "alternation" else logged.label(trace)
        return own if own is not None and trace is not train and _is_by_epoch(own) else even.label(trace)

    return Verdict(
        "setting", evidence, label, even.open_epoch(), logged.counts_from
    ), warning and f"{warning}; the setting is followed"


def _is_by_epoch(labelled: Labelled) -> bool:
    trace = labelled.trace
    if len(trace) > len(labelled.epochs) or trace.name.pace == "batch":
        return False
    return (
        trace.split != "train"
        or trace.name.pace is not None
        or len(trace) < 2
        or bool(labelled.epochs[-1] - labelled.epochs[0] < len(trace))
    )


def _agrees(as_logged: Labelled, even: EvenEpochs) -> bool:
    """Whether every logged epoch is one of the setting's. Where the counter races, points are counted."""
    trace, bounds = as_logged.trace, as_logged.bounds
    firsts, lasts = trace.steps[bounds[:-1]], trace.steps[bounds[1:] - 1]
    if (trace.steps[1:] <= trace.steps[:-1]).any():
        counts = as_logged.counts
        return bool((counts[:-1] == even.length).all() and counts[-1] <= even.length)
    return any(
        (rule.of(firsts) == as_logged.epochs).all() and (rule.of(lasts) == as_logged.epochs).all()
        for rule in (even, replace(even, first_step=0))
    )


def _contradiction(as_logged: Labelled, logged: Verdict, length: int) -> str | None:
    trace = as_logged.trace
    if len(as_logged.epochs) < 2:
        return f"the logs have a single epoch of more than the {length:,} steps that were set"
    spans = np.diff(trace.steps[as_logged.bounds[:-1]]) // np.diff(as_logged.epochs)
    usual = middle(spans) if spans.min() > 1 else middle(as_logged.counts[:-1]) * max(trace.stride, 1)
    if logged.boundaries != "alternation":
        return f"steps per epoch is set to {length:,}, but the logged epochs are about {usual:,} steps long"
    return (
        None
        if length % usual == 0
        else f"steps per epoch is set to {length:,}, but validation runs about every {usual:,} steps"
    )
