"""Where another training begins although the step does not show it: it runs on, or falls with every epoch."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from tb_ensemble_plugin.reading.facts import Facts
from tb_ensemble_plugin.reading.falls import first_orders
from tb_ensemble_plugin.reading.losses import UNTRAINED, as_loss, given_back, is_confirmed, median_of
from tb_ensemble_plugin.reading.timeline import Timeline
from tb_ensemble_plugin.reading.trace import Ints, Trace, Values, falls_in
from tb_ensemble_plugin.reasons import Reason, Rule

PARTED_BY_SETTING = Reason("parted_by_setting", "Your setting begins a training here.")
INDEX_BEGINS_AGAIN = Rule(
    "epochs_index_begins_again",
    "The count of the epochs begins again, and so does the batch's index or a loss that had clearly fallen.",
    """loss 0-4  val_loss 0  loss 0-4  val_loss 1  loss 0-4  val_loss 2
       loss 0-4  val_loss 0  loss 0-4  val_loss 1  loss 0-4  val_loss 2
       loss 0-4  val_loss 0  loss 0-4  val_loss 1  loss 0-4  val_loss 2""",
)
LOSS_BEGINS_AGAIN = Rule(
    "loss_begins_again",
    "The step runs on, but more than once, or halfway, an epoch begins with the loss of an untrained model.",
    """loss 0-9 =3..1.5  val_loss 9  loss 10-19 =1.5..1  val_loss 19
       loss 20-29 =3..1.5  val_loss 29  loss 30-39 =1.5..1  val_loss 39
       loss 40-49 =3..1.5  val_loss 49  loss 50-59 =1.5..1  val_loss 59""",
)

_JUMP = 0.5
_MISSES = 8
"""Noise makes many jumps. A loss that has not fallen by the first few is not looked at further."""
_AS_AT_THE_START = (0.8, 1.3)
"""With no counter to confirm it, the loss must be back where it began. A spike goes higher, a warm restart lower."""


def parted_at(timeline: Timeline, steps: Sequence[int]) -> dict[int, Reason]:
    """By order, wherever the step reaches one of these from below, or falls back to it."""
    lead = timeline.lead
    if lead is None:
        return {}
    marks = np.array(sorted(steps))
    passed = marks.searchsorted(lead.steps, "right")
    reached = (passed[1:] > passed[:-1]).nonzero()[0] + 1
    falls = lead.falls[passed[lead.falls] > 0]
    back = falls[lead.steps[falls] - marks[passed[falls] - 1] <= max(lead.stride, 1)]
    return dict.fromkeys(first_orders(timeline, lead, np.union1d(reached, back)), PARTED_BY_SETTING)


def new_models(facts: Facts) -> dict[int, Reason]:
    """By order."""
    train, turns = facts.train, facts.turns
    if train is None:
        return {}
    indices, rule = _where_a_count_begins_again(facts, train), INDEX_BEGINS_AGAIN
    if len(indices) and not np.isin(indices, train.falls).all() and not _is_untrained_at_any(as_loss(train), indices):
        return {}  # A further phase, such as fine-tuning, counts its own epochs too.
    if not len(indices) and train.tag.goal == "min":
        edges = turns.first_after if turns and train.ascends else train.falls
        indices, rule = _returns(train, edges[: edges.searchsorted(len(train))]), LOSS_BEGINS_AGAIN
    return dict.fromkeys(first_orders(facts.timeline, train, indices), rule) if len(indices) else {}


def _where_a_count_begins_again(facts: Facts, train: Trace) -> Ints:
    """The training points at which the logged `epoch` does, or else the validation's own index."""
    turns, counter, found = facts.turns, facts.timeline.counter, train.steps[:0]
    if counter is not None:
        falls = falls_in(counter.values)
        low, high = train.before(counter.order[falls - 1]), train.before(counter.order[falls])
        found = high if counter.first_order < train.first_order else low
        if len(falls) and train.ascends:  # It may be logged seldom. Of the two ends, take that where the loss jumps.
            ends = np.array([low, high - (counter.first_order > train.first_order)]).clip(1, len(train) - 1)
            jumps = np.abs(train.values[ends] - train.values[ends - 1])
            found = np.where(jumps[1] > jumps[0], ends[1], ends[0])
    elif turns and not turns.on_counter:
        found = turns.first_after[falls_in(turns.steps) - 1]
    return np.unique(found[(found > 0) & (found < len(train))]) if len(found) else found


def _is_untrained_at_any(loss: Values, indices: Ints) -> bool:
    parts = pairwise(np.split(loss, indices))
    return any((given_back(*pair) or 0) >= UNTRAINED and is_confirmed(*pair) for pair in parts)


def _returns(train: Trace, edges: Ints) -> Ints:
    """Those of the epochs' first points at which the loss is back at its untrained level, if that is no accident."""
    loss = train.values
    before, after, first = loss[edges - 1], loss[edges], loss[0]
    is_high = (after - before > _JUMP * (first - before)) & (before < first)
    if np.count_nonzero(is_high[1:]):  # Noise makes such jumps too, but then the loss moves as far at every point.
        is_high &= first - before > 3 * median_of(np.abs(before - loss[np.maximum(edges - 2, 0)]))
    if not np.count_nonzero(is_high[1:]):
        return edges[:0]
    # A running mean, or data in a fixed order, may begin every epoch high. A model that has learned does not.
    had_learned = after[:-1] - before[1:] < _JUMP * (first - before[1:])
    found: dict[int, float] = {}
    begin = misses = 0
    for index in edges[1:][is_high[1:] & had_learned].tolist():
        earlier, later = loss[begin:index], loss[index : 2 * index - begin]
        share = given_back(earlier, later)
        # Where batches go unlogged, the next training may be a point shorter.
        is_like = found or is_confirmed(earlier, later) or (train.stride > 1 and is_confirmed(earlier, later[:-1]))
        if share is not None and share >= _JUMP and is_like:
            found[index], begin = share, index
        elif (misses := misses + 1) > _MISSES * (len(found) + 1):
            break
    # Where batches go unlogged, one training may seem to begin lower. So the very first is a measure too.
    shares = {at: (share, given_back(loss[: min(found)], loss[at:]) or 0) for at, share in found.items()}
    sure = [at for at, both in shares.items() if any(_AS_AT_THE_START[0] < one < _AS_AT_THE_START[1] for one in both)]
    is_halfway = len(sure) == 1 and abs(2 * sure[0] - len(loss)) <= (train.stride > 1)
    return np.array(list(found) if is_halfway or (sure and len(found) > 1) else [], np.int64)
