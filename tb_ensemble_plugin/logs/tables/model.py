"""A table's columns, whatever its format was. Most logs leave many cells empty, so only the filled ones are kept."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

MAX_COLUMNS = 10_000

Rows = NDArray[np.int64]
Floats = NDArray[np.float64]


class Unreadable(ValueError):
    """Its text completes a sentence that begins with the file's name."""


class Column(NamedTuple):
    rows: Rows
    """Ascending."""
    values: NDArray[Any]

    def where(self, chosen: NDArray[np.bool_]) -> Column:
        return Column(self.rows[chosen], self.values[chosen])


@dataclass(frozen=True, eq=False)
class Table:
    length: int
    names: tuple[str, ...]
    """All of its columns in their order, empty ones too."""
    numbers: Mapping[str, Column]
    texts: Mapping[str, Column] = field(default_factory=dict)
    messages: tuple[str, ...] = ()
    """What had to be left out, and why."""

    def filled(self, name: str) -> Floats:
        """A value for every row. An empty cell repeats the one above it, and those at the top the first."""
        rows, values = self.numbers[name]
        if len(rows) == self.length:
            return values
        return values.take(rows.searchsorted(np.arange(self.length), side="right") - 1, mode="clip")

    def take(self, rows: Rows) -> Table:
        """Only these rows, which ascend."""

        def taken(columns: Mapping[str, Column]) -> dict[str, Column]:
            kept = {}
            for name, column in columns.items():
                at = column.rows.searchsorted(rows)
                filled = column.rows.take(at, mode="clip") == rows
                if filled.any():
                    kept[name] = Column(np.flatnonzero(filled), column.values[at[filled]])
            return kept

        return Table(len(rows), self.names, taken(self.numbers), taken(self.texts), self.messages)


class Skipped:
    """Counts what is left out for each cause, and keeps the first example."""

    def __init__(self) -> None:
        self._found: dict[str, tuple[str, int]] = {}

    def note(self, kind: str, message: str) -> None:
        first, count = self._found.get(kind, (message, 0))
        self._found[kind] = first, count + 1

    def forget(self, kind: str) -> None:
        self._found.pop(kind, None)

    def messages(self) -> tuple[str, ...]:
        return tuple(
            first + (f", as are {count - 1:,} more like it" if count > 1 else "")
            for first, count in self._found.values()
        )


def check_width(count: int) -> None:
    if count > MAX_COLUMNS:
        raise Unreadable(f"has more than the limit of {MAX_COLUMNS:,} columns")
