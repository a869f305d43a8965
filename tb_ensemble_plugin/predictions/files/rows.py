"""Which columns of a member's file hold its outputs, and which of the labels each row goes with."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass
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
    stray_text,
)
from tb_ensemble_plugin.predictions.files.labels import FOLD, TARGET, TRUTH, Labels, id_columns, is_key
from tb_ensemble_plugin.predictions.files.outputs import sums_to_one

_PROBABILITY = regex(r"prob", re.I)
_PREDICTION = regex(r"pred|logit|score|output|(?<![a-z])oof|y_?hat", re.I)
OF_THE_TEST_SET = regex(r"(^|_)test($|_pred|_prob|_logit)|^sub(mission)?$", re.I)


@dataclass(frozen=True, eq=False)
class Joined:
    outputs: Columns
    """In the order of the labels."""
    rows: NDArray[Any] | None
    """The labels that it covers, or None for all."""
    key: str | None
    """The column that joined them."""
    own_ids: NDArray[Any] | None
    """Its ids, where the labels have none to match."""
    unused: list[str]
    """Columns that could have been predictions too."""
    is_turned: bool = False
    """Whether it had a row for each member or class, and a column for each example."""


def joined(table: Columns, column: str | None, labels: Labels, of_its_fold: NDArray[Any] | None = None) -> Joined:
    """`of_its_fold` are the labels that a file with no ids goes with, if it is too short for all."""
    if not table:
        raise Unusable("holds no numbers")
    first = next(iter(table.values()))
    if column is None and len(table) == 1 and table.keys() <= labels.ids.keys():
        raise Unusable("holds ids, but no predictions")
    is_turned = len(table) == 1 and first.ndim > 1 and len(first) != len(labels.values) == first.shape[1]
    table = {name: one.swapaxes(0, 1) for name, one in table.items()} if is_turned else table
    table = _of_one_length(table, labels) if column is None else _as_long_as(table, len(pick(table, column)[column]))
    count, ids = len(next(iter(table.values()))), id_columns(table) if len(table) > 1 else {}
    key, places = places_among(table, ids, labels)
    rows = None
    if places is not None:
        table, rows = once_each(table, places, key or "")
        count = len(rows)
    elif of_its_fold is not None and count == len(of_its_fold) < len(labels.values):
        rows = of_its_fold
    elif count != len(labels.values):
        shape = (count, *(next(iter(table.values())).shape[1:] if len(table) == 1 else [len(table) - len(ids)]))
        hint = "; a file for each fold needs ids, or --folds" * (2 * count <= len(labels.values) + 1)
        raise Unusable(f"has the shape {shape}, but {labels.name} has the shape {labels.values.shape}{hint}")
    rest = {name: one for name, one in table.items() if name != key and name not in ids and not FOLD.fullmatch(name)}
    outputs = output_columns(rest, labels, rows) if column is None else pick(table, column)
    own_ids = next((one for name, one in ids.items() if name != ROW_NUMBERS), None) if places is None else None
    others = {name: one for name, one in rest.items() if name not in outputs and name not in labels.columns}
    unused = [
        name
        for name, one in others.items()
        if column is None and not is_text(one) and not is_whole(one) and not TRUTH.fullmatch(name)
    ]
    return Joined(outputs, None if count == len(labels.values) else rows, key, own_ids, unused, is_turned)


def once_each(table: Columns, places: NDArray[Any], key: str) -> tuple[Columns, NDArray[Any]]:
    """In the order of `places`. A row that comes again, as from a distributed sampler, must say the same."""
    distinct, firsts, which = np.unique(places, return_index=True, return_inverse=True)
    fractions = [one for one in table.values() if one.dtype.kind == "f"]
    for column in (fractions or table.values()) if len(distinct) < len(places) else ():
        again = column[firsts[which]]
        if not (np.array_equal(column, again) if is_text(column) else np.allclose(column, again, 1e-3, 1e-4, True)):
            raise Unusable(f"has {len(places):,} rows, but only {len(distinct):,} different values of {key!r}")
    return {name: column[firsts] for name, column in table.items()}, distinct


def places_of(own: NDArray[Any], known: NDArray[Any]) -> NDArray[Any]:
    """Where each id is among the known ones, or -1."""
    as_key = str if is_text(own) != is_text(known) else lambda one: one
    place_of = {as_key(one): place for place, one in enumerate(known.tolist())}
    return np.array([place_of.get(as_key(one), -1) for one in own.tolist()])


def _as_long_as(table: Columns, count: int) -> Columns:
    return {name: column for name, column in table.items() if len(column) == count}


def _of_one_length(table: Columns, labels: Labels) -> Columns:
    """An archive may also hold predictions of a test set, or the names of the classes."""
    lengths = Counter(len(column) for column in table.values())
    return _as_long_as(table, len(labels.values) if len(labels.values) in lengths else max(lengths))


def places_among(table: Columns, ids: Columns, labels: Labels) -> tuple[str | None, NDArray[Any] | None]:
    """The id column, and each row's place among the labels."""
    common = [name for name in table if name in labels.table and name not in labels.columns and len(table) > 1]
    common = [name for name in common if table[name].ndim == 1]
    pairs = [(name, name) for name in common if name != ROW_NUMBERS and is_key(labels.table[name])]
    pairs.sort(key=lambda pair: pair[0] not in ids)
    named = [[name for name in side if name != ROW_NUMBERS] for side in (ids, labels.ids)]
    if not pairs and len(named[0]) == len(named[1]) == 1 and is_key(labels.ids[named[1][0]]):
        pairs = [(named[0][0], named[1][0])]
    if not pairs and ROW_NUMBERS in common and is_key(labels.table[ROW_NUMBERS]):
        # An index that was reset says nothing, and the rows then go by their order.
        is_reset = np.array_equal(table[ROW_NUMBERS], np.arange(len(table[ROW_NUMBERS])))
        pairs = [] if is_reset else [(ROW_NUMBERS, ROW_NUMBERS)]
    if not pairs:
        for name in common:
            if name in named[0] and not np.array_equal(table[name], labels.table[name]):
                raise Unusable(f"cannot be joined by {name!r}, whose values repeat in {labels.name}")
        return None, None
    ours, theirs = pairs[0]
    own, known = table[ours], labels.table[theirs]
    if np.array_equal(own, known):
        return ours, np.arange(len(own))
    places = places_of(own, known)
    if (unknown := own[places < 0]).size:
        raise Unusable(
            f"has {len(own):,} rows and {labels.name} has {len(known):,}, "
            f"which lack {len(unknown):,} of its values of {ours!r}: {listed(unknown[:4], 3)}"
        )
    return ours, places


