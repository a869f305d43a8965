"""JSON in which each object is a row: one to a line, or all in a list. Nested names are joined with `/`."""

from __future__ import annotations

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import orjson

from tb_ensemble_plugin.logs.tables.cells import number_in
from tb_ensemble_plugin.logs.tables.model import Pieces, Skipped, Table, check_width
from tb_ensemble_plugin.logs.unreadable import Unreadable
from tb_ensemble_plugin.patterns import regex

_LIST = regex(r'\A\s*\[(?=\s*\{)|"\w*history"\s*:\s*\[(?=\s*\{)')
_BETWEEN = regex(r"[\s,]*")
_DEEPEST = 6
_LARGEST = 1e300


def holds_json(beginning: str) -> bool:
    return bool(re.match(r'\s*(\[\s*)?\{\s*"', beginning))


def is_by_line(beginning: str) -> bool:
    """Otherwise the file is one document, which is written whole each time."""
    first, _, rest = beginning.lstrip().partition("\n")
    has_several = rest.lstrip().startswith("{") and first.rstrip().endswith("}")
    return has_several or not (_LIST.search(beginning) or first.rstrip() == "{")


def parse_list(text: str, is_growing: bool) -> Table:
    """A half-written last row is awaited in silence while the file `is_growing`."""
    if not (listed := _LIST.search(text)):
        raise Unreadable("is JSON, but has neither an object on each line nor a list of objects")
    pieces = Pieces()
    add_rows(pieces, _in_list(text, listed.end(), is_growing, pieces.skipped))
    return pieces.table()


class JsonLinesParser:
    def __init__(self) -> None:
        self._pieces, self._lines_read = Pieces(), 0

    def add(self, lines: str) -> None:
        own = lines.split("\n")[:-1]
        add_rows(self._pieces, _by_line(own, self._lines_read + 1, self._pieces.skipped))
        self._lines_read += len(own)

    def result(self, rest: str, is_growing: bool) -> Table:
        pieces = self._pieces.copy()
        add_rows(pieces, _by_line([rest], self._lines_read + 1, Skipped() if is_growing else pieces.skipped))
        return pieces.table()


def _by_line(lines: Iterable[str], first_number: int, skipped: Skipped) -> Iterator[Any]:
    for number, line in enumerate(lines, first_number):
        try:
            yield orjson.loads(line)
        except orjson.JSONDecodeError:
            try:
                yield json.loads(line.strip().strip(",") or "null")  # Python writes NaN, which strict JSON lacks.
            except (ValueError, RecursionError):
                skipped.note("", f"line {number} is not whole JSON, and is left out")


def _in_list(text: str, position: int, is_growing: bool, skipped: Skipped) -> Iterator[Any]:
    """Row by row, so that the beginning of a file can be read without the rest."""
    decoder = json.JSONDecoder()
    while (gap := _BETWEEN.match(text, position)) and not text.startswith("]", gap.end()):
        try:
            row, position = decoder.raw_decode(text, gap.end())
        except (ValueError, RecursionError):
            if not is_growing or text.rstrip().endswith(("]", "\n}")):
                number = text.count("\n", 0, gap.end()) + 1
                skipped.note("", f"the JSON breaks off in the row at line {number}; the rows before it are shown")
            return
        yield row


def add_rows(pieces: Pieces, rows: Iterable[Any]) -> None:
    numbers: defaultdict[str, tuple[list[int], list[Any]]] = defaultdict(lambda: ([], []))
    texts: defaultdict[str, tuple[list[int], list[Any]]] = defaultdict(lambda: ([], []))
    length = pieces.length

    def add(row: dict[str, Any], prefix: str, depth: int) -> None:
        for key, value in row.items():
            kind = type(value)
            if kind is dict and depth < _DEEPEST:
                add(value, f"{prefix}{key}/", depth + 1)
                continue
            if kind is str and (number := number_in(value)) is not None:
                value, kind = number, float
            if kind is float or kind is str or (kind is int and abs(value) < _LARGEST):
                at, values = (texts if kind is str else numbers)[prefix + key]
                if not at or at[-1] != length:
                    at.append(length)
                    values.append(value)

    for row in rows:
        if type(row) is dict:
            add(row, "", 0)
            length += 1
            check_width(len(numbers) + len(texts))

    pieces.length = length
    for found, dtype in ((numbers, "f8"), (texts, "O")):
        for name, (at, own) in found.items():
            pieces.add(name, at, np.array(own, dtype))
    check_width(len(pieces.names))
