"""Long work on many members: it uses several cores, and says how far it has come."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from multiprocessing.pool import ThreadPool
from typing import TypeVar

T = TypeVar("T")
Item = TypeVar("Item")

Progress = Callable[[str, int, int], None]
"""Is told what is being done, how many parts of that are done, and how many there are."""

_MOST_THREADS = 4
_FEWEST_FOR_THREADS = 17


def silent(doing: str, done: int, total: int) -> None:
    pass


def each(
    doing: str, work: Callable[[Item], T], items: Sequence[Item], progress: Progress, is_heavy: bool = False
) -> list[T]:
    """Threads take on work that is heavy, or comes in many parts."""
    results: list[T] = []

    def keep(result: T) -> None:
        results.append(result)
        progress(doing, len(results), len(items))

    progress(doing, 0, len(items))
    if len(items) < _FEWEST_FOR_THREADS and not is_heavy:
        for item in items:
            keep(work(item))
        return results
    with ThreadPool(min(os.cpu_count() or 1, _MOST_THREADS)) as pool:  # NumPy lets go of the interpreter's lock.
        for result in pool.imap(work, items):
            keep(result)
    return results
