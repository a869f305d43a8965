"""A log as CSV, with any of the usual separators. A row is a line.

A block of lines that is not all alike is halved until the odd line is found, such as a resumed training's new header.
"""

from __future__ import annotations

import copy
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from tb_ensemble_plugin.logs.csv_reader import NO_VALUE, SEPARATORS, Kind, cells_in, columns_in
from tb_ensemble_plugin.logs.tables.cells import number_in
from tb_ensemble_plugin.logs.tables.model import Pieces, Table, check_width
from tb_ensemble_plugin.logs.unreadable import Unreadable
from tb_ensemble_plugin.patterns import regex

INDEX = "(index)"
"""Stands for the first column's missing name, under which pandas saves its index."""

_MOST_LINES_OF_TITLE, _LINES_SAMPLED, _LINES_SEARCHED = 30, 40, 200
_PRINTED = regex(r"\d:\d\d:\d\d|\w(: +|==?)-?\d")
"""A line with a time, or with `name: 1`, is no header."""
_BLOCK = 32 << 10
"""One that is no longer than this is not halved, but read cell by cell."""


@dataclass(frozen=True)
class _Header:
    separator: str
    names: tuple[str, ...]
    texts: frozenset[str] = frozenset()
    """The columns that hold no numbers."""
    decimal_comma: bool = False


def _names(cells: Sequence[str]) -> tuple[str, ...]:
    check_width(len(cells))
    seen: Counter[str] = Counter()
    names = []
    for cell in cells:
        seen[cell] += 1
        names.append(f"{cell} ({seen[cell]})" if cell and seen[cell] > 1 else cell)
    return (names[0] if names[0] not in ("", "Unnamed: 0") else INDEX, *names[1:])


def _count_numbers(cells: Sequence[str]) -> int:
    return sum(number_in(cell, decimal_comma=True) is not None for cell in cells)


def _find_header(lines: Sequence[str]) -> tuple[int, _Header]:
    """The widest line of names that has numbers below it, with its index. What stands above it is a title."""
    filled = [(index, line) for index, line in enumerate(lines) if re.search(r'[^\s,;"]', line)]
    for separators in (SEPARATORS, (" ",)):  # Any sentence has spaces, so they come last.
        found: tuple[int, int, _Header] | None = None
        for position, (index, line) in enumerate(filled[:_MOST_LINES_OF_TITLE]):
            for separator in (one for one in separators if one in line and not _PRINTED.search(line)):
                cells = cells_in(line.lstrip("#"), separator)
                named = [cell for cell in cells if cell]
                if len(named) <= (found[0] if found else 1) or _count_numbers(named) > (len(named) - 1) // 4:
                    continue
                if found and len(set(named) & set(found[2].names)) > 1:  # A resume wrote it again, with more columns.
                    continue
                below = cells_in(filled[position + 1][1], separator) if position + 1 < len(filled) else []
                fits = len(below) == len(cells) if separator == " " else len(below) > 1
                if fits and _count_numbers(below):
                    found = len(named), index, _Header(separator, _names(cells))
        if found:
            return found[1], _with_kinds(found[2], lines[found[1] + 1 :])
    raise Unreadable("has no line of column names with a row of numbers below it")


def _with_kinds(header: _Header, lines: Sequence[str]) -> _Header:
    rows = [cells_in(line, header.separator) for line in lines[:_LINES_SAMPLED]]
    rows = [row for row in rows if len(row) == len(header.names) and _count_numbers(row)]
    has_points = any(
        "." in cell and "," not in cell and _count_numbers([cell[:-1] + "0"]) for row in rows for cell in row
    )
    has_commas = any(re.fullmatch(r"-?\d+,(\d{1,2}|\d{4,})([eE].*)?|-?0,\d+", cell) for row in rows for cell in row)
    decimal_comma = has_commas or (not has_points and any(re.fullmatch(r"-?\d+,\d+", c) for row in rows for c in row))
    texts = set() if rows else set(header.texts)
    for name, cells in zip(header.names, zip(*rows, strict=True), strict=False):
        filled = [cell for cell in cells if cell.lower() not in NO_VALUE]
        if 2 * sum(number_in(cell, decimal_comma) is not None for cell in filled) < len(filled):
            texts.add(name)
    return replace(header, texts=frozenset(texts), decimal_comma=decimal_comma)


