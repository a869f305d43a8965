"""Reads the new bytes of event files, a buffer at a time.

A buffer takes a few array operations, and no Python for each point: `framing` finds and checks its records, and
`decoding` turns them into columns. A large file fills many buffers in turn. Small files share one, since each array
operation has a fixed cost.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tb_ensemble_plugin.logs import workers
from tb_ensemble_plugin.logs.checksum import FOOTER, HEADER
from tb_ensemble_plugin.logs.decoding import Decoded, Key, decode
from tb_ensemble_plugin.logs.event_file import BEGINNING, EventFile
from tb_ensemble_plugin.logs.framing import PADDING, Buffer, Frames, Indices, end_to_end, find_frames
from tb_ensemble_plugin.logs.model import Points
from tb_ensemble_plugin.logs.plain import plain_data
from tb_ensemble_plugin.logs.storage import cause

BUFFER_SIZE = 4 << 20
_TAGS_A_BUFFER = 2800
"""Each buffer costs a few objects for each tag. With more tags than this, it grows in step with them."""
_SEAM = 16
_LONG_RECORD = 600
_POINTS_WORTH_MOVING = 200
"""For each tag, in one buffer. With thousands of tags, it is quicker to join their short pieces at the end."""


def batches_of(files: Iterable[EventFile], most_files: int) -> Iterator[list[EventFile]]:
    batch: list[EventFile] = []
    size = 0
    for file in files:
        if batch and (size + file.unread > BUFFER_SIZE or len(batch) == most_files):
            yield batch
            batch, size = [], 0
        batch.append(file)
        size += file.unread
    if batch:
        yield batch


def is_short(file: EventFile) -> bool:
    return file.file.size <= BUFFER_SIZE


def is_long(file: EventFile) -> bool:
    return file.unread > 4 * BUFFER_SIZE


def read_batch(files: Sequence[EventFile], has_a_spare_core: bool = False) -> None:
    if not (has_a_spare_core and is_long(files[0])):
        for framed in _buffers(files):
            _take(framed, framed.decoded())
        return
    # One thread decodes a buffer while this one reads the next and checks it.
    with workers.threads(1) as helper:
        waiting = []
        for framed in _buffers(files):
            waiting.append((framed, helper.apply_async(framed.decoded)))
            if len(waiting) > 1:
                earlier, decoding = waiting.pop(0)
                _take(earlier, decoding.get())
        for framed, decoding in waiting:
            _take(framed, decoding.get())


class _Share(NamedTuple):
    """One file's part of a buffer, with the file's state before it."""

    file: EventFile
    frames: Frames
    shift: int
    """From a position in the buffer to one in the file."""
    records_before: int
    found: object
    """If the file has another such list by now, it was replaced meanwhile."""


class _Framed(NamedTuple):
    buffer: Buffer
    starts: Indices
    lengths: Indices
    shares: list[_Share]

    def decoded(self) -> Decoded:
        return decode(self.buffer, self.starts, self.lengths)


def _buffers(files: Sequence[EventFile]) -> Iterator[_Framed]:
    while unread := [file for file in files if file.unread]:
        if framed := _next_buffer(unread):
            yield framed


def _next_buffer(files: Sequence[EventFile]) -> _Framed | None:
    """Reads on in each file, and finds the intact records."""
    wanted = (max(BUFFER_SIZE, BUFFER_SIZE * file.tags // _TAGS_A_BUFFER, file.awaited) for file in files)
    sizes = [min(file.unread, size) for file, size in zip(files, wanted, strict=True)]
    buffer = np.empty(sum(sizes) + (_SEAM + PADDING) * len(files), np.uint8)
    filled, spans, begin = [], [], _SEAM
    for file, size in zip(files, sizes, strict=True):
        intact = _fill(file, buffer[begin - len(file.seam) : begin + size])
        buffer[begin - _SEAM : begin] = buffer[begin + size : begin + size + PADDING] = 0xFF
        if intact:
            filled.append(file)
            spans.append((begin, begin + size))
        begin += size + PADDING + _SEAM
    if not filled:
        return None
    found = find_frames(buffer, spans, all(file.offset > _LONG_RECORD * (file.records + 1) for file in filled))
    shares = []
    for file, frames, (begin, _) in zip(filled, found, spans, strict=True):
        shares.append(_Share(file, frames, file.offset - begin, file.records, file.found))
        file.seam = (file.seam + buffer[begin : frames.end][-_SEAM:].tobytes())[-_SEAM:]
        file.offset, file.awaited = file.offset + frames.end - begin, frames.awaited or HEADER
        file.records += len(frames.starts)
    return _Framed(buffer, *end_to_end(found), shares)


def _take(framed: _Framed, decoded: Decoded) -> None:
    """Gives each file its points, its other events and its damage."""
    shares = framed.shares
    if any(share.found is not share.file.found for share in shares):
        return
    first_records = np.cumsum([0, *(len(share.frames.starts) for share in shares)])
    _hand_out_points(decoded, shares, first_records)
    others = iter(decoded.others)
    other_counts = np.diff(np.searchsorted([record for record, _ in decoded.others], first_records)).tolist()
    for share, first, other_count in zip(shares, first_records[:-1].tolist(), other_counts, strict=True):
        file, shift, damage = share.file, share.shift, list(share.frames.damage)
        for record, event in islice(others, other_count):
            start, length = int(framed.starts[record]), int(framed.lengths[record])
            if event is None:
                damage.append((start, start + HEADER + length + FOOTER))
            else:
                file.note_event(event, start + shift, length, share.records_before + record - first)
        for start, end in sorted(damage):
            file.note_damage(start + shift, end + shift)
        if file.unread and len(decoded.records) >= _POINTS_WORTH_MOVING * file.tags:
            file.make_room(share.frames.end + shift)


def _fill(file: EventFile, target: Buffer) -> bool:
    """Reads the seam and the bytes after it. False if there is nothing to decode this time."""
    try:
        count = file.file.store.read_into(file.file.location, file.offset - len(file.seam), target.data)
    except OSError as error:
        file.failure = f"cannot be read: {cause(error)}"
        return False
    if count < len(target):
        file.failure = "got shorter while it was being read"
        return False
    if target[: len(file.seam)].tobytes() != file.seam:
        file.forget()
        return False
    if not file.offset:
        file.beginning = target[:BEGINNING].tobytes()
    return True


def _hand_out_points(decoded: Decoded, shares: Sequence[_Share], first_records: Indices) -> None:
    """Each file gets its tags in the order of their first points, which does not depend on how much each read found."""
    records, shifts = decoded.records, np.array([share.records_before for share in shares]) - first_records[:-1]
    if not len(records):
        return
    changes = decoded.key_ids[1:] != decoded.key_ids[:-1]
    if len(shares) > 1:
        owners = np.repeat(np.arange(len(shares), dtype=np.uint16), np.diff(first_records)).take(records)
        changes |= owners[1:] != owners[:-1]
    edges = np.concatenate([[0], np.flatnonzero(changes) + 1, [len(records)]])
    begins, ends, key_ids = edges[:-1], edges[1:], decoded.key_ids[edges[:-1]]
    owners = first_records.searchsorted(records[begins], "right") - 1
    places = records.astype(np.uint32) + np.repeat(shifts[owners].astype(np.uint32), ends - begins)
    by_name = np.argsort(sorted(range(len(decoded.keys)), key=decoded.keys.__getitem__))
    order = np.lexsort((by_name[key_ids], records[begins]))
    keys = [decoded.keys[key] for key in key_ids[order].tolist()]
    begins, ends = begins[order].tolist(), ends[order].tolist()
    steps = list(map(_sharing(decoded.steps), begins, ends))
    firsts = owners[order].searchsorted(np.arange(len(shares) + 1)).tolist()
    for share, own in zip(shares, map(slice, firsts, firsts[1:]), strict=True):
        found = _Found(keys[own], steps[own], begins[own], ends[own], (decoded.wall_times, decoded.values, places))
        share.file.found.append(found)


@plain_data
class _Found:
    """One file's tags in a buffer, each with its steps and its part of the buffer's other columns."""

    keys: list[Key]
    steps: list[Indices]
    begins: list[int]
    ends: list[int]
    columns: tuple[NDArray[Any], NDArray[Any], NDArray[Any]]

    def __iter__(self) -> Iterator[tuple[Key, Points]]:
        parts = list(map(slice, self.begins, self.ends))
        points = map(Points, self.steps, *[map(column.__getitem__, parts) for column in self.columns])
        return zip(self.keys, points, strict=True)


def _sharing(steps: Indices) -> Callable[[int, int], Indices]:
    """Gives a copy of a part of the steps. Tags that are logged together get the same one."""
    by_length: dict[int, tuple[bytes, Indices]] = {}

    def part(begin: int, end: int) -> Indices:
        wanted, known = steps[begin:end].tobytes(), by_length.get(end - begin)
        if known is None or known[0] != wanted:
            known = by_length[end - begin] = wanted, np.frombuffer(wanted, np.int64)
        return known[1]

    return part
