"""Lays one rank's files end to end, as one timeline."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from tb_ensemble_plugin import payload
from tb_ensemble_plugin.curves.carried import Carried
from tb_ensemble_plugin.curves.joining import are_in_order, concatenated
from tb_ensemble_plugin.curves.readings import Questions, Readings
from tb_ensemble_plugin.logs.model import Points
from tb_ensemble_plugin.reading.timeline import FileSpan, Floats, Orders, Timeline, Trace, Values
from tb_ensemble_plugin.runs.declared import batch_sizes_of
from tb_ensemble_plugin.runs.producer import Producer
from tb_ensemble_plugin.runs.ranks import ScalarFile, processes_of
from tb_ensemble_plugin.runs.tags import Tags


def timeline_of(
    files: Sequence[ScalarFile], tags: Tags, producer: Producer, carried: Carried
) -> tuple[Timeline, Readings]:
    pieces: dict[tuple[str, str], list[Trace]] = {}
    points: dict[tuple[str, str], list[Points]] = {}
    sizes: defaultdict[tuple[str, str], list[Values]] = defaultdict(list)
    runs: defaultdict[str, dict[str, None]] = defaultdict(dict)
    spans, sessions = [], []
    for file, orders, process in zip(files, _orders(files), processes_of(files), strict=True):
        first, last = file.places
        spans.append(FileSpan(int(_order_at(orders, first)), int(_order_at(orders, last)), process))
        runs[file.role.place][file.role.folder.name] = None
        for start in file.log.starts:
            if start.place < last:
                sessions.append((int(_order_at(orders, max(start.place, first))), start.step))
        for tag, logged in file.points.items():
            key = ("" if tag == payload.EPOCH_END_TAG else file.role.place, tag)
            earlier = pieces.setdefault(key, [])
            first_row = int(earlier[-1].rows[-1]) + 1 if earlier else 0
            earlier.append(tags.trace_of(file, tag, _order_at(orders, logged.places), first_row))
            points.setdefault(key, []).append(logged)
            if file.log.plugin_numbers and (batch_sizes := batch_sizes_of(tag, file.log)) is not None:
                sizes[key].append(batch_sizes)
    file_starts = {key: tuple(part.first_order for part in parts[1:]) for key, parts in pieces.items() if parts[1:]}
    marker = pieces.pop(("", payload.EPOCH_END_TAG), None)
    readings = Readings(points, {place: tuple(names) for place, names in runs.items()}, sizes, carried)
    timeline = Timeline(
        tuple([_in_order(pieces.pop(key)) for key in list(pieces)]),
        producer,
        Questions(readings),
        _in_order(marker) if marker else None,
        tuple(spans),
        file_starts,
        tuple(sorted(sessions)),
        damaged=any(file.log.damaged for file in files),
    )
    return timeline, readings


def _orders(files: Sequence[ScalarFile]) -> list[Orders | int]:
    """For each file, the order of the record at each place: by wall time, but never against the file's own order.

    Where no other file was written meanwhile, it is just the order of the first record.
    """
    if len(files) == 1:
        return [0]
    orders: list[Orders | int] = []
    written = 0
    for together in _overlapping(files):
        counts = [file.places[1] + 1 for file in together]
        if len(together) == 1:
            orders.append(written)
        else:
            ranked = np.empty(sum(counts), np.uint32)
            by_time = np.argsort(np.concatenate([_times_by_place(file) for file in together]), kind="stable")
            ranked[by_time] = np.arange(written, written + len(ranked), dtype=np.uint32)
            orders += np.split(ranked, np.cumsum(counts[:-1], dtype=np.int64))
        written += sum(counts)
    return orders


def _order_at(orders: Orders | int, places: Any) -> Any:
    return (places + orders if orders else places) if isinstance(orders, int) else orders[places]


def _overlapping(files: Sequence[ScalarFile]) -> list[list[ScalarFile]]:
    """The files in groups, each of which begins after all before it have ended."""
    groups: list[list[ScalarFile]] = []
    ended = -np.inf
    for file in files:
        if not groups or file.span[0] > ended:
            groups.append([])
        groups[-1].append(file)
        ended = max(ended, file.span[1])
    return groups


def _times_by_place(file: ScalarFile) -> Floats:
    times = np.full(file.places[1] + 1, file.span[0])
    for points in file.points.values():
        times[points.places] = points.wall_times
    return np.fmax.accumulate(times)


def _in_order(pieces: list[Trace]) -> Trace:
    trace = concatenated(pieces)
    return trace if len(pieces) == 1 or are_in_order(pieces) else trace.take(np.argsort(trace.order, kind="stable"))
