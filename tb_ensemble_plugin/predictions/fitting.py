"""Fits one method on some examples, for all the members or for any subset of them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tb_ensemble_plugin.predictions import simplex
from tb_ensemble_plugin.predictions.methods import Formula, Space, best_threshold, has_threshold
from tb_ensemble_plugin.predictions.metrics import Metric, MetricName
from tb_ensemble_plugin.predictions.results import Method
from tb_ensemble_plugin.predictions.stacking import Bounds, Loss, Quadratic, Stack
from tb_ensemble_plugin.predictions.truth import Floats, Truth

_NUMBERS_FOR_ABSOLUTE_ERROR = 4_000_000
_EVEN_MEANS = 8
_SUMS_AT_ONCE = 32
_RANKS_AS_LOGITS = 6
"""Ranks span 0 to 1, and the logits that the penalty is made for span about this much."""


def loss_for(method: Method, metric: Metric, truth: Truth) -> MetricName:
    """Accuracy, AUC and their like move in steps, and a free search fits their noise. So they start from a loss."""
    if truth.task == "regression":
        return metric.name if metric.name == "mae" or (metric.name, method) == ("rmsle", "stack") else "mse"
    return metric.name if method == "weights" and metric.name in ("mse", "mae") else "log_loss"


@dataclass(frozen=True, eq=False)
class Examples:
    """Some of the examples, in the space of a method."""

    method: Method
    metric: Metric
    space: Space
    features: NDArray[Any]
    """By member, column and example, since NumPy is slow along a last axis that is short."""
    truth: Truth

    def take(self, rows: NDArray[Any]) -> Examples:
        return replace(self, features=self.features.take(rows, axis=2), truth=self.truth.take(rows))

    def outputs(self, formulas: Sequence[Formula]) -> Iterator[Floats]:
        for first in range(0, len(formulas), _SUMS_AT_ONCE):
            some = formulas[first : first + _SUMS_AT_ONCE]
            sums = np.tensordot(np.array([one.weights for one in some], self.features.dtype), self.features, 1)
            yield from (self.space.outputs(own.T + one.intercepts) for own, one in zip(sums, some, strict=True))

    def with_threshold(self, formula: Formula) -> Formula:
        if not has_threshold(self.method, self.metric, self.truth):
            return formula
        outputs = next(self.outputs([formula]))
        return replace(formula, threshold=best_threshold(self.method, self.metric, outputs, self.truth))


class Fit:
    """`best` is the blend of all the members. `near` tells the loss around it, so that a subset is quick to fit."""

    def __init__(self, examples: Examples, start: Floats | None = None) -> None:
        self._method, self._count = examples.method, len(examples.features)
        self._loss = loss_for(examples.method, examples.metric, examples.truth)
        self._has_numbers = examples.truth.task == "regression"
        self._centre, self._unit = np.zeros(examples.features.shape[1]), 1.0
        if self._method == "weights":
            self._raw = _mean_weights(examples, self._loss)
            self.near = _squared_errors(examples)
            formula = Formula(self._raw, self._centre)
        else:
            start = np.full(self._count, 1 / self._count) if start is None else start
            self._raw, intercepts, self.near = self._stack(examples).fit(start)
            formula = self._formula(self._raw, intercepts)
        self.best = examples.with_threshold(formula)

    @cached_property
    def bounds(self) -> Bounds:
        return "simplex" if self._method in ("weights", "logits") else "free" if self._has_numbers else "not_negative"

    def start_for(self, members: Sequence[int]) -> Floats:
        own = self._raw[list(members)]
        if self.bounds != "simplex":
            return own
        return own / own.sum() if own.sum() > 0 else np.full(len(own), 1 / len(own))

    def refitted(self, members: Sequence[int], examples: Examples) -> Formula:
        """The blend of these members alone. `examples` are those that this was fitted on."""
        own = Fit(replace(examples, features=examples.features[list(members)]), self.start_for(members)).best
        return replace(own, weights=self._spread(members, own.weights))

    def estimated(self, members: Sequence[int]) -> Formula:
        """Nearly the same, with no further look at the examples."""
        weights, intercepts = self.near.least(members, self.bounds, self.start_for(members))
        return replace(self._formula(self._spread(members, weights), intercepts), threshold=self.best.threshold)

    def _spread(self, members: Sequence[int], own: Floats) -> Floats:
        weights = np.zeros(self._count)
        weights[list(members)] = own
        return weights

    def _stack(self, examples: Examples) -> Stack:
        features, space, truth = examples.features, examples.space, examples.truth
        if not self._has_numbers:
            targets = truth.targets[:, 1:] if space.is_binary else truth.targets
            features = (features - 0.5) * _RANKS_AS_LOGITS if space.kind == "rank" else features
            return Stack(features, targets.T, "softmax" if space.kind == "log" else "sigmoid", self.bounds)
        targets = space.features(0, truth.targets)
        loss: Loss = "absolute" if self._loss == "mae" else "squared"
        power = 1 if loss == "absolute" else 2
        typical = min(float(np.mean(np.abs(own.T - targets) ** power)) for own in features) ** (1 / power)
        self._centre, self._unit = targets.mean(axis=0), max(typical, 1e-6 * float(targets.std())) or 1.0
        centre = self._centre[:, None]
        return Stack((features - centre) / self._unit, (targets.T - centre) / self._unit, loss, self.bounds)

    def _formula(self, weights: Floats, intercepts: Floats) -> Formula:
        if self._method == "ranks":
            shares = weights / weights.sum() if weights.any() else np.full(len(weights), 1 / len(weights))
            return Formula(shares, np.zeros(len(intercepts)))
        return Formula(weights, intercepts * self._unit + self._centre * (1 - weights.sum()))


def _errors(examples: Examples, most: int | None = None) -> Floats:
    count, width, _ = examples.features.shape
    rows = slice(most and max(most // (count * width), 1))
    errors = np.subtract(examples.features[:, :, rows], examples.truth.targets[rows].T, dtype=np.float64)
    return np.asarray(errors.reshape(count, -1))


def _squared_errors(examples: Examples) -> Quadratic:
    """In units in which a stack's penalty is next to nothing."""
    count, width, _ = examples.features.shape
    errors = _errors(examples, _NUMBERS_FOR_ABSOLUTE_ERROR)
    products = errors @ errors.T
    products *= 1e9 / (products.diagonal().min() or products.max() or 1)
    return Quadratic(products, np.zeros(count), np.zeros(width), np.zeros((count, width)))


