"""One tag's points as they grow."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tb_ensemble_plugin.logs.model import Points


class Columns:
    """Appending never writes to what an earlier `Points` shows, so snapshots need no copy and no lock."""

    __slots__ = ("_earlier", "_pieces", "_room")

    def __init__(self) -> None:
        self._earlier: Points | None = None
        self._pieces: list[Points] = []
        self._room: Points | None = None
        """The arrays of which `_earlier` is the beginning."""

    def append(self, piece: Points) -> None:
        self._pieces.append(piece)

    def points(self) -> Points:
        if self._pieces:
            pieces, self._pieces = self._pieces, []
            added = (
                pieces[0] if len(pieces) == 1 else Points(*map(np.concatenate, zip(*map(_arrays, pieces), strict=True)))
            )
            if self._earlier is None or self._room is None:
                self._earlier = self._room = added
            else:
                count = len(self._earlier.steps)
                self._room = Points(*map(partial(_extended, count), _arrays(self._room), _arrays(added)))
                self._earlier = Points(*(array[: count + len(added.steps)] for array in _arrays(self._room)))
        assert self._earlier is not None
        return self._earlier


def _arrays(points: Points) -> tuple[NDArray[Any], ...]:
    return points.steps, points.wall_times, points.values, points.places


def _extended(count: int, array: NDArray[Any], added: NDArray[Any]) -> NDArray[Any]:
    total, dtype = count + len(added), np.promote_types(array.dtype, added.dtype)
    if total > len(array) or dtype != array.dtype:
        # Only a file that is seen to grow gets room to spare.
        grown = np.empty(total + total // 2, dtype)
        grown[:count] = array[:count]
        array = grown
    array[count:total] = added
    return array
