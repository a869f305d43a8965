"""One row of statistics for each epoch, as columns."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import fields, replace
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tb_ensemble_plugin.curves.aggregate.bundles import Bundle
from tb_ensemble_plugin.curves.boundaries.labels import MAX_EPOCH, Labelled
from tb_ensemble_plugin.curves.timeline import Floats, Ints
from tb_ensemble_plugin.logs.plain import plain_data


@plain_data
class Table:
    """`mean`, `min` and `max` are over an epoch's finite points, and NaN where it has none."""

    epoch: Ints
    mean: Floats
    min: Floats
    max: Floats
    weight: Floats
    """What the mean is over: the number of finite points, or their batch sizes."""
    count: Ints
    nonfinite: Ints
    first_step: Ints
    last_step: Ints
    end_time: Floats
    partial: NDArray[np.bool_]

    def __len__(self) -> int:
        return len(self.epoch)

    def take(self, rows: slice | NDArray[Any]) -> Table:
        return Table(*[getattr(self, name)[rows] for name in _COLUMNS])


_COLUMNS = tuple(column.name for column in fields(Table))


@plain_data
class Rows:
    """One series' part of a bundle's table. Cutting out thousands of them would take longer than the statistics did."""

    whole: Table
    span: slice | None = None

    def table(self) -> Table:
        return self.whole if self.span is None else self.whole.take(self.span)


def stacked(tables: Sequence[Table]) -> Table:
    """All rows by epoch; those of one epoch stay in the tables' order."""
    joined = Table(*(np.concatenate([getattr(table, name) for table in tables]) for name in _COLUMNS))
    return joined.take(np.argsort(joined.epoch, kind="stable"))


_INTS, _FLOATS = np.zeros(0, np.int64), np.zeros(0)
EMPTY = Table(_INTS, _FLOATS, _FLOATS, _FLOATS, _FLOATS, _INTS, _INTS, _INTS, _INTS, _FLOATS, np.zeros(0, bool))


def tabulate(labelled: Labelled, open_epoch: Ints | None, values: NDArray[Any] | None = None) -> Table:
    trace, begins, lasts, counts = labelled.trace, labelled.bounds[:-1], labelled.bounds[1:] - 1, labelled.counts
    if not len(trace):
        return EMPTY
    values = trace.values if values is None else values
    with np.errstate(all="ignore"):
        low, high = np.minimum.reduceat(values, begins), np.maximum.reduceat(values, begins)
        nonfinite, weights = np.zeros(len(begins), np.int64), trace.sizes
        if not np.isfinite(high - low).all():
            finite = np.isfinite(values)
            nonfinite = counts - np.add.reduceat(finite, begins, dtype=np.int64)
            low, high = (extreme.reduceat(np.where(finite, values, np.nan), begins) for extreme in (np.fmin, np.fmax))
            values, weights = np.where(finite, values, 0), finite if weights is None else weights * finite
        weight = counts.astype(np.float64) if weights is None else np.add.reduceat(weights, begins, dtype=np.float64)
        terms = values if weights is None else values.astype(np.float64) * weights
        mean = np.add.reduceat(terms, begins, dtype=np.float64) / weight
        if np.isinf(mean).any():  # Finite doubles whose sum is not.
            mean = np.where(np.isinf(mean), np.add.reduceat(terms / np.repeat(weight, counts), begins), mean)
    partial = np.zeros(len(begins), bool) if open_epoch is None else labelled.epochs >= open_epoch
    columns = (low.astype(np.float64), high.astype(np.float64), weight, counts, nonfinite)
    return Table(
        labelled.epochs, mean, *columns, trace.steps[begins], trace.steps[lasts], trace.wall_times[lasts], partial
    )


def tabulate_each(bundle: Bundle, open_epochs: Sequence[int | None]) -> list[Rows]:
    """Those of each member, whose epochs from its open one on are partial."""
    firsts_open = np.array([MAX_EPOCH if epoch is None else max(min(epoch, MAX_EPOCH), 0) for epoch in open_epochs])
    whole = tabulate(bundle.joined, np.repeat(firsts_open, np.diff(bundle.rows)))
    return [Rows(whole, slice(begin, end)) for begin, end in pairwise(bundle.rows.tolist())]


def pooled(tables: Sequence[Table]) -> Table:
    """The statistics of all the tables' points together."""
    if len(tables) == 1:
        return tables[0]
    rows = stacked(tables)
    if not len(rows):
        return rows
    begins = np.unique(rows.epoch, return_index=True)[1]
    weight = np.add.reduceat(rows.weight, begins)
    with np.errstate(all="ignore"):
        shares = rows.weight / np.repeat(weight, np.diff(begins, append=len(rows)))
        mean = np.add.reduceat(np.where(rows.weight > 0, rows.mean * shares, 0), begins)
    table = Table(
        rows.epoch[begins],
        np.where(weight > 0, mean, np.nan),
        np.fmin.reduceat(rows.min, begins),
        np.fmax.reduceat(rows.max, begins),
        weight,
        np.add.reduceat(rows.count, begins),
        np.add.reduceat(rows.nonfinite, begins),
        np.minimum.reduceat(rows.first_step, begins),
        np.maximum.reduceat(rows.last_step, begins),
        np.maximum.reduceat(rows.end_time, begins),
        np.logical_or.reduceat(rows.partial, begins),
    )
    # An epoch is not over until the slowest rank has reached it; one far behind has left for good.
    behind = [int(other.epoch[-1]) for other in tables if len(other) and other.epoch[-1] == table.epoch[-1] - 1]
    return replace(table, partial=table.partial | (table.epoch > min(behind))) if behind else table
