"""Reads the logs that are no event files, each by the producer that claims it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from tb_ensemble_plugin.cache import Cache
from tb_ensemble_plugin.logs.model import EventLog, Problem
from tb_ensemble_plugin.logs.tables.table_file import TableFile, is_named_as_a_table
from tb_ensemble_plugin.logs.unreadable import Unreadable
from tb_ensemble_plugin.runs.producer import Producer, TableRuns
from tb_ensemble_plugin.settings import Settings

Claims = dict[tuple[str, Producer], list[TableFile]]
"""By the folder that they are of, and their producer."""


@dataclass(frozen=True, eq=False)
class Source:
    """One account of a training."""

    producer: Producer
    table: TableFile
    home: str
    part: str
    """What its name adds to the file's, where that holds several runs or names its own."""
    logs: tuple[EventLog, ...]

    @property
    def identity(self) -> str | None:
        return self.logs[0].about.identity

    @property
    def points(self) -> int:
        return sum(len(points.steps) for log in self.logs for points in log.scalars.values())


def claims_on(tables: Sequence[TableFile], producers: Sequence[Producer], cache: Cache) -> tuple[Claims, list[Problem]]:
    claims: Claims = defaultdict(list)
    problems = []
    for table in tables:
        if producer := cache.get(("table's producer", table), partial(reader_of, table, producers)):
            claims[producer.folder_of_table(table), producer].append(table)
        elif is_named_as_a_table(table.basename) or len(table.head.numbers) > 1:  # The user gave it as the path.
            why = next(filter(None, (producer.lacking_in(table) for producer in producers)), "")
            problems.append(Problem(table.file.name, f"is no training log: it {why}"))
    return claims, problems


def sources_in(claims: Claims, settings: Settings, cache: Cache) -> list[Source]:
    """The most exact first, and of those the fullest. A run that was resumed under its id is one, with several logs."""
    found: dict[object, Source] = {}
    for (home, producer), tables in claims.items():
        for together in [tables] if producer.saves_its_table_again else [[table] for table in tables]:
            key = ("tables", tuple(together), settings.loss_components)
            for source in cache.get(key, partial(_read, producer, home, together, settings)):
                same = (producer, home, source.identity) if source.identity else source
                if earlier := found.get(same):
                    is_named = source.part != source.identity
                    source = replace(source if is_named else earlier, logs=(*earlier.logs, *source.logs))
                found[same] = source
    return sorted(found.values(), key=lambda source: (source.producer.exactness, -source.points))


def reader_of(table: TableFile, producers: Sequence[Producer]) -> Producer | None:
    for producer in producers:
        try:
            with np.errstate(all="ignore"):
                if producer.wrote_table(table):
                    return producer
        except Exception:  # Reading the file fails in the same way, and that is reported for this file alone.
            return producer
    return None


def _read(producer: Producer, home: str, tables: Sequence[TableFile], settings: Settings) -> list[Source]:
    return [
        Source(producer, table, home, part, own)
        for table in producer.current_tables(tables)
        for part, logs in _runs_in(producer, table, settings).items()
        for own in _by_identity(logs)
    ]


def _by_identity(logs: tuple[EventLog, ...]) -> Iterator[tuple[EventLog, ...]]:
    """A tracker lets two runs have one name."""
    found: defaultdict[str | None, list[EventLog]] = defaultdict(list)
    for log in logs:
        found[log.about.identity].append(log)
    return map(tuple, found.values())


def _runs_in(producer: Producer, table: TableFile, settings: Settings) -> TableRuns:
    try:
        with np.errstate(all="ignore"):
            return producer.runs_in_table(table, settings)
    except Unreadable as error:
        message = str(error)
    except Exception as error:  # One file that we cannot make sense of must not take the others with it.
        message = f"could not be read, which is a fault in tb-ensemble-plugin ({error!r}); please report it"
    return {"": (EventLog(table.file, {}, {}, (), (), False, (Problem(table.file.name, message),)),)}
