"""The leaderboard, as `tb-ensemble compare` gives it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from tb_ensemble_plugin.analysis import Analysis
from tb_ensemble_plugin.analysis.conclusion import conclusion
from tb_ensemble_plugin.analysis.groups import folding_of, groups_in, noise_of_the_best
from tb_ensemble_plugin.analysis.ranking import Leaderboard, best_checkpoint, paces_in, scores_at_best
from tb_ensemble_plugin.analysis.sweeps import Rows, note_on_reruns, sweeps_in, varying_hparams, varying_set_aside
from tb_ensemble_plugin.compare.standings import Standing, finite
from tb_ensemble_plugin.curves.experiment import Experiment
from tb_ensemble_plugin.curves.notes import notes_on
from tb_ensemble_plugin.record import Named
from tb_ensemble_plugin.wire.types import comparison as wire


def ranking_json(board: Leaderboard) -> wire.Ranking:
    return wire.Ranking(
        metric=board.metric, split=board.split, goal=board.goal, goal_is_guess=board.goal_is_guess, why=board.why
    )


def standing_json(
    analysis: Analysis, board: Leaderboard, experiment: Experiment, standing: Standing, paces: Mapping[str, str]
) -> wire.Standing:
    return wire.Standing(
        experiment=experiment.name,
        best=standing.best,
        best_epoch=standing.best_epoch,
        logged_epoch=standing.logged_epoch,
        best_step=standing.best_step,
        basis=standing.curve.basis if standing.curve else None,
        last=standing.last,
        gap=standing.gap,
        checkpoint=best_checkpoint(analysis, board, experiment, standing),
        behind=paces.get(experiment.name),
    )


def status_json(analysis: Analysis, experiment: Experiment) -> dict[str, Any]:
    status, done = analysis.status(experiment)
    return {"status": status, "progress": None if done is None else str(done)}


def finals_json(experiment: Experiment) -> dict[str, float | None]:
    return {tag: finite(curve.table.mean[0]) for tag, curve in experiment.final_results.items()}


def comparison(analysis: Analysis, board: Leaderboard, group_by: Sequence[str], with_curves: bool) -> wire.Comparison:
    folding, paces = folding_of(analysis, board, group_by), paces_in(analysis, board)
    groups, noise = groups_in(analysis, board, folding, with_curves), noise_of_the_best(folding)
    group_of = {name: group.name for group in groups for name in group.experiments}
    rows = [_row(analysis, board, one, standing, group_of.get(one.name), paces) for one, standing in board.rows]
    notes = [f"{one.name}: {'; '.join(own)}" for one, _ in board.rows if (own := notes_on(one))]
    curves = (standing.curve for _, standing in board.rows if standing.curve)
    notes += dict.fromkeys(caveat.says for curve in curves if (caveat := curve.series[0].caveat))
    notes += filter(None, [board.caution, note_on_reruns(board.rows) if noise else None])
    return wire.Comparison(
        **ranking_json(board),
        conclusion=conclusion(analysis, board, folding),
        rows=rows,
        groups=groups,
        folded=folding.rows,
        varying=varying_hparams(analysis, board.rows),
        set_aside=Named(varying_set_aside(analysis, board.rows)),
        noise=noise,
        sweeps=sweeps_json(analysis, board.rows),
        notes=notes,
    )


def _row(
    analysis: Analysis,
    board: Leaderboard,
    experiment: Experiment,
    standing: Standing,
    group: str | None,
    paces: Mapping[str, str],
) -> wire.Row:
    model = analysis.model_of_experiment.get(experiment.name)
    stated = analysis.statements(experiment)
    return wire.Row(
        **standing_json(analysis, board, experiment, standing, paces),
        epochs=experiment.epochs,
        seconds=experiment.seconds,
        members=len(model.members) if model else None,
        params=model.params if model else None,
        multiply_adds=model.multiply_adds if model else None,
        leaves=model.leaves if model else None,
        at_least=bool(model and model.at_least),
        group=group,
        **status_json(analysis, experiment),
        planned_epochs=stated.planned_epochs,
        planned_steps=stated.planned_steps,
        at_best=Named(scores_at_best(analysis, experiment, standing)),
        hparams=Named(experiment.hparams),
        final=Named(finals_json(experiment)),
    )


def sweeps_json(analysis: Analysis, rows: Rows) -> list[wire.Sweep]:
    return [
        wire.Sweep(
            experiments=list(experiments),
            effects=[
                wire.Effect(names=list(one.names), share=one.share, p=one.p, clear=one.is_clear)
                for one in found.effects
            ],
            seed_noise=found.noise,
            notes=list(found.notes),
        )
        for experiments, found in sweeps_in(analysis, rows)
    ]
