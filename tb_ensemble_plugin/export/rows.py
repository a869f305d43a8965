"""Rows of plain values as a table for a terminal, or as CSV."""

from __future__ import annotations

import csv
import io
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from contextvars import ContextVar
from itertools import repeat
from typing import Any

from tb_ensemble_plugin.export.text import printable

MISSING = "–"

terminal_width: ContextVar[int | None] = ContextVar("terminal_width", default=None)
"""The command sets it where it prints to a terminal."""


def number(value: Any) -> str:
    if value is None:
        return MISSING
    return f"{value:.6g}" if isinstance(value, float) else f"{value:,}" if isinstance(value, int) else str(value)


def prose(sentences: Sequence[str]) -> str:
    """A paragraph for a terminal, of sentences whose names stand between backticks."""
    text, width = printable(" ".join(sentences)).replace("`", ""), terminal_width.get()
    return textwrap.fill(text, width, break_long_words=False, break_on_hyphens=False) if width else text


def text_table(header: Sequence[str], rows: Iterable[Sequence[Any]], left: Sequence[int] = (0,)) -> str:
    """Columns are aligned right, but for those in `left`. No cell is wrapped or cut."""
    columns = [list(map(number, column[1:])) for column in zip(header, *rows, strict=True)]
    return columns_as_text(header, columns, left)


def columns_as_text(header: Sequence[str], columns: Sequence[list[str]], left: Sequence[int]) -> str:
    named = enumerate(zip(header, columns, strict=True))
    padded = [_padded([name, *cells], index in left) for index, (name, cells) in named]
    blocks = _side_by_side(padded, terminal_width.get())
    return "\n\n".join("\n".join(map(str.rstrip, map("  ".join, zip(*block, strict=True)))) for block in blocks)


def _side_by_side(columns: list[list[str]], width: int | None) -> list[list[list[str]]]:
    """Columns that a terminal has no room for go into further tables, each led by the first column again."""
    blocks = [columns[:2]]
    for column in columns[2:]:
        if width is None or sum(len(one[1]) + 2 for one in blocks[-1]) + len(column[1]) <= width:
            blocks[-1].append(column)
        else:
            blocks.append([columns[0], column])
    return blocks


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
