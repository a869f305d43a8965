"""The runs of a sweep log the same tags at the same steps, and differ only in values and times: one *schedule*.

Epochs nearly always follow from the schedule alone, so they are worked out once for it. That is done with the values
and times withheld: evidence that reaches for one is stopped, and each such run is then worked out by itself.
"""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any, NoReturn, cast

import numpy as np

from tb_ensemble_plugin.curves.boundaries.history import Entry, History, Rules, history_of
from tb_ensemble_plugin.curves.boundaries.labels import Labelled
from tb_ensemble_plugin.curves.timeline import Ints, Timeline, Trace

_MOST_POINTS = 50_000
"""Beyond this, telling that two schedules are the same costs as much as it saves."""


class _Withheld:
    """In place of a column. Points can be picked from it, and it remembers which, but none can be looked at."""

    def __init__(self, indices: Ints) -> None:
        self.indices = indices

    def __getitem__(self, index: Any) -> _Withheld:
        return _Withheld(self.indices[index])

    def _refuse(self, *_: object, **__: object) -> NoReturn:
        raise TypeError("this column is withheld")

    # Every other use fails by itself.
    __array__ = __iter__ = __bool__ = __eq__ = __hash__ = __repr__ = _refuse


@dataclass(frozen=True)
class _Shared:
    entries: list[tuple[int, Trace, Entry]]
    """Each with the index of its trace in the timeline, and that trace as it was withheld."""
    anchor: int | None
    warnings: list[str]

    def history_of(self, timeline: Timeline) -> History:
        entries = {}
        for index, blank, entry in self.entries:
            trace, labelled = timeline.traces[index], entry.labelled
            if labelled is not None:
                labelled = Labelled(_picked(labelled.trace, blank, trace), labelled.epochs, labelled.bounds)
            entries[trace.key] = Entry(_picked(entry.trace, blank, trace), labelled, entry.verdict, entry.open_epoch)
        anchor = None if self.anchor is None else timeline.traces[self.anchor].key
        return History(timeline.producers, anchor, entries, warnings=list(self.warnings))


class Schedules:
    def __init__(self) -> None:
        self._known: dict[Hashable, _Shared | None] = {}

    def history_of(self, timeline: Timeline, rules: Rules) -> History:
        if timeline.seams or sum([len(trace.steps) for trace in timeline.traces]) > _MOST_POINTS:
            return history_of(timeline, rules)
        key = (rules, _schedule(timeline))
        try:
            shared = self._known[key]
        except KeyError:
            shared = self._known[key] = _work_out(timeline, rules)
        return history_of(timeline, rules) if shared is None else shared.history_of(timeline)


def _schedule(timeline: Timeline) -> Hashable:
    """Everything that `_work_out` leaves to be seen."""
    traces = timeline.traces if timeline.marker is None else (*timeline.traces, timeline.marker)
    runs = _anonymous_runs(timeline)
    points = [
        (runs.get(trace.run), trace.tag, trace.name, trace.split, trace.steps.tobytes(), trace.order.tobytes())
        for trace in traces
    ]
    numbers = [trace.values.tobytes() for trace in traces if _numbers_epochs(trace, timeline)]
    return *points, *numbers, timeline.files, timeline.starts, timeline.producers, timeline.damaged


def _numbers_epochs(trace: Trace, timeline: Timeline) -> bool:
    return trace is timeline.marker or trace.name.is_epoch_counter


def _anonymous_runs(timeline: Timeline) -> dict[str, str]:
    """Of a run's name, only its being one of Keras's two folders is evidence."""
    runs = {trace.run: trace for trace in timeline.traces}
    return {run: f"{index}/{trace.keras_folder}" for index, (run, trace) in enumerate(runs.items())}


def _work_out(timeline: Timeline, rules: Rules) -> _Shared | None:
    runs = _anonymous_runs(timeline)

    def blank(trace: Trace) -> Trace:
        withheld = cast(Any, _Withheld(np.arange(len(trace))))
        values = trace.values if _numbers_epochs(trace, timeline) else withheld
        named = (runs.get(trace.run, ""), trace.tag, trace.name, trace.split)
        return Trace(*named, trace.steps, withheld, values, trace.order, withheld)

    marker = None if timeline.marker is None else blank(timeline.marker)
    blanked = replace(timeline, traces=tuple(map(blank, timeline.traces)), marker=marker)
    try:
        history = history_of(blanked, rules)
    except Exception:  # If it was not for a withheld column, it is raised again with the real ones.
        return None
    if history.restarts or history.superseded:
        return None
    index_of = {trace.key: index for index, trace in enumerate(blanked.traces)}
    entries = [(index_of[key], blanked.traces[index_of[key]], entry) for key, entry in history.entries.items()]
    return _Shared(entries, None if history.anchor is None else index_of[history.anchor], history.warnings)


def _picked(part: Trace, blank: Trace, trace: Trace) -> Trace:
    """The points of `trace` that `part` is of `blank`."""
    return trace if part is blank else trace.take(cast(_Withheld, part.wall_times).indices)
