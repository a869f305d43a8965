"""The frame of a record: length (8 bytes), masked CRC32C of the length (4), data, masked CRC32C of the data (4)."""

from __future__ import annotations

import struct
from typing import Any

import google_crc32c

HEADER = 12
FOOTER = 4
MASK_DELTA = 0xA282EAD8
ALL_ONES = 0xFFFFFFFF


def crc(data: Any, start: int = 0) -> int:
    """CRC32C of bytes or of a contiguous NumPy array, going on from the CRC `start`."""
    return int(google_crc32c.extend(start, data))


def masked_crc(data: Any) -> int:
    value = crc(data)
    return ((value >> 15 | value << 17) + MASK_DELTA) & ALL_ONES


def header(length: int) -> bytes:
    packed = struct.pack("<Q", length)
    return packed + struct.pack("<I", masked_crc(packed))


def frame(data: bytes) -> bytes:
    return header(len(data)) + data + struct.pack("<I", masked_crc(data))


def is_intact(record: bytes) -> bool:
    return len(record) >= HEADER + FOOTER and record == frame(record[HEADER:-FOOTER])
