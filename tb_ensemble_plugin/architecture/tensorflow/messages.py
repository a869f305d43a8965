"""Protobuf messages that TensorBoard lacks, and shallow views of some that it has.

Attributes are most of a graph and few are ever needed, so they stay bytes until then.
"""

from __future__ import annotations

from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

_Field = descriptor_pb2.FieldDescriptorProto
_SCALARS = {
    "bytes": _Field.TYPE_BYTES,
    "fixed32": _Field.TYPE_FIXED32,
    "int64": _Field.TYPE_INT64,
    "string": _Field.TYPE_STRING,
}
# Name, number and type of each field; `*` marks a repeated one.
_MESSAGES = {
    "Attribute": [("value", 2, "bytes")],
    "Node": [("name", 1, "string"), ("op", 2, "string"), ("input", 3, "*string"), ("attr", 5, "*bytes")],
    "Graph": [("node", 1, "*Node")],
    "MetaInfo": [("tags", 4, "*string")],
    "MetaGraph": [("meta_info_def", 1, "MetaInfo"), ("graph_def", 2, "Graph")],
    "SavedModel": [("meta_graphs", 2, "*MetaGraph")],
    "Dimension": [("size", 1, "int64")],
    "Shape": [("dim", 2, "*Dimension")],
    "BundleHeader": [("num_shards", 1, "int64"), ("endianness", 2, "int64")],
    "BundleEntry": [
        ("dtype", 1, "int64"),
        ("shape", 2, "Shape"),
        ("shard_id", 3, "int64"),
        ("offset", 4, "int64"),
        ("size", 5, "int64"),
        ("crc32c", 6, "fixed32"),
    ],
}


def _classes() -> dict[str, Any]:
    file = descriptor_pb2.FileDescriptorProto(name="shallow.proto", package="shallow", syntax="proto3")
    for name, fields in _MESSAGES.items():
        message = file.message_type.add(name=name)
        for field_name, number, kind in fields:
            label = _Field.LABEL_REPEATED if kind.startswith("*") else _Field.LABEL_OPTIONAL
            field = message.field.add(name=field_name, number=number, label=label)
            kind = kind.lstrip("*")
            field.type = _SCALARS.get(kind, _Field.TYPE_MESSAGE)
            if kind not in _SCALARS:
                field.type_name = f".shallow.{kind}"
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return {name: message_factory.GetMessageClass(pool.FindMessageTypeByName(f"shallow.{name}")) for name in _MESSAGES}


_CLASSES = _classes()


def parse(name: str, data: bytes) -> Any:
    return _CLASSES[name].FromString(data)
