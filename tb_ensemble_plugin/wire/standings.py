"""The leaderboard, with what the tab draws beside each row."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from tb_ensemble_plugin.analysis import Analysis
from tb_ensemble_plugin.analysis.conclusion import conclusion
from tb_ensemble_plugin.analysis.groups import folding_of
from tb_ensemble_plugin.analysis.ranking import Leaderboard, leaderboard, paces_in, usual_metric
from tb_ensemble_plugin.analysis.sweeps import reruns_in, varying_hparams, varying_set_aside
from tb_ensemble_plugin.architecture.model import Iteration
from tb_ensemble_plugin.compare.metrics import split_for
from tb_ensemble_plugin.compare.standings import Standing, value_beside, why_unranked
from tb_ensemble_plugin.compare.where import Condition, satisfies
from tb_ensemble_plugin.curves.batches import extremes_of
from tb_ensemble_plugin.curves.curves import Curve
from tb_ensemble_plugin.curves.experiment import Experiment
from tb_ensemble_plugin.names.metrics import Goal, is_about_the_job, metric_rank
from tb_ensemble_plugin.names.tags import Split
from tb_ensemble_plugin.wire.columns import short_column
from tb_ensemble_plugin.wire.comparison import ranking_json, standing_json, sweeps_json
from tb_ensemble_plugin.wire.types import standings as wire

_SPARKLINE_POINTS = 32
_MOST_TESTED = 8


def _board(analysis: Analysis, metric: str | None, goal: Goal | None, split: Split | None) -> Leaderboard:
    """The page always names its metric, and is still told why the usual one ranks."""
    experiments = list(analysis.experiments.values())
    is_usual = metric == usual_metric(analysis, experiments).metric
    return leaderboard(analysis, experiments, None if is_usual else metric, goal, split)


def standings(
    analysis: Analysis, metric: str | None, goal: Goal | None, also: Sequence[str] = (), split: Split | None = None
) -> wire.Standings:
    board = _board(analysis, metric, goal, split)
    experiments = [experiment for experiment, _ in board.rows]
    splits = {name: split_for(name, experiments) for name in also if name != board.metric}
    paces, reruns = paces_in(analysis, board), reruns_in(board.rows)
    return wire.Standings(
        **ranking_json(board),
        rows=[_row(analysis, board, *row, splits, paces, reruns) for row in board.rows],
        caution=board.caution,
        also=splits,
        varying=varying_hparams(analysis, board.rows),
        set_aside=varying_set_aside(analysis, board.rows),
        **_found_in(analysis, board),
    )


def sweeps(
    analysis: Analysis, metric: str | None, goal: Goal | None, where: Sequence[Condition], split: Split | None = None
) -> wire.Sweeps:
    board = _board(analysis, metric, goal, split)
    return _found_in(
        analysis, replace(board, rows=tuple(row for row in board.rows if satisfies(row[0].hparams, where)))
    )


def _found_in(analysis: Analysis, board: Leaderboard) -> wire.Sweeps:
    said = conclusion(analysis, board, folding_of(analysis, board))
    return wire.Sweeps(sweeps=sweeps_json(analysis, board.rows), conclusion=said)


def _row(
    analysis: Analysis,
    board: Leaderboard,
    experiment: Experiment,
    standing: Standing,
    also: Mapping[str, Split],
    paces: Mapping[str, str],
    reruns: Mapping[str, str],
) -> wire.DrawnStanding:
    curve, model = standing.curve, analysis.model_of_experiment.get(experiment.name)
    values = np.zeros(0) if curve is None else curve.table.mean
    shape = values if len(values) <= _SPARKLINE_POINTS else values[extremes_of(values, _SPARKLINE_POINTS)]
    return wire.DrawnStanding(
        **standing_json(analysis, board, experiment, standing, paces),
        why_unranked=why_unranked(standing, board.metric, board.split),
        ends_nonfinite=standing.diverged,
        shape=short_column(shape, 4),
        also=_beside(analysis, experiment, standing, also),
        tested=_beside(analysis, experiment, standing, _tested(experiment)) if board.split != "test" else {},
        same_as=reruns.get(experiment.name),
        stages=list(_stages(curve, model.iterations)) if curve and model else [],
    )


def _tested(experiment: Experiment) -> dict[str, Split]:
    metrics = [name for name, split in experiment.splits_with_curves if split == "test" and not is_about_the_job(name)]
    return dict.fromkeys(sorted(metrics, key=metric_rank)[:_MOST_TESTED], "test")


def _beside(
    analysis: Analysis, experiment: Experiment, standing: Standing, wanted: Mapping[str, Split]
) -> dict[str, float]:
    having = ((name, split) for name, split in wanted.items() if name in experiment.by_metric)
    values = {name: value_beside(standing, analysis.curves(experiment, name).get(split)) for name, split in having}
    return {name: value for name, value in values.items() if value is not None}


def _stages(curve: Curve, iterations: Sequence[Iteration]) -> Iterator[wire.Stage]:
    after: float | None = -np.inf
    for iteration in iterations:
        # No later iteration marks the end of the last one.
        until = np.inf if iteration.last_step is None and iteration is iterations[-1] else iteration.last_step
        if iteration.decided and after is not None and until is not None:
            for row in np.flatnonzero((curve.steps > after) & (curve.steps <= until) & curve.sound)[-1:]:
                yield wire.Stage(
                    iteration=iteration.iteration, step=float(curve.steps[row]), value=float(curve.table.mean[row])
                )
        after = iteration.last_step
