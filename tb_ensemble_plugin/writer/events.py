"""Serialized events."""

from __future__ import annotations

import time
from typing import Any

from tensorboard.compat.proto import types_pb2 as types
from tensorboard.compat.proto.event_pb2 import Event

from tb_ensemble_plugin import payload


def file_version() -> bytes:
    return bytes(Event(wall_time=time.time(), file_version="brain.Event:2").SerializeToString())


class Scalar:
    """One tag's event, filled in again for each point, which is several times as quick as building a new one."""

    def __init__(self, tag: str, sized: bool = False) -> None:
        self.sized = sized
        self._event = Event()
        self._value = self._event.summary.value.add(tag=tag)
        self._size = _add_number(self._event, payload.BATCH_SIZE_PREFIX + tag, 0) if sized else None

    def at(self, step: int, value: float, size: int | None = None) -> bytes:
        event = self._event
        event.wall_time, event.step, self._value.simple_value = time.time(), step, value
        if self._size is not None:
            self._size[0] = size
        return bytes(event.SerializeToString())

    @property
    def stored(self) -> float:
        """The last value, as float32 holds it."""
        return float(self._value.simple_value)


def number(tag: str, value: float, step: int = 0) -> bytes:
    event = Event(wall_time=time.time(), step=step)
    _add_number(event, tag, value)
    return bytes(event.SerializeToString())


def document(tag: str, data: bytes) -> bytes:
    event = Event(wall_time=time.time())
    _add_ours(event, tag, types.DT_STRING).string_val.append(data)
    return bytes(event.SerializeToString())


def _add_number(event: Any, tag: str, value: float) -> Any:
    numbers = _add_ours(event, tag, types.DT_FLOAT).float_val
    numbers.append(value)
    return numbers


def _add_ours(event: Any, tag: str, dtype: int) -> Any:
    value = event.summary.value.add(tag=tag)
    value.metadata.plugin_data.plugin_name = payload.PLUGIN_NAME
    value.tensor.dtype = dtype
    return value.tensor
