"""Text as people save it."""

from __future__ import annotations

import codecs

LFS_POINTER = b"version https://git-lfs"
IS_LFS_POINTER = "is a Git LFS pointer and not the file itself; run `git lfs pull`"

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def decoded(data: bytes) -> str:
    """With `\\n` between lines, whatever the encoding and the line ends were."""
    encoding = next((name for mark, name in _MARKS if data.startswith(mark)), "utf-8-sig")
    sample = data[:64]
    if encoding == "utf-8-sig" and sample.count(0) > len(sample) / 3:  # UTF-16 with no mark.
        encoding = "utf-16-be" if sample[::2].count(0) > sample[1::2].count(0) else "utf-16-le"
    text = data.decode(encoding, "replace")
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
