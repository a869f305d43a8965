"""Which members the blend needs. They are chosen and fitted on one half of the examples, and scored on the other."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tb_ensemble_plugin.predictions.blend import Blending, is_cheap_to_refit
from tb_ensemble_plugin.predictions.fitting import Examples, Fit
from tb_ensemble_plugin.predictions.methods import Formula, decided
from tb_ensemble_plugin.predictions.metrics import METRICS, Metric
from tb_ensemble_plugin.predictions.noise import Measured, gain
from tb_ensemble_plugin.predictions.progress import Progress, each
from tb_ensemble_plugin.predictions.results import Pruning, PruningStep
from tb_ensemble_plugin.predictions.scores import measured, score_of, scores_of

_SCORE_TO_KEEP = 0.995
_ERROR_TO_ALLOW = 1.01
_ALWAYS_REFITTED = 8
"""So few members are far from the blend of all, around which the others are estimated."""


def halves(examples: int, folds: NDArray[Any] | None = None) -> tuple[NDArray[Any], NDArray[Any]]:
    """At random, since examples are often sorted by class, but the same every time. No fold or group is in both."""
    units = np.arange(examples) if folds is None else folds
    count = units.max() + 1
    is_first = np.isin(units, np.random.RandomState(1).permutation(count)[: count // 2])
    return np.flatnonzero(is_first), np.flatnonzero(~is_first)


def prune(blending: Blending, fewest: int, progress: Progress) -> Pruning | None:
    """`fewest` is 2 where the blend is known to beat every single member."""
    predictions, metric = blending.predictions, blending.metric
    chooses = np.isin(blending.rows, halves(len(predictions.labels), predictions.folds)[0])
    if chooses.all() or not chooses.any():
        return None
    choosing, scoring = (blending.examples.take(np.flatnonzero(rows)) for rows in (chooses, ~chooses))
    fit = Fit(choosing)
    order = _order(fit, choosing)
    is_cheap = is_cheap_to_refit(choosing, len(order), len(order))

    def blend_of(count: int) -> Formula:
        if count == len(order):
            return fit.best
        if is_cheap or count <= _ALWAYS_REFITTED:
            return fit.refitted(order[:count], choosing)
        return fit.estimated(order[:count])

    formulas = each("Pruning", blend_of, range(1, len(order) + 1), progress)
    of_all = next(choosing.outputs([fit.best]))
    wholes = [(metric, measured(metric, decided(of_all, fit.best.threshold), choosing.truth))]
    # A metric that moves in steps lets too few members pass by luck, which the loss behind it does not.
    if metric.goes_by != "values" and blending.method == "stack":
        wholes.append((METRICS["log_loss"], measured(METRICS["log_loss"], of_all, choosing.truth)))
    steps, keep = [], None
    for member, formula, seen, unseen in zip(
        order, formulas, choosing.outputs(formulas), scoring.outputs(formulas), strict=True
    ):
        answers = decided(seen, formula.threshold)
        held_out = scores_of(metric, unseen, scoring.truth, decided(unseen, formula.threshold)).subset()
        name = predictions.names[blending.members[member]]
        steps.append(PruningStep(**held_out, added=name, chosen_on=score_of(metric, answers, choosing.truth)))
        is_open = keep is None and len(steps) >= fewest
        if is_open and all(
            _does_as_well(one, measured(one, answers if one is metric else seen, choosing.truth), whole)
            for one, whole in wholes
        ):
            keep = len(steps)
    return Pruning(keep, None, len(scoring.truth.labels), steps)


def _order(fit: Fit, examples: Examples) -> list[int]:
    """The best member first, and then each time the one that takes most off the loss."""
    count = len(examples.features)
    alone = (examples.space.outputs(own.T.astype(np.float64)) for own in examples.features)
    scores = [examples.metric.sign * examples.metric.score(outputs, examples.truth) for outputs in alone]
    order = [int(np.nan_to_num(scores, nan=-np.inf).argmax())]
    curvature, pull = fit.near.curvature + np.eye(count), fit.near.pull
    if fit.bounds == "simplex":  # A steep cost holds the sum at one.
        steep = 1e3 * curvature[order[0], order[0]]
        curvature, pull = curvature + steep, pull + steep
    while len(order) < count:
        # Gaussian elimination leaves what the others can do that the chosen ones cannot.
        shares = curvature[order[-1]] / max(curvature[order[-1], order[-1]], 1)
        curvature, pull = curvature - np.outer(shares, curvature[order[-1]]), pull - shares * pull[order[-1]]
        gains = pull / np.sqrt(curvature.diagonal().clip(1))
        gains = np.nan_to_num(np.abs(gains) if fit.bounds == "free" else gains)
        gains[order] = -np.inf
        order.append(int(gains.argmax()))
    return order


def _does_as_well(metric: Metric, some: Measured | None, whole: Measured | None) -> bool:
    """Close to the whole, and not behind it by more than noise."""
    behind = gain(metric, whole, some)
    if behind is None or whole is None:
        return False
    allowed = abs(whole.score) * (1 - _SCORE_TO_KEEP if metric.sign > 0 else _ERROR_TO_ALLOW - 1)
    return behind.size <= 0 or (behind.size <= allowed and not behind.is_real)
