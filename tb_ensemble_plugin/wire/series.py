"""A series by epoch, as `tb-ensemble epochs` gives it."""

from __future__ import annotations

from typing import Any

from tb_ensemble_plugin.curves.curves import final_curve
from tb_ensemble_plugin.curves.series import Series
from tb_ensemble_plugin.wire.columns import Json, column
from tb_ensemble_plugin.wire.types import series as wire


def _epoch_columns(series: Series) -> list[list[Any]]:
    """In the order of `wire.Epoch`'s fields."""
    table = series.table
    means = column(table.mean)
    figures = [means, *[means if each is table.mean else column(each) for each in (table.min, table.max)]]
    counts = (table.count, table.nonfinite, table.first_step, table.last_step, table.partial)
    return [table.number.tolist(), *figures, *[each.tolist() for each in counts]]


def epochs_json(series: Series) -> list[Json]:
    """For JSON and CSV, which would take twice as long for 100,000 epochs if each were made an object first."""
    return [
        {
            "epoch": epoch,
            "mean": mean,
            "min": low,
            "max": high,
            "count": count,
            "nonfinite": nonfinite,
            "first_step": first,
            "last_step": last,
            "partial": partial,
        }
        for epoch, mean, low, high, count, nonfinite, first, last, partial in zip(*_epoch_columns(series), strict=True)
    ]


def series_json(series: Series, with_epochs: bool = True) -> wire.Series:
    return wire.Series(
        run=series.run,
        tag=series.tag,
        metric=series.metric,
        split=series.split,
        kind=series.kind,
        boundaries=series.boundaries,
        runs=list(series.runs),
        weighted=series.weighted,
        evidence=series.evidence,
        caveat=series.caveat.says if series.caveat else None,
        final=column(final_curve(series).table.mean)[0] if series.final_by else None,
        epochs=list(map(wire.Epoch, *_epoch_columns(series))) if with_epochs else [],
    )
