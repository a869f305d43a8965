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
    from rich.cells import cell_len

    cells = [[printable(number(value)) for value in row] for row in (header, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["─" * width for width in widths])

    def padded(index: int, cell: str) -> str:
        padding = " " * (widths[index] - cell_len(cell))
        return cell + padding if index in left else padding + cell

    return "\n".join("  ".join(padded(index, cell) for index, cell in enumerate(row)).rstrip() for row in cells)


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
