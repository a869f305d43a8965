"""Fitted weights, and how they do on examples that did not choose them."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tb_ensemble_plugin.predictions import simplex
from tb_ensemble_plugin.predictions.metrics import ERRORS, Floats, Metric, score
from tb_ensemble_plugin.predictions.noise import FEWEST_EXAMPLES
from tb_ensemble_plugin.predictions.progress import Progress, each
from tb_ensemble_plugin.predictions.scores import Predictions

FOLDS = 5
_NUMBERS_FITTED: dict[Metric, int] = {"log_loss": 20_000_000, "mse": 20_000_000, "mae": 4_000_000}
_NUMBERS_COMPARED = 20_000_000
_EVEN_MEANS = 8
_LARGEST_OUTPUT = 1e100
"""The square of a larger one, summed over the examples, may overflow."""


@dataclass(frozen=True, eq=False)
class Fit:
    weights: Floats
    """From all the examples."""
    cross_fitted: Floats
    """The blend's outputs, each under the weights that the other folds chose."""
    members: list[int]
    """Those that took part."""


def loss_for(metric: Metric) -> Metric:
    """Accuracy, AUC and F1 move in steps, and a free search fits their noise. So they start from the log loss."""
    return metric if metric in ERRORS else "log_loss"


def fit(predictions: Predictions, metric: Metric, progress: Progress) -> Fit | None:
    examples, values = len(predictions.labels), predictions.values
    members = [one for one in predictions.sound if predictions.classifies or _is_moderate(values[one])]
    if len(members) < 2 or examples < FEWEST_EXAMPLES or not _is_moderate(predictions.labels):
        return None
    # At random, since examples are often sorted by class, but the same every time.
    shuffled = np.random.RandomState(2).permutation(examples)
    fold_of = np.empty(examples, int)
    fold_of[shuffled] = np.arange(examples) % FOLDS

    def without_fold(fold: int) -> Floats:
        return _weights(predictions, members, shuffled[fold_of[shuffled] != fold], metric)

    *by_fold, overall = each("Fitting the blend", without_fold, range(FOLDS + 1), progress)
    outputs, weights = np.zeros(values[0].shape), np.zeros(len(values))
    for member, own in zip(members, np.transpose(by_fold), strict=True):
        if own.any():
            outputs += values[member] * own[fold_of, None]
    weights[members] = overall
    return Fit(weights, outputs, members)


def _weights(predictions: Predictions, members: list[int], rows: NDArray[Any], metric: Metric) -> Floats:
    """`rows` are in random order, so that their first ones are a sample."""
    loss, truth = loss_for(metric), predictions.truth
    if loss != "log_loss" and not (loss == "mae" and truth.classifies):
        least = simplex.least_squared_error if loss == "mse" else simplex.least_absolute_error
        return least(predictions.errors(members, _sample(rows, _NUMBERS_FITTED[loss], len(members) * truth.width)))
    sample = _sample(rows, _NUMBERS_FITTED["log_loss"], len(members))
    probabilities, cells = np.empty((len(members), len(sample))), sample * truth.width + truth.labels[sample]
    for own, member in zip(probabilities, members, strict=True):
        own[:] = predictions.values[member].take(cells).clip(truth.tiny)
    if loss == "mae":  # For classifiers it is linear in the weights, so one member takes them all.
        return np.asarray(np.arange(len(members)) == probabilities.sum(axis=1).argmax(), np.float64)
    weights = simplex.least_log_loss(probabilities)
    if metric == "log_loss":
        return weights
    best_first = np.argsort([-np.log(own).sum() for own in probabilities], kind="stable")
    return _best_of(predictions, members, rows, metric, [weights, *_even_means(best_first, weights)])


def _even_means(best_first: NDArray[Any], fitted: Floats) -> list[Floats]:
    """Of the best few members, and each of those halfway to the fitted weights.

    A mean is less sure than its members, and the log loss makes up for that by leaning on one of them. That costs
    accuracy, which does not care how sure the answer is.
    """
    counts = np.unique(np.geomspace(2, len(best_first), _EVEN_MEANS).round().astype(int))
    means = [np.isin(np.arange(len(best_first)), best_first[:count]) / count for count in counts]
    return [*((mean + fitted) / 2 for mean in means), *means]


def _best_of(
    predictions: Predictions, members: list[int], rows: NDArray[Any], metric: Metric, choices: list[Floats]
) -> Floats:
    sample = _sample(rows, _NUMBERS_COMPARED, max(len(members), len(choices)) * predictions.truth.width)
    truth = replace(predictions.truth, labels=predictions.labels[sample])
    values = np.stack([predictions.values[member].take(sample, axis=0) for member in members])
    mixtures = np.tensordot(np.array(choices, values.dtype), values, 1)
    return choices[int(np.nan_to_num([score(metric, mixture, truth) for mixture in mixtures]).argmax())]


def _sample(rows: NDArray[Any], numbers: int, numbers_of_a_row: int) -> NDArray[Any]:
    return np.sort(rows[: max(numbers // numbers_of_a_row, 1)])


def _is_moderate(values: NDArray[Any]) -> bool:
    return float(np.abs(values).max()) < _LARGEST_OUTPUT