def _mean_weights(examples: Examples, loss: MetricName) -> Floats:
    """Those that are not negative and sum to one."""
    truth = examples.truth
    if loss == "mse":
        return simplex.least_squared_error(_errors(examples))
    if loss == "mae" and not truth.classifies:
        return simplex.least_absolute_error(_errors(examples, _NUMBERS_FOR_ABSOLUTE_ERROR))
    if truth.classifies:
        probabilities = np.array([truth.of_true_class(own.T) for own in examples.features])
    else:
        probabilities = (1 - np.abs(_errors(examples))).clip(truth.tiny)
    if loss == "mae":  # For classifiers it is linear in the weights, so one member takes them all.
        return np.asarray(np.arange(len(probabilities)) == probabilities.sum(axis=1).argmax(), np.float64)
    weights, metric = simplex.least_log_loss(probabilities), examples.metric
    if metric.name == "log_loss" or len(weights) < 2:
        return weights
    best_first = np.argsort([-np.log(own).sum() for own in probabilities], kind="stable")
    choices = [Formula(one, np.zeros(1)) for one in (weights, *_even_means(best_first, weights))]
    scores = [metric.sign * metric.score(outputs, truth) for outputs in examples.outputs(choices)]
    return choices[int(np.nan_to_num(scores, nan=-np.inf).argmax())].weights


def _even_means(best_first: NDArray[Any], fitted: Floats) -> list[Floats]:
    """Of the best few members, and each of those halfway to the fitted weights.

    A mean is less sure than its members, and the log loss makes up for that by leaning on one of them. That costs
    accuracy, which does not care how sure the answer is.
    """
    counts = np.unique(np.geomspace(2, len(best_first), _EVEN_MEANS).round().astype(int))
    means = [np.isin(np.arange(len(best_first)), best_first[:count]) / count for count in counts]
    return [*((mean + fitted) / 2 for mean in means), *means]
