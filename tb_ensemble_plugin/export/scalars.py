"""Every logged point, as CSV or a DataFrame. Both are made from whole columns, with no Python object for each point."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import orjson
from numpy.typing import NDArray

from tb_ensemble_plugin.export.rows import csv_table
from tb_ensemble_plugin.logs.model import Points

FIELDS = ("run", "tag", "step", "wall_time", "value")
_LINES_AT_ONCE = 1 << 15


class Logged(NamedTuple):
    run: str
    tag: str
    files: Sequence[Points]

    def column(self, name: str) -> NDArray[Any]:
        return np.concatenate([getattr(points, name) for points in self.files])


def scalars_frame(series: Sequence[Logged], pandas: Any) -> Any:
    counts = [sum(len(points.steps) for points in one.files) for one in series]

    def labels(names: list[str]) -> Any:
        distinct = pandas.Categorical(names)
        return pandas.Categorical.from_codes(np.repeat(distinct.codes, counts), distinct.categories)

    def numbers(name: str, dtype: type) -> NDArray[Any]:
        return np.concatenate(
            [np.zeros(0, dtype), *(getattr(p, name) for one in series for p in one.files)], dtype=dtype
        )

    columns = [labels([one.run for one in series]), labels([one.tag for one in series])]
    columns += [numbers("steps", np.int64), numbers("wall_times", np.float64), numbers("values", np.float64)]
    return pandas.DataFrame(dict(zip(FIELDS, columns, strict=True)), copy=False)


def scalars_csv(series: Sequence[Logged]) -> Iterator[str]:
    """In pieces, so that the whole need never be in memory."""
    yield ",".join(FIELDS) + "\n"
    for one in series:
        names = csv_table(FIELDS[:2], [{"run": one.run, "tag": one.tag}]).split("\n", 1)[1][:-1] + ","
        for points in one.files:
            for begin in range(0, len(points.steps), _LINES_AT_ONCE):
                columns = (points.steps, points.wall_times, points.values)
                lines = _lines([_fields(column[begin : begin + _LINES_AT_ONCE]) for column in columns])
                yield names + lines[:-1].replace("\n", "\n" + names) + "\n"


def _fields(column: NDArray[Any]) -> NDArray[np.uint8]:
    """The numbers as text, each followed by a comma. JSON has no word for those that are not finite."""
    if np.isfinite(column).all():
        text = orjson.dumps(np.ascontiguousarray(column), option=orjson.OPT_SERIALIZE_NUMPY)[1:-1]
    else:
        text = ",".join(column.astype(str)).encode()
    return np.frombuffer(text + b",", np.uint8)


def _lines(columns: Sequence[NDArray[np.uint8]]) -> str:
    """Interleaves the columns' fields, and ends each line in place of its last comma."""
    ends = [np.flatnonzero(text == ord(",")) + 1 for text in columns]
    lengths = np.stack([np.diff(own, prepend=0) for own in ends], axis=1)
    placed = np.cumsum(lengths).reshape(lengths.shape)
    lines = np.empty(placed[-1, -1], np.uint8)
    for index, (text, own) in enumerate(zip(columns, ends, strict=True)):
        lines[np.repeat(placed[:, index] - own, lengths[:, index]) + np.arange(len(text))] = text
    lines[placed[:, -1] - 1] = ord("\n")
    return lines.tobytes().decode()
