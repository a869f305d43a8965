"""Universal Binary JSON, as XGBoost writes it. An array of numbers becomes a NumPy view of the same bytes."""

from __future__ import annotations

import struct
from typing import Any

import numpy as np

from tb_ensemble_plugin.architecture.limits import MAX_DEPTH, MAX_VALUES
from tb_ensemble_plugin.logs.unreadable import Unfinished, Unreadable, at_most

_NUMBERS = {b"i": ">b", b"U": ">B", b"I": ">h", b"l": ">i", b"L": ">q", b"d": ">f", b"D": ">d"}
_CONSTANTS = {b"Z": None, b"T": True, b"F": False}
_DAMAGED = "is damaged UBJSON"


def parse(data: bytes) -> Any:
    reader = _Reader(data)
    return reader.value(reader.mark(), 0)


class _Reader:
    def __init__(self, data: bytes) -> None:
        self._data, self._place, self._values = data, 0, 0

    def _advance(self, size: int) -> int:
        self._place += size
        if self._place > len(self._data):
            raise Unfinished
        return self._place - size

    def mark(self) -> bytes:
        return self._data[self._advance(1) : self._place]

    def _skips(self, mark: bytes) -> bool:
        found = self._data.startswith(mark, self._place)
        self._place += found
        return found

    def _length(self) -> int:
        mark = self.mark()
        length = self.value(mark, 0) if mark in _NUMBERS else None
        if not isinstance(length, int) or length < 0:
            raise Unreadable(_DAMAGED)
        return length

    def _text(self) -> str:
        return self._data[self._advance(self._length()) : self._place].decode("utf-8", "replace")

    def value(self, mark: bytes, depth: int) -> Any:
        if layout := _NUMBERS.get(mark):
            return struct.unpack_from(layout, self._data, self._advance(struct.calcsize(layout)))[0]
        if mark in _CONSTANTS:
            return _CONSTANTS[mark]
        if mark in (b"S", b"H", b"C"):
            return self.mark().decode("latin-1") if mark == b"C" else self._text()
        if mark not in (b"[", b"{"):
            raise Unreadable(_DAMAGED)
        at_most(depth, MAX_DEPTH, "levels of nesting")
        kind = self.mark() if self._skips(b"$") else None
        count = self._length() if self._skips(b"#") else None
        if mark == b"[" and kind in _NUMBERS and count is not None:
            dtype = np.dtype(_NUMBERS[kind])
            return np.frombuffer(self._data, dtype, count, self._advance(count * dtype.itemsize))
        at_most(count or 0, MAX_VALUES, "values")
        items: list[Any] = []
        while not self._skips(b"]" if mark == b"[" else b"}") if count is None else len(items) < count:
            self._values += 1
            at_most(self._values, MAX_VALUES, "values")
            key = self._text() if mark == b"{" else None
            item = self.value(kind or self.mark(), depth + 1)
            items.append(item if key is None else (key, item))
        return items if mark == b"[" else dict(items)
