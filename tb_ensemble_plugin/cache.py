"""The one cache of what was worked out from a logdir. `analysis.Analyst` owns it, and sweeps it for each snapshot."""

from __future__ import annotations

import threading
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

T = TypeVar("T")

Key = tuple[Hashable, ...]
"""A word for the kind of result, and then everything that it depends on: `("phases", folder)`.

A folder or an experiment in which nothing changed is the same object from one snapshot to the next, so it can be part
of a key.
"""


class Cache:
    """Any thread may use it. Two that ask for a new key at once may both work it out, and then get the same result."""

    def __init__(self) -> None:
        self._used: dict[Key, Any] = {}
        self._unused: dict[Key, Any] = {}
        self._locks: dict[Key, threading.Lock] = {}

    def find(self, key: Key) -> Any | None:
        if (found := self._used.get(key)) is None and (found := self._unused.get(key)) is not None:
            self._used[key] = found
        return None if found is None else found[0]

    def keep(self, key: Key, result: T) -> T:
        kept: T = self._used.setdefault(key, (result,))[0]
        return kept

    def get(self, key: Key, compute: Callable[[], T]) -> T:
        found: tuple[T] | None = self._used.get(key) or self._unused.get(key)
        return self.keep(key, compute() if found is None else found[0])

    def shared(self, key: Key, compute: Callable[[], T]) -> T:
        """As `get`, for long work: whoever asks while it is under way waits for it."""
        try:
            with self._locks.setdefault(key, threading.Lock()):
                return self.get(key, compute)
        finally:
            self._locks.pop(key, None)

    def sweep(self) -> None:
        """Forgets whatever nobody has asked for since the last sweep."""
        self._used, self._unused = {}, self._used
