"""When runs were under way, ordered so that thousands of checkpoints can each find theirs among thousands of runs."""

from __future__ import annotations

import heapq
from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from itertools import accumulate
from typing import NamedTuple

from tb_ensemble_plugin.logs.model import Folder

# A last checkpoint is written soon after the last point of its run.
_SAVED_WITHIN_SECONDS = 120


class Span(NamedTuple):
    start: float
    end: float
    last_step: int
    run: str


def span_of(folder: Folder) -> Span:
    series = [points for log in folder.logs for points in log.scalars.values() if len(points.steps)]
    return Span(
        min((float(points.wall_times[0]) for points in series), default=0.0),
        max((float(points.wall_times[-1]) for points in series), default=0.0),
        max((int(points.steps[-1]) for points in series), default=0),
        folder.name,
    )


class Spans:
    def __init__(self, spans: Iterable[Span]) -> None:
        self.by_start = sorted(spans)
        self._last_to_end: list[list[Span]] = [[]]
        """For each number of runs that have started, the two of them that end last."""
        for span in self.by_start:
            self._last_to_end.append(heapq.nlargest(2, [*self._last_to_end[-1], span], key=lambda one: one.end))
        self._by_step = sorted(self.by_start, key=lambda span: span.last_step)
        self._last_to_start = list(accumulate(reversed(self._by_step), max))[::-1]

    def running_at(self, moment: float) -> str | None:
        """The one run that was under way, or else the one that had just ended."""
        latest = self._last_to_end[bisect_right(self.by_start, moment, key=lambda span: span.start)]
        if not latest or (len(latest) > 1 and moment <= latest[1].end):
            return None
        return latest[0].run if moment - latest[0].end < _SAVED_WITHIN_SECONDS else None

    def last_to_reach(self, step: int) -> str:
        """The last to start of those that got so far, or else of all."""
        place = bisect_left(self._by_step, step, key=lambda span: span.last_step)
        return self._last_to_start[place if place < len(self._by_step) else 0].run
