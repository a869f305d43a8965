"""Users' text and numbers, made safe and legible for a terminal."""

from __future__ import annotations

import contextlib
import re

# Control characters, line separators, bidirectional overrides and lone surrogates.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_PLAIN = dict(zip("×–−─│├└·", "x---|+`-", strict=True)) | {"±": "+-", "≥": ">=", "≤": "<=", "…": "...", "→": "->"}


def encodable(text: str, encoding: str) -> str:
    """For a terminal that lacks some characters: `64x10` for `64×10`, and `?` for what has no plain form."""
    with contextlib.suppress(UnicodeEncodeError):
        return text.encode(encoding).decode(encoding)
    lacking = {ord(sign): plain for sign, plain in _PLAIN.items() if not sign.encode(encoding, "ignore")}
    return text.translate(lacking).encode(encoding, "replace").decode(encoding)


def printable(text: str) -> str:
    return _UNPRINTABLE.sub(lambda found: ascii(found.group())[1:-1], text)
