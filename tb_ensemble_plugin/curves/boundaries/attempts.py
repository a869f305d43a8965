"""From a rank's timeline to its trainings.

Where the step returns to its beginning, the epochs tell what happened. If they go on, it is a resume that counts
afresh. If they begin again too, it is another training, and the earlier one stays unless it was cut short.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from tb_ensemble_plugin.curves.boundaries.history import Entry, History, Options, history_of
from tb_ensemble_plugin.curves.boundaries.labels import Doubt
from tb_ensemble_plugin.curves.boundaries.marks import Past
from tb_ensemble_plugin.curves.joining import concatenated
from tb_ensemble_plugin.curves.readings import first_time
from tb_ensemble_plugin.curves.trainings.stretches import REPLACED_ATTEMPTS_KEPT, Restart, stretches_of
from tb_ensemble_plugin.reading.timeline import Timeline, Trace
from tb_ensemble_plugin.reasons import Reason, Rule

APPENDED = Reason("appended", "Your setting puts each attempt after the one before.")
COUNTS_AFRESH = Rule(
    "counts_afresh",
    "The step begins again while the epochs go on, so it is the same training.",
    """loss+epoch 0-4 =0  loss+epoch 5-9 =1
       || loss+epoch 0-4 =2
       loss+epoch 5-9 =3""",
)
UPDATES_GO_ON = Rule(
    "updates_go_on",
    "The epochs begin again while the optimizer's count of updates goes on, so it is the same training.",
    """validation/:evaluation_loss_vs_iterations 10  train/:epoch_loss+validation/:epoch_loss 0
       | validation/:evaluation_loss_vs_iterations 20  train/:epoch_loss+validation/:epoch_loss 0
       | validation/:evaluation_loss_vs_iterations 30  train/:epoch_loss+validation/:epoch_loss 0""",
)
STOPPED_IN_AN_EPOCH = Rule(
    "stopped_in_an_epoch",
    "The attempt before it stopped in the middle of an epoch, short of where another got, and is replaced.",
    """loss 0-9  val_loss 9  loss 10-19  val_loss 19  loss 20-23
       || loss 0-9  val_loss 9  loss 10-19  val_loss 19
       loss 20-29  val_loss 29""",
)
FAR_SHORTER = Rule(
    "far_shorter_than_another",
    "The attempt before it was far shorter than another, in a process of its own, and is replaced.",
    """loss+val_loss 0-1
       || loss+val_loss 0-4
       loss+val_loss 5-9""",
)

_FEW_EPOCHS = 3
# The share of the longest attempt's length below which one was cut short: with few or unknown epochs, and with many.
_SHORT, _FAR_SHORT = 0.5, 0.2


def trainings_in(timeline: Timeline, options: Options, leaders: Sequence[History] = ()) -> list[History]:
    """Oldest first. `leaders` are those of the first rank."""
    missed: list[Restart] = []
    if leaders and not options.append:
        timeline, missed = _without_what_was_overtaken(timeline, leaders[-1])
    attempts: list[History] = []
    past = Past(first_step=options.first_step)
    for stretch in stretches_of(timeline, options.append):
        if attempts:
            past = _past_after(attempts[-1], past)
        later = history_of(stretch, past, options, leaders)
        if attempts and later.lead.verdict.doubt is Doubt.NOT_YET and attempts[-1].labelled():
            attempts[-1].warnings.append(f"the latest attempt is left out for now. {later.lead.verdict.evidence[:-1]}")
        elif attempts and (options.append or not _is_another_training(attempts[-1], later)):
            attempts[-1] = _joined(attempts[-1], later, APPENDED if options.append else None)
        elif attempts and _updates_go_on(timeline, attempts[-1], later):
            attempts[-1] = _joined(attempts[-1], later, UPDATES_GO_ON)
        else:
            attempts.append(later)
    attempts[-1].restarts += missed
    return _without_those_cut_short(attempts) if len(attempts) > 1 else attempts


def _next_epoch(history: History) -> int:
    return max((int(labelled.epochs[-1]) + 1 for labelled in history.labelled()), default=0)


def _first_epoch(history: History) -> int | None:
    return min((int(labelled.epochs[0]) for labelled in history.labelled()), default=None)


def _past_after(history: History, past: Past) -> Past:
    verdicts = [entry.verdict for entry in history.entries.values()]
    unfinished = [verdict.open_epoch for verdict in verdicts if verdict.open_epoch is not None]
    bases = (base for base in (past.counts_from, *(verdict.counts_from for verdict in verdicts)) if base is not None)
    return replace(past, next_epoch=min([_next_epoch(history), *unfinished]), counts_from=next(bases, None))


def _metrics(history: History) -> set[str]:
    return {entry.trace.name.metric for entry in history.entries.values() if entry.trace.name.is_measure}


def _is_another_training(earlier: History, later: History) -> bool:
    """A script that logs none of the same metrics adds its curves to the run's."""
    return (_first_epoch(later) or 0) <= (_first_epoch(earlier) or 0) and bool(_metrics(earlier) & _metrics(later))


