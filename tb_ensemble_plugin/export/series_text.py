"""Series as text: by epoch where those are known, and otherwise by step."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby

from tb_ensemble_plugin.curves.curves import by_window
from tb_ensemble_plugin.curves.series import Series
from tb_ensemble_plugin.curves.table import Table
from tb_ensemble_plugin.curves.windows import round_width
from tb_ensemble_plugin.export.names import titled
from tb_ensemble_plugin.export.rows import MISSING, columns_as_text, text_table
from tb_ensemble_plugin.export.text import printable
from tb_ensemble_plugin.reading.trace import Floats
from tb_ensemble_plugin.wire.columns import column
from tb_ensemble_plugin.wire.series import series_json

_MOST_ROWS, _MOST_COLUMNS = 20, 6

Why = Callable[[Sequence[Series]], list[str]]


def series_text(series: Sequence[Series], root: str) -> Iterator[str]:
    """A table at a time. Evidence is given where it first holds; `explain` has it for every tag."""
    said: set[str] = set()

    def why(some: Sequence[Series]) -> list[str]:
        evidence = [text for text in dict.fromkeys(one.evidence for one in some) if text not in said][:1]
        caveats = {f"{one.run} {one.caveat.says}": one.caveat.says for one in some if one.caveat}
        new = evidence + [text for key, text in caveats.items() if key not in said]
        said.update(evidence, caveats)
        return list(map(printable, dict.fromkeys(new)))

    for run, group in groupby(series, lambda one: _run_of(one, root)):
        own = list(group)
        by_step: dict[tuple[int, ...], list[Series]] = {}
        for one in (one for one in own if not one.final_by):
            if len(one.table):
                yield _by_epoch(run, one, why)
            else:
                steps = one.lead.trace.steps
                by_step.setdefault((len(steps), steps.item(0), steps.item(-1)), []).append(one)
        yield from (_by_step(run, together, why) for together in by_step.values())
        if finals := [one for one in own if one.final_by]:
            rows = [(one.tag, one.split, series_json(one).final) for one in finals]
            table = text_table(("tag", "split", "value"), rows, left=(0, 1))
            yield "\n".join([printable(f"{run}: final results"), *why(finals), table])


def _run_of(series: Series, root: str) -> str:
    return titled(series.run, root) + f" ({len(series.runs)} folders together)" * (len(series.runs) != 1)


def _by_epoch(run: str, series: Series, why: Why) -> str:
    kind = series.kind.replace("_", " ") + ", weighted by batch size" * series.weighted
    columns = _columns(series.table)
    table = columns_as_text(list(columns), list(columns.values()), left=[len(columns) - 1] * ("" in columns))
    return "\n".join([printable(f"{run}: {series.tag} ({series.split}, {kind})"), *why([series]), table])


def _by_step(run: str, series: Sequence[Series], why: Why) -> str:
    """Of tags that were logged together. A few get a column each, and many a line each."""
    first, is_long = series[0], len(series) > _MOST_COLUMNS
    most = _MOST_COLUMNS if is_long else _MOST_ROWS
    width = 1 if len(first.lead.trace) <= most else round_width(first.span / most)
    tables = [by_window(one, width).table for one in series]
    steps = dict(zip(tables[0].number.tolist(), _spans(tables[0]), strict=True))
    found = [dict(zip(table.number.tolist(), _figures(table.mean), strict=True)) for table in tables]
    cells, tags = [[own.get(number, MISSING) for number in steps] for own in found], [one.tag for one in series]
    if is_long:
        table = columns_as_text(["tag", *steps.values()], [tags, *map(list, zip(*cells, strict=True))], left=(0,))
    else:
        table = columns_as_text(["steps", *tags], [list(steps.values()), *cells], left=())
    what = "means" if tables[0].count.max() > 1 else "values"
    return "\n".join([printable(f"{run}: no epochs, so {what} by step"), *why(series), table])


def _figures(values: Floats) -> list[str]:
    return [MISSING if value is None else f"{value:.6g}" for value in column(values)]


def _spans(table: Table) -> list[str]:
    spans = zip(table.first_step.tolist(), table.last_step.tolist(), strict=True)
    return [f"{first}–{last}" if first != last else str(first) for first, last in spans]


def _columns(table: Table) -> dict[str, list[str]]:
    """A column at a time, since there may be 100,000 epochs."""
    columns = {"epoch": [f"{epoch:,}" for epoch in table.number.tolist()]}
    if table.count.max() > 1:
        columns |= {"mean": _figures(table.mean), "min": _figures(table.min), "max": _figures(table.max)}
        columns |= {"points": [f"{count:,}" for count in table.count.tolist()], "steps": _spans(table)}
    else:
        columns |= {"value": _figures(table.mean), "step": _spans(table)}
    for row in (table.partial | (table.nonfinite > 0)).nonzero()[0].tolist():
        if "" not in columns:
            columns[""] = [""] * len(table)
        columns[""][row] = _flaws(table.partial.item(row), table.nonfinite.item(row))
    return columns


def _flaws(partial: bool, nonfinite: int) -> str:
    return f"{'partial, ' * partial}{nonfinite:,} non-finite" if nonfinite else "partial" * partial
