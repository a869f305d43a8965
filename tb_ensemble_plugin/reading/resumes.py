"""Joins the attempts of a job that was killed and resumed.

Such a job goes on from its last checkpoint, so its step falls back, and what the dead attempt logged from that step on
never happened. A step that falls back to the very beginning is another matter, which `trainings.py` decides.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any

import numpy as np

from tb_ensemble_plugin.reading.falls import attempts_within_files
from tb_ensemble_plugin.reading.new_files import EPOCH_GOES_BACK, attempts_in_new_files
from tb_ensemble_plugin.reading.timeline import Redo, Timeline
from tb_ensemble_plugin.reading.trace import LAST_ORDER, Trace, gains_in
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

    @staticmethod
    def at(trace: Trace, reason: Reason, index: int = 0, **more: Any) -> Restart:
        return Restart(trace.steps.item(index), trace.order.item(index), trace.wall_times.item(index), reason, **more)


@dataclass(eq=False)
class Attempts:
    """Attempts that go on from each other, on one count of steps."""

    kept: list[Timeline]
    """What is left of each."""
    began_by: Reason | None = None
    restarts: list[Restart] = field(default_factory=list)
    superseded: list[list[Timeline]] = field(default_factory=list)
    """`kept` as it stood before each of the last few restarts that replaced anything."""

    @property
    def timeline(self) -> Timeline:
        whole = joined(self.kept)
        return replace(whole, lost_steps=True) if any(r.lost_after is not None for r in self.restarts) else whole


def joined(attempts: Sequence[Timeline]) -> Timeline:
    return (
        attempts[0]
        if len(attempts) == 1
        else replace(attempts[0], spans=tuple([s for one in attempts for s in one.spans]))
    )


def attempts_in(timeline: Timeline, append: bool) -> list[Attempts]:
    """Oldest first. With `append`, no attempt replaces another."""
    begins = dict(sorted((attempts_within_files(timeline) | attempts_in_new_files(timeline)).items()))
    each = [timeline.between(*span) for span in pairwise([0, *begins, LAST_ORDER])] if begins else [timeline]
    each = [replace(one, only_evaluates=True) if _lacks_its_training(one, timeline) else one for one in each]
    found = [Attempts([each[0]], restarts=_resumes_within(each[0]))]
    for (begin, reason), attempt in zip(begins.items(), each[1:], strict=True):
        if reason is EPOCH_GOES_BACK or _counts_anew(found[-1], attempt, append):
            found.append(Attempts([attempt], reason))
        else:
            _resume(found[-1], attempt, begin, reason)
        found[-1].restarts += _resumes_within(attempt)
    return found


def _lacks_its_training(attempt: Timeline, whole: Timeline) -> bool:
    """Whether it scores epochs from the first on and logs no training, as when that file was too big to copy."""
    if attempt is whole or attempt.train is not None:
        return False
    scores = [tag for tag in attempt.measures if tag.scores_an_epoch and attempt.counts[tag] > 1]
    return any(attempt.trace(tag).steps[0] <= whole.pieces(tag)[0].steps[0] for tag in scores)


def _resumes_within(attempt: Timeline) -> list[Restart]:
    """Where a new process took over and replaced nothing."""
    lead, found = attempt.lead, []
    for index in attempt.new_files(lead).tolist() if lead and len(attempt.files) > 1 else ():
        assert lead is not None
        if len({attempt.file_at(lead.order.item(i)).process for i in (index - 1, index)}) > 1:
            gains = gains_in(lead.steps[max(index - _RECENT_POINTS, 0) : index + 1])
            is_lost = len(gains) > 1 and gains[-1] > 1.5 * max(gains[:-1].max(), 1)
            lost_after = lead.steps.item(index - 1) if is_lost else None
            found.append(Restart.at(lead, LOST_STEPS if is_lost else GOES_ON, index, lost_after=lost_after))
    return found


def _counts_anew(earlier: Attempts, attempt: Timeline, append: bool) -> bool:
    first = next(filter(None, (_shared_trace(one, attempt) for one in earlier.kept)), None)
    if first is None:  # A lone figure under a new name is a result, but one under a known name has begun a training.
        lead, others = attempt.lead, [one.lead for one in earlier.kept if one.lead]
        return bool(
            lead and others and (len(lead) > 1 or (lead.name.metric == others[-1].name.metric and len(others[-1]) > 1))
        )
    old, new = first
    latest = next(one for one in reversed(earlier.kept) if old.tag in one.counts).trace(old.tag)
    # A training that logs less often than the one before has a later first step, and still began at the beginning.
    logs_less_often = len(new) > 2 and new.stride > (old.stride if len(old) > 1 else latest.steps[0] - old.steps[0])
    is_from_the_start = new.steps[0] <= max(old.steps[0], new.stride * logs_less_often)
    is_declared = any(
        step > 1 for order, step in attempt.sessions if attempt.spans[0].begin <= order <= new.first_order
    )
    return bool(new.steps[0] <= latest.steps[-1] and (append or (is_from_the_start and not is_declared)))


def _shared_trace(old: Timeline, new: Timeline) -> tuple[Trace, Trace] | None:
    """Both their traces of the tag that best shows how far each got."""
    shared = [tag for tag in old.measures if old.shows_progress(tag) and tag in new.counts]
    tag = max(shared, key=lambda tag: (old.lead is not None and tag is old.lead.tag, old.counts[tag]), default=None)
    return (old.trace(tag), new.trace(tag)) if tag else None


def _resume(attempts: Attempts, attempt: Timeline, begin: int, reason: Reason) -> None:
    before = attempts.kept
    # Only the attempts that it reaches back into are cut, so that 300 resumes do not copy the training 300 times.
    reached = len(before) - 1
    while reached and not ((pair := _shared_trace(before[reached], attempt)) and pair[0].steps[0] < pair[1].steps[0]):
        reached -= 1
    old = joined(before[reached:])
    pair = _shared_trace(old, attempt)
    step, since, end = _cut(old, attempt, pair, begin) if pair else (None, None, LAST_ORDER)
    first_batches = [*(pair[1].order[:2].tolist() if pair else ()), *[attempt.spans[-1].end] * 2]
    redo = Redo(since, begin, (first_batches[0], first_batches[1]))
    spans = [
        span._replace(redos=(*span.redos, redo)) if span.end > (since or 0) else span
        for span in old.between(0, end).spans
    ]
    left = replace(old, spans=tuple(spans))
    attempts.kept, replaced = [*before[:reached], left, attempt], old.points - left.points
    if attempt.counts and (replaced or pair):
        restart = Restart.at(pair[1] if pair else attempt.trace(next(iter(attempt.counts))), reason, replaced=replaced)
        attempts.restarts.append(restart if step is None else replace(restart, step=step))
    if replaced:
        attempts.superseded = [*attempts.superseded, before][-REPLACED_ATTEMPTS_KEPT:]


def _cut(old: Timeline, attempt: Timeline, pair: tuple[Trace, Trace], begin: int) -> tuple[int, int, int]:
    """The step at which the attempt takes over, and the orders of the last batch kept and of the first replaced."""
    earlier, later = pair
    step = int(later.steps[0])
    # A purge_step far from the first new step is on another counter, such as the epoch's.
    declared = (at for order, at in attempt.sessions if begin <= order <= later.first_order)
    step = min([step, *(at for at in declared if 0 < step - at < earlier.stride)])
    stays = np.flatnonzero(earlier.steps < step)
    kept = int(stays[-1]) + 1 if len(stays) else 0
    if earlier.stride == 1 and not earlier.ascends and old.validation and (gains_in(earlier.steps) == 0).any():
        # A racing counter is off by one, so a cut beside an evaluation is at the checkpoint that went with it.
        beside = old.validation.order[np.abs(earlier.before(old.validation.order) - kept) <= 2]
        if len(beside):
            training = (old.trace(tag) for tag in old.measures if tag.split == "train")
            resumed = min(int(trace.order[trace.before(beside[-1]) :].min(initial=LAST_ORDER)) for trace in training)
            return step, resumed, resumed
    return (
        step,
        earlier.order.item(kept - 1) if kept else 0,
        earlier.order.item(kept) if kept < len(earlier) else LAST_ORDER,
    )
