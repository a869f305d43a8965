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

from tb_ensemble_plugin.patterns import regex
from tb_ensemble_plugin.predictions.by_order import ranks
from tb_ensemble_plugin.predictions.files.columns import Columns, Unusable, is_text, listed, side_by_side
from tb_ensemble_plugin.predictions.files.labels import Labels
from tb_ensemble_plugin.predictions.stacking import sigmoid, softmax

_MOST_CLASSES_VOTED_ON = 1000
_OF_THE_CLASS_0 = regex(r"(p|prob|proba|probability|class)[\W_]?0|.*class[\W_]?0", re.I)
_SUM_TOLERANCE = 0.02
"""Wide enough for a softmax in bfloat16, or for two decimals."""


class Reading(Enum):
    """How numbers that were not probabilities were made into them. Each reads on from the members' names."""

    LOGITS = "Read as logits, and put through a softmax"
    ONE_LOGIT = "Read as logits, and put through a sigmoid"
    UNSCALED = "Scaled so that each row sums to 1"
    VOTES = "Read as predicted classes, each with a probability of 1"
    PERCENT = "Read as percentages"
    OVERSHOOT = "Read as probabilities that overshoot 0 or 1, and held within them"
    RANKS = "Read as ranks, which tell only an order, so that only AUC and average precision score them fairly"
    LACKING = "Given a probability of 0 for a class that has no column"


@dataclass(frozen=True, eq=False)
class Classes:
    names: tuple[str, ...]
    of_examples: NDArray[Any]
    is_guessed: bool
    """Whether only their sorted order ties them to the columns."""


def width_of(outputs: Columns) -> int:
    return sum(column[0].size if column.ndim > 1 else 1 for column in outputs.values())


def sums_to_one(rows: NDArray[Any]) -> bool:
    """Nearly all of those that are filled in."""
    sums = rows @ np.ones(rows.shape[1], np.float32)
    sums = sums[np.isfinite(sums) & (sums != 0)]
    return bool(sums.size and np.mean(np.abs(sums - 1) < _SUM_TOLERANCE) > 0.9)


def classes_of(labels: Labels, members: Sequence[Columns]) -> Classes | None:
    """None for regression. The width that most members have decides, so that an odd one out is the one refused."""
    classes = _classes_of(labels, members)
    if classes and len(classes.names) < 2:
        raise Unusable(f"holds only one class, {listed(classes.names)}")
    return classes


def _classes_of(labels: Labels, members: Sequence[Columns]) -> Classes | None:
    values, distinct = labels.values, labels.distinct
    if labels.one_hot_width:
        return Classes(labels.class_names, values, False)
    if distinct is None:
        return None
    widths = Counter(map(width_of, members))
    width = max(widths, key=lambda one: (widths[one], one == len(distinct)))
    if is_text(values):
        # A class may have a column and no example.
        headed = next((one for one in members if one.keys() > set(labels.class_names)), labels.class_names)
        return among(Classes(tuple(sorted(headed)), values, True), labels)
    is_binary = len(distinct) <= 2 and (set(distinct.tolist()) <= {0, 1} or distinct.tolist() in ([-1, 1], [1, 2]))
    if width == 1 and not is_binary:
        singles = [side_by_side(one) for one in members if width_of(one) == 1]
        if len(distinct) > _MOST_CLASSES_VOTED_ON or not all(np.isin(one, distinct).all() for one in singles):
            return None
        width = len(distinct)
    if numbers := _numbered_classes(members, distinct):
        return among(Classes(tuple(map(str, numbers)), values, False), labels)
    width = max(width, 2)
    if distinct[0] >= 0 and distinct[-1] < width:
        usual = [side_by_side(one) for one in members if width_of(one) == width]
        first = _first_class(usual, values.astype(np.int64)) if distinct[0] > 0 and width > 2 else 0
        return Classes(tuple(map(str, range(first, first + width))), values.astype(np.int64) - first, bool(first))
    return Classes(labels.class_names, distinct.searchsorted(values), True)


