"""Rows of plain values as a table for a terminal, or as CSV."""

from __future__ import annotations

import csv
import io
from collections.abc import Iterable, Mapping, Sequence
from itertools import repeat
from typing import Any

from tb_ensemble_plugin.export.text import printable

MISSING = "–"


def number(value: Any) -> str:
    if value is None:
        return MISSING
    return f"{value:.6g}" if isinstance(value, float) else f"{value:,}" if isinstance(value, int) else str(value)


def text_table(header: Sequence[str], rows: Iterable[Sequence[Any]], left: Sequence[int] = (0,)) -> str:
    """Columns are aligned right, but for those in `left`. Nothing is wrapped or cut, so it can be piped."""
    columns = [list(map(number, column[1:])) for column in zip(header, *rows, strict=True)]
    return columns_as_text(header, columns, left)


def columns_as_text(header: Sequence[str], columns: Sequence[list[str]], left: Sequence[int]) -> str:
    named = enumerate(zip(header, columns, strict=True))
    padded = [_padded([name, *cells], index in left) for index, (name, cells) in named]
    return "\n".join(map(str.rstrip, map("  ".join, zip(*padded, strict=True))))


def _padded(cells: list[str], to_left: bool) -> list[str]:
    """A column's cells at one width, with a rule under the first."""
    plain, pad = "".join(cells).replace(MISSING, ""), str.ljust if to_left else str.rjust
    if plain.isascii() and plain.isprintable():
        width = max(map(len, cells))
        padded = list(map(pad, cells, repeat(width)))
    else:  # Measuring how wide a terminal draws a character is slow, and seldom needed.
        from rich.cells import cell_len

        cells = list(map(printable, cells))
        width = max(map(cell_len, cells))
        padded = [pad(cell, width - cell_len(cell) + len(cell)) for cell in cells]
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
