"""Which members to keep. Everything is chosen on one half of the examples and scored on the other."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tb_ensemble_plugin.predictions.scores import Predictions, Scores

FEWEST_EXAMPLES = 20
_ACCURACY_TO_KEEP = 0.995
_ERROR_TO_ALLOW = 1.01


@dataclass(frozen=True)
class Pruning:
    order: tuple[int, ...]
    """The members, each being the one that added most to those before it on the choosing half."""
    chosen_on: tuple[float | None, ...]
    held_out: tuple[Scores, ...]
    """Of the first one, the first two, and so on."""
    keep: int | None
    """The fewest that do about as well as all of them on the choosing half."""
    held_out_examples: int


def halves(examples: int) -> tuple[NDArray[Any], NDArray[Any]]:
    """At random, since examples are often sorted by class, but the same every time."""
    shuffled = np.random.RandomState(1).permutation(examples)
    return shuffled[: examples // 2], shuffled[examples // 2 :]


def prune(predictions: Predictions) -> Pruning | None:
    count = len(predictions.names)
    if count < 2 or len(predictions.labels) < FEWEST_EXAMPLES:
        return None
    choosing, scoring = map(predictions.of_examples, halves(len(predictions.labels)))
    parts = [choosing.weighted(member) for member in range(count)]
    order: list[int] = []
    chosen_on, held_out = [], []
    chosen_total, scored_total = np.zeros(choosing.values.shape[1:]), np.zeros(scoring.values.shape[1:])
    with np.errstate(all="ignore"):
        while len(order) < count:
            tried = {}
            for member in sorted(set(range(count)) - set(order)):
                outputs = choosing.rescaled(chosen_total + parts[member], [*order, member])
                tried[member] = Scores() if outputs is None else choosing.scores(outputs, calibration=False)
            order.append(min(tried, key=lambda member: _badness(tried[member], predictions.classifies)))
            chosen_total, scored_total = chosen_total + parts[order[-1]], scored_total + scoring.weighted(order[-1])
            outputs = scoring.rescaled(scored_total, order)
            chosen_on.append(tried[order[-1]].score)
            held_out.append(Scores() if outputs is None else scoring.scores(outputs))
    keep = _fewest(chosen_on, predictions.classifies)
    return Pruning(tuple(order), tuple(chosen_on), tuple(held_out), keep, len(scoring.labels))


def _badness(scores: Scores, classifies: bool) -> tuple[float, float]:
    if scores.score is None:
        return math.inf, math.inf
    return -scores.score if classifies else scores.score, scores.log_loss or 0


def _fewest(scores: list[float | None], classifies: bool) -> int | None:
    if (whole := scores[-1]) is None:
        return None
    for count, score in enumerate(scores, 1):
        if score is not None and (
            score >= whole * _ACCURACY_TO_KEEP if classifies else score <= whole * _ERROR_TO_ALLOW
        ):
            return count
    return len(scores)
