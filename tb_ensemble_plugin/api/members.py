"""The questions about members' predictions."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from tb_ensemble_plugin.analysis import Analysis
from tb_ensemble_plugin.analysis.members import HARDEST_SHOWN, Choices, applied, latest_worth
from tb_ensemble_plugin.api.blend import BlendResult
from tb_ensemble_plugin.api.results import MembersResult, Results
from tb_ensemble_plugin.api.runs import RunChoice
from tb_ensemble_plugin.errors import NotFound
from tb_ensemble_plugin.logs.model import Problem
from tb_ensemble_plugin.predictions.files.finding import PredictionFiles
from tb_ensemble_plugin.predictions.loaded import Damaged
from tb_ensemble_plugin.predictions.methods import check_method
from tb_ensemble_plugin.predictions.metrics import OwnMetric, check_name
from tb_ensemble_plugin.predictions.moments import matching_candidates, moments_of
from tb_ensemble_plugin.predictions.progress import Progress, silent
from tb_ensemble_plugin.predictions.saved import overridden
from tb_ensemble_plugin.predictions.sources import EnsemblePredictions
from tb_ensemble_plugin.settings import Globs, matches


@dataclass(frozen=True)
class Inputs:
    """Paths, globs, arrays or data frames. With no `predictions`, they are those that the logdir has."""

    predictions: Any = None
    labels: Any = None
    own_output: Any = None
    folds: Any = None
    apply: Any = None
    like: Any = None
    score_on: Mapping[str, tuple[Any, Any]] = field(default_factory=dict)


def choices_of(metric: str | OwnMetric | None, method: str | None, member: str | Iterable[str] | None) -> Choices:
    """Raises ValueError for an unknown metric or method."""
    check_name(metric)
    check_method(method)
    return Choices(metric, method, (member,) if isinstance(member, str) else tuple(member or ()))


def members(
    analysis: Analysis,
    run: Globs = None,
    inputs: Inputs | None = None,
    choices: Choices | None = None,
    hardest: int | None = None,
    progress: Progress | None = None,
) -> Results[MembersResult]:
    ensembles, problems = _ensembles(analysis, run, inputs or Inputs(), with_the_rest=False)
    choices = replace(choices or Choices(), hardest=HARDEST_SHOWN if hardest is None else hardest)
    documents, unscored = latest_worth(analysis, ensembles, choices, progress or silent)
    items = [MembersResult(document, lists_examples=hardest is not None) for document in documents]
    columns = MembersResult._columns if hardest is None else MembersResult._of_examples
    return Results("ensembles", items, columns, [*analysis.file_problems, *problems, *unscored], analysis.title)


def blend(
    analysis: Analysis,
    run: Globs,
    inputs: Inputs,
    choices: Choices,
    classes: bool,
    out_of_fold: bool,
    progress: Progress | None = None,
) -> BlendResult:
    """Raises NotFound with the reason if there is nothing to write."""
    ensembles, problems = _ensembles(analysis, run, inputs, with_the_rest=inputs.apply is None and not out_of_fold)
    saved, progress = [one for one in ensembles if one.saved], progress or silent
    # A submission that silently lacks the members of one mistyped glob is worse than none.
    if problems and (not saved or inputs.predictions is not None):
        raise Damaged(*problems)
    if not saved:
        raise NotFound("no saved predictions were found; give --predictions and --labels")
    if len(saved) > 1:
        raise NotFound(f"choose one ensemble with --run, from: {', '.join(repr(one.name) for one in saved[:20])}")
    chosen = matching_candidates(saved[0], choices.members, analysis.cache, progress) if choices.members else None
    if missed := [glob for glob in choices.members if not matches(glob, *chosen or ())]:
        raise NotFound(f"no member matches {missed[0]!r}")
    return BlendResult(applied(analysis, moments_of(saved[0], chosen)[-1], choices, classes, out_of_fold, progress))


def _ensembles(
    analysis: Analysis, run: Globs, inputs: Inputs, with_the_rest: bool
) -> tuple[list[EnsemblePredictions], list[Problem]]:
    files, runs = PredictionFiles.of(inputs.predictions, inputs.labels, inputs.own_output), RunChoice(analysis, run)
    everything, found = analysis.saved_predictions(files, with_the_rest) if files else analysis.predictions
    sets = {name: other for name, pair in inputs.score_on.items() if (other := PredictionFiles.of(*pair))}
    ensembles, problems = [], [*found, *runs.unmatched(one.name for one in everything)]
    for one in everything:
        if not runs.has_run(one.name, *(track.run for track in one.tracks)):
            continue
        if not one.saved and (sets or inputs.folds is not None):
            problems.append(Problem(one.name, "was logged by the Writer, and folds and other sets need saved files"))
            continue
        try:
            saved = one.saved and overridden(analysis.finder, one.saved, inputs.folds, inputs.apply, inputs.like, sets)
            ensembles.append(replace(one, saved=saved))
        except Damaged as damage:
            problems += damage.problems
    return ensembles, problems
