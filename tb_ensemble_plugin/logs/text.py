"""Text as people save it."""

from __future__ import annotations

import codecs
import io
import json

LFS_POINTER = b"version https://git-lfs"
IS_LFS_POINTER = "is a Git LFS pointer and not the file itself; run `git lfs pull`"


def decoder_for(beginning: bytes) -> io.IncrementalNewlineDecoder:
    """Reads UTF-8, and the UTF-16 of PowerShell's `>`, piece by piece. Every kind of line end becomes `\\n`."""
    return io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(json.detect_encoding(beginning))("replace"), True)


def decoded(data: bytes) -> str:
    return decoder_for(data).decode(data, final=True)
