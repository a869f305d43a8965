"""Folds: the column that names them, and members that were saved as a file for each."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tb_ensemble_plugin.patterns import regex
from tb_ensemble_plugin.predictions.files.columns import Columns, Unusable, is_text, listed, pick
from tb_ensemble_plugin.predictions.files.labels import FOLD, Labels, id_columns
from tb_ensemble_plugin.predictions.files.rows import Joined, once_each, places_among

FOLD_IN_NAME = regex(r"(?<![a-z])(?:k?fold|cv|split|part|shard|rank|f)[_=-]?(\d+)|(?<=[a-z])fold[_-]?(\d+)", re.I)
_LAST_NUMBER = regex(r"(\d+)(?=\D*$)")


def without_fold(path: str) -> tuple[str, int | None]:
    """`oof_lgbm_fold2.csv` is `oof_lgbm.csv` and 2. With no word for a fold, the last number may be one."""
    found = list(FOLD_IN_NAME.finditer(path)) or list(_LAST_NUMBER.finditer(path))
    if not found:
        return path, None
    number = int((found[-1][1] or found[-1][2])[:9])
    for one in reversed(found):
        if int((one[1] or one[2])[:9]) == number:  # As in `fold2/oof_fold2.csv`.
            before, after = path[: one.start()].rstrip("_-"), path[one.end() :]
            path = before + (after.lstrip("_-/") if before[-1:] in ("", "/") else after)
    return path, number


def stacked_tables(tables: Sequence[Columns], paths: Sequence[str]) -> Columns:
    """The labels' files of all the folds as one table, which says each row's fold."""
    if any(table.keys() != tables[0].keys() or not table for table in tables):
        raise Unusable(f"has other columns than the rest of {listed(paths, 3)}")
    try:
        whole = {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}
    except ValueError:
        raise Unusable(f"has another shape than the rest of {listed(paths, 3)}") from None
    sizes = [len(next(iter(table.values()))) for table in tables]
    return {"fold": np.repeat([without_fold(path)[1] or 0 for path in paths], sizes), **whole}


def fold_column(table: Columns, column: str | None, labels: Labels) -> NDArray[Any]:
    """Each label's fold or group."""
    named = [name for name in table if FOLD.fullmatch(name)] or [
        name for name in table if name not in id_columns(table)
    ]
    if column is None and len(named) != 1:
        raise Unusable(f"has the columns {listed(table)}; say which holds the folds, as FILE:COLUMN")
    [(name, folds)] = pick(table, column or named[0]).items()
    if table is not labels.table:
        _, places = places_among(table, {key: one for key, one in id_columns(table).items() if key != name}, labels)
        if len(folds if places is None else np.unique(places)) != len(labels.values):
            raise Unusable(f"has {len(folds):,} rows, and {labels.name} has {len(labels.values):,}")
        folds = folds if places is None else folds[np.unique(places, return_index=True)[1]]
    if folds.ndim > 1 or (not is_text(folds) and not np.isfinite(folds).all()):
        raise Unusable(f"lacks a fold for some rows of its column {name!r}")
    return folds


def rows_of_fold(path: str, folds: NDArray[Any] | None) -> NDArray[Any] | None:
    """Which labels a file with no ids goes with, if its name says its fold."""
    number = without_fold(path)[1]
    return None if number is None or folds is None or is_text(folds) else np.flatnonzero(folds == number)


def stitched(files: Sequence[tuple[str, Joined]], count: int) -> list[tuple[str, list[str], Joined]]:
    """Files that are named alike and cover different rows, of `count`, are one member. Each comes with its paths."""
    alike: defaultdict[tuple[str, ...], list[tuple[str, Joined]]] = defaultdict(list)
    for path, own in files:
        name = path if own.rows is None else without_fold(path)[0]
        kinds = (f"{key}{one.shape[1:]}{is_text(one)}" for key, one in own.outputs.items())
        alike[(name, *kinds)].append((path, own))
    members = []
    for (name, *_), parts in alike.items():
        whole = _as_one([own for _, own in parts], count) if len(parts) > 1 else None
        members += (
            [(name, [path for path, _ in parts], whole)] if whole else [(path, [path], own) for path, own in parts]
        )
    return members


def _as_one(parts: Sequence[Joined], count: int) -> Joined | None:
    rows = np.concatenate([np.arange(count) if one.rows is None else one.rows for one in parts])
    if len(np.unique(rows)) <= max(len(next(iter(one.outputs.values()))) for one in parts):
        return None
    outputs = {name: np.concatenate([one.outputs[name] for one in parts]) for name in parts[0].outputs}
    try:
        outputs, rows = once_each(outputs, rows, "id")
    except Unusable:  # They predict the same examples differently, and so are different models.
        return None
    return replace(parts[0], outputs=outputs, rows=None if len(rows) == count else rows)
