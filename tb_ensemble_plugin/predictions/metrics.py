"""The metrics, as scikit-learn defines them. `outputs` has a row for each example, and is finite.

An example's *influence* is its share in a score: the score varies from one sample of examples to another as the mean of
the influences does. For accuracy it is whether the example is right, and for a loss it is the example's loss.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Metric = Literal["accuracy", "log_loss", "auc", "f1", "mse", "mae"]

METRICS: tuple[Metric, ...] = get_args(Metric)
ERRORS: tuple[Metric, ...] = ("mse", "mae")
"""The metrics of regression. For classifiers they compare the probabilities with one-hot labels."""
NAMES: dict[Metric, str] = {
    "accuracy": "accuracy",
    "log_loss": "log loss",
    "auc": "AUC",
    "f1": "macro F1",
    "mse": "squared error",
    "mae": "absolute error",
}


def parse_metric(name: str | None) -> Metric | None:
    if name is not None and name not in METRICS:
        raise ValueError(f"metric must be one of {', '.join(METRICS)}, not {name!r:.40}")
    return name


def metrics_for(classifies: bool) -> tuple[Metric, ...]:
    """The default first."""
    return METRICS if classifies else ERRORS


def sign_of(metric: Metric) -> int:
    """1 where higher is better, and else -1."""
    return 1 if metric in ("accuracy", "auc", "f1") else -1


@dataclass(frozen=True, eq=False)
class Truth:
    labels: NDArray[Any]
    """A class for each example, or a row of targets."""
    width: int
    """The number of classes or targets."""
    tiny: float
    """Probabilities are clipped to this, so that one confident mistake does not make the log loss infinite."""

    @property
    def classifies(self) -> bool:
        return self.labels.dtype.kind == "i"

    @cached_property
    def targets(self) -> NDArray[Any]:
        return np.asarray(self.labels[:, None] == np.arange(self.width)) if self.classifies else self.labels

    @cached_property
    def counts(self) -> NDArray[Any]:
        return np.bincount(self.labels, minlength=self.width)

    @cached_property
    def _true_cells(self) -> NDArray[Any]:
        return np.asarray(np.arange(len(self.labels)) * self.width + self.labels)

    def of_true_class(self, outputs: NDArray[Any]) -> Floats:
        probabilities: Floats = outputs.take(self._true_cells).astype(np.float64)
        return probabilities.clip(self.tiny, 1 - self.tiny)

    @cached_property
    def in_class_order(self) -> NDArray[Any]:
        return self.labels.argsort(kind="stable")

    @cached_property
    def ranked_classes(self) -> list[int]:
        """Those that have an AUC. With two classes, the first one's is the second one's."""
        present = np.flatnonzero((self.counts > 0) & (self.counts < len(self.labels))).tolist()
        return list(present[1:] if self.width == 2 else present)


def score(metric: Metric, outputs: NDArray[Any], truth: Truth) -> float:
    """NaN where it is not defined, as for the AUC of one class."""
    if metric == "auc":
        each = [_auc(*sides) for sides in _against_the_rest(outputs, truth, truth.ranked_classes)]
        return float(np.mean(each)) if each else np.nan
    if metric == "f1":
        return float(np.nanmean(by_class(metric, outputs, truth)))
    return measure(metric, outputs, truth)[0]


def measure(metric: Metric, outputs: NDArray[Any], truth: Truth) -> tuple[float, Floats]:
    """The score, and each example's influence."""
    if metric == "auc":
        return _auc_with_influences(outputs, truth)
    if metric == "f1":
        return score(metric, outputs, truth), _f1_influences(outputs.argmax(axis=1), truth)
    each = _of_each_example(metric, outputs, truth)
    with np.errstate(all="ignore"):
        return float(each.mean()), each


def _of_each_example(metric: Metric, outputs: NDArray[Any], truth: Truth) -> Floats:
    match metric:
        case "accuracy":
            return np.asarray(outputs.argmax(axis=1) == truth.labels, np.float64)
        case "log_loss":
            return -np.log(truth.of_true_class(outputs))
    with np.errstate(all="ignore"):
        errors = np.subtract(outputs, truth.targets, dtype=np.float64)
        return np.asarray((errors * errors if metric == "mse" else np.abs(errors)).mean(axis=1))


def by_class(metric: Metric, outputs: NDArray[Any], truth: Truth) -> Floats:
    """Each class's F1, its AUC against the rest, or the score of its own examples. NaN for a class that has none."""
    if metric == "auc":
        every_class = _against_the_rest(outputs, truth, range(truth.width))
        return np.array([_auc(own, rest) if len(own) and len(rest) else np.nan for own, rest in every_class])
    with np.errstate(all="ignore"):
        if metric == "f1":
            return _f1_and_sizes(outputs.argmax(axis=1), truth)[0]
        return np.asarray(
            np.bincount(truth.labels, _of_each_example(metric, outputs, truth), truth.width) / truth.counts
        )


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


def _auc_with_influences(outputs: NDArray[Any], truth: Truth) -> tuple[float, Floats]:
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


def _f1_and_sizes(predicted: NDArray[Any], truth: Truth) -> tuple[Floats, NDArray[Any]]:
    sizes = truth.counts + np.bincount(predicted, minlength=truth.width)
    hits = np.bincount(predicted, predicted == truth.labels, truth.width)
    return np.where(sizes > 0, 2 * hits / sizes.clip(1), np.nan), sizes


def _f1_influences(predicted: NDArray[Any], truth: Truth) -> Floats:
    """By the delta method: an example adds to the sizes of its true and its predicted class, and a hit to the hits."""
    f1, sizes = _f1_and_sizes(predicted, truth)
    true = truth.labels
    slopes = (2 * (predicted == true) - f1[true]) / sizes[true] - f1[predicted] / sizes[predicted]
    return np.asarray(slopes * len(true) / np.count_nonzero(sizes))