def _updates_go_on(timeline: Timeline, earlier: History, later: History) -> bool:
    """Evaluations that are logged at the optimizer's count keep their spacing if the same model is trained further."""
    counts = (t for t in timeline.measures if t.name.pace == "evaluation")
    whole = next((t for t in counts if t.key in earlier.entries and t.key in later.entries), None)
    if whole is None:
        return False
    own = later.entries[whole.key].trace
    first, gains = int(whole.before(own.order[0])), np.diff(whole.steps)
    if not first:
        return False
    # One evaluation has no spacing of its own, so that of the calls around it must do.
    beside = gains[first : first + 1] if len(own) > 1 else [*gains[: first - 1][-1:], *gains[first : first + 1]]
    return bool(gains[first - 1] > 0 and gains[first - 1] in beside)


def _points(history: History) -> int:
    entries = (entry for entry in history.entries.values() if entry.trace.name.is_measure)
    return sum(len(entry.labelled.trace if entry.labelled else entry.trace) for entry in entries)


def _restart_with(history: History, reason: Reason, replaced: int, position: float | None) -> Restart:
    first = history.lead.trace.take(slice(1))
    time = history.ask(first_time, first)
    return Restart(int(first.steps[0]), int(first.order[0]), time, reason, replaced, position=position)


def _as_it_is(history: History) -> Callable[[], History]:
    return lambda: history


def _joined(earlier: History, later: History, appended_by: Reason | None) -> History:
    """A later stretch replaces the earlier from its own first epoch on, or else is numbered on from it."""
    first, append = _first_epoch(later), appended_by is not None
    shift = max(_next_epoch(earlier) - first, 0) if append and first is not None else 0
    begin = (first or 0) + shift
    is_other_script = not _metrics(earlier) & _metrics(later)
    entries = {}
    for key, old in earlier.entries.items():
        kept = old.labelled and old.labelled.until(begin)
        if is_other_script and not append:
            entries[key] = old
        elif kept is not None and len(kept.epochs):
            entries[key] = Entry.settled(kept.trace, kept, old.verdict, None)
        elif append:
            entries[key] = old
    replaced = max(_points(earlier) - _points(replace(earlier, entries=entries)), 0)
    for key, new in later.entries.items():
        entries[key] = _followed_by(entries.get(key), new, shift)
    reason = appended_by or (later.began_by if is_other_script and later.began_by else COUNTS_AFRESH)
    stayed = [r for r in earlier.restarts if append or r.replaced or (r.position is not None and r.position < begin)]
    moved = [replace(r, position=None if r.position is None else r.position + shift) for r in later.restarts]
    superseded = [*earlier.superseded, *[_as_it_is(earlier)] * bool(replaced), *later.superseded]
    return replace(
        earlier,
        entries=entries,
        train_key=later.train_key or earlier.train_key,
        validation_key=later.validation_key or earlier.validation_key,
        finals=earlier.finals + later.finals,
        restarts=[*stayed, _restart_with(later, reason, replaced, None if first is None else float(begin)), *moved],
        superseded=superseded[-REPLACED_ATTEMPTS_KEPT:],
        warnings=earlier.warnings + later.warnings,
    )


