"""A curve: one training's metric and split, built from the series that speak of it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from tb_ensemble_plugin.curves.evaluations import evaluations_in
from tb_ensemble_plugin.curves.series import Series
from tb_ensemble_plugin.curves.table import EMPTY, Table, pooled, stacked, tabulate
from tb_ensemble_plugin.curves.windows import windows_in
from tb_ensemble_plugin.logs.plain import lazy, plain_data
from tb_ensemble_plugin.names.metrics import Goal
from tb_ensemble_plugin.names.tags import Split
from tb_ensemble_plugin.reading.trace import Floats, Ints

Basis = Literal["evaluation", "epoch", "window", "final"]


@plain_data
class Curve:
    split: Split
    basis: Basis
    """What each row is."""
    series: tuple[Series, ...]
    """The batches first, if they were logged."""
    table: Table
    """`mean` is the framework's own figure for the row, or else the batches'; `min` and `max` are the batches'."""
    steps: Floats
    """How far the training had got at the end of each row."""
    epochs: Ints | None
    batch_mean: Floats | None = None
    """The batches' mean where it is not the figure; NaN elsewhere."""
    width: int | None = None
    """Of a window, in steps."""

    @property
    def batches(self) -> Series | None:
        """The series that holds the points behind the rows, if there is more to them than the rows show."""
        first = self.series[0]
        is_by_batch = self.split == "train" and (first.kind != "per_epoch" or not first.has_epochs)
        return first if is_by_batch or self.table.count.max() > len(first.ranks) else None

    @lazy
    def sound(self) -> NDArray[np.bool_]:
        """The rows that are finished and have only finite points."""
        return np.asarray(~self.table.partial & (self.table.nonfinite == 0) & np.isfinite(self.table.mean))

    def best_row(self, goal: Goal) -> int | None:
        rows = self.sound.nonzero()[0]
        means = self.table.mean[rows]
        return int(rows[means.argmin() if goal == "min" else means.argmax()]) if len(rows) else None

    def logged_step(self, row: int) -> int:
        """A pass of batches may count them on a counter that means nothing, so it goes by the training's step."""
        is_pass = self.split != "train" and self.table.first_step[row] != self.table.last_step[row]
        return int(self.steps[row] if is_pass else self.table.last_step[row])


def curve_of(series: Sequence[Series], width: Callable[[], int], finest: bool = False) -> Curve:
    """From the series of one metric and split. `finest` takes windows wherever they show more than the epochs do."""
    known = [one for one in series if one.has_epochs] or list(series)
    known.sort(key=lambda one: (one.kind == "per_epoch", one.name.pace != "batch", one.name.pace == "evaluation"))
    if known[0].split != "train":
        return _by_evaluation(known)
    if not known[0].has_epochs:
        return by_window(max(known, key=lambda one: len(one.lead.trace)), width())
    by_epoch, batches = _by_epoch(known), known[0]
    # A running mean that cannot be taken apart is right only at the end of its epoch.
    if (finest or len(by_epoch.table) < 2) and (batches.kind == "per_batch" or _can_be_taken_apart(batches)):
        windows = by_window(batches, width())
        if len(windows.table) > len(by_epoch.table) * (1 + finest):
            return windows
    return by_epoch


def final_curve(series: Series) -> Curve:
    """The one row of a final result. Its points are batches, or the same score from each rank."""
    whole = [tabulate(rank.trace, np.zeros(1, np.int64), np.array([0, len(rank.trace)])) for rank in series.ranks]
    table = pooled(whole)
    return Curve(series.split, "final", (series,), table, table.last_step.astype(np.float64), None)


def _can_be_taken_apart(series: Series) -> bool:
    return all(rank.single_batches is not None for rank in series.ranks)


def _column_by_number(table: Table, numbers: Sequence[Ints], columns: Sequence[NDArray[np.generic]]) -> Floats:
    """One column for the table's rows, from several that each cover some of them. The first to cover a row counts."""
    if len(columns[0]) == len(table):
        return columns[0].astype(np.float64)
    merged = np.zeros(len(table))
    for own, column in zip(numbers[::-1], columns[::-1], strict=True):
        merged[table.number.searchsorted(own)] = column
    return merged


