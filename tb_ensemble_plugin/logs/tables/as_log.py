"""Gives a table the shape of an event file, as if each row had been logged from left to right."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from tb_ensemble_plugin.logs.model import NOTHING_SAID, About, EventLog, Points, Problem
from tb_ensemble_plugin.logs.storage import File
from tb_ensemble_plugin.logs.tables.model import Column, Floats, Table
from tb_ensemble_plugin.logs.unreadable import Unreadable

_EARLIEST_DATE, _LATEST_DATE = 1e9, 1e10


class Clock(NamedTuple):
    seconds: Floats
    """For each row."""
    has_dates: bool


def clock_in(table: Table, name: str | None) -> Clock | None:
    """From a column of seconds since 1970 or since the training began. One that ever runs backwards is no clock."""
    if name not in table.numbers or name is None:
        return None
    seconds = table.filled(name)
    if not np.isfinite(seconds).all() or seconds[0] < 0 or (seconds[1:] < seconds[:-1]).any():
        return None
    if seconds[-1] < _EARLIEST_DATE:
        return Clock(seconds + 1, False)  # A wall time of 0 stands for none.
    seconds = seconds / 1000 if seconds[0] > _LATEST_DATE else seconds
    return Clock(seconds, True) if _EARLIEST_DATE <= seconds[0] <= seconds[-1] < _LATEST_DATE else None


def steps_in(table: Table, name: str) -> Floats:
    if name not in table.numbers:
        raise Unreadable(f"has no numbers under `{name}`")
    return table.filled(name)


def as_log(
    file: File,
    table: Table,
    steps: Floats,
    tags: Mapping[str, Column],
    clock: Clock | None = None,
    written_by: str | None = None,
    about: About = NOTHING_SAID,
) -> EventLog:
    """`steps` has one for each row, and `tags` are in the order in which a row logs them."""
    messages = list(table.messages)
    with np.errstate(invalid="ignore"):
        whole = steps.astype(np.int64)
    is_step = (whole == steps) & (whole < 2**53) & (whole > -(2**53))
    if not is_step.all():
        first = int(np.argmin(is_step))
        count = np.count_nonzero(~is_step)
        messages.append(
            f"{count:,} rows whose step is no whole number are left out, from row {first + 1} ({steps[first]})"
        )
        tags = {tag: column.where(is_step[column.rows]) for tag, column in tags.items()}
    times = clock.seconds if clock else np.zeros(table.length)
    counts = np.zeros(table.length, np.uint32)
    for column in tags.values():
        counts[slice(None) if len(column.rows) == table.length else column.rows] += 1
    free = np.cumsum(counts, dtype=np.uint32) - counts
    scalars = {}
    for tag, (rows, values) in tags.items():
        if len(rows):
            own = slice(None) if len(rows) == table.length else rows  # Full columns share their steps and times.
            scalars[tag] = Points(whole[own], times[own], values, free[own].copy())
            free[own] += 1
    problems = tuple(Problem(file.name, message) for message in messages)
    return EventLog(file, scalars, {}, (), (), False, problems, bool(clock and clock.has_dates), written_by, about)
