"""The leaderboard, as `tb-ensemble compare` gives it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence

from tb_ensemble_plugin.analysis import Analysis
from tb_ensemble_plugin.analysis.ranking import Leaderboard
from tb_ensemble_plugin.analysis.sweeps import Rows, sweeps_in, varying_hparams
from tb_ensemble_plugin.compare.groups import by_epoch, by_step, mean_and_std
from tb_ensemble_plugin.compare.noise import difference_of
from tb_ensemble_plugin.compare.repeats import fold_of, groups_by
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
        "logged_epoch": standing.logged_epoch,
        "best_step": standing.best_step,
        "basis": standing.curve.basis if standing.curve else None,
        "last": standing.last,
        "gap": standing.gap,
        "checkpoint": checkpoint,
    }


def finals_json(experiment: Experiment) -> dict[str, float | None]:
    return {tag: finite(curve.table.mean[0]) for tag, curve in experiment.final_results.items()}


def comparison(analysis: Analysis, board: Leaderboard, group_by: Sequence[str] = ()) -> wire.Comparison:
    """Without `group_by`, the groups are the repeats."""
    members = _members(board, groups_by((one for one, _ in board.rows), group_by) if group_by else analysis.groups)
    groups = [_group(analysis, board, name, rows) for name, rows in members.items() if len(rows) > 1]
    group_of = {name: group["name"] for group in groups for name in group["experiments"]}
    rows = [_row(analysis, board, one, standing, group_of.get(one.name)) for one, standing in board.rows]
    notes = [f"{one.name}: {'; '.join(own)}" for one, _ in board.rows if (own := notes_on(one))]
    curves = (standing.curve for _, standing in board.rows if standing.curve)
    notes += dict.fromkeys(caveat.says for curve in curves if (caveat := curve.series[0].caveat))
    notes += filter(None, [board.caution])
    varying, sign = varying_hparams(analysis, board.rows), 1 if board.goal == "min" else -1
    folded = [_folded_row(analysis, name, own, varying) for name, own in members.items()]
    folded.sort(key=lambda row: (row["best_mean"] is None, sign * (row["best_mean"] or 0)))
    return {
        **ranking_json(board),
        "rows": rows,
        "groups": groups,
        "folded": folded,
        "varying": varying,
        "noise": _noise(folded, members),
        "sweeps": sweeps_json(analysis, board.rows),
        "notes": notes,
    }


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


def _members(board: Leaderboard, group_of: Mapping[str, str]) -> dict[str, Rows]:
    """By group. A run that lacks the metric is in none."""
    members: defaultdict[str, list[tuple[Experiment, Standing]]] = defaultdict(list)
    for experiment, standing in sorted(board.rows, key=lambda row: row[0].name):
        members[group_of[experiment.name] if standing.curve else experiment.name].append((experiment, standing))
    return dict(members)


def _group(analysis: Analysis, board: Leaderboard, name: str, rows: Rows) -> wire.Group:
    curves = [standing.curve for _, standing in rows if standing.curve]
    steps = by_step(curves, lambda: max(analysis.window_width(one, board.metric or "") for one, _ in rows))
    return {
        "name": name,
        "experiments": [experiment.name for experiment, _ in rows],
        "epochs": [{"epoch": at, "n": n, "mean": mean, "std": std} for at, n, mean, std in by_epoch(curves)],
        "steps": [{"step": at, "n": n, "mean": mean, "std": std} for at, n, mean, std in steps],
    }


def _folded_row(analysis: Analysis, name: str, rows: Rows, varying: Sequence[str]) -> wire.FoldedRow:
    ranked = [standing for _, standing in rows if standing.best is not None]
    best, epoch = mean_and_std([one.best for one in ranked]), mean_and_std([one.best_epoch for one in ranked])
    last, gap = mean_and_std([one.last for one in ranked]), mean_and_std([one.gap for one in ranked])
    sizes = {model.params if (model := analysis.model_of_experiment.get(one.name)) else None for one, _ in rows}
    first, *others = [one.hparams for one, _ in rows if one.hparams] or [{}]
    shared = [key for key in varying if key in first and all(other.get(key, ...) == first[key] for other in others)]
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
        "failed": sum(standing.failed for _, standing in rows),
        "diverged": sum(standing.diverged for _, standing in rows),
        "hparams": {key: first[key] for key in shared},
    }


def _noise(folded: Sequence[wire.FoldedRow], members: Mapping[str, Rows]) -> wire.Noise | None:
    names = [row["group"] for row in sorted(folded, key=lambda row: row["n"] < 2) if row["n"]][:2]
    if len(names) < 2:
        return None
    scores = [[(own.best, fold_of(one)) for one, own in members[name] if own.best is not None] for name in names]
    found = difference_of(*scores)
    difference, low, high = (None if x is None else finite(x) for x in (found.difference, found.low, found.high))
    return {
        "groups": names,
        "verdict": found.verdict,
        "difference": difference,
        "low": low,
        "high": high,
        "p": found.p,
        "paired": found.paired,
    }


def sweeps_json(analysis: Analysis, rows: Rows) -> list[wire.Sweep]:
    return [
        {
            "experiments": list(experiments),
            "effects": [
                {"names": list(one.names), "share": one.share, "p": one.p, "clear": one.is_clear}
                for one in found.effects
            ],
            "seed_noise": found.noise,
            "notes": list(found.notes),
        }
        for experiments, found in sweeps_in(analysis, rows)
    ]
