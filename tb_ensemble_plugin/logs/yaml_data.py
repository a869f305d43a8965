"""YAML as plain data. A Python tag is never built: an object becomes its class's name and its public attributes.

PyYAML's safe loader refuses a whole file for one such tag, and `save_hyperparameters()` leaves many. So only its parser
is used here.
"""

from __future__ import annotations

import base64
import contextlib
import re
import struct
import zlib
from collections.abc import Iterator
from typing import Any

import yaml

from tb_ensemble_plugin.logs.storage import File
from tb_ensemble_plugin.logs.text import IS_LFS_POINTER, LFS_POINTER, decoded
from tb_ensemble_plugin.patterns import regex

MAX_BYTES = 1_000_000
MAX_DEPTH = 50
MAX_CHARACTERS = 4_000_000
"""With every alias written out."""
CLASS = "class"
"""The key under which an object has its class's name."""

_PYTHON = "tag:yaml.org,2002:python/"
_WORDS = {"": None, "~": None, "null": None, "true": True, "false": False}
_NUMBER = regex(r"[-+]?((0|[1-9]\d{0,30})(\.\d*)?|\.\d+)([eE][-+]?\d{1,3})?")
_NUMPY_FORMATS = {"f4": "<f", "f8": "<d", "i4": "<i", "i8": "<q", "b1": "?"}
_STORAGE_ADDRESS = regex(rb"X.\x00\x00\x00\d{6,20}", re.DOTALL)
_JUST_A_MAPPING = regex(r"Namespace|Dict|dict|Munch|Box$|CfgNode")


def read_yaml(file: File) -> Any:
    """Its first document. Raises ValueError or OSError with the cause."""
    if file.size > MAX_BYTES:
        raise ValueError(f"it has more than {MAX_BYTES:,} bytes, which is the limit")
    data = file.read()
    if data.startswith(LFS_POINTER):
        raise ValueError(f"it {IS_LFS_POINTER}")
    try:
        events = yaml.parse(decoded(data), getattr(yaml, "CBaseLoader", yaml.BaseLoader))
        first = next((event for event in events if isinstance(event, yaml.NodeEvent)), None)
        return first and _Builder(events).value(first, 0)
    except yaml.MarkedYAMLError as error:
        line = f"line {error.problem_mark.line + 1}: " if error.problem_mark else ""
        raise ValueError(f"{line}{error.problem}") from None
    except yaml.YAMLError:
        raise ValueError("it is not text") from None


class _Builder:
    def __init__(self, events: Iterator[yaml.Event]) -> None:
        self._events, self._characters = events, 0
        self._anchors: dict[str, tuple[Any, int]] = {}

    def value(self, event: Any, depth: int) -> Any:
        if depth > MAX_DEPTH:
            raise ValueError(f"it has more than {MAX_DEPTH} levels of nesting, which is the limit")
        if isinstance(event, yaml.AliasEvent):
            # An object that refers to itself is not finished yet, and gets None.
            value, size = self._anchors.get(event.anchor or "", (None, 1))
            self._count(size)
            return value
        before, tag = self._characters, event.tag or ""
        kind = tag.partition(_PYTHON)[2].partition(":")[2].rpartition(".")[2]
        if isinstance(event, yaml.ScalarEvent):
            value = kind or (plain_value(event.value) if event.implicit[0] else event.value)
            self._count(len(event.value) + len(kind))
        else:
            items = []
            while not isinstance(inner := next(self._events), yaml.CollectionEndEvent):
                items.append(self.value(inner, depth + 1))
            value = _mapping(items, kind) if isinstance(event, yaml.MappingStartEvent) else _sequence(items, kind)
        self._count(4)
        if event.anchor:
            self._anchors[event.anchor] = value, self._characters - before
        return value

    def _count(self, characters: int) -> None:
        self._characters += characters
        if self._characters > MAX_CHARACTERS:
            raise ValueError(f"its aliases spell out more than {MAX_CHARACTERS:,} characters, which is the limit")


def plain_value(text: str) -> Any:
    if _NUMBER.fullmatch(text):
        return int(text) if text.lstrip("+-").isdigit() else float(text)
    return _WORDS.get(text.lower(), text)


def _mapping(items: list[Any], kind: str) -> dict[str, Any]:
    own = dict(zip(map(str, items[::2]), items[1::2], strict=True))
    # These keys hold the entries of a merged mapping, or of a pickled object.
    for key in ("<<", "state", "dictitems") if kind else ("<<",):
        if isinstance(own.get(key), dict):
            inner = own.pop(key)
            own = inner | own
    if not kind or _JUST_A_MAPPING.search(kind):
        return own
    return {CLASS: kind} | {key: item for key, item in own.items() if not key.startswith("_") and key != "training"}


def _sequence(items: list[Any], kind: str) -> Any:
    if kind == "scalar":  # A NumPy number, as `np.logspace` gives them, is its type and its bytes.
        with contextlib.suppress(LookupError, TypeError, ValueError, struct.error):
            return struct.unpack(_NUMPY_FORMATS[items[0]["args"][0]], base64.b64decode(items[1]))[0]
    if kind == "_load_from_bytes":  # A tensor's numbers. Before them stands the address that they had in memory.
        with contextlib.suppress(LookupError, TypeError, ValueError):
            return f"{zlib.crc32(_STORAGE_ADDRESS.sub(b'', base64.b64decode(items[0]))):08x}"
    if kind.endswith("Path"):
        return "/".join(map(str, items)).replace("//", "/")
    return f"{kind}({', '.join(map(str, items))})" if kind else items
