"""Lays an experiment's files side by side as ranks, and each rank's files end to end as one timeline."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, reduce

import numpy as np

from tb_ensemble_plugin import payload
from tb_ensemble_plugin.curves.names import TagName, parse_tag
from tb_ensemble_plugin.curves.producers import HUGGING_FACE, LIGHTNING, producers_of
from tb_ensemble_plugin.curves.timeline import Floats, Orders, Timeline, Trace
from tb_ensemble_plugin.curves.trainings.folders import Role
from tb_ensemble_plugin.curves.written import declared, with_batch_sizes, with_stock_keras_as_echo
from tb_ensemble_plugin.logs.model import EventLog, Points


class _Writer:
    def __init__(self, role: Role, log: EventLog) -> None:
        self.role, self.log = role, log
        # Lightning's hp_metric of -1 is a placeholder, not a result.
        self.points = {tag: p for tag, p in log.scalars.items() if tag != "hp_metric" or (p.values != -1).any()}
        if (marker := log.plugin_numbers.get(payload.EPOCH_END_TAG)) is not None:
            self.points[payload.EPOCH_END_TAG] = marker

    @cached_property
    def span(self) -> tuple[float, float]:
        columns = self.points.values()
        return min(float(p.wall_times[0]) for p in columns), max(float(p.wall_times[-1]) for p in columns)

    @property
    def places(self) -> tuple[int, int]:
        columns = self.points.values()
        return min([p.places.item(0) for p in columns]), max([p.places.item(-1) for p in columns])

    def competes_with(self, other: _Writer) -> bool:
        overlap = self.span[0] < other.span[1] and other.span[0] < self.span[1]
        return overlap and self.role is other.role and not self.points.keys().isdisjoint(other.points)

    def is_copy_of(self, other: _Writer) -> bool:
        """Whether the other file holds all of this one, to the microsecond."""
        if self.role is not other.role or self.span[0] != other.span[0]:
            return False
        return all(
            (theirs := other.points.get(tag)) is not None
            and np.array_equal(mine.wall_times, theirs.wall_times[: len(mine.steps)])
            and np.array_equal(mine.values, theirs.values[: len(mine.steps)], equal_nan=True)
            for tag, mine in self.points.items()
        )


def timelines_of(roles: Sequence[Role]) -> dict[str | None, Timeline]:
    """By the rank's name, or under None where there is a single process."""
    producers = producers_of([log for role in roles for log in role.folder.logs])
    by_rank: defaultdict[str | None, list[_Writer]] = defaultdict(list)
    for role in roles:
        by_rank[role.rank] += [writer for log in role.folder.logs if (writer := _Writer(role, log)).points]
    lanes: dict[str | None, list[_Writer]] = {}
    for rank, writers in sorted(by_rank.items(), key=lambda item: (len(item[0] or ""), item[0] or "")):
        found = _lanes(writers)
        for index, lane in enumerate(found):
            lanes[rank if len(found) == 1 else f"{rank or ''} writer {index}".strip()] = lane
    return {name: _timeline(lane, producers) for name, lane in lanes.items()}


def _lanes(writers: list[_Writer]) -> list[list[_Writer]]:
    """Writers of one tag in one folder at the same time are ranks. The one that logs most tags takes the first lane."""
    if len(writers) < 2:
        return [writers] if writers else []
    generations: list[list[_Writer]] = []
    ended = -np.inf
    for writer in sorted(writers, key=lambda writer: (writer.span[0], -writer.span[1])):
        if not generations or writer.span[0] > ended:
            generations.append([])
        if not any(writer.is_copy_of(other) for other in generations[-1]):
            generations[-1].append(writer)
        ended = max(ended, writer.span[1])
    lanes: defaultdict[int, list[_Writer]] = defaultdict(list)
    for generation in generations:
        placed: list[tuple[_Writer, int]] = []
        for writer in sorted(generation, key=lambda writer: (-len(writer.points), writer.log.file.name)):
            taken = {lane for other, lane in placed if writer.competes_with(other)}
            lane = min(set(range(len(taken) + 1)) - taken)
            placed.append((writer, lane))
            lanes[lane].append(writer)
    return [
        sorted(lane, key=lambda writer: (writer.span[0], writer.role.split not in (None, "train")))
        for lane in lanes.values()
    ]


