"""Sorts an experiment's files by the process that wrote them: ranks write side by side, and restarts in turn."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from tb_ensemble_plugin import payload
from tb_ensemble_plugin.logs.model import EventLog
from tb_ensemble_plugin.logs.plain import lazy
from tb_ensemble_plugin.runs.processes import PROCESS_IN_NAME
from tb_ensemble_plugin.runs.producer import Producer, Role


class Rank(NamedTuple):
    folder: int | None = None
    """Its number, where ranks have folders of their own."""
    writer: int | None = None
    """Its number among those that wrote into one folder at once."""

    @property
    def label(self) -> str:
        parts = (
            f"{word} {number}" for word, number in zip(("rank", "writer"), self, strict=True) if number is not None
        )
        return " ".join(parts) or "other"


class ScalarFile:
    """An event file with its place in the experiment."""

    def __init__(self, role: Role, log: EventLog, producer: Producer) -> None:
        self.role, self.log = role, log
        self.points = {tag: points for tag, points in log.scalars.items() if not producer.is_placeholder(tag, points)}
        if (marker := log.plugin_numbers.get(payload.EPOCH_END_TAG)) is not None:
            self.points[payload.EPOCH_END_TAG] = marker

    @lazy
    def span(self) -> tuple[float, float]:
        """The wall times of its first and last points."""
        columns = self.points.values()
        return min([p.wall_times.item(0) for p in columns]), max([p.wall_times.item(-1) for p in columns])

    @lazy
    def places(self) -> tuple[int, int]:
        columns = self.points.values()
        return min([p.places.item(0) for p in columns]), max([p.places.item(-1) for p in columns])

    def competes_with(self, other: ScalarFile) -> bool:
        overlap = self.span[0] < other.span[1] and other.span[0] < self.span[1]
        return overlap and self.role is other.role and not self.points.keys().isdisjoint(other.points)

    def is_copy_of(self, other: ScalarFile) -> bool:
        """Whether the other file holds all of this one, to the microsecond."""
        return self.role is other.role and all(
            (theirs := other.points.get(tag)) is not None
            and np.array_equal(mine.wall_times, theirs.wall_times[: len(mine.steps)])
            and np.array_equal(mine.values, theirs.values[: len(mine.steps)], equal_nan=True)
            for tag, mine in self.points.items()
        )


def scalar_files(roles: Sequence[Role], producer: Producer) -> list[ScalarFile]:
    """Tables with no dates follow each other in the order in which they are given, and their clocks do not compare."""
    files = [file for role in roles for log in role.folder.logs if (file := ScalarFile(role, log, producer)).points]
    turns: defaultdict[tuple[int | None, str], int] = defaultdict(int)
    undated = [file for file in files if not file.log.has_dates]
    has_one_clock = undated and len({file.log.file.name for file in files}) == 1
    for file in undated:
        turns[file.role.rank, file.role.place] += 1
        file.span = (float(turns[file.role.rank, file.role.place]),) * 2
        if not has_one_clock:
            file.points = {tag: replace(p, wall_times=np.zeros(len(p.steps))) for tag, p in file.points.items()}
    return files


def files_by_rank(files: Sequence[ScalarFile]) -> dict[Rank, list[ScalarFile]]:
    """Each rank's files, oldest first."""
    by_folder: defaultdict[int | None, list[ScalarFile]] = defaultdict(list)
    for file in files:
        by_folder[file.role.rank].append(file)
    ranks: dict[Rank, list[ScalarFile]] = {}
    for number in sorted(by_folder, key=lambda number: -1 if number is None else number):
        found = _side_by_side(by_folder[number])
        ranks |= {Rank(number, index if len(found) > 1 else None): own for index, own in enumerate(found)}
    return ranks


def _side_by_side(files: list[ScalarFile]) -> list[list[ScalarFile]]:
    """Files that log one tag in one folder at the same time are of different ranks. The first rank logs most tags."""
    if len(files) < 2:
        return [files]
    generations: list[list[ScalarFile]] = []
    ended = -np.inf
    for file in sorted(files, key=lambda file: (file.span[0], -file.span[1])):
        if not generations or file.span[0] > ended:
            generations.append([])
        begun_together = takewhile(lambda other: other.span[0] == file.span[0], reversed(generations[-1]))  # noqa: B023
        if not any(map(file.is_copy_of, begun_together)):
            generations[-1].append(file)
        ended = max(ended, file.span[1])
    ranks: defaultdict[int, list[ScalarFile]] = defaultdict(list)
    for generation in generations:
        placed: list[list[ScalarFile]] = []
        all_compete = _all_compete(generation)
        for file in sorted(generation, key=lambda file: (-len(file.points), file.log.file.name)):
            free = (rank for rank, others in enumerate(placed) if not any(map(file.competes_with, others)))
            rank = len(placed) if all_compete else next(free, len(placed))
            placed += [[]] * (rank == len(placed))
            placed[rank].append(file)
            ranks[rank].append(file)
    return [
        sorted(own, key=lambda file: (file.span[0], file.role.split not in (None, "train"))) for own in ranks.values()
    ]


def _all_compete(files: Sequence[ScalarFile]) -> bool:
    """The usual case, which saves asking each pair of hundreds of ranks."""
    return (
        max(file.span[0] for file in files) < min(file.span[1] for file in files)
        and all(file.role is files[0].role for file in files)
        and bool(set(files[0].points).intersection(*[file.points for file in files]))
    )


def processes_of(files: Sequence[ScalarFile]) -> list[int]:
    """A number for each file, equal where one process wrote them.

    Containers use one process id again and again, but then the count of its files begins again too.
    """
    numbers: list[int] = []
    current: dict[str, tuple[int, dict[str, int]]] = {}
    for index, file in enumerate(files):
        named = PROCESS_IN_NAME.search(file.log.file.name) if len(files) > 1 else None
        if named is None:
            numbers.append(index)
            continue
        process, count, place = named.group(1), int(named.group(2)), file.role.place
        if process not in current or current[process][1].get(place, -1) >= count:
            current[process] = index, {}
        current[process][1][place] = count
        numbers.append(current[process][0])
    return numbers
