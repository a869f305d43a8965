"""Batches that stand far above what came just before them.

Each is judged against the batches before it, so a loss that starts high and falls has none. The noise of a loss is
skewed, and that of a nearly trained model very much so; a spike must therefore stand out on a linear scale and on a
logarithmic one.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tb_ensemble_plugin.curves.axes import Moment, moment_at
from tb_ensemble_plugin.curves.batches import plotted_values
from tb_ensemble_plugin.curves.series import Series
from tb_ensemble_plugin.names.metrics import goal_of
from tb_ensemble_plugin.reading.timeline import Floats, Ints, Values

MOST_SPIKES = 50
_WINDOW, _HOP, _SHORTEST_WINDOW = 128, 32, 16
# In units of the distance from the window's median to its 90th percentile.
_LINEAR_HEIGHT, _LOG_HEIGHT = 6.0, 4.2
_LEAST_RATIO = 1.5
_AFTERSHOCKS = 32


@dataclass(frozen=True)
class Spike:
    at: Moment
    step: int
    """As it was logged."""
    value: float


def spikes_of(series: Series) -> list[Spike]:
    """The highest, in the order in which they were logged."""
    if series.split != "train" or series.kind == "per_epoch":
        return []
    if not (goal_of(series.metric) == "min" or "grad" in series.metric):
        return []
    found = []
    for part in series.parts:
        values, holds = plotted_values(part)
        if holds != "running_mean":  # That jumps whenever it begins again.
            indices = _peaks(values, part.carried("spikes", (values,), partial(_search, values)))
            found += [(float(values[index]), part, index) for index in indices]
    highest = sorted(found, key=lambda spike: -spike[0])[:MOST_SPIKES]
    return [
        Spike(moment_at(part, index), int(part.trace.steps[index]), value)
        for value, part, index in sorted(highest, key=lambda spike: spike[2])
    ]


class _Search(NamedTuple):
    above: Ints
    """The indices of the points that stand out."""
    ranks: Ints
    """The same, counting only finite points."""
    points: int
    last_window: tuple[int, int] = (0, 0)
    """Where it begins, as an index and as a rank. A longer series is searched on from there."""


def _peaks(values: Values, search: _Search) -> list[int]:
    """The highest point of each burst."""
    if not len(search.above):
        return []
    bursts = np.split(search.above, np.flatnonzero(np.diff(search.ranks) > _AFTERSHOCKS) + 1)
    return [int(burst[np.argmax(values[burst])]) for burst in bursts]


def _search(all_values: Values, earlier: _Search | None, same_points: int) -> _Search:
    origin, rank = earlier.last_window if earlier and earlier.points <= same_points else (0, 0)
    places = np.isfinite(all_values[origin:]).nonzero()[0] + origin
    values = all_values[places].astype(np.float64)
    if len(values) <= _SHORTEST_WINDOW:
        return _Search(places[:0], places[:0], len(all_values))
    begins, bars = _bars(values, is_beginning=not origin)
    own = (values[begins[0] :] > bars.repeat(np.append(begins[1:], len(values)) - begins)).nonzero()[0] + begins[0]
    above, ranks = places[own], own + rank
    if earlier and origin:
        kept = earlier.ranks.searchsorted(rank + _WINDOW)
        above, ranks = np.concatenate([earlier.above[:kept], above]), np.concatenate([earlier.ranks[:kept], ranks])
    last = max(int(begins[-1]) - _WINDOW, 0)
    return _Search(above, ranks, len(all_values), (int(places[last]), rank + last) if rank + last else (0, 0))


def _bars(values: Floats, is_beginning: bool) -> tuple[Ints, Floats]:
    """The points from which each bar holds, and its height. Early in a series, the windows are shorter."""
    early = range(_SHORTEST_WINDOW, min(_WINDOW, len(values)), _SHORTEST_WINDOW) if is_beginning else ()
    levels = [np.sort(values[:end])[[end // 2, -2 if end < 40 else end * 9 // 10]][None] for end in early]
    if len(values) > _WINDOW:
        windows = sliding_window_view(values[:-1], _WINDOW)[::_HOP]
        levels.append(np.sort(windows, axis=1)[:, [_WINDOW // 2, _WINDOW * 9 // 10]])
    median, high = np.concatenate(levels).T
    begins = np.array([*early, *range(_WINDOW, len(values), _HOP)])
    with np.errstate(all="ignore"):
        # A short window may be calm by chance, so it asks for more.
        caution = np.sqrt(_WINDOW / np.minimum(begins, _WINDOW)) ** 0.5
        linear = np.maximum(
            median + caution * _LINEAR_HEIGHT * (high - median), median + (_LEAST_RATIO - 1) * np.abs(median)
        )
        logarithmic = np.where(median > 0, median * (high / median) ** (caution * _LOG_HEIGHT), -np.inf)
    return begins, np.maximum(linear, logarithmic)
