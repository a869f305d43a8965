"""What it means where the step falls within a file: the end of an epoch, a rollback, or a count that begins again.

A step that only repeats is none of these, since a graph may read its counter while adding to it.
"""

from __future__ import annotations

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from tb_ensemble_plugin.reading.laps import laps_in
from tb_ensemble_plugin.reading.losses import UNTRAINED, as_loss, clearly_falls, given_back, is_confirmed
from tb_ensemble_plugin.reading.timeline import Timeline
from tb_ensemble_plugin.reading.trace import LAST_ORDER, Ints, Trace, Values, falls_in, run_starts
from tb_ensemble_plugin.reasons import Reason, Rule

DECLARED = Reason("purge_step", "The writer declared that it goes on from an earlier step.")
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

_MOST_ROLLBACKS = 200
"""More falls than this to the middle of a training, in one file, are points that were written out of order."""
_FAR_LONGER = 4
_LAPS_COMPARED = 3


def attempts_within_files(timeline: Timeline) -> dict[int, Reason]:
    """By the order at which each begins. Any other fall is taken for the end of an epoch."""
    lead = timeline.lead
    if lead is None or lead.ascends:
        return {}
    steps, new_files = lead.steps, timeline.new_files(lead)
    declared = lead.before([order for order, _ in timeline.sessions])
    declared = declared[(declared > 0) & (declared < len(lead))]
    declared = declared[steps[declared] - steps[declared - 1] < (not timeline.habits.repeats_steps)]
    found: dict[int, Reason] = dict.fromkeys(declared.tolist(), DECLARED)
    falls = np.setdiff1d(lead.falls, np.append(declared, new_files))
    for begin, end in pairwise([0, *new_files.tolist(), len(lead)]) if len(falls) else ():
        if laps := laps_in(steps[begin:end]):
            falls = falls[(falls <= begin) | (falls >= end)]
            found |= dict.fromkeys((laps.again + begin).tolist(), FIRST_LAP_AGAIN)
    to_start = steps[falls] - steps.min() < max(lead.stride, 1)
    if to_start.any():
        resets = np.union1d(falls[to_start], np.intersect1d(new_files, lead.falls))  # A new file ends a lap too.
        rule, again = _beginning_again(timeline, lead, resets)
        found |= dict.fromkeys(np.setdiff1d(resets[again], new_files).tolist(), rule)
    partway = falls[~to_start]
    if (steps[1:] == steps[:-1]).any():  # A counter that races is off by one now and then.
        partway = partway[steps[partway - 1] - steps[partway] > 1]
    if len(partway) <= min(_MOST_ROLLBACKS, len(lead) // 10 + 1):
        found |= dict.fromkeys(partway.tolist(), FALLS_PARTWAY)
    orders = first_orders(timeline, lead, np.array(list(found), np.int64))
    return dict(zip(orders, found.values(), strict=True))


def _beginning_again(timeline: Timeline, lead: Trace, resets: Ints) -> tuple[Rule, NDArray[np.bool_]]:
    """Which returns of the step to its start are not the batch's index. The first witness that can tell decides."""
    edges, every = np.concatenate([[0], resets, [len(lead)]]), np.ones(len(resets), bool)
    if (counter := timeline.counter) is not None:
        return EPOCHS_BEGIN_AGAIN, _counter_begins_again(counter, lead, resets)
    figures = (timeline.trace(tag) for tag in timeline.measures if tag.name.pace == "epoch" and tag is not lead.tag)
    if (figure := timeline.marker or next(figures, None)) is not None:
        return SEVERAL_EPOCHS_BETWEEN, np.diff(figure.before(lead.order[edges[:-1]])) > 1
    if timeline.only_evaluates:
        return EVALUATIONS_BEGIN_AGAIN, every & (lead.name.pace != "batch")
    if _is_untrained_each_time(as_loss(lead), edges):
        return UNTRAINED_AGAIN, every
    lengths = np.diff(edges)
    if lengths[-1] > _FAR_LONGER * lengths[:-1].max():
        return FAR_LONGER, every
    return VALIDATED_BETWEEN, every & _is_validated_between(lead, timeline.validation, len(lengths))


def _counter_begins_again(counter: Trace, lead: Trace, resets: Ints) -> NDArray[np.bool_]:
    """Where the step is the batch's index, each lap of it has one epoch, and a later one than the lap before."""
    opens_its_epoch = counter.first_order < lead.first_order
    bounds = np.concatenate([[0], counter.before(lead.order[resets - opens_its_epoch]), [len(counter)]])
    counts = np.diff(bounds)
    first, last = counter.values.take(bounds[:-1], mode="clip"), counter.values.take(bounds[1:] - 1, mode="clip")
    fewer = np.minimum(counts[:-1], counts[1:])
    goes_back = ((first[1:] < last[:-1]) & (fewer > 0)) | ((first[1:] == last[:-1]) & (fewer > 1))
    return np.asarray(goes_back | ((counts > 1) & (last - first >= 1))[:-1])


def _is_untrained_each_time(loss: Values, edges: Ints) -> bool:
    """The first few laps speak for all, so that the answer stays as a live run grows."""
    laps = [loss[begin:end] for begin, end in pairwise(edges[: _LAPS_COMPARED + 2].tolist())]
    shares = [share for pair in pairwise(laps) if (share := given_back(*pair)) is not None]
    is_sure = any(clearly_falls(before) and is_confirmed(before, after) for before, after in pairwise(laps))
    # Trainings with other settings begin at other levels.
    return is_sure and max(shares, default=0) >= UNTRAINED and min(shares) >= UNTRAINED / 2


def _is_validated_between(train: Trace, validation: Trace | None, laps: int) -> bool:
    if validation is None:
        return False
    turns = run_starts(train.before(validation.order))
    # A loop that validates twice an epoch also has several between, but then its validation does not count anew.
    counts_anew = len(falls_in(validation.steps[turns])) >= max(laps - 2, 1)
    return len(turns) >= 1.5 * laps and (counts_anew or laps < 4 or len(turns) > 0.9 * len(train))


def first_orders(timeline: Timeline, lead: Trace, indices: Ints) -> list[int]:
    """Where the attempts begin whose first points of the lead these are. Each may log other tags before that."""
    previous, orders = lead.order[indices - 1], lead.order[indices].astype(np.int64)
    starts = np.array([*(order for order, _ in timeline.sessions), LAST_ORDER])
    found = np.minimum(orders, starts[starts.searchsorted(previous, "right")])
    for trace in map(timeline.trace, timeline.counts) if len(indices) else ():
        low, high = trace.before(previous), trace.before(orders)
        if timeline.shows_progress(trace.tag) and len(trace.falls):
            fall = np.append(trace.falls, len(trace))[trace.falls.searchsorted(low)]
            is_early = (fall < high) & (trace.steps.take(fall, mode="clip") <= lead.steps[indices])
            found = np.where(is_early, np.minimum(found, trace.order.take(fall, mode="clip")), found)
        # What the first attempt logged before its first batch, such as a learning rate, the others do too.
        if opening := int(trace.before(lead.first_order)):
            has_them = high - low >= opening * (1 if timeline.shows_progress(trace.tag) else 2)
            is_rollback = (lead.steps[0] < lead.steps[indices]) & (lead.steps[indices] <= lead.steps[indices - 1])
            is_early = has_them & ~is_rollback
            found = np.where(is_early, np.minimum(found, trace.order.take(high - opening, mode="clip")), found)
    return [int(order) for order in found]
