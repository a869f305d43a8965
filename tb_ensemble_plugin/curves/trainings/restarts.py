"""Where a timeline begins again: after a crash, or with a second training.

Each time, a new *attempt* begins. Some things look like that and are not: a step that repeats (a graph may read its
counter while adding to it), and one that falls back with every epoch, as the batch's index and `epoch + i` do.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from itertools import pairwise

import numpy as np

from tb_ensemble_plugin.curves.trainings.laps import laps_in
from tb_ensemble_plugin.names.metrics import goal_of
from tb_ensemble_plugin.reading.timeline import (
    LAST_ORDER,
    Floats,
    Ints,
    Timeline,
    Trace,
    Values,
    changes_in,
    numbers_in,
)
from tb_ensemble_plugin.reasons import Reason, Rule

DECLARED = Reason("purge_step", "The writer declared that it goes on from an earlier step.")
NEW_FILE_GOES_BACK = Rule(
    "new_file_goes_back",
    "A new file begins at a step that was passed already.",
    """loss 0-9  val_loss 9
       loss 10-15
       || loss 10-19  val_loss 19""",
)
EPOCH_GOES_BACK = Rule(
    "new_call_epoch_goes_back",
    "A new call logs an earlier epoch at a later step, so it is another training, with longer epochs.",
    """train/loss+train/epoch 10,20 =1,2  train/total_flos 20
       | train/loss+train/epoch 500,1000 =0.5,1
       train/total_flos 1000""",
)
OTHER_SCRIPT = Rule(
    "other_script",
    "A later file trains under tags of its own.",
    """loss 0-9  val_loss 9
       loss 10-19  val_loss 19
       || probe_error 0-9""",
)
FALLS_PARTWAY = Rule(
    "step_falls_partway",
    "Within a file, the step falls back to the middle of the training, and does so seldom.",
    """loss 0-9  val_loss 9
       loss 10-15
       loss 10-19  val_loss 19""",
)
EPOCHS_BEGIN_AGAIN = Rule(
    "epoch_scalar_begins_again",
    "The step and the logged epoch return to their beginnings together.",
    """loss+epoch 0-4 =0  loss+epoch 5-9 =1
       loss+epoch 0-4 =0
       loss+epoch 5-9 =1""",
)
SEVERAL_EPOCHS_BETWEEN = Rule(
    "several_epochs_between",
    "The step returns to its beginning after several epochs have ended, so it is not the batch's index.",
    """loss 0-4  epoch_loss 0  loss 5-9  epoch_loss 1
       loss 0-4  epoch_loss 0
       loss 5-9  epoch_loss 1""",
)
UNTRAINED_AGAIN = Rule(
    "untrained_again",
    "The step returns to its beginning, and so does a loss that had clearly fallen.",
    """loss 0-39 =3..1
       loss 0-39 =3..1
       loss 0-39 =3..1""",
)
FAR_LONGER = Rule(
    "far_longer_than_before",
    "The step returns to its beginning and then runs over four times as far as before, which no epoch would.",
    """loss 0-4
       loss 0-3
       loss 0-39""",
)
VALIDATED_BETWEEN = Rule(
    "validated_several_times_between",
    "The step returns to its beginning after several validations, so it is not the batch's index.",
    """loss+val_loss 0-7
       loss+val_loss 0-7
       loss+val_loss 0-7""",
)
FIRST_LAP_AGAIN = Rule(
    "first_lap_again",
    "The steps of each epoch overlap those of the last, as `epoch + i` does, and then those of the first come again.",
    """loss 0-9  loss 1-10  loss 2-11
       loss 0-9  loss 1-10
       loss 2-11""",
)
EVALUATIONS_BEGIN_AGAIN = Rule(
    "evaluations_begin_again",
    "Only evaluations are logged, and their step returns to its beginning.",
    """val_accuracy 0-7
       val_accuracy 0-5
       val_accuracy 0-7""",
)

_MOST_FALLS = 200
"""More than this in one file are points written out of order, not restarts."""
_FAR_LONGER = 4
_FEWEST_POINTS_TO_SEE_A_FALL = 20
_FALL_OVER_NOISE = 6


def attempt_begins(timeline: Timeline) -> dict[int, Reason]:
    """The orders at which the second and later attempts begin, ascending. A new file that simply goes on is not one."""
    train = timeline.lead
    begins: dict[int, Reason] = dict.fromkeys(_new_files_going_back(timeline), NEW_FILE_GOES_BACK)
    begins |= dict.fromkeys(_other_scripts(timeline), OTHER_SCRIPT)
    begins |= dict.fromkeys(_calls_at_an_earlier_epoch(timeline), EPOCH_GOES_BACK)
    if train is not None and not train.ascends:
        for index, reason in _falls_within_files(timeline, train).items():
            begins.setdefault(_first_order_of_attempt(timeline, train, index), reason)
    return dict(sorted(begins.items()))


def _new_files_going_back(timeline: Timeline) -> Iterator[int]:
    if not timeline.file_starts:
        return
    going_back = {}
    for trace in timeline.measures:
        indices = trace.before(timeline.file_starts.get((trace.place, trace.tag), ()))
        going_back[trace] = _going_back(timeline, trace, indices[(indices > 0) & (indices < len(trace))])
    anywhere = np.sort(np.concatenate([[LAST_ORDER], *(trace.at("order", own) for trace, own in going_back.items())]))
    for trace, indices in going_back.items():
        for index in _telling_of_a_restart(timeline, trace, indices).tolist():
            previous, order = trace.order[index - 1 : index + 1].tolist()
            # The attempt may have opened other files first, and a new training may have evaluated its model in one.
            is_new = trace.steps[index] <= trace.steps[0]
            opened = (file for file in timeline.files if previous < file.first <= order)
            own = (
                f.first
                for f in opened
                if f.last >= order
                or (
                    is_new
                    and anywhere[anywhere.searchsorted(f.first)] <= f.last
                    and not _is_first_evaluation(timeline, trace, previous, f.first)
                )
            )
            yield min(own, default=order)


def _is_first_evaluation(timeline: Timeline, trace: Trace, last: int, order: int) -> bool:
    """Whether the file with the trace's point `last` has had no evaluation by `order`. A training of one epoch opens
    its file for validation only when it has ended."""
    starts = timeline.file_starts.get((trace.place, trace.tag), ())
    began = max((start for start in starts if start <= last), default=0)
    validation = timeline.validation
    return validation is not None and validation.before(began) == validation.before(order)


def _calls_at_an_earlier_epoch(timeline: Timeline) -> Iterator[int]:
    """Where few steps are logged, a new training's first may lie beyond the last of a short one."""
    counter = timeline.counter
    if len(timeline.files) < 2 or counter is None or not timeline.producer.opens_a_file_for_each_call:
        return
    epochs, training = numbers_in(counter), [trace for trace in timeline.measures if trace.split == "train"]
    for first, last, _ in timeline.files:
        begin, end = counter.before([first, last + 1]).tolist()
        goes_back = 0 < begin < end and epochs[begin] < epochs[begin - 1]
        trains = goes_back and any(trace.before(last + 1) > trace.before(first) for trace in training)
        if trains and counter.steps[begin] > counter.steps[begin - 1]:
            yield first


