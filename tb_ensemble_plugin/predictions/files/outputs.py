"""What a member's numbers mean: which class each column is, and whether they are probabilities, logits or votes."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tb_ensemble_plugin.predictions.files.columns import Columns, Unusable, is_text, listed, side_by_side
from tb_ensemble_plugin.predictions.files.labels import Labels

_MOST_CLASSES_VOTED_ON = 1000
_SUM_TOLERANCE = 0.02
"""Wide enough for a softmax in bfloat16, or for two decimals."""


class Reading(Enum):
    """How numbers that were not probabilities were made into them. Each reads on from the members' names."""

    LOGITS = "Read as logits, and put through a softmax"
    ONE_LOGIT = "Read as logits, and put through a sigmoid"
    UNSCALED = "Scaled so that each row sums to 1"
    VOTES = "Read as predicted classes, each with a probability of 1"


@dataclass(frozen=True, eq=False)
class Classes:
    names: tuple[str, ...]
    of_examples: NDArray[Any]
    is_guessed: bool
    """Whether only their sorted order ties them to the columns."""


def width_of(outputs: Columns) -> int:
    return sum(column[0].size if column.ndim > 1 else 1 for column in outputs.values())


def classes_of(labels: Labels, members: Sequence[Columns]) -> Classes | None:
    """None for regression. The width that most members have decides, so that an odd one out is the one refused."""
    values, distinct = labels.values, labels.distinct
    if labels.one_hot_width:
        count = labels.one_hot_width
        names = labels.columns if len(labels.columns) == count else tuple(map(str, range(count)))
        return Classes(names, values, False)
    if distinct is None:
        return None
    width = Counter(map(width_of, members)).most_common(1)[0][0]
    if is_text(values):
        return Classes(tuple(distinct), distinct.searchsorted(values), True)
    is_binary = len(distinct) <= 2 and (set(distinct.tolist()) <= {0, 1} or distinct.tolist() in ([-1, 1], [1, 2]))
    if width == 1 and not is_binary:
        singles = [side_by_side(one) for one in members if width_of(one) == 1]
        if len(distinct) > _MOST_CLASSES_VOTED_ON or not all(np.isin(one, distinct).all() for one in singles):
            return None
        width = len(distinct)
    width = max(width, 2)
    if distinct[0] >= 0 and distinct[-1] < width:
        return Classes(tuple(map(str, range(width))), values.astype(np.int64), False)
    return Classes(tuple(str(int(one)) for one in distinct), distinct.searchsorted(values), True)


def named_classes(columns: Sequence[str], classes: Classes) -> list[int] | None:
    """The class of each column, where all are named for one."""
    found = [index for index in _classes_in(columns, classes) if index is not None]
    return found if len(set(found)) == len(columns) else None


def _classes_in(columns: Sequence[str], classes: Classes) -> list[int | None]:
    """A column is named for a class as `cat`, `prob_cat` or `cat_prob`."""
    longest_first = sorted(enumerate(classes.names), key=lambda pair: -len(pair[1]))

    def class_in(column: str) -> int | None:
        for index, name in longest_first:
            if name.lower() in column.lower() and re.search(rf"(?<![^\W_]){re.escape(name)}(?![^\W_])", column, re.I):
                return index
        return None

    exact = {name: index for index, name in enumerate(classes.names)}
    is_cheap = len(exact) <= _MOST_CLASSES_VOTED_ON
    return [
        exact.get(one, class_in(one) if is_cheap and one not in exact and one[:1] != "(" else None) for one in columns
    ]


def probabilities(outputs: Columns, classes: Classes, labels: Labels) -> tuple[NDArray[Any], Reading | None]:
    given, count = side_by_side(outputs), len(classes.names)
    width = given.shape[1]
    if width == 1 and (votes := _votes(given[:, 0], classes)) is not None:
        return votes, Reading.VOTES
    if is_text(given):
        raise Unusable(f"holds text, such as {given[0, 0]!r:.40}, that is none of the classes {listed(classes.names)}")
    if width != count and (width, count) != (1, 2):
        raise Unusable(
            f"has the shape {given.shape}, but {labels.name} has the shape {labels.values.shape} with {count:,} classes"
        )
    rows = given if given.dtype in (np.float32, np.float64) else given.astype(np.float64)
    order = named_classes(list(outputs), classes) if len(outputs) == width else None
    if order is None and len(outputs) > 1 and is_text(labels.values):
        places = _classes_in(list(outputs), classes)
        if any(index not in (None, place) for place, index in enumerate(places)):
            raise Unusable(
                f"has the columns {listed(outputs)}, but {labels.name} has the classes {listed(classes.names)}"
            )
    sums = rows @ np.ones(width, rows.dtype)
    is_finite = np.isfinite(sums)
    sound = rows if is_finite.all() else rows[is_finite]
    is_unit = not sound.size or (sound.min() >= -1e-6 and sound.max() <= 1 + 1e-6)
    if width == 1:
        own = rows if is_unit else np.exp(-np.logaddexp(0, -rows.astype(np.float64)))
        # The 0 in `oof_0` is more likely a fold than a class, so only a name can turn the two classes round.
        is_of_first = order == [0] and is_text(labels.values)
        return np.hstack([own, 1 - own] if is_of_first else [1 - own, own]), None if is_unit else Reading.ONE_LOGIT
    rows = rows[:, np.argsort(order)] if order else rows
    sums = sums[is_finite]
    if is_unit and (np.abs(sums - 1) <= _SUM_TOLERANCE).all():
        return rows, None
    # Sigmoids of one class against the rest; or percentages, or a sum over folds.
    if is_unit or (sound.min() >= 0 and np.ptp(sums) <= _SUM_TOLERANCE * sums.max()):
        if empty := np.count_nonzero(sums == 0):
            raise Unusable(f"has only zeros in {empty:,} of its {len(rows):,} rows, as when a fold was not filled in")
        return rows / rows.sum(axis=1, keepdims=True), Reading.UNSCALED
    powers = np.exp(rows - rows.max(axis=1, keepdims=True))
    return powers / powers.sum(axis=1, keepdims=True), Reading.LOGITS


def _votes(given: NDArray[Any], classes: Classes) -> NDArray[Any] | None:
    if not is_text(given) and (given % 1 != 0).any():
        return None
    distinct, which = np.unique(given, return_inverse=True)
    index_of = {name: index for index, name in enumerate(classes.names)}
    indices = [index_of.get(one if isinstance(one, str) else str(int(one))) for one in distinct.tolist()]
    if None in indices or len(index_of) > _MOST_CLASSES_VOTED_ON:
        return None
    return np.eye(len(index_of)).take(np.array(indices)[which], axis=0)


def targets(outputs: Columns, labels: Labels) -> NDArray[Any]:
    if set(outputs) == set(labels.columns):
        outputs = {name: outputs[name] for name in labels.columns}
    given = side_by_side(outputs)
    if is_text(given):
        raise Unusable(f"holds text, such as {given[0, 0]!r:.40}, but {labels.name} holds numbers")
    if given[0].size != labels.values[0].size:
        remedy = f"; say which of {listed(outputs)} to take, as FILE:COLUMN" if len(outputs) > 1 else ""
        raise Unusable(f"has the shape {given.shape}, but {labels.name} has the shape {labels.values.shape}{remedy}")
    return given if given.dtype in (np.float32, np.float64) else given.astype(np.float64)
