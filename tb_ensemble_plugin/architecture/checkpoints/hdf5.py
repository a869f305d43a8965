"""Opens an HDF5 file that may be damaged, half written or remote."""

from __future__ import annotations

import io
import math
import re
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any

import h5py
import numpy as np

from tb_ensemble_plugin.architecture.limits import MAX_CONFIG_BYTES
from tb_ensemble_plugin.architecture.ranges import Ranges
from tb_ensemble_plugin.logs.unreadable import Unfinished, Unreadable, at_most

_HEAP = b"GCOL"
_ENTRY = struct.Struct("<H6xQ")


@contextmanager
def opened(stream: Ranges) -> Iterator[Any]:
    try:
        with h5py.File(_Checked(stream), "r") as root:
            yield root
    except (OSError, RuntimeError, KeyError) as error:
        # The library fills in the root only when the file is closed.
        if re.search("truncated file|bad object header version|already open for write|addr overflow", str(error)):
            raise Unfinished from None
        raise Unreadable(f"is a damaged HDF5 file ({error!s:.100})") from None


def child(group: Any, name: str) -> Any:
    """None for a link, which could lead to another file."""
    return group[name] if isinstance(group.get(name, getlink=True), h5py.HardLink) else None


def texts(group: Any, name: str) -> list[str]:
    """The strings in an attribute. Any other type is left unread, since a damaged one can crash the library."""
    if name not in group.attrs:
        return []
    attribute = group.attrs.get_id(name)
    kind, count = attribute.get_type(), math.prod(attribute.shape or ())
    if kind.get_class() != h5py.h5t.STRING or attribute.shape is None:
        return []
    at_most(count * kind.get_size(), MAX_CONFIG_BYTES, "bytes in an attribute")
    values = np.ravel(np.asarray(group.attrs[name], dtype=object))
    return [value.decode("utf-8", "replace") if isinstance(value, bytes) else str(value) for value in values]


def is_group(item: Any) -> bool:
    return isinstance(item, h5py.Group)


def address(group: Any) -> int:
    """HDF5 lists a group by the alphabet, but it gives out room in nearly the order of writing. A small object may
    fill an earlier gap, so the latest of a layer's objects tells best."""
    own = child(group, "vars")
    links = [own.id.links.get_info(name) for name in islice(own.id, 8)] if is_group(own) else []
    tensors = [link.u for link in links if link.type == h5py.h5l.TYPE_HARD]  # Its address, without opening it.
    return int(max([*tensors, *(h5py.h5o.get_info(item.id).addr for item in (group, own) if item is not None)]))


class _Checked(io.RawIOBase):
    """The HDF5 library loops for ever on a heap of strings with an entry of no length. Checking each such heap on its
    way to the library saves waiting for it to be stopped."""

    def __init__(self, stream: Ranges) -> None:
        self._stream = stream

    def seek(self, offset: int, whence: int = 0) -> int:
        return self._stream.seek(offset, whence)

    def readinto(self, target: Any, /) -> int:
        start = self._stream.tell()
        data = self._stream.read(len(target))
        if data.startswith(_HEAP) and len(data) >= _ENTRY.size:
            self._stream.seek(start)
            _check_heap(self._stream.read(min(_ENTRY.unpack_from(data)[1], 2**62)))
            self._stream.seek(start + len(data))
        memoryview(target).cast("B")[: len(data)] = data
        return len(data)


def _check_heap(heap: bytes) -> None:
    place = _ENTRY.size
    while place + _ENTRY.size <= len(heap):
        number, size = _ENTRY.unpack_from(heap, place)
        length = _ENTRY.size + -(-size // 8) * 8 if number else size  # Entry 0 is the free space.
        if not 0 < length <= len(heap) - place:
            raise Unreadable("is a damaged HDF5 file (an entry of a heap has an impossible length)")
        place += length
