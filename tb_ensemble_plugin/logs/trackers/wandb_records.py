"""The records of a `.wandb` file: protobuf messages, in the blocks of LevelDB's log format."""

from __future__ import annotations

import functools
import struct
import zlib
from collections.abc import Iterator
from typing import Any

MAGIC = b":W&B\xe1\xbe"
FIRST_RECORD = 7
BLOCK = 32 << 10

_HEADER = struct.Struct("<IHB")
_WHOLE, _FIRST, _MIDDLE, _LAST = 1, 2, 3, 4
_CHECKSUM_OF_KIND = [zlib.crc32(bytes([kind])) for kind in range(256)]
# The fields that we read of wandb_internal.proto, each as `number type name`. A `*` marks a repeated one.
_MESSAGES = {
    "Record": "2 History history, 5 Config config, 12 Metric metric, 17 Run run, 18 Exit exit",
    "History": "1 *Item item, 2 Step step",
    "Step": "1 int64 num",
    "Item": "1 string key, 2 *string nested_key, 5 sint64 integer, 6 double number, 8 string json,16 string value_json",
    "Config": "1 *Item update, 2 *Item remove",
    "Run": "1 string run_id, 4 Config config, 6 string run_group, 8 string display_name",
    "Metric": "1 string name, 2 string glob_name, 4 string step_metric, 7 Summary summary, 8 int32 goal",
    "Summary": "1 bool min, 2 bool max",
    "Exit": "1 int32 exit_code, 3 bool not_complete",
}
_ONE_OF = {"Item": ("integer", "number", "json"), "Record": ("history", "config", "metric", "run", "exit")}


@functools.cache
def record_class() -> Any:
    from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

    schema, field = (
        descriptor_pb2.FileDescriptorProto(name="wandb.proto", syntax="proto3"),
        descriptor_pb2.FieldDescriptorProto,
    )
    for message, fields in _MESSAGES.items():
        described = schema.message_type.add(name=message, oneof_decl=[{"name": "value"}] * (message in _ONE_OF))
        for number, kind, name in map(str.split, fields.split(",")):
            label, kind = field.LABEL_REPEATED if "*" in kind else field.LABEL_OPTIONAL, kind.lstrip("*")
            own = described.field.add(name=name, number=int(number), label=label)
            if name in _ONE_OF.get(message, ()):
                own.oneof_index = 0
            if kind in _MESSAGES:
                own.type, own.type_name = field.TYPE_MESSAGE, kind
            else:
                own.type = getattr(field, f"TYPE_{kind.upper()}")
    pool: Any = descriptor_pool.DescriptorPool()
    pool.Add(schema)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("Record"))


class Framing:
    """Cuts a file into records, as far as it has been written. Damage costs the rest of its block."""

    def __init__(self) -> None:
        self.offset = FIRST_RECORD
        """Everything before it is dealt with."""
        self.damage: list[int] = []
        """The offsets at which it begins."""
        self._begun: list[bytes] = []

    @property
    def is_within_a_record(self) -> bool:
        return bool(self._begun)

    def records(self, data: bytes) -> Iterator[bytes]:
        """`data` begins at `offset`."""
        start, at = self.offset, 0
        while at + _HEADER.size <= len(data):
            room = BLOCK - (start + at) % BLOCK
            if room < _HEADER.size:
                at += room
                continue
            checksum, length, kind = _HEADER.unpack_from(data, at)
            end = at + _HEADER.size + length
            if len(data) < end <= at + room:
                break
            piece = data[at + _HEADER.size : end]
            if end > at + room or zlib.crc32(piece, _CHECKSUM_OF_KIND[kind]) != checksum:
                self.damage.append(start + at)
                self._begun, at = [], at + room
                continue
            at = end
            if kind == _WHOLE:
                yield piece
            elif kind == _FIRST:
                self._begun = [piece]
            elif self._begun:  # Otherwise its beginning was lost.
                self._begun.append(piece)
                if kind == _LAST:
                    yield b"".join(self._begun)
                    self._begun = []
        self.offset = start + at
