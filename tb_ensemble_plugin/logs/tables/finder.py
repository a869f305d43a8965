"""Finds the logs among the files that hold no events. One that is no log is not opened again until it changes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Protocol

from tb_ensemble_plugin.logs import workers
from tb_ensemble_plugin.logs.model import Problem
from tb_ensemble_plugin.logs.storage import File
from tb_ensemble_plugin.logs.tables.table_file import Neighbours, TableFile, is_named_as_a_table, may_hold_a_table
from tb_ensemble_plugin.logs.unread import Kind
from tb_ensemble_plugin.logs.walking import IN_AN_MLFLOW_RUN
from tb_ensemble_plugin.patterns import regex

_IN_ANY_LOG = regex("ep|iter|itr|round|generation|batch|update|loss|acc|err|reward|val|train|learn|损失")


class Judge(Protocol):
    def is_log(self, file: TableFile) -> bool: ...

    def complaint(self, file: TableFile) -> str | None:
        """For a file that is no log: why not, if a user would have expected it to be one."""


class TableFinder:
    def __init__(self, judge: Judge | None) -> None:
        self._judge = judge
        self._passed_over: dict[File, str | None] = {}
        self._half_read: dict[str, TableFile] = {}
        """Those that were read to their ends and are no logs yet. When one grows, its reader goes on."""
        self._neighbours = Neighbours()
        self.found: tuple[TableFile, ...] = ()

    @property
    def refused(self) -> list[tuple[str, Kind]]:
        return [(file.name, Kind("logs", why)) for file, why in self._passed_over.items() if why]

    def wants(self, basename: str) -> bool:
        return self._judge is not None and may_hold_a_table(basename)

    def is_log(self, file: File) -> bool:
        """For a sample of a crowd. There may be thousands, so a glance settles most."""
        if not self.wants(file.name.rpartition("/")[2]):
            return False
        table = TableFile(file)
        is_hopeless = file.size <= len(table.beginning) and not _IN_ANY_LOG.search(table.beginning.lower())
        return not is_hopeless and self._accepts(table)

    def _accepts(self, table: TableFile) -> bool:
        return self._judge is not None and table.failure is None and self._judge.is_log(table)

    def look_at(self, files: Sequence[File], named: File | None, threads: int) -> list[Problem]:
        """`files` are in the order of their names."""
        if (judge := self._judge) is None:
            return []
        earlier = {table.file.name: table for table in self.found}
        self._neighbours.files = files
        files = [
            file
            for file in files
            if file is named
            or (self.wants(file.name.rpartition("/")[2]) and not IN_AN_MLFLOW_RUN.search(file.location))
        ]
        self._passed_over = {file: self._passed_over[file] for file in files if file in self._passed_over}
        half_read = self._half_read
        self._half_read = {file.name: half_read[file.name] for file in files if file.name in half_read}
        problems = []

        def look(file: File) -> TableFile | None:
            known = earlier.get(file.name)
            if known and known.is_current(file):
                return known
            table = TableFile(file, known or self._half_read.pop(file.name, None), self._neighbours)
            is_log = file is named or self._accepts(table)
            if table.failure:
                if known or is_named_as_a_table(file.name):
                    problems.append(Problem(file.name, table.failure))
                return known
            if not is_log:
                self._passed_over[file] = judge.complaint(table)
                if table.has_a_reader and table.is_growing:
                    self._half_read[file.name] = table
            return table if is_log else None

        unsettled = [file for file in files if file not in self._passed_over]
        if threads > 1 and unsettled:
            with workers.threads(threads) as pool:
                self.found = tuple(filter(None, pool.map(look, unsettled)))
        else:
            self.found = tuple(filter(None, map(look, unsettled)))
        return sorted(problems, key=lambda problem: problem.path)
