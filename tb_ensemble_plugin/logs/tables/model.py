"""A table's columns, whatever its format was. Most logs leave many cells empty, so only the filled ones are kept."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tb_ensemble_plugin.logs.unreadable import Unreadable

MAX_COLUMNS = 10_000

Rows = NDArray[np.int64]
Floats = NDArray[np.float64]


class Column(NamedTuple):
    rows: Rows
    """Ascending."""
    values: NDArray[Any]

    def where(self, chosen: NDArray[np.bool_]) -> Column:
        return self if chosen.all() else Column(self.rows[chosen], self.values[chosen])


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

    def row_numbers(self) -> Floats:
        return np.arange(self.length, dtype=np.float64)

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

    def copy(self) -> Skipped:
        other = Skipped()
        other._found = dict(self._found)
        return other

    def messages(self, but: Collection[str] = ()) -> tuple[str, ...]:
        return tuple(
            first + (f", as are {count - 1:,} more like it" if count > 1 else "")
            for kind, (first, count) in self._found.items()
            if kind not in but
        )


class Pieces:
    """The columns of a table that is still being read. Adding to them never changes a table that was handed out."""

    def __init__(self) -> None:
        self.length, self.skipped = 0, Skipped()
        self.names: dict[str, None] = {}
        self._numbers: dict[str, list[Column]] = {}
        self._texts: dict[str, list[Column]] = {}

    def add(self, name: str, rows: Any, values: NDArray[Any]) -> None:
        if name and len(rows):
            self.names.setdefault(name)
            pieces = self._texts if values.dtype == object else self._numbers
            pieces.setdefault(name, []).append(Column(np.asarray(rows, np.int64), values))

    def copy(self) -> Pieces:
        self._join()
        other = Pieces()
        other.length, other.skipped, other.names = self.length, self.skipped.copy(), dict(self.names)
        other._numbers = {name: list(own) for name, own in self._numbers.items()}
        other._texts = {name: list(own) for name, own in self._texts.items()}
        return other

    def table(self) -> Table:
        self._join()
        numbers, texts = ({n: own[n][0] for n in self.names if n in own} for own in (self._numbers, self._texts))
        # A column with no number at all holds remarks, of which its first rows had none.
        remarks = self.names.keys() - numbers.keys() - {""}
        return Table(self.length, tuple(filter(None, self.names)), numbers, texts, self.skipped.messages(remarks))

    def _join(self) -> None:
        parted = [own for own in (*self._numbers.values(), *self._texts.values()) if len(own) > 1]
        every = np.arange(self.length if parted else 0)
        for own in parted:
            values = np.concatenate([piece.values for piece in own])
            rows = every if len(values) == self.length else np.concatenate([piece.rows for piece in own])
            own[:] = [Column(rows, values)]


def check_width(count: int) -> None:
    if count > MAX_COLUMNS:
        raise Unreadable(f"has more than the limit of {MAX_COLUMNS:,} columns")
