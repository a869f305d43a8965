"""A linear model of the members' scores, shrunk towards equal weights and fitted by Newton's method.

`features` are by member, column and example. All columns share the members' weights, and each has its own intercept.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from tb_ensemble_plugin.predictions.simplex import least_quadratic
from tb_ensemble_plugin.predictions.truth import Floats

Loss = Literal["softmax", "sigmoid", "squared", "absolute"]
Bounds = Literal["free", "not_negative", "simplex"]

PENALTY = 0.75
"""For each member, against a loss that is summed over the examples, so that it fades as they grow in number."""
INTERCEPT_PENALTY = 10.0
ROUNDED_WITHIN = 0.3
"""The absolute error's corner is rounded over this share of a typical error, which steadies the fit."""
_MOST_INTERCEPTS = 1000
_ROUNDS = 30
_NUMBERS_AT_ONCE = 500_000


def softmax(scores: NDArray[Any]) -> NDArray[Any]:
    powers = np.exp(scores - scores.max(axis=1, keepdims=True))
    return np.asarray(powers / powers.sum(axis=1, keepdims=True))


def sigmoid(scores: NDArray[Any]) -> NDArray[Any]:
    return np.asarray(np.exp(-np.logaddexp(0, -scores)))


@dataclass(frozen=True, eq=False)
class Quadratic:
    """The loss near one point, as w·curvature·w / 2 − pull·w, with the intercepts at their best for each w."""

    curvature: Floats
    pull: Floats
    intercepts: Floats
    slopes: Floats
    """The best intercepts are `intercepts − w·slopes`."""

    def least(self, members: Sequence[int], bounds: Bounds, start: Floats) -> tuple[Floats, Floats]:
        """The weights of these members, with the others' at 0, and the intercepts."""
        count, places = len(members), np.array(members)
        curvature = self.curvature.take(places, axis=0).take(places, axis=1) + PENALTY * count * np.eye(count)
        pull = self.pull[places] + PENALTY
        if bounds == "free":
            scales = 1 / np.sqrt(curvature.diagonal())
            weights = (
                np.linalg.solve(curvature * np.outer(scales, scales) + 1e-13 * np.eye(count), pull * scales) * scales
            )
        else:
            weights = least_quadratic(curvature, pull, start, sums_to_one=bounds == "simplex")
        return weights, self.intercepts - weights @ self.slopes[places]


class Stack:
    """For numbers, `features` and `targets` are in units of a typical error, which makes the penalty mean the same.

    `targets` and scores are by column and example.
    """

    def __init__(self, features: NDArray[Any], targets: NDArray[Any], loss: Loss, bounds: Bounds) -> None:
        self._features, self._targets, self._loss, self._bounds = features, np.ascontiguousarray(targets), loss, bounds
        self._has_intercepts = bounds != "simplex" and features.shape[1] <= _MOST_INTERCEPTS

    def fit(self, start: Floats) -> tuple[Floats, Floats, Quadratic]:
        weights, intercepts, everyone = start, np.zeros(self._features.shape[1]), range(len(start))
        scores = self._scores(weights, intercepts)
        cost = self._cost(scores, weights, intercepts)
        for _ in range(_ROUNDS):
            quadratic = self._near(scores, weights, intercepts)
            aim = quadratic.least(everyone, self._bounds, weights)
            ends = list(zip((scores, weights, intercepts), (self._scores(*aim), *aim), strict=True))
            for step in 0.5 ** np.arange(20):
                tried = [here + step * (there - here) for here, there in ends]
                if (gained := cost - self._cost(*tried)) > 0:
                    (scores, weights, intercepts), cost = tried, cost - gained
                    break
            # The cost is a log likelihood, in which a hundredth is far below the noise.
            if not gained > 0.01 or self._loss == "squared":
                break
        return weights, intercepts, quadratic

    def _scores(self, weights: Floats, intercepts: Floats) -> Floats:
        return np.asarray(np.tensordot(weights.astype(self._features.dtype), self._features, 1) + intercepts[:, None])

    def _cost(self, scores: Floats, weights: Floats, intercepts: Floats) -> float:
        penalty = PENALTY * len(weights) * np.square(weights - 1 / len(weights)).sum()
        loss = _LOSSES[self._loss](scores, self._targets)
        return float(loss.sum() + (penalty + INTERCEPT_PENALTY * np.square(intercepts).sum()) / 2)

    def _near(self, scores: Floats, weights: Floats, intercepts: Floats) -> Quadratic:
        count, width, examples = self._features.shape
        slopes, bends = (one.astype(self._features.dtype) for one in _derivatives(self._loss, scores, self._targets))
        curvature, crossed, gradient = np.zeros((count, count)), np.zeros((count, width)), np.zeros(count)
        at_once = max(_NUMBERS_AT_ONCE // (count * width), 1)
        for rows in (slice(first, first + at_once) for first in range(0, examples, at_once)):
            own, roots = self._features[:, :, rows].copy(), np.sqrt(bends[:, rows])
            if self._loss == "softmax":  # Only the differences between an example's columns count.
                own -= np.einsum("mkn,kn->mn", own, bends[:, rows])[:, None]
            gradient += own.reshape(count, -1) @ slopes[:, rows].ravel()
            own *= roots
            crossed += np.einsum("mkn,kn->mk", own, roots)
            curvature += own.reshape(count, -1) @ own.reshape(count, -1).T
        pull = curvature @ weights + crossed @ intercepts - gradient
        if not self._has_intercepts:
            return Quadratic(curvature, pull, np.zeros(width), np.zeros((count, width)))
        among = np.diag(bends.sum(axis=1, dtype=np.float64)) - (bends @ bends.T if self._loss == "softmax" else 0)
        own_pull = weights @ crossed + among @ intercepts - slopes.sum(axis=1, dtype=np.float64)
        solved = np.linalg.solve(among + INTERCEPT_PENALTY * np.eye(width), np.column_stack([own_pull, crossed.T]))
        return Quadratic(
            curvature - crossed @ solved[:, 1:], pull - crossed @ solved[:, 0], solved[:, 0], solved[:, 1:].T
        )


def _softmax_loss(scores: Floats, targets: NDArray[Any]) -> Floats:
    scores = scores - scores.max(axis=0)
    return np.asarray(np.log(np.exp(scores).sum(axis=0)) - (scores * targets).sum(axis=0))


_LOSSES: dict[Loss, Callable[[Floats, NDArray[Any]], Floats]] = {
    "softmax": _softmax_loss,
    "sigmoid": lambda scores, targets: np.logaddexp(0, scores) - scores * targets,
    "squared": lambda scores, targets: np.square(scores - targets) / 2,
    "absolute": lambda scores, targets: np.hypot(scores - targets, ROUNDED_WITHIN),
}


def _derivatives(loss: Loss, scores: Floats, targets: NDArray[Any]) -> tuple[Floats, Floats]:
    """The first and the second, by each score. For a softmax the probabilities stand for the second."""
    if loss == "squared":
        return scores - targets, np.ones(scores.shape)
    if loss == "absolute":
        sizes = np.hypot(scores - targets, ROUNDED_WITHIN)
        return (scores - targets) / sizes, (ROUNDED_WITHIN / sizes) ** 2 / sizes
    chances = softmax(scores.T).T if loss == "softmax" else sigmoid(scores)
    return chances - targets, chances if loss == "softmax" else chances * (1 - chances)
