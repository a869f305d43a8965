"""The metrics that go by the predicted class. Each gives its score and, by the delta method, the influences."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tb_ensemble_plugin.predictions.truth import Floats, Truth, likeliest


def accuracy(outputs: NDArray[Any], truth: Truth) -> tuple[float, Floats]:
    right = np.asarray(likeliest(outputs) == truth.labels, np.float64)
    return float(right.mean()), right


def recalls(outputs: NDArray[Any], truth: Truth) -> Floats:
    return np.asarray(np.bincount(truth.labels, accuracy(outputs, truth)[1], truth.width) / truth.counts)


def balanced_accuracy(outputs: NDArray[Any], truth: Truth) -> tuple[float, Floats]:
    right, each, true = accuracy(outputs, truth)[1], recalls(outputs, truth), truth.labels
    weights = len(true) / np.count_nonzero(truth.counts) / truth.counts[true]
    return float(np.nanmean(each)), (right - each[true]) * weights


def f1_by_class(outputs: NDArray[Any], truth: Truth) -> Floats:
    return _f1_and_sizes(likeliest(outputs), truth)[0]


def _f1_and_sizes(said: NDArray[Any], truth: Truth) -> tuple[Floats, NDArray[Any]]:
    sizes = truth.counts + np.bincount(said, minlength=truth.width)
    hits = np.bincount(said, said == truth.labels, truth.width)
    return np.where(sizes > 0, 2 * hits / sizes.clip(1), np.nan), sizes


def f1(outputs: NDArray[Any], truth: Truth) -> tuple[float, Floats]:
    """An example adds to the sizes of its true and its predicted class, and a hit to the hits."""
    said, true = likeliest(outputs), truth.labels
    each, sizes = _f1_and_sizes(said, truth)
    slopes = (2 * (said == true) - each[true]) / sizes[true] - each[said] / sizes[said]
    return float(np.nanmean(each)), slopes * len(true) / np.count_nonzero(sizes)


def _shares(said: NDArray[Any], truth: Truth) -> tuple[Floats, Floats]:
    """Of each class, among the answers and among the labels."""
    return np.bincount(said, minlength=truth.width) / len(said), truth.counts / len(said)


def mcc(outputs: NDArray[Any], truth: Truth) -> tuple[float, Floats]:
    said, true = likeliest(outputs), truth.labels
    of_said, of_true = _shares(said, truth)
    spread_said, spread_true = 1 - of_said @ of_said, 1 - of_true @ of_true
    if not (scale := np.sqrt(spread_said * spread_true)):
        return 0.0, np.zeros(len(true))
    score = (np.mean(said == true) - of_said @ of_true) / scale
    agreement = ((said == true) - of_true[said] - of_said[true]) / scale
    return float(score), agreement + score * (of_said[said] / spread_said + of_true[true] / spread_true)


def qwk(outputs: NDArray[Any], truth: Truth) -> tuple[float, Floats]:
    """Cohen's kappa with quadratic weights, over the classes that occur, in their order."""
    said, true = likeliest(outputs), truth.labels
    of_said, of_true = _shares(said, truth)
    place = np.cumsum(of_said + of_true > 0).astype(np.float64)
    apart = (place[said] - place[true]) ** 2
    from_true, from_said = (place**2 - 2 * place * (place @ one) + place**2 @ one for one in (of_true, of_said))
    by_chance = from_true @ of_said
    ratio = apart.mean() / by_chance
    return float(1 - ratio), (ratio * (from_true[said] + from_said[true]) - apart) / by_chance


def of_two_classes(name: str, hits: Floats, said: Floats, positives: float, count: int) -> Floats:
    """The metric at each of many thresholds, from how many examples are called positive and how many of those are."""
    negatives, unsaid = count - positives, count - said
    rejections, beyond_chance = negatives - (said - hits), count * hits - said * positives
    with np.errstate(all="ignore"):
        scores = {
            "f1": hits / (said + positives) + rejections / (unsaid + negatives),
            "balanced_accuracy": (hits / positives + rejections / negatives) / 2,
            "mcc": beyond_chance / np.sqrt(said * unsaid * positives * negatives),
            "qwk": 2 * beyond_chance / (said * negatives + unsaid * positives),
        }
    return np.nan_to_num(scores.get(name, (hits + rejections) / count), nan=0, posinf=0, neginf=0)