def _orders(writers: list[_Writer]) -> list[Orders | None]:
    """For each file, the order of the record at each place: by wall time, but never against the file's own order."""
    if len(writers) == 1:
        return [None]
    times: list[Floats] = []
    for writer in writers:
        by_place = np.full(writer.places[1] + 1, writer.span[0])
        for points in writer.points.values():
            by_place[points.places] = points.wall_times
        times.append(np.fmax.accumulate(by_place))
    merged = np.argsort(np.concatenate(times), kind="stable")
    orders = np.empty(len(merged), np.uint32)
    orders[merged] = np.arange(len(merged), dtype=np.uint32)
    return list(np.split(orders, np.cumsum([len(file_times) for file_times in times[:-1]])))


def _timeline(writers: list[_Writer], producers: frozenset[str]) -> Timeline:
    pieces: defaultdict[tuple[str, str], list[Trace]] = defaultdict(list)
    files, starts = [], []
    for writer, orders in zip(writers, _orders(writers), strict=True):
        first, last = writer.places
        files.append((first, last) if orders is None else (int(orders[first]), int(orders[last])))
        for start in writer.log.starts:
            if start.place < last:
                place = max(start.place, first)
                starts.append((place if orders is None else int(orders[place]), start.step))
        for tag, points in writer.points.items():
            trace = trace_of(writer.role, tag, points, producers, None if orders is None else orders[points.places])
            if writer.log.plugin_numbers:
                trace = with_batch_sizes(declared(trace, writer.log), writer.log)
            pieces[trace.run if tag != payload.EPOCH_END_TAG else "", tag].append(trace)
    traces = with_stock_keras_as_echo([_in_order(parts) for parts in pieces.values()])
    markers = [trace for trace in traces if trace.tag == payload.EPOCH_END_TAG]
    timeline = Timeline(
        tuple(trace for trace in traces if trace.tag != payload.EPOCH_END_TAG),
        marker=markers[0] if markers else None,
        files=tuple(files),
        seams={key: tuple(int(part.order[0]) for part in parts[1:]) for key, parts in pieces.items() if len(parts) > 1},
        starts=tuple(sorted(starts)),
        producers=producers,
        damaged=any(writer.log.damaged for writer in writers),
    )
    return _with_shared_tags_split(timeline) if LIGHTNING in producers else timeline


def trace_of(role: Role, tag: str, points: Points, producers: frozenset[str], order: Orders | None = None) -> Trace:
    name = parse_tag(tag if role.key is None else f"{tag}/{role.key}")
    if HUGGING_FACE in producers and tag.startswith("train/train_"):  # Figures for the whole training, logged once.
        name = TagName(f"overall_{name.metric}", f"overall_{name.spelled}", name.split, None)
    split = role.split if role.split == "test" and name.split == "validation" else name.split or role.split or "train"
    order = points.places if order is None else order
    return Trace(role.folder.name, tag, name, split, points.steps, points.wall_times, points.values, order)


def _in_order(parts: list[Trace]) -> Trace:
    if len(parts) == 1:
        return parts[0]
    while len(parts) > 1:  # Pairwise, so that a thousand files cost ten passes and not a thousand.
        parts = [reduce(Trace.followed_by, parts[index : index + 2]) for index in range(0, len(parts), 2)]
    return parts[0].take(np.argsort(parts[0].order, kind="stable"))


def _with_shared_tags_split(timeline: Timeline) -> Timeline:
    """Lightning ends each row with `epoch`. A tag found in rows of training and rows of validation serves both."""
    counter = timeline.counter
    unmarked = [trace for trace in timeline.measures if trace.name.split is None and trace.split == "train"]
    if counter is None or not unmarked:
        return timeline
    rows = {split: np.zeros(len(counter) + 1, bool) for split in ("train", "validation", "test")}
    for trace in timeline.measures:
        if trace.name.split:
            rows[trace.split][counter.before(trace.order)] = True
    traces = [trace for trace in timeline.traces if trace not in unmarked]
    for trace in unmarked:
        row = counter.before(trace.order)
        same_step = counter.steps.take(row, mode="clip") == trace.steps
        elsewhere = {split: rows[split][row] & ~rows["train"][row] & same_step for split in ("validation", "test")}
        training = ~(elsewhere["validation"] | elsewhere["test"])
        if training.all() or not training.any():
            traces.append(trace)
            continue
        traces.append(trace.take(training))
        traces.append(replace(trace.take(elsewhere["validation"]), split="validation"))
        traces.append(replace(trace.take(elsewhere["test"] & ~elsewhere["validation"]), split="test"))
    return timeline.with_traces(traces, timeline.marker)
