"""Finds members whose predictions look misplaced, and not merely weak.

Evidence is counted in standard errors, and it takes several to accuse a member.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tb_ensemble_plugin.predictions.results import Cause
from tb_ensemble_plugin.predictions.scores import Predictions
from tb_ensemble_plugin.predictions.truth import Floats, Truth, likeliest

_FEWEST_EXAMPLES, _MOST_EXAMPLES, _NUMBERS_OF_A_MEMBER = 50, 20_000, 200_000
_CHANCE, _CLEAR = 3, 4
_MOST_CLASSES_REORDERED = 1000


class Suspicion(NamedTuple):
    cause: Cause
    says: str
    original: str | None = None
    """Of a copy."""


def audit(predictions: Predictions) -> dict[str, Suspicion]:
    """By member. The terms of a sum, such as a booster's, are not meant to predict alone, and are let be."""
    truth, count = predictions.truth, len(predictions.labels)
    if count < _FEWEST_EXAMPLES or not (truth.classifies or np.isclose(predictions.weights.sum(), 1)):
        return {}
    most = min(max(_NUMBERS_OF_A_MEMBER // truth.width, _MOST_EXAMPLES // 10), _MOST_EXAMPLES)
    rows = np.random.RandomState(4).permutation(count)[:most]
    truth, found = truth.take(rows), _copies(predictions, rows[:_FEWEST_EXAMPLES])
    members = {predictions.names[one]: predictions.values[one].take(rows, axis=0) for one in predictions.sound}
    with np.errstate(all="ignore"):
        targets = _centred(truth.targets)
        skills = {name: _agreement(own, targets, truth) for name, own in members.items()}
        best = max(skills, key=skills.__getitem__, default="")
        guide = members[best] if skills.get(best, 0) > _CLEAR else None
        for name, own in members.items():
            seen = _classes(own, targets, truth, predictions.classes)
            seen = seen or (_scale(own, truth) if skills[name] > _CLEAR else _rows(own, truth, guide))
            if seen and name not in found:
                found[name] = seen
        found |= _leak(
            {name: own for name, own in members.items() if name not in found and skills[name] > _CLEAR}, truth
        )
    return found


def _centred(values: NDArray[Any]) -> Floats:
    columns = np.array(values, np.float64, order="F")  # Every sum here runs down a column.
    columns -= columns.mean(axis=0)
    return columns


def _products(first: Floats, second: Floats) -> Floats:
    """Their mean, in each column."""
    return np.asarray(np.einsum("nk,nk->k", first, second) / len(first))


def _covariance_and_error(first: NDArray[Any], second: NDArray[Any], truth: Truth) -> tuple[float, float]:
    """Summed over the columns, with the standard error that it would have if the rows were shuffled."""
    first, second = _centred(first), _centred(second)
    variance = (_products(first, first) * _products(second, second)).sum() / len(first)
    tied = truth.width / max(truth.width - 1, 1) if truth.classifies else 1  # A row of probabilities sums to one.
    return _products(first, second).sum(), np.sqrt(variance * tied)


def _agreement(first: NDArray[Any], second: NDArray[Any], truth: Truth) -> float:
    return float(np.nan_to_num(np.divide(*_covariance_and_error(first, second, truth)), posinf=0, neginf=0))


def _copies(predictions: Predictions, rows: NDArray[Any]) -> dict[str, Suspicion]:
    """Equal but for rounding. A few rows rule out nearly every pair."""
    found: dict[str, Suspicion] = {}
    sound, values = predictions.sound, predictions.values
    glimpses = np.array([values[one][rows].ravel()[:200] for one in sound], np.float64)
    with np.errstate(all="ignore"):
        for index, member in enumerate(sound):
            tolerance = 1e-4 * glimpses[index].std()
            for other in np.flatnonzero(np.abs(glimpses[:index] - glimpses[index]).max(axis=1) <= tolerance):
                if np.abs(values[sound[other]] - values[member]).max() <= tolerance:
                    says = f"It equals {predictions.names[sound[other]]}. See whether one array was saved twice."
                    found[predictions.names[member]] = Suspicion("copy", says, predictions.names[sound[other]])
                    break
    return found


def _rows(own: NDArray[Any], truth: Truth, guide: NDArray[Any] | None) -> Suspicion | None:
    """A weak member hedges, or at least agrees with the best one. A shuffled one does neither."""
    shown, error = _covariance_and_error(own, truth.targets, truth)
    claimed = _centred(own).var(axis=0).sum()
    if not (shown < _CHANCE * error and claimed - shown > _CLEAR * error):
        return None
    if guide is not None and _agreement(own, guide, truth) > _CHANCE:
        return None
    return Suspicion(
        "rows",
        "It is no better than chance, as when rows are in another order than the labels. "
        "Save it with ids, or from a loader that does not shuffle.",
    )


def _classes(own: NDArray[Any], targets: Floats, truth: Truth, names: Sequence[str]) -> Suspicion | None:
    """The best order of the columns is chosen on one half of the examples, and must prove itself on the other."""
    if truth.task == "regression" or truth.width > _MOST_CLASSES_REORDERED:
        return None
    first, second = (_correlations(own[half::2], targets[half::2]) for half in (0, 1))
    order = _matched(first)
    moved = np.flatnonzero(order != np.arange(truth.width))
    gained = (second[moved, order[moved]] - second[moved, moved].clip(0)).sum() * np.sqrt(len(own) / 2)
    if not gained > _CLEAR * np.sqrt(2 * len(moved)):
        return None
    if truth.classifies and truth.width == 2:
        return Suspicion("classes", "It is good with the two classes swapped. Save the other class's probability.")
    names = names or [str(index) for index in range(truth.width)]
    listed = ", ".join(names[index] for index in _matched(first + second)[:12]) + ", …" * (truth.width > 12)
    return Suspicion(
        "classes", f"It is good if its columns are {listed}. Reorder them, or name them for their classes."
    )


def _correlations(own: NDArray[Any], targets: NDArray[Any]) -> Floats:
    """Of each column with each class."""
    first, second = _centred(own), _centred(targets)
    spreads = np.sqrt(np.outer(_products(first, first), _products(second, second)))
    return np.asarray(np.nan_to_num(first.T @ second / len(own) / spreads, posinf=0, neginf=0))


def _matched(correlations: Floats) -> NDArray[Any]:
    """A class for each column, the closest pairs first. A tie leaves a column where it is."""
    left, order = correlations + 1e-9 * np.eye(len(correlations)), np.arange(len(correlations))
    for _ in order:
        column, one = np.unravel_index(left.argmax(), left.shape)
        order[column], left[column], left[:, one] = one, -np.inf, -np.inf
    return order


def _scale(own: NDArray[Any], truth: Truth) -> Suspicion | None:
    if truth.task == "regression":
        columns = zip(own.T.astype(np.float64), truth.targets.T, strict=True)
        return next(filter(None, (_units(*column) for column in columns)), None)
    if not truth.classifies or truth.width != 2:
        return None
    chances, rate = own[:, 1], truth.labels.mean()
    is_squashed_twice = rate < 0.7 and 0.5 <= chances.min() < chances.max() <= 0.7311
    if not is_squashed_twice and chances.max() > rate / 2:
        return None
    return Suspicion(
        "scale",
        f"As probabilities, its numbers run only from {chances.min():.2g} to {chances.max():.2g}, where {rate:.0%} of "
        "the examples are positive. Save probabilities or logits, with no second sigmoid and no sum over folds.",
    )


def _units(own: Floats, targets: Floats) -> Suspicion | None:
    """An honest member is centred on the labels, and its spread is about theirs times its correlation with them."""
    correlation, spread = np.corrcoef(own, targets)[0, 1], own.std() / targets.std()
    offset = abs(own.mean() - targets.mean())
    is_off_centre = offset > 0.6 * abs(targets.mean()) and offset > 2 * _CLEAR * targets.std() / np.sqrt(len(own))
    is_narrow = spread < correlation / (2.5 if is_off_centre else 10)
    if not (correlation > 0.3 and (spread > 2.5 or is_narrow or offset > 1.5 * targets.std())):
        return None
    fits = [
        np.mean(np.square(one - other)) < other.var()
        for one, other in ((own, np.log1p(targets)), (np.log1p(own), targets))
    ]
    remedy = "Apply expm1 to it" if fits[0] else "Apply log1p to it" if fits[1] else "Undo the scaling of its target"
    return Suspicion(
        "scale",
        f"It follows the labels in other units: it is {own.mean():.4g} ± {own.std():.2g}, and they are "
        f"{targets.mean():.4g} ± {targets.std():.2g}. {remedy}.",
    )


def _leak(members: dict[str, NDArray[Any]], truth: Truth) -> dict[str, Suspicion]:
    if len(members) < 2:
        return {}
    errors = {name: _error(own, truth) for name, own in members.items()}
    first, second = sorted(errors, key=errors.__getitem__)[:2]
    lead = errors[second] / errors[first]
    if truth.task == "regression":
        # A better model's errors are a part of a worse one's, and correlate with them by 1 / sqrt(lead). One that has
        # seen the labels makes the same errors as the others, only smaller.
        likeness = np.corrcoef(*((members[name] - truth.targets).ravel() for name in (first, second)))[0, 1]
        is_leak = (lead > 3 and likeness > 0.8) or (lead > 100 and errors[second] > 0.1)
    else:
        is_leak = errors[second] > 0.1 and lead > (15 if len(members) > 2 else 40)
    says = (
        f"It is implausibly far ahead of the next best, {second}. "
        "See that it was not trained on these examples, and that no feature gives the label away."
    )
    return {first: Suspicion("leak", says)} if is_leak else {}


def _error(own: NDArray[Any], truth: Truth) -> np.float64:
    """From 0 to about 1. One more mistake is counted in, so that a few examples make no large lead."""
    if truth.task == "regression":
        return np.float64(np.square(own - truth.targets).mean() / truth.targets.var(axis=0).mean())
    if truth.classifies and truth.width > 2:
        return np.float64((np.count_nonzero(likeliest(own) != truth.labels) + 1) / len(own))
    rarer = slice(at := int(truth.counts.argmin()), at + 1) if truth.classifies else slice(None)
    scores, is_positive = own[:, rarer].ravel(), truth.targets[:, rarer].ravel() > 0
    top = np.argsort(-scores, kind="stable")[: is_positive.sum()]
    return np.float64((np.count_nonzero(~is_positive[top]) + 1) / max(len(top), 1))
