"""Scores of any subset of an ensemble's members. A score that a diverged member spoils is None."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tb_ensemble_plugin.predictions.calibration import calibration_error, reliability
from tb_ensemble_plugin.predictions.metrics import METRICS, Metric
from tb_ensemble_plugin.predictions.noise import FEWEST_EXAMPLES, Measured
from tb_ensemble_plugin.predictions.results import Reliability, Subset
from tb_ensemble_plugin.predictions.truth import Floats, Task, Truth, likeliest

_NUMBERS_CORRELATED = 40_000_000
_NUMBERS_SUMMED_AFRESH = 300_000_000
_NUMBERS_AT_ONCE = 4_000_000


@dataclass(frozen=True)
class Scores:
    score: float | None = None
    """By the chosen metric."""
    log_loss: float | None = None
    calibration_error: float | None = None
    reliability: Reliability | None = None

    def subset(self, params: int | None = None) -> Subset:
        return Subset(self.score, self.log_loss, self.calibration_error, params)


@dataclass(frozen=True, eq=False)
class Predictions:
    names: tuple[str, ...]
    weights: Floats
    labels: NDArray[Any]
    """A class for each example, or a row of targets."""
    values: tuple[NDArray[Any], ...]
    """Each member's, by example and output."""
    own_output: NDArray[Any] | None = None
    """The ensemble's, where it is not the weighted sum: that of a stacking head, say."""
    classes: tuple[str, ...] = ()
    """Their names, where they have any."""
    is_multi_label: bool = False
    ids: NDArray[Any] | None = None
    folds: NDArray[Any] | None = None
    """Each example's fold or group, numbered from 0, where the user gave them."""
    are_ranks: bool = False
    """Whether some member's outputs tell only an order."""

    @cached_property
    def truth(self) -> Truth:
        tiny = min(float(np.finfo(one.dtype).eps) for one in self.values)
        task: Task = "multi_label" if self.is_multi_label else "regression"
        groups = self.folds if self.folds is not None and self.folds.max() >= FEWEST_EXAMPLES else None
        task = "classification" if self.labels.dtype.kind == "i" else task
        return Truth(self.labels, self.values[0].shape[1], tiny, task, groups)

    @property
    def classifies(self) -> bool:
        return self.truth.classifies

    @property
    def size(self) -> int:
        return len(self.values) * self.values[0].size

    @cached_property
    def sound(self) -> list[int]:
        """The members that did not diverge."""
        return [member for member, own in enumerate(self.values) if np.isfinite(own).all()]

    def only(self, members: Sequence[int]) -> Predictions:
        """These as an ensemble of their own, with their weights scaled to the sum of all the weights."""
        weights = self.weights[list(members)]
        weights = weights if weights.sum() else np.ones(len(members))
        return replace(
            self,
            names=tuple(self.names[member] for member in members),
            weights=weights / weights.sum() * self.weights.sum(),
            values=tuple(self.values[member] for member in members),
            own_output=None,
        )

    def weighted(self, member: int, rows: NDArray[Any] | None = None) -> Floats:
        """Zero for a member with no weight, even if it diverged."""
        weight, own = self.weights[member], self.values[member]
        own = own if rows is None else own.take(rows, axis=0)
        with np.errstate(all="ignore"):
            return np.multiply(own, weight, dtype=np.float64) if weight else np.zeros(own.shape)

    def summed(self, members: Sequence[int]) -> Floats:
        total = np.zeros(self.values[0].shape)
        with np.errstate(all="ignore"):
            for member in members:
                total += self.weighted(member)
        return total

    def mixture(self, members: Sequence[int]) -> Floats | None:
        """With their weights scaled to the sum of all the weights."""
        return self.rescaled(
            self._sum_of_sound.copy() if list(members) == self.sound else self.summed(members), members
        )

    def mean(self, members: Sequence[int]) -> Floats | None:
        evenly = replace(self, weights=np.full(len(self.names), 1 / len(members)))
        is_known = list(members) == self.sound and np.array_equal(evenly.weights, self.weights)
        total = self._sum_of_sound.copy() if is_known else evenly.summed(members)
        return evenly.rescaled(total, members) if self.classifies else total

    def mixture_without(self, member: int) -> Floats | None:
        others = [other for other in range(len(self.names)) if other != member]
        # Subtraction rounds, and so breaks ties between classes at random. It is for where summing takes too long.
        if self.size * len(others) <= _NUMBERS_SUMMED_AFRESH:
            return self.mixture(others)
        if any(self.weights[other] for other in set(others) - set(self.sound)):
            return None
        if member not in self.sound:
            return self.rescaled(self._sum_of_sound.copy(), others)
        own = self.weighted(member)
        return self.rescaled(np.subtract(self._sum_of_sound, own, out=own), others)

    @cached_property
    def _sum_of_sound(self) -> Floats:
        return self.summed(self.sound)

    def rescaled(self, total: Floats, members: Sequence[int]) -> Floats | None:
        """In place."""
        if not self.classifies and len(members) == len(self.names):
            return total
        share = sum(self.weights[list(members)].tolist())
        with np.errstate(all="ignore"):
            if not share:
                return None
            total /= share
            return total if self.classifies else np.asarray(total * self.weights.sum())

    def error_products(self, rows: NDArray[Any]) -> Floats:
        """For each pair of members, the mean product of their errors on these examples."""
        count, width = len(self.names), self.truth.width
        products = np.zeros((count, count))
        with np.errstate(all="ignore"):
            for part in np.array_split(rows, min(math.ceil(count * len(rows) * width / _NUMBERS_AT_ONCE), len(rows))):
                errors = self.errors(range(count), part)
                products += errors @ errors.T
        return products / (len(rows) * width)

    def errors(self, members: Sequence[int], rows: NDArray[Any]) -> Floats:
        """A row for each member."""
        targets = self.truth.targets[rows]
        errors = np.empty((len(members), *targets.shape))
        for own, member in zip(errors, members, strict=True):
            np.subtract(self.values[member].take(rows, axis=0), targets, out=own, dtype=np.float64)
        return errors.reshape(len(members), -1)

    def disagreement(self) -> list[list[float | None]]:
        """The share of examples on which two classifiers differ, or two regressors' mean squared difference."""
        count, examples = len(self.names), len(self.labels)
        if self.classifies:
            kind = np.min_scalar_type(self.truth.width)
            answers = [likeliest(own).astype(kind) for own in self.values]
            table = np.zeros((count, count))
            for first, second in zip(*np.triu_indices(count, 1), strict=True):
                table[first, second] = np.count_nonzero(answers[first] != answers[second]) / examples
            table += table.T
        else:
            products = self.error_products(np.arange(examples))
            with np.errstate(all="ignore"):
                table = (np.add.outer(products.diagonal(), products.diagonal()) - 2 * products).clip(0)
        return self._of_sound_pairs(table)

    def error_correlation(self) -> list[list[float | None]]:
        """Of each pair's outputs less the labels. Near 1, two members make the same mistakes."""
        count, width = len(self.names), self.truth.width
        rows = np.random.RandomState(5).permutation(len(self.labels))[: max(_NUMBERS_CORRELATED // (count * width), 2)]
        with np.errstate(all="ignore"):
            means = np.array([self.errors([member], rows).mean() for member in range(count)])
            covariances = self.error_products(rows) - np.outer(means, means)
            spreads = np.sqrt(covariances.diagonal())
            return self._of_sound_pairs((covariances / np.outer(spreads, spreads)).clip(-1, 1))

    def _of_sound_pairs(self, table: Floats) -> list[list[float | None]]:
        sound = np.isin(np.arange(len(table)), self.sound)
        return [finite_or_none(row) for row in np.where(np.outer(sound, sound), table, np.nan)]


def finite_or_none(values: NDArray[Any]) -> list[float | None]:
    return [value if math.isfinite(value) else None for value in values.tolist()]


def score_of(metric: Metric, outputs: NDArray[Any] | None, truth: Truth) -> float | None:
    if outputs is None or not np.isfinite(outputs).all():
        return None
    score = metric.score(outputs, truth)
    return score if math.isfinite(score) else None


def scores_of(metric: Metric, outputs: NDArray[Any] | None, truth: Truth, answers: Floats | None = None) -> Scores:
    """`answers` are the outputs after a threshold."""
    score = score_of(metric, outputs if answers is None else answers, truth)
    if outputs is None or score is None or not truth.classifies:
        return Scores(score)
    bins = reliability(outputs, truth.labels)
    return Scores(score, METRICS["log_loss"].score(outputs, truth), calibration_error(bins), bins)


def measured(metric: Metric, outputs: NDArray[Any] | None, truth: Truth) -> Measured | None:
    if outputs is None or not np.isfinite(outputs).all():
        return None
    score, influences = metric.measure(outputs, truth)
    if not math.isfinite(score):
        return None
    if truth.groups is not None and len(influences) == len(outputs):
        _, group = np.unique(truth.groups, return_inverse=True)
        influences = np.bincount(group, influences - influences.mean()) * (group.max() + 1) / len(outputs)
    return Measured(score, influences, len(influences) == len(outputs))
