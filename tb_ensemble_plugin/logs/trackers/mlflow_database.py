"""The runs in an `mlflow.db`. Nothing is written beside it, and MLflow is never kept waiting for long."""

from __future__ import annotations

import contextlib
import sqlite3
import tempfile
import threading
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from tb_ensemble_plugin.logs.local import LocalStore
from tb_ensemble_plugin.logs.storage import File
from tb_ensemble_plugin.logs.tables.growing import CHUNK
from tb_ensemble_plugin.logs.tables.table_file import TableFile
from tb_ensemble_plugin.logs.trackers.mlflow import NAME_TAG, PARENT_TAG, Metric, MlflowRun
from tb_ensemble_plugin.logs.unreadable import Unreadable

_ROWS_AT_ONCE = 20_000
"""A writer has to wait while one query runs."""
_DEEPEST = 8
_ROW = np.dtype([("id", "i8"), ("run", "O"), ("key", "O"), ("time", "i8"), ("value", "f8"), ("step", "i8")])


class Database:
    """MLflow only appends to the table of metrics, so each read fetches just the rows that are new."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._forget()

    def _forget(self) -> None:
        self._metrics: defaultdict[str, dict[str, list[Metric]]] = defaultdict(dict)
        self._count, self._last_id, self._last_run = 0, 0, ""

    def read(self, file: TableFile) -> list[MlflowRun]:
        """Those that are not deleted. Raises OSError or Unreadable."""
        with self._lock:
            try:
                with _opened(file) as database:
                    self._add_metrics(database)
                    return list(self._runs(database))
            except (sqlite3.Error, ValueError, TypeError) as error:
                self._forget()
                if "locked" in str(error):
                    raise OSError("another program keeps it locked") from None
                raise Unreadable(f"cannot be read as MLflow's database: {error}") from None

    def _add_metrics(self, database: sqlite3.Connection) -> None:
        check = "SELECT (SELECT count(*) FROM metrics) - (SELECT count(*) FROM metrics WHERE rowid > ?1), run_uuid"
        known = database.execute(f"{check} FROM metrics WHERE rowid = ?1", [self._last_id]).fetchall()
        if known != [(self._count, self._last_run)]:  # `mlflow gc` has removed some, or this is another database.
            self._forget()
        query = (
            "SELECT rowid, run_uuid, key, timestamp, CASE WHEN is_nan THEN NULL ELSE value END, step "
            "FROM metrics WHERE rowid > ? ORDER BY rowid LIMIT ?"
        )
        while fetched := database.execute(query, [self._last_id, _ROWS_AT_ONCE]).fetchall():
            rows, places = np.array(fetched, _ROW), defaultdict[tuple[str, str], list[int]](list)
            for place, row in enumerate(fetched):
                places[row[1:3]].append(place)
            for (run_id, key), own in places.items():
                at = np.array(own)
                piece = Metric(rows["time"][at], rows["value"][at], rows["step"][at])
                self._metrics[run_id].setdefault(key, []).append(piece)
            self._count, (self._last_id, self._last_run) = self._count + len(fetched), fetched[-1][:2]

    def _runs(self, database: sqlite3.Connection) -> Iterator[MlflowRun]:
        runs = database.execute(
            "SELECT run_uuid, runs.name, status, experiments.name, "
            "'deleted' IN (runs.lifecycle_stage, experiments.lifecycle_stage) "
            "FROM runs JOIN experiments USING (experiment_id) ORDER BY start_time, run_uuid"
        ).fetchall()
        tagged = "SELECT run_uuid, value FROM tags WHERE key = ?"
        names = {run[0]: run[1] for run in runs} | dict(database.execute(tagged, [NAME_TAG]).fetchall())
        parents = dict(database.execute(tagged, [PARENT_TAG]).fetchall())
        params: defaultdict[str, dict[str, str]] = defaultdict(dict)
        for run_id, key, value in database.execute("SELECT run_uuid, key, value FROM params").fetchall():
            params[run_id][key] = value
        for run_id, _, status, experiment, is_deleted in runs:
            if is_deleted:
                continue
            line = [run_id]
            while line[-1] in parents and len(line) < _DEEPEST:
                line.append(parents[line[-1]])
            for pieces in (own for own in self._metrics[run_id].values() if len(own) > 1):
                pieces[:] = [Metric(*map(np.concatenate, zip(*pieces, strict=True)))]
            path = (str(experiment), *(str(names.get(one) or one) for one in reversed(line)))
            metrics = {key: pieces[0] for key, pieces in self._metrics[run_id].items()}
            yield MlflowRun(run_id, path, status, params[run_id], metrics)


@contextlib.contextmanager
def _opened(file: TableFile) -> Iterator[sqlite3.Connection]:
    """Even a reader creates or changes files beside a database that has a write-ahead log, so that one is copied."""
    logs = file.beside(f"{file.basename}-wal")
    with contextlib.ExitStack() as stack:
        if isinstance(file.file.store, LocalStore) and file.first_bytes[18:19] != b"\x02":
            address = f"{Path(file.file.location).as_uri()}?mode=ro"
        else:
            copy = Path(stack.enter_context(tempfile.TemporaryDirectory()), "copy")
            headers = [log.read(0, 32) for log in logs]
            for own, suffix in zip((file.file, *logs), ("", "-wal"), strict=False):
                _copy(own, f"{copy}{suffix}")
            if headers != [log.read(0, 32) for log in logs]:
                raise OSError("it changed while it was being read")
            address = copy.as_uri()
        yield stack.enter_context(contextlib.closing(sqlite3.connect(address, uri=True, isolation_level=None)))


def _copy(file: File, path: str) -> None:
    with open(path, "wb") as target:
        target.writelines(file.read(offset, CHUNK) for offset in range(0, file.size, CHUNK))
