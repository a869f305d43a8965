"""What is carried from one refresh to the next, so that only the end of a series that grew is worked out.

A new point can change how the earlier ones are read, as a restart does. So a result is kept with the columns that it
came from, and is trusted only as far as the new columns are seen to be the same.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Result = TypeVar("Result")

_FEWEST_POINTS = 2000
"""A shorter series is worked out whole in less time than it takes to compare."""


class Carried:
    """Any thread may use it, for any snapshot: what does not match is only of no use."""

    def __init__(self) -> None:
        self._kept: dict[Hashable, tuple[Sequence[NDArray[Any]], Any]] = {}
        self._inner: dict[Hashable, Carried] = {}

    def of(self, key: Hashable) -> Carried:
        """The share of one rank, or of one attempt that was replaced."""
        return self._inner.get(key) or self._inner.setdefault(key, Carried())

    def get(
        self, key: Hashable, columns: Sequence[NDArray[Any]], work: Callable[[Result | None, int], Result]
    ) -> Result:
        """`work` is given the last result, and how many points at the beginning are as they were then."""
        if len(columns[0]) < _FEWEST_POINTS:
            return work(None, 0)
        before, earlier = self._kept.get(key, ((), None))
        same = min(map(common_length, before, columns)) if len(before) == len(columns) else 0
        result = work(earlier if same else None, same)
        self._kept[key] = columns, result
        return result


def common_length(one: NDArray[Any], other: NDArray[Any]) -> int:
    """How many items at the beginning of both are equal, bit for bit."""
    count = min(len(one), len(other))
    if one.dtype != other.dtype or not count:
        return 0
    # A column that grew is mostly the same memory, in which nothing is ever written over.
    if one.strides == other.strides and one.base is other.base and np.may_share_memory(one[:1], other[:1]):
        return count
    bits = f"u{one.itemsize}"
    differ = one[:count].view(bits) != other[:count].view(bits)
    first = int(differ.argmax())
    return first if differ[first] else count


def rows_unchanged(before: NDArray[np.int64], bounds: NDArray[np.int64], same_points: int) -> int:
    """How many of the first rows have the points that they had, where row `i` is from `bounds[i]` up to the next."""
    return max(min(common_length(before, bounds), int(bounds.searchsorted(same_points, "right"))) - 1, 0)
