"""Reads a file of `pickle.dump` or `joblib.dump` as data, in one pass that holds only the first of its arrays."""

from __future__ import annotations

import bz2
import gzip
import importlib
import io
import lzma
import math
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import IO, Any

from tb_ensemble_plugin.architecture.estimators import objects
from tb_ensemble_plugin.architecture.limits import MAX_BOOSTER_BYTES, MAX_DEPTH, MAX_UNPACKED_BYTES, MAX_UNPACKED_RATIO
from tb_ensemble_plugin.architecture.ranges import Ranges
from tb_ensemble_plugin.logs.pickles import Thing, Unpickler
from tb_ensemble_plugin.logs.storage import File
from tb_ensemble_plugin.logs.unreadable import Unfinished, Unreadable, at_most
from tb_ensemble_plugin.patterns import regex

_PICKLE = regex(rb"\x80[\x02-\x05]")
_BOOSTER = regex(rb'tree\r?\n|\{L\0|\{"|CBM1|binf|CONFIG-offset|.{130,}(gbtree|dart)', re.DOTALL)
_ARRAY_BYTES_KEPT = 64 * 2**20
_CHUNK = 2**16


class _Zlib(io.RawIOBase):
    """joblib's default, for which the standard library has no file class."""

    def __init__(self, packed: IO[bytes]) -> None:
        self._packed, self._unpacker = packed, zlib.decompressobj()

    def read(self, size: int = -1, /) -> bytes:
        while not self._unpacker.eof:
            packed = self._unpacker.unconsumed_tail or self._packed.read(_CHUNK)
            if (data := self._unpacker.decompress(packed, size)) or not packed:
                return data
        return b""


def _lz4(packed: IO[bytes]) -> Any:
    try:
        return importlib.import_module("lz4.frame").LZ4FrameFile(packed)
    except ImportError:
        raise Unreadable("is compressed with LZ4; to read it, run `pip install lz4`") from None


_COMPRESSIONS: dict[tuple[bytes, ...], Callable[[Any], Any]] = {
    (b"x\x01", b"x^", b"x\x9c", b"x\xda"): _Zlib,
    (b"\x1f\x8b",): gzip.open,
    (b"BZh",): bz2.open,
    (b"\xfd7zXZ", b"]\0\0"): lzma.open,
    (b'\x04"M\x18',): _lz4,
}


def _compression_of(beginning: bytes) -> Callable[[Any], Any] | None:
    return next((opener for marks, opener in _COMPRESSIONS.items() if beginning.startswith(marks)), None)


class _Unpacked(io.RawIOBase):
    """Goes only forward, and only so far."""

    def __init__(self, unpacking: Any, limit: int) -> None:
        self._unpacking, self._limit, self._position = unpacking, limit, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def readinto(self, target: Any, /) -> int:
        data = self._unpacking.read(min(len(target), 16 * _CHUNK))
        target[: len(data)] = data
        self._position += len(data)
        at_most(self._position, self._limit, "bytes once it is unpacked")
        return len(data)

    def seek(self, offset: int, whence: int = 0) -> int:
        end = offset + self._position * (whence == io.SEEK_CUR)
        at_most(end, self._limit, "bytes once it is unpacked")
        while self._position < end and (data := self._unpacking.read(min(end - self._position, 16 * _CHUNK))):
            self._position += len(data)
        return self._position


class _ShortLines(io.BufferedReader):
    def readline(self, size: int | None = -1, /) -> bytes:
        return super().readline(_CHUNK)


@contextmanager
def _opened(file: File, beginning: bytes) -> Iterator[IO[bytes]]:
    ranges = Ranges(file)
    try:
        unpack = _compression_of(beginning)
        limit = max(MAX_UNPACKED_BYTES, MAX_UNPACKED_RATIO * file.size)
        yield _ShortLines(_Unpacked(unpack(ranges), limit) if unpack else ranges)
    except EOFError:
        raise Unfinished from None
    except (OSError, zlib.error, lzma.LZMAError, RuntimeError) as error:
        if ranges.failure:
            raise ranges.failure from None
        raise Unreadable(f"is compressed, and damaged ({error!s:.80})") from None


def is_pickle(file: File, beginning: bytes) -> bool:
    if _compression_of(beginning) is None:
        return _PICKLE.match(beginning) is not None
    return _PICKLE.match(start_of(file, beginning)) is not None


def start_of(file: File, beginning: bytes) -> bytes:
    """Of the pickle itself."""
    with _opened(file, beginning) as stream:
        return stream.read(4 * _CHUNK)


def load(file: File, beginning: bytes) -> Any:
    with _opened(file, beginning) as stream:
        return _Joblib(stream, _ARRAY_BYTES_KEPT).load()


class _Joblib(Unpickler):
    _depth = _booster_bytes = 0

    def is_needed(self, beginning: bytes, size: int) -> bool:
        """A booster pickles its whole model as one long value."""
        if not _BOOSTER.match(beginning):
            return False
        self._booster_bytes += size
        at_most(self._booster_bytes, MAX_BOOSTER_BYTES, "bytes of boosters")
        return True

    def built(self, thing: Thing) -> None:
        """joblib follows the description of an array with its bytes, or for objects with a pickle of them."""
        if thing.name != "NumpyArrayWrapper":
            return
        state = objects.state_of(thing)
        dtype = objects.dtype_of(state["dtype"])
        if dtype.hasobject:
            self._depth += 1
            at_most(self._depth, MAX_DEPTH, "levels of nesting")
            thing.arguments = (self.load(),)
            self._depth -= 1
            return
        if state.get("numpy_array_alignment_bytes") is not None:
            self.stream.read(int.from_bytes(self.stream.read(1), "little"))
        thing.arguments = (self.take(math.prod(objects.shape_of(state["shape"])) * dtype.itemsize),)
