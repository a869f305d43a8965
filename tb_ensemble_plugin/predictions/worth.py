"""Everything that is said about one set of predictions under one metric. It holds no arrays, so it can be kept."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tb_ensemble_plugin.predictions import blend
from tb_ensemble_plugin.predictions.metrics import Metric, by_class, sign_of
from tb_ensemble_plugin.predictions.noise import Gain, Measured, gain
from tb_ensemble_plugin.predictions.progress import Progress, each
from tb_ensemble_plugin.predictions.pruning import Pruning, prune
from tb_ensemble_plugin.predictions.scores import Predictions, Scores, measured, score_of, scores_of


@dataclass(frozen=True)
class Member:
    name: str
    weight: float
    alone: Scores
    without: Scores
    adds: Gain | None


@dataclass(frozen=True)
class Blend:
    weights: tuple[float, ...]
    scores: Scores
    """Cross-fitted."""
    mean_score: float | None
    over_mean: Gain | None
    over_best: Gain | None


@dataclass(frozen=True)
class ClassScores:
    name: str
    examples: int
    ensemble: float | None
    blend: float | None
    best_member: float | None


@dataclass(frozen=True)
class Worth:
    metric: Metric
    classifies: bool
    examples: int
    ensemble: Scores
    """Of its own output where that is given, and else of the mixture."""
    mixture: Scores | None
    """Only beside an output of its own."""
    members: tuple[Member, ...]
    best_member: int | None
    gain: Gain | None
    blend: Blend | None
    classes: tuple[ClassScores, ...]
    disagreement: list[list[float | None]]
    pruning: Pruning | None


@dataclass(frozen=True)
class Standing:
    """The little that is shown for every epoch."""

    score: float | None
    alone: dict[str, float | None]


def standing_of(predictions: Predictions, metric: Metric) -> Standing:
    truth, own = predictions.truth, predictions.own_output
    whole = predictions.mixture(range(len(predictions.names))) if own is None else own
    members = zip(predictions.names, predictions.values, strict=True)
    return Standing(score_of(metric, whole, truth), {name: score_of(metric, one, truth) for name, one in members})


def worth_of(predictions: Predictions, metric: Metric, progress: Progress) -> Worth:
    truth, everyone = predictions.truth, range(len(predictions.names))
    mixture = predictions.mixture(everyone)
    whole = mixture if predictions.own_output is None else predictions.own_output
    mixed = measured(metric, mixture, truth)

    def member(index: int) -> Member:
        rest = predictions.mixture_without(index)
        of_rest = measured(metric, rest, truth)
        alone, without = scores_of(metric, predictions.values[index], truth), scores_of(metric, rest, truth, of_rest)
        adds = gain(metric, mixed, of_rest)
        return Member(predictions.names[index], float(predictions.weights[index]), alone, without, adds)

    members = each("Scoring the members", member, everyone, progress)
    ranks = {
        index: sign_of(metric) * one.alone.score for index, one in enumerate(members) if one.alone.score is not None
    }
    best = max(ranks, key=ranks.__getitem__, default=None)
    best_outputs = None if best is None else predictions.values[best]
    best_alone = measured(metric, best_outputs, truth)
    fit = blend.fit(predictions, metric, progress)
    return Worth(
        metric,
        predictions.classifies,
        len(predictions.labels),
        scores_of(metric, whole, truth),
        None if whole is mixture else scores_of(metric, mixture, truth),
        tuple(members),
        best,
        gain(metric, measured(metric, whole, truth), best_alone),
        _blend(predictions, metric, fit, best_alone) if fit else None,
        _classes(predictions, metric, whole, fit.cross_fitted if fit else None, best_outputs),
        predictions.disagreement(),
        prune(predictions, metric, progress),
    )


def _blend(predictions: Predictions, metric: Metric, fit: blend.Fit, best_alone: Measured | None) -> Blend:
    truth, count = predictions.truth, len(fit.members)
    evenly = Predictions(
        predictions.names, np.full(len(predictions.names), 1 / count), truth.labels, predictions.values
    )
    total = evenly.summed(fit.members)
    mean = measured(metric, evenly.rescaled(total, fit.members) if truth.classifies else total, truth)
    blended = measured(metric, fit.cross_fitted, truth)
    return Blend(
        tuple(fit.weights.tolist()),
        scores_of(metric, fit.cross_fitted, truth),
        mean.score if mean else None,
        gain(metric, blended, mean),
        gain(metric, blended, best_alone),
    )


def _classes(predictions: Predictions, metric: Metric, *outputs: NDArray[Any] | None) -> tuple[ClassScores, ...]:
    truth = predictions.truth
    if not truth.classifies:
        return ()
    columns = [
        by_class(metric, one, truth) if one is not None and np.isfinite(one).all() else np.full(truth.width, np.nan)
        for one in outputs
    ]
    return tuple(
        ClassScores(
            predictions.classes[index] if predictions.classes else str(index),
            int(truth.counts[index]),
            *(None if np.isnan(column[index]) else float(column[index]) for column in columns),
        )
        for index in np.flatnonzero(truth.counts)
    )
