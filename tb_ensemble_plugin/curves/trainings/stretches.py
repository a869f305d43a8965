"""Joins the attempts of a job that was killed and resumed.

Such a job goes on from its last checkpoint, so its step falls back, and what the dead attempt logged from that step on
never happened. Attempts that go on from each other are one *stretch*. A step that falls back to the very beginning is
another matter: it is a new training or a resume that counts afresh, and only the epochs can tell which, so it opens a
new stretch.
"""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np

from tb_ensemble_plugin.curves.joining import end_to_end
from tb_ensemble_plugin.curves.readings import first_time
from tb_ensemble_plugin.curves.trainings.restarts import EPOCH_GOES_BACK, attempt_begins
from tb_ensemble_plugin.reading.timeline import LAST_ORDER, Key, Timeline, Trace
from tb_ensemble_plugin.reasons import Reason, Rule

GOES_ON = Rule(
    "new_process_goes_on",
    "A new process goes on where the last one stopped.",
    """loss 0-9  val_loss 9
       loss 10-19  val_loss 19
       || loss 20-29  val_loss 29""",
)
LOST_STEPS = Rule(
    "steps_were_lost",
    "A new process goes on beyond the last step that was written, as after a kill that lost the writer's buffer.",
    """loss 0-9  val_loss 9  loss 10-19  val_loss 19
       loss 20-29  val_loss 29  loss 30-32
       || loss 50-59  val_loss 59""",
)

REPLACED_ATTEMPTS_KEPT = 4
_RECENT_POINTS = 256


@dataclass(frozen=True)
class Restart:
    step: int
    order: int
    wall_time: float
    reason: Reason
    replaced: int = 0
    """How many of the points logged before it no longer count."""
    lost_after: int | None = None
    """The last step that was written before it, if others are missing between."""
    position: float | None = None
    """In epochs, once those are known."""


@dataclass(eq=False)
class Stretch:
    attempts: list[Timeline]
    """What is left of each."""
    began_by: Reason | None = None
    restarts: list[Restart] = field(default_factory=list)
    superseded: list[list[Timeline]] = field(default_factory=list)
    """`attempts` as it stood before each of the last few restarts that replaced anything."""

    def timeline(self) -> Timeline:
        whole = end_to_end(self.attempts)
        return replace(whole, lost_steps=True) if any(r.lost_after is not None for r in self.restarts) else whole


def stretches_of(timeline: Timeline, append: bool) -> list[Stretch]:
    if timeline.train is None:
        timeline = replace(timeline, only_evaluates=True)
    begins = attempt_begins(timeline)
    attempts = [timeline.between(*span) for span in pairwise([0, *begins, LAST_ORDER])] if begins else [timeline]
    attempts = [replace(one, only_evaluates=True) if _lacks_its_training(one, timeline) else one for one in attempts]
    stretches = [Stretch([attempts[0]], restarts=_resumes_within(attempts[0]))]
    for (begin, reason), attempt in zip(begins.items(), attempts[1:], strict=True):
        if reason is EPOCH_GOES_BACK or _opens_a_stretch(stretches[-1], attempt, append):
            stretches.append(Stretch([attempt], reason))
        else:
            _resume(stretches[-1], attempt, begin, reason)
        stretches[-1].restarts += _resumes_within(attempt)
    return stretches


def _lacks_its_training(attempt: Timeline, whole: Timeline) -> bool:
    """Whether it scores epochs from the first on and logs no training, as when that file was too big to copy."""
    if attempt.train is not None:
        return False
    firsts = {trace.key: trace.steps[0] for trace in whole.measures if trace.scores_an_epoch}
    return any(len(t) > 1 and t.steps[0] <= firsts[t.key] for t in attempt.measures if t.scores_an_epoch)


def _resumes_within(attempt: Timeline) -> list[Restart]:
    """Where a new process took over and replaced nothing."""
    train = attempt.lead if attempt.file_starts else None
    found = []
    for index in train.before(attempt.file_starts.get((train.place, train.tag), ())).tolist() if train else ():
        assert train is not None
        if 0 < index < len(train) and len({attempt.process_at(int(train.order[i])) for i in (index - 1, index)}) > 1:
            gains = np.diff(train.steps[max(index - _RECENT_POINTS, 0) : index + 1])
            lost = len(gains) > 1 and gains[-1] > 1.5 * max(gains[:-1].max(), 1)
            restart = restart_at(attempt, train.take(slice(index, None)), LOST_STEPS if lost else GOES_ON)
            found.append(replace(restart, lost_after=int(train.steps[index - 1])) if lost else restart)
    return found


