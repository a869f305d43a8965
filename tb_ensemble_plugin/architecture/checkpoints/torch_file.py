"""The two containers of `torch.save`: a zip archive with a pickle in it, and before PyTorch 1.6 a row of pickles."""

from __future__ import annotations

import io
import re
import zipfile
from dataclasses import replace
from functools import cache
from typing import Any

from tb_ensemble_plugin.architecture.checkpoints.contents import Sample
from tb_ensemble_plugin.architecture.limits import MAX_HEADER_BYTES, MAX_RANK, weight_shape
from tb_ensemble_plugin.architecture.model import Weight
from tb_ensemble_plugin.architecture.ranges import ZIP, first_entry, opened_zip, stored_entry, unpacked
from tb_ensemble_plugin.logs.pickles import Thing, items_of, unpickle
from tb_ensemble_plugin.logs.storage import File
from tb_ensemble_plugin.logs.unreadable import Unfinished, at_most

_MAGIC = (0x1950A86A20F9469CFC6C).to_bytes(10, "little")
_FIRST_READ = 2**18
_STORAGES = {
    "Float": "float32",
    "Double": "float64",
    "Half": "float16",
    "BFloat16": "bfloat16",
    "ComplexFloat": "complex64",
    "ComplexDouble": "complex128",
    "Long": "int64",
    "Int": "int32",
    "Short": "int16",
    "Char": "int8",
    "Byte": "uint8",
    "Bool": "bool",
    "QInt8": "qint8",
    "QUInt8": "quint8",
    "QUInt4x2": "quint4",
}


def is_torch(file: File, beginning: bytes) -> bool:
    if name := first_entry(beginning):
        return re.search(rb"/(data\.pkl|version|byteorder|data/\d+|\.\w+|constants\.pkl|extra/.*)$", name) is not None
    return beginning.startswith(b"\x80") and _MAGIC in beginning[:32]


def saved_object(file: File, beginning: bytes) -> Any:
    """What was given to `torch.save`, as data."""
    if not beginning.startswith(ZIP):
        return _from_first_format(file)
    with opened_zip(file, "a PyTorch checkpoint") as archive:
        name = next((name for name in archive.namelist() if name.partition("/")[2] == "data.pkl"), None)
        return name and unpickle(io.BytesIO(unpacked(archive, name, MAX_HEADER_BYTES, "its pickle")))


def sampler(file: File) -> Sample:
    """Each storage is an entry of the archive. The first format does not say where they lie."""

    @cache
    def entries() -> dict[str, zipfile.ZipInfo]:
        if file.read(0, len(ZIP)) != ZIP:
            return {}
        with opened_zip(file, "a PyTorch checkpoint") as archive:
            stored = (entry for entry in archive.infolist() if entry.compress_type == zipfile.ZIP_STORED)
            return {entry.filename.rpartition("/data/")[2]: entry for entry in stored}

    def sample(weight: Weight, start: int, length: int) -> bytes:
        place = re.match(r"(\w+)\+(\d+)\[", weight.key)
        if place is None or not weight.bits or place[1] not in entries():
            return b""
        return stored_entry(file, entries()[place[1]]).read(int(place[2]) * weight.bits // 8 + start, length)

    return sample


def _from_first_format(file: File) -> Any:
    """Nothing says where the pickles end and the numbers start, so more is read until they are whole."""
    length = _FIRST_READ
    while True:
        stream = io.BytesIO(file.read(0, length))
        try:
            _magic, _version, _system, saved = (unpickle(stream) for _ in range(4))
            return saved
        except Unfinished:
            if length >= file.size:
                raise
            at_most(length + 1, MAX_HEADER_BYTES, "bytes in its pickle")
            length = min(length * 16, MAX_HEADER_BYTES)


def tensors_in(saved: Any) -> dict[str, Weight]:
    return {name: weight for name, item in items_of(saved).items() if (weight := as_weight(item))}


def as_weight(value: Any) -> Weight | None:
    """A tensor's shape, under a key that is the same wherever the same numbers are used. None for anything else."""
    trainable = None
    for _ in range(4):  # A parameter wraps a tensor, and a subclass wraps either.
        if not isinstance(value, Thing) or not value.arguments or not value.kind.startswith("torch."):
            return None
        name, arguments = value.name, value.arguments
        if name.startswith("_rebuild_from_type"):
            if arguments[0].name == "_rebuild_wrapper_subclass":
                return _wrapper(arguments[2], items_of(arguments[3]), trainable)
            value = Thing(arguments[0].kind, arguments[2])
        elif name.startswith(("_rebuild_parameter", "Parameter")):
            value, trainable = arguments[0], len(arguments) < 2 or arguments[1] is True
        elif name == "_rebuild_device_tensor_from_cpu_tensor":
            value = arguments[0]
        elif name.startswith(("_rebuild_tensor", "_rebuild_qtensor")):
            (storage, key), offset, size = _storage(arguments[0]), arguments[1], arguments[2]
            dtype = arguments[6].name if name.endswith("v3") else _STORAGES.get(storage.removesuffix("Storage"))
            if not isinstance(key, str | int) or not isinstance(offset, int):
                return None
            shape = _shape(size)
            return Weight(f"{key!s:.40}+{offset}{sorted(shape)}", shape, dtype, trainable)
        elif name == "_rebuild_meta_tensor_no_storage":
            return Weight(f"meta{id(value)}", _shape(arguments[1]), arguments[0].name, trainable)
        else:
            return None
    return None


def _storage(saved: Any) -> tuple[str, Any]:
    """Its class and its key. Under plain `pickle.dump`, each storage is a whole file of `torch.save`."""
    if not isinstance(saved, Thing):
        return saved[1].name, saved[2]
    data = saved.arguments[0]
    kind = re.search(rb"\n(\w+Storage)\n", data[:400]) if isinstance(data, bytes) else None
    return kind[1].decode() if kind else "", f"pickled {id(saved)}"


def _wrapper(arguments: Any, attributes: dict[str, Any], trainable: bool | None) -> Weight:
    """A subclass such as torchao's states the shape that it stands for, however its tensors hold the numbers."""
    plain = (one for one in attributes.values() if isinstance(one, Thing) and one.name.startswith("_rebuild_tensor"))
    stored = max(filter(None, map(as_weight, plain)), key=lambda weight: weight.size, default=None)
    weight = Weight(f"wrapped {stored.key if stored else id(arguments)}", _shape(arguments[2]), None, trainable)
    if stored and "int" in (stored.dtype or ""):
        return replace(weight, dtype=f"qint{(stored.bits or 0) * stored.size // max(weight.size, 1)}")
    return replace(weight, dtype=stored.dtype if stored else None)


def _shape(size: Any) -> tuple[int, ...]:
    dims = size.arguments[0] if isinstance(size, Thing) else size
    return weight_shape(dim if isinstance(dim, int) else type(dim).__name__ for dim in dims[: MAX_RANK + 1])
