"""The points inside the epochs."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

import numpy as np

from tb_ensemble_plugin.curves.aggregate.running_means import single_batches
from tb_ensemble_plugin.curves.model import Series
from tb_ensemble_plugin.curves.timeline import Floats, Ints


@dataclass(frozen=True, eq=False)
class Batches:
    x: Floats
    """Ascending: the epoch plus the share of it that is done, or the step where boundaries are unknown."""
    steps: Ints
    values: Floats
    wall_times: Floats
    holds: Literal["raw", "running_mean", "recovered"]

    def take(self, index: slice | Ints) -> Batches:
        return Batches(self.x[index], self.steps[index], self.values[index], self.wall_times[index], self.holds)

    def between(self, low: float, high: float) -> Batches:
        return self.take(slice(self.x.searchsorted(low), self.x.searchsorted(high, "right")))

    def thinned(self, limit: int) -> Batches:
        """At most `limit` points. Each stretch keeps its lowest, its highest and its first non-finite point."""
        count = len(self.x)
        if count <= limit:
            return self
        finite = np.isfinite(self.values)
        stretches = max((limit - 2) // (2 if finite.all() else 3), 1)
        width = -(-count // stretches)
        kept = [np.array([0, count - 1])]
        for keys in (
            np.where(finite, self.values, np.inf),
            np.where(finite, -self.values, np.inf),
            *[finite] * (not finite.all()),
        ):
            rows = np.pad(keys, (0, -count % width), mode="edge").reshape(-1, width)
            kept.append(rows.argmin(axis=1) + np.arange(len(rows)) * width)
        return self.take(np.unique(np.concatenate(kept)))


def batches_by_rank(series: Series) -> list[Batches]:
    """In the order in which they were written."""
    if not series.labelled:
        return [
            Batches(
                trace.steps.astype(np.float64), trace.steps, trace.values.astype(np.float64), trace.wall_times, "raw"
            )
            for trace in series.traces
        ]
    found = []
    for part in series.labelled:
        trace, counts = part.trace, part.counts
        done = (np.arange(len(trace)) - np.repeat(part.bounds[:-1], counts)) / np.repeat(counts, counts)
        recovered = single_batches(part) if series.kind == "running_mean" else None
        values = trace.values.astype(np.float64) if recovered is None else recovered
        holds: Literal["raw", "running_mean", "recovered"] = (
            "raw" if series.kind != "running_mean" else "running_mean" if recovered is None else "recovered"
        )
        found.append(Batches(np.repeat(part.epochs, counts) + done, trace.steps, values, trace.wall_times, holds))
    return found


def batches_of(series: Series) -> Batches:
    ranks = batches_by_rank(series)
    x, steps, values, times = (
        np.concatenate([getattr(rank, name) for rank in ranks]) for name in ("x", "steps", "values", "wall_times")
    )
    joined = Batches(x, steps, values, times, ranks[0].holds)
    return joined if (x[1:] >= x[:-1]).all() else joined.take(np.argsort(x, kind="stable"))
