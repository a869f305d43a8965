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
from tb_ensemble_plugin.curves.timeline import Timeline, Trace

_MOST_POINTS = 50_000
"""Beyond this, telling that two timelines are equal costs as much as it saves."""
_MOST_CANDIDATES = 4
_FIELDS = {kind: attrgetter(*(field.name for field in fields(kind) if field.compare)) for kind in (Timeline, Trace)}


class Schedules:
    def __init__(self) -> None:
        self._known: defaultdict[Hashable, list[tuple[Timeline, History]]] = defaultdict(list)

    def trainings_in(self, timeline: Timeline, options: Options) -> list[History]:
        lengths = tuple([len(trace.steps) for trace in timeline.traces])
        if sum(lengths) > _MOST_POINTS:
            return trainings_in(timeline, options)
        candidates = self._known[options, lengths]
        for known, history in candidates:
            if _equal(known, timeline) and known.ask.get_the_same_answers_from(timeline.ask):
                known.ask.close()
                return [history]
        histories = trainings_in(timeline, options)
        # A replaced attempt is worked out later, and could then ask something new.
        if len(histories) == 1 and not histories[0].superseded:
            candidates.insert(0, (timeline, histories[0]))
            del candidates[_MOST_CANDIDATES:]
        return histories


def _equal(one: Any, other: Any) -> bool:
    kind = type(one)
    if one is other or kind is not type(other):
        return one is other
    if kind is np.ndarray:
        return bool(one.dtype == other.dtype and one.tobytes() == other.tobytes())
    if kind in _FIELDS:
        return all(map(_equal, _FIELDS[kind](one), _FIELDS[kind](other)))
    return len(one) == len(other) and all(map(_equal, one, other)) if kind is tuple else bool(one == other)
