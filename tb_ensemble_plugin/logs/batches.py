"""Reads the new bytes of event files, a buffer at a time.

A large file fills many buffers in turn. Small files share one, since each array operation has a fixed cost.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from tb_ensemble_plugin.logs.checksum import FOOTER, HEADER
from tb_ensemble_plugin.logs.decoding import Decoded, decode
from tb_ensemble_plugin.logs.event_file import BEGINNING, EventFile
from tb_ensemble_plugin.logs.framing import PADDING, Buffer, Indices, end_to_end, find_frames
from tb_ensemble_plugin.logs.model import Points
from tb_ensemble_plugin.logs.storage import cause

BUFFER_SIZE = 4 << 20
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


def read_batch(files: Sequence[EventFile]) -> None:
    while unread := [file for file in files if file.unread]:
        _read_buffer(unread)


def _read_buffer(files: Sequence[EventFile]) -> None:
    sizes = [min(file.unread, max(BUFFER_SIZE, file.awaited)) for file in files]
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
        return
    found = find_frames(buffer, spans, all(file.offset > _LONG_RECORD * (file.records + 1) for file in filled))
    starts, lengths = end_to_end(found)
    first_records = np.cumsum([0, *(len(frames.starts) for frames in found)])
    decoded = decode(buffer, starts, lengths)
    _hand_out_points(decoded, filled, first_records)
    others = iter(decoded.others)
    other_counts = np.diff(np.searchsorted([record for record, _ in decoded.others], first_records)).tolist()
    for index, (file, frames) in enumerate(zip(filled, found, strict=True)):
        shift, first = file.offset - spans[index][0], int(first_records[index])
        damage = list(frames.damage)
        for _ in range(other_counts[index]):
            record, event = next(others)
            start, length = int(starts[record]), int(lengths[record])
            if event is None:
                damage.append((start, start + HEADER + length + FOOTER))
            else:
                file.note_event(event, start + shift, length, file.records + record - first)
        for start, end in sorted(damage):
            file.note_damage(start + shift, end + shift)
        file.seam = (file.seam + buffer[spans[index][0] : frames.end][-_SEAM:].tobytes())[-_SEAM:]
        file.offset, file.awaited = frames.end + shift, frames.awaited or HEADER
        file.records += len(frames.starts)
        if file.unread and len(decoded.records) >= _POINTS_WORTH_MOVING * len(file.columns):
            file.make_room()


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


def _hand_out_points(decoded: Decoded, files: Sequence[EventFile], first_records: Indices) -> None:
    if not len(decoded.records):
        return
    changes = decoded.key_ids[1:] != decoded.key_ids[:-1]
    shifts = np.array([file.records for file in files]) - first_records[:-1]
    if len(files) == 1:
        owners, places = np.zeros(len(decoded.records), np.int64), decoded.records + shifts[0]
    else:
        owners = np.repeat(np.arange(len(files)), np.diff(first_records))[decoded.records]
        places = decoded.records + shifts[owners]
        changes |= owners[1:] != owners[:-1]
    steps, wall_times, values, places = decoded.steps, decoded.wall_times, decoded.values, places.astype(np.uint32)
    begins = np.append(0, np.flatnonzero(changes) + 1)
    ends = [*begins[1:].tolist(), len(places)]
    for begin, end, owner, key in zip(
        begins.tolist(), ends, owners[begins].tolist(), decoded.key_ids[begins].tolist(), strict=True
    ):
        piece = Points(steps[begin:end], wall_times[begin:end], values[begin:end], places[begin:end])
        files[owner].columns[decoded.keys[key]].pieces.append(piece)
