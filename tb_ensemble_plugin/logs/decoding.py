"""Turns intact records into columns: by layout where many records are alike, and with protobuf otherwise."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import reduce
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from google.protobuf.message import DecodeError
from numpy.typing import NDArray
from tensorboard.compat.proto.event_pb2 import Event

from tb_ensemble_plugin.logs.checksum import HEADER
from tb_ensemble_plugin.logs.framing import Buffer, Indices, unaligned
from tb_ensemble_plugin.logs.layouts import EVENT_STEP, EVENT_WALL_TIME, Layout, Words, learn_layout
from tb_ensemble_plugin.logs.values import is_foreign, number_in

_MEDIA = ("image", "histo", "audio")
_FEWEST_ALIKE = 6
_LONGEST_ALIKE = 1 << 19
_LAYOUTS_PER_LENGTH = 32
_KNOWN_LENGTHS = 1024
_FAILED_SAMPLES = 4
_AFTER_WALL_TIME, _LONGEST_HEAD = 9, 20
_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)

_layouts: dict[int, tuple[Layout, ...]] = {}


class Key(NamedTuple):
    tag: str
    foreign: bool


@dataclass(frozen=True, eq=False)
class Decoded:
    """Points sorted by key, and within a key by record."""

    keys: list[Key]
    key_ids: NDArray[Any]
    records: Indices
    steps: NDArray[np.int64]
    wall_times: NDArray[np.float64]
    values: NDArray[np.floating[Any]]
    others: list[tuple[int, Any]]
    """Records that hold more than numbers, each with its `Event`, or with None if it is not one."""


def decode(buffer: Buffer, starts: Indices, lengths: Indices) -> Decoded:
    begins = starts + HEADER
    wall_times, steps, head_lengths, has_head = _heads(buffer, begins)
    points, unmatched = _Points(steps, wall_times), [np.empty(0, np.int64)]
    bodies, body_lengths = begins + head_lengths, (lengths - head_lengths) * has_head
    for length, records in _by_length(body_lengths):
        if len(records) >= _FEWEST_ALIKE and 0 < length <= _LONGEST_ALIKE:
            rows = unaligned(buffer, f"V{-(-length // 8) * 8}")[bodies.take(records)]
            records = _decode_alike(rows, length, records, points)
        unmatched.append(records)
    plain = np.sort(np.concatenate(unmatched))
    others = _decode_plainly(buffer, plain, begins[plain], lengths[plain], points)
    return points.sorted_by_key(others)


@dataclass
class _Points:
    steps: NDArray[np.int64]
    wall_times: NDArray[np.float64]
    ids: dict[tuple[bytes, bool], int] = field(default_factory=dict)
    pieces: list[tuple[Indices, NDArray[np.uint32], NDArray[Any]]] = field(default_factory=list)
    """Records, with a row of key ids and a row of values for each."""

    def id_of(self, tag: bytes, foreign: bool) -> int:
        return self.ids.setdefault((tag, foreign), len(self.ids))

    def sorted_by_key(self, others: list[tuple[int, Any]]) -> Decoded:
        id_type = np.min_scalar_type(len(self.ids))  # Keys of 8 or 16 bits sort by radix, a pass for each byte.
        value_type = np.result_type(np.float32, *{values.dtype for _, _, values in self.pieces})
        if all(ids.shape[1] == 1 for _, ids, _ in self.pieces):
            # A slot for each record. Those with no point sort last, under an id that no key has.
            owners, slots = None, [records for records, _, _ in self.pieces]
        else:
            counts = np.zeros(len(self.steps), np.int64)
            for records, ids, _ in self.pieces:
                counts[records] = ids.shape[1]
            owners, first_slots = np.repeat(np.arange(len(counts)), counts), np.cumsum(counts) - counts
            slots = [(first_slots[records, None] + np.arange(ids.shape[1])).ravel() for records, ids, _ in self.pieces]
        key_ids = np.full(len(self.steps if owners is None else owners), len(self.ids), id_type)
        values = np.empty(len(key_ids), value_type)
        for own_slots, (_, ids, numbers) in zip(slots, self.pieces, strict=True):
            key_ids[own_slots], values[own_slots] = ids.ravel().astype(id_type), numbers.ravel()
        order = np.argsort(key_ids, kind="stable")[: sum(map(len, slots))]
        owners = order if owners is None else owners[order]
        keys = [Key(tag.decode("utf-8", "backslashreplace"), foreign) for tag, foreign in self.ids]
        steps, wall_times = self.steps.take(owners), self.wall_times.take(owners)
        return Decoded(keys, key_ids.take(order), owners, steps, wall_times, values.take(order), others)


def _heads(buffer: Buffer, begins: Indices) -> tuple[NDArray[np.float64], Indices, Buffer, NDArray[np.bool_]]:
    """Each record's wall time and step, the bytes that those take, and whether it begins with them as is usual."""
    heads = unaligned(buffer, f"V{_LONGEST_HEAD}")[begins].view(np.uint8).reshape(-1, _LONGEST_HEAD)
    goes_on = heads[:, _AFTER_WALL_TIME] == EVENT_STEP  # A step of 0 is left out.
    steps: NDArray[Any] = np.zeros(len(heads), np.int32)
    lengths = goes_on + np.uint8(_AFTER_WALL_TIME)
    # A varint has seven bits in each byte, and the eighth says that another byte follows.
    for place, column in enumerate(heads.T[_AFTER_WALL_TIME + 1 :]):
        if not goes_on.any():
            break
        byte, steps = column.copy() * goes_on, steps.astype(np.int64) if place == 4 else steps
        steps |= (byte & 0x7F).astype(steps.dtype) << 7 * place
        lengths += goes_on
        goes_on = byte > 0x7F
    wall_times = heads[:, 1:_AFTER_WALL_TIME].view("<f8")[:, 0].copy()
    return wall_times, steps.astype(np.int64), lengths, (heads[:, 0] == EVENT_WALL_TIME) & ~goes_on


