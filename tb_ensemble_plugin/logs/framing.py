"""Finds the intact records in a buffer.

The quick way takes a stretch of a file to be sound, finds its records with a few array operations, and proves all their
checksums with one CRC. If the proof fails, the careful way checks record by record and steps over the damage.
"""

from __future__ import annotations

import functools
import struct
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tb_ensemble_plugin.logs.checksum import ALL_ONES, FOOTER, HEADER, MASK_DELTA, crc, header, masked_crc
from tb_ensemble_plugin.logs.plain import plain_data
from tb_ensemble_plugin.patterns import regex

Buffer = NDArray[np.uint8]
Indices = NDArray[np.int64]

MAX_RECORD = 2**31  # Protobuf's own limit.
PADDING = 16
"""Spare bytes that a buffer needs after its last span, since rows are read in whole words."""

_OVERHEAD = HEADER + FOOTER
_LENGTH = struct.Struct("<Q")
_SHORT_HEADER_CRCS = np.array([masked_crc(_LENGTH.pack(length)) for length in range(256)], np.uint32)
_BEFORE_HIGH_ZEROS = regex(rb"[^\0]\0\0\0\0")


@plain_data
class Frames:
    """The intact records of one span. Positions count from the start of the buffer."""

    starts: Indices
    lengths: Indices
    end: int
    """Where reading should go on."""
    awaited: int
    """The full size of the unfinished record at `end`, or 0."""
    damage: tuple[tuple[int, int], ...] = ()


def unaligned(buffer: Buffer, dtype: Any) -> NDArray[Any]:
    """A view in which item i is the `dtype` that starts at byte i."""
    return np.ndarray(len(buffer) - np.dtype(dtype).itemsize + 1, dtype, buffer, strides=(1,))


def find_frames(buffer: Buffer, spans: Sequence[tuple[int, int]], few_records: bool = False) -> list[Frames]:
    """Spans are (begin, end), in order, with at least one 0xFF byte around each.

    All footers but each span's last may be overwritten. With `few_records`, stepping from one to the next is quicker
    than a search of every byte.
    """
    chains = _Chains(buffer, 0 if few_records else len(buffer), len(spans))
    walked = {begin: frames for begin, end in spans if (frames := chains.walk(begin, end)) is not None}
    proven = _with_sound_checksums(buffer, walked) if walked else {}
    return [proven.get(begin) or find_frames_carefully(buffer, begin, end) for begin, end in spans]