def _followed_by(old: Entry | None, new: Entry, shift: int) -> Entry:
    labelled = new.labelled and new.labelled.shifted(shift)
    open_epoch = None if new.verdict.open_epoch is None else new.verdict.open_epoch + shift
    if old is None:
        return Entry.settled(new.trace, labelled, new.verdict, open_epoch)
    if old.labelled and labelled:
        joined = old.labelled.followed_by(labelled)
        return Entry.settled(joined.trace, joined, new.verdict, open_epoch)
    return Entry.settled(concatenated([old.trace, new.trace]), None, old.verdict if labelled else new.verdict, None)


def _without_those_cut_short(attempts: list[History]) -> list[History]:
    kept, longest = [attempts[-1]], max(reversed(attempts), key=_points)
    for attempt in reversed(attempts[:-1]):
        successor = kept[-1]
        if rule := _cut_short(attempt, successor, longest):
            position = _first_epoch(successor)
            successor.restarts.insert(0, _restart_with(successor, rule, _points(attempt), position))
            superseded = [*attempt.superseded, _as_it_is(attempt), *successor.superseded]
            successor.superseded = superseded[-REPLACED_ATTEMPTS_KEPT:]
        else:
            kept.append(attempt)
    return kept[::-1]


def _cut_short(attempt: History, successor: History, longest: History) -> Rule | None:
    """One process that trains again and again may stop each time early, but it does so at the end of an epoch."""
    train, later = attempt.lead, longest.lead
    tests = (entry.trace for entry in attempt.entries.values() if entry.trace.split == "test")
    was_tested = len(train.trace) > 1 and (
        attempt.finals or any(_is_one_score_after(test, train.trace) for test in tests)
    )
    if (was_tested and _next_epoch(attempt) != 1) or all(map(_is_evaluated_only_at_the_end, (attempt, longest))):
        return None
    share, epochs = len(train.trace) / len(later.trace), train.labelled
    if train.trace.name.metric != later.trace.name.metric:
        return None
    if epochs and later.labelled:  # The two may have had batches of different sizes.
        share = (int(epochs.epochs[-1]) + 1) / (int(later.labelled.epochs[-1]) + 1)
        if epochs.epochs[-1] == train.verdict.open_epoch and (share < 1 or len(train.trace) < len(later.trace)):
            return STOPPED_IN_AN_EPOCH
    elif later.labelled and share < 1 and attempt.validation_key is None and longest.validation_key:
        return STOPPED_IN_AN_EPOCH
    is_short = share < (_FAR_SHORT if epochs and len(epochs.epochs) > _FEW_EPOCHS else _SHORT)
    return FAR_SHORTER if is_short and attempt.process != successor.process else None


def _is_evaluated_only_at_the_end(history: History) -> bool:
    validation = history.entries.get(history.validation_key) if history.validation_key else None
    if validation is None or history.train is None or len(history.train.trace) < 2:
        return False
    return _is_one_score_after(validation.trace, history.train.trace)


def _is_one_score_after(held_out: Trace, train: Trace) -> bool:
    return len(held_out) == 1 and held_out.first_order > train.last_order


def _without_what_was_overtaken(timeline: Timeline, leader: History) -> tuple[Timeline, list[Restart]]:
    """A rank that did not come back after a restart loses the same steps as those that did."""
    train = timeline.train
    if train is None or not leader.restarts:
        return timeline, []
    ended = timeline.ask(first_time, train.take(slice(-1, None)))
    restart = min((r for r in leader.restarts if r.wall_time > ended), key=lambda r: r.step, default=None)
    if restart is None or not restart.replaced or not (train.steps >= restart.step).any():
        return timeline, []
    first = int(np.argmax(train.steps >= restart.step))
    kept = timeline.between(0, int(train.order[first]) if first else 0)
    lost = sum(map(len, timeline.measures)) - sum(map(len, kept.measures))
    return kept, [replace(restart, replaced=lost)]
