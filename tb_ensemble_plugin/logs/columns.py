"""One tag's points as they grow."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tb_ensemble_plugin.logs.model import Points

Piece = tuple[NDArray[Any], NDArray[Any], NDArray[Any], NDArray[Any]]
"""Steps, wall times, values and places."""


class Columns:
    """Appending never writes to what an earlier `Points` shows, so snapshots need no copy and no lock."""

    __slots__ = ("_arrays", "_count", "_pieces", "_points")

    def __init__(self) -> None:
        self._arrays: list[NDArray[Any]] = []
        self._count = 0
        self._pieces: list[Piece] = []
        self._points: Points | None = None

    def append(self, piece: Piece) -> None:
        self._pieces.append(piece)

    def points(self) -> Points:
        if self._points is None or self._pieces:
            pieces, self._pieces = self._pieces, []
            added = pieces[0] if len(pieces) == 1 else [np.concatenate(parts) for parts in zip(*pieces, strict=True)]
            total = self._count + len(added[0])
            if self._arrays:
                self._arrays = [self._extended(old, new, total) for old, new in zip(self._arrays, added, strict=True)]
                self._points = Points(*(array[:total] for array in self._arrays))
            else:
                self._arrays = list(added)
                self._points = Points(*added)
            self._count = total
        return self._points

    def _extended(self, array: NDArray[Any], added: NDArray[Any], total: int) -> NDArray[Any]:
        dtype = np.promote_types(array.dtype, added.dtype)
        if total > len(array) or dtype != array.dtype:
            # Only a file that is seen to grow gets room to spare.
            grown = np.empty(total + total // 2, dtype)
            grown[: self._count] = array[: self._count]
            array = grown
        array[self._count : total] = added
        return array
