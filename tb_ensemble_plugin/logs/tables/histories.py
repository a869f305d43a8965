"""A history that was saved whole, as JSON or as a pickle: lists of numbers, at any depth of names."""

from __future__ import annotations

import contextlib
import io
import json
from collections.abc import Iterator
from typing import Any

import numpy as np

from tb_ensemble_plugin.logs.pickles import Thing, items_of, unpickle
from tb_ensemble_plugin.logs.tables.cells import number_in
from tb_ensemble_plugin.logs.tables.model import MAX_COLUMNS, Floats
from tb_ensemble_plugin.logs.text import decoded
from tb_ensemble_plugin.logs.unreadable import Unreadable, at_most

PICKLE, NPY = b"\x80", b"\x93NUMPY"
_DEEPEST, _MOST_VALUES = 4, 10_000_000

Path = tuple[str, ...]


def lists_in(content: bytes) -> dict[Path, Floats]:
    """Each under the names that lead to it. Raises Unreadable."""
    stream = io.BytesIO(content)
    if content.startswith(NPY):  # `np.save` pickles a dict, after a header.
        stream.seek(content.find(b"\n") + 1)
    try:
        data = unpickle(stream) if content.startswith((PICKLE, NPY)) else json.loads(decoded(content))
    except Unreadable:
        raise
    except (ValueError, RecursionError) as error:
        raise Unreadable(f"is not whole JSON: {error}") from None
    return dict(_Walk().lists(data, ()))


class _Walk:
    """A pickle can refer to one list a million times, so all that is visited is counted."""

    def __init__(self) -> None:
        self._names = self._values = 0

    def lists(self, data: Any, path: Path) -> Iterator[tuple[Path, Floats]]:
        data = _plain(data)
        self._names, self._values = self._names + 1, self._values + (len(data) if isinstance(data, list | dict) else 0)
        at_most(self._names, MAX_COLUMNS, "names")
        at_most(self._values, _MOST_VALUES, "values")
        if isinstance(data, dict) and data.keys() >= {"columns", "data"}:  # pandas' orient="split".
            with contextlib.suppress(TypeError, ValueError):
                data = dict(zip(map(str, data["columns"]), map(list, zip(*data["data"], strict=True)), strict=True))
        if isinstance(data, dict) and len(data) > 1 and list(data) == list(map(str, range(len(data)))):
            data = list(data.values())  # pandas writes a column as {"0": …, "1": …}.
        if isinstance(data, list) and data:
            items = list(map(_plain, data))
            if all(isinstance(item, dict) for item in items):
                data = self._of_objects(items)
            elif (values := _numbers(items)) is not None:
                yield path, values
        for name, inner in data.items() if isinstance(data, dict) and len(path) < _DEEPEST else ():
            yield from self.lists(inner, (*path, name))

    def _of_objects(self, items: list[dict[str, Any]]) -> dict[str, Any]:
        """They are several histories, or the rows of one."""
        if any(isinstance(_plain(value), list) for value in items[0].values()):
            return {str(index): item for index, item in enumerate(items)}
        at_most(len(items) * len(items[0]), _MOST_VALUES, "values")
        return {name: [item.get(name) for item in items] for name in items[0]}


def _numbers(items: list[Any]) -> Floats | None:
    """pandas writes NaN as null."""
    cells = [number_in(item) if isinstance(item, str) else np.nan if item is None else item for item in items]
    with contextlib.suppress(OverflowError):
        if all(type(cell) in (int, float) for cell in cells) and any(item is not None for item in items):
            return np.array(cells, np.float64)
    return None


def _plain(value: Any) -> Any:
    """What a pickled dict, NumPy value or Keras `History` holds."""
    if not isinstance(value, Thing):
        return list(value) if isinstance(value, tuple) else value
    if value.name == "History":
        return items_of(value.state).get("history")
    with contextlib.suppress(LookupError, TypeError, ValueError, AttributeError):
        if value.name == "scalar":
            return _array(*value.arguments)[0]
        if value.name == "_frombuffer" and len(value.arguments[2]) == 1:
            return _array(value.arguments[1], value.arguments[0])
        if value.name == "_reconstruct" and len(value.state[1]) <= 1:
            own = value.state[4] if isinstance(value.state[4], list) else _array(value.state[2], value.state[4])
            return own if value.state[1] else own[0]
    return value.items or None


def _array(dtype: Thing, data: Any) -> list[Any]:
    if dtype.arguments[0] not in ("f2", "f4", "f8", "i4", "i8"):
        raise ValueError
    content = data.arguments[0].encode("latin-1") if isinstance(data, Thing) else data  # Protocol 2 has no bytes.
    return list(np.frombuffer(content, dtype.state[1] + dtype.arguments[0]).tolist())
