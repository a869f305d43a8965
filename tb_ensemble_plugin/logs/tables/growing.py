"""A file that its writer appends to. Only what is new is read, unless the file was rewritten."""

from __future__ import annotations

import threading
import zlib
from collections.abc import Callable
from typing import Generic, Protocol, TypeVar

from tb_ensemble_plugin.logs.storage import File
from tb_ensemble_plugin.logs.text import decoder_for

CHUNK = 4 << 20
_HEAD, _SEAM = 4 << 10, 16 << 10

Result = TypeVar("Result", covariant=True)


class Bookmark:
    """How far a file was read, with a digest of its first bytes and of the last ones that were read."""

    def __init__(self, file: File) -> None:
        self._file, self._digest = file, _digest(file, file.size)

    def goes_on_in(self, file: File) -> bool:
        before = self._file
        has_grown = file.identity == before.identity and file.size > before.size
        return file == before or (has_grown and _digest(file, before.size) == self._digest)


def _digest(file: File, end: int) -> int:
    head = file.read(0, min(end, _HEAD)) if end > _SEAM else b""
    return zlib.crc32(head + file.read(max(end - _SEAM, 0), min(end, _SEAM)))


class LineParser(Protocol[Result]):
    def add(self, lines: str) -> None:
        """Takes whole lines, each with its line end."""

    def result(self, rest: str, is_growing: bool) -> Result:
        """With `rest`, a last line that has no line end. That is not kept, since more of it may follow."""


class GrowingText(Generic[Result]):
    def __init__(self, parser: Callable[[], LineParser[Result]]) -> None:
        self._new_parser, self._lock = parser, threading.Lock()
        self._bookmark: Bookmark | None = None

    def read(self, file: File, is_growing: bool) -> Result:
        """Raises OSError, or whatever the parser does."""
        with self._lock:
            earlier, self._bookmark = self._bookmark, None  # A read that fails must leave nothing to go on from.
            if earlier is None or not earlier.goes_on_in(file):
                self._parser, self._decoder = self._new_parser(), decoder_for(file.read(0, 4))
                self._offset, self._rest = 0, ""
            bookmark = Bookmark(file)
            while data := file.read(self._offset, CHUNK):
                self._offset += len(data)
                text = self._rest + self._decoder.decode(data)
                whole = text.rfind("\n") + 1
                self._rest = text[whole:]
                if whole:
                    self._parser.add(text[:whole])
            self._bookmark = bookmark
            return self._parser.result(self._rest, is_growing)
