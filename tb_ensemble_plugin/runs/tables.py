"""Makes runs of the tables in a snapshot. From here on, nothing needs to know that a log was one.

A folder's only table is the folder's run. Of several, each is a run named after its file, so that `train.csv` and
`val.csv` then join as the folders `train` and `val` would.
"""

from __future__ import annotations

import posixpath
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from tb_ensemble_plugin.cache import Cache
from tb_ensemble_plugin.logs.model import EventLog, Folder, Problem, Snapshot
from tb_ensemble_plugin.logs.tables.table_file import TableFile, is_named_as_a_table
from tb_ensemble_plugin.logs.unreadable import Unreadable
from tb_ensemble_plugin.runs.copies import Scores, are_neighbours
from tb_ensemble_plugin.runs.producer import Producer, TableRuns
from tb_ensemble_plugin.settings import Settings

Claims = Mapping[Producer, Sequence[TableFile]]


def reader_of(table: TableFile, producers: Sequence[Producer]) -> Producer | None:
    return next((producer for producer in producers if producer.wrote_table(table)), None)


class AskingProducers:
    """Tells the reader which files are logs."""

    def __init__(self, producers: Sequence[Producer]) -> None:
        self._producers = producers

    def is_log(self, file: TableFile) -> bool:
        return reader_of(file, self._producers) is not None

    def complaint(self, file: TableFile) -> str | None:
        why = next(filter(None, (producer.expected_of(file) for producer in self._producers)), None)
        return why and f"looks like a log, but {why}"


def with_tables_as_runs(
    snapshot: Snapshot, settings: Settings, producers: Sequence[Producer], cache: Cache
) -> Snapshot:
    if not snapshot.tables:
        return snapshot
    folders, problems = dict(snapshot.folders), list(snapshot.problems)
    homes: defaultdict[str, defaultdict[Producer, list[TableFile]]] = defaultdict(lambda: defaultdict(list))
    for table in snapshot.tables:
        if producer := cache.get(("table's producer", table), partial(reader_of, table, producers)):
            homes[producer.folder_of_table(table)][producer].append(table)
        elif is_named_as_a_table(table.basename) or len(table.head.numbers) > 1:  # The user gave it as the path.
            why = next(filter(None, (producer.lacking_in(table) for producer in producers)), "")
            problems.append(Problem(table.file.name, f"is no training log: it {why}"))
    in_events = Scores((name, log) for name, folder in snapshot.folders.items() for log in folder.logs)
    far_copies: list[tuple[str, str]] = []

    def is_in_events(log: EventLog, home: str) -> bool:
        holders = (
            name for name in in_events.holding_some_of(log, home) if not _jobs_differ(home, name, snapshot, producers)
        )
        far = None
        for name in holders:
            if are_neighbours(home, name):
                return True
            far = far or name
        if far:
            far_copies.append((log.file.name, far))
        return far is not None

    for home, claims in homes.items():
        if _has_curves(folders.get(home), producers):
            continue
        for name, logs in _runs_in(home, claims, is_in_events, settings, cache):
            problems += [problem for log in logs for problem in log.problems]
            if _has_curves(folders.get(name), producers):
                name = logs[0].file.name
            if any(log.scalars for log in logs):
                key = ("table's folder", name, folders.get(name), logs)
                folders[name] = cache.get(key, partial(_with_logs, name, folders.get(name), logs))
    if far_copies:
        (path, folder), more = far_copies[0], len(far_copies) - 1
        message = f"is left out, since the event files in {folder} have the same values; give it as the path to see it"
        problems.append(Problem(path, message + f". The same goes for {more:,} more" * bool(more)))
    return Snapshot(
        dict(sorted(folders.items())), tuple(dict.fromkeys(problems)), snapshot.named_file, (), snapshot.unread
    )


def _jobs_differ(one: str, other: str, snapshot: Snapshot, producers: Sequence[Producer]) -> bool:
    """A launcher saves each job's settings outside its loggers' folders. Two jobs with one seed are still two runs."""

    def saved_for(name: str) -> set[str]:
        folder = snapshot.folders.get(name) or Folder(name, (), {})
        files = (found.file for saver in producers for found in saver.settings_files(folder, snapshot.folders))
        return {file.name for file in files if file not in folder.files.values()}

    mine = saved_for(one)
    theirs = saved_for(other) if mine else mine
    return bool(theirs) and mine.isdisjoint(theirs)


def _has_curves(folder: Folder | None, producers: Sequence[Producer]) -> bool:
    logged = (item for log in (folder.logs if folder else ()) for item in log.scalars.items())
    return any(not any(producer.is_placeholder(*item) for producer in producers) for item in logged)


def _with_logs(name: str, folder: Folder | None, logs: tuple[EventLog, ...]) -> Folder:
    return replace(folder, logs=(*folder.logs, *logs)) if folder else Folder(name, logs, {})


def _refused(table: TableFile, message: str) -> TableRuns:
    return {"": (EventLog(table.file, {}, {}, (), (), False, (Problem(table.file.name, message),)),)}


def _read(producer: Producer, tables: Sequence[TableFile], settings: Settings) -> list[tuple[TableFile, TableRuns]]:
    found: list[tuple[TableFile, TableRuns]] = []
    for table in producer.current_tables(tables):
        try:
            with np.errstate(all="ignore"):
                runs = producer.runs_in_table(table, settings)
        except Unreadable as error:
            runs = _refused(table, str(error))
        except Exception as error:  # One table that we cannot make sense of must not take the others with it.
            runs = _refused(
                table, f"could not be read, which is a fault in tb-ensemble-plugin ({error!r}); please report it"
            )
        found.append((table, runs))
    return found


def _runs_in(
    home: str, claims: Claims, is_in_events: Callable[[EventLog, str], bool], settings: Settings, cache: Cache
) -> Iterator[tuple[str, tuple[EventLog, ...]]]:
    read = []
    for producer, tables in claims.items():
        for together in [tables] if producer.saves_its_table_again else [[table] for table in tables]:
            key = ("tables", tuple(together), settings.loss_components)
            read += [(producer.is_guess, *one) for one in cache.get(key, partial(_read, producer, together, settings))]
    # Of two that say the same, a framework's own is kept, and else the fuller.
    read.sort(
        key=lambda one: (one[0], -sum(len(p.steps) for logs in one[2].values() for p in logs[0].scalars.values()))
    )
    kept, in_tables = [], Scores(())
    for is_guess, table, runs in read:
        new = {
            part: logs
            for part, logs in runs.items()
            if not (is_in_events(logs[0], home) or in_tables.hold_all_of(logs[0]))
        }
        if any(logs[0].scalars for logs in new.values()):
            kept.append((is_guess, table, new))
            for logs in new.values() if len(read) > 1 else ():
                in_tables.add(home, logs[0])
        else:
            yield from ((home, logs) for logs in new.values())  # For the sake of their problems.
    for index, (is_guess, table, runs) in enumerate(kept):
        is_the_folders = len(kept) == 1 or (index == 0 and not is_guess and kept[1][0])
        stem = "" if is_the_folders else posixpath.splitext(table.basename)[0]
        for part, logs in runs.items():
            yield "/".join(filter(None, (home * (home != "."), stem, part))) or ".", logs
