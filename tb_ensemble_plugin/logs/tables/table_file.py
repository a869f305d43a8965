"""A file that may hold a table. Its first few kilobytes are read at once, and the rest only if someone asks."""

from __future__ import annotations

import re
import time

from tb_ensemble_plugin.logs.plain import lazy
from tb_ensemble_plugin.logs.storage import ABANDONED_AFTER_SECONDS, File, cause, is_copy_in_progress
from tb_ensemble_plugin.logs.tables import delimited, matrix, records
from tb_ensemble_plugin.logs.tables.model import Table, Unreadable
from tb_ensemble_plugin.logs.text import IS_LFS_POINTER, LFS_POINTER, decoded

MAX_BYTES = 256 << 20
_BEGINNINGS = (8 << 10, 256 << 10)
"""The second is for a table so wide that the first holds no row."""
_SURE_NAME = re.compile(r"\.(csv|tsv|jsonl|ndjson)$", re.IGNORECASE)
_POSSIBLE_NAME = re.compile(r"\.(json|logs?|txt|dat|out|hist|history|metrics)$|^[^.]*$|(log|hist).*\.\d[^.]*$", re.I)


def is_named_as_a_table(basename: str) -> bool:
    return bool(_SURE_NAME.search(basename))


def may_hold_a_table(basename: str) -> bool:
    fits = is_named_as_a_table(basename) or _POSSIBLE_NAME.search(basename)
    return bool(fits) and "tfevents" not in basename and not is_copy_in_progress(basename)


def _is_growing(file: File) -> bool:
    return time.time() - file.modified / 1e9 < ABANDONED_AFTER_SECONDS


class TableFile:
    def __init__(self, file: File) -> None:
        self.file, self.basename = file, file.name.rpartition("/")[2]
        self.failure: str | None = None
        """Why the store did not give its bytes. The next refresh tries again."""
        self.beginning = ""
        self._was_growing = _is_growing(file)
        try:
            for size in _BEGINNINGS:
                self.beginning = decoded(file.read(0, size))
                if file.size <= size or self.beginning.count("\n") > 2 or "\0" in self.beginning:
                    break
            if file.size > size and "\n" in self.beginning.rstrip():
                self.beginning = self.beginning[: self.beginning.rfind("\n") + 1]
        except OSError as error:
            self.failure = f"cannot be read: {cause(error)}"

    def is_current(self, file: File) -> bool:
        return file == self.file and self.failure is None and self._was_growing == _is_growing(file)

    @lazy
    def head(self) -> Table:
        """Its first rows. It has no columns if the file is no table."""
        try:
            return self._parse(self.beginning, is_growing=True)
        except Unreadable as error:
            return Table(0, (), {}, messages=(str(error),))

    def table(self) -> Table:
        """Raises Unreadable."""
        return self._parse(self._text(), self._was_growing)

    def matrix(self) -> Table:
        """For a file that is known to have no names for its columns. Raises Unreadable."""
        return matrix.parse(self._text())

    def _text(self) -> str:
        if self.file.size > MAX_BYTES:
            raise Unreadable(f"is larger than the limit of {MAX_BYTES >> 20} MiB for a table")
        if self.beginning.startswith(LFS_POINTER.decode()):
            raise Unreadable(IS_LFS_POINTER)
        try:
            return decoded(self.file.read())
        except OSError as error:
            self.failure = f"cannot be read: {cause(error)}"
            raise Unreadable(self.failure) from error

    @staticmethod
    def _parse(text: str, is_growing: bool) -> Table:
        if text.startswith(LFS_POINTER.decode()):
            raise Unreadable(IS_LFS_POINTER)
        if "\0" in text[:256]:
            raise Unreadable("is not text")
        parse = records.parse if records.holds_json(text[:256]) else delimited.parse
        return parse(text, is_growing)