def restart_at(timeline: Timeline, trace: Trace, reason: Reason) -> Restart:
    """One at the trace's first point."""
    return Restart(int(trace.steps[0]), int(trace.order[0]), timeline.ask(first_time, trace.take(slice(1))), reason)


def _opens_a_stretch(stretch: Stretch, attempt: Timeline, append: bool) -> bool:
    pairs = (_same_training_trace(earlier, attempt) for earlier in stretch.attempts)
    first = next(filter(None, pairs), None)
    if first is None:
        return bool(attempt.lead and len(attempt.lead) > 1 and any(earlier.lead for earlier in stretch.attempts))
    old, new = first
    latest = next(trace for earlier in reversed(stretch.attempts) for trace in earlier.traces if trace.key == old.key)
    # A training that logs less often than the one before has a later first step, and still began at the beginning.
    is_from_the_start = new.steps[0] <= max(old.steps[0], new.stride if len(new) > 2 else 0)
    return bool(new.steps[0] <= latest.steps[-1] and (append or is_from_the_start))


def _same_training_trace(old: Timeline, new: Timeline) -> tuple[Trace, Trace] | None:
    later = {trace.key: trace for trace in new.measures}
    shared = [(trace, later[trace.key]) for trace in old.measures if old.shows_progress(trace) and trace.key in later]
    return max(shared, key=lambda pair: (pair[0] is old.lead, len(pair[0])), default=None)


def _resume(stretch: Stretch, attempt: Timeline, begin: int, reason: Reason) -> None:
    before = stretch.attempts
    # Only the attempts that it reaches back into are cut, so that 300 resumes do not copy the training 300 times.
    reached = len(before) - 1
    while reached and not (
        (pair := _same_training_trace(before[reached], attempt)) and pair[0].steps[0] < pair[1].steps[0]
    ):
        reached -= 1
    old = end_to_end(before[reached:])
    pair = _same_training_trace(old, attempt)
    cut = _cut(old, attempt, pair, begin)
    later: dict[Key, Trace] = {trace.key: trace for trace in attempt.traces}
    survivors = [cut.survivors(trace, later.get(trace.key)) for trace in old.traces]
    left = old.with_traces(survivors, old.marker and cut.survivors(old.marker, attempt.marker))
    stretch.attempts = [*before[:reached], left, attempt]
    replaced = sum(map(len, old.measures)) - sum(map(len, left.measures))
    if attempt.traces and (replaced or pair):
        restart = restart_at(attempt, pair[1] if pair else attempt.traces[0], reason)
        stretch.restarts.append(
            replace(restart, step=restart.step if cut.step is None else cut.step, replaced=replaced)
        )
    if replaced:
        stretch.superseded = [*stretch.superseded, before][-REPLACED_ATTEMPTS_KEPT:]


@dataclass(frozen=True)
class _Cut:
    """Where an attempt takes over. It is given by order, since other traces may be on counters of their own."""

    step: int | None
    last_kept: int
    first_dropped: int = LAST_ORDER
    first_batches: tuple[int, ...] = ()
    """The orders of the new attempt's first two training points. What it logs before them, it logs again."""

    def survivors(self, before: Trace, after: Trace | None) -> Trace:
        # Points between the last batch kept and the first dropped stay, unless the attempt logs them again at once.
        # An attempt that only evaluates, at the training's steps, may do any of them again.
        since = 0 if self.step is None and before.stride > 1 else self.last_kept
        low, high = before.before([since, self.first_dropped]).tolist()
        in_time = (*self.first_batches, LAST_ORDER, LAST_ORDER)[before.split == "train"]
        if after is not None and low < high and after.first_order < in_time:
            doubtful = before.steps[low:high]
            if after.steps[0] >= doubtful.min() or not since:
                high = low + int(np.argmax(np.append(doubtful >= after.steps[0], True)))
        return before.take(slice(high))


def _cut(old: Timeline, attempt: Timeline, pair: tuple[Trace, Trace] | None, begin: int) -> _Cut:
    if pair is None:
        return _Cut(None, int(old.lead.order[-1]) if old.lead else 0)
    earlier, later = pair
    step = int(later.steps[0])
    # A purge_step far from the first new step is on another counter, such as the epoch's.
    purges = [
        at for order, at in attempt.sessions if begin <= order <= later.order[0] and 0 < step - at < earlier.stride
    ]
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
