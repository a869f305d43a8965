"""A file that may hold a log other than events. Its beginning is read at once, and the rest only if someone asks."""

from __future__ import annotations

import contextlib
import posixpath
import re
import time
from bisect import bisect_left
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any, TypeVar

from tb_ensemble_plugin.logs.plain import lazy
from tb_ensemble_plugin.logs.storage import ABANDONED_AFTER_SECONDS, File, cause, is_copy_in_progress
from tb_ensemble_plugin.logs.tables import matrix, records
from tb_ensemble_plugin.logs.tables.delimited import CsvParser
from tb_ensemble_plugin.logs.tables.growing import GrowingText, LineParser
from tb_ensemble_plugin.logs.tables.model import Table
from tb_ensemble_plugin.logs.text import IS_LFS_POINTER, LFS_POINTER, decoded
from tb_ensemble_plugin.logs.unreadable import Unreadable
from tb_ensemble_plugin.patterns import regex

T = TypeVar("T")

MAX_BYTES = 256 << 20
_BEGINNINGS = (8 << 10, 256 << 10)
"""The second is for a table so wide that the first holds no row."""
_SURE_NAME = regex(r"\.(csv|tsv|jsonl|ndjson)$", re.IGNORECASE)
_POSSIBLE_NAME = regex(
    r"\.(json|logs?|txt|dat|out|err|std(out|err)|[oe]\d{3,}|hist|history|metrics|ipynb|wandb|pkl|pickle|p)$"
    r"|^[^.]*$|(log|hist).*\.\d[^.]*$|hist.*\.npy$|^(meta\.yaml|config\.py)$|\.(db|sqlite3?)(-wal)?$",
    re.IGNORECASE,
)
_WINDOWS, _WINDOW = 16, 16 << 10


def is_named_as_a_table(basename: str) -> bool:
    return bool(_SURE_NAME.search(basename))


def may_hold_a_table(basename: str) -> bool:
    fits = is_named_as_a_table(basename) or _POSSIBLE_NAME.search(basename)
    return (
        bool(fits)
        and "tfevents" not in basename
        and basename != "requirements.txt"
        and not is_copy_in_progress(basename)
    )


def _is_growing(file: File) -> bool:
    return time.time() - file.modified / 1e9 < ABANDONED_AFTER_SECONDS


class Neighbours:
    """The files of the latest look at the logdir, in the order of their names."""

    def __init__(self) -> None:
        self.files: Sequence[File] = ()

    def at(self, path: str) -> Sequence[File]:
        """The file of that name, or, if it ends in a slash, all that lie in that folder."""
        files, end = self.files, path[:-1] + "0" if path.endswith("/") else path + "\0"
        return files[bisect_left(files, path, key=_name) : bisect_left(files, end, key=_name)]


def _name(file: File) -> str:
    return file.name


class TableFile:
    """`earlier` is the same file at the last look, whose readers go on where they stopped."""

    def __init__(self, file: File, earlier: TableFile | None = None, neighbours: Neighbours | None = None) -> None:
        self.file, self.basename = file, file.name.rpartition("/")[2]
        self.failure: str | None = None
        """Why the store did not give its bytes. The next refresh tries again."""
        self.beginning, self.first_bytes = "", b""
        self.is_growing = _is_growing(file)
        self.remembered: dict[Hashable, Any] = {}
        """What a producer had to read in order to claim it."""
        self._readers: dict[Hashable, Any] = earlier._readers if earlier else {}
        self._neighbours = neighbours or Neighbours()
        self._used: dict[str, Sequence[File]] = {}
        with contextlib.suppress(Unreadable), self.reading():
            for size in _BEGINNINGS:
                data = file.read(0, size)
                self.beginning, self.first_bytes = decoded(data), data[:128]
                if file.size <= size or self.beginning.count("\n") > 2 or "\0" in self.beginning:
                    break
            if file.size > size and "\n" in self.beginning.rstrip():
                self.beginning = self.beginning[: self.beginning.rfind("\n") + 1]

    @property
    def has_a_reader(self) -> bool:
        return bool(self._readers)

    def is_current(self, file: File) -> bool:
        is_same = file == self.file and self.failure is None and self.is_growing == _is_growing(file)
        return is_same and all(self._neighbours.at(path) == files for path, files in list(self._used.items()))

    def beside(self, path: str) -> Sequence[File]:
        """As `Neighbours.at`, from this file's folder. A change to those files then counts as one to this."""
        whole = posixpath.normpath(posixpath.join(posixpath.dirname(self.file.name), path)) + "/" * path.endswith("/")
        return self._used.setdefault(whole, self._neighbours.at(whole))

    def reader(self, make: Callable[[], T], key: Hashable = None) -> T:
        """One that lasts from one state of the file to the next."""
        found: T = self._readers.get(key or make) or self._readers.setdefault(key or make, make())
        return found

    @contextlib.contextmanager
    def reading(self) -> Iterator[None]:
        """Turns a failure of the store into Unreadable, and has the next refresh try again."""
        if self.first_bytes.startswith(LFS_POINTER):
            raise Unreadable(IS_LFS_POINTER)
        try:
            yield
        except OSError as error:
            self.failure = f"cannot be read: {cause(error)}"
            raise Unreadable(self.failure) from error

    @property
    def sample(self) -> str:
        """All of a small file, and otherwise pieces from its beginning to its end. Empty if it cannot be read."""
        size = self.file.size
        starts = [(size - _WINDOW) * at // (_WINDOWS - 1) & ~3 for at in range(_WINDOWS)]
        with contextlib.suppress(Unreadable), self.reading():
            if size <= _WINDOWS * _WINDOW:
                return self.beginning if size <= _BEGINNINGS[0] else decoded(self.file.read())
            return "\n".join(decoded(self.file.read(start, _WINDOW)) for start in starts)
        return ""

    @lazy
    def head(self) -> Table:
        """Its first rows. It has no columns if the file is no table."""
        try:
            if (make := self._parser()) is None:
                return records.parse_list(self.beginning, is_growing=True)
            parser, whole = make(), self.beginning.rfind("\n") + 1
            parser.add(self.beginning[:whole])
            return parser.result(self.beginning[whole:], is_growing=True)
        except Unreadable as error:
            return Table(0, (), {}, messages=(str(error),))

    def table(self) -> Table:
        """Raises Unreadable, as do the next three."""
        make = self._parser()
        return self.by_lines(make) if make else records.parse_list(decoded(self.content()), self.is_growing)

    def matrix(self) -> Table:
        """For a file that is known to have no names for its columns."""
        return matrix.parse(decoded(self.content()))

    def by_lines(self, parser: Callable[[], LineParser[T]]) -> T:
        self._check_size()
        with self.reading():
            return self.reader(lambda: GrowingText(parser), parser).read(self.file, self.is_growing)

    def content(self) -> bytes:
        self._check_size()
        with self.reading():
            return self.file.read()

    def _check_size(self) -> None:
        if self.file.size > MAX_BYTES:
            raise Unreadable(f"is larger than the limit of {MAX_BYTES >> 20} MiB for a log that is text")

    def _parser(self) -> Callable[[], LineParser[Table]] | None:
        """None for a JSON document, which cannot be read line by line."""
        if self.first_bytes.startswith(LFS_POINTER):
            raise Unreadable(IS_LFS_POINTER)
        if "\0" in self.beginning[:256]:
            raise Unreadable("is not text")
        if not records.holds_json(self.beginning[:256]):
            return CsvParser
        return records.JsonLinesParser if records.is_by_line(self.beginning) else None
