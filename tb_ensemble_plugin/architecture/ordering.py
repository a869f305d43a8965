"""Puts the nodes of a graph after their inputs, and otherwise leaves their order alone."""

from __future__ import annotations

import heapq
from collections.abc import Sequence

from tb_ensemble_plugin.logs.unreadable import Unreadable


def inputs_first(inputs: Sequence[Sequence[int]], names: Sequence[str]) -> list[int]:
    readers: list[list[int]] = [[] for _ in inputs]
    for place, sources in enumerate(inputs):
        for source in sources:
            readers[source].append(place)
    waiting = [len(sources) for sources in inputs]
    ready = [place for place, count in enumerate(waiting) if not count]
    order = []
    while ready:
        order.append(heapq.heappop(ready))
        for reader in readers[order[-1]]:
            waiting[reader] -= 1
            if not waiting[reader]:
                heapq.heappush(ready, reader)
    if len(order) < len(inputs):
        stuck = next(name for name, count in zip(names, waiting, strict=True) if count)
        raise Unreadable(f"describes a model with a cycle, at or before {stuck:.100}")
    return order
