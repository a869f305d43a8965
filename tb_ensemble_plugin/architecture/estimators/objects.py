"""One view of a live object and of the same object in a pickle, so that one description serves both."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tb_ensemble_plugin.architecture.limits import MAX_RANK, weight_shape
from tb_ensemble_plugin.logs.pickles import Thing, items_of
from tb_ensemble_plugin.patterns import regex

_DTYPE = regex(r"[biufcUSVO]\d{1,6}")
_PLAIN = (str, bytes, bytearray, int, float, list, tuple, dict, type(None), np.ndarray, np.generic)


@dataclass(frozen=True)
class Array:
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    values: NDArray[Any] | Sequence[Any] | None
    """Flat. None if they were too long to keep."""


def kind_of(value: Any) -> str:
    """Its class, with its module."""
    return value.kind if isinstance(value, Thing) else f"{type(value).__module__}.{type(value).__qualname__}"


def state_of(value: Any) -> Mapping[str, Any]:
    """Its attributes, as a pickle has them."""
    if isinstance(value, Thing):
        return items_of(value.state)
    if isinstance(value, _PLAIN):
        return {}
    state = value.__getstate__() if hasattr(value, "__getstate__") else None
    return state if isinstance(state, dict) else getattr(value, "__dict__", {})


def entries_of(value: Any) -> Mapping[str, Any]:
    """Those of any kind of dict."""
    return value if isinstance(value, Mapping) else items_of(value)


def items_in(value: Any) -> Sequence[Any]:
    """Those of a list, a tuple or an array."""
    if isinstance(value, list | tuple):
        return value
    values = array.values if (array := array_of(value)) else None
    return () if values is None else values.tolist() if isinstance(values, np.ndarray) else values


def plain(value: Any) -> Any:
    """A NumPy number as Python's; anything else as it is."""
    if isinstance(value, Thing) and value.name == "scalar" and value.kind.startswith("numpy."):
        dtype, data = dtype_of(value.arguments[0]), bytes_of(value.arguments[1])
        return np.frombuffer(data, dtype)[0].item() if data and not dtype.hasobject else value
    return value.item() if isinstance(value, np.generic) else value


def bytes_of(value: Any) -> bytes | None:
    """Older protocols make bytes from text, by a call."""
    for _ in range(2):
        if isinstance(value, Thing) and value.name in ("bytearray", "encode") and value.arguments:
            value = value.arguments[0]
            value = value.encode("latin-1", "replace") if isinstance(value, str) else value
    if isinstance(value, str):
        return value.encode(errors="replace")
    return bytes(value) if isinstance(value, bytes | bytearray) else None


def array_of(value: Any) -> Array | None:
    if isinstance(value, np.ndarray):
        return Array(value.shape, value.dtype, value.reshape(-1))
    if not isinstance(value, Thing):
        return None
    if value.name == "_reconstruct" and isinstance(value.state, tuple):
        _, shape, kind, _, data = value.state
    elif value.name == "_frombuffer":
        data, kind, shape = value.arguments[:3]
    elif value.name == "NumpyArrayWrapper" and value.arguments:  # `pickled` puts the data that follows it there.
        data, kind, shape = value.arguments[0], state_of(value)["dtype"], state_of(value)["shape"]
        if isinstance(data, Thing) and data.name == "_reconstruct":  # Objects are a pickle of their own.
            data = data.state[4]
    else:
        return None
    shape, dtype = shape_of(shape), dtype_of(kind)
    if dtype.hasobject:
        return Array(shape, dtype, data if isinstance(data, list) else None)
    stored = data.encode("latin-1", "replace") if isinstance(data, str) else bytes_of(data)
    return Array(shape, dtype, np.frombuffer(stored, dtype, math.prod(shape)) if stored else None)


def shape_of(pickled: Any) -> tuple[int, ...]:
    return weight_shape(size if isinstance(size, int) else type(size).__name__ for size in pickled[: MAX_RANK + 1])


def dtype_of(pickled: Any, may_have_fields: bool = True) -> np.dtype[Any]:
    """Of a record, only the fields that are plain numbers are kept."""
    code, (_, order, _, _, fields, size, _, flags, *_) = pickled.arguments[0], pickled.state
    if not _DTYPE.fullmatch(code) or order not in ("<", ">", "|", "="):
        return np.dtype(f"V{max(int(size), 8)}")
    if code.startswith("O") or flags & 1:
        return np.dtype(object)
    if not fields or not may_have_fields:
        return np.dtype(f"{order}{code}")
    kinds = {name: dtype_of(field[0], False) for name, field in list(fields.items())[:MAX_RANK]}
    names = [name for name, kind in kinds.items() if kind.kind in "biuf"]
    formats, offsets = [kinds[name] for name in names], [fields[name][1] for name in names]
    return np.dtype({"names": names, "formats": formats, "offsets": offsets, "itemsize": size})
