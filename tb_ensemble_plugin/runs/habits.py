"""Habits of logging that would mislead the reading, and how each is undone."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tb_ensemble_plugin.reading.timeline import Timeline
from tb_ensemble_plugin.reading.trace import Tag, Trace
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
BARE_SCORE = Rule(
    "bare_score",
    "The loop spells out the split of its training loss, and this score, logged as often as validation, has no twin.",
    """train_loss+val_loss+accuracy 0-2
       train_loss+val_loss+accuracy 3-5
       train_loss+val_loss+accuracy 6-8""",
)


def without_habits(timeline: Timeline) -> tuple[Timeline, list[Reason]]:
    """Also returns the rules that applied."""
    fired: list[Reason] = []
    changed: dict[Tag, Sequence[Trace]] = {}
    may_have_dips = timeline.train is not None and not all(one.ascends for one in timeline.pieces(timeline.train.tag))
    for tag in timeline.measures if may_have_dips else timeline.tags.by_epoch:
        if tag.name.pace == "epoch" and (once := _written_once(timeline.trace(tag))):
            changed[tag] = [once]
            fired.append(WRITTEN_TWICE)
        elif may_have_dips and (pair := _on_two_counters(timeline.trace(tag))):
            changed[tag] = pair
            fired.append(TWO_COUNTERS)
    return _with_unmarked_evaluations(timeline.replacing(changed)), fired


def _written_once(trace: Trace) -> Trace | None:
    if trace.ascends:
        return None
    values = trace.values
    same_value = (values[1:] == values[:-1]) | (np.isnan(values[1:]) & np.isnan(values[:-1]))
    again = np.append(False, (trace.steps[1:] == trace.steps[:-1]) & same_value)
    return trace.take(~again) if 3 * np.count_nonzero(again) >= len(trace) else None


def _on_two_counters(trace: Trace) -> tuple[Trace, Trace] | None:
    """The batches and the epochs' figures, if the step dips for single points, and those count up by one."""
    steps, dips = trace.steps, trace.falls
    inner = dips[dips + 1 < len(steps)]
    if not len(inner) or (steps[inner + 1] <= steps[inner - 1]).any():
        return None
    if steps[dips[0]] not in (0, 1) or (np.diff(steps[dips]) != 1).any():
        return None
    figures = replace(trace.take(dips), tag=replace(trace.tag, name=replace(trace.name, pace="epoch")))
    return trace.take(np.delete(np.arange(len(steps)), dips)), figures


def _with_unmarked_evaluations(timeline: Timeline) -> Timeline:
    """A score that names no split is of training, unless the tags around it show otherwise."""
    train, held_out, counts = timeline.train, timeline.validation, timeline.counts
    if train is None or held_out is None:
        return timeline
    # A learning rate is often logged beside the validation, but has no goal.
    unmarked = [tag for tag in timeline.measures if tag.split_by is BY_DEFAULT and tag.goal and tag is not train.tag]
    if not unmarked:
        return timeline
    metrics = Counter(tag.name.metric for tag in timeline.measures)
    moved = {}
    for tag in (tag for tag in unmarked if metrics[tag.name.metric] == 1):
        if counts[tag] != len(train):
            beside, rule = _evaluation_beside(timeline.trace(tag), train, timeline, metrics), BESIDE_EVALUATION
        else:
            is_bare = counts[tag] == len(held_out) and train.name.split == "train" and "loss" not in tag.name.metric
            beside, rule = held_out.tag if is_bare and held_out.name.split else None, BARE_SCORE
        if beside:
            moved[tag] = [replace(timeline.trace(tag), tag=replace(tag, split=beside.split, split_by=rule))]
    return timeline.replacing(moved)


def _evaluation_beside(trace: Trace, train: Trace, timeline: Timeline, metrics: Counter[str]) -> Tag | None:
    turns = train.before(trace.order)

    def is_beside(tag: Tag) -> bool:
        """The other may have more points, from a try in which this tag was not yet logged."""
        if not len(trace) <= timeline.counts[tag] < 0.9 * len(train) or tag is trace.tag:
            return False
        other = timeline.trace(tag)
        theirs = train.before(other.order)
        rows = (
            np.arange(len(other)) if len(other) == len(trace) else theirs.searchsorted(turns).clip(max=len(other) - 1)
        )
        return bool((theirs[rows] == turns).all() and (other.steps[rows] == trace.steps).all())

    beside = list(filter(is_beside, timeline.measures))
    held_out = [tag for tag in beside if tag.split != "train"]
    # Another tag there is of training if it says so, or if its metric is also logged for the batches or an evaluation.
    has_training = any(
        t.split == "train" and (t.split_by is not BY_DEFAULT or metrics[t.name.metric] > 1) for t in beside
    )
    if len({tag.split for tag in held_out}) != 1 or has_training:
        return None
    # An `avg_loss` is the training's, unless it follows the evaluation's own loss.
    losses = (timeline.trace(tag) for tag in held_out if "loss" in tag.name.metric)
    is_training_loss = "loss" in trace.name.metric and not any(one.first_order < trace.first_order for one in losses)
    return None if is_training_loss else held_out[0]
