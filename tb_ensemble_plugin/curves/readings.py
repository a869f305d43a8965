"""The values and wall times that go with a timeline."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Mapping, Sequence
from dataclasses import field
from itertools import accumulate
from operator import attrgetter
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from tb_ensemble_plugin.curves.carried import Carried
from tb_ensemble_plugin.curves.timeline import Floats, Trace, Values
from tb_ensemble_plugin.logs.model import Points
from tb_ensemble_plugin.logs.plain import plain_data

Answer = TypeVar("Answer", bool, float)
Question = Callable[[Values, Floats], Answer]
"""Given a trace's values and wall times."""

_VALUES, _WALL_TIMES = attrgetter("values"), attrgetter("wall_times")


@plain_data
class Readings:
    points: Mapping[tuple[str, str], Sequence[Points]]
    """By place and tag, file by file."""
    runs: Mapping[str, tuple[str, ...]]
    """The folders of each place. It has several where a training was resumed in a new one."""
    batch_sizes: Mapping[tuple[str, str], Sequence[Values]] = field(default_factory=dict)
    carried: Carried = field(default_factory=Carried)

    def values(self, trace: Trace) -> Values:
        return _picked([*map(_VALUES, self.points[trace.place, trace.tag])], trace)

    def wall_times(self, trace: Trace) -> Floats:
        return _picked([*map(_WALL_TIMES, self.points[trace.place, trace.tag])], trace)

    def sizes(self, trace: Trace) -> Values | None:
        """How many examples each point is over, if every file says."""
        sizes = self.batch_sizes.get((trace.place, trace.tag))
        return _picked(sizes, trace) if sizes and len(sizes) == len(self.points[trace.place, trace.tag]) else None


def _picked(pieces: Sequence[NDArray[Any]], trace: Trace) -> NDArray[Any]:
    rows, column, skipped = trace.rows, pieces[0], 0
    if len(pieces) > 1 and len(rows):
        starts = [0, *accumulate(map(len, pieces))]
        ends = (rows[0], rows[-1]) if isinstance(rows, range) else (rows.min(), rows.max())
        first, last = (bisect_right(starts, row) - 1 for row in ends)
        column, skipped = pieces[first] if first == last else np.concatenate(pieces[first : last + 1]), starts[first]
    if isinstance(rows, range):
        return column[rows.start - skipped : rows.stop - skipped : rows.step]
    return column[rows - skipped]


class Questions:
    """A timeline's one way to its readings. It keeps what was asked, so that another run can be asked the same."""

    def __init__(self, readings: Readings) -> None:
        self._readings: Readings | None = readings
        self._asked: list[tuple[Question[Any], Trace, Any]] = []

    def __call__(self, question: Question[Answer], trace: Trace) -> Answer:
        answer = self._answer(question, trace)
        self._asked.append((question, trace, answer))
        return answer

    def _answer(self, question: Question[Answer], trace: Trace) -> Answer:
        assert self._readings is not None, "a timeline that several runs share has no readings of its own"
        with np.errstate(all="ignore"):
            return question(self._readings.values(trace), self._readings.wall_times(trace))

    def get_the_same_answers_from(self, other: Questions) -> bool:
        return all(other._answer(question, trace) == answer for question, trace, answer in self._asked)

    def close(self) -> None:
        self._readings = None


def first_time(values: Values, wall_times: Floats) -> float:
    return float(wall_times[0])
