"""CSV, with any of the usual separators. A row is a line.

NumPy parses a block of lines at a time. A block that it refuses is read again cell by cell, which finds the line at
fault, or the new header that a resumed training wrote.
"""

from __future__ import annotations

import csv
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from tb_ensemble_plugin.logs.tables.cells import EMPTY, number_in
from tb_ensemble_plugin.logs.tables.model import Column, Skipped, Table, Unreadable, check_width

_SEPARATORS = (",", ";", "\t", "|", " ")
_MOST_LINES_OF_TITLE = 30
_LINES_SAMPLED = 40
_BLOCK = 1 << 18
_PADDING = " \t\xa0\x1a\ufeff\0"
# NumPy reads no empty cell, so each becomes a NaN with its sign set. No NaN that was logged keeps its sign.
_ABSENT = "-nan"


@dataclass(frozen=True)
class _Header:
    separator: str
    names: tuple[str, ...]
    texts: frozenset[str] = frozenset()
    """The columns that hold no numbers."""
    decimal_comma: bool = False


def _cells(line: str, separator: str) -> list[str]:
    if separator == " ":
        return line.split()
    try:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True)) if '"' in line else None
    except csv.Error:
        cells = None
    return [cell.strip(_PADDING) for cell in cells or line.split(separator)]


def _names(cells: Sequence[str]) -> tuple[str, ...]:
    check_width(len(cells))
    seen: Counter[str] = Counter()
    names = []
    for cell in cells:
        seen[cell] += 1
        names.append(f"{cell} ({seen[cell]})" if cell and seen[cell] > 1 else cell)
    return tuple(names)


def _count_numbers(cells: Sequence[str]) -> int:
    return sum(number_in(cell, decimal_comma=True) is not None for cell in cells)


def _find_header(lines: Sequence[str]) -> tuple[int, _Header]:
    """The widest line of names that has numbers below it, with its index. What stands above it is a title."""
    filled = [(index, line) for index, line in enumerate(lines) if line.strip(_PADDING + ',;"')]
    for separators in (_SEPARATORS[:-1], _SEPARATORS[-1:]):  # Any sentence has spaces, so they come last.
        found: tuple[int, int, _Header] | None = None
        for position, (index, line) in enumerate(filled[:_MOST_LINES_OF_TITLE]):
            for separator in (one for one in separators if one in line):
                cells = _cells(line.lstrip("#"), separator)
                named = [cell for cell in cells if cell]
                if len(named) <= (found[0] if found else 1) or _count_numbers(named) > (len(named) - 1) // 4:
                    continue
                if found and len(set(named) & set(found[2].names)) > 1:  # A resume wrote it again, with more columns.
                    continue
                below = _cells(filled[position + 1][1], separator) if position + 1 < len(filled) else []
                fits = len(below) == len(cells) if separator == " " else len(below) > 1
                if fits and _count_numbers(below):
                    found = len(named), index, _Header(separator, _names(cells))
        if found:
            return found[1], _with_kinds(found[2], lines[found[1] + 1 :])
    raise Unreadable("has no line of column names with a row of numbers below it")


def _with_kinds(header: _Header, lines: Sequence[str]) -> _Header:
    rows = [_cells(line, header.separator) for line in lines[:_LINES_SAMPLED]]
    rows = [row for row in rows if len(row) == len(header.names) and _count_numbers(row)]
    has_points = any(
        "." in cell and "," not in cell and _count_numbers([cell[:-1] + "0"]) for row in rows for cell in row
    )
    has_commas = any(re.fullmatch(r"-?\d+,(\d{1,2}|\d{4,})([eE].*)?|-?0,\d+", cell) for row in rows for cell in row)
    decimal_comma = has_commas or (not has_points and any(re.fullmatch(r"-?\d+,\d+", c) for row in rows for c in row))
    texts = set()
    for name, cells in zip(header.names, zip(*rows, strict=True), strict=False):
        filled = [cell for cell in cells if cell.lower() not in EMPTY]
        if 2 * sum(number_in(cell, decimal_comma) is not None for cell in filled) < len(filled):
            texts.add(name)
    return replace(header, texts=frozenset(texts), decimal_comma=decimal_comma)


