"""Trainings that are repeats of each other, and their mean curve."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from tb_ensemble_plugin.curves.aggregate.curves import Curve
from tb_ensemble_plugin.curves.aggregate.windows import window_numbers
from tb_ensemble_plugin.curves.model import Experiment
from tb_ensemble_plugin.curves.timeline import Floats, Ints
from tb_ensemble_plugin.curves.trainings.run_names import REPEAT


class Spread(NamedTuple):
    at: int
    """An epoch or a step."""
    n: int
    mean: float
    std: float | None


def group_name(experiment: str) -> str:
    return REPEAT.sub(r"\1*", experiment)


def groups_of(experiments: Iterable[Experiment]) -> dict[str, str]:
    """For each experiment, the name that it shares with its repeats."""
    return {one.name: group_name(one.family or one.name) for one in experiments}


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
    return _spreads(
        [(window_numbers(at, size), at, c.table.mean[c.sound]) for c, at in zip(curves, steps, strict=True)]
    )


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