def among(classes: Classes, labels: Labels) -> Classes:
    """The same classes, for these labels."""
    places = {name: place for place, name in enumerate(classes.names)}
    if unknown := [name for name in labels.class_names if name not in places] if labels.distinct is not None else ["?"]:
        raise Unusable(f"has the labels {listed(unknown)}, which are none of the classes {listed(classes.names)}")
    assert labels.distinct is not None
    numbers = labels.values if labels.one_hot_width else labels.distinct.searchsorted(labels.values)
    return Classes(classes.names, np.array([places[name] for name in labels.class_names])[numbers], classes.is_guessed)


def _numbered_classes(members: Sequence[Columns], distinct: NDArray[Any]) -> list[int]:
    """Those of `prob_1` to `prob_4`, if every label is among them. Numbers from 0 may be only a data frame's own."""
    for columns in sorted(members, key=len, reverse=True)[:1]:
        found = [re.findall(r"\d{1,9}", name) for name in columns if not name.startswith("(")]
        numbers = sorted({int(one[0]) for one in found if len(one) == 1})
        if len(numbers) == len(columns) > 1 and numbers[0] > 0 and set(distinct.tolist()) <= set(numbers):
            return numbers
    return []


def _first_class(members: Sequence[NDArray[Any]], labels: NDArray[Any]) -> int:
    """No label is 0 and a column has no example: either the class 0, or the last of classes that count from 1."""
    rows = np.arange(len(labels))
    leads = np.zeros(len(labels))
    for given in members[:10]:
        leads += 0 if is_text(given) else np.nan_to_num(np.sign(given[rows, labels - 1] * 1.0 - given[rows, labels]))
    if abs(leads.sum()) < min(3 * np.sqrt(np.square(leads).sum()), np.abs(leads).sum()):
        raise Unusable(
            f"has the classes {listed(np.unique(labels))} for {members[0].shape[1]} columns, which may count from 0 or "
            "from 1; name the columns for their classes, as in prob_1"
        )
    return int(leads.sum() > 0)


def notes_on_classes(classes: Classes | None, first: Columns) -> list[str]:
    if not classes or not classes.is_guessed or named_classes(list(first), classes):
        return []
    if width_of(first) > 1:
        return [f"The columns are taken to be the classes in sorted order: {listed(classes.names)}."]
    is_a_probability = len(classes.names) == 2 and next(iter(first.values())).dtype.kind == "f"
    return [f"Each number is taken to be for the class {classes.names[1]}."] * is_a_probability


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


def is_of_first_class(column: str, classes: Classes, labels: Labels) -> bool:
    """Of a lone column for two classes. The 0 in `oof_0` is more likely a fold; that in `prob_0` is a class."""
    is_named = is_text(labels.values) or (classes.names[0] == "0" and bool(_OF_THE_CLASS_0.fullmatch(column)))
    return is_named and (named_classes([column], classes) == [0] or not is_text(labels.values))


def converted(outputs: Columns, classes: Classes | None, labels: Labels) -> tuple[NDArray[Any], Reading | None]:
    """A member's probabilities, or its numbers, with a column for each class or target."""
    if classes:
        return _probabilities(outputs, classes, labels)
    given = _targets(outputs, labels)
    return _chances(given) if labels.are_several else (given, None)


def _probabilities(outputs: Columns, classes: Classes, labels: Labels) -> tuple[NDArray[Any], Reading | None]:
    given, count = side_by_side(outputs), len(classes.names)
    width = given.shape[1]
    if width == 1 and (votes := _votes(given[:, 0], classes)) is not None:
        return votes, Reading.VOTES
    if is_text(given):
        raise Unusable(f"holds text, such as {given[0, 0]!r:.40}, that is none of the classes {listed(classes.names)}")
    rows = given if given.dtype in (np.float32, np.float64) else given.astype(np.float64)
    order = named_classes(list(outputs), classes) if len(outputs) == width else None
    # Columns that are merely numbered from 0 do not say which class they lack.
    if 1 < width < count and order and sums_to_one(rows) and (is_text(labels.values) or order != list(range(width))):
        whole = np.zeros((len(rows), count), rows.dtype)
        whole[:, order] = rows
        return whole, Reading.LACKING
    if width != count and (width, count) != (1, 2):
        raise Unusable(
            f"has the shape {given.shape}, but {labels.name} has the shape {labels.values.shape} with {count:,} classes"
        )
    if order is None and len(outputs) > 1 and is_text(labels.values):
        places = _classes_in(list(outputs), classes)
        if any(index not in (None, place) for place, index in enumerate(places)):
            raise Unusable(
                f"has the columns {listed(outputs)}, but {labels.name} has the classes {listed(classes.names)}"
            )
    if width > 1:
        return _distribution(rows[:, np.argsort(order)] if order else rows)
    own, reading = _chances(rows)
    is_of_first = is_of_first_class(next(iter(outputs)), classes, labels)
    return np.hstack([own, 1 - own] if is_of_first else [1 - own, own]), reading