class _Chains:
    """The buffer's records of under 256 bytes, in chains where each ends just as the next begins."""

    def __init__(self, buffer: Buffer, searched: int, spans: int) -> None:
        # A short length is one byte and seven zeros, which cover an aligned word. The byte is the last non-zero
        # one of the word before.
        words = buffer[: searched // 4 * 4].view("<u4")
        zero = words == 0
        before = np.flatnonzero(zero[1:] > zero[:-1])
        word = words.take(before)
        byte = (word > 0xFF).view(np.uint8) + (word > 0xFFFF).view(np.uint8) + (word > 0xFFFFFF).view(np.uint8)
        starts = before * 4 + byte
        lengths = buffer.take(starts).astype(np.int64)
        breaks = self._breaks(starts, lengths)
        if len(breaks) > 2 + 2 * spans:  # Zeros inside a record look like a length too.
            genuine = unaligned(buffer, "<u4")[starts + 8] == _SHORT_HEADER_CRCS[lengths]
            starts, lengths = starts[genuine], lengths[genuine]
            breaks = self._breaks(starts, lengths)
        self._starts, self._lengths, self._bytes = starts, lengths, buffer.data
        self._by_head: dict[int, tuple[int, int, int]] = {}
        if len(starts):
            first, last = np.append(0, breaks + 1), np.append(breaks, len(starts) - 1)
            chains = zip(
                first.tolist(), last.tolist(), (starts[last] + lengths[last] + _OVERHEAD).tolist(), strict=True
            )
            self._by_head = dict(zip(starts[first].tolist(), chains, strict=True))

    @staticmethod
    def _breaks(starts: Indices, lengths: Indices) -> Indices:
        return np.flatnonzero(starts[1:] - starts[:-1] - lengths[:-1] != _OVERHEAD)

    def walk(self, position: int, end: int) -> Frames | None:
        """The records from `position` on if lengths can be trusted; None where one plainly cannot."""
        pieces: list[slice] = []
        long_starts: list[int] = []
        long_lengths: list[int] = []
        awaited = 0
        while position + HEADER <= end:
            length = _LENGTH.unpack_from(self._bytes, position)[0]
            if not 0 < length <= MAX_RECORD:
                return None
            if position + length + _OVERHEAD > end:
                if self._bytes[position : position + HEADER] != header(length):
                    return None
                awaited = length + _OVERHEAD
                break
            if length < 256 and position in self._by_head:
                first, last, chain_end = self._by_head[position]
                if chain_end > end:
                    last = min(last, int(np.searchsorted(self._starts, end, "right")) - 1)
                    while (chain_end := int(self._starts[last] + self._lengths[last]) + _OVERHEAD) > end:
                        last -= 1
                pieces.append(slice(first, last + 1))
                position = chain_end
            else:
                long_starts.append(position)
                long_lengths.append(length)
                position += length + _OVERHEAD
        if len(pieces) == 1 and not long_starts:
            return Frames(self._starts[pieces[0]], self._lengths[pieces[0]], position, awaited)
        starts = np.concatenate([np.array(long_starts, np.int64), *(self._starts[piece] for piece in pieces)])
        lengths = np.concatenate([np.array(long_lengths, np.int64), *(self._lengths[piece] for piece in pieces)])
        order = np.argsort(starts, kind="stable")
        return Frames(starts[order], lengths[order], position, awaited)


@functools.lru_cache(maxsize=4096)
def _canceller(length: int) -> int:
    """XORed into the CRC of a record's data, it gives the footer after which a running CRC register is zero again."""
    return crc(np.zeros(length, np.uint8), crc(header(length), ALL_ONES) ^ ALL_ONES)


_SHORT_CANCELLERS = np.array([_canceller(length) for length in range(256)], np.uint32)


def _with_sound_checksums(buffer: Buffer, spans: Mapping[int, Frames]) -> dict[int, Frames]:
    """Those of the spans, each under its beginning, in which every checksum holds.

    The CRC is linear, so once each footer cancels its own record, the CRC of them all is zero only if each holds.
    Damage passes with the chance that it has of passing its own record's checksum, 2^-32.
    """
    starts, lengths = end_to_end(spans.values())
    cancellers = _SHORT_CANCELLERS.take(lengths, mode="clip")
    long = np.flatnonzero(lengths > 255)
    if len(long):
        cancellers[long] = [_canceller(length) for length in lengths[long].tolist()]
    footers, places = unaligned(buffer, "V4"), starts + lengths + HEADER
    stored = footers[places]
    rotated = stored.view("<u4") - np.uint32(MASK_DELTA)
    footers[places] = ((rotated << 15 | rotated >> 17) ^ cancellers).astype("<u4", copy=False).view("V4")
    restored: list[int] = []
    sound, stop = {}, 0
    for begin, frames in spans.items():
        first, stop = stop, stop + len(frames.starts)
        if crc(buffer[begin : frames.end], ALL_ONES) == ALL_ONES:
            sound[begin] = frames
            restored += range(first, stop)[-1:]
        else:
            restored += range(first, stop)
    footers[places.take(restored)] = stored.take(restored)
    return sound


def end_to_end(found: Collection[Frames]) -> tuple[Indices, Indices]:
    """All their starts and lengths."""
    if len(found) == 1:
        [frames] = found
        return frames.starts, frames.lengths
    return np.concatenate([frames.starts for frames in found]), np.concatenate([frames.lengths for frames in found])


def find_frames_carefully(buffer: Buffer, begin: int, end: int) -> Frames:
    data = buffer[begin:end].tobytes()
    starts: list[int] = []
    lengths: list[int] = []
    damage: list[tuple[int, int]] = []
    position = awaited = 0
    while position + HEADER <= len(data):
        length = _length_at(data, position)
        if length is not None:
            stop = position + HEADER + length
            if stop + FOOTER > len(data):
                awaited = length + _OVERHEAD
                break
            if masked_crc(data[position + HEADER : stop]) == int.from_bytes(data[stop : stop + FOOTER], "little"):
                starts.append(begin + position)
                lengths.append(length)
                position = stop + FOOTER
                continue
        following = _next_header(data, position + 1)
        damage.append((begin + position, begin + following))
        position = following
    return Frames(np.array(starts, np.int64), np.array(lengths, np.int64), begin + position, awaited, tuple(damage))


def _length_at(data: bytes, position: int) -> int | None:
    length: int = _LENGTH.unpack_from(data, position)[0]
    return length if length <= MAX_RECORD and data[position : position + HEADER] == header(length) else None


def _next_header(data: bytes, position: int) -> int:
    """The next sound header, or else the first place where one could begin once more bytes arrive."""
    last = len(data) - HEADER
    for found in _BEFORE_HIGH_ZEROS.finditer(data, position):
        # The byte found is the highest of the length that is not zero.
        for start in range(max(found.start() - 3, position), min(found.start(), last) + 1):
            if _length_at(data, start) is not None:
                return start
    return max(position, last + 1)
