"""Rows that are no examples of their own: those that no member predicted, and repeats."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tb_ensemble_plugin.predictions.files.columns import ROW_NUMBERS, Columns, is_text, is_whole, side_by_side
from tb_ensemble_plugin.predictions.files.labels import Labels

_FEWEST_ZEROS = 5


def gaps_in(members: Sequence[Columns], labels: Labels) -> tuple[NDArray[Any], list[str]]:
    """Which rows to leave out, and a sentence for each cause."""
    causes = {
        "which every member left as NaN": _in_every_member(members, np.isnan),
        "which every member left at zero, as when a fold was not filled in": _unfilled(members, labels),
        "which repeat an id with its label and its predictions": _repeated(members, labels),
    }
    found = {cause: rows for cause, rows in causes.items() if rows is not None and 0 < rows.sum() < len(rows)}
    notes = [f"{rows.sum():,} of {len(rows):,} rows are left out, {cause}." for cause, rows in found.items()]
    return np.any([np.zeros(len(labels.values), bool), *found.values()], axis=0), notes


def _in_every_member(members: Sequence[Columns], test: Any) -> NDArray[Any] | None:
    rows = None
    for columns in members:
        if any(map(is_text, columns.values())):
            return None
        own = test(side_by_side(columns)).all(axis=1)
        if not (rows := own if rows is None else rows & own).any():
            return None
    return rows


def _unfilled(members: Sequence[Columns], labels: Labels) -> NDArray[Any] | None:
    """A zero may be a prediction. But then the members differ on where it is, or the labels there are mostly zero."""
    rows = _in_every_member(members, lambda given: given == 0)
    if rows is None or rows.all():
        return None
    given = [side_by_side(columns) for columns in members]
    if given[0].shape[1] > 1 and labels.class_names:
        return rows
    if rows.sum() < _FEWEST_ZEROS or any(map(is_whole, given)):
        return None
    places = np.flatnonzero(rows)
    is_a_block = places[-1] - places[0] < len(places)
    are_the_only_zeros = not any((own[~rows] == 0).all(axis=1).any() for own in given)
    zero = labels.distinct[0] if labels.distinct is not None and len(labels.distinct) == 2 else 0
    is_not_zero = (labels.values != zero).reshape(len(rows), -1).any(axis=1)
    is_unlike_the_labels = is_not_zero[rows].mean() > is_not_zero.mean() / 2
    return rows if is_unlike_the_labels and (is_a_block or (are_the_only_zeros and len(given) > 1)) else None


def _repeated(members: Sequence[Columns], labels: Labels) -> NDArray[Any] | None:
    """A distributed sampler pads the last batch with the first examples, and the labels may be saved with them."""
    ids = next((one for name, one in labels.ids.items() if name != ROW_NUMBERS), None)
    if ids is None:
        return None
    _, firsts, which = np.unique(ids, return_index=True, return_inverse=True)
    later = np.flatnonzero(firsts[which] != np.arange(len(ids)))
    columns = [labels.values, *(column for own in members for column in own.values())]
    # Where an id is a patient's, some of its rows differ, and those that do not are examples all the same.
    if not later.size or not all(np.array_equal(one[later], one[firsts[which[later]]]) for one in columns):
        return None
    return np.isin(np.arange(len(ids)), later)
