"""Series by epoch as JSON, as flat rows and as text."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from tb_ensemble_plugin.curves.model import Series
from tb_ensemble_plugin.export.rows import text_table
from tb_ensemble_plugin.export.text import printable
from tb_ensemble_plugin.wire.columns import Json, column

EPOCH_FIELDS = ("epoch", "mean", "min", "max", "count", "nonfinite", "first_step", "last_step", "partial")
SERIES_FIELDS = ("run", "tag", "metric", "split", "kind", "boundaries")


def epochs_json(series: Series) -> list[Json]:
    columns = [column(getattr(series.table, name)) for name in EPOCH_FIELDS]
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
        for epoch, mean, low, high, count, nonfinite, first, last, partial in zip(*columns, strict=True)
    ]


def series_json(series: Series) -> Json:
    return {
        **{name: getattr(series, name) for name in SERIES_FIELDS},
        "runs": list(series.runs),
        "weighted": series.weighted,
        "evidence": series.evidence,
        "epochs": epochs_json(series),
    }


def series_rows(series: Sequence[Series]) -> Iterator[Json]:
    """One for each epoch, and one with no epoch for a series whose boundaries are unknown."""
    for one in series:
        named = {name: getattr(one, name) for name in SERIES_FIELDS}
        yield from (named | epoch for epoch in epochs_json(one) or [dict.fromkeys(EPOCH_FIELDS)])


def series_table(series: Series) -> str:
    run = series.run if len(series.runs) == 1 else f"{series.run} ({len(series.runs)} ranks pooled)"
    kind = series.kind.replace("_", " ") + ", weighted by batch size" * series.weighted
    heading = printable(f"{run}: {series.tag} ({series.split}, {kind})")
    if not len(series.table):
        points = sum(map(len, series.traces))
        return f"{heading}\n{points:,} points; epochs unknown. {printable(series.evidence)}"
    rows = [
        (
            *(epoch[name] for name in ("epoch", "mean", "min", "max", "count")),
            f"{epoch['first_step']}" + f"–{epoch['last_step']}" * (epoch["count"] > 1),
            ", ".join(
                filter(
                    None,
                    ["partial" * epoch["partial"], f"{epoch['nonfinite']:,} non-finite" * bool(epoch["nonfinite"])],
                )
            ),
        )
        for epoch in epochs_json(series)
    ]
    table = text_table(("epoch", "mean", "min", "max", "points", "steps", ""), rows, left=(6,))
    return f"{heading}\n{printable(series.evidence)}\n{table}"
