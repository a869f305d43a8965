"""Lays one rank's files end to end, as one timeline."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from tb_ensemble_plugin.reading.timeline import FileSpan, Habits, TagFiles, Timeline
from tb_ensemble_plugin.reading.trace import LAST_ORDER, Floats, Orders, Tag
from tb_ensemble_plugin.runs.declared import batch_sizes_of
from tb_ensemble_plugin.runs.processes import opened_at
from tb_ensemble_plugin.runs.ranks import ScalarFile, processes_of
from tb_ensemble_plugin.runs.tags import Tags


def timeline_of(
    files: Sequence[ScalarFile], tags: Tags, habits: Habits, launches: Mapping[str, tuple[str, bool]]
) -> Timeline:
    logged: dict[Tag, TagFiles] = {}
    spans, sessions = [], []
    for file, orders, process in zip(files, _orders(files), processes_of(files), strict=True):
        first, last = (
            (_order_at(orders, place) for place in file.places) if files[1:] or file.log.starts else (0, LAST_ORDER - 1)
        )
        spans.append(
            FileSpan(first, last, process, opened_at(file.log), *launches.get(file.log.file.name, (None, False)))
        )
        for start in file.log.starts:
            if start.place < file.places[1]:
                sessions.append((_order_at(orders, max(start.place, file.places[0])), start.step))
        has_sizes = bool(file.log.plugin_numbers)
        for tag, points in zip(tags.of(file).values(), file.points.values(), strict=True):
            sizes = batch_sizes_of(tag.text, file.log) if has_sizes else None
            if tag in logged:
                logged[tag].add(points, sizes, orders)
            else:
                logged[tag] = TagFiles(tag, points, sizes, orders)
    return Timeline(
        logged,
        habits,
        sorted(spans, key=lambda span: span.first),
        sorted(sessions),
        any(file.log.damaged for file in files),
    )


def _order_at(orders: Orders | int, place: int) -> int:
    return int(orders + place if isinstance(orders, int) else orders[place])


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
