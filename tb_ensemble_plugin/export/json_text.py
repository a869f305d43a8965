"""The command's JSON as text: printable ASCII, so that no terminal or encoding can change it."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict

import orjson

from tb_ensemble_plugin.logs.model import Problem


def json_text(document: Mapping[str, object] | Sequence[object]) -> str:
    # orjson is ten times as fast, but refuses numbers beyond 64 bits and does not escape what is beyond ASCII.
    with contextlib.suppress(orjson.JSONEncodeError):
        data = orjson.dumps(document)
        if data.isascii() and b"\x7f" not in data:
            return data.decode()
    return json.dumps(document, separators=(",", ":"), allow_nan=False, default=vars)


def json_pieces(key: str, texts: Iterable[str], problems: Iterable[Problem]) -> Iterator[str]:
    """A list with its problems. Each text holds some of its items."""
    yield f'{{"{key}":['
    for place, text in enumerate(texts):
        yield "," * bool(place) + text
    yield "]," + json_text({"problems": [asdict(each) for each in problems]})[1:] + "\n"
