"""The leaderboard, as `tb-ensemble compare` gives it."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence

from tb_ensemble_plugin.analysis import Analysis
from tb_ensemble_plugin.analysis.ranking import Leaderboard
from tb_ensemble_plugin.compare.groups import by_epoch, by_step
from tb_ensemble_plugin.compare.standings import Standing, finite
from tb_ensemble_plugin.curves.model import Experiment
from tb_ensemble_plugin.curves.notes import notes_on
from tb_ensemble_plugin.wire.types import comparison as wire


def ranking_json(board: Leaderboard) -> wire.Ranking:
    return {"metric": board.metric, "split": board.split, "goal": board.goal, "goal_is_guess": board.goal_is_guess}


def standing_json(analysis: Analysis, board: Leaderboard, experiment: Experiment, standing: Standing) -> wire.Standing:
    checkpoint = None
    if standing.curve and standing.row is not None and (saved := analysis.checkpoints_of(experiment)):
        from tb_ensemble_plugin.compare.checkpoints import checkpoint_at

        checkpoint = checkpoint_at(standing.row, standing.curve, experiment, saved, board.is_default)
    return {
        "experiment": experiment.name,
        "best": standing.best,
        "best_epoch": standing.best_epoch,
        "best_step": standing.best_step,
        "basis": standing.curve.basis if standing.curve else None,
        "last": standing.last,
        "gap": standing.gap,
        "checkpoint": checkpoint,
    }


def finals_json(experiment: Experiment) -> dict[str, float | None]:
    return {tag: finite(curve.table.mean[0]) for tag, curve in experiment.final_results.items()}


def comparison(analysis: Analysis, board: Leaderboard) -> wire.Comparison:
    groups = _groups(analysis, board)
    group_of = {name: group["name"] for group in groups for name in group["experiments"]}
    rows = [_row(analysis, board, one, standing, group_of.get(one.name)) for one, standing in board.rows]
    notes = [f"{one.name}: {'; '.join(own)}" for one, _ in board.rows if (own := notes_on(one))]
    curves = (standing.curve for _, standing in board.rows if standing.curve)
    notes += dict.fromkeys(caveat.says for curve in curves if (caveat := curve.series[0].caveat))
    return {**ranking_json(board), "rows": rows, "groups": groups, "folded": _folded(rows, board), "notes": notes}


def _row(
    analysis: Analysis, board: Leaderboard, experiment: Experiment, standing: Standing, group: str | None
) -> wire.Row:
    model = analysis.model_of_experiment.get(experiment.name)
    return {
        **standing_json(analysis, board, experiment, standing),
        "epochs": experiment.epochs,
        "seconds": experiment.seconds,
        "members": len(model.members) if model else None,
        "params": model.params if model else None,
        "at_least": bool(model and model.at_least),
        "group": group,
        "hparams": dict(experiment.hparams),
        "final": finals_json(experiment),
    }


def _groups(analysis: Analysis, board: Leaderboard) -> list[wire.Group]:
    """Those of two or more."""
    members: defaultdict[str, list[tuple[Experiment, Standing]]] = defaultdict(list)
    for experiment, standing in sorted(board.rows, key=lambda row: row[0].name):
        if standing.curve:
            members[analysis.groups[experiment.name]].append((experiment, standing))
    return [_group(analysis, board, name, rows) for name, rows in members.items() if len(rows) > 1]


def _group(
    analysis: Analysis, board: Leaderboard, name: str, rows: Sequence[tuple[Experiment, Standing]]
) -> wire.Group:
    curves = [standing.curve for _, standing in rows if standing.curve]
    steps = by_step(curves, lambda: max(analysis.window_width(one, board.metric or "") for one, _ in rows))
    return {
        "name": name,
        "experiments": [experiment.name for experiment, _ in rows],
        "epochs": [{"epoch": at, "n": n, "mean": mean, "std": std} for at, n, mean, std in by_epoch(curves)],
        "steps": [{"step": at, "n": n, "mean": mean, "std": std} for at, n, mean, std in steps],
    }


def _folded(rows: Sequence[wire.Row], board: Leaderboard) -> list[wire.FoldedRow]:
    """One for each group, and for each experiment in none; best first."""
    members: defaultdict[str, list[wire.Row]] = defaultdict(list)
    for row in rows:
        members[row["group"] or row["experiment"]].append(row)
    sign = 1 if board.goal == "min" else -1
    folded = [_folded_row(name, own) for name, own in members.items()]
    return sorted(folded, key=lambda row: (row["best_mean"] is None, sign * (row["best_mean"] or 0)))


def _folded_row(name: str, rows: Sequence[wire.Row]) -> wire.FoldedRow:
    ranked = [row for row in rows if row["best"] is not None]
    best, epoch = _mean_and_std([r["best"] for r in ranked]), _mean_and_std([r["best_epoch"] for r in ranked])
    last, gap = _mean_and_std([r["last"] for r in ranked]), _mean_and_std([r["gap"] for r in ranked])
    sizes = {row["params"] for row in rows}
    return {
        "group": name,
        "n": len(ranked),
        "best_mean": best[0],
        "best_std": best[1],
        "best_epoch_mean": epoch[0],
        "best_epoch_std": epoch[1],
        "last_mean": last[0],
        "last_std": last[1],
        "gap_mean": gap[0],
        "gap_std": gap[1],
        "params": sizes.pop() if len(sizes) == 1 else None,
    }


def _mean_and_std(maybe: Sequence[float | None]) -> tuple[float | None, float | None]:
    values = [value for value in maybe if value is not None]
    if len(set(values)) < 2:  # Equal values have no spread at all, whatever their sum rounds to.
        return values[0] if values else None, 0.0 if len(values) > 1 else None
    mean = math.fsum(value / len(values) for value in values)
    return mean, finite(math.hypot(*(value - mean for value in values)) / math.sqrt(len(values) - 1))