def _other_scripts(timeline: Timeline) -> list[int]:
    """Where a file trains under tags of its own, after all earlier files have ended."""
    found, ended = [], -1
    training = (
        [trace for trace in timeline.measures if timeline.shows_progress(trace)] if len(timeline.files) > 1 else []
    )
    for first, last, _ in sorted(timeline.files):
        if 0 <= ended < first:
            earlier = [trace for trace in training if trace.first_order < first]
            if 0 < len(earlier) < len(training) and all(trace.last_order < first for trace in earlier):
                found.append(first)
        ended = max(ended, last)
    return found


def _going_back(timeline: Timeline, trace: Trace, indices: Ints) -> Ints:
    steps, previous = trace.at("steps", indices), trace.at("steps", indices - 1)
    return indices[steps < previous if timeline.producer.repeats_steps else steps <= previous]


def _telling_of_a_restart(timeline: Timeline, trace: Trace, indices: Ints) -> Ints:
    """Of the points with which a new file goes back on the trace's steps, those at which an attempt begins."""
    train = timeline.lead
    if trace is train or train is None:
        return indices
    # Another trace tells of a restart only before or after all training; otherwise its counter is its own affair.
    before, after = train.before(trace.at("order", indices - 1)), train.before(trace.at("order", indices))
    if trace.scores_an_epoch:  # There was an epoch, even if the file with its training is missing.
        follows_such = (train.name.pace == "epoch") & (train.before(trace.order[indices - 2]) == before)
        return indices.compress((before == after) | (before == 0) | follows_such)
    return indices.compress((before == after) & ((after == 0) | (after == len(train))))


def _first_order_of_attempt(timeline: Timeline, train: Trace, index: int) -> int:
    """An attempt may log its learning rate before its first loss."""
    previous, order = int(train.order[index - 1]), int(train.order[index])
    found = [order, *(start for start, _ in timeline.sessions if previous < start < order)]
    for trace in timeline.traces:
        begin, end = trace.before([previous, order]).tolist()
        if timeline.shows_progress(trace):
            found += [int(trace.order[i]) for i in range(max(begin, 1), end) if trace.steps[i] < trace.steps[i - 1]]
    return min(found)


