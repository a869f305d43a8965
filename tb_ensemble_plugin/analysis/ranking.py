"""The leaderboard: which training is best by one metric."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from tb_ensemble_plugin.analysis.analysis import Analysis
from tb_ensemble_plugin.compare.metrics import default_metric, named_metric, note_on_siblings
from tb_ensemble_plugin.compare.pace import paces
from tb_ensemble_plugin.compare.percent import mixed_units
from tb_ensemble_plugin.compare.selection import agreed, series_spelled
from tb_ensemble_plugin.compare.standings import Standing, standing_by, value_beside
from tb_ensemble_plugin.curves.experiment import Experiment
from tb_ensemble_plugin.errors import NotFound
from tb_ensemble_plugin.logs.model import Problem
from tb_ensemble_plugin.names.metrics import Goal, goal_of, is_about_the_job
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
    why: str | None = None
    """Why this metric ranks, where the user did not choose it."""

    @property
    def caution(self) -> str | None:
        """What the usual metric leaves out."""
        experiments = [experiment for experiment, _ in self.rows]
        return note_on_siblings(self.metric, self.split, experiments) if self.metric and self.is_default else None


class Usual(NamedTuple):
    metric: str | None
    split: Split
    problems: tuple[Problem, ...] = ()
    why: str | None = None


def ranked(experiments: Sequence[Experiment]) -> list[Experiment]:
    """The parts of a search stay out."""
    return [one for one in experiments if one.parent is None and (one.series or one.finals)]


def usual_metric(analysis: Analysis, experiments: Sequence[Experiment]) -> Usual:
    """The one that the settings name, or that the runs select by, or else the default."""
    experiments = ranked(experiments)
    return analysis.own_cache.get(("usual metric", *experiments), partial(_usual_metric, analysis, experiments))


def _usual_metric(analysis: Analysis, experiments: Sequence[Experiment]) -> Usual:
    wanted = analysis.settings.metric
    problems: tuple[Problem, ...] = ()
    try:
        if wanted and experiments:
            return Usual(*named_metric(wanted, experiments), why=f"{FILE_NAME} names it")
    except NotFound as error:
        problems = (Problem(FILE_NAME, f"its metric is ignored: {error}"),)
    metric, split = analysis.cache.get(("default metric", *experiments), partial(default_metric, experiments))
    selections = list(filter(None, map(analysis.selected, experiments)))
    if stated := agreed(selections):
        having = sum(stated[:2] in one.splits_with_curves for one in experiments)
        rivals = sum((metric, split) in one.splits_with_curves for one in experiments)
        if 2 * having > rivals and (stated.split != "train" or split == "train"):
            return Usual(
                stated.metric, stated.split, problems, f"the runs select their best model by it ({stated.stated_by})"
            )
    why = "nothing was held out" if split == "train" else "it is the most telling held-out score that most runs have"
    if selections and not stated:
        why = f"the runs select by different metrics, and {why}"
    return Usual(metric, split, problems, metric and why)


def leaderboard(
    analysis: Analysis,
    experiments: Sequence[Experiment],
    wanted: str | None = None,
    goal: Goal | None = None,
    on_split: Split | None = None,
) -> Leaderboard:
    """Raises NotFound if no experiment has the metric that is wanted, and ValueError for an unknown goal."""
    if goal not in (None, "min", "max"):
        raise ValueError(f"goal must be 'min' or 'max', not {goal!r}")
    experiments = ranked(experiments)
    usual = usual_metric(analysis, experiments)
    metric, split = usual[:2] if wanted is None or wanted == usual.metric else named_metric(wanted, experiments)
    split = on_split or split
    known, is_sure = (goal, True) if goal else analysis.goal_and_certainty(metric or "")
    goal, problems = known or "min", usual.problems
    if analysis.stated_goals.get(metric or "", goal) != goal:
        other = "lower" if goal == "max" else "higher"
        problems += (Problem(metric or "", f"the runs state that {other} is better; your setting is followed"),)
    by = (metric or "", split, goal)
    rows = analysis.own_cache.get(("rows", *by, *experiments), partial(_best_first, analysis, experiments, *by))
    problems += mixed_units(metric or "", {one.name: standing.best for one, standing in rows})
    is_usual = (metric, split) == usual[:2]
    why = usual.why if is_usual and wanted is None else None
    return Leaderboard(metric, split, goal, metric is not None and not is_sure, is_usual, rows, problems, why)


def _best_first(
    analysis: Analysis, experiments: Sequence[Experiment], metric: str, split: Split, goal: Goal
) -> tuple[tuple[Experiment, Standing], ...]:
    rows = [(one, _standing(analysis, one, metric, split, goal)) for one in experiments]
    sign = 1 if goal == "min" else -1
    return tuple(sorted(rows, key=lambda row: math.inf if row[1].best is None else sign * row[1].best))


def paces_in(analysis: Analysis, board: Leaderboard) -> dict[str, str]:
    """By running experiment, how it stands against the finished ones."""
    rows = [(one.name, own.curve, analysis.status(one)[0]) for one, own in board.rows if own.curve]
    running = {name: curve for name, curve, status in rows if status == "running"}
    finished = [curve for _, curve, status in rows if status in ("finished", None)]
    if board.goal_is_guess or not (running and finished):
        return {}
    found = paces(list(running.values()), finished, board.goal)
    return {name: str(pace) for name, pace in zip(running, found, strict=True) if pace}


def best_checkpoint(analysis: Analysis, board: Leaderboard, experiment: Experiment, standing: Standing) -> str | None:
    if standing.curve is None or standing.row is None or not (saved := analysis.checkpoints_of(experiment)):
        return None
    from tb_ensemble_plugin.analysis.saved import position_of
    from tb_ensemble_plugin.compare.checkpoints import checkpoint_at

    def score_at(tag: str) -> float | None:
        series = series_spelled(tag, experiment)
        if series is None or series.split == "train" or not goal_of(series.metric):
            return None
        return value_beside(standing, analysis.ranking_curves(experiment, series.metric).get(series.split))

    inside = partial(position_of, producer=experiment.producer, cache=analysis.cache)
    is_chosen = partial(_is_the_runs_choice, analysis, board, experiment, standing)
    return checkpoint_at(standing.row, standing.curve, experiment, saved, inside, is_chosen, score_at)


def _is_the_runs_choice(analysis: Analysis, board: Leaderboard, experiment: Experiment, standing: Standing) -> bool:
    """Whether its `best` file is of this evaluation. Where it does not say how it chose, every score must agree."""
    selected, selection = analysis.selected(experiment), analysis.statements(experiment).selection
    scores = [pair for pair in experiment.splits_with_curves if pair[1] == board.split and goal_of(pair[0])]
    if board.split == "train" and any(split != "train" for _, split in experiment.splits_with_curves):
        return False
    for metric, split in [selected[:2]] if selected else scores:
        own = _standing(analysis, experiment, metric, split, analysis.goal_of(metric) or "min")
        if value_beside(standing, own.curve) != own.best:
            return False
    terms = [(series_spelled(tag, experiment), weight) for tag, weight in (selection.terms if selection else ())]
    curves = [(analysis.ranking_curves(experiment, one.metric)[one.split], weight) for one, weight in terms if one]
    if len({len(curve.table) for curve, _ in curves}) != 1:
        return True
    return int(np.argmax(np.nansum([curve.table.mean * weight for curve, weight in curves], axis=0))) == standing.row


def scores_at_best(analysis: Analysis, experiment: Experiment, standing: Standing) -> dict[str, float]:
    """By tag, each held-out score of the evaluation that was best."""
    curve, row, found = standing.curve, standing.row, {}
    if curve is None or row is None or curve.basis != "evaluation":
        return {}
    lead = curve.series[0].lead.trace
    is_plain = len(curve.series) == len(curve.series[0].logged) == 1 and len(lead) == len(curve.table)
    for series in experiment.series:
        if (
            series.split != "train"
            and (series.metric, series.split) in experiment.splits_with_curves
            and not is_about_the_job(series.metric)
        ):
            # Most are logged together, which spares a sweep the making of all its curves.
            own = (
                series.logged[0][1].logged_beside(series.logged[0][0], lead)
                if is_plain and len(series.logged) == 1
                else None
            )
            value = (
                own.item(row)
                if own is not None
                else value_beside(standing, analysis.ranking_curves(experiment, series.metric).get(series.split))
            )
            if value is not None and math.isfinite(value) and (own is not None or series.name.pace != "batch"):
                found[series.tag] = value
    return found


def _standing(analysis: Analysis, experiment: Experiment, metric: str, split: Split, goal: Goal) -> Standing:
    curves = analysis.ranking_curves(experiment, metric)
    return analysis.cache.get(("standing", *curves.values(), split, goal), partial(standing_by, curves, split, goal))