def output_columns(columns: Columns, labels: Labels, rows: NDArray[Any] | None) -> Columns:
    """Out-of-fold files often hold the truth and the predicted class too, and sometimes the features."""
    classes = labels.distinct if labels.distinct is not None and is_text(labels.values) else labels.columns
    # A class may well be called `roof` or `test_tube`, so columns that are named for the classes come first.
    named = set(classes) if len(classes) > 1 and set(classes) <= columns.keys() else set()
    classes_only = {name: column for name, column in columns.items() if name in named}
    for name, column in (classes_only or columns).items():
        if is_text(column) and (odd := stray_text(column)) is not None:
            raise Unusable(f"has {odd!r:.40} among the numbers of its column {name!r}")
    if classes_only:
        return classes_only
    mine = slice(None) if rows is None else rows
    copies = [name for name, column in columns.items() if _same(column, labels.values[mine])]
    if len(copies) < len(columns):
        columns = {name: column for name, column in columns.items() if name not in copies}
    if len(columns) > 1:
        for name, column in columns.items():
            is_truth = TRUTH.fullmatch(name) or TARGET.fullmatch(name) or labels.columns == (name,)
            if is_truth and _same(np.sort(column), np.sort(labels.values[mine])):
                raise Unusable(f"has its {name!r} in another order than {labels.name}; give both an id column")
        columns = _preferring(columns, [name for name in columns if not TRUTH.fullmatch(name)])
    columns = _preferring(columns, [name for name, column in columns.items() if not is_text(column)])
    columns = _preferring(columns, [name for name in columns if not OF_THE_TEST_SET.search(name)])
    columns = _preferring(columns, [name for name in columns if not _is_predicted_class(name, columns, labels)])
    for pattern in (_PROBABILITY, _PREDICTION):
        columns = _preferring(columns, [name for name in columns if pattern.search(name)])
    if not columns:
        raise Unusable("holds ids, but no predictions")
    return columns


def _is_predicted_class(name: str, columns: Columns, labels: Labels) -> bool:
    """A column of whole numbers is that beside one member's probabilities, and else a member of its own."""
    others = {other: one for other, one in columns.items() if other != name}
    if not (others and labels.class_names and _PREDICTION.search(name) and is_whole(columns[name])):
        return False
    if any(map(is_text, others.values())) or columns[name].ndim > 1:
        return False
    scores, said = side_by_side(others), columns[name]
    if scores.shape[1] == 1:
        return len(labels.class_names) == 2 and bool((np.diff(said[np.lexsort((said, scores[:, 0]))] * 1.0) >= 0).all())
    pairs = set(zip(said.tolist(), scores.argmax(axis=1).tolist(), strict=True))
    return sums_to_one(scores) or len(pairs) == len(np.unique(said)) or any(map(_PROBABILITY.search, others))


def _preferring(columns: Columns, names: list[str]) -> Columns:
    return {name: columns[name] for name in names} or columns


def _same(first: NDArray[Any], second: NDArray[Any]) -> bool:
    if first.shape != second.shape or is_text(first) != is_text(second):
        return False
    # A copy may have been through float32.
    return bool(np.array_equal(first, second) if is_text(first) else np.allclose(first, second, rtol=2e-7, atol=0))
