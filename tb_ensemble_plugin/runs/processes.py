"""Which process wrote a file. Its name ends in the host, the process id and a count of that process's files."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import product

from tb_ensemble_plugin.logs.model import EventLog, Folder
from tb_ensemble_plugin.patterns import regex

_TIME_IN_NAME = regex(r"tfevents\.(\d{10})\.")
PROCESS_IN_NAME = regex(r"tfevents\.\d+\.(.+\.\d+)\.(\d{1,9})(\.v2)?$")


def opened_at(log: EventLog) -> float:
    """When its writer was opened, to the second. A table's clock of elapsed time begins at 1."""
    named = _TIME_IN_NAME.search(log.file.name)
    return float(named.group(1)) if named else math.inf if log.has_dates else 1.0


def launches(folders: Iterable[Folder]) -> dict[str, tuple[str, bool]]:
    """By the name of each event file: the process that wrote it, and whether that later logged into another folder.

    Containers use one process id again and again, but then the count of its files begins again too.
    """
    logs = ((log, folder.name) for folder in folders for log in folder.logs if log.scalars)
    named = [(found, log, folder) for log, folder in logs if (found := PROCESS_IN_NAME.search(log.file.name))]
    by_launch: list[list[tuple[EventLog, str]]] = []
    current: dict[str, tuple[int, list[tuple[EventLog, str]]]] = {}
    for found, log, folder in sorted(named, key=lambda one: (opened_at(one[1]), int(one[0].group(2)))):
        count, own = current.get(found.group(1), (math.inf, []))
        if int(found.group(2)) <= count:
            by_launch.append(own := [])
        own.append((log, folder))
        current[found.group(1)] = int(found.group(2)), own
    return {
        log.file.name: (own[0][0].file.name, folder != own[-1][1] and opened_at(own[-1][0]) + 1 >= log.last_time)
        for own in by_launch
        for log, folder in own
    }


def times_of(log: EventLog) -> tuple[float, float] | None:
    """The wall times of its first and last points."""
    return (min([points.wall_times.item(0) for points in log.scalars.values()]), log.last_time) if log.scalars else None


def written_together(some: Sequence[Folder], others: Sequence[Folder]) -> bool:
    """Whether one process logged to both at the same time. Containers use one id again and again, but in turn."""
    pairs = product(_spans(some), _spans(others))
    return any(
        one == other and began <= ends and begins <= ended for (one, began, ended), (other, begins, ends) in pairs
    )


def _spans(folders: Sequence[Folder]) -> Iterator[tuple[str, float, float]]:
    for log in (log for folder in folders for log in folder.logs):
        if (named := PROCESS_IN_NAME.search(log.file.name)) and (times := times_of(log)):
            yield named.group(1), *times
