"""The true answers: which columns hold them, and which column says what example a row is."""

from __future__ import annotations

import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tb_ensemble_plugin.patterns import regex
from tb_ensemble_plugin.predictions.files.columns import (
    ROW_NUMBERS,
    Columns,
    Unusable,
    is_text,
    is_whole,
    listed,
    pick,
    side_by_side,
)

TRUTH = regex(r"(y_?|val_|valid_)?(true|truth|actual|gt|ground_truth)(_\w+)?|(val_)?labels?|y(_val\w*)?", re.I)
"""Names that only ever mean the truth. A `target` may also be a prediction, as in a Kaggle submission."""
TARGET = regex(r"targets?|class(es)?|outcome", re.I)
_ID = regex(r"(?i:(.*[\W_])?(ids?|idx|index|indices|key|uid|uuid)|(file|image|img)_?(name|path)?s?|path)|.*(Id|ID)")
FOLD = regex(r"(k_?|cv_?)?fold(_?id)?s?|split", re.I)


@dataclass(frozen=True, eq=False)
class Labels:
    name: str
    """The file's."""
    values: NDArray[Any]
    """A number or a name for each example, or a row of targets."""
    columns: tuple[str, ...]
    """Where they came from."""
    one_hot_width: int | None
    table: Columns
    """The whole file."""

    @cached_property
    def ids(self) -> Columns:
        return id_columns({name: column for name, column in self.table.items() if name not in self.columns})

    @cached_property
    def distinct(self) -> NDArray[Any] | None:
        """The values that occur, in order, if they could be classes."""
        could_be = self.values.ndim == 1 and (is_text(self.values) or is_whole(self.values))
        return np.unique(self.values) if could_be else None

    @cached_property
    def class_names(self) -> tuple[str, ...]:
        """None where they cannot be classes."""
        if self.one_hot_width:
            count = self.one_hot_width
            return self.columns if len(self.columns) == count else tuple(map(str, range(count)))
        distinct = [] if self.distinct is None else self.distinct.tolist()
        return tuple(one if isinstance(one, str) else str(int(one)) for one in distinct)

    @cached_property
    def are_several(self) -> bool:
        """Whether an example may have any number of them."""
        return self.values.ndim > 1 and bool(np.isin(self.values, (0, 1)).all())

    def take(self, rows: NDArray[Any]) -> Labels:
        if len(rows) == len(self.values):
            return self
        return replace(self, values=self.values[rows], table={name: one[rows] for name, one in self.table.items()})


def is_key(column: NDArray[Any]) -> bool:
    """Whether it could tell the rows apart."""
    return column.ndim == 1 and (is_text(column) or is_whole(column)) and len(set(column.tolist())) == len(column)


def id_columns(columns: Columns) -> Columns:
    """Those that are named like an id, with pandas's row numbers last."""
    named = [name for name in columns if _ID.fullmatch(name) and not FOLD.fullmatch(name)]
    return {name: columns[name] for name in [*named, ROW_NUMBERS] if name in columns and columns[name].ndim == 1}


def labels_in(name: str, table: Columns, column: str | None, predicted: Collection[str]) -> Labels:
    """`predicted` names the columns of a member's file, which are often those of the labels."""
    truths = {name: values for name, one in table.items() if (values := _truth_values(one)) is not None}
    if column is None and len(truths) > 1:  # As from `pandas.get_dummies`. One such column holds two classes' names.
        table = table | truths
    chosen = _label_columns(table, predicted) if column is None else pick(table, column)
    [first, *others] = chosen.values()
    values = side_by_side(chosen) if others or first.ndim > 1 else first
    missing = values == "" if is_text(values) else ~np.isfinite(values)
    if missing.any():
        raise Unusable(f"has no label in {np.count_nonzero(missing.reshape(len(values), -1).any(axis=1)):,} rows")
    if values.ndim > 1 and is_text(values):
        raise Unusable(f"has several names for each example, in the shape {values.shape}")
    table = {key: one for key, one in table.items() if len(one) == len(values)}
    if _is_one_hot(values):
        return Labels(name, values.argmax(axis=1), tuple(chosen), values.shape[1], table)
    return Labels(name, values, tuple(chosen), None, table)


def _truth_values(column: NDArray[Any]) -> NDArray[Any] | None:
    if (
        not is_text(column)
        or column.ndim > 1
        or not set(column.tolist()) <= {"True", "False", "TRUE", "FALSE", "true", "false"}
    ):
        return None
    return np.isin(column, ["True", "TRUE", "true"])


def _is_one_hot(values: NDArray[Any]) -> bool:
    return values.ndim == 2 and bool(((values == 0) | (values == 1)).all() and (values.sum(axis=1) == 1).all())


def _label_columns(table: Columns, predicted: Collection[str]) -> Columns:
    if len(table) == 1:
        return table
    if not table:
        raise Unusable("holds no labels")
    ids = id_columns(table)
    rest = {name: column for name, column in table.items() if name not in ids and not FOLD.fullmatch(name)}
    for pattern in (TRUTH, TARGET):
        if len(named := [name for name in rest if pattern.fullmatch(name)]) == 1:
            return pick(rest, named[0])
    rest = {name: column for name, column in rest.items() if not (is_text(column) and is_key(column))}
    shared = {name: column for name, column in rest.items() if name in predicted}
    for columns in (shared, rest):
        are_numbers = len({len(one) for one in columns.values()}) == 1 and not any(map(is_text, columns.values()))
        if len(columns) == 1 or (are_numbers and (len(shared) == len(rest) or _is_one_hot(side_by_side(columns)))):
            return columns
    raise Unusable(f"has the columns {listed(table)}; say which holds the labels, as FILE:COLUMN")
