"""A rank's whole history: each leg's points by epoch, joined into one account."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np

from tb_ensemble_plugin.curves.boundaries import first_rank, keras, setting
from tb_ensemble_plugin.curves.boundaries.labels import MAX_EPOCH, Labelled, Verdict
from tb_ensemble_plugin.curves.boundaries.marks import Past
from tb_ensemble_plugin.curves.boundaries.strongest import strongest
from tb_ensemble_plugin.curves.model import Restart
from tb_ensemble_plugin.curves.names import Split
from tb_ensemble_plugin.curves.timeline import Timeline, Trace
from tb_ensemble_plugin.curves.trainings.restarts import REPLACED_ATTEMPTS_KEPT, Leg, legs_of
from tb_ensemble_plugin.logs.plain import plain_data

Key = tuple[str, str, Split]


@plain_data
class Entry:
    trace: Trace
    labelled: Labelled | None
    verdict: Verdict
    open_epoch: int | None


@dataclass(frozen=True)
class Rules:
    steps_per_epoch: int | None
    append: bool
    first_step: int | None = None


@dataclass(eq=False)
class History:
    producers: frozenset[str]
    anchor: Key | None = None
    entries: dict[Key, Entry] = field(default_factory=dict)
    restarts: list[Restart] = field(default_factory=list)
    superseded: list[History | tuple[Timeline, Past]] = field(default_factory=list)
    """Attempts that were replaced. A timeline among them is labelled only when someone asks to see it."""
    warnings: list[str] = field(default_factory=list)

    @property
    def next_epoch(self) -> int:
        return max((int(labelled.epochs[-1]) + 1 for labelled in self.known()), default=0)

    def known(self) -> list[Labelled]:
        return [
            entry.labelled
            for entry in self.entries.values()
            if entry.labelled is not None and len(entry.labelled.epochs)
        ]


def history_of(timeline: Timeline, rules: Rules, leader: History | None = None) -> History:
    """`leader` is the first rank's history. Often only that rank logs what marks the epochs."""
    history: History | None = None
    timeline, missed = (
        (timeline, []) if leader is None or rules.append else _without_what_was_overtaken(timeline, leader)
    )
    past = Past(first_step=rules.first_step)
    for leg in legs_of(timeline, rules.append):
        later = _history_of_leg(leg, past, rules, leader)
        history = later if history is None else _joined(history, later, rules.append)
        bases = [entry.verdict.counts_from for entry in later.entries.values()]
        finished = min(
            (entry.open_epoch for entry in history.entries.values() if entry.open_epoch is not None), default=2**62
        )
        past = replace(
            past,
            next_epoch=min(history.next_epoch, finished),
            counts_from=next((b for b in [past.counts_from, *bases] if b is not None), None),
        )
    assert history is not None
    history.restarts += missed
    return history


def replaced_attempts(history: History, rules: Rules) -> list[History]:
    return [
        attempt if isinstance(attempt, History) else _history_of_leg(Leg(attempt[0]), attempt[1], rules, None)
        for attempt in history.superseded
    ]


def _history_of_leg(leg: Leg, past: Past, rules: Rules, leader: History | None) -> History:
    timeline, warning = leg.timeline, None
    # Steps and values near the limits of their types may overflow; what follows from that is refused, not warned of.
    with np.errstate(all="ignore"):
        verdict = strongest(timeline, past)
        if leader is not None:
            verdict = _with_the_leaders_help(timeline, verdict, leader)
        if rules.steps_per_epoch is not None:
            verdict, warning = setting.apply(timeline, past, rules.steps_per_epoch, verdict)
        entries = {
            trace.key: Entry(trace, _if_sane(verdict.label(trace)), verdict, verdict.open_epoch)
            for trace in timeline.traces
        }
    history = History(
        timeline.producers,
        timeline.anchor.key if timeline.anchor else None,
        entries,
        warnings=[warning] if warning else [],
    )
    training = entries[history.anchor].labelled if history.anchor else None
    for stitch in leg.stitches:
        position = position_of(training, int(training.trace.before(stitch.order))) if training is not None else None
        history.restarts.append(Restart(stitch.step, position, stitch.replaced, stitch.wall_time))
    history.superseded = [(attempt, past) for attempt in leg.superseded]
    return history


def _if_sane(labelled: Labelled | None) -> Labelled | None:
    if labelled is None or not len(labelled.trace):
        return labelled
    epochs = labelled.epochs
    in_order = labelled.bounds[-1] == len(labelled.trace) and (epochs[1:] > epochs[:-1]).all()
    return labelled if in_order and 0 <= epochs[0] <= epochs[-1] < MAX_EPOCH and labelled.counts.min() > 0 else None