class CsvParser:
    def __init__(self) -> None:
        self._header: _Header | None = None
        self._pieces, self._lines_read = Pieces(), 0
        self._waiting = ""
        """The first lines, until there are enough to tell the header and the kinds of the columns."""
        self._latest = ""

    def add(self, lines: str) -> None:
        self._latest = (self._latest + lines[-4096:])[-4096:]
        if self._header is None:
            self._waiting += lines
            if len(self._waiting.split("\n", _LINES_SEARCHED)) > _LINES_SEARCHED:
                self._begin("")
        else:
            self._add_block(self._header, lines)

    def result(self, rest: str, is_growing: bool) -> Table:
        """A half-written last line is awaited in silence while the file `is_growing`."""
        own = copy.copy(self)
        own._pieces = self._pieces.copy()
        header = own._header or own._begin(rest)
        if last := rest.rstrip():
            cells = cells_in(last, header.separator)
            is_short = len(cells) < len(header.names)
            if not (is_short or _ends_too_soon(cells, self._latest, header.separator)):
                own._add_lines(header, [last])
            elif not (is_short and is_growing):
                message = f"line {own._lines_read + 1} has no line end and looks half-written, so it is left out"
                own._pieces.skipped.note("\n", message)
        return own._pieces.table()

    def _begin(self, rest: str) -> _Header:
        first_lines = (self._waiting + rest).split("\n", _LINES_SEARCHED)[:_LINES_SEARCHED]
        index, header = _find_header(first_lines)
        rows = self._waiting[sum(len(line) + 1 for line in first_lines[: index + 1]) :]
        self._header, self._pieces.names, self._lines_read = header, dict.fromkeys(header.names), index + 1
        self._waiting = ""
        self._add_block(header, rows)
        return self._header

    def _add_block(self, header: _Header, block: str) -> None:
        kinds: list[Kind] = ["string" if name in header.texts else "float64" for name in header.names]
        has_comment = "#" in block and "\n#" in "\n" + block
        columns = None if has_comment else columns_in(block, header.separator, kinds, header.decimal_comma)
        pieces = self._pieces
        # With a quote left open, one row takes in the lines after it.
        if columns and not ('"' in block and len(columns[0].values) < len(re.findall(".+", block))):
            every = np.arange(pieces.length, pieces.length + len(columns[0].values))
            for name, (values, is_filled) in zip(header.names, columns, strict=True):
                if name in header.texts:
                    empty = {cell for cell in set(values) if cell.lower() in NO_VALUE}
                    is_filled = np.array([cell not in empty for cell in values]) if empty else None
                pieces.add(name, *((every, values) if is_filled is None else (every[is_filled], values[is_filled])))
            pieces.length += len(every)
            self._lines_read += int(np.count_nonzero(np.frombuffer(block.encode(errors="replace"), np.uint8) == 10))
        elif len(block) > _BLOCK and (middle := block.find("\n", len(block) // 2, -1) + 1):
            self._add_block(header, block[:middle])
            self._add_block(self._header or header, block[middle:])
        else:
            self._add_lines(header, block.split("\n")[:-1])

    def _add_lines(self, header: _Header, lines: Sequence[str]) -> None:
        pieces = self._pieces
        numbers: defaultdict[str, dict[int, object]] = defaultdict(dict)
        texts: defaultdict[str, dict[int, object]] = defaultdict(dict)
        for index, line in enumerate(lines):
            number = self._lines_read + index + 1
            cells, width = cells_in(line.lstrip("#"), header.separator), len(header.names)
            if len(pieces.names.keys() & filter(None, cells)) > 1:
                below = lines[index + 1 : index + 1 + _LINES_SAMPLED]
                self._header = header = _with_kinds(replace(header, names=_names(cells)), below)
                pieces.names |= dict.fromkeys(header.names)
                check_width(len(pieces.names))
            elif not any(cells) or line.startswith("#"):
                continue
            elif any(cells[width:]) or any(header.names[len(cells) :]):
                message = f"line {number} has {len(cells)} cells where the header has {width}, and is left out"
                pieces.skipped.note("", message)
            else:
                for name, cell in zip(header.names, cells, strict=False):
                    if not name or cell.lower() in NO_VALUE:
                        continue
                    if name in header.texts:
                        texts[name][pieces.length] = cell
                    elif (value := number_in(cell, header.decimal_comma)) is not None:
                        numbers[name][pieces.length] = value
                    else:
                        message = f"line {number}: `{cell[:40]}` under `{name}` is no number, and is left out"
                        pieces.skipped.note(name, message)
                pieces.length += 1
        self._lines_read += len(lines)
        for found, kind in ((numbers, "f8"), (texts, "O")):
            for name, own in found.items():
                pieces.add(name, list(own), np.array(list(own.values()), kind))


def _ends_too_soon(cells: Sequence[str], before: str, separator: str) -> bool:
    """A line that is cut in its last number still parses, as another number: 1.5e-0 for 1.5e-03, or 0.1 for 0.1875."""
    above = [cells_in(line, separator)[-1] for line in before.split("\n")[1:] if line.strip()]
    lengths = [len(cell) for cell in above if _count_numbers([cell])]
    last = cells[-1]
    if not lengths or last.lower() in NO_VALUE or last.isalpha():
        return False
    lacks_exponent = "e" not in last.lower() and all("e" in cell.lower() for cell in above[-3:])
    # Numbers that are printed in full vary in length by a few digits.
    return lacks_exponent or bool(re.search(r"[eE][-+]?0?$|[.,]$", last)) or len(last) < min(*lengths, 12)
