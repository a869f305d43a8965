"""Members' predictions as they are stored: a small header, and in the next record the numbers."""

from __future__ import annotations

import zlib
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tb_ensemble_plugin.payload.documents import Fields, serialize

MAX_EXAMPLES = 10_000
MAX_MEMBERS = 128
MAX_NUMBERS_PER_MEMBER = 1_000_000
MAX_NUMBERS = 16_000_000

_DTYPES = {"float32": "<f4", "float64": "<f8"}


@dataclass(frozen=True)
class Header:
    members: tuple[str, ...]
    weights: tuple[float, ...] | None
    classifies: bool
    examples: int
    """How many are stored, of the `given_examples`."""
    given_examples: int
    outputs: int
    dtype: str
    labels_digest: str
    """Of all the given labels, so that separate jobs can be seen to predict the same examples."""
    epoch: int
    epoch_is_counted: bool
    """Whether `epoch` only counts from the start of this file, as the user named none."""
    checksum: int
    appended: bool = False
    """Whether these are further examples for the last predictions of the same `continuity`."""
    own_output_checksum: int | None = None
    """Where a third record holds the ensemble's own output."""

    @property
    def continuity(self) -> Hashable:
        """What all the batches of one pass have in common."""
        return self.epoch, self.members, self.classifies, self.outputs, self.own_output_checksum is None

    def serialized(self) -> bytes:
        task = "classification" if self.classifies else "regression"
        sizes = {"examples": self.examples, "given_examples": self.given_examples, "outputs": self.outputs}
        when = {"epoch": self.epoch, "epoch_is_counted": self.epoch_is_counted}
        proofs = {"labels_digest": self.labels_digest, "checksum": self.checksum}
        who = {"members": self.members, "weights": self.weights}
        more = {"appended": self.appended, "own_output_checksum": self.own_output_checksum}
        return serialize({**who, "task": task, **sizes, "dtype": self.dtype, **when, **proofs, **more})


def room_for_examples(members: int, outputs: int) -> int:
    return min(MAX_EXAMPLES, MAX_NUMBERS_PER_MEMBER // outputs, MAX_NUMBERS // (members * outputs))


def read_header(fields: Fields) -> Header:
    members, task, dtype = fields.texts("members"), fields.name("task"), fields.name("dtype")
    examples, outputs = fields.whole("examples") or 0, fields.whole("outputs") or 0
    weights = fields.items("weights")
    if not 0 < len(members) <= MAX_MEMBERS or len(set(members)) < len(members):
        raise ValueError(f"`members` is not a list of 1 to {MAX_MEMBERS} different names")
    if task not in ("classification", "regression") or dtype not in _DTYPES:
        raise ValueError("its `task` or `dtype` is unknown")
    if not outputs or not 0 < examples <= room_for_examples(len(members), outputs):
        raise ValueError(f"{examples:,} examples of {outputs:,} outputs are none, or more than the limit")
    if weights and (len(weights) != len(members) or any(type(weight) not in (int, float) for weight in weights)):
        raise ValueError("`weights` is not a number for each member")
    if task == "classification" and min(weights, default=0) < 0:
        raise ValueError("a classifier has a negative weight")
    return Header(
        members,
        tuple(map(float, weights)) or None,
        task == "classification",
        examples,
        max(fields.whole("given_examples") or 0, examples),
        outputs,
        dtype,
        fields.name("labels_digest"),
        fields.whole("epoch") or 0,
        fields.flag("epoch_is_counted"),
        fields.whole("checksum") or 0,
        fields.flag("appended"),
        fields.whole("own_output_checksum"),
    )


def pack(labels: NDArray[Any], values: NDArray[Any]) -> bytes:
    """`values` is by member, example and output."""
    label_type = "<i4" if labels.dtype.kind == "i" else "<f8"
    return labels.astype(label_type).tobytes() + values.astype(_DTYPES[values.dtype.name]).tobytes()


def unpack_own_output(header: Header, data: bytes) -> NDArray[Any]:
    if len(data) != header.examples * header.outputs * 8 or zlib.crc32(data) != header.own_output_checksum:
        raise ValueError("the ensemble's own output does not match its header")
    return np.frombuffer(data, "<f8").reshape(header.examples, header.outputs)


def unpack(header: Header, data: bytes) -> tuple[NDArray[Any], NDArray[Any]]:
    shape = (len(header.members), header.examples, header.outputs)
    label_bytes = header.examples * (4 if header.classifies else 8 * header.outputs)
    expected = label_bytes + shape[0] * shape[1] * shape[2] * np.dtype(header.dtype).itemsize
    if len(data) != expected or zlib.crc32(data) != header.checksum:
        raise ValueError("the numbers do not match their header")
    values = np.frombuffer(data, _DTYPES[header.dtype], offset=label_bytes).reshape(shape)
    if not header.classifies:
        return np.frombuffer(data[:label_bytes], "<f8").reshape(shape[1:]), values
    labels = np.frombuffer(data[:label_bytes], "<i4")
    if labels.min() < 0 or labels.max() >= header.outputs:
        raise ValueError("a label is not one of the classes")
    return labels, values
