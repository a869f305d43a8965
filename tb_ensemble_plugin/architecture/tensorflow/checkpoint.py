"""Checkpoints: an index, which is an uncompressed LevelDB table, and data files that hold the numbers."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from tb_ensemble_plugin.architecture.context import Context, refuse_stand_ins
from tb_ensemble_plugin.architecture.limits import MAX_MIXTURE_NUMBERS, MAX_TEXT_BYTES, weight_shape
from tb_ensemble_plugin.architecture.model import Numbers
from tb_ensemble_plugin.architecture.tensorflow import messages
from tb_ensemble_plugin.architecture.tensorflow.nodes import dtype_name
from tb_ensemble_plugin.logs.checksum import masked_crc
from tb_ensemble_plugin.logs.storage import File
from tb_ensemble_plugin.logs.unreadable import Unreadable, at_most

MAGIC = bytes.fromhex("57fb808b247547db")
_FOOTER_BYTES = 48
_NUMERIC = frozenset({"float16", "float32", "float64", "int32", "int64"})
_DAMAGED = "is a checkpoint index that is cut off or damaged"


@dataclass(frozen=True)
class Checkpoint:
    index: File
    entries: Mapping[str, bytes]
    siblings: Mapping[str, File]
    context: Context

    def value(self, name: str) -> Numbers | None:
        """None if there is no such variable, or, with a problem reported, if it cannot be read."""
        if name not in self.entries:
            return None
        entry = messages.parse("BundleEntry", self.entries[name])
        shards = messages.parse("BundleHeader", self.entries[""]).num_shards
        basename = (
            f"{self.index.name.rpartition('/')[2].removesuffix('.index')}.data-{entry.shard_id:05}-of-{shards:05}"
        )
        data = self.siblings.get(basename)
        if data is None:
            self.context.report(self.index.name, f"lacks its data file {basename}, so its values are unknown")
            return None
        return self.context.remember((self.index, data, name), data.name, lambda: _numbers(data, entry))

    def number(self, name: str) -> float | None:
        value = self.value(name)
        return None if value is None or isinstance(value, tuple) or not math.isfinite(value) else value


def newest(files: Mapping[str, File], context: Context) -> Checkpoint | None:
    """The checkpoint of the latest step that can be read.

    AdaNet numbers `increment.ckpt-N` by iteration, so the step is taken from inside.
    """
    checkpoints = [
        Checkpoint(file, entries, files, context)
        for basename, file in files.items()
        if basename.endswith(".index") and (entries := context.parse_file(file, read_index, MAX_TEXT_BYTES))
    ]
    return max(checkpoints, key=lambda found: (found.number("global_step") or 0, found.index.modified), default=None)


def read_index(data: bytes) -> dict[str, bytes]:
    """Each variable's encoded entry; the header is under the empty name."""
    if len(data) < _FOOTER_BYTES or not data.endswith(MAGIC):
        raise Unreadable(_DAMAGED)
    handles, _ = _varints(data, len(data) - _FOOTER_BYTES, 4)
    entries: dict[str, bytes] = {}
    done = 0
    for _key, handle in _block(data, *handles[2:]):
        (offset, size), _ = _varints(handle, 0, 2)
        if offset < done:
            raise Unreadable(_DAMAGED)
        done = offset + size
        entries.update((key.decode("utf-8", "replace"), value) for key, value in _block(data, offset, size))
    if "" not in entries or messages.parse("BundleHeader", entries[""]).endianness:
        raise Unreadable("is not the index of a little-endian TensorFlow checkpoint")
    for name in filter(None, entries):
        messages.parse("BundleEntry", entries[name])  # Fails here, where the failure is reported.
    return entries


def _block(data: bytes, offset: int, size: int) -> Iterator[tuple[bytes, bytes]]:
    checked = data[offset : offset + size + 1]  # With the byte that names the compression.
    if data[offset + size + 1 : offset + size + 5] != masked_crc(checked).to_bytes(4, "little"):
        raise Unreadable(_DAMAGED)
    if checked[-1]:
        raise Unreadable("is a compressed checkpoint index, which is not supported")
    end = size - 4 * (1 + int.from_bytes(checked[-5:-1], "little"))
    position, key = 0, b""
    while position < end:
        (shared, unshared, length), position = _varints(checked, position, 3)
        key = key[:shared] + checked[position : position + unshared]
        position += unshared + length
        yield key, checked[position - length : position]


def _varints(data: bytes, position: int, count: int) -> tuple[list[int], int]:
    numbers = []
    for _ in range(count):
        number = 0
        for place, byte in enumerate(data[position : position + 10]):
            number |= (byte & 0x7F) << 7 * place
            if byte < 0x80:
                break
        else:
            raise Unreadable(_DAMAGED)
        numbers.append(number)
        position += place + 1
    return numbers, position


def _numbers(data: File, entry: Any) -> Numbers | None:
    dtype = dtype_name(entry.dtype)
    if dtype not in _NUMERIC or not entry.size:  # A partitioned variable has no bytes under its own name.
        return None
    shape = weight_shape(dim.size for dim in entry.shape.dim)
    at_most(math.prod(shape), MAX_MIXTURE_NUMBERS, "numbers in one mixture weight")
    content = data.read(entry.offset, math.prod(shape) * np.dtype(dtype).itemsize)
    if masked_crc(content) != entry.crc32c:
        refuse_stand_ins(data.read(0, 64))
        raise Unreadable("is a checkpoint's data that is cut off or damaged, so its values are unknown")
    return _nested(np.frombuffer(content, np.dtype(dtype).newbyteorder("<")).reshape(shape).tolist())


def _nested(value: Any) -> Numbers:
    return tuple(map(_nested, value)) if isinstance(value, list) else float(value)
