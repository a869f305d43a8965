"""Whether a table repeats another log, as when a training has two loggers. Its tags and folder may differ, and it may
be rounded, so the values of its scores decide."""

from __future__ import annotations

from bisect import bisect_left, bisect_right, insort
from collections.abc import Iterable, Iterator

import numpy as np

from tb_ensemble_plugin.logs.model import EventLog
from tb_ensemble_plugin.names.metrics import goal_of
from tb_ensemble_plugin.names.tags import parse_tag
from tb_ensemble_plugin.reading.timeline import Values

_FEWEST_DIGITS = 8
"""With fewer than these in all, two series may agree by chance."""
_MOST_DECIMALS = 9
_SAMPLE = 32
_SHARE_FLUSHED = 0.8


def _scores_in(log: EventLog) -> list[Values]:
    named = (points.values for tag, points in log.scalars.items() if goal_of(parse_tag(tag).metric))
    return [values for values in named if np.isfinite(values[0])]


class Scores:
    """Series with their folders, sorted by their first values."""

    def __init__(self, logs: Iterable[tuple[str, EventLog]]) -> None:
        self._series = [(values.item(0), folder, values) for folder, log in logs for values in _scores_in(log)]
        self._series.sort(key=_first)

    def add(self, folder: str, log: EventLog) -> None:
        for values in _scores_in(log):
            insort(self._series, (values.item(0), folder, values), key=_first)

    def holding_some_of(self, log: EventLog, home: str) -> Iterator[str]:
        """The folders. Below the table's own, its beginning is enough: each resume may have a folder there."""
        for values in _scores_in(log) if self._series else ():
            for folder, theirs in self._beginning_like(values):
                if len(theirs) >= _SHARE_FLUSHED * len(values) or home == "." or folder.startswith(home + "/"):
                    yield folder

    def hold_all_of(self, log: EventLog) -> bool:
        """Two trainings with one seed may begin alike, so the lengths must agree too."""
        telling = [values for values in _scores_in(log) if _is_telling(values)] if self._series else []
        return bool(telling) and all(
            any(abs(len(theirs) - len(values)) <= 1 for _, theirs in self._beginning_like(values)) for values in telling
        )

    def _beginning_like(self, values: Values) -> Iterator[tuple[str, Values]]:
        first, rounding = values.item(0), 0.51 * 10.0 ** -_decimals(values)
        reach = rounding + 1e-6 * abs(first)
        begin = bisect_left(self._series, first - reach, key=_first)
        for _, folder, theirs in self._series[begin : bisect_right(self._series, first + reach, key=_first)]:
            mine = values[: len(theirs)]
            with np.errstate(all="ignore"):
                if np.allclose(theirs[: len(mine)], mine, 1e-6, rounding, equal_nan=True) and _is_telling(mine):
                    yield folder, theirs


def are_neighbours(one: str, other: str) -> bool:
    """Whether one training's loggers would write to both: `x/csv` and `x/tb/1`, or `csv/x/1` and `tb/x/1`."""
    mine, theirs = ([part for part in name.split("/") if part != "."] for name in (one, other))
    differing = [a != b for a, b in zip(mine, theirs, strict=False)]
    return not any(differing[:-1]) or (len(mine) == len(theirs) and sum(differing) == 1)


def _first(series: tuple[float, str, Values]) -> float:
    return series[0]


def _decimals(values: Values) -> int:
    sample = values[:_SAMPLE][np.abs(values[:_SAMPLE]) < 1e15]
    return next((n for n in range(_MOST_DECIMALS) if (sample.round(n) == sample).all()), _MOST_DECIMALS)


def _is_telling(values: Values) -> bool:
    return len(np.unique(values[:_SAMPLE])) * _decimals(values) >= _FEWEST_DIGITS
