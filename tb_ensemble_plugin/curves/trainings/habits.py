"""Habits of logging that would mislead the later stages, and how each is undone."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from tb_ensemble_plugin.curves.readings import Readings
from tb_ensemble_plugin.names.metrics import goal_of
from tb_ensemble_plugin.reading.timeline import Timeline, Trace
from tb_ensemble_plugin.reasons import Reason, Rule
from tb_ensemble_plugin.runs.tags import BY_DEFAULT

WRITTEN_TWICE = Rule(
    "figure_written_twice",
    "An epoch's figure is written twice at one step, and counts once.",
    """batch_loss 0-9  epoch_loss 10,10 =2
       batch_loss 10-19  epoch_loss 20,20 =1
       batch_loss 20-29  epoch_loss 30,30 =0.5""",
)
TWO_COUNTERS = Rule(
    "one_tag_two_counters",
    "One tag holds both the batches, at their steps, and each epoch's figure, at the epoch's index.",
    """loss 0-9  loss 0
       loss 10-19  loss 1
       loss 20-29  loss 2""",
)
BESIDE_EVALUATION = Rule(
    "only_beside_evaluation",
    "It names no split, and is only ever logged beside tags of this one.",
    """train_loss 0-9  test_loss+accuracy 0
       train_loss 10-19  test_loss+accuracy 1
       train_loss 20-29  test_loss+accuracy 2""",
)


def without_habits(timeline: Timeline, readings: Readings) -> tuple[Timeline, list[Reason]]:
    """Also returns the rules that applied."""
    fired: list[Reason] = []
    traces = list(timeline.traces)
    may_have_dips = timeline.train is not None and not all(piece.ascends for piece in timeline.train.pieces)
    for index, trace in enumerate(timeline.traces):
        if trace.name.pace == "epoch" and not trace.ascends and (once := _written_once(trace, readings)):
            traces[index] = once
            fired.append(WRITTEN_TWICE)
        elif may_have_dips and trace.name.is_measure and (pair := _on_two_counters(trace)):
            traces[index] = pair[0]
            traces.append(pair[1])
            fired.append(TWO_COUNTERS)
    if fired:
        timeline = timeline.with_traces(traces, timeline.marker)
    return _with_unmarked_evaluations(timeline), fired


def _written_once(trace: Trace, readings: Readings) -> Trace | None:
    values = readings.values(trace)
    same_value = (values[1:] == values[:-1]) | (np.isnan(values[1:]) & np.isnan(values[:-1]))
    again = np.append(False, (trace.steps[1:] == trace.steps[:-1]) & same_value)
    return trace.take(~again) if 3 * np.count_nonzero(again) >= len(trace) else None


def _on_two_counters(trace: Trace) -> tuple[Trace, Trace] | None:
    """The batches and the epochs' figures, if the step dips for single points, and those count up by one."""
    steps = trace.steps
    dips = np.flatnonzero(steps[1:] < steps[:-1]) + 1
    inner = dips[dips + 1 < len(steps)]
    if not len(inner) or (steps[inner + 1] <= steps[inner - 1]).any():
        return None
    if steps[dips[0]] not in (0, 1) or (np.diff(steps[dips]) != 1).any():
        return None
    figures = replace(trace.take(dips), name=replace(trace.name, pace="epoch"))
    return trace.take(np.delete(np.arange(len(steps)), dips)), figures


def _with_unmarked_evaluations(timeline: Timeline) -> Timeline:
    train, held_out = timeline.train, timeline.validation
    if train is None or held_out is None or len(held_out) == len(train):
        return timeline
    others = [trace for trace in timeline.measures if trace.split == "train" and len(trace) != len(train)]
    moved = {}
    for trace in others:
        if trace.split_by is BY_DEFAULT and (beside := _evaluation_beside(trace, train, others, timeline)) is not None:
            moved[trace] = replace(trace, split=beside.split, split_by=BESIDE_EVALUATION)
    return timeline.with_traces([moved.get(t, t) for t in timeline.traces], timeline.marker) if moved else timeline


def _evaluation_beside(trace: Trace, train: Trace, seldom: list[Trace], timeline: Timeline) -> Trace | None:
    """`seldom` are the training traces that are not logged with every batch."""

    def is_beside(other: Trace) -> bool:
        same_steps = len(other) == len(trace) and (other.steps == trace.steps).all()
        return bool(same_steps and (train.before(other.order) == train.before(trace.order)).all())

    def is_of_training(other: Trace) -> bool:
        """It is if it says so, or if another trace gives its metric for the batches or for an evaluation."""
        twins = (twin for twin in timeline.measures if twin is not other and twin.name.metric == other.name.metric)
        return other.split_by is not BY_DEFAULT or any(twins)

    if goal_of(trace.name.metric) is None:  # A learning rate is often logged beside the validation.
        return None
    beside = [other for other in timeline.measures if other.split != "train" and is_beside(other)]
    if len({other.split for other in beside}) != 1 or any(is_beside(t) and is_of_training(t) for t in seldom):
        return None
    # An `avg_loss` is the training's, unless it follows the evaluation's own loss.
    losses = [other for other in beside if "loss" in other.name.metric and other.order[0] < trace.order[0]]
    return beside[0] if losses or "loss" not in trace.name.metric else None
