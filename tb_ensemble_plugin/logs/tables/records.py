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
from tb_ensemble_plugin.logs.tables.model import Column, Skipped, Table, Unreadable, check_width

_LIST = re.compile(r'\A\s*\[(?=\s*\{)|"\w*history"\s*:\s*\[(?=\s*\{)')
_BETWEEN = re.compile(r"[\s,]*")
_DEEPEST = 6
_LARGEST = 1e300


def holds_json(beginning: str) -> bool:
    return bool(re.match(r'\s*(\[\s*)?\{\s*"', beginning))


def parse(text: str, is_growing: bool) -> Table:
    """A half-written last row is awaited in silence while the file `is_growing`."""
    skipped = Skipped()
    first, _, rest = text[: 1 << 20].lstrip().partition("\n")
    is_by_line = rest.lstrip().startswith("{") and first.rstrip().endswith("}")
    listed = None if is_by_line else _LIST.search(text)
    if not listed and first.rstrip() == "{":
        raise Unreadable("is JSON, but has neither an object on each line nor a list of objects")
    rows = _in_list(text, listed.end(), is_growing, skipped) if listed else _by_line(text, is_growing, skipped)
    return _table(rows, skipped)


def _by_line(text: str, is_growing: bool, skipped: Skipped) -> Iterator[Any]:
    lines = text.split("\n")
    for number, line in enumerate(lines, 1):
        try:
            yield orjson.loads(line)
        except orjson.JSONDecodeError:
            try:
                yield json.loads(line.strip(", \ufeff\x1a\0") or "null")  # Python writes NaN, which strict JSON lacks.
            except (ValueError, RecursionError):
                if not (is_growing and number == len(lines)):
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


def _table(rows: Iterable[Any], skipped: Skipped) -> Table:
    numbers: defaultdict[str, tuple[list[int], list[Any]]] = defaultdict(lambda: ([], []))
    texts: defaultdict[str, tuple[list[int], list[Any]]] = defaultdict(lambda: ([], []))
    length = 0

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

    def columns(found: dict[str, tuple[list[int], list[Any]]], kind: str) -> dict[str, Column]:
        return {name: Column(np.array(at, np.int64), np.array(own, kind)) for name, (at, own) in found.items() if name}

    return Table(length, tuple(numbers | texts), columns(numbers, "f8"), columns(texts, "O"), skipped.messages())
