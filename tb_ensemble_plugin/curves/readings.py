"""The values and wall times that go with a timeline."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Mapping, Sequence
from dataclasses import field
from itertools import accumulate
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from tb_ensemble_plugin.curves.carried import Carried
from tb_ensemble_plugin.logs.model import Points
from tb_ensemble_plugin.logs.plain import lazy, plain_data
from tb_ensemble_plugin.reading.timeline import Floats, Orders, Trace, Values

Answer = TypeVar("Answer", bool, float)
Question = Callable[[Values, Floats], Answer]
"""Given a trace's values and wall times."""


@plain_data
class Readings:
    points: Mapping[tuple[str, str], Sequence[Points]]
    """By place and tag, file by file."""
    runs: Mapping[str, tuple[str, ...]]
    """The folders of each place. It has several where a training was resumed in a new one."""
    batch_sizes: Mapping[tuple[str, str], Sequence[Values]] = field(default_factory=dict)
    carried: Carried = field(default_factory=Carried)

    def values(self, trace: Trace) -> Values:
        files = self.points[trace.place, trace.tag]
        return self._picked(lambda file: files[file].values, trace)

    def wall_times(self, trace: Trace) -> Floats:
        files = self.points[trace.place, trace.tag]
        return self._picked(lambda file: files[file].wall_times, trace)

    def sizes(self, trace: Trace) -> Values | None:
        """How many examples each point is over, if every file says."""
        sizes = self.batch_sizes.get((trace.place, trace.tag), ())
        return (
            self._picked(sizes.__getitem__, trace) if len(sizes) == len(self.points[trace.place, trace.tag]) else None
        )

    @lazy
    def _first_rows(self) -> dict[tuple[str, str], list[int]]:
        """Of each file."""
        return {key: [0, *accumulate(len(file.steps) for file in files)] for key, files in self.points.items()}

    def _picked(self, column_of: Callable[[int], NDArray[Any]], trace: Trace) -> NDArray[Any]:
        key = trace.place, trace.tag
        starts = self._first_rows[key] if len(self.points[key]) > 1 else ()
        columns = [_rows_of(column_of, starts, piece.rows) for piece in trace.pieces]
        return columns[0] if len(columns) == 1 else np.concatenate(columns)


def _rows_of(column_of: Callable[[int], NDArray[Any]], starts: Sequence[int], rows: range | Orders) -> NDArray[Any]:
    first = last = skipped = 0
    if starts and len(rows):
        ends = (rows[0], rows[-1]) if isinstance(rows, range) else (rows.min(), rows.max())
        first, last = (bisect_right(starts, row) - 1 for row in ends)
        skipped = starts[first]
    column = column_of(first) if first == last else np.concatenate([*map(column_of, range(first, last + 1))])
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
