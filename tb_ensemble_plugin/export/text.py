"""Users' text and numbers, made safe and legible for a terminal."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable

from tb_ensemble_plugin.patterns import regex

# Control characters, line separators, bidirectional overrides and lone surrogates.
_UNPRINTABLE = regex("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_PLAIN = dict(zip("×–−─│├└·", "x---|+`-", strict=True)) | {"±": "+-", "≥": ">=", "≤": "<=", "…": "...", "→": "->"}
_PARTICULARS = regex(r"^.*?: |`[^`]*`|'[^']*'|\S*[\d/]\S*")
"""What a message is about, and the names and numbers in it."""
_MOST_ALIKE = 3


def said_once(messages: Iterable[str]) -> list[str]:
    """Of many messages that differ only in their names and numbers, the first stands for all."""
    kinds: dict[str, list[str]] = {}
    for message in dict.fromkeys(messages):
        kinds.setdefault(_PARTICULARS.sub("", message), []).append(message)
    return [
        line
        for alike in kinds.values()
        for line in (alike if len(alike) <= _MOST_ALIKE else [f"{alike[0]} (and {len(alike) - 1:,} more like it)"])
    ]


def encodable(text: str, encoding: str) -> str:
    """For a terminal that lacks some characters: `64x10` for `64×10`, and `?` for what has no plain form."""
    with contextlib.suppress(UnicodeEncodeError):
        return text.encode(encoding).decode(encoding)
    lacking = {ord(sign): plain for sign, plain in _PLAIN.items() if not sign.encode(encoding, "ignore")}
    return text.translate(lacking).encode(encoding, "replace").decode(encoding)


def printable(text: str) -> str:
    return _UNPRINTABLE.sub(lambda found: ascii(found.group())[1:-1], text)