def position_of(labelled: Labelled, index: int) -> float | None:
    """How far into the training, in epochs, the point at `index` begins."""
    if not len(labelled.epochs):
        return None
    row = min(int(labelled.bounds.searchsorted(index, "right")), len(labelled.epochs)) - 1
    return float(labelled.epochs[row] + (index - labelled.bounds[row]) / labelled.counts[row])


def _with_the_leaders_help(timeline: Timeline, own: Verdict, leader: History) -> Verdict:
    entry = leader.entries.get(leader.anchor) if leader.anchor else None
    if entry is None or entry.labelled is None or not len(entry.trace) or timeline.anchor is None:
        return own
    # Alternation only counts, so it cannot number the epochs of a rank that joined late.
    late = own.boundaries == "alternation" and timeline.anchor.steps[0] > entry.trace.steps[0]
    if own.boundaries != "unknown" and not late:
        return own
    return first_rank.borrow(timeline, entry.labelled, replace(entry.verdict, open_epoch=entry.open_epoch)) or own


def _without_what_was_overtaken(timeline: Timeline, leader: History) -> tuple[Timeline, list[Restart]]:
    """A rank that did not come back after a restart loses the same steps as those that did."""
    anchor = timeline.anchor
    later = (
        [] if anchor is None else [restart for restart in leader.restarts if restart.wall_time > anchor.wall_times[-1]]
    )
    restart = min(later, key=lambda restart: restart.step, default=None)
    if anchor is None or restart is None or not restart.replaced or not (anchor.steps >= restart.step).any():
        return timeline, []
    first = int(np.argmax(anchor.steps >= restart.step))
    kept = timeline.between(0, int(anchor.order[first]) if first else 0)
    lost = sum(map(len, timeline.measures)) - sum(map(len, kept.measures))
    return kept, [replace(restart, replaced=lost)]


def _joined(earlier: History, later: History, append: bool) -> History:
    """A later leg replaces the earlier from its own first epoch on, or else is numbered on from it."""
    first = min((int(labelled.epochs[0]) for labelled in later.known()), default=None)
    training = later.entries[later.anchor] if later.anchor else next(iter(later.entries.values()))
    if first is None and training.verdict.evidence == keras.NOT_YET and earlier.known():
        earlier.warnings.append(f"the latest fit is left out for now. {keras.NOT_YET[:-1]}")
        return earlier
    shift = max(earlier.next_epoch - first, 0) if append and first is not None else 0
    begin = (first or 0) + shift
    retrained = {entry.trace.name.metric for entry in later.entries.values()}
    anew = not append and begin <= min((int(labelled.epochs[0]) for labelled in earlier.known()), default=0)
    entries, replaced = {}, 0
    for key, old in earlier.entries.items():
        kept = None if old.labelled is None else old.labelled.until(begin)
        if anew and old.trace.name.metric not in retrained:
            entries[key] = old  # Replacing goes tag by tag.
        elif kept is not None and len(kept.epochs):
            entries[key] = Entry(kept.trace, kept, old.verdict, None)
        elif append:
            entries[key] = old
        if old.trace.name.is_measure:
            replaced += len(old.trace if old.labelled is None else old.labelled.trace) - (
                len(entries[key].trace) if key in entries else 0
            )
    for key, new in later.entries.items():
        labelled = None if new.labelled is None else new.labelled.shifted(shift)
        open_epoch = None if new.open_epoch is None else new.open_epoch + shift
        old_entry = entries.get(key)
        if old_entry is None:
            entries[key] = Entry(new.trace, labelled, new.verdict, open_epoch)
        elif old_entry.labelled is not None and labelled is not None:
            joined = old_entry.labelled.followed_by(labelled)
            entries[key] = Entry(joined.trace, joined, new.verdict, open_epoch)
        else:
            verdict = new.verdict if labelled is None else old_entry.verdict
            entries[key] = Entry(old_entry.trace.followed_by(new.trace), None, verdict, None)
    replaced = max(replaced, 0)
    restart = Restart(
        int(training.trace.steps[0]),
        None if first is None else float(begin),
        replaced,
        float(training.trace.wall_times[0]),
    )
    moved = [
        replace(each, position=None if each.position is None else each.position + shift) for each in later.restarts
    ]
    stayed = [
        each
        for each in earlier.restarts
        if append or (each.position is not None and each.position < begin) or each.replaced
    ]
    superseded = [*earlier.superseded, *([replace(earlier, superseded=[])] if replaced else []), *later.superseded]
    return History(
        later.producers,
        later.anchor,
        entries,
        [*stayed, restart, *moved],
        superseded[-REPLACED_ATTEMPTS_KEPT:],
        [*earlier.warnings, *later.warnings],
    )
