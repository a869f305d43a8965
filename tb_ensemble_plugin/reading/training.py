"""A training, as one rank logged it: its timeline, with the reading of its epochs."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from tb_ensemble_plugin.logs.plain import lazy, plain_data
from tb_ensemble_plugin.names.tags import Split
from tb_ensemble_plugin.reading.choice import Judged
from tb_ensemble_plugin.reading.epochs import Epochs, end_to_end
from tb_ensemble_plugin.reading.facts import Facts
from tb_ensemble_plugin.reading.reading import Reading
from tb_ensemble_plugin.reading.resumes import Restart
from tb_ensemble_plugin.reading.timeline import FileSpan, Habits, Timeline
from tb_ensemble_plugin.reading.trace import Floats, Tag, Trace, Values, concatenated, gains_in
from tb_ensemble_plugin.reasons import Reason

Kind = Literal["per_batch", "running_mean", "per_epoch"]

_FIRST_POINTS = 4
_LONGEST_FIRST_WAIT = 3
"""In gaps between points. A writer that was opened longer before was waiting for something else."""


@plain_data
class Stage:
    """A part of a training with a count of steps of its own, such as one call of `fit`. Most trainings have one."""

    facts: Facts
    reading: Reading
    candidates: Sequence[Judged] = ()
    """All readings that were proposed, the cheapest first."""
    shift: int = 0
    """What its epochs' numbers are raised by, so that they go on from the stage before."""
    until: int | None = None
    """The epoch from which a later stage replaces it."""

    @property
    def timeline(self) -> Timeline:
        return self.facts.timeline

    def epochs(self, tag: Tag) -> Epochs | None:
        epochs = self.reading.place(self.timeline.trace(tag))
        epochs = replace(epochs, numbers=epochs.numbers + self.shift) if epochs and self.shift else epochs
        return epochs.until(self.until) if epochs and self.until is not None else epochs

    def count(self, tag: Tag) -> int:
        """A point with no epoch cannot be shown to lie before a replacement, and so goes with what is replaced."""
        if self.until is None or tag not in self.timeline.counts:
            return self.timeline.counts.get(tag, 0)
        return len(epochs.trace) if (epochs := self.epochs(tag)) else 0

    @property
    def points(self) -> int:
        return sum(map(self.count, self.timeline.measures))

    @lazy
    def span(self) -> range:
        """The epochs that it logged, before any shift."""
        placed = [
            epochs for trace in (self.facts.train, self.facts.validation) if (epochs := self.reading.place(trace))
        ]
        return range(min(e.numbers.item(0) for e in placed), max(e.last for e in placed) + 1) if placed else range(0)


