"""One tag's points as they grow.

Appending never writes to what an earlier `Points` shows, so snapshots need no copy and no lock. A point takes 16 bytes
where tags share their steps, and 24 otherwise.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tb_ensemble_plugin.logs.model import Points


class Steps:
    """Steps that several tags of a file have in common. Each tag has them up to its own number of points."""

    __slots__ = ("count", "room")

    def __init__(self, first: NDArray[np.int64]) -> None:
        self.room, self.count = first, len(first)

    def continued(self, count: int, added: NDArray[np.int64], growth: float) -> Steps:
        """The first `count` steps and then `added`: these very ones, unless another tag went on otherwise."""
        known = min(self.count - count, len(added))
        if self.room[count : count + known].tobytes() != added[:known].tobytes():
            return Steps(np.concatenate([self.room[:count], added]))
        if known < len(added):
            self.room, self.count = _extended(self.room, self.count, added[known:], growth), count + len(added)
        return self


SharedSteps = dict[bytes, Steps]
"""A file's, by how they begin."""


class Columns:
    """Those of a tag that was found in more than one buffer."""

    __slots__ = ("_count", "_rooms", "_steps", "pieces")

    def __init__(self, first: Points, shared: SharedSteps) -> None:
        known = shared.get(beginning := first.steps[:2].tobytes())
        self._steps = shared[beginning] = known.continued(0, first.steps, 1) if known else Steps(first.steps)
        self._count = len(first.steps)
        self._rooms: tuple[NDArray[Any], ...] = (first.wall_times, first.values, first.places)
        """The arrays of which the other columns are the beginning."""
        self.pieces: list[Points] = []
        """What was read since the last `settle`."""

    def settle(self, growth: float) -> Points:
        """Joins the pieces to the earlier points. Columns that are full get `growth` times the room that they need."""
        added, count = self.pieces[0] if len(self.pieces) == 1 else _joined(self.pieces), self._count
        self.pieces, self._count = [], count + len(added.steps)
        self._steps = self._steps.continued(count, added.steps, growth)
        own = zip(self._rooms, (added.wall_times, added.values, added.places), strict=True)
        self._rooms = tuple([_extended(room, count, new, growth) for room, new in own])
        return Points(*[room[: self._count] for room in (self._steps.room, *self._rooms)])


def _joined(pieces: list[Points]) -> Points:
    columns = zip(*[(one.steps, one.wall_times, one.values, one.places) for one in pieces], strict=True)
    return Points(*map(np.concatenate, columns))


def _extended(room: NDArray[Any], count: int, added: NDArray[Any], growth: float) -> NDArray[Any]:
    total, dtype = count + len(added), np.promote_types(room.dtype, added.dtype)
    if total > len(room) or dtype != room.dtype:
        grown = np.empty(int(total * growth), dtype)  # Room that is never written to takes no memory.
        grown[:count] = room[:count]
        room = grown
    room[count:total] = added
    return room
