"""What the loss says at a break in the log: whether a new model begins there, or the same one goes on."""

from __future__ import annotations

import math

import numpy as np

from tb_ensemble_plugin.reading.trace import Trace, Values, falls_in, gains_in

UNTRAINED = 0.75
"""The share of its fall that a loss gives back where a new model begins."""

_FEWEST_POINTS, _FEWEST_TO_STAND_ALONE = 4, 16
_FALL_OVER_NOISE = 6
_POINTS_FOR_NOISE = 256
_SECOND_DIFFERENCE_OVER_NOISE = 1.65
"""The median size of the second difference of normal noise, in standard deviations."""
_STAYS_WITHIN = (-0.25, 0.125)
_TREND_OVER_CHANCE = 3.3


def noise_of(values: Values) -> float:
    """The standard deviation around a smooth trend."""
    return median_of(np.abs(gains_in(gains_in(values)))) / _SECOND_DIFFERENCE_OVER_NOISE


def median_of(values: Values) -> float:
    """NaN if any is."""
    ordered, half = np.sort(values), len(values) // 2
    return math.nan if math.isnan(ordered.item(-1)) else float(ordered.item(half) + ordered.item(~half)) / 2


def _start_of(values: Values, like: Values) -> float:
    """A loss falls fastest at first, so few points stand for its start."""
    return median_of(values[: min(max(len(like) // 10, 1), 5)])


def _end_of(values: Values) -> float:
    return median_of(values[-min(max(len(values) // 10, 1), 50) :])


def clearly_falls(values: Values) -> bool:
    if len(values) < _FEWEST_POINTS:
        return False
    if not (fall := _start_of(values, values) - _end_of(values)) > 0:
        return False
    # A few points of noise may lie on a line by chance, but seldom also fall at nearly every one.
    is_steady = len(values) >= _FEWEST_TO_STAND_ALONE or len(falls_in(values)) >= 0.6 * (len(values) - 1)
    return is_steady and fall > _FALL_OVER_NOISE * noise_of(values[-_POINTS_FOR_NOISE:])


def given_back(before: Values, after: Values) -> float | None:
    """How much of its fall the loss gives back: 1 for a new model, and 0 for the same. None if it had not fallen."""
    if not len(after) or not clearly_falls(before):
        return None
    began, ended = _start_of(before, before), _end_of(before)
    share = (_start_of(after, before) - ended) / (began - ended)
    return share if math.isfinite(share) else None


def is_confirmed(before: Values, after: Values) -> bool:
    """A short fall may be chance, unless the next one is like it."""
    return len(before) >= _FEWEST_TO_STAND_ALONE or clearly_falls(after)


def goes_on(before: Values, after: Values) -> bool:
    """A better model may begin where a worse one ended, but then it falls further than that one did."""
    share = given_back(before, after)
    if share is None or not _STAYS_WITHIN[0] < share < _STAYS_WITHIN[1]:
        return False
    later = after[: len(before)]
    return not _start_of(later, before) - _end_of(later) > (_start_of(before, before) - _end_of(before)) / 2


def as_loss(trace: Trace) -> Values:
    """Its values, with lower as better. Empty if its name does not say which way that is."""
    goal = trace.tag.goal
    return trace.values if goal == "min" else -trace.values if goal else trace.values[:0]


def has_a_trend(values: Values) -> bool:
    """Whether their ranks follow their order more than chance would have it."""
    ranks = np.argsort(np.argsort(values))
    is_varied = 2 * len(np.unique(values)) > min(len(values), 20)
    return (
        is_varied
        and abs(np.corrcoef(ranks, np.arange(len(ranks)))[0, 1]) * math.sqrt(len(ranks) - 1) > _TREND_OVER_CHANCE
    )
