"""The metrics that go by the order of the scores: AUC and average precision, of each class against the rest."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tb_ensemble_plugin.predictions.truth import Floats, Truth


def auc(outputs: NDArray[Any], truth: Truth) -> float:
    each = [_auc(*sides) for sides in _against_the_rest(outputs, truth, truth.ranked_classes)]
    return float(np.mean(each)) if each else np.nan


def auc_by_class(outputs: NDArray[Any], truth: Truth) -> Floats:
    every_class = _against_the_rest(outputs, truth, range(truth.width))
    return np.array([_auc(own, rest) if len(own) and len(rest) else np.nan for own, rest in every_class])


def ranks(scores: NDArray[Any]) -> Floats:
    """Between 0 and 1, column by column. Equal scores share a rank."""
    columns = []
    for column in scores.T:
        _, which, counts = np.unique(column, return_inverse=True, return_counts=True)
        columns.append((counts.cumsum() - counts / 2)[which] / len(column))
    return np.where(np.isfinite(scores), np.stack(columns, axis=1), np.nan)


def _against_the_rest(
    outputs: NDArray[Any], truth: Truth, classes: Iterable[int]
) -> Iterator[tuple[NDArray[Any], NDArray[Any]]]:
    """A class's probabilities for its own examples, and for the others, in the order of `truth.in_class_order`."""
    columns = outputs.take(truth.in_class_order, axis=0).T
    ends = truth.counts.cumsum()
    for one in classes:
        begin, end = ends[one] - truth.counts[one], ends[one]
        yield columns[one, begin:end].copy(), np.concatenate([columns[one, :begin], columns[one, end:]])


def _places(ladder: NDArray[Any], scores: NDArray[Any]) -> NDArray[Any]:
    """How many of the sorted `ladder` lie below each of the sorted `scores`, and how many not above it."""
    below = ladder.searchsorted(scores)
    not_above, tied = below.copy(), np.flatnonzero(ladder.take(below, mode="clip") == scores)
    not_above[tied] = ladder.searchsorted(scores[tied], "right")
    return np.stack([below, not_above])


def _auc(positives: NDArray[Any], negatives: NDArray[Any]) -> float:
    positives.sort()
    negatives.sort()
    return float(_places(negatives, positives).mean() / len(negatives))


def _order(probabilities: NDArray[Any]) -> NDArray[Any]:
    """`argsort` in half the time: NumPy sorts 16 bits by radix, and what is nearly in order by merging."""
    bits = probabilities.astype(np.float32).view(np.uint32)
    order = bits.astype(np.uint16).argsort(kind="stable")
    order = order.take((bits >> 16).astype(np.uint16).take(order).argsort(kind="stable"))
    return order.take(probabilities.take(order).argsort(kind="stable"))


def auc_with_influences(outputs: NDArray[Any], truth: Truth) -> tuple[float, Floats]:
    """DeLong's: the share of the other side that an example is rightly ranked against, with a tie as a half."""
    classes, total, starts = truth.ranked_classes, np.zeros(len(outputs)), truth.counts.cumsum() - truth.counts
    each = []
    for one, (positives, negatives) in zip(classes, _against_the_rest(outputs, truth, classes), strict=True):
        by_positive, by_negative = _order(positives), _order(negatives)
        places = _places(negatives.take(by_negative), positives.take(by_positive))
        beats = places.mean(axis=0) / len(negatives)
        passed = np.bincount(places.ravel(), minlength=len(negatives) + 1)[:-1].cumsum()
        of_negatives = np.empty(len(negatives))
        of_negatives[by_negative] = (1 - beats.mean() - passed / places.size) / len(negatives)
        begin = starts[one]
        each.append(beats.mean())
        total[:begin] += of_negatives[:begin]
        total[begin + by_positive] += (beats - beats.mean()) / len(positives)
        total[begin + len(positives) :] += of_negatives[begin:]
    result = np.empty(len(outputs))
    result[truth.in_class_order] = total * (len(outputs) / max(len(classes), 1))
    return float(np.mean(each)) if each else np.nan, result


def average_precision(outputs: NDArray[Any], truth: Truth) -> float:
    each = [_precisions(*sides)[0].mean() for sides in _against_the_rest(outputs, truth, truth.ranked_classes)]
    return float(np.mean(each)) if each else np.nan


def average_precision_by_class(outputs: NDArray[Any], truth: Truth) -> Floats:
    every_class = _against_the_rest(outputs, truth, range(truth.width))
    return np.array([_precisions(own, rest)[0].mean() if len(own) else np.nan for own, rest in every_class])


def _precisions(positives: NDArray[Any], negatives: NDArray[Any]) -> tuple[Floats, NDArray[Any]]:
    """At each positive's score, lowest first: the precision, and how many examples reach it. Sorts its arguments."""
    positives.sort()
    negatives.sort()
    hits = len(positives) - positives.searchsorted(positives)
    reached = hits + len(negatives) - negatives.searchsorted(positives)
    return hits / reached, reached


def average_precision_with_influences(outputs: NDArray[Any], truth: Truth) -> tuple[float, Floats]:
    """An example raises or lowers the precision at every positive that it does not score below."""
    each, total = [], np.zeros(len(outputs))
    for one in truth.ranked_classes:
        scores, is_positive = outputs[:, one], truth.labels == one
        positives = scores[is_positive]
        precisions, reached = _precisions(positives, scores[~is_positive])
        passed = positives.searchsorted(scores, "right")
        lowered, raised = (np.append(0, (part / reached).cumsum())[passed] for part in (precisions, 1))
        own = precisions[passed - 1] - precisions.mean() + raised
        total += (own * is_positive - lowered) / len(positives)
        each.append(precisions.mean())
    return float(np.mean(each)) if each else np.nan, total * len(outputs) / max(len(each), 1)
