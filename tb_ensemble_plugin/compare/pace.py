"""How a running training stands against finished ones, as they stood at the same progress. Nothing is extrapolated."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

import numpy as np

from tb_ensemble_plugin.curves.curves import Curve
from tb_ensemble_plugin.names.metrics import Goal
from tb_ensemble_plugin.reading.trace import Floats, Ints

Unit = Literal["epoch", "step"]


class Path(NamedTuple):
    at: Floats
    """The progress of each score, ascending."""
    scores: Floats
    """Lower is better."""


class Pace(NamedTuple):
    behind: int
    of: int
    unit: Unit
    at: int

    def __str__(self) -> str:
        runs = f"{self.of:,} finished run{'s' * (self.of > 1)} at {self.unit} {self.at:,}"
        return f"behind {self.behind:,} of {runs}" if self.behind else f"behind none of {runs}"


def paces(running: Sequence[Curve], finished: Sequence[Curve], goal: Goal) -> list[Pace | None]:
    """By epoch where a run has one score in each, since another batch size takes other steps. Otherwise by step."""
    found: list[Pace | None] = [None] * len(running)
    units: tuple[Unit, ...] = ("epoch", "step")
    for unit in units:
        waiting = (place for place, one in enumerate(running) if found[place] is None)
        own = {place: path for place in waiting if (path := _path(running[place], unit, goal))}
        own = {place: path for place, path in own.items() if unit == "step" or (np.diff(path.at) > 0).all()}
        others = filter(None, (_path(one, unit, goal) for one in finished)) if own else ()
        for place, behind, of in zip(own, *counts_ahead(list(own.values()), others), strict=True):
            found[place] = Pace(int(behind), int(of), unit, int(own[place].at[-1])) if of else None
    return found


def counts_ahead(running: Sequence[Path], finished: Iterable[Path]) -> tuple[Ints, Ints]:
    """For each running one: how many had a better score by then, and how many came that far and had any."""
    now, best = np.array([one.at[-1] for one in running]), np.array([one.scores.min() for one in running])
    ahead, counted = np.zeros((2, len(running)), np.int64)
    for other in finished:
        rows = other.at.searchsorted(now, "right") - 1
        counts = (rows >= 0) & (other.at[-1] >= now)
        counted += counts
        ahead += counts & (np.minimum.accumulate(other.scores)[rows] < best)
    return ahead, counted


def _path(curve: Curve, unit: Unit, goal: Goal) -> Path | None:
    at = curve.steps if unit == "step" else curve.epochs
    if at is None or curve.basis == "final" or not curve.sound.any():
        return None
    scores = curve.table.mean[curve.sound]
    return Path(np.maximum.accumulate(at[curve.sound]).astype(np.float64), scores if goal == "min" else -scores)
