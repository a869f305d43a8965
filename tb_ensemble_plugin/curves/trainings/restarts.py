"""Crashes, resumes and second trainings.

A job that was killed goes on from its last checkpoint, so its step falls back, and what the dead attempt logged from
that step on never happened. Such attempts are stitched into one *leg*. A step that falls back to the very beginning is
another matter: it is a new training or a resume that counts afresh, and only the epochs can tell which, so it opens a
new leg. Two things look like a restart and are not: a step that repeats (TensorFlow 1 reads its counter while adding to
it), and a step that is the batch's index and so returns to the beginning with every epoch.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from tb_ensemble_plugin.curves.names import goal_of
from tb_ensemble_plugin.curves.producers import ADANET
from tb_ensemble_plugin.curves.timeline import LAST_ORDER, Ints, Timeline, Trace

_MOST_REWINDS = 200
"""More than this in one file are points written out of order, not restarts."""
REPLACED_ATTEMPTS_KEPT = 4


@dataclass(frozen=True, eq=False)
class Stitch:
    step: int
    order: int
    replaced: int
    wall_time: float


@dataclass(eq=False)
class Leg:
    timeline: Timeline
    stitches: list[Stitch] = field(default_factory=list)
    superseded: list[Timeline] = field(default_factory=list)
    """The leg as it stood before each of the last few stitches that replaced anything."""


def legs_of(timeline: Timeline, append: bool) -> list[Leg]:
    begins = _attempt_begins(timeline)
    if not begins:
        return [Leg(timeline)]
    attempts = [timeline.between(begin, end) for begin, end in pairwise([0, *begins, LAST_ORDER])]
    legs = [Leg(attempts[0])]
    for begin, attempt in zip(begins, attempts[1:], strict=True):
        leg = legs[-1]
        pair = _same_training_trace(leg.timeline, attempt)
        if pair is None:
            if leg.timeline.anchor and attempt.anchor and len(attempt.anchor) > 1:
                legs.append(Leg(attempt))
            else:
                _stitch(leg, attempt, None, begin)
        elif pair[1].steps[0] <= pair[0].steps[-1] and (append or _back_to_the_start(*pair)):
            legs.append(Leg(attempt))
        else:
            _stitch(leg, attempt, pair, begin)
    return legs


def _back_to_the_start(old: Trace, new: Trace) -> bool:
    return int(new.steps[0]) <= int(old.steps[0])


def _same_training_trace(old: Timeline, new: Timeline) -> tuple[Trace, Trace] | None:
    later = {trace.key: trace for trace in new.measures}
    shared = [(trace, later[trace.key]) for trace in old.measures if trace.split == "train" and trace.key in later]
    return max(shared, key=lambda pair: (pair[0] is old.anchor, len(pair[0])), default=None)


def _attempt_begins(timeline: Timeline) -> list[int]:
    """The orders at which the second and later attempts begin. A new file that simply goes on is not one."""
    anchor = timeline.anchor
    begins = set(_other_scripts(timeline))
    for trace in timeline.measures:
        for seam in timeline.seams.get((trace.run, trace.tag), ()):
            index = int(trace.before(seam))
            if 0 < index < len(trace) and _begins_again(timeline, trace, index):
                previous, order = int(trace.order[index - 1]), int(trace.order[index])
                begins.add(
                    min((first for first, last in timeline.files if previous < first <= order <= last), default=order)
                )
    if anchor is not None:
        begins |= {_first_order_in_file(timeline, anchor, index) for index in _rewinds_within_files(timeline, anchor)}
    return sorted(begins)


def _other_scripts(timeline: Timeline) -> list[int]:
    """Where a file trains under tags of its own, after all earlier files have ended."""
    found, ended = [], -1
    training = [trace for trace in timeline.measures if trace.split == "train"] if len(timeline.files) > 1 else []
    for first, last in sorted(timeline.files):
        if 0 <= ended < first:
            earlier = [trace for trace in training if trace.order[0] < first]
            if 0 < len(earlier) < len(training) and all(trace.order[-1] < first for trace in earlier):
                found.append(first)
        ended = max(ended, last)
    return found


def _goes_back(timeline: Timeline, trace: Trace, index: int) -> bool:
    """AdaNet ends one iteration on the step that begins the next."""
    repeats = trace.steps[index] == trace.steps[index - 1] and ADANET not in timeline.producers
    return bool(repeats or trace.steps[index] < trace.steps[index - 1])


def _begins_again(timeline: Timeline, trace: Trace, index: int) -> bool:
    """Whether the file that begins at `index` goes back on the trace's steps."""
    if not _goes_back(timeline, trace, index):
        return False
    anchor = timeline.anchor
    if trace is anchor or anchor is None:
        return True
    # Another trace tells of a restart only where the anchor is silent; otherwise its counter is its own affair.
    before, after = anchor.before(trace.order[index - 1 : index + 1])
    return bool(before == after and after in (0, len(anchor)))


