"""The table of metrics, as scikit-learn defines them. `outputs` has a row for each example, and is finite.

An example's *influence* is its share in a score: the score varies from one sample of examples to another as the mean of
the influences does. For accuracy it is whether the example is right, and for a loss it is the example's loss.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from tb_ensemble_plugin.errors import NotFound
from tb_ensemble_plugin.predictions import by_answers, by_order
from tb_ensemble_plugin.predictions.by_answers import balanced_accuracy, recalls
from tb_ensemble_plugin.predictions.truth import Floats, Task, Truth, two_classes

MetricName: TypeAlias = Literal[
    "accuracy", "log_loss", "auc", "f1", "average_precision", "balanced_accuracy", "mcc", "qwk",
    "mse", "rmse", "mae", "rmsle", "r2", "custom",
]  # fmt: skip
OwnMetric = Callable[[NDArray[Any], NDArray[Any]], float]

_LARGEST_CLASS_FOR_ACCURACY = 0.8
_JACKKNIFE_PARTS = 20


class WrongMetric(NotFound):
    """The metric, or the method, does not suit the predictions."""


@dataclass(frozen=True)
class Metric:
    name: MetricName
    title: str
    sign: int
    """1 where higher is better, and else -1."""
    goes_by: Literal["answers", "order", "values"]
    tasks: tuple[Task, ...]
    with_influences: Callable[[NDArray[Any], Truth], tuple[float, Floats]]
    alone: Callable[[NDArray[Any], Truth], float] | None = None
    """Where the score is quicker without them."""
    of_classes: Callable[[NDArray[Any], Truth], Floats] | None = None

    def score(self, outputs: NDArray[Any], truth: Truth) -> float:
        """NaN where it is not defined, as for the AUC of one class."""
        if self.alone is None or self._is_by_label(truth):
            return self.measure(outputs, truth)[0]
        return self.alone(outputs, truth)

    def measure(self, outputs: NDArray[Any], truth: Truth) -> tuple[float, Floats]:
        """The score, and each example's influence. Of several labels, it is the mean of theirs."""
        with np.errstate(all="ignore"):
            if not self._is_by_label(truth):
                return self.with_influences(outputs, truth)
            each = [self.with_influences(two_classes(outputs[:, at]), own) for at, own in truth.each_label.items()]
        if not each:
            return np.nan, np.zeros(len(outputs))
        return float(np.mean([score for score, _ in each])), np.mean([influences for _, influences in each], axis=0)

    def by_class(self, outputs: NDArray[Any], truth: Truth) -> Floats:
        """NaN for a class that has no score."""
        with np.errstate(all="ignore"):
            if self.of_classes:
                return self.of_classes(outputs, truth)
            return np.asarray(np.bincount(truth.labels, self.measure(outputs, truth)[1], truth.width) / truth.counts)

    def _is_by_label(self, truth: Truth) -> bool:
        return truth.task == "multi_label" and "regression" not in self.tasks


def _mean(each: Floats) -> tuple[float, Floats]:
    return float(each.mean()), each


def _log_loss(outputs: NDArray[Any], truth: Truth) -> tuple[float, Floats]:
    return _mean(-np.log(truth.of_true_class(outputs)))


def _errors(outputs: NDArray[Any], truth: Truth) -> Floats:
    return np.asarray(np.subtract(outputs, truth.targets, dtype=np.float64))


def _mse(outputs: NDArray[Any], truth: Truth) -> tuple[float, Floats]:
    errors = _errors(outputs, truth)
    return _mean(np.square(errors, out=errors).mean(axis=1))


def _mae(outputs: NDArray[Any], truth: Truth) -> tuple[float, Floats]:
    errors = _errors(outputs, truth)
    return _mean(np.abs(errors, out=errors).mean(axis=1))


def _root_mean_square(errors: Floats) -> tuple[float, Floats]:
    """Of several targets, the mean of their roots."""
    roots = np.sqrt(np.square(errors).mean(axis=0))
    return float(roots.mean()), (np.square(errors) / (2 * roots).clip(1e-300)).mean(axis=1)


def _rmse(outputs: NDArray[Any], truth: Truth) -> tuple[float, Floats]:
    return _root_mean_square(_errors(outputs, truth))


def _rmsle(outputs: NDArray[Any], truth: Truth) -> tuple[float, Floats]:
    return _root_mean_square(np.log1p(outputs, dtype=np.float64) - np.log1p(truth.targets))


def _r2(outputs: NDArray[Any], truth: Truth) -> tuple[float, Floats]:
    missed, spread = np.square(_errors(outputs, truth)), np.square(truth.targets - truth.targets.mean(axis=0))
    ratios = missed.mean(axis=0) / spread.mean(axis=0)
    return float(1 - ratios.mean()), ((ratios * spread - missed) / spread.mean(axis=0)).mean(axis=1)