@dataclass(eq=False)
class Training:
    stages: list[Stage]
    began_by: Reason | None = None
    """Why it is not the training before it, if there is one."""
    finals: list[Trace] = field(default_factory=list)
    restarts: list[Restart] = field(default_factory=list)
    superseded: list[Callable[[], Training]] = field(default_factory=list)
    """The attempts that were replaced. They are read only when someone asks to see them."""
    warnings: list[str] = field(default_factory=list)
    _placed: dict[Tag, tuple[Trace, Epochs | None, Stage]] = field(default_factory=dict, init=False)

    @property
    def habits(self) -> Habits:
        return self.stages[0].timeline.habits

    @lazy
    def tags(self) -> Collection[Tag]:
        if len(self.stages) == 1:
            return self.stages[0].timeline.counts
        return dict.fromkeys(tag for stage in self.stages for tag in stage.timeline.counts if stage.count(tag))

    @lazy
    def train(self) -> Tag | None:
        return next(
            (trace.tag for stage in reversed(self.stages) if (trace := stage.facts.train) and trace.tag in self.tags),
            None,
        )

    @lazy
    def validation(self) -> Tag | None:
        traces = (stage.facts.validation for stage in reversed(self.stages))
        return next((trace.tag for trace in traces if trace and trace.tag in self.tags), None)

    @property
    def lead(self) -> Tag:
        """The training, or whatever there is."""
        return self.train or self.validation or next(iter(self.tags))

    def place(self, tag: Tag) -> tuple[Trace, Epochs | None, Stage]:
        return self._placed.get(tag) or self._placed.setdefault(tag, self._place(tag))

    def _place(self, tag: Tag) -> tuple[Trace, Epochs | None, Stage]:
        if len(self.stages) == 1:
            stage = self.stages[0]
            epochs = stage.reading.place(trace := stage.timeline.trace(tag))
            return epochs.trace if epochs else trace, epochs, stage
        stages = [stage for stage in self.stages if stage.count(tag)]
        each = [stage.epochs(tag) for stage in stages]
        if None in each:
            traces = [own.trace if own else stage.timeline.trace(tag) for stage, own in zip(stages, each, strict=True)]
            return concatenated(traces), None, stages[each.index(None)]
        epochs = end_to_end([own for own in each if own])
        return epochs.trace, epochs if epochs.is_sound else None, stages[-1]

    def trace(self, tag: Tag) -> Trace:
        """Without the points that lie outside every epoch."""
        return self.place(tag)[0]

    def epochs(self, tag: Tag | None) -> Epochs | None:
        return self.place(tag)[1] if tag else None

    def stage(self, tag: Tag) -> Stage:
        """The one whose reading speaks for the tag: the last, or one that leaves its epochs unknown."""
        return self.place(tag)[2]

    def open_epoch(self, tag: Tag) -> int | None:
        stage = self.stage(tag)
        epoch = stage.reading.open_epoch
        return None if epoch is None or stage.until is not None else epoch + stage.shift

    def logged_beside(self, tag: Tag, other: Trace) -> Values | None:
        """The tag's values, if it has just the other trace's steps."""
        if len(self.stages) > 1 or self.stages[0].timeline.counts[tag] != len(other):
            return None
        trace = self.stages[0].timeline.trace(tag)
        return None if np.count_nonzero(trace.steps != other.steps) else trace.values

    def left_out(self, tag: Tag) -> int:
        return sum([stage.count(tag) for stage in self.stages]) - len(self.trace(tag))

    def has_one_point_each(self, tag: Tag) -> bool:
        """Whether the tag could be a figure for each epoch."""
        epochs = self.epochs(tag)
        return epochs is not None and tag.name.pace != "batch" and len(epochs.trace) == len(epochs.numbers)

    @lazy
    def _figures(self) -> dict[tuple[str, Split], Tag]:
        return {(t.name.metric, t.split): t for t in self.tags if t.name.pace == "epoch" and not t.name.is_duplicate}

    def figures(self, tag: Tag) -> Epochs | None:
        """The framework's own figure for each epoch of this metric and split, if it logged one."""
        return self.epochs(self._figures.get((tag.name.metric, tag.split)))

    @lazy
    def files(self) -> tuple[FileSpan, FileSpan] | None:
        """Those in which it begins and ends."""
        first, last = (stage.facts.train or stage.facts.validation for stage in (self.stages[0], self.stages[-1]))
        timeline = self.stages[0].timeline
        return (timeline.file_at(first.first_order), timeline.file_at(last.last_order)) if first and last else None

    @lazy
    def times(self) -> tuple[float, float] | None:
        """The wall times of the first and the last point of training and validation."""
        traces = [
            t for stage in self.stages for t in (stage.facts.train, stage.facts.validation) if t and stage.count(t.tag)
        ]
        traces = [trace for trace in traces if trace.split != "test" or len(trace) > 1]
        if not traces:
            return None
        return min([t.wall_times.item(0) for t in traces]), max([t.wall_times.item(-1) for t in traces])

    @lazy
    def began(self) -> float | None:
        """When its file was opened, if that was about one point's worth of time before its first."""
        if not (self.files and self.times):
            return None
        times = self.trace(self.lead).wall_times[:_FIRST_POINTS]
        waited, pace = self.times[0] - self.files[0].opened, float(gains_in(times).max(initial=0))
        return self.files[0].opened if 0 < waited <= _LONGEST_FIRST_WAIT * pace else self.times[0]

    @lazy
    def steps_before(self) -> Floats | None:
        """What to add to each training step so that the count goes on where it began again. None if it never does."""
        if self.train is None or (train := self.trace(self.train)).ascends:
            return None
        steps = train.steps.astype(np.float64)
        falls = steps[:-1] - steps[1:]
        # A counter that races is off by one now and then. One that never moves counts nothing.
        is_new = (falls > (falls == 0).any()) | (not falls.any() and self.epochs(self.train) is None)
        return np.append(0, np.cumsum(np.where(is_new, falls + max(train.stride, 1), 0)))
