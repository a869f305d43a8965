"""The mean and the spread of a group. frontend/src/compare/meanCurve.ts is the twin of its mean curve."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from tb_ensemble_plugin.compare.standings import finite
from tb_ensemble_plugin.curves.curves import Curve
from tb_ensemble_plugin.curves.windows import window_numbers
from tb_ensemble_plugin.reading.trace import Floats, Ints


class Spread(NamedTuple):
    at: int
    """An epoch or a step."""
    n: int
    mean: float
    std: float | None


def mean_and_std(maybe: Sequence[float | None]) -> tuple[float | None, float | None]:
    """Of the values that are there. The deviation is the sample's."""
    values = [value for value in maybe if value is not None]
    if len(set(values)) < 2:  # Equal values have no spread at all, whatever their sum rounds to.
        return values[0] if values else None, 0.0 if len(values) > 1 else None
    mean = math.fsum(value / len(values) for value in values)
    return mean, finite(math.hypot(*(value - mean for value in values)) / math.sqrt(len(values) - 1))


def by_epoch(curves: Sequence[Curve]) -> list[Spread]:
    """Over the runs that have a finished and finite row in the epoch."""
    known = [
        (curve, curve.epochs) for curve in curves if curve.epochs is not None and curve.basis in ("epoch", "evaluation")
    ]
    return _spreads([(epochs[c.sound], epochs[c.sound], c.table.mean[c.sound]) for c, epochs in known])


def by_step(curves: Sequence[Curve], width: Callable[[], int]) -> list[Spread]:
    """By window, where the epochs do not say all. Each stands at the last step that a run has in it."""
    curves = [curve for curve in curves if curve.basis != "final"]
    if all(curve.epochs is not None and (curve.epochs[1:] > curve.epochs[:-1]).all() for curve in curves):
        return []
    steps, size = [curve.steps[curve.sound] for curve in curves], width()
    runs = [
        (window_numbers(at, size), at, c.table.mean[c.sound]) for c, at in zip(curves, steps, strict=True) if len(at)
    ]
    if not runs:
        return []
    numbers, row = np.unique(np.concatenate([own for own, _, _ in runs]), return_inverse=True)
    places = np.full(len(numbers), -np.inf)
    np.maximum.at(places, row, np.concatenate([at for _, at, _ in runs]))
    return _spreads([_filled(*run, numbers, places) for run in runs])


def _filled(own: Ints, at: Floats, values: Floats, numbers: Ints, places: Floats) -> tuple[Ints, Floats, Floats]:
    """Seeds may share no step, as where episodes end. Between its own rows, a run lies on a straight line."""
    lacking = ~np.isin(numbers, own) & (places > at[0]) & (places < at[-1])
    if not lacking.any() or (at[1:] < at[:-1]).any():
        return own, at, values
    more = (numbers[lacking], places[lacking], np.interp(places[lacking], at, values))
    order = np.argsort(np.append(own, more[0]), kind="stable")
    return np.append(own, more[0])[order], np.append(at, more[1])[order], np.append(values, more[2])[order]


def _spreads(runs: Sequence[tuple[Ints, Ints | Floats, Floats]]) -> list[Spread]:
    """From each run's numbers, places and values. Of a run's rows with one number, the last counts."""
    if not runs:
        return []
    lasts = [np.append(numbers[1:] != numbers[:-1], True)[: len(numbers)] for numbers, _, _ in runs]
    numbers, places, values = (
        np.concatenate([run[column][last] for run, last in zip(runs, lasts, strict=True)]) for column in range(3)
    )
    _, row, counts = np.unique(numbers, return_inverse=True, return_counts=True)
    at = np.full(len(counts), -np.inf)
    np.maximum.at(at, row, places)
    with np.errstate(all="ignore"):
        means = np.bincount(row, values / counts[row], len(counts))
        stds = np.sqrt(np.bincount(row, (values - means[row]) ** 2, len(counts)) / (counts - 1))
    columns = zip(at.tolist(), counts.tolist(), means.tolist(), stds.tolist(), np.isfinite(stds).tolist(), strict=True)
    return [Spread(int(place), n, mean, std if has_std else None) for place, n, mean, std, has_std in columns]
