"""How one training did by one metric. The command's leaderboard and the tab's are both made of these."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass

from tb_ensemble_plugin.curves.curves import Curve
from tb_ensemble_plugin.curves.findings.best import gap_at
from tb_ensemble_plugin.names.metrics import Goal
from tb_ensemble_plugin.names.tags import Split


@dataclass(frozen=True)
class Standing:
    curve: Curve | None = None
    row: int | None = None
    """The curve's best."""
    best: float | None = None
    best_epoch: int | None = None
    best_step: int | None = None
    last: float | None = None
    gap: float | None = None

    @property
    def logged_epoch(self) -> int | None:
        """The best epoch as the logs number it, where that differs."""
        if self.curve is None or self.best_epoch is None:
            return None
        first = self.curve.series[0].lead.reading.counts_from
        return self.best_epoch + first if first else None

    @property
    def diverged(self) -> bool:
        """Whether it ends in NaN or infinity."""
        return self.curve is not None and self.last is None

    @property
    def failed(self) -> bool:
        """Whether it never had a finite value to be ranked by."""
        return self.diverged and self.best is None


def standing_by(curves: Mapping[Split, Curve], split: Split, goal: Goal) -> Standing:
    curve, train = curves.get(split), curves.get("train") if split != "train" else None
    if curve is None:
        return Standing()
    table, row = curve.table, curve.best_row(goal)
    # An unfinished epoch still shows where training stands. A few points of a window or of a pass do not.
    is_fragment = curve.basis != "epoch" and table.partial[-1] and len(table) > 1
    last = finite(table.mean[-2 if is_fragment else -1])
    if row is None:
        return Standing(curve, last=last)
    epoch = None if curve.epochs is None or curve.basis == "final" else int(curve.epochs[row])
    gap = None if train is None else gap_at(row, curve, train)
    return Standing(curve, row, float(table.mean[row]), epoch, curve.logged_step(row), last, gap)


def finite(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None


def why_unranked(standing: Standing, metric: str | None, split: Split) -> str | None:
    if standing.curve is None:
        return f"it has no {split} {metric}"
    unit = "value" if standing.curve.basis == "final" else standing.curve.basis
    return f"its {split} {metric} has no {unit} that is finished and finite" if standing.best is None else None


def value_beside(standing: Standing, other: Curve | None) -> float | None:
    """Another metric's value where the best was: of the same evaluation, or else of the same epoch."""
    curve, row = standing.curve, standing.row
    if curve is None or row is None or other is None or (other.basis == "final") != (curve.basis == "final"):
        return None
    rows = (other.steps == curve.steps[row]).nonzero()[0]
    if not len(rows) and other.epochs is not None and standing.best_epoch is not None and other.basis != "window":
        rows = (other.epochs == standing.best_epoch).nonzero()[0]
    return float(other.table.mean[rows[0]]) if len(rows) == 1 and other.sound[rows[0]] else None
