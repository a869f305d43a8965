"""A table of a FlatBuffer, whose fields go by their places in the schema."""

from __future__ import annotations

import struct
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tb_ensemble_plugin.architecture.limits import MAX_TENSORS
from tb_ensemble_plugin.logs.unreadable import Unreadable, at_most

_DAMAGED = "is damaged: it points outside itself"


@dataclass(frozen=True)
class Table:
    data: bytes
    start: int

    @staticmethod
    def at(data: bytes, pointer: int) -> Table:
        return Table(data, pointer + _number(data, "<I", pointer))

    def _field(self, place: int) -> int | None:
        """Where it lies; None if it is absent."""
        fields = self.start - _number(self.data, "<i", self.start)
        slot = 4 + 2 * place
        offset = _number(self.data, "<H", fields + slot) if slot < _number(self.data, "<H", fields) else 0
        return self.start + offset if offset else None

    def _vector(self, place: int, item_size: int) -> tuple[int, int]:
        """The start and the number of its items."""
        if (pointer := self._field(place)) is None:
            return 0, 0
        start = pointer + _number(self.data, "<I", pointer)
        count = _number(self.data, "<I", start)
        if start + 4 + count * item_size > len(self.data):
            raise Unreadable(_DAMAGED)
        return start + 4, count

    def integer(self, place: int, default: int) -> int:
        return default if (where := self._field(place)) is None else _number(self.data, "<i", where)

    def table(self, place: int) -> Table:
        if (pointer := self._field(place)) is None:
            raise Unreadable("is damaged: a part of it is missing")
        return Table.at(self.data, pointer)

    def tables(self, place: int) -> list[Table]:
        start, count = self._vector(place, 4)
        at_most(count, MAX_TENSORS, "features")
        return [Table.at(self.data, start + 4 * number) for number in range(count)]

    def numbers(self, place: int, dtype: str) -> NDArray[Any]:
        start, count = self._vector(place, np.dtype(dtype).itemsize)
        return np.frombuffer(self.data, dtype, count, start)

    def text(self, place: int, longest: int) -> str:
        return self.numbers(place, "u1")[:longest].tobytes().decode("utf-8", "replace")


def _number(data: bytes, layout: str, place: int) -> int:
    if not 0 <= place <= len(data) - struct.calcsize(layout):
        raise Unreadable(_DAMAGED)
    return int(struct.unpack_from(layout, data, place)[0])
