"""The leaderboard: which training is best by one metric."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from tb_ensemble_plugin.analysis.analysis import Analysis
from tb_ensemble_plugin.compare.metrics import default_metric, named_metric, note_on_siblings
from tb_ensemble_plugin.compare.standings import Standing, standing_by
from tb_ensemble_plugin.curves.experiment import Experiment
from tb_ensemble_plugin.errors import NotFound
from tb_ensemble_plugin.logs.model import Problem
from tb_ensemble_plugin.names.metrics import Goal, is_of_a_player
from tb_ensemble_plugin.names.tags import Split
from tb_ensemble_plugin.settings_file import FILE_NAME


@dataclass(frozen=True)
class Leaderboard:
    metric: str | None
    split: Split
    goal: Goal
    goal_is_guess: bool
    is_default: bool
    """Whether nobody chose another metric than the usual one."""
    rows: tuple[tuple[Experiment, Standing], ...]
    """Best first."""
    problems: tuple[Problem, ...] = ()

    @property
    def caution(self) -> str | None:
        """What the usual metric leaves out."""
        experiments = [experiment for experiment, _ in self.rows]
        return note_on_siblings(self.metric, self.split, experiments) if self.metric and self.is_default else None


class Usual(NamedTuple):
    metric: str | None
    split: Split
    problems: tuple[Problem, ...] = ()


def ranked(experiments: Sequence[Experiment]) -> list[Experiment]:
    """The parts of a search stay out."""
    return [one for one in experiments if one.parent is None and (one.series or one.finals)]


def usual_metric(analysis: Analysis, experiments: Sequence[Experiment]) -> Usual:
    """The one that the settings name, or else the default."""
    experiments, wanted = ranked(experiments), analysis.settings.metric
    problems: tuple[Problem, ...] = ()
    try:
        if wanted and experiments:
            return Usual(*named_metric(wanted, experiments))
    except NotFound as error:
        problems = (Problem(FILE_NAME, f"its metric is ignored: {error}"),)
    return Usual(*analysis.cache.get(("default metric", *experiments), partial(default_metric, experiments)), problems)


def leaderboard(
    analysis: Analysis, experiments: Sequence[Experiment], wanted: str | None = None, goal: Goal | None = None
) -> Leaderboard:
    """Raises NotFound if no experiment has the metric that is wanted."""
    experiments = ranked(experiments)
    usual = usual_metric(analysis, experiments)
    metric, split = usual[:2] if wanted is None or wanted == usual.metric else named_metric(wanted, experiments)
    is_chosen = bool(goal or analysis.goal_set_for(metric or ""))
    known = goal or analysis.goal_of(metric or "")
    goal = known or "min"
    rows = [(one, _standing(analysis, one, metric or "", split, goal)) for one in experiments]
    sign = 1 if goal == "min" else -1
    rows.sort(key=lambda row: math.inf if row[1].best is None else sign * row[1].best)
    is_guess = metric is not None and (known is None or (not is_chosen and is_of_a_player(metric)))
    return Leaderboard(metric, split, goal, is_guess, (metric, split) == usual[:2], tuple(rows), usual.problems)


def _standing(analysis: Analysis, experiment: Experiment, metric: str, split: Split, goal: Goal) -> Standing:
    curves = analysis.curves(experiment, metric)
    return analysis.cache.get(("standing", *curves.values(), split, goal), partial(standing_by, curves, split, goal))