def _chances(given: NDArray[Any]) -> tuple[NDArray[Any], Reading | None]:
    """Each column by itself as a probability. Every way keeps the order of the numbers, by which AUC goes."""
    known = given[np.isfinite(given)]
    low, high = (known.min(), known.max()) if known.size else (0, 1)
    if low >= -1e-6 and high <= 1 + 1e-6:
        return given, None
    given = given.astype(np.float64)
    if low > -1 and high < 2 and np.mean((known < 0) | (known > 1)) < 0.3:
        within = given.clip(0, 1)
        return within + 1e-4 * (1 - 2 * within + np.tanh(given - within)), Reading.OVERSHOOT
    if low >= 0:
        return (ranks(given), Reading.RANKS) if high > 100 or _are_ranks(given) else (given / 100, Reading.PERCENT)
    if max(-low, high) > 30:  # So far out, a sigmoid rounds different numbers to the same.
        within = given.clip(-15, 15)
        given = within + np.sign(given) * np.log1p(np.abs(given - within))
    return sigmoid(given), Reading.ONE_LOGIT


def _are_ranks(given: NDArray[Any]) -> bool:
    """From 0 or from 1, in each column."""
    means = given.mean(axis=0) - len(given) / 2
    return bool(np.allclose(np.abs(means), 0.5) and given.max() <= len(given))


def _distribution(rows: NDArray[Any]) -> tuple[NDArray[Any], Reading | None]:
    sums = rows @ np.ones(rows.shape[1], rows.dtype)
    is_finite = np.isfinite(sums)
    sound, sums = (rows, sums) if is_finite.all() else (rows[is_finite], sums[is_finite])
    is_unit = not sound.size or (sound.min() >= -1e-6 and sound.max() <= 1 + 1e-6)
    if is_unit and (np.abs(sums - 1) <= _SUM_TOLERANCE).all():
        return rows, None
    if not is_unit and _are_ranks(rows):
        return ranks(rows), Reading.RANKS
    # Sigmoids of one class against the rest; or percentages, or a sum over folds.
    if is_unit or (sound.min() >= 0 and np.ptp(sums[sums > 0]) <= _SUM_TOLERANCE * sums.max()):
        if empty := np.count_nonzero(sums == 0):
            raise Unusable(f"has only zeros in {empty:,} of its {len(rows):,} rows, as when a fold was not filled in")
        return rows / rows.sum(axis=1, keepdims=True), Reading.UNSCALED
    return softmax(rows), Reading.LOGITS


def _votes(given: NDArray[Any], classes: Classes) -> NDArray[Any] | None:
    if not is_text(given) and (given % 1 != 0).any():
        return None
    distinct, which = np.unique(given, return_inverse=True)
    index_of = {name: index for index, name in enumerate(classes.names)}
    indices = [index_of.get(one if isinstance(one, str) else str(int(one))) for one in distinct.tolist()]
    if None in indices or len(index_of) > _MOST_CLASSES_VOTED_ON:
        return None
    return np.eye(len(index_of)).take(np.array(indices)[which], axis=0)


def _targets(outputs: Columns, labels: Labels) -> NDArray[Any]:
    if set(outputs) == set(labels.columns):
        outputs = {name: outputs[name] for name in labels.columns}
    given = side_by_side(outputs)
    if is_text(given):
        raise Unusable(f"holds text, such as {given[0, 0]!r:.40}, but {labels.name} holds numbers")
    if given[0].size != np.size(labels.values[0]):
        remedy = f"; say which of {listed(outputs)} to take, as FILE:COLUMN" if len(outputs) > 1 else ""
        raise Unusable(f"has the shape {given.shape}, but {labels.name} has the shape {labels.values.shape}{remedy}")
    return given if given.dtype in (np.float32, np.float64) else given.astype(np.float64)
