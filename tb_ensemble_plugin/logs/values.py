"""What one `Summary.Value` holds."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from tensorboard.compat.proto import types_pb2 as types

# For each numeric dtype: its packed form in `tensor_content`, and the repeated field that may hold it instead.
_NUMERIC = {
    types.DT_FLOAT: ("<f4", "float_val"),
    types.DT_DOUBLE: ("<f8", "double_val"),
    types.DT_HALF: ("<u2", "half_val"),
    types.DT_BFLOAT16: ("<u2", "half_val"),
    types.DT_INT8: ("i1", "int_val"),
    types.DT_INT16: ("<i2", "int_val"),
    types.DT_INT32: ("<i4", "int_val"),
    types.DT_INT64: ("<i8", "int64_val"),
    types.DT_UINT8: ("u1", "int_val"),
    types.DT_UINT16: ("<u2", "int_val"),
    types.DT_UINT32: ("<u4", "uint32_val"),
    types.DT_UINT64: ("<u8", "uint64_val"),
    types.DT_BOOL: ("?", "bool_val"),
}
_MEDIA_PLUGINS = frozenset({"images", "audio", "histograms", "mesh", "pr_curves", "graph_run_metadata"})


def plugin_of(value: Any) -> str:
    return str(value.metadata.plugin_data.plugin_name)


def is_foreign(value: Any) -> bool:
    """Whether the value belongs to a plugin other than Scalars."""
    return plugin_of(value) not in ("", "scalars")


def is_payload(value: Any, plugin: str) -> bool:
    """Whether the value is text or a plugin's message. `plugin` is the one that its tag is known to have."""
    if plugin in _MEDIA_PLUGINS or plugin == "scalars":
        return False
    return bool(value.tensor.dtype == types.DT_STRING or (plugin and value.metadata.plugin_data.content))


def number_in(value: Any) -> float | None:
    """The single number that the value holds, if that is what it is."""
    holder = value.WhichOneof("value")
    if holder == "simple_value":
        return float(value.simple_value)
    tensor = value.tensor
    if holder != "tensor" or tensor.dtype not in _NUMERIC:
        return None
    if is_foreign(value) and value.metadata.plugin_data.content:
        return None  # The number only stands in for the plugin's message.
    dims = [dim.size for dim in tensor.tensor_shape.dim]
    if dims and (math.prod(dims) != 1 or is_foreign(value)):  # A tag's later values may name no plugin.
        return None
    packed, field = _NUMERIC[tensor.dtype]
    if content := tensor.tensor_content:
        if len(content) != np.dtype(packed).itemsize:
            return None
        number = np.frombuffer(content, packed)[0].item()
    else:
        number = next(iter(getattr(tensor, field)), 0)
    if tensor.dtype == types.DT_HALF:
        return float(np.uint16(number & 0xFFFF).view(np.float16))
    if tensor.dtype == types.DT_BFLOAT16:
        return float(np.uint32((number & 0xFFFF) << 16).view(np.float32))
    return float(number)
