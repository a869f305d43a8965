"""A leaderboard's groups: their mean curves, their rows, and whether the best two differ by more than noise."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from tb_ensemble_plugin.analysis.analysis import Analysis
from tb_ensemble_plugin.analysis.ranking import Leaderboard
from tb_ensemble_plugin.analysis.sweeps import Rows, varying_hparams, without_reruns
from tb_ensemble_plugin.compare.groups import by_epoch, by_step, mean_and_std
from tb_ensemble_plugin.compare.noise import Score, difference_of
from tb_ensemble_plugin.compare.repeats import fold_of, groups_by
from tb_ensemble_plugin.compare.standings import Standing, finite
from tb_ensemble_plugin.curves.experiment import Experiment
from tb_ensemble_plugin.names.hparams import Setting
from tb_ensemble_plugin.record import Named, Record


class Spread(Record):
    n: int
    mean: float
    std: float | None


class GroupEpoch(Spread):
    epoch: int


class GroupStep(Spread):
    step: int


class Group(Record):
    name: str
    experiments: list[str]
    epochs: list[GroupEpoch]
    steps: list[GroupStep]
    """Empty where the epochs say all."""


class FoldedRow(Record):
    group: str
    n: int
    """The runs that have a best value."""
    best_mean: float | None
    best_std: float | None
    best_epoch_mean: float | None
    best_epoch_std: float | None
    last_mean: float | None
    last_std: float | None
    gap_mean: float | None
    gap_std: float | None
    params: int | None
    failed: int
    """The runs with no finite value, which are in no mean."""
    diverged: int
    """The runs that end in NaN or infinity: those that failed, and those that had a best value before."""
    hparams: Named[Setting]
    """Those that vary, where all its runs have the same value."""


class Noise(Record):
    """The first group's mean best value less the second's."""

    groups: list[str]
    verdict: Literal["real", "noise", "too_few", "no_spread"]
    difference: float | None
    low: float | None
    high: float | None
    p: float | None
    paired: bool


class Folding(NamedTuple):
    rows: list[FoldedRow]
    """The best first. A run by itself has one too."""
    members: dict[str, Rows]


def folding_of(analysis: Analysis, board: Leaderboard, group_by: Sequence[str] = ()) -> Folding:
    """Without `group_by`, the groups are the repeats."""
    members = _members(board, groups_by((one for one, _ in board.rows), group_by) if group_by else analysis.groups)
    varying, sign = varying_hparams(analysis, board.rows), 1 if board.goal == "min" else -1
    folded = [_folded_row(analysis, name, own, varying) for name, own in members.items()]
    folded.sort(key=lambda row: (row.best_mean is None, sign * (row.best_mean or 0)))
    return Folding(folded, members)


def groups_in(analysis: Analysis, board: Leaderboard, folding: Folding, with_curves: bool) -> list[Group]:
    return [
        Group(name, [one.name for one, _ in rows], *(_mean_curves(analysis, board, rows) if with_curves else ([], [])))
        for name, rows in folding.members.items()
        if len(rows) > 1
    ]


def _members(board: Leaderboard, group_of: Mapping[str, str]) -> dict[str, Rows]:
    """By group. A run that lacks the metric is in none."""
    members: defaultdict[str, list[tuple[Experiment, Standing]]] = defaultdict(list)
    for experiment, standing in sorted(board.rows, key=lambda row: row[0].name):
        members[group_of[experiment.name] if standing.curve else experiment.name].append((experiment, standing))
    return dict(members)


def _mean_curves(analysis: Analysis, board: Leaderboard, rows: Rows) -> tuple[list[GroupEpoch], list[GroupStep]]:
    ranked = [(one, standing.curve) for one, standing in rows if standing.curve]
    # Windows are averaged at the width that the runs share.
    curves = [analysis.curves(one, board.metric or "")[own.split] if own.width else own for one, own in ranked]
    steps = by_step(curves, lambda: max(analysis.window_width(one, board.metric or "") for one, _ in rows))
    return (
        [GroupEpoch(epoch=at, n=n, mean=mean, std=std) for at, n, mean, std in by_epoch(curves)],
        [GroupStep(step=at, n=n, mean=mean, std=std) for at, n, mean, std in steps],
    )


def _folded_row(analysis: Analysis, name: str, rows: Rows, varying: Sequence[str]) -> FoldedRow:
    ranked = [standing for _, standing in rows if standing.best is not None]
    best, epoch = mean_and_std([one.best for one in ranked]), mean_and_std([one.best_epoch for one in ranked])
    last, gap = mean_and_std([one.last for one in ranked]), mean_and_std([one.gap for one in ranked])
    sizes = {model.params if (model := analysis.model_of_experiment.get(one.name)) else None for one, _ in rows}
    first, *others = [one.hparams for one, _ in rows if one.hparams] or [{}]
    shared = [key for key in varying if key in first and all(other.get(key, ...) == first[key] for other in others)]
    return FoldedRow(
        group=name,
        n=len(ranked),
        best_mean=best[0],
        best_std=best[1],
        best_epoch_mean=epoch[0],
        best_epoch_std=epoch[1],
        last_mean=last[0],
        last_std=last[1],
        gap_mean=gap[0],
        gap_std=gap[1],
        params=sizes.pop() if len(sizes) == 1 else None,
        failed=sum(standing.failed for _, standing in rows),
        diverged=sum(standing.diverged or analysis.status(one)[0] == "diverged" for one, standing in rows),
        hparams=Named({key: first[key] for key in shared}),
    )


def groups_to_test(folding: Folding) -> list[str]:
    """The best two; those with repeats come first."""
    return [row.group for row in sorted(folding.rows, key=lambda row: row.n < 2) if row.n][:2]


def noise_of_the_best(folding: Folding) -> Noise | None:
    names = groups_to_test(folding)
    return noise_between(folding.members, names) if len(names) == 2 else None


def scores_of(rows: Rows) -> list[Score]:
    return [(own.best, fold_of(one)) for one, own in without_reruns(rows) if own.best is not None]


def noise_between(members: Mapping[str, Rows], names: list[str]) -> Noise:
    found = difference_of(*(scores_of(members[name]) for name in names))
    difference, low, high = (None if x is None else finite(x) for x in (found.difference, found.low, found.high))
    return Noise(
        groups=names, verdict=found.verdict, difference=difference, low=low, high=high, p=found.p, paired=found.paired
    )
