"""Lets `zipfile` and `h5py` fetch just the headers of a file that may be remote and large."""

from __future__ import annotations

import io
import struct
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager

from tb_ensemble_plugin.architecture.limits import MAX_HEADER_BYTES
from tb_ensemble_plugin.logs.storage import File
from tb_ensemble_plugin.logs.unreadable import Unfinished, Unreadable, at_most

ZIP = b"PK\x03\x04"
_BLOCK = 2**16
_BLOCKS_KEPT = 64


class Ranges(io.RawIOBase):
    """A file, or a part of one. Small reads are served from blocks, since each request to a store is slow."""

    def __init__(self, file: File, start: int = 0, size: int | None = None) -> None:
        self._file, self._start, self._position = file, start, 0
        self._size = file.size if size is None else size
        self._blocks: dict[int, bytes] = {}
        self.failure: OSError | None = None
        """What the store raised. A library may report that as damage to the file."""

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = 0) -> int:
        self._position = max(offset + (0, self._position, self._size)[whence], 0)
        return self._position

    def read(self, size: int = -1, /) -> bytes:
        size = max(min(self._size if size < 0 else size, self._size - self._position), 0)
        at_most(size, MAX_HEADER_BYTES, "bytes in a header")
        offset = self._start + self._position
        block, within = divmod(offset, _BLOCK)
        try:
            data = self._block(block)[within : within + size] if 0 < size <= _BLOCK - within else None
            data = self._file.read(offset, size) if data is None and size else data or b""
        except OSError as error:
            self.failure = error
            raise
        self._position += len(data)
        return data

    def _block(self, number: int) -> bytes:
        if number not in self._blocks:
            if len(self._blocks) == _BLOCKS_KEPT:
                del self._blocks[next(iter(self._blocks))]
            self._blocks[number] = self._file.read(number * _BLOCK, _BLOCK)
        return self._blocks[number]


@contextmanager
def opened_zip(file: File, kind: str) -> Iterator[zipfile.ZipFile]:
    ranges, archive = Ranges(file), None
    try:
        with zipfile.ZipFile(ranges) as archive:
            yield archive
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        if ranges.failure:
            raise ranges.failure from None
        if archive is None:  # The list of contents is written last.
            raise Unfinished from None
        raise Unreadable(f"is damaged, or is not {kind} ({error!s:.100})") from None


def unpacked(archive: zipfile.ZipFile, name: str, limit: int, what: str) -> bytes:
    entry = archive.getinfo(name)
    at_most(entry.file_size, limit, f"bytes in {what}")
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):  # Others cannot be read in part.
        raise Unreadable("is compressed in a way that its framework does not use")
    with archive.open(entry) as opened:
        return opened.read(entry.file_size + 1)


def stored_entry(file: File, entry: zipfile.ZipInfo) -> Ranges:
    """An entry that is not compressed, where it lies in the archive."""
    header = file.read(max(entry.header_offset, 0), 30)
    if len(header) < 30 or not header.startswith(ZIP):
        raise Unreadable("is a damaged zip archive")
    return Ranges(file, entry.header_offset + 30 + sum(struct.unpack("<HH", header[26:])), entry.file_size)
