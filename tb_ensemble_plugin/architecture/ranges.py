"""Lets `zipfile` and `h5py` fetch just the headers of a file that may be remote and large."""

from __future__ import annotations

import io
import struct
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from tb_ensemble_plugin.architecture.limits import MAX_HEADER_BYTES
from tb_ensemble_plugin.logs.storage import File, Listing
from tb_ensemble_plugin.logs.unreadable import Unfinished, Unreadable, at_most

ZIP = b"PK\x03\x04"
_BLOCK = 2**16


class Ranges(io.RawIOBase):
    """A file as a stream. Small reads are served from blocks, since each request to a store is slow."""

    def __init__(self, file: File, blocks_kept: int = 64) -> None:
        self._file, self._size, self._position, self._blocks_kept = file, file.size, 0, blocks_kept
        self._blocks: dict[int, bytes] = {}
        self.failure: OSError | None = None
        """What the store raised. A library may report that as damage to the file."""

    def seekable(self) -> bool:
        return True

    def readable(self) -> bool:
        return True

    def readinto(self, target: Any, /) -> int:
        data = self.read(min(len(target), MAX_HEADER_BYTES))
        target[: len(data)] = data
        return len(data)

    def seek(self, offset: int, whence: int = 0) -> int:
        self._position = max(offset + (0, self._position, self._size)[whence], 0)
        return self._position

    def read(self, size: int = -1, /) -> bytes:
        size = max(min(self._size if size < 0 else size, self._size - self._position), 0)
        at_most(size, MAX_HEADER_BYTES, "bytes in a header")
        offset = self._position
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
            if len(self._blocks) == self._blocks_kept:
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


def first_entry(beginning: bytes) -> bytes:
    """The name of the first entry of a zip archive; empty for any other file."""
    return beginning[30 : 30 + int.from_bytes(beginning[26:28], "little")] if beginning.startswith(ZIP) else b""


def entry_as_file(file: File, archive: zipfile.ZipFile, name: str) -> File:
    entry = archive.getinfo(name)
    if entry.compress_type == zipfile.ZIP_STORED:
        return stored_entry(file, entry)
    data = unpacked(archive, name, MAX_HEADER_BYTES, "its compressed weights")
    return served(replace(file, size=len(data)), lambda offset, length: data[offset : offset + length])


def stored_entry(file: File, entry: zipfile.ZipInfo) -> File:
    """An entry that is not compressed, where it lies in the archive."""
    header = file.read(max(entry.header_offset, 0), 30)
    if len(header) < 30 or not header.startswith(ZIP):
        raise Unreadable("is a damaged zip archive")
    start = entry.header_offset + 30 + sum(struct.unpack("<HH", header[26:]))
    size = min(entry.file_size, max(file.size - start, 0))
    return served(replace(file, size=size), lambda offset, length: file.read(start + offset, length))


def served(file: File, read: Callable[[int, int], bytes]) -> File:
    """The file, with its bytes coming from a function of their offset and length."""
    return replace(file, store=_Served(read))


@dataclass
class _Served:
    read: Callable[[int, int], bytes]
    parallel_reads: int = 1

    def scan(self, *_: object, **__: object) -> Listing:
        return Listing()

    def read_into(self, location: str, offset: int, target: memoryview) -> int:
        data = self.read(offset, len(target))
        target[: len(data)] = data
        return len(data)