def _falls_within_files(timeline: Timeline, train: Trace) -> dict[int, Reason]:
    """The indices of the training points with which attempts begin in the middle of a file."""
    steps = train.steps
    declared = train.before([order for order, _ in timeline.sessions])
    declared = _going_back(timeline, train, declared[(declared > 0) & (declared < len(train))])
    found: dict[int, Reason] = dict.fromkeys(declared.tolist(), DECLARED)
    new_files = train.before(timeline.file_starts.get((train.place, train.tag), ()))
    falls = np.setdiff1d(np.flatnonzero(steps[1:] < steps[:-1]) + 1, np.append(declared, new_files))
    for begin, end in pairwise([0, *new_files.tolist(), len(train)]) if len(falls) else ():
        if laps := laps_in(steps[begin:end]):
            falls = falls[(falls <= begin) | (falls >= end)]
            found |= dict.fromkeys((laps.again + begin).tolist(), FIRST_LAP_AGAIN)
    if not len(falls):
        return found
    to_start = steps[falls] - steps.min() < max(train.stride, 1)
    if to_start.any():
        found |= _new_trainings(timeline, train, falls[to_start])
    partway = falls[~to_start]
    if (steps[1:] == steps[:-1]).any():  # A counter that races is off by one now and then.
        partway = partway[steps[partway - 1] - steps[partway] > 1]
    if len(partway) <= min(_MOST_FALLS, len(train) // 10 + 1):
        found |= dict.fromkeys(partway.tolist(), FALLS_PARTWAY)
    return found


def _new_trainings(timeline: Timeline, train: Trace, resets: Ints) -> dict[int, Reason]:
    """Of the places where the step returns to its beginning, those where the training did, and not just an epoch."""
    edges = np.concatenate([[0], resets, [len(train)]])
    if (counter := timeline.counter) is not None:
        middles = train.order[(edges[:-1] + edges[1:]) // 2]
        epochs = numbers_in(counter).take(counter.before(middles) - 1, mode="clip")
        per_cycle = np.diff(counter.before(train.order.take(edges, mode="clip")))
        again = (epochs[1:] == epochs[:-1]) & (per_cycle[:-1] > 1) & (per_cycle[1:] > 1)
        firsts = numbers_in(counter).take(counter.before(train.order[resets]), mode="clip")
        fell = (epochs[1:] < epochs[:-1]) | ((firsts < epochs[:-1]) & (per_cycle[:-1] > 1))
        return dict.fromkeys(resets.compress(fell | again).tolist(), EPOCHS_BEGIN_AGAIN)
    by_epoch = (trace for trace in timeline.measures if trace.name.pace == "epoch" and trace is not train)
    if (summary := timeline.marker or next(by_epoch, None)) is not None:
        ends = np.diff(summary.before(train.order[edges[:-1]]))
        return dict.fromkeys(resets.compress(ends > 1).tolist(), SEVERAL_EPOCHS_BETWEEN)
    rule = _rule_for_all(timeline, train, edges) if len(resets) <= _MOST_FALLS else None
    return dict.fromkeys(resets.tolist(), rule) if rule else {}


def _rule_for_all(timeline: Timeline, train: Trace, edges: Ints) -> Rule | None:
    if timeline.only_evaluates:
        return None if train.name.pace == "batch" else EVALUATIONS_BEGIN_AGAIN
    lengths = np.diff(edges)
    may_show = goal_of(train.name.metric) == "min" and lengths[0] >= _FEWEST_POINTS_TO_SEE_A_FALL and lengths[1] >= 3
    if may_show and timeline.ask(partial(_is_untrained_at, int(edges[1])), train.take(slice(edges[2]))):
        return UNTRAINED_AGAIN
    if lengths[-1] > _FAR_LONGER * lengths[:-1].max():
        return FAR_LONGER
    validation = timeline.validation
    if validation is None:
        return None
    batches_before = train.before(validation.order)
    turns = np.append(0, changes_in(batches_before))
    # A loop that validates twice an epoch also has several between, but then its validation does not count anew.
    counts_anew = np.count_nonzero(np.diff(validation.steps[turns]) < 0) >= max(len(lengths) - 2, 1)
    is_plausible = counts_anew or len(lengths) < 4 or len(turns) > 0.9 * len(train)
    return VALIDATED_BETWEEN if len(turns) >= 1.5 * len(lengths) and is_plausible else None


def _is_untrained_at(reset: int, values: Values, wall_times: Floats) -> bool:
    first = values[:reset].astype(np.float64)
    window = max(len(first) // 10, 3)
    began, ended, again = (np.median(part) for part in (first[:window], first[-window:], values[reset:][:window]))
    fell = began - ended > _FALL_OVER_NOISE * np.median(np.abs(np.diff(first)))
    return bool(fell and again > began - (began - ended) / 4)