def by_window(series: Series, width: int) -> Curve:
    tables, steps = zip(*(windows_in(rank, width) for rank in series.ranks), strict=True)
    table = pooled(tables)
    at = _column_by_number(table, [each.number for each in tables], steps)
    epochs = None
    if series.has_epochs and (placed := series.lead.epochs):
        epochs = placed.numbers.take(series.lead.training_steps(placed.bounds[1:] - 1).searchsorted(at), mode="clip")
    return Curve("train", "window", (series,), table, at, epochs, width=width)


def _by_epoch(series: list[Series]) -> Curve:
    batches = _band_of(series[0]) if series[0].kind != "per_epoch" else EMPTY
    table, batch_mean = _with_figures(batches, [one.table for one in series if one.kind == "per_epoch"])
    in_table = (one for one in series if one is series[0] or one.kind == "per_epoch")
    ranks = [(rank, rank.epochs) for one in in_table for rank in one.ranks if rank.epochs]
    ranks = ranks[:1] if len(ranks[0][1].numbers) == len(table) else ranks
    ends = [rank.training_steps(placed.bounds[1:] - 1) for rank, placed in ranks]
    steps = _column_by_number(table, [placed.numbers for _, placed in ranks], ends)
    return Curve("train", "epoch", tuple(series), table, steps, table.number, batch_mean)


def _by_evaluation(series: list[Series]) -> Curve:
    found = {one: [evaluations_in(rank) for rank in one.ranks] for one in series}
    tables = {one: pooled([each.table for each in ranks]) for one, ranks in found.items()}
    first = series[0]
    if len(series) > 1 and not all(one.has_epochs and len(tables[one]) == len(one.table) for one in series):
        # Rows of different series can be matched only by their epochs, so here one series must do.
        series = [max(series, key=lambda one: (len(tables[one]), one.name.pace != "batch"))]
        first = series[0]
    has_batches = len(series) > 1 and first.kind != "per_epoch"
    batches = _band_of(first, tables[first]) if has_batches or first.kind == "running_mean" else EMPTY
    table, batch_mean = _with_figures(batches, [tables[one] for one in series[bool(len(batches)) :]])
    rows = [each for one in series for each in found[one]]
    numbers = [each.table.number for each in rows]
    steps = _column_by_number(table, numbers, [each.steps for each in rows])
    epochs = None
    if first.has_epochs:
        epochs = _column_by_number(table, numbers, [e.epochs for e in rows if e.epochs is not None]).astype(np.int64)
    # A test that ran once came after the training. A validation that did may be the first of many.
    is_final = first.split == "test" and len(table) == 1
    return Curve(first.split, "final" if is_final else "evaluation", tuple(series), table, steps, epochs, batch_mean)


def _with_figures(batches: Table, figures: list[Table]) -> tuple[Table, Floats | None]:
    """The figures with the batches' band, and the batches' mean where it differs. Batches fill in for missing ones."""
    if len(figures) + bool(len(batches)) == 1:
        return figures[0] if figures else batches, None
    rows = stacked([*figures, batches])
    table = rows.take(np.unique(rows.number, return_index=True)[1])
    at, batch_mean = table.number.searchsorted(batches.number), np.full(len(table), np.nan)
    batch_mean[at] = np.where(np.isclose(batches.mean, table.mean[at], rtol=1e-5, atol=0), np.nan, batches.mean)
    table.min[at], table.max[at], table.count[at] = batches.min, batches.max, batches.count
    table.nonfinite[at] = np.maximum(table.nonfinite[at], batches.nonfinite)
    return table, batch_mean


def _band_of(series: Series, table: Table | None = None) -> Table:
    """The range of a running mean says nothing of its batches, so the band is of those, where they can be had."""
    table = series.table if table is None else table
    if series.kind != "running_mean":
        return table
    tables = [
        tabulate(rank.trace, rank.epochs.numbers, rank.epochs.bounds, rank.single_batches)
        for rank in series.ranks
        if rank.epochs and rank.single_batches is not None
    ]
    band = pooled(tables) if len(tables) == len(series.ranks) else EMPTY
    if len(band) != len(table):
        return replace(table, min=table.mean, max=table.mean)
    return replace(table, min=band.min, max=band.max)
