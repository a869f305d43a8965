"""Picks the logs from among the files that may be tables, and looks at a file again only when it has changed."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from multiprocessing.pool import ThreadPool

from tb_ensemble_plugin.logs.model import Problem
from tb_ensemble_plugin.logs.storage import File
from tb_ensemble_plugin.logs.tables.table_file import TableFile, is_named_as_a_table, may_hold_a_table


class TableFinder:
    def __init__(self, is_log: Callable[[TableFile], bool] | None) -> None:
        self._is_log = is_log
        self._passed_over: set[File] = set()
        self.found: tuple[TableFile, ...] = ()

    def wants(self, basename: str) -> bool:
        return self._is_log is not None and may_hold_a_table(basename)

    def is_log(self, file: File) -> bool:
        return self.wants(file.name.rpartition("/")[2]) and self._accepts(TableFile(file))

    def _accepts(self, table: TableFile) -> bool:
        return self._is_log is not None and table.failure is None and self._is_log(table)

    def look_at(self, files: Sequence[File], named: File | None, threads: int) -> list[Problem]:
        earlier = {table.file.name: table for table in self.found}
        files = [file for file in files if (file is named and self._is_log) or self.wants(file.name.rpartition("/")[2])]
        self._passed_over &= set(files)
        problems = []

        def look(file: File) -> TableFile | None:
            known = earlier.get(file.name)
            if known and known.is_current(file):
                return known
            table = TableFile(file)
            if table.failure:
                if known or is_named_as_a_table(file.name):
                    problems.append(Problem(file.name, table.failure))
                return known
            if file is named or self._accepts(table):
                return table
            self._passed_over.add(file)
            return None

        unsettled = [file for file in files if file not in self._passed_over]
        if threads > 1 and unsettled:
            with ThreadPool(threads) as pool:
                self.found = tuple(filter(None, pool.map(look, unsettled)))
        else:
            self.found = tuple(filter(None, map(look, unsettled)))
        return sorted(problems, key=lambda problem: problem.path)
