"""The two containers of `torch.save`: a zip archive with a pickle in it, and before PyTorch 1.6 a row of pickles."""

from __future__ import annotations

import io
import re
from typing import Any

from tb_ensemble_plugin.architecture.checkpoints.ranges import ZIP, opened_zip, unpacked
from tb_ensemble_plugin.architecture.limits import MAX_HEADER_BYTES, MAX_RANK, weight_shape
from tb_ensemble_plugin.architecture.model import Weight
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
}


def is_torch(beginning: bytes) -> bool:
    if beginning.startswith(ZIP):
        name = beginning[30 : 30 + int.from_bytes(beginning[26:28], "little")]
        return re.search(rb"/(data\.pkl|version|byteorder|data/\d+|\.\w+|constants\.pkl|extra/.*)$", name) is not None
    return beginning.startswith(b"\x80") and _MAGIC in beginning[:32]


def saved_object(file: File, beginning: bytes) -> Any:
    """What was given to `torch.save`, as data."""
    if not beginning.startswith(ZIP):
        return _from_first_format(file)
    with opened_zip(file, "a PyTorch checkpoint") as archive:
        name = next((name for name in archive.namelist() if name.partition("/")[2] == "data.pkl"), None)
        return name and unpickle(io.BytesIO(unpacked(archive, name, MAX_HEADER_BYTES, "its pickle")))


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
            value = Thing(arguments[0].kind, arguments[2])
        elif name.startswith(("_rebuild_parameter", "Parameter")):
            value, trainable = arguments[0], len(arguments) < 2 or arguments[1] is True
        elif name == "_rebuild_device_tensor_from_cpu_tensor":
            value = arguments[0]
        elif name.startswith(("_rebuild_tensor", "_rebuild_qtensor")):
            (_, storage, key, *_), offset, size = arguments[0][:6], arguments[1], arguments[2]
            dtype = arguments[6].name if name.endswith("v3") else _STORAGES.get(storage.name.removesuffix("Storage"))
            if not isinstance(key, str | int) or not isinstance(offset, int):
                return None
            shape = _shape(size)
            return Weight(f"{key!s:.40}+{offset}{sorted(shape)}", shape, dtype, trainable)
        elif name == "_rebuild_meta_tensor_no_storage":
            return Weight(f"meta{id(value)}", _shape(arguments[1]), arguments[0].name, trainable)
        else:
            return None
    return None


def _shape(size: Any) -> tuple[int, ...]:
    dims = size.arguments[0] if isinstance(size, Thing) else size
    return weight_shape(dim if isinstance(dim, int) else type(dim).__name__ for dim in dims[: MAX_RANK + 1])
