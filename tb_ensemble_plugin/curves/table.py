"""Statistics of consecutive points: one row for each epoch, window or evaluation."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import fields, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tb_ensemble_plugin.logs.plain import plain_data
from tb_ensemble_plugin.reading.trace import Floats, Ints, Trace, Values


@plain_data
class Table:
    """`mean`, `min` and `max` are over a row's finite points, and NaN where it has none."""

    number: Ints
    """Ascending: which epoch, window or evaluation the row is. Rows of several ranks are matched by it."""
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
        return len(self.number)

    def take(self, rows: slice | NDArray[Any]) -> Table:
        return Table(*[getattr(self, name)[rows] for name in _COLUMNS])


_COLUMNS = tuple(column.name for column in fields(Table))
_INTS, _FLOATS = np.zeros(0, np.int64), np.zeros(0)
EMPTY = Table(_INTS, _FLOATS, _FLOATS, _FLOATS, _FLOATS, _INTS, _INTS, _INTS, _INTS, _FLOATS, np.zeros(0, bool))


def stacked(tables: Sequence[Table]) -> Table:
    """All rows by number; those of one number stay in the tables' order."""
    joined = Table(*(np.concatenate([getattr(table, name) for table in tables]) for name in _COLUMNS))
    return joined.take(np.argsort(joined.number, kind="stable"))


def tabulate(trace: Trace, numbers: Ints, bounds: Ints, values: Values | None = None) -> Table:
    """Row `numbers[i]` is of the points from `bounds[i]` up to the next. `values` replace the trace's own."""
    values, sizes, begins = trace.values if values is None else values, trace.sizes, bounds[:-1]
    counts, nonfinite, partial = bounds[1:] - begins, np.zeros(len(begins), np.int64), np.zeros(len(begins), bool)
    steps, times = trace.steps, trace.wall_times
    if len(begins) == len(values) and sizes is None and _all_finite(values):
        each = values.astype(np.float64)
        return Table(
            numbers, each, each, each, counts.astype(np.float64), counts, nonfinite, steps, steps, times, partial
        )
    with np.errstate(all="ignore"):
        low, high = np.minimum.reduceat(values, begins), np.maximum.reduceat(values, begins)
        weights: NDArray[Any] | None = sizes
        if not _all_finite(high - low):
            finite = np.isfinite(values)
            nonfinite = counts - np.add.reduceat(finite, begins, dtype=np.int64)
            low, high = (extreme.reduceat(np.where(finite, values, np.nan), begins) for extreme in (np.fmin, np.fmax))
            values, weights = np.where(finite, values, 0), finite if weights is None else weights * finite
        weight = counts.astype(np.float64) if weights is None else np.add.reduceat(weights, begins, dtype=np.float64)
        terms = values if weights is None else values.astype(np.float64) * weights
        mean = np.add.reduceat(terms.astype(np.float64, copy=False), begins) / weight
        if terms.dtype == np.float64 and np.isinf(mean).any():  # Finite doubles whose sum is not.
            mean = np.where(np.isinf(mean), np.add.reduceat(terms / np.repeat(weight, counts), begins), mean)
    lasts, extremes = bounds[1:] - 1, (low.astype(np.float64), high.astype(np.float64))
    return Table(
        numbers, mean, *extremes, weight, counts, nonfinite, steps[begins], steps[lasts], times[lasts], partial
    )


def _all_finite(values: Values) -> bool:
    """For the short columns of a sweep, counting is several times as fast as `all`."""
    return bool(np.count_nonzero(np.isfinite(values)) == len(values))


def with_last_partial(table: Table) -> Table:
    return replace(table, partial=np.append(table.partial[:-1], True))


def pooled(tables: Sequence[Table]) -> Table:
    """The statistics of all the tables' points together."""
    if len(tables) == 1:
        return tables[0]
    rows = stacked(tables)
    if not len(rows):
        return rows
    begins = np.unique(rows.number, return_index=True)[1]
    weight = np.add.reduceat(rows.weight, begins)
    with np.errstate(all="ignore"):
        shares = rows.weight / np.repeat(weight, np.diff(begins, append=len(rows)))
        mean = np.add.reduceat(np.where(rows.weight > 0, rows.mean * shares, 0), begins)
    table = Table(
        rows.number[begins],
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
    # A row is not over until the slowest rank has reached it; one far behind has left for good.
    behind = [int(other.number[-1]) for other in tables if len(other) and other.number[-1] == table.number[-1] - 1]
    return replace(table, partial=table.partial | (table.number > min(behind))) if behind else table
