"""Batches that stand far above what came just before them.

Each is judged against the batches before it, so a loss that starts high and falls has none. The noise of a loss is
skewed, and that of a nearly trained model very much so; a spike must therefore stand out on a linear scale and on a
logarithmic one.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tb_ensemble_plugin.curves.axes import Moment, moment_at
from tb_ensemble_plugin.curves.batches import plotted_values
from tb_ensemble_plugin.curves.series import Series
from tb_ensemble_plugin.names.metrics import goal_of
from tb_ensemble_plugin.reading.trace import Floats, Ints, Values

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
    for rank in series.ranks:
        values, holds = plotted_values(rank)
        if holds != "running_mean":  # That jumps whenever it begins again.
            indices = _peaks(values)
            found += [(float(values[index]), rank, index) for index in indices]
    highest = sorted(found, key=lambda spike: -spike[0])[:MOST_SPIKES]
    return [
        Spike(moment_at(rank, index), int(rank.trace.steps[index]), value)
        for value, rank, index in sorted(highest, key=lambda spike: spike[2])
    ]


def _peaks(all_values: Values) -> list[int]:
    """The highest point of each burst."""
    finite = np.isfinite(all_values)
    values = all_values if finite.all() else all_values[finite]
    if len(values) <= _SHORTEST_WINDOW:
        return []
    begins, bars = _bars(values)
    above = (values[begins[0] :] > bars.repeat(np.diff(begins, append=len(values)))).nonzero()[0] + begins[0]
    if not len(above):
        return []
    places, bursts = finite.nonzero()[0], np.split(above, np.flatnonzero(np.diff(above) > _AFTERSHOCKS) + 1)
    return [int(places[burst[np.argmax(values[burst])]]) for burst in bursts]


def _bars(values: Values) -> tuple[Ints, Floats]:
    """The points from which each bar holds, and its height. Early in a series, the windows are shorter."""
    early = range(_SHORTEST_WINDOW, min(_WINDOW, len(values)), _SHORTEST_WINDOW)
    levels = [np.sort(values[:end])[[end // 2, -2 if end < 40 else end * 9 // 10]][None] for end in early]
    if len(values) > _WINDOW:
        windows = sliding_window_view(values[:-1], _WINDOW)[::_HOP]
        levels.append(np.sort(windows, axis=1)[:, [_WINDOW // 2, _WINDOW * 9 // 10]])
    median, high = np.concatenate(levels).astype(np.float64).T
    begins = np.concatenate([early, np.arange(_WINDOW, len(values), _HOP)])
    with np.errstate(all="ignore"):
        # A short window may be calm by chance, so it asks for more.
        caution = np.sqrt(_WINDOW / np.minimum(begins, _WINDOW)) ** 0.5
        linear = np.maximum(
            median + caution * _LINEAR_HEIGHT * (high - median), median + (_LEAST_RATIO - 1) * np.abs(median)
        )
        logarithmic = np.where(median > 0, median * (high / median) ** (caution * _LOG_HEIGHT), -np.inf)
    return begins, np.maximum(linear, logarithmic)