def _first_order_in_file(timeline: Timeline, anchor: Trace, index: int) -> int:
    previous, order = int(anchor.order[index - 1]), int(anchor.order[index])
    found = [order, *(start for start, _ in timeline.starts if previous < start < order)]
    for trace in timeline.traces:
        begin, end = trace.before([previous, order]).tolist()
        if trace.split == "train":
            found += [int(trace.order[i]) for i in range(max(begin, 1), end) if trace.steps[i] < trace.steps[i - 1]]
    return min(found)


def _rewinds_within_files(timeline: Timeline, anchor: Trace) -> list[int]:
    steps = anchor.steps
    if not (steps[1:] <= steps[:-1]).any():
        return []
    falls = np.flatnonzero(steps[1:] < steps[:-1]) + 1
    declared = {
        int(index) for index in anchor.before([order for order, _ in timeline.starts]) if 0 < index < len(anchor)
    }
    rewinds = {index for index in declared if _goes_back(timeline, anchor, index)}
    falls = falls[~np.isin(falls, list(rewinds))] if len(falls) else falls
    if not len(falls):
        return sorted(rewinds)
    at_new_file = np.isin(falls, anchor.before(timeline.seams.get((anchor.run, anchor.tag), ())))
    falls = falls[~at_new_file]
    to_start = steps[falls] - steps.min() < max(anchor.stride, 1)
    rewinds |= set(_not_epochs(timeline, anchor, falls[to_start]).tolist())
    partway = falls[~to_start]
    if (steps[1:] == steps[:-1]).any():
        partway = partway[steps[partway - 1] - steps[partway] > 1]
    if len(partway) <= min(_MOST_REWINDS, len(anchor) // 10 + 1):
        rewinds |= set(partway.tolist())
    return sorted(rewinds)


def _not_epochs(timeline: Timeline, anchor: Trace, resets: Ints) -> Ints:
    """Of the places where the step returns to its beginning, those where the training did too."""
    if not len(resets):
        return resets
    edges = np.concatenate([[0], resets, [len(anchor)]])
    lengths = np.diff(edges)
    counter, validation = timeline.counter, timeline.validation
    if counter is not None:
        middles = anchor.order[(edges[:-1] + edges[1:]) // 2]
        epochs = counter.values.take(counter.before(middles) - 1, mode="clip")
        per_cycle = np.diff(counter.before(anchor.order.take(edges, mode="clip")))
        again = (epochs[1:] == epochs[:-1]) & (per_cycle[:-1] > 1) & (per_cycle[1:] > 1)
        return resets.compress((epochs[1:] < epochs[:-1]) | again)
    summary = timeline.marker or next(
        (t for t in timeline.measures if t.name.pace == "epoch" and t is not anchor), None
    )
    if summary is not None:
        ends = np.diff(summary.before(anchor.order[edges[:-1]]))
        return resets.compress(ends > 1)
    if len(resets) > _MOST_REWINDS:
        return resets[:0]
    if _starts_untrained_again(anchor, edges) or lengths[-1] > 4 * lengths[:-1].max():
        return resets
    if validation is not None:
        blocks = len(np.unique(anchor.before(validation.order)))
        if blocks >= 1.5 * len(lengths) and (len(lengths) < 4 or blocks > 0.9 * len(anchor)):
            return resets
    return resets[:0]


def _starts_untrained_again(anchor: Trace, edges: Ints) -> bool:
    """Whether a loss that had clearly fallen is back where it began."""
    if goal_of(anchor.name.metric) != "min" or edges[1] < 20 or edges[2] - edges[1] < 3:
        return False
    first = anchor.values[: edges[1]].astype(np.float64)
    window = max(len(first) // 10, 3)
    with np.errstate(all="ignore"):
        began, ended = np.median(first[:window]), np.median(first[-window:])
        again = np.median(anchor.values[edges[1] : edges[2]][:window])
        return bool(began - ended > 6 * np.median(np.abs(np.diff(first))) and again > began - (began - ended) / 4)


@dataclass(frozen=True)
class _Cut:
    """Where an attempt takes over, by order, since other traces may be on counters of their own."""

    step: int | None
    last_kept: int
    first_dropped: int = LAST_ORDER
    first_batches: tuple[int, ...] = ()
    """The attempt's first two."""

    def join(self, before: Trace | None, after: Trace | None) -> Trace | None:
        if before is None:
            return after
        # Points between the last batch kept and the first dropped stay, unless the attempt logs them again at once.
        # An attempt that only evaluates, at the training's steps, may do any of them again.
        since = 0 if self.step is None and before.stride > 1 else self.last_kept
        low, high = before.before([since, self.first_dropped]).tolist()
        in_time = (*self.first_batches, LAST_ORDER, LAST_ORDER)[before.split == "train"]
        if after is not None and low < high and after.order[0] < in_time:
            doubtful = before.steps[low:high]
            if after.steps[0] >= doubtful.min() or not since:
                high = low + int(np.argmax(np.append(doubtful >= after.steps[0], True)))
        survivors = before.take(slice(high))
        return survivors if after is None else survivors.followed_by(after)


def _cut(old: Timeline, attempt: Timeline, pair: tuple[Trace, Trace] | None, begin: int) -> _Cut:
    if pair is None:
        return _Cut(None, int(old.anchor.order[-1]) if old.anchor else 0)
    earlier, later = pair
    step = int(later.steps[0])
    # A purge_step far from the first new step is on another counter, such as the epoch's.
    purges = [at for order, at in attempt.starts if begin <= order <= later.order[0] and 0 < step - at < earlier.stride]
    step = min([step, *purges])
    stays = np.flatnonzero(earlier.steps < step)
    kept = int(stays[-1]) + 1 if len(stays) else 0
    if old.validation is not None and earlier.stride == 1 and (earlier.steps[1:] == earlier.steps[:-1]).any():
        # A racing counter is off by one, so a cut beside an evaluation is at the checkpoint that went with it.
        beside = old.validation.order[np.abs(earlier.before(old.validation.order) - kept) <= 2]
        if len(beside):
            training = (trace.order[trace.before(beside[-1]) :] for trace in old.measures if trace.split == "train")
            resumed = min(int(orders.min(initial=LAST_ORDER)) for orders in training)
            return _Cut(step, resumed, resumed)
    first_dropped = int(earlier.order[kept]) if kept < len(earlier) else LAST_ORDER
    return _Cut(step, int(earlier.order[kept - 1]) if kept else 0, first_dropped, tuple(later.order[:2].tolist()))


def _stitch(leg: Leg, attempt: Timeline, pair: tuple[Trace, Trace] | None, begin: int) -> None:
    old = leg.timeline
    cut = _cut(old, attempt, pair, begin)
    earlier, later = ({trace.key: trace for trace in side.traces} for side in (old, attempt))
    traces = [cut.join(earlier.get(key), later.get(key)) for key in earlier | later]
    leg.timeline = old.with_traces([trace for trace in traces if trace], cut.join(old.marker, attempt.marker))
    replaced = sum(map(len, (*old.measures, *attempt.measures))) - sum(map(len, leg.timeline.measures))
    if replaced and attempt.traces:
        first = attempt.traces[0]
        step = int(first.steps[0]) if cut.step is None else cut.step
        leg.stitches.append(Stitch(step, begin, replaced, float(first.wall_times[0])))
        leg.superseded = [*leg.superseded, old][-REPLACED_ATTEMPTS_KEPT:]
