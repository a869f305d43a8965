"""Builds experiments from their runs."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from tb_ensemble_plugin.curves.aggregate.axes import ITERATION_TAG
from tb_ensemble_plugin.curves.aggregate.series import distinct_metrics, pool, series_of, unplaced
from tb_ensemble_plugin.curves.boundaries.history import History, Rules, history_of, replaced_attempts
from tb_ensemble_plugin.curves.boundaries.schedules import Schedules
from tb_ensemble_plugin.curves.model import Experiment, Restart, Series
from tb_ensemble_plugin.curves.trainings.folders import Role
from tb_ensemble_plugin.curves.trainings.merging import timelines_of, trace_of
from tb_ensemble_plugin.logs.model import Problem

_ADANET_BOOKKEEPING = re.compile(rf"{ITERATION_TAG}|iteration(_step/adanet/iteration_step)?|best_ensemble_index_\d+")


@dataclass(frozen=True)
class Plan:
    """All that an experiment depends on."""

    name: str
    roles: tuple[Role, ...]
    rules: Mapping[str | None, Rules]
    """By the rank that a folder's name gives, and under None for the other folders."""
    parent: str | None

    def rules_for(self, lane: str | None) -> Rules:
        rules = self.rules
        return rules.get((lane or "").partition(" writer")[0]) or rules.get(None) or next(iter(rules.values()))


def build_experiments(plans: Sequence[Plan], schedules: Schedules) -> list[Experiment]:
    histories = [_histories(plan, schedules) for plan in plans]
    series = iter(series_of([history for lanes in histories for history in lanes.values()]))
    return [
        _experiment(plan, lanes, {lane: next(series) for lane in lanes})
        for plan, lanes in zip(plans, histories, strict=True)
    ]


def _histories(plan: Plan, schedules: Schedules) -> dict[str | None, History]:
    histories: dict[str | None, History] = {}
    for lane, timeline in timelines_of([role for role in plan.roles if not role.aside]).items():
        rules, leader = plan.rules_for(lane), next(iter(histories.values()), None)
        histories[lane] = (
            schedules.history_of(timeline, rules) if leader is None else history_of(timeline, rules, leader)
        )
    return histories


def _experiment(
    plan: Plan, histories: Mapping[str | None, History], by_lane: Mapping[str | None, Sequence[Series]]
) -> Experiment:
    name, roles = plan.name, plan.roles
    places = {role.folder.name: _place(role) for role in roles}
    together = _pooled(by_lane.values(), name, places)
    metrics = {
        (places[together[i].runs[0]], together[i].tag, together[i].split): metric
        for i, metric in distinct_metrics(together).items()
    }

    def named(series: Iterable[Series]) -> tuple[Series, ...]:
        if not metrics:
            return tuple(series)
        keyed = ((one, metrics.get((places[one.runs[0]], one.tag, one.split))) for one in series)
        return tuple(one if metric is None else replace(one, metric=metric) for one, metric in keyed)

    def find_replaced() -> dict[str, tuple[Series, ...]]:
        attempts = [replaced_attempts(history, plan.rules_for(lane)) for lane, history in histories.items()]
        return {
            f"replaced attempt {index + 1}": _measures(
                named(_pooled(series_of([lane[index] for lane in attempts if index < len(lane)]), name, places))
            )
            for index in range(max(map(len, attempts), default=0))
        }

    main = (*named(together), *_final_results(roles))
    listed = main
    if any(role.rank for role in roles):
        by_run = _pooled(by_lane.values(), name, {run: run for run in places})
        listed = (*named(by_run), *(one for one in main if len(one.runs) > 1))
    listed, shared = _one_for_each_tag(listed)
    restarts = _restarts(histories.values())
    was_superseded = any(history.superseded for history in histories.values())
    warnings = [warning for history in histories.values() for warning in history.warnings]
    warnings += [
        f"`{tag}` is logged in training and in evaluation: its series is the training points, and its curves show each"
        for tag in shared
    ]
    warnings += [
        f"a restart at step {restart.step:,} replaced {restart.replaced:,} of the points logged before it"
        for restart in restarts
        if restart.replaced
    ]
    return Experiment(
        name,
        tuple(role.folder for role in roles),
        plan.parent,
        _measures(main),
        listed,
        {lane or "other": _measures(named(series)) for lane, series in by_lane.items()} if len(by_lane) > 1 else {},
        restarts,
        find_replaced if was_superseded else dict,  # It would keep the histories in memory.
        tuple(Problem(name, warning) for warning in dict.fromkeys(warnings)),
    )


def _place(role: Role) -> str:
    """What a run has in common with the same run of another rank."""
    return f"{role.split}/{role.key}" if role.rank else role.folder.name


def _measures(series: Iterable[Series]) -> tuple[Series, ...]:
    return tuple(one for one in series if one.name.is_measure and not _ADANET_BOOKKEEPING.fullmatch(one.tag))


def _pooled(lanes: Collection[Sequence[Series]], name: str, places: Mapping[str, str]) -> list[Series]:
    if len(lanes) == len(places) == 1:
        return list(*lanes)
    parts: defaultdict[tuple[str, str, str], list[Series]] = defaultdict(list)
    for lane in lanes:
        for one in lane:
            parts[places[one.run], one.tag, one.split].append(one)
    return [pool(found, name) for found in parts.values()]


def _final_results(roles: Sequence[Role]) -> list[Series]:
    return [
        unplaced(
            replace(trace_of(role, tag, points, frozenset()), split="test"), "This is a final result from add_hparams."
        )
        for role in roles
        if role.aside
        for log in role.folder.logs
        for tag, points in log.scalars.items()
    ]


def _one_for_each_tag(series: Sequence[Series]) -> tuple[tuple[Series, ...], list[str]]:
    """Also returns the tags that serve several splits."""
    chosen: dict[tuple[tuple[str, ...], str], Series] = {}
    shared = []
    for one in series:
        if chosen.setdefault((one.runs, one.tag), one).split != one.split:
            shared.append(one.tag)
    return tuple(chosen.values()), shared


def _restarts(histories: Iterable[History]) -> tuple[Restart, ...]:
    """Ranks restart together, so the n-th restart of each is one event."""
    merged: list[Restart] = []
    for history in histories:
        for index, restart in enumerate(history.restarts):
            if index < len(merged):
                merged[index] = replace(merged[index], replaced=merged[index].replaced + restart.replaced)
            else:
                merged.append(restart)
    return tuple(merged)