class _Reading:
    def __init__(self, header: _Header) -> None:
        self.header, self.length, self.skipped = header, 0, Skipped()
        self.names = dict.fromkeys(header.names)
        self.numbers: defaultdict[str, list[Column]] = defaultdict(list)
        self.texts: defaultdict[str, list[Column]] = defaultdict(list)

    def add_quickly(self, block: str) -> bool:
        header, mark = self.header, self.header.separator
        if mark == " " or block.count('"') % 2 or not block.strip():
            return False
        if header.decimal_comma:
            if mark == "," or "." in block:  # Its numbers are quoted, or a point may part their thousands.
                return False
            block = block.replace(",", ".")
        block = f"\n{block}\n".replace(_ABSENT, "nan").replace(f"{mark}NA{mark}", mark * 2)
        for before, after in ((mark, mark), (mark, mark), ("\n", mark), (mark, "\n")):
            block = block.replace(before + after, before + _ABSENT + after)
        kinds = [(f"c{index}", "O" if name in header.texts else "f8") for index, name in enumerate(header.names)]
        try:
            parsed = np.loadtxt(block.split("\n"), kinds, comments=None, delimiter=mark, quotechar='"', ndmin=1)
        except ValueError:
            return False
        for name, (key, kind) in zip(header.names, kinds, strict=True):
            values = parsed[key]
            rows = np.flatnonzero(values != _ABSENT if kind == "O" else ~(np.isnan(values) & np.signbit(values)))
            (self.texts if kind == "O" else self.numbers)[name].append(Column(rows + self.length, values[rows]))
        self.length += len(parsed)
        return True

    def add_slowly(self, lines: Sequence[str], first_number: int) -> None:
        numbers: defaultdict[str, dict[int, object]] = defaultdict(dict)
        texts: defaultdict[str, dict[int, object]] = defaultdict(dict)
        for index, line in enumerate(lines):
            header, number = self.header, first_number + index
            cells, width = _cells(line.lstrip("#"), header.separator), len(header.names)
            if len(self.names.keys() & set(cells) - {""}) > 1:
                self.header = _with_kinds(replace(header, names=_names(cells)), lines[index + 1 :][:_LINES_SAMPLED])
                self.names |= dict.fromkeys(self.header.names)
                check_width(len(self.names))
            elif not any(cells) or line.startswith("#"):
                continue
            elif any(cells[width:]) or any(header.names[len(cells) :]):
                message = f"line {number} has {len(cells)} cells where the header has {width}, and is left out"
                self.skipped.note("", message)
            else:
                for name, cell in zip(header.names, cells, strict=False):
                    if not name or cell.lower() in EMPTY:
                        continue
                    if name in header.texts:
                        texts[name][self.length] = cell
                    elif (value := number_in(cell, header.decimal_comma)) is not None:
                        numbers[name][self.length] = value
                    else:
                        self.skipped.note(
                            name, f"line {number}: `{cell[:40]}` under `{name}` is no number, and is left out"
                        )
                self.length += 1
        for found, pieces, kind in ((numbers, self.numbers, "f8"), (texts, self.texts, "O")):
            for name, own in found.items():
                pieces[name].append(Column(np.array(list(own), np.int64), np.array(list(own.values()), kind)))

    def table(self) -> Table:
        def joined(pieces: dict[str, list[Column]]) -> dict[str, Column]:
            named = (name for name in self.names if name and name in pieces)
            columns = {name: Column(*map(np.concatenate, zip(*pieces[name], strict=True))) for name in named}
            return {name: column for name, column in columns.items() if len(column.rows)}

        numbers = joined(self.numbers)
        for name in self.names.keys() - numbers.keys() - {""}:  # It holds remarks, and its first rows had none.
            self.skipped.forget(name)
        return Table(self.length, tuple(filter(None, self.names)), numbers, joined(self.texts), self.skipped.messages())


def parse(text: str, is_growing: bool) -> Table:
    """A half-written last line is awaited in silence while the file `is_growing`."""
    first_lines = [found.group() for found in islice(re.finditer(r"^.*$", text, re.MULTILINE), 200)]
    index, header = _find_header(first_lines)
    reading = _Reading(header)
    begin, number = sum(len(line) + 1 for line in first_lines[: index + 1]), index + 2
    whole = text.rfind("\n") + 1
    while begin < whole:
        end = text.find("\n", min(begin + _BLOCK, whole - 1))
        block = text[begin:end]
        if not reading.add_quickly(block):
            reading.add_slowly(block.split("\n"), number)
        begin, number = end + 1, number + block.count("\n") + 1
    if last := text[whole:].rstrip(" \x1a\0"):
        cells = _cells(last, header.separator)
        is_short = len(cells) < len(reading.header.names)
        if not (is_short or _ends_too_soon(cells, text[max(whole - 4096, 0) : whole], header.separator)):
            reading.add_slowly([last], number)
        elif not (is_short and is_growing):
            reading.skipped.note("\n", f"line {number} has no line end and looks half-written, so it is left out")
    return reading.table()


def _ends_too_soon(cells: Sequence[str], before: str, separator: str) -> bool:
    """A line that is cut in its last number still parses, as another number: 1.5e-0 for 1.5e-03, or 0.1 for 0.1875."""
    above = [_cells(line, separator)[-1] for line in before.split("\n")[1:] if line.strip()]
    lengths = [len(cell) for cell in above if _count_numbers([cell])]
    last = cells[-1]
    if not lengths or last.lower() in EMPTY or last.isalpha():
        return False
    lacks_exponent = "e" not in last.lower() and all("e" in cell.lower() for cell in above[-3:])
    # Numbers that are printed in full vary in length by a few digits.
    return lacks_exponent or bool(re.search(r"[eE][-+]?0?$|[.,]$", last)) or len(last) < min(*lengths, 12)
