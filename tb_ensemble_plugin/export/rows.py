"""Rows of plain values as a table for a terminal, or as CSV."""

from __future__ import annotations

import csv
import io
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from tb_ensemble_plugin.export.text import printable

MISSING = "–"


def number(value: Any) -> str:
    if value is None:
        return MISSING
    return f"{value:.6g}" if isinstance(value, float) else f"{value:,}" if isinstance(value, int) else str(value)


def text_table(header: Sequence[str], rows: Iterable[Sequence[Any]], left: Sequence[int] = (0,)) -> str:
    """Columns are aligned right, but for those in `left`. Nothing is wrapped or cut, so it can be piped."""
    columns = [_padded(column, index in left) for index, column in enumerate(zip(header, *rows, strict=True))]
    return "\n".join(["  ".join(row).rstrip() for row in zip(*columns, strict=True)])


def _padded(column: Sequence[Any], to_left: bool) -> list[str]:
    """A column's cells at one width, with a rule under the first."""
    cells = list(map(number, column))
    plain = "".join(cells).replace(MISSING, "")
    if plain.isascii() and plain.isprintable():
        lengths = list(map(len, cells))
    else:  # Measuring how wide a terminal draws a character is slow, and seldom needed.
        from rich.cells import cell_len

        cells = list(map(printable, cells))
        lengths = list(map(cell_len, cells))
    width = max(lengths)
    gaps = [" " * (width - length) for length in lengths]
    padded = list(map(str.__add__, cells, gaps) if to_left else map(str.__add__, gaps, cells))
    return [padded[0], "─" * width, *padded[1:]]


def csv_table(header: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> str:
    out = io.StringIO()
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow(header)
    writer.writerows([_cell(row.get(name)) for name in header] for row in rows)
    return out.getvalue()


def _cell(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    text = printable(value)
    # A spreadsheet would run such a name as a formula; an apostrophe keeps it text.
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
