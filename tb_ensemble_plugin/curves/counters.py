"""Scalars that only rise, such as the tokens seen so far, and so can stand in for the step."""

from __future__ import annotations

import math
import operator
import re
from typing import NamedTuple

import numpy as np

from tb_ensemble_plugin.curves.experiment import Experiment
from tb_ensemble_plugin.curves.series import Series
from tb_ensemble_plugin.patterns import regex
from tb_ensemble_plugin.reading.trace import Floats, Values, falls_in

_FIRST_POINTS = 64
_SPEED = regex(r"per_sec(ond)?$|/s(ec)?$|(^|[/_])[fs]ps$", re.IGNORECASE)


class Counter(NamedTuple):
    steps: Floats
    """The training's, ascending."""
    values: Floats

    def at(self, steps: Floats) -> Floats:
        """On the line between the two nearest points, and the first or last value beyond them."""
        return np.asarray(np.interp(steps, self.steps, self.values), np.float64)

    def known_at(self, steps: Floats) -> Floats:
        """NaN where it was not logged yet, or no longer. An evaluation often has the step after its last batch."""
        return np.where((steps >= self.steps[0] - 1) & (steps <= self.steps[-1] + 1), self.at(steps), np.nan)


def counter_of(experiment: Experiment, metric: str) -> Counter | None:
    """None if the experiment lacks the metric, or if that ever falls or never rises."""
    candidates = [one for one in experiment.by_metric.get(metric, ()) if _may_rise(one)]
    # A speed may rise all the while that a job warms up, and counts nothing.
    if not candidates or _SPEED.search(metric):
        return None
    # A count of validation's own examples says less about how far the training is.
    rank = max(candidates, key=lambda one: (one.split == "train", len(one.lead.trace))).lead
    steps, values = rank.training_steps(slice(None)), rank.trace.values.astype(np.float64)
    if len(values) < 2 or not (_never_falls(values) and _never_falls(steps) and values[0] < values[-1]):
        return None
    is_last = np.append(steps[1:] != steps[:-1], True)
    return Counter(steps[is_last], values[is_last])


def _may_rise(series: Series) -> bool:
    """Most scalars fall early on, which shows without the cost of joining their files and placing them in epochs."""
    tag, training = series.logged[0]
    for stage in training.stages:
        first = stage.timeline.pieces(tag)[0].values[:_FIRST_POINTS].tolist() if stage.count(tag) else [0]
        if not (all(map(operator.le, first, first[1:])) and -math.inf < first[0] <= first[-1] < math.inf):
            return False
    return True


def _never_falls(values: Values) -> bool:
    return not len(falls_in(values)) and bool(np.isfinite(values).all())
