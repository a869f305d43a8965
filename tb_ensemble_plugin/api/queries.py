"""The public questions, put to an analysis. The command, the API and the routes all ask them here.

Each imports what it alone needs, since a short command spends most of its time on imports.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from tb_ensemble_plugin.analysis import Analysis
from tb_ensemble_plugin.api.results import (
    EnsembleResult,
    ExplanationResult,
    PhasesResult,
    Results,
    Scalars,
    SeriesResult,
    SeriesResults,
)
from tb_ensemble_plugin.api.runs import RunChoice, shown_names
from tb_ensemble_plugin.compare.hparams import varying
from tb_ensemble_plugin.compare.standings import why_unranked
from tb_ensemble_plugin.compare.where import Condition, satisfies
from tb_ensemble_plugin.errors import NotFound
from tb_ensemble_plugin.export.scalars import Logged
from tb_ensemble_plugin.logs.model import Points, Problem
from tb_ensemble_plugin.names.metrics import Goal
from tb_ensemble_plugin.settings import Globs, matches

if TYPE_CHECKING:
    from tb_ensemble_plugin.analysis.gate import Check
    from tb_ensemble_plugin.api.comparison import Comparison


def ensembles(analysis: Analysis, run: Globs = None, iteration: int | None = None) -> Results[EnsembleResult]:
    runs, (found, problems) = RunChoice(analysis, run), analysis.ensembles_at(iteration)
    asked = (name for one in found for name in one.other_files if runs.is_named(name))
    found += [analysis.ensemble(name) for name in asked]
    items = [EnsembleResult(ensemble) for ensemble in found if runs.has_run(ensemble.run)]
    unmatched = runs.unmatched(ensemble.run for ensemble in found)
    return Results(
        "ensembles", items, EnsembleResult._columns, [*analysis.file_problems, *problems, *unmatched], analysis.title
    )


def epochs(analysis: Analysis, tag: str | None = None, run: Globs = None) -> Results[SeriesResult]:
    runs = RunChoice(analysis, run)
    chosen = [
        series
        for experiment in analysis.experiments.values()
        for series in experiment.listed
        if (tag is None or matches(tag, series.tag)) and runs.has_series(series, experiment)
    ]
    items = [SeriesResult(series) for series in chosen]
    return SeriesResults(
        "series",
        items,
        SeriesResult._columns,
        _curve_problems(analysis, runs, (one.run for one in chosen)),
        analysis.title,
    )


def compare(
    analysis: Analysis,
    metric: str | None = None,
    run: Globs = None,
    goal: Goal | None = None,
    fold: bool = False,
    group_by: str | Iterable[str] | None = None,
    where: Sequence[Condition] = (),
    with_curves: bool = True,
) -> Comparison:
    """Raises NotFound for a metric or hyperparameter that no run has, and ValueError for an unknown goal.

    A table does not show the groups' mean curves, and so can do without them.
    """
    from tb_ensemble_plugin.analysis.ranking import leaderboard
    from tb_ensemble_plugin.api.comparison import Comparison
    from tb_ensemble_plugin.wire.comparison import comparison

    runs = RunChoice(analysis, run)
    chosen = [experiment for experiment in analysis.experiments.values() if runs.has_experiment(experiment)]
    logged = {name for experiment in chosen for name in experiment.hparams} if group_by or where else set()
    given = [group_by] if isinstance(group_by, str) else group_by or ()
    names = [name.strip() for text in given for name in ([text] if text in logged else text.split(","))]
    if chosen and (unknown := [name for name in (*names, *(one.name for one in where)) if name not in logged]):
        listed = (
            ", ".join((varying([one.hparams for one in chosen], analysis.set_aside) or sorted(logged))[:30]) or "none"
        )
        raise NotFound(f"no run has the hyperparameter {unknown[0]!r}; there are: {listed}")
    board = leaderboard(analysis, chosen, metric, goal)
    # The metric is chosen before the conditions apply, as in the tab.
    board = replace(board, rows=tuple(row for row in board.rows if not where or satisfies(row[0].hparams, where)))
    problems = [*_curve_problems(analysis, runs), *board.problems]
    if board.goal_is_guess:
        way = "lower" if board.goal == "min" else "higher"
        guess = f"nothing states whether lower or higher is better; {way} is assumed (see --goal)"
        problems.append(Problem(board.metric or "", guess))
    for experiment, standing in board.rows:
        problems += experiment.hparams_problems
        if why := why_unranked(standing, board.metric, board.split):
            problems.append(Problem(experiment.name, f"is not ranked: {why}"))
    return Comparison(comparison(analysis, board, names, with_curves), fold, problems, shown_names(analysis))


def rehearse_ranking(metric: str | None, goal: Goal | None, part: Analysis) -> None:
    """Works out what `compare` needs of each run by itself."""
    from tb_ensemble_plugin.analysis.ranking import leaderboard

    for experiment, _ in leaderboard(part, list(part.experiments.values()), metric, goal).rows:
        part.status(experiment)


def check(
    new: Analysis, baseline: Analysis, metric: str | None, tolerance: float | None, goal: Goal | None, run: Globs
) -> tuple[Check, list[Problem], list[Problem]]:
    """Also returns the problems of each side."""
    from tb_ensemble_plugin.analysis.gate import checked
    from tb_ensemble_plugin.analysis.ranking import leaderboard

    own, others = RunChoice(new, run), RunChoice(baseline, run)
    old = leaderboard(baseline, list(filter(others.has_experiment, baseline.experiments.values())), metric, goal)
    found = checked(new, list(filter(own.has_experiment, new.experiments.values())), baseline, old, tolerance)
    return found, _curve_problems(new, own), [*_curve_problems(baseline, others), *old.problems]


def explain(analysis: Analysis, run: Globs = None) -> Results[ExplanationResult]:
    from tb_ensemble_plugin.wire.explanation import explanation

    runs = RunChoice(analysis, run)
    chosen = [one for one in analysis.experiments.values() if (one.series or one.finals) and runs.has_experiment(one)]
    items = [ExplanationResult(explanation(analysis, experiment)) for experiment in chosen]
    return Results("experiments", items, ExplanationResult._columns, _curve_problems(analysis, runs), analysis.title)


def scalars(analysis: Analysis, tag: str | None = None, run: Globs = None) -> Scalars:
    runs, logged = RunChoice(analysis, run), []
    for name, folder in sorted(analysis.snapshot.folders.items()):
        by_tag: dict[str, list[Points]] = {}
        for log in folder.logs if runs.has_run(name) else ():
            for own, points in log.scalars.items():
                undated = None if log.has_dates else replace(points, wall_times=np.full(len(points.steps), np.nan))
                by_tag.setdefault(own, []).append(undated or points)
        logged += [Logged(name, own, files) for own, files in by_tag.items() if tag is None or matches(tag, own)]
    return Scalars(logged, [*analysis.file_problems, *runs.unmatched()])


def optimizers(analysis: Analysis, run: Globs = None) -> Results[PhasesResult]:
    from tb_ensemble_plugin.analysis.optimizers import stated_optimizers

    runs, (found, problems) = RunChoice(analysis, run), analysis.phases
    items = [PhasesResult(one) for one in found if runs.has_run(one.run)]
    items += map(PhasesResult, stated_optimizers(analysis, runs.has_run))
    return Results(
        "runs", items, PhasesResult._columns, [*analysis.file_problems, *problems, *runs.unmatched()], analysis.title
    )


def _curve_problems(analysis: Analysis, runs: RunChoice, found: Iterable[str] = ()) -> list[Problem]:
    others = {
        problem
        for experiment in analysis.experiments.values()
        if not runs.has_experiment(experiment)
        for problem in experiment.problems
    }
    own = (problem for problem in analysis.curve_problems if problem not in others)
    return [*analysis.file_problems, *own, *runs.unmatched(found)]
