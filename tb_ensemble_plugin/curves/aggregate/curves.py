"""A curve: one experiment's metric and split, built from the series that speak of it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from tb_ensemble_plugin.curves.aggregate.running_means import single_batches
from tb_ensemble_plugin.curves.aggregate.table import EMPTY, Table, pooled, stacked, tabulate
from tb_ensemble_plugin.curves.model import Series
from tb_ensemble_plugin.curves.names import SPLITS, Goal, Split
from tb_ensemble_plugin.curves.timeline import Floats


@dataclass(frozen=True, eq=False)
class Curve:
    metric: str
    split: Split
    sources: tuple[Series, ...]
    """The batches first, if they were logged."""
    table: Table
    """`mean` is the framework's own figure for the epoch, or else the batches'; `min` and `max` are the batches'."""
    batch_mean: Floats
    """The batches' mean where it is not the figure; NaN elsewhere."""

    @property
    def batches(self) -> Series | None:
        return self.sources[0] if self.sources[0].kind != "per_epoch" else None

    @property
    def sound(self) -> NDArray[np.bool_]:
        """The epochs that are finished and have only finite points."""
        return np.asarray(~self.table.partial & (self.table.nonfinite == 0) & np.isfinite(self.table.mean))

    def best_row(self, goal: Goal) -> int | None:
        rows = np.flatnonzero(self.sound)
        return int(rows[np.argmin(self.table.mean[rows] * (1 if goal == "min" else -1))]) if len(rows) else None


def curves_of(series: Sequence[Series]) -> dict[Split, Curve]:
    """From the series of one metric."""
    return {split: _curve(found) for split in SPLITS if (found := [one for one in series if one.split == split])}


def judged_split(splits: Iterable[Split]) -> Split:
    """The split to judge by. Many a loop calls its validation `test`."""
    present = set(splits)
    return "validation" if "validation" in present else "test" if "test" in present else "train"


def splits_with_curves(curves: Iterable[Curve]) -> list[Split]:
    """A test figure that was logged once is a final result, and no curve."""
    return [curve.split for curve in curves if curve.split != "test" or len(curve.table) > 1]


def _curve(series: list[Series]) -> Curve:
    known = [one for one in series if len(one.table)] or series
    sources = sorted(
        known, key=lambda one: (one.kind == "per_epoch", one.name.pace != "epoch", one.name.pace == "evaluation")
    )
    first = sources[0]
    batches = _batch_table(first) if first.kind != "per_epoch" else EMPTY
    figures = [one.table for one in sources if one.kind == "per_epoch"]
    table = batches
    if figures:
        rows = stacked([*figures, batches]) if len(sources) > 1 else figures[0]
        table = rows.take(np.unique(rows.epoch, return_index=True)[1])
    batch_mean = np.full(len(table), np.nan)
    if figures and len(batches):
        at = table.epoch.searchsorted(batches.epoch)
        batch_mean[at] = np.where(np.isclose(batches.mean, table.mean[at], rtol=1e-5, atol=0), np.nan, batches.mean)
        table.min[at], table.max[at], table.count[at] = batches.min, batches.max, batches.count
        table.nonfinite[at] = np.maximum(table.nonfinite[at], batches.nonfinite)
    return Curve(first.metric, first.split, tuple(sources), table, batch_mean)


def _batch_table(series: Series) -> Table:
    """The range of a running mean says nothing of its batches, so the band is of those, where they can be had."""
    if series.kind != "running_mean" or not series.labelled:
        return series.table
    tables = [tabulate(part, None, values) for part in series.labelled if (values := single_batches(part)) is not None]
    if len(tables) < len(series.labelled):
        return replace(series.table, min=series.table.mean, max=series.table.mean)
    band = pooled(tables)
    return replace(series.table, min=band.min, max=band.max)