def _by_length(lengths: Indices) -> Iterator[tuple[int, Indices]]:
    """Each length with its records. A record that is shorter than its head counts as empty."""
    if not len(lengths):
        return
    keys = lengths.clip(0).astype(np.min_scalar_type(max(lengths.max(), 0)))
    order = np.argsort(keys, kind="stable")
    ordered = keys.take(order)
    edges = [0, *(np.flatnonzero(ordered[1:] != ordered[:-1]) + 1).tolist(), len(order)]
    yield from ((ordered.item(begin), order[begin:end]) for begin, end in pairwise(edges))


def _decode_alike(rows: NDArray[Any], length: int, records: Indices, points: _Points) -> Indices:
    """Decodes the rows that fit a known or learnable layout, and returns the records of the others."""
    words = np.ascontiguousarray(rows.view(np.uint64).reshape(len(rows), -1).T)
    in_all = np.bitwise_and.reduce(words, axis=1)
    varying = np.bitwise_or.reduce(words, axis=1) ^ in_all
    known = _layouts.get(length, ())
    untried, failures = list(known), 0
    for _ in range(2 * _LAYOUTS_PER_LENGTH):
        layout = untried.pop(0) if untried else None
        if layout is None:
            if len(rows) < _FEWEST_ALIKE or failures == _FAILED_SAMPLES:
                break
            # Samples are spread out, since the odd records may come first or come by turns.
            sample = (len(rows) * failures // _FAILED_SAMPLES + failures) % len(rows)
            layout = learn_layout(rows[sample].tobytes()[:length])
            if layout is None:
                failures += 1
                continue
            if len(_layouts) >= _KNOWN_LENGTHS:
                _layouts.clear()
            known = _layouts[length] = (layout, *known[: _LAYOUTS_PER_LENGTH - 1])
        if np.count_nonzero((in_all ^ layout.skeleton) & layout.skeleton_mask & ~varying):
            continue
        # Only the bits that vary among the rows need a look at each row.
        doubtful = (varying & layout.skeleton_mask).nonzero()[0]
        masks, skeleton = layout.skeleton_mask[doubtful, None], layout.skeleton[doubtful, None]
        differs = ((words[doubtful] & masks) != skeleton).any(axis=0) if len(doubtful) else None
        if differs is None or not differs.any():
            _take_points(layout, rows, words, varying, records, points)
            return records[:0]
        if not differs.all():
            fits, rest = np.flatnonzero(~differs), np.flatnonzero(differs)
            _take_points(layout, rows.take(fits), words.take(fits, axis=1), varying, records[fits], points)
            rows, words, records = rows.take(rest), words.take(rest, axis=1), records[rest]
    return records


def _take_points(
    layout: Layout, rows: NDArray[Any], words: Words, varying: Words, records: Indices, points: _Points
) -> None:
    if len(layout.values) == 1:
        values = np.ndarray((len(rows), 1), layout.dtype, rows, layout.values.item(), (rows.itemsize, 0))
    else:
        value_bytes = (layout.values[:, None] + np.arange(np.dtype(layout.dtype).itemsize)).ravel()
        values = rows.view(np.uint8).reshape(len(rows), -1).take(value_bytes, axis=1).view(layout.dtype)
    telling = varying & layout.tag_mask
    examples, example_of = _distinct_columns([words[at] & telling[at] for at in telling.nonzero()[0]], len(rows))
    data, width = rows[examples].tobytes(), rows.itemsize
    places = list(zip(layout.tags, layout.foreign, strict=True))
    ids = [
        points.id_of(data[row + begin : row + end], foreign)
        for row in range(0, len(data), width)
        for (begin, end), foreign in places
    ]
    table = np.array(ids, np.uint32).reshape(len(examples), -1)
    points.pieces.append((records, table.take(example_of, axis=0), values))


def _distinct_columns(words: Sequence[Words], count: int) -> tuple[Indices, Indices]:
    """One example of each distinct column, and for every column the index of its example. Exact, and with no sort."""
    if not words:
        return np.zeros(1, np.int64), np.zeros(count, np.int64)
    hashes = words[0] * _HASH_MULTIPLIER
    for row in words[1:]:
        hashes = (hashes ^ hashes >> np.uint64(32) ^ row) * _HASH_MULTIPLIER
    slots = (hashes >> np.uint64(48)).view(np.int64)
    everyone = np.arange(count)
    table = np.empty(1 << 16, np.int64)
    table[slots] = everyone
    twin = table.take(slots)
    examples = np.flatnonzero(twin == everyone)
    table[slots[examples]] = np.arange(len(examples))
    example_of = table.take(slots)
    collided = np.flatnonzero(reduce(np.logical_or, [row != row.take(twin) for row in words]))
    if len(collided):
        more, more_of = _distinct_columns([row.take(collided) for row in words], len(collided))
        example_of[collided] = more_of + len(examples)
        examples = np.concatenate([examples, collided[more]])
    return examples, example_of


def _decode_plainly(
    buffer: Buffer, records: Indices, starts: Indices, lengths: Indices, points: _Points
) -> list[tuple[int, Any]]:
    others: list[tuple[int, Any]] = []
    by_count: dict[int, list[tuple[int, list[int], list[float]]]] = {}
    data = buffer.data
    for record, start, length in zip(records.tolist(), starts.tolist(), lengths.tolist(), strict=True):
        try:
            event = Event.FromString(data[start : start + length])
        except DecodeError:
            others.append((record, None))
            continue
        ids, numbers, values = [], [], event.summary.value
        if len(values) == 1 and values[0].WhichOneof("value") in _MEDIA:
            continue
        for value in values:
            if (number := number_in(value)) is not None:
                ids.append(points.id_of((value.tag or value.node_name).encode(), is_foreign(value)))
                numbers.append(number)
        if numbers:
            points.steps[record], points.wall_times[record] = event.step, event.wall_time
            by_count.setdefault(len(numbers), []).append((record, ids, numbers))
        if len(numbers) < len(values) or not values:
            others.append((record, event))
    for found in by_count.values():
        owners, id_rows, number_rows = zip(*found, strict=True)
        points.pieces.append((np.array(owners), np.array(id_rows, np.uint32), _narrowed(np.array(number_rows))))
    return others


def _narrowed(values: NDArray[np.float64]) -> NDArray[np.floating[Any]]:
    """As float32 where that loses nothing."""
    with np.errstate(over="ignore"):
        narrow = values.astype(np.float32)
    return narrow if np.array_equal(narrow, values, equal_nan=True) else values
