"""Which experiment is best by one metric."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from tb_ensemble_plugin.architecture.model import Ensemble
from tb_ensemble_plugin.compare.groups import Group, groups_of
from tb_ensemble_plugin.curves.aggregate.curves import Curve, curves_of, judged_split, splits_with_curves
from tb_ensemble_plugin.curves.model import Experiment
from tb_ensemble_plugin.curves.names import Goal, Split, goal_of, metric_rank, parse_tag
from tb_ensemble_plugin.errors import NotFound
from tb_ensemble_plugin.logs.model import Problem


@dataclass(frozen=True)
class Row:
    experiment: str
    best: float | None
    best_epoch: int | None
    last: float | None
    gap: float | None
    """The ranked split's value less training's, at the best epoch."""
    epochs: int | None
    seconds: float | None
    members: int | None
    params: int | None
    at_least: bool


@dataclass(frozen=True)
class Leaderboard:
    metric: str | None
    split: Split
    goal: Goal
    rows: tuple[Row, ...]
    groups: tuple[Group, ...]
    problems: tuple[Problem, ...]


def leaderboard(
    experiments: Sequence[Experiment],
    models: Mapping[str, Ensemble],
    metric: str | None = None,
    goal: Goal | None = None,
) -> Leaderboard:
    """`metric` may also be spelled as a tag is, and then chooses the split. Raises NotFound if nothing has it."""
    experiments = [experiment for experiment in experiments if experiment.parent is None and experiment.series]
    name, split = _resolve(experiments, metric)
    curves = {experiment.name: curves_of(experiment.by_metric.get(name or "", ())) for experiment in experiments}
    split = split or judged_split(split for own in curves.values() for split in splits_with_curves(own.values()))
    problems = []
    if goal is None and name is not None and goal_of(name) is None:
        problems.append(
            Problem(name, "the name does not say whether lower or higher is better; lower is assumed (see --goal)")
        )
    goal = goal or goal_of(name or "") or "min"
    rows = [
        _row(experiment, curves[experiment.name], split, goal, models.get(experiment.name))
        for experiment in experiments
    ]
    rows.sort(key=lambda row: math.inf if row.best is None else row.best if goal == "min" else -row.best)
    ranked = {experiment: own[split] for experiment, own in curves.items() if split in own and len(own[split].table)}
    problems += [
        Problem(row.experiment, _why_unranked(curves[row.experiment].get(split), name, split))
        for row in rows
        if row.best is None
    ]
    return Leaderboard(name, split, goal, tuple(rows), groups_of(ranked), tuple(problems))


def _resolve(experiments: Sequence[Experiment], wanted: str | None) -> tuple[str | None, Split | None]:
    metrics = sorted({metric for experiment in experiments for metric in experiment.by_metric}, key=metric_rank)
    if wanted is None or wanted in metrics:
        held_out = {one.metric for experiment in experiments for one in experiment.series if one.split == "validation"}
        likely = [metric for metric in metrics if metric in held_out and goal_of(metric)] or metrics
        return wanted or next(iter(likely), None), None
    name = parse_tag(wanted)
    tagged = (one.metric for experiment in experiments for one in experiment.series if one.tag == wanted)
    metric = next(tagged, name.metric)
    if metric not in metrics:
        raise NotFound(f"no run has the metric {wanted!r}; there are: {', '.join(metrics[:30]) or 'none'}")
    return metric, name.split


def _why_unranked(curve: Curve | None, metric: str | None, split: Split) -> str:
    if curve is None:
        return f"is not ranked: it has no {split} {metric}"
    if not len(curve.table):
        return f"is not ranked: its epochs are unknown. {curve.sources[0].evidence}"
    return f"is not ranked: its {split} {metric} has no epoch that is finished and finite"


def _finite(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None


def _row(
    experiment: Experiment, curves: Mapping[Split, Curve], split: Split, goal: Goal, model: Ensemble | None
) -> Row:
    curve, train = curves.get(split), curves.get("train") if split != "train" else None
    best = best_epoch = gap = None
    if curve is not None and (row := curve.best_row(goal)) is not None:
        best, best_epoch = float(curve.table.mean[row]), int(curve.table.epoch[row])
        if train is not None and best_epoch in train.table.epoch:
            gap = _finite(best - train.table.mean[train.table.epoch.searchsorted(best_epoch)])
    return Row(
        experiment=experiment.name,
        best=best,
        best_epoch=best_epoch,
        last=_finite(curve.table.mean[-1]) if curve is not None and len(curve.table) else None,
        gap=gap,
        epochs=experiment.epochs,
        seconds=experiment.seconds,
        members=len(model.members) if model else None,
        params=model.params if model else None,
        at_least=bool(model and model.at_least),
    )
