"""The payload's JSON documents, which are checked field by field since anybody may have written them."""

from __future__ import annotations

import json
import math
from collections.abc import Iterator
from typing import Any

from tb_ensemble_plugin import payload
from tb_ensemble_plugin.logs.model import Blob, Folder, Problem
from tb_ensemble_plugin.logs.storage import cause
from tb_ensemble_plugin.patterns import regex

MAX_DOCUMENT_BYTES = 16 << 20
LARGEST_WHOLE = 2**53

_VERSIONED = regex(rf"{payload.RESERVED_PREFIX}v(\d{{1,6}})/")


class Fields:
    """A JSON object. An absent key is null, and keys that a later release added are ignored."""

    def __init__(self, document: object) -> None:
        if not isinstance(document, dict):
            raise ValueError("an entry is not a JSON object")
        self.raw: dict[str, Any] = document

    def _get(self, key: str, kinds: tuple[type, ...], expected: str) -> Any:
        value = self.raw.get(key)
        if value is not None and type(value) not in kinds:
            raise ValueError(f"`{key}` is not {expected}")
        return value

    def text(self, key: str) -> str | None:
        value: str | None = self._get(key, (str,), "text")
        return value

    def name(self, key: str) -> str:
        if (value := self.text(key)) is None:
            raise ValueError(f"`{key}` is missing")
        return value

    def flag(self, key: str, default: bool = False) -> bool:
        value = self._get(key, (bool,), "true or false")
        return default if value is None else bool(value)

    def whole(self, key: str) -> int | None:
        value: int | None = self._get(key, (int,), "a whole number")
        if value is not None and value < 0:
            raise ValueError(f"`{key}` is negative")
        return value

    def number(self, key: str) -> float | None:
        value = self._get(key, (int, float), "a number")
        return None if value is None else float(value)

    def items(self, key: str) -> list[Any]:
        return self._get(key, (list,), "a list") or []

    def texts(self, key: str) -> tuple[str, ...]:
        if not all(isinstance(item, str) for item in self.items(key)):
            raise ValueError(f"`{key}` is not a list of texts")
        return tuple(self.items(key))

    def inner(self, key: str) -> Fields:
        return Fields(self._get(key, (dict,), "an object") or {})


def parse(data: bytes) -> Fields:
    """Raises ValueError. Every number in the result is finite, and exact in a float."""
    if len(data) > MAX_DOCUMENT_BYTES:
        raise ValueError(f"it is larger than the limit of {MAX_DOCUMENT_BYTES >> 20} MB")
    try:
        return Fields(json.loads(data, parse_float=_finite, parse_constant=_finite, parse_int=_exact))
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def serialize(document: dict[str, Any]) -> bytes:
    return json.dumps(document, separators=(",", ":"), allow_nan=False).encode()


def unreadable(blob: Blob, what: str, error: Exception) -> Problem:
    return Problem(blob.file.name, f"{what} at offset {blob.offset} cannot be read: {cause(error)}")


def from_newer_writers(folder: Folder) -> Iterator[Problem]:
    for log in folder.logs:
        tags = {*log.plugin_numbers, *(blob.tag for blob in log.blobs)}
        newest = max((int(found.group(1)) for tag in tags if (found := _VERSIONED.match(tag))), default=0)
        if newest > payload.VERSION:
            yield Problem(
                log.file.name,
                f"holds version {newest} of the Writer's format, and this release reads up to version "
                f"{payload.VERSION}; upgrade tb-ensemble-plugin to see more than its plain scalars",
            )


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(f"{text[:20]} is not a finite number")
    return number


def _exact(text: str) -> int:
    if len(text) > 20 or abs(number := int(text)) > LARGEST_WHOLE:
        raise ValueError(f"the number {text[:20]} is too large")
    return number
