"""Which members to keep. Everything is chosen on one half of the examples and scored on the other."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tb_ensemble_plugin.predictions.metrics import Metric, sign_of
from tb_ensemble_plugin.predictions.noise import FEWEST_EXAMPLES
from tb_ensemble_plugin.predictions.progress import Progress, each, silent
from tb_ensemble_plugin.predictions.scores import Predictions, Scores, score_of, scores_of

_SCORE_TO_KEEP = 0.995
_ERROR_TO_ALLOW = 1.01
_NUMBERS_TRIED = 300_000_000
_COST_OF_A_TRY = 10_000
"""However few the examples, one try takes as long as this many numbers do."""


@dataclass(frozen=True)
class Pruning:
    order: tuple[int, ...]
    """The members, each being the one that added most to those before it on the choosing half."""
    ordered_by: Metric
    chosen_on: tuple[float | None, ...]
    held_out: tuple[Scores, ...]
    """Of the first one, the first two, and so on."""
    keep: int | None
    """The fewest that do about as well as all of them on the choosing half."""
    held_out_examples: int


def halves(examples: int) -> tuple[NDArray[Any], NDArray[Any]]:
    """At random, since examples are often sorted by class, but the same every time."""
    shuffled = np.random.RandomState(1).permutation(examples)
    return np.sort(shuffled[: examples // 2]), np.sort(shuffled[examples // 2 :])


class _Half:
    """Some of the examples, and the sum of the members that were added so far."""

    def __init__(self, predictions: Predictions, rows: NDArray[Any]) -> None:
        self._predictions, self._rows = predictions, rows
        self.truth = replace(predictions.truth, labels=predictions.labels[rows])
        self.members: list[int] = []
        self._total = np.zeros((len(rows), self.truth.width))

    def outputs_with(self, member: int, *, stays: bool = False) -> NDArray[Any] | None:
        with np.errstate(all="ignore"):
            total, members = self._total + self._predictions.weighted(member, self._rows), [*self.members, member]
        if stays:
            self._total, self.members = total, members
        return self._predictions.rescaled(total, members)


def prune(predictions: Predictions, metric: Metric, progress: Progress) -> Pruning | None:
    count = len(predictions.names)
    if count < 2 or len(predictions.labels) < FEWEST_EXAMPLES:
        return None
    choosing, scoring = halves(len(predictions.labels))
    can_try_all = count * (predictions.size + count * _COST_OF_A_TRY) / 4 <= _NUMBERS_TRIED
    order = _by_trying(predictions, choosing, metric) if can_try_all else _by_squared_error(predictions, choosing)

    def along_the_order(rows: NDArray[Any]) -> list[Scores]:
        half, scores = _Half(predictions, rows), []
        for member in order:
            outputs = half.outputs_with(member, stays=True)
            if rows is choosing:
                scores.append(Scores(score_of(metric, outputs, half.truth)))
            else:
                scores.append(scores_of(metric, outputs, half.truth))
                progress("Pruning", len(scores), count)
        return scores

    first, held_out = each("", along_the_order, (choosing, scoring), silent, is_heavy=not can_try_all)
    chosen_on = [one.score for one in first]
    ordered_by = metric if can_try_all else "mse"
    return Pruning(
        tuple(order), ordered_by, tuple(chosen_on), tuple(held_out), _fewest(chosen_on, metric), len(scoring)
    )


def _by_trying(predictions: Predictions, rows: NDArray[Any], metric: Metric) -> list[int]:
    half = _Half(predictions, rows)

    def badness(member: int) -> tuple[float, float]:
        outputs = half.outputs_with(member)
        if (score := score_of(metric, outputs, half.truth)) is None:
            return math.inf, math.inf
        return -sign_of(metric) * score, (predictions.classifies and score_of("log_loss", outputs, half.truth)) or 0

    while left := sorted(set(range(len(predictions.names))) - set(half.members)):
        half.outputs_with(min(left, key=badness), stays=True)
    return half.members


def _by_squared_error(predictions: Predictions, rows: NDArray[Any]) -> list[int]:
    """That of any subset follows from the products of the members' errors, with no further look at the examples."""
    weights = predictions.weights
    order: list[int] = []
    left = list(range(len(weights)))
    with np.errstate(all="ignore"):
        products = predictions.error_products(rows) * np.outer(weights, weights)
        while left:
            so_far = products[np.ix_(order, order)].sum()
            squares = so_far + 2 * products[np.ix_(order, left)].sum(axis=0) + products.diagonal()[left]
            errors = squares / (weights[order].sum() + weights[left]) ** 2
            order.append(left.pop(int(np.nan_to_num(errors, nan=np.inf).argmin())))
    return order


def _fewest(scores: list[float | None], metric: Metric) -> int | None:
    if (whole := scores[-1]) is None:
        return None
    for count, score in enumerate(scores, 1):
        if score is not None and (
            score >= whole * _SCORE_TO_KEEP if sign_of(metric) > 0 else score <= whole * _ERROR_TO_ALLOW
        ):
            return count
    return len(scores)
