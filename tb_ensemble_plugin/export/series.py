"""Series by epoch as flat rows and as text."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from tb_ensemble_plugin.curves.series import Series
from tb_ensemble_plugin.curves.table import Table
from tb_ensemble_plugin.export.rows import MISSING, columns_as_text, number
from tb_ensemble_plugin.export.text import printable
from tb_ensemble_plugin.reading.trace import Floats
from tb_ensemble_plugin.wire.columns import Json, column
from tb_ensemble_plugin.wire.series import epochs_json, series_json

EPOCH_FIELDS = ("epoch", "mean", "min", "max", "count", "nonfinite", "first_step", "last_step", "partial")
SERIES_FIELDS = ("run", "tag", "metric", "split", "kind", "boundaries")


def series_rows(series: Sequence[Series]) -> Iterator[Json]:
    """One for each epoch, and one with no epoch for a series whose boundaries are unknown."""
    for one in series:
        named = {name: getattr(one, name) for name in SERIES_FIELDS}
        yield from [{**named, **epoch} for epoch in epochs_json(one)] or [named | dict.fromkeys(EPOCH_FIELDS)]


def series_table(series: Series) -> str:
    run = series.run if len(series.runs) == 1 else f"{series.run} ({len(series.runs)} folders together)"
    kind = series.kind.replace("_", " ") + ", weighted by batch size" * series.weighted
    heading = printable(f"{run}: {series.tag} ({series.split}, {kind})")
    evidence = printable(" ".join([series.evidence, *([series.caveat.says] if series.caveat else [])]))
    if series.final_by:
        return f"{heading}\n{number(series_json(series).final)}. {evidence}"
    if not len(series.table):
        points = sum(len(part.trace) for part in series.ranks)
        return f"{heading}\n{points:,} point{'s' * (points > 1)}; no epochs. {evidence}"
    table = columns_as_text(("epoch", "mean", "min", "max", "points", "steps", ""), _cells(series.table), left=(6,))
    return f"{heading}\n{evidence}\n{table}"


def _cells(table: Table) -> list[list[str]]:
    """A column at a time, since there may be 100,000 epochs."""

    def figures(values: Floats) -> list[str]:
        return [MISSING if value is None else f"{value:.6g}" for value in column(values)]

    means, counts = figures(table.mean), table.count.tolist()
    spans = zip(table.first_step.tolist(), table.last_step.tolist(), counts, strict=True)
    flaws = [""] * len(table)
    for row in (table.partial | (table.nonfinite > 0)).nonzero()[0].tolist():
        flaws[row] = _flaws(table.partial.item(row), table.nonfinite.item(row))
    return [
        [f"{epoch:,}" for epoch in table.number.tolist()],
        means,
        *[means if each is table.mean else figures(each) for each in (table.min, table.max)],
        [f"{count:,}" for count in counts],
        [f"{first}–{last}" if count > 1 else str(first) for first, last, count in spans],
        flaws,
    ]


def _flaws(partial: bool, nonfinite: int) -> str:
    return f"{'partial, ' * partial}{nonfinite:,} non-finite" if nonfinite else "partial" * partial
