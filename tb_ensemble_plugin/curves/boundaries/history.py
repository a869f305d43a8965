"""A history: one rank's points of one training, with their epochs."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from tb_ensemble_plugin.curves.boundaries import first_rank, setting
from tb_ensemble_plugin.curves.boundaries.labels import MAX_EPOCH, Labelled, Verdict, position_of
from tb_ensemble_plugin.curves.boundaries.marks import Past
from tb_ensemble_plugin.curves.boundaries.strongest import strongest
from tb_ensemble_plugin.curves.readings import Questions
from tb_ensemble_plugin.curves.trainings.stretches import Restart, Stretch
from tb_ensemble_plugin.logs.plain import lazy
from tb_ensemble_plugin.names.tags import Split
from tb_ensemble_plugin.reading.timeline import Floats, Key, Timeline, Trace
from tb_ensemble_plugin.reasons import Reason
from tb_ensemble_plugin.runs.finals import without_last_evaluation
from tb_ensemble_plugin.runs.producer import Producer


class Entry:
    """A trace and the verdict on it. Its epochs are worked out when someone first asks for them."""

    def __init__(self, trace: Trace, verdict: Verdict) -> None:
        self.trace, self.verdict = trace, verdict

    @staticmethod
    def settled(trace: Trace, labelled: Labelled | None, verdict: Verdict, open_epoch: int | None) -> Entry:
        return Entry(trace, replace(verdict, label=lambda _: labelled, open_epoch=open_epoch))

    @lazy
    def labelled(self) -> Labelled | None:
        # Steps near the limits of their type may overflow; what follows from that is refused, not warned of.
        with np.errstate(all="ignore"):
            labelled = self.verdict.label(self.trace)
        if labelled is None or not len(labelled.epochs):
            return None
        epochs = labelled.epochs
        in_order = labelled.bounds[-1] == len(labelled.trace) and (epochs[1:] > epochs[:-1]).all()
        return labelled if in_order and 0 <= epochs[0] <= epochs[-1] < MAX_EPOCH and labelled.counts.all() else None


@dataclass(frozen=True)
class Options:
    """What the settings say of one rank."""

    steps_per_epoch: int | None = None
    append: bool = False
    first_step: int | None = None


@dataclass(eq=False)
class History:
    producer: Producer
    ask: Questions
    entries: dict[Key, Entry]
    train_key: Key | None = None
    validation_key: Key | None = None
    process: int | None = None
    began_by: Reason | None = None
    """Why it is not the training before it, if there is one."""
    finals: list[Trace] = field(default_factory=list)
    restarts: list[Restart] = field(default_factory=list)
    superseded: list[Callable[[], History]] = field(default_factory=list)
    """The attempts that were replaced. They are worked out only when someone asks to see them."""
    warnings: list[str] = field(default_factory=list)

    @property
    def train(self) -> Entry | None:
        return self.entries.get(self.train_key) if self.train_key else None

    @property
    def lead(self) -> Entry:
        """The training, or whatever there is."""
        return (
            self.train
            or (self.validation_key and self.entries.get(self.validation_key))
            or next(iter(self.entries.values()))
        )

    def labelled(self) -> list[Labelled]:
        return [entry.labelled for entry in self.entries.values() if entry.labelled is not None]

    @lazy
    def ends(self) -> tuple[Trace, ...]:
        """The first and the last point of training and validation."""
        traces = [e.trace for e in self.entries.values() if e.trace.split != "test" and e.trace.name.is_measure]
        if not traces:
            return ()
        first = min(traces, key=lambda trace: trace.first_order)
        last = max(traces, key=lambda trace: trace.last_order)
        return first.take(slice(1)), last.take(slice(-1, None))

    @lazy
    def figures(self) -> dict[tuple[str, Split], Entry]:
        """By metric and split, what is logged once an epoch and named for that."""
        named = (entry for entry in self.entries.values() if entry.trace.name.pace == "epoch")
        return {(e.trace.name.metric, e.trace.split): e for e in named if not e.trace.name.is_duplicate}

    @lazy
    def steps_before(self) -> Floats | None:
        """What to add to each training step so that the count goes on where it began again. None if it never does."""
        if self.train is None or self.train.trace.ascends:
            return None
        steps = self.train.trace.steps.astype(np.float64)
        falls = steps[:-1] - steps[1:]
        is_new = falls > (falls == 0).any()  # A counter that races is off by one now and then.
        return np.append(0, np.cumsum(np.where(is_new, falls + max(self.train.trace.stride, 1), 0)))


def history_of(stretch: Stretch, past: Past, options: Options, leaders: Sequence[History] = ()) -> History:
    """`leaders` are the first rank's histories. Often only that rank logs what marks the epochs."""
    (timeline, finals), warning = without_last_evaluation(stretch.timeline()), None
    with np.errstate(all="ignore"):
        verdict = strongest(timeline, past)
        borrowed = (_borrowed(timeline, verdict, leader) for leader in reversed(leaders))
        verdict = next(filter(None, borrowed), verdict)
        if options.steps_per_epoch is not None:
            verdict, warning = setting.apply(timeline, past, options.steps_per_epoch, verdict)
    train, validation = timeline.train, timeline.validation
    history = History(
        timeline.producer,
        timeline.ask,
        {trace.key: Entry(trace, verdict) for trace in timeline.traces},
        train.key if train else None,
        validation.key if validation else None,
        timeline.process_at(int(timeline.lead.order[0])) if timeline.lead else None,
        stretch.began_by,
        finals,
        superseded=[_later(attempts, past, options) for attempts in stretch.superseded],
        warnings=[warning] if warning else [],
    )
    for restart in stretch.restarts:
        labelled = history.train and history.train.labelled
        position = position_of(labelled, int(labelled.trace.before(restart.order))) if labelled else None
        history.restarts.append(replace(restart, position=position))
    return history


def _later(attempts: list[Timeline], past: Past, options: Options) -> Callable[[], History]:
    return lambda: history_of(Stretch(attempts), past, options)


def _borrowed(timeline: Timeline, own: Verdict, leader: History) -> Verdict | None:
    theirs = leader.train
    if theirs is None or theirs.labelled is None or timeline.train is None:
        return None
    # Alternation only counts, so it cannot number the epochs of a rank that joined late.
    late = own.boundaries == "alternation" and timeline.train.steps[0] > theirs.trace.steps[0]
    if own.boundaries != "unknown" and not late:
        return None
    return first_rank.borrow(timeline, theirs.labelled, theirs.verdict, leader.ask)
