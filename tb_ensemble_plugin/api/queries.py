"""The public questions, put to an analysis. The command, the API and the routes all ask them here."""

from __future__ import annotations

from collections.abc import Sequence

from tb_ensemble_plugin.analysis import Analysis
from tb_ensemble_plugin.api.results import (
    Comparison,
    EnsembleResult,
    MembersResult,
    PhasesResult,
    Results,
    SeriesResult,
)
from tb_ensemble_plugin.compare.leaderboard import leaderboard
from tb_ensemble_plugin.curves.model import Experiment
from tb_ensemble_plugin.curves.names import Goal
from tb_ensemble_plugin.curves.settings import matches
from tb_ensemble_plugin.logs.model import Problem
from tb_ensemble_plugin.predictions.files.finding import PredictionFiles
from tb_ensemble_plugin.predictions.progress import Progress


def ensembles(analysis: Analysis, run: str | None = None, iteration: int | None = None) -> Results[EnsembleResult]:
    found, problems = analysis.ensembles_at(iteration)
    items = [EnsembleResult(ensemble) for ensemble in found if _is_named(analysis, run, ensemble.run)]
    return Results("ensembles", items, EnsembleResult._columns, [*analysis.file_problems, *problems])


def epochs(analysis: Analysis, tag: str | None = None, run: str | None = None) -> Results[SeriesResult]:
    chosen = [
        series
        for experiment in analysis.experiments.values()
        for series in experiment.listed
        if (run is None or matches(run, series.run, experiment.name)) and (tag is None or matches(tag, series.tag))
    ]
    items = [SeriesResult(series) for series in chosen]
    return Results("series", items, SeriesResult._columns, _curve_problems(analysis, run))


def compare(
    analysis: Analysis, metric: str | None = None, run: str | None = None, goal: Goal | None = None, fold: bool = False
) -> Comparison:
    """Raises NotFound for a metric that no run has, and ValueError for a goal that is neither min nor max."""
    if goal not in (None, "min", "max"):
        raise ValueError(f"goal must be 'min' or 'max', not {goal!r}")
    chosen = [experiment for experiment in analysis.experiments.values() if _is_chosen(experiment, run)]
    return Comparison(
        leaderboard(chosen, analysis.model_of_experiment, metric, goal), fold, _curve_problems(analysis, run)
    )


def members(
    analysis: Analysis,
    run: str | None = None,
    files: PredictionFiles | None = None,
    metric: str | None = None,
    globs: Sequence[str] = (),
    progress: Progress | None = None,
) -> Results[MembersResult]:
    """Raises ValueError for an unknown metric."""
    from tb_ensemble_plugin.wire.worth import latest_worth

    ensembles, found = analysis.saved_predictions(files) if files else analysis.predictions
    named = [one for one in ensembles if _is_named(analysis, run, one.name, *(track.run for track in one.tracks))]
    documents, problems = latest_worth(analysis, named, metric, globs, progress)
    items = [MembersResult(document) for document in documents]
    return Results("ensembles", items, MembersResult._columns, [*analysis.file_problems, *found, *problems])


def optimizers(analysis: Analysis, run: str | None = None) -> Results[PhasesResult]:
    runs, problems = analysis.phases
    items = [PhasesResult(one) for one in runs if _is_named(analysis, run, one.run)]
    return Results("runs", items, PhasesResult._columns, [*analysis.file_problems, *problems])


def _is_named(analysis: Analysis, glob: str | None, *runs: str) -> bool:
    return glob is None or matches(glob, *runs, *(analysis.experiment_name(run) for run in runs))


def _is_chosen(experiment: Experiment, run: str | None) -> bool:
    return run is None or matches(run, experiment.name, *(folder.name for folder in experiment.folders))


def _curve_problems(analysis: Analysis, run: str | None) -> list[Problem]:
    others = {
        problem
        for experiment in analysis.experiments.values()
        if not _is_chosen(experiment, run)
        for problem in experiment.problems
    }
    return [*analysis.file_problems, *(problem for problem in analysis.curve_problems if problem not in others)]
