"""Lays the pieces of a tag end to end: those of its files, or what is left of each attempt.

Most tags of a long training are never drawn, so their pieces are copied only when someone asks for a whole column.
"""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from tb_ensemble_plugin.logs.plain import lazy
from tb_ensemble_plugin.reading.timeline import Key, Timeline, Trace, as_array

_FEWEST_POINTS_LEFT_APART = 2000


def concatenated(traces: Sequence[Trace]) -> Trace:
    if len(traces) == 1:
        return traces[0]
    pieces = [piece for trace in traces for piece in trace.pieces if len(piece.steps)] or traces[0].pieces[:1]
    first = traces[0]
    named = {name: getattr(first, name) for name in ("place", "tag", "name", "split", "split_by")}
    if sum([len(piece.steps) for piece in pieces]) <= _FEWEST_POINTS_LEFT_APART or not are_in_order(pieces):
        return Trace(**named, **{name: _column(pieces, name) for name in ("steps", "order", "rows", "numbers")})
    joined = object.__new__(_Joined)
    vars(joined).update(named, _pieces=pieces, _starts=[0, *accumulate([len(piece.steps) for piece in pieces])])
    return joined


def are_in_order(pieces: Sequence[Trace]) -> bool:
    return all(earlier.last_order <= later.first_order for earlier, later in pairwise(pieces))


def end_to_end(timelines: Sequence[Timeline]) -> Timeline:
    """Parts of one timeline, joined again."""
    if len(timelines) == 1:
        return timelines[0]
    pieces: dict[Key, list[Trace]] = {}
    for timeline in timelines:
        for trace in timeline.traces:
            pieces.setdefault(trace.key, []).append(trace)
    markers = [timeline.marker for timeline in timelines if timeline.marker]
    return timelines[0].with_traces(map(concatenated, pieces.values()), concatenated(markers) if markers else None)


def _column(pieces: Sequence[Trace], name: str) -> Any:
    columns = [column for piece in pieces if (column := getattr(piece, name)) is not None]
    return np.concatenate([as_array(column) for column in columns]) if columns else None


class _Joined(Trace):
    """It answers from its pieces where it can. None of them is empty, and each was written before the next."""

    _pieces: Sequence[Trace]
    _starts: Sequence[int]
    """The index of each piece's first point, and then the number of all."""

    if not TYPE_CHECKING:

        def __new__(cls, **fields):
            return Trace(**fields)  # This is what `dataclasses.replace` gets.

        def __getattr__(self, name):
            if name not in ("steps", "order", "rows"):
                raise AttributeError(name)
            return vars(self).setdefault(name, _column(self._pieces, name))

        @lazy
        def numbers(self):
            return _column(self._pieces, "numbers")

    def __len__(self) -> int:
        return self._starts[-1]

    @property
    def pieces(self) -> Sequence[Trace]:
        return self._pieces

    @property
    def first_order(self) -> int:
        return self._pieces[0].first_order

    @property
    def last_order(self) -> int:
        return self._pieces[-1].last_order

    @lazy
    def _last_orders(self) -> list[int]:
        return [piece.last_order for piece in self._pieces]

    def _is_quicker_whole(self, column: str, asked: int) -> bool:
        return column in vars(self) or asked > 4 * len(self._pieces)

    def at(self, column: str, indices: NDArray[Any]) -> NDArray[Any]:
        if self._is_quicker_whole(column, len(indices)):
            return super().at(column, indices)
        found = []
        for index in (indices % len(self)).tolist():
            piece = bisect_right(self._starts, index) - 1
            found.append(getattr(self._pieces[piece], column).item(index - self._starts[piece]))
        return np.array(found, getattr(self._pieces[0], column).dtype)

    def before(self, orders: Any) -> Any:
        orders = np.asarray(orders)
        if self._is_quicker_whole("order", orders.size):
            return super().before(orders)
        return np.array(list(map(self._before, orders.ravel().tolist())), np.int64).reshape(orders.shape)[()]

    def _before(self, order: int) -> int:
        piece = bisect_left(self._last_orders, order)
        is_within = piece < len(self._pieces) and order > self._pieces[piece].first_order
        return self._starts[piece] + (int(self._pieces[piece].before(order)) if is_within else 0)

    def between(self, begin: int, end: int) -> Trace:
        return self.take(slice(self._before(begin), self._before(end)))

    def take(self, index: slice | NDArray[Any]) -> Trace:
        if not isinstance(index, slice) or index.step is not None:
            return super().take(index)
        begin, end, _ = index.indices(len(self))
        first = min(bisect_right(self._starts, begin), len(self._pieces)) - 1
        taken = []
        for piece in range(first, max(bisect_left(self._starts, end), first + 1)):
            start, stop = self._starts[piece : piece + 2]
            own = self._pieces[piece]
            taken.append(
                own if begin <= start and stop <= end else own.take(slice(max(begin - start, 0), max(end - start, 0)))
            )
        return concatenated(taken)
