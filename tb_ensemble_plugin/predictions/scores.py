"""Scores of any subset of an ensemble's members. A score that a diverged member spoils is None."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

CALIBRATION_BINS = 15

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Scores:
    score: float | None = None
    """Accuracy, or the mean squared error."""
    log_loss: float | None = None
    calibration_error: float | None = None


@dataclass(frozen=True, eq=False)
class Predictions:
    names: tuple[str, ...]
    weights: Floats
    labels: NDArray[Any]
    """A class for each example, or a row of targets."""
    values: NDArray[Any]
    """By member, example and output."""

    @property
    def classifies(self) -> bool:
        return self.labels.dtype.kind == "i"

    def of_examples(self, rows: NDArray[Any]) -> Predictions:
        return Predictions(self.names, self.weights, self.labels[rows], self.values[:, rows])

    def weighted(self, member: int) -> Floats:
        """Zero for a member with no weight, even if it diverged."""
        weight = self.weights[member]
        if not weight:
            return np.zeros(self.values.shape[1:])
        with np.errstate(all="ignore"):
            return np.asarray(self.values[member].astype(np.float64) * weight)

    def alone(self, member: int) -> Scores:
        return self.scores(self.values[member].astype(np.float64))

    def together(self, members: Sequence[int]) -> Scores:
        """With their weights scaled to the sum of all the weights."""
        with np.errstate(all="ignore"):
            total = sum(map(self.weighted, members), np.zeros(self.values.shape[1:]))
        outputs = self.rescaled(total, members)
        return Scores() if outputs is None else self.scores(outputs)

    def rescaled(self, total: Floats, members: Sequence[int]) -> Floats | None:
        if not self.classifies and len(members) == len(self.names):
            return total
        share = sum(self.weights[list(members)].tolist())
        with np.errstate(all="ignore"):
            return total / share * (1 if self.classifies else self.weights.sum()) if share else None

    def scores(self, outputs: Floats, calibration: bool = True) -> Scores:
        if not np.isfinite(outputs).all():
            return Scores()
        if not self.classifies:
            with np.errstate(all="ignore"):
                error = float(np.mean((outputs - self.labels) ** 2))
            return Scores(error if math.isfinite(error) else None)
        rows, predicted = np.arange(len(outputs)), outputs.argmax(axis=1)
        right = predicted == self.labels
        # As scikit-learn does, so that one confident mistake does not make the loss infinite.
        tiny = float(np.finfo(self.values.dtype).eps)
        log_loss = float(-np.log(outputs[rows, self.labels].clip(tiny, 1 - tiny)).mean())
        error_of_confidence = _calibration_error(outputs[rows, predicted].clip(0, 1), right) if calibration else None
        return Scores(float(right.mean()), log_loss, error_of_confidence)

    def disagreement(self) -> list[list[float | None]]:
        """The share of examples on which two classifiers differ, or two regressors' mean squared difference."""
        sound = np.isfinite(self.values).all(axis=(1, 2))
        count = len(self.names)
        table = np.zeros((count, count))
        answers = self.values.argmax(axis=2) if self.classifies else self.values.reshape(count, -1).astype(np.float64)
        with np.errstate(all="ignore"):
            for first in range(count):
                later = answers[first:]
                apart = later != answers[first] if self.classifies else (later - answers[first]) ** 2
                table[first, first:] = table[first:, first] = apart.mean(axis=1)
        known = np.outer(sound, sound) & np.isfinite(table)
        return [[float(table[a, b]) if known[a, b] else None for b in range(count)] for a in range(count)]


def _calibration_error(confidence: Floats, right: NDArray[np.bool_]) -> float:
    """The expected calibration error of the top class, in bins of equal width that include their upper ends."""
    bins = (np.ceil(confidence * CALIBRATION_BINS).astype(np.int64) - 1).clip(0, CALIBRATION_BINS - 1)
    return float(np.abs(np.bincount(bins, right - confidence)).sum() / len(right))
