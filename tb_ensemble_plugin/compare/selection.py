"""The metric that the runs themselves select their best model by, and which way a metric is better."""

from __future__ import annotations

import itertools
import math
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from tb_ensemble_plugin.curves.experiment import Experiment
from tb_ensemble_plugin.curves.series import Series
from tb_ensemble_plugin.names.metrics import Goal, goal_of, is_vague
from tb_ensemble_plugin.names.tags import Split, parse_tag
from tb_ensemble_plugin.reading.losses import median_of, noise_of
from tb_ensemble_plugin.reading.statements import Statements

_RUNS_ASKED = 32
_DOMINATES = 2


class Selected(NamedTuple):
    metric: str
    split: Split
    goal: Goal | None
    stated_by: str


def series_spelled(tag: str, experiment: Experiment) -> Series | None:
    """A statement may spell a tag otherwise than the logs do: `val_acc` for `val_acc_epoch`, or just `f1`."""
    name = parse_tag(tag)
    exact = [one for one in experiment.series if one.tag == tag]
    alike = (
        one
        for one in experiment.by_metric.get(name.metric, ())
        if name.split in (None, one.split) or one.split == "test"
    )
    return min(exact or alike, key=lambda one: ("validation", "test", "train").index(one.split), default=None)


def selected_by(experiment: Experiment, stated: Statements) -> Selected | None:
    if stated.selection and (series := series_spelled(stated.selection.tag, experiment)):
        return Selected(series.metric, series.split, stated.selection.goal, stated.selection.stated_by)
    logged = [(one.tag, one.lead.trace.values.item(-1)) for one in experiment.finals if "best" in one.tag.lower()]
    peaks = {found for name, best in (*stated.best_scores, *logged) for found in _peaking_at(best, name, experiment)}
    return min(peaks) if len({one[:3] for one in peaks}) == 1 else None


def _peaking_at(best: float, stated_by: str, experiment: Experiment) -> Iterator[Selected]:
    """The held-out curves whose lowest or highest value is the run's stated best."""
    for series in (one for one in experiment.series if one.split != "train" and "best" not in one.tag.lower()):
        values = series.lead.trace.values
        low, high = (math.isclose(best, float(extreme.reduce(values)), rel_tol=1e-6) for extreme in (np.fmin, np.fmax))
        goal: Goal = "min" if low else "max"
        if low != high and (is_vague(series.metric) or goal_of(series.metric) in (None, goal)):
            yield Selected(series.metric, series.split, goal, stated_by)


def agreed(selections: Iterable[Selected | None]) -> Selected | None:
    """What those that state anything agree on."""
    stated = list(filter(None, selections))
    if len({one[:2] for one in stated}) != 1:
        return None
    goals = {one.goal for one in stated} - {None}
    return stated[0]._replace(goal=goals.pop() if len(goals) == 1 else None)


def way_of_the_curves(metric: str, experiments: Iterable[Experiment]) -> Goal | None:
    """Training improves a score, so the way that it moves from its first value is evidence of which way is better."""
    having = (one for experiment in experiments for one in experiment.by_metric.get(metric, ()) if not one.final_by)
    ways: Counter[Goal] = Counter()
    for series in itertools.islice(having, _RUNS_ASKED):
        values = series.lead.trace.values[np.isfinite(series.lead.trace.values)]
        if len(values) > 2:
            levels = [median_of(part) for part in np.array_split(values, min(len(values), 20))]
            fall, rise = levels[0] - min(levels), max(levels) - levels[0]
            if max(fall, rise) > max(_DOMINATES * min(fall, rise), 3 * noise_of(np.array(levels))):
                ways["min" if fall > rise else "max"] += 1
    return next((way for way, count in ways.items() if count > _DOMINATES * (ways.total() - count)), None)
