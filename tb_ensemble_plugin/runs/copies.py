"""Whether a log repeats another, as when a training has two loggers. Its tags and folder may differ, and it may be
rounded or in percent, so the values of its scores decide."""

from __future__ import annotations

from bisect import bisect_left, bisect_right, insort
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import NamedTuple, TypeVar

import numpy as np

from tb_ensemble_plugin.logs.model import EventLog
from tb_ensemble_plugin.names.metrics import goal_of
from tb_ensemble_plugin.names.tags import is_counter, parse_tag
from tb_ensemble_plugin.reading.trace import Values

_FEWEST_DIGITS = 8
"""With fewer than these in all, two series may agree by chance."""
_MOST_DECIMALS = 9
_SAMPLE = 32
_SHARE_FLUSHED = 0.8
_T = TypeVar("_T")


class Score(NamedTuple):
    first: float
    folder: str
    log: EventLog
    tag: str

    @property
    def values(self) -> Values:
        return self.log.scalars[self.tag].values


class Twin(NamedTuple):
    tag: str
    of: Score


def scores_in(log: EventLog, folder: str = "") -> list[Score]:
    firsts = ((tag, points.values.item(0)) for tag, points in log.scalars.items() if goal_of(parse_tag(tag).metric))
    return [Score(first, folder, log, tag) for tag, first in firsts if np.isfinite(first)]


class Scores:
    """Sorted by their first values."""

    def __init__(self, logs: Iterable[tuple[str, EventLog]] = ()) -> None:
        self._scores = sorted((score for folder, log in logs for score in scores_in(log, folder)), key=_first)

    def add(self, folder: str, log: EventLog) -> None:
        for score in scores_in(log, folder):
            insort(self._scores, score, key=_first)

    def twins_in(self, log: EventLog, home: str) -> Iterator[Twin]:
        """Below the log's own folder, its beginning is enough: each resume may have a folder there."""
        for mine in scores_in(log) if self._scores else ():
            tells = _by_length(is_telling, mine.values)
            for theirs in self._beginning_like(mine.values, (1, 100, 0.01)):
                is_below = home == "." or f"{theirs.folder}/".startswith(f"{home}/")
                is_long_enough = is_below or len(theirs.values) >= _SHARE_FLUSHED * len(mine.values)
                if is_long_enough and (tells(len(theirs.values)) or _agree_otherwise(log, theirs.log)):
                    yield Twin(mine.tag, theirs)

    def hold_all_of(self, log: EventLog) -> bool:
        """Two trainings with one seed may begin alike, so the lengths must agree too."""
        telling = [own.values for own in scores_in(log) if is_telling(own.values)] if self._scores else []
        return bool(telling) and all(
            any(abs(len(theirs.values) - len(values)) <= 1 for theirs in self._beginning_like(values))
            for values in telling
        )

    def _beginning_like(self, values: Values, scales: tuple[float, ...] = (1,)) -> Iterator[Score]:
        """Those that are these values times one of the scales."""
        sample, rounding_of = values[:_SAMPLE], _by_length(_rounding, values)
        rounding = rounding_of(len(sample))
        for scale in scales:
            first, reach = sample.item(0) * scale, rounding.item(0) * scale
            begin = bisect_left(self._scores, first - reach, key=_first)
            for theirs in self._scores[begin : bisect_right(self._scores, first + reach, key=_first)]:
                own = theirs.values[: len(values)]
                at = min(len(own), len(sample)) - 1  # One more value rules out nearly all.
                is_near = not abs(own.item(at) / scale - sample.item(at)) > rounding.item(at)
                if is_near and _agree(values[: len(own)], own / scale, rounding_of(len(own))):
                    yield theirs


def are_neighbours(one: str, other: str) -> bool:
    """Whether one training's loggers would write to both: `x/csv` and `x/tb/1`, or `csv/x/1` and `tb/x/1`."""
    mine, theirs = ([part for part in name.split("/") if part != "."] for name in (one, other))
    differing = [a != b for a, b in zip(mine, theirs, strict=False)]
    return not any(differing[:-1]) or (len(mine) == len(theirs) and sum(differing) == 1)


def is_telling(values: Values) -> bool:
    return len(np.unique(values[:_SAMPLE])) * _decimals(values) >= _FEWEST_DIGITS


def _agree_otherwise(log: EventLog, other: EventLog) -> bool:
    """Where a score has too few digits to tell, a measure such as the gradient's norm may have enough."""
    names = (tag for tag in log.scalars if not is_counter(tag) and parse_tag(tag).metric != "learning_rate")
    pairs = [(log.scalars[tag].values, other.scalars[tag].values) for tag in names if tag in other.scalars]
    agree = all(
        len(mine) <= len(theirs) and _agree(mine, theirs[: len(mine)], _rounding(mine)) for mine, theirs in pairs
    )
    return agree and any(is_telling(mine) for mine, _ in pairs)


def _first(score: Score) -> float:
    return score.first


def _by_length(work_out: Callable[[Values], _T], values: Values) -> Callable[[int], _T]:
    """Of the first so many values. Runs with one seed all begin alike, and each asks the same."""
    return cache(lambda length: work_out(values[:length]))


def _agree(rounded: Values, exact: Values, rounding: Values) -> bool:
    with np.errstate(all="ignore"):
        is_near = np.abs(rounded - exact) <= rounding
    return bool((is_near | (rounded == exact) | (np.isnan(rounded) & np.isnan(exact))).all())


def _rounding(values: Values) -> Values:
    """How far each may be from the true value, if all were rounded to so many decimals or to so many digits."""
    with np.errstate(all="ignore"):
        units = 10.0 ** np.floor(np.log10(np.where(np.isfinite(values) & (values != 0), np.abs(values), 1e-30)))
        digits = _decimals((values[:_SAMPLE] / units[:_SAMPLE]).round(_MOST_DECIMALS + 3))
        return 0.51 * np.maximum(10.0 ** -_decimals(values), units * 10.0 ** -max(digits, 2)) + 1e-6 * np.abs(values)


def _decimals(values: Values) -> int:
    sample = values[:_SAMPLE][np.abs(values[:_SAMPLE]) < 1e15]
    return next((n for n in range(_MOST_DECIMALS) if (sample.round(n) == sample).all()), _MOST_DECIMALS)
