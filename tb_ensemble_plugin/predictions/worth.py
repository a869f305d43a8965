"""Each member's worth at one moment. Results are remembered; the arrays are not."""

from __future__ import annotations

from dataclasses import dataclass

from tb_ensemble_plugin.cache import Cache
from tb_ensemble_plugin.predictions.moments import Moment, load
from tb_ensemble_plugin.predictions.pruning import Pruning, prune
from tb_ensemble_plugin.predictions.scores import Predictions, Scores


@dataclass(frozen=True)
class Standing:
    ensemble: Scores
    alone: tuple[Scores, ...]


@dataclass(frozen=True)
class Worth:
    moment: Moment
    classifies: bool
    weights: tuple[float, ...]
    standing: Standing
    without: tuple[Scores, ...]
    disagreement: list[list[float | None]]
    pruning: Pruning | None

    @property
    def best_member(self) -> int | None:
        scores = {index: one.score for index, one in enumerate(self.standing.alone) if one.score is not None}
        return (max if self.classifies else min)(scores, key=scores.__getitem__, default=None)

    def gain_over(self, other: Scores) -> float | None:
        """Positive where the whole ensemble is better."""
        whole = self.standing.ensemble.score
        if whole is None or other.score is None:
            return None
        return whole - other.score if self.classifies else other.score - whole


def standing_at(moment: Moment, cache: Cache) -> Standing:
    """Raises Damaged."""
    return cache.get(("standing", moment), lambda: _standing(load(moment)))


def worth_at(moment: Moment, cache: Cache) -> Worth:
    """Raises Damaged."""
    return cache.get(("worth", moment), lambda: _worth(moment))


def _standing(predictions: Predictions) -> Standing:
    everyone = range(len(predictions.weights))
    return Standing(predictions.together(everyone), tuple(map(predictions.alone, everyone)))


def _worth(moment: Moment) -> Worth:
    predictions, everyone = load(moment), range(len(moment.names))
    # Summed afresh and not by subtraction, whose rounding would break ties between classes at random.
    without = (predictions.together([other for other in everyone if other != member]) for member in everyone)
    return Worth(
        moment,
        predictions.classifies,
        tuple(predictions.weights.tolist()),
        _standing(predictions),
        tuple(without),
        predictions.disagreement(),
        prune(predictions),
    )