_CLASSES: tuple[Task, ...] = ("classification",)
_LABELS: tuple[Task, ...] = ("classification", "multi_label")
_NUMBERS: tuple[Task, ...] = ("regression",)
_ANY: tuple[Task, ...] = (*_LABELS, *_NUMBERS)
_TABLE = (
    Metric("accuracy", "accuracy", 1, "answers", _CLASSES, by_answers.accuracy),
    Metric("log_loss", "log loss", -1, "values", _LABELS, _log_loss),
    Metric("auc", "AUC", 1, "order", _LABELS, by_order.auc_with_influences, by_order.auc, by_order.auc_by_class),
    Metric("f1", "macro F1", 1, "answers", _CLASSES, by_answers.f1, None, by_answers.f1_by_class),
    Metric(
        "average_precision",
        "average precision",
        1,
        "order",
        _LABELS,
        by_order.average_precision_with_influences,
        by_order.average_precision,
        by_order.average_precision_by_class,
    ),
    Metric("balanced_accuracy", "balanced accuracy", 1, "answers", _CLASSES, balanced_accuracy, None, recalls),
    Metric("mcc", "MCC", 1, "answers", _CLASSES, by_answers.mcc, None, recalls),
    Metric("qwk", "quadratic kappa", 1, "answers", _CLASSES, by_answers.qwk, None, recalls),
    Metric("mse", "squared error", -1, "values", _ANY, _mse),
    Metric("rmse", "RMSE", -1, "values", _NUMBERS, _rmse),
    Metric("mae", "absolute error", -1, "values", _ANY, _mae),
    Metric("rmsle", "RMSLE", -1, "values", _NUMBERS, _rmsle),
    Metric("r2", "R²", 1, "values", _NUMBERS, _r2),
)
METRICS: dict[str, Metric] = {metric.name: metric for metric in _TABLE}


def check_name(asked: str | OwnMetric | None) -> None:
    if asked is not None and not callable(asked) and asked not in METRICS:
        raise ValueError(f"metric must be one of {', '.join(METRICS)}, not {asked!r:.40}")


def metrics_for(truth: Truth, are_ranks: bool = False) -> list[Metric]:
    """The default first. Where one class is most of the examples, always naming it would pass for accurate."""
    suited = [metric for metric in _TABLE if truth.task in metric.tasks]
    if truth.task == "regression":
        return suited
    is_lopsided = truth.classifies and _LARGEST_CLASS_FOR_ACCURACY < truth.counts.max() / len(truth.labels) < 1
    by_auc = is_lopsided or are_ranks or truth.task == "multi_label"
    return sorted(suited, key=lambda metric: not (by_auc and metric.name == "auc"))


def metric_for(asked: str | OwnMetric | None, truth: Truth, are_ranks: bool = False) -> Metric:
    """Raises WrongMetric."""
    if callable(asked):
        return _own_metric(asked, truth)
    suited = metrics_for(truth, are_ranks)
    if asked is not None and METRICS[asked] not in suited:
        held = {"classification": "classes", "multi_label": "several labels", "regression": "numbers"}[truth.task]
        names = ", ".join(metric.name for metric in suited)
        raise WrongMetric(f"its predictions are of {held}, so they have no {asked}; use one of {names}")
    return suited[0] if asked is None else METRICS[asked]


def _own_metric(function: OwnMetric, truth: Truth) -> Metric:
    """It is called as scikit-learn's are. Trying it on right and on wrong answers tells which way is better."""
    takes_answers = False

    def score(outputs: NDArray[Any], truth: Truth) -> float:
        if takes_answers:
            return float(function(truth.labels, outputs.argmax(axis=1)))
        is_one_column = truth.width == 1 + truth.classifies
        labels = truth.labels.ravel() if is_one_column else truth.labels
        return float(function(labels, outputs[:, -1] if is_one_column else outputs))

    def with_influences(outputs: NDArray[Any], truth: Truth) -> tuple[float, Floats]:
        """By the jackknife: a part of the examples has the influence that leaving it out shows."""
        units = np.arange(len(outputs)) if truth.groups is None else truth.groups
        part = np.random.RandomState(3).permutation(units.max() + 1)[units] % _JACKKNIFE_PARTS
        rests = [np.flatnonzero(part != index) for index in np.unique(part)]
        without = [score(outputs[rest], truth.take(rest)) for rest in rests if len(rests) == _JACKKNIFE_PARTS]
        return score(outputs, truth), -(len(rests) - 1) * np.array(without)

    right = truth.targets.astype(np.float64)
    if truth.task != "regression":
        right = 0.9 * right + 0.1 / (truth.width if truth.classifies else 2)
    wrong = np.random.RandomState(3).permutation(right)
    try:
        better = score(right, truth) - score(wrong, truth)
    except ValueError:  # So scikit-learn's metrics of predicted classes refuse probabilities.
        if not (takes_answers := truth.classifies):
            raise
        better = score(right, truth) - score(wrong, truth)
    title = getattr(function, "__name__", "<").replace("_", " ")
    if not abs(better) > 0:
        raise WrongMetric("the metric scores right and shuffled answers alike, so it does not say which is better")
    return Metric(
        "custom",
        "your metric" if title.startswith("<") else title,
        1 if better > 0 else -1,
        "answers" if takes_answers else "values",
        _ANY,
        with_influences,
        score,
        recalls,
    )
