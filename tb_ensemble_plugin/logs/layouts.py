"""Layouts: where the tags and values lie in the body of a record of scalars, which is what follows its step.

Such bodies differ in nothing else. A layout's skeleton is every other bit of one body, which is all that a protobuf
parser steers by, so any body with the same skeleton has its fields in the same places.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from google.protobuf.message import DecodeError
from numpy.typing import NDArray
from tensorboard.compat.proto import types_pb2 as types
from tensorboard.compat.proto.event_pb2 import Event

from tb_ensemble_plugin.logs.values import is_foreign, number_in

Span = tuple[int, int]
Words = NDArray[np.uint64]

# Field keys: the field's number times 8, plus its wire type.
EVENT_WALL_TIME, EVENT_STEP, _EVENT_SUMMARY = 0x09, 0x10, 0x2A
_SUMMARY_VALUE = 0x0A
_VALUE_TAG, _VALUE_SIMPLE, _VALUE_TENSOR = 0x0A, 0x15, 0x42
_TENSOR_CONTENT = 0x22
_FLOATS = {types.DT_FLOAT: ("<f4", 0x2A), types.DT_DOUBLE: ("<f8", 0x32)}


@dataclass(frozen=True, eq=False)
class Layout:
    skeleton: Words
    skeleton_mask: Words
    tag_mask: Words
    tags: tuple[Span, ...]
    foreign: tuple[bool, ...]
    values: NDArray[np.int64]
    dtype: str


def learn_layout(data: bytes) -> Layout | None:
    """The layout of a body that holds only floating-point scalars of one width; None for any other."""
    try:
        values = Event.FromString(data).summary.value
        if not values or any(number_in(value) is None for value in values):
            return None
        event = _fields(data, (0, len(data)))
        [summary] = event.pop(_EVENT_SUMMARY)
        tags, numbers, dtypes = [], [], set()
        for value, span in zip(values, _fields(data, summary)[_SUMMARY_VALUE], strict=True):
            fields = _fields(data, span)
            [tag] = fields[_VALUE_TAG]
            if value.HasField("tensor"):
                dtype, repeated = _FLOATS[value.tensor.dtype]
                [tensor] = fields[_VALUE_TENSOR]
                [number] = _fields(data, tensor)[_TENSOR_CONTENT if value.tensor.tensor_content else repeated]
            else:
                dtype, [number] = "<f4", fields[_VALUE_SIMPLE]
            if number[1] - number[0] != np.dtype(dtype).itemsize:
                return None
            tags.append(tag)
            numbers.append(number)
            dtypes.add(dtype)
        [dtype] = dtypes
        if event:
            return None
    except (DecodeError, LookupError, ValueError):
        return None

    size = -(-len(data) // 8) * 8
    mask, tag_mask = np.zeros(size, np.uint8), np.zeros(size, np.uint8)
    mask[: len(data)] = 0xFF
    for span in (*tags, *numbers):
        mask[slice(*span)] = 0
    for span in tags:
        tag_mask[slice(*span)] = 0xFF
    return Layout(
        skeleton=(np.frombuffer(data.ljust(size, b"\0"), np.uint8) & mask).view(np.uint64),
        skeleton_mask=mask.view(np.uint64),
        tag_mask=tag_mask.view(np.uint64),
        tags=tuple(tags),
        foreign=tuple(is_foreign(value) for value in values),
        values=np.array([start for start, _ in numbers], np.int64),
        dtype=dtype,
    )


def _fields(data: bytes, message: Span) -> dict[int, list[Span]]:
    """Where the content of each field of a message lies, by the field's key."""
    found: dict[int, list[Span]] = {}
    position, end = message
    while position < end:
        key, position = _varint(data, position)
        if key & 7 == 0:
            stop = _varint(data, position)[1]
        elif key & 7 == 2:
            length, position = _varint(data, position)
            stop = position + length
        else:
            stop = position + {1: 8, 5: 4}[key & 7]
        found.setdefault(key, []).append((position, stop))
        position = stop
    return found


def _varint(data: bytes, position: int) -> tuple[int, int]:
    value = shift = 0
    while data[position] & 0x80:
        value |= (data[position] & 0x7F) << shift
        position, shift = position + 1, shift + 7
    return value | data[position] << shift, position + 1
