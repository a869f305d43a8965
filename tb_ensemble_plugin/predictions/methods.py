"""The ways to blend. Each turns the members' outputs into features, sums those with weights, and turns the sum back."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import NDArray

from tb_ensemble_plugin.predictions.by_answers import of_two_classes
from tb_ensemble_plugin.predictions.by_order import ranks
from tb_ensemble_plugin.predictions.metrics import Metric, WrongMetric
from tb_ensemble_plugin.predictions.results import Method
from tb_ensemble_plugin.predictions.stacking import sigmoid, softmax
from tb_ensemble_plugin.predictions.truth import Floats, Truth, two_classes

METHODS: tuple[Method, ...] = get_args(Method)
_LEAST_FLOOR, _GREATEST_FLOOR = 1e-7, 1e-3


def check_method(asked: str | None) -> None:
    if asked is not None and asked not in METHODS:
        raise ValueError(f"method must be one of {', '.join(METHODS)}, not {asked!r:.40}")


def methods_for(truth: Truth, metric: Metric) -> list[Method]:
    """The default first. Ranks are no probabilities, so only their order, or a threshold on them, can be scored."""
    if truth.task == "regression":
        return ["stack", "weights"]
    if metric.name == "mae":  # It is least for a blend that is sure of every answer, which the stack never is.
        return ["weights", "logits"]
    may_rank = metric.goes_by == "order" or (
        metric.goes_by == "answers" and truth.width == 2 and metric.name != "custom"
    )
    return [method for method in METHODS if method != "ranks" or may_rank]


def method_for(asked: str | None, truth: Truth, metric: Metric) -> Method:
    """Raises WrongMetric."""
    suited = methods_for(truth, metric)
    for method in suited:
        if asked in (None, method):
            return method
    raise WrongMetric(f"the method {asked} does not suit its {metric.title}; use one of {', '.join(suited)}")


@dataclass(frozen=True, eq=False)
class Space:
    """Where the members are summed."""

    kind: Literal["plain", "log1p", "logit", "log", "rank"]
    is_binary: bool
    """Whether the second of two classes stands for both."""
    floors: Sequence[float]
    """Each member's least probability. A forest says 0, and means something below the least that it can say."""
    least: float = -np.inf
    """Weights that may be negative must not make a negative price."""

    @staticmethod
    def of(method: Method, metric: Metric, truth: Truth, values: Sequence[NDArray[Any]]) -> Space:
        if method == "weights":
            return Space("plain", False, ())
        if truth.task == "regression":
            is_signed = truth.labels.min() < 0
            return Space("log1p" if metric.name == "rmsle" else "plain", False, (), -np.inf if is_signed else 0)
        is_binary = truth.classifies and truth.width == 2
        if method == "ranks":
            return Space("rank", is_binary, ())
        least = [np.min(own, where=own > 0, initial=1) / 2 for own in values]
        floors = np.clip(least, _LEAST_FLOOR, _GREATEST_FLOOR).tolist()
        return Space("log" if truth.classifies and not is_binary else "logit", is_binary, floors)

    def features(self, member: int, outputs: NDArray[Any]) -> NDArray[Any]:
        if self.kind == "plain":
            return outputs
        if self.kind == "log1p":
            return np.asarray(np.log1p(outputs.clip(0)))
        if self.kind == "rank":
            return ranks(outputs[:, 1:] if self.is_binary else outputs)
        logs: NDArray[Any] = np.log(outputs.clip(self.floors[member]))
        if self.kind == "log":
            return logs
        against = logs[:, :1] if self.is_binary else np.log((1 - outputs).clip(self.floors[member]))
        return np.asarray((logs[:, 1:] if self.is_binary else logs) - against)

    def outputs(self, summed: Floats) -> Floats:
        if self.kind in ("plain", "log1p"):
            return (np.expm1(summed) if self.kind == "log1p" else summed).clip(self.least)
        chances = softmax(summed) if self.kind == "log" else sigmoid(summed) if self.kind == "logit" else summed
        return two_classes(chances) if self.is_binary else chances


@dataclass(frozen=True, eq=False)
class Formula:
    """One fitted blend."""

    weights: Floats
    """For every member that may take part, in their order."""
    intercepts: Floats
    threshold: float | None = None


def has_threshold(method: Method, metric: Metric, truth: Truth) -> bool:
    """For accuracy, the best threshold on probabilities is a half."""
    is_cut = truth.classifies and truth.width == 2 and metric.goes_by == "answers" and metric.name != "custom"
    return is_cut and (metric.name != "accuracy" or method == "ranks")


def best_threshold(method: Method, metric: Metric, outputs: Floats, truth: Truth) -> float:
    """A stack's probabilities are calibrated, so the score that they expect is a steadier guide than the labels are."""
    scores, which, counts = np.unique(-outputs[:, 1], return_inverse=True, return_counts=True)
    if len(scores) < 2:
        return 0.5
    hits = np.bincount(which, outputs[:, 1] if method == "stack" else truth.labels).cumsum()
    each = of_two_classes(metric.name, hits[:-1], counts.cumsum()[:-1].astype(np.float64), hits[-1], len(outputs))
    best = int(each.argmax())
    return float(-(scores[best] + scores[best + 1]) / 2)


def decided(outputs: Floats, threshold: float | Floats | None) -> Floats:
    """Outputs whose likeliest class is the one that the threshold gives."""
    return outputs if threshold is None else two_classes((outputs[:, 1] > threshold).astype(np.float64))
