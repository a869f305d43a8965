"""The runs of a sweep log the same tags at the same steps, so their timelines are equal and their epochs are too.

A timeline holds no values, so a history that was worked out for one run holds for another if their timelines are equal,
field by field, and the other gives the same answers to whatever was asked about the values.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import fields
from operator import attrgetter
from typing import Any

import numpy as np

from tb_ensemble_plugin.curves.boundaries.attempts import trainings_in
from tb_ensemble_plugin.curves.boundaries.history import History, Options
from tb_ensemble_plugin.logs.plain import lazy
from tb_ensemble_plugin.reading.timeline import Timeline, Trace

_MOST_POINTS = 50_000
"""Beyond this, telling that two timelines are equal costs as much as it saves."""
_MOST_CANDIDATES = 4
_TIMELINE_FIELDS = attrgetter(*(field.name for field in fields(Timeline) if field.compare and field.name != "traces"))
_TRACE_FIELDS = attrgetter(*(field.name for field in fields(Trace)))


class _Known:
    def __init__(self, timeline: Timeline, history: History) -> None:
        self.timeline, self.history = timeline, history

    @lazy
    def fields(self) -> list[object]:
        return _fields_of(self.timeline)


class Schedules:
    def __init__(self) -> None:
        self._known: defaultdict[Hashable, list[_Known]] = defaultdict(list)

    def trainings_in(self, timeline: Timeline, options: Options) -> list[History]:
        lengths = tuple([len(trace) for trace in timeline.traces])
        if sum(lengths) > _MOST_POINTS:
            return trainings_in(timeline, options)
        firsts = tuple([trace.first_step for trace in timeline.traces[-2:]])
        candidates = self._known[options, lengths, firsts]
        own = _fields_of(timeline) if candidates else None
        for known in candidates:
            if known.fields == own and known.timeline.ask.get_the_same_answers_from(timeline.ask):
                known.timeline.ask.close()
                return [known.history]
        histories = trainings_in(timeline, options)
        # A replaced attempt is worked out later, and could then ask something new.
        if len(histories) == 1 and not histories[0].superseded:
            candidates.insert(0, _Known(timeline, histories[0]))
            del candidates[_MOST_CANDIDATES:]
        return histories


def _fields_of(timeline: Timeline) -> list[object]:
    """In a form that `==` compares at once."""
    own = [_comparable(field) for field in _TIMELINE_FIELDS(timeline)]
    return own + [_comparable(trace) for trace in timeline.traces]


def _comparable(field: Any) -> object:
    if type(field) is not Trace:
        return field
    return [(own.dtype, own.tobytes()) if type(own) is np.ndarray else own for own in _TRACE_FIELDS(field)]
