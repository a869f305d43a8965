"""A series by epoch, as `tb-ensemble epochs` gives it."""

from __future__ import annotations

from tb_ensemble_plugin.curves.aggregate.curves import final_curve
from tb_ensemble_plugin.curves.aggregate.series import Series
from tb_ensemble_plugin.wire.columns import column
from tb_ensemble_plugin.wire.types import series as wire


def epochs_json(series: Series) -> list[wire.Epoch]:
    table = series.table
    means = column(table.mean)
    figures = [means, *[means if each is table.mean else column(each) for each in (table.min, table.max)]]
    counts = (table.number, table.count, table.nonfinite, table.first_step, table.last_step, table.partial)
    return [  # Spelled out, a row is made twice as fast as by `dict(zip(...))`.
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
        for mean, low, high, epoch, count, nonfinite, first, last, partial in zip(
            *figures, *[each.tolist() for each in counts], strict=True
        )
    ]


def series_json(series: Series) -> wire.Series:
    return {
        "run": series.run,
        "tag": series.tag,
        "metric": series.metric,
        "split": series.split,
        "kind": series.kind,
        "boundaries": series.boundaries,
        "runs": list(series.runs),
        "weighted": series.weighted,
        "evidence": series.evidence,
        "caveat": series.caveat.says if series.caveat else None,
        "final": column(final_curve(series).table.mean)[0] if series.final_by else None,
        "epochs": epochs_json(series),
    }
