"""The points inside the rows of a curve."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from tb_ensemble_plugin.curves.rank_series import RankSeries
from tb_ensemble_plugin.curves.series import Series
from tb_ensemble_plugin.reading.trace import Floats, Ints, Values

Holds = Literal["raw", "running_mean", "recovered"]


@dataclass(frozen=True, eq=False)
class Batches:
    x: Floats
    """Ascending: the epoch plus the share of it that is done, or the training step."""
    training_steps: Floats
    steps: Ints
    """As they were logged."""
    values: Floats
    holds: Holds

    def take(self, index: slice | Ints) -> Batches:
        return Batches(self.x[index], self.training_steps[index], self.steps[index], self.values[index], self.holds)

    def between(self, low: float, high: float) -> Batches:
        return self.take(slice(self.x.searchsorted(low), self.x.searchsorted(high, "right")))

    def thinned(self, limit: int) -> Batches:
        return self if len(self.x) <= limit else self.take(extremes_of(self.values, limit))


def extremes_of(values: Floats, limit: int) -> Ints:
    """The indices of at most `limit` values: of each span its lowest, its highest and its first that is not finite."""
    count, finite = len(values), np.isfinite(values)
    spans = max((limit - 2) // (2 if finite.all() else 3), 1)
    width = -(-count // spans)
    kept = [np.array([0, count - 1])]
    for keys in (np.where(finite, values, np.inf), np.where(finite, -values, np.inf), *[finite] * (not finite.all())):
        rows = np.pad(keys, (0, -count % width), mode="edge").reshape(-1, width)
        kept.append(rows.argmin(axis=1) + np.arange(len(rows)) * width)
    return np.unique(np.concatenate(kept))


def plotted_values(rank: RankSeries) -> tuple[Values, Holds]:
    """The single batches, wherever they can be had."""
    if rank.single_batches is not None:
        return rank.single_batches, "recovered"
    return rank.trace.values, "running_mean" if rank.kind == "running_mean" else "raw"


def batches_by_rank(series: Series, by_step: bool) -> Iterator[Batches]:
    """In the order in which they were written. A series with no epochs is always by step."""
    for rank in series.ranks:
        x = training_steps = rank.training_steps(slice(None))
        if rank.epochs and series.has_epochs and not by_step:
            epochs, begins, counts = rank.epochs.numbers, rank.epochs.bounds[:-1], rank.epochs.counts
            done = (np.arange(len(rank.trace)) - np.repeat(begins, counts)) / np.repeat(counts, counts)
            x = np.repeat(epochs, counts) + done
        values, holds = plotted_values(rank)
        yield Batches(x, training_steps, rank.trace.steps, values.astype(np.float64), holds)


def batches_of(series: Series, by_step: bool = False) -> Batches:
    ranks = list(batches_by_rank(series, by_step))
    x, training_steps, steps, values = (
        np.concatenate([getattr(rank, name) for rank in ranks]) for name in ("x", "training_steps", "steps", "values")
    )
    joined = Batches(x, training_steps, steps, values, ranks[0].holds)
    return joined if (x[1:] >= x[:-1]).all() else joined.take(np.argsort(x, kind="stable"))
