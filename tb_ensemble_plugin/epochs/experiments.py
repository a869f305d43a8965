"""Builds each experiment from its runs."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from tb_ensemble_plugin.epochs.axes import ITERATION_TAG
from tb_ensemble_plugin.epochs.grouping import Role
from tb_ensemble_plugin.epochs.history import History, Rules, history_of, replaced_attempts
from tb_ensemble_plugin.epochs.merging import timelines_of, trace_of
from tb_ensemble_plugin.epochs.model import Experiment, Restart, Series
from tb_ensemble_plugin.epochs.names import is_epoch_counter
from tb_ensemble_plugin.epochs.series import distinct_metrics, pool, series_of, unplaced
from tb_ensemble_plugin.logs.model import Problem

_ADANET_BOOKKEEPING = re.compile(rf"{ITERATION_TAG}|iteration(_step/adanet/iteration_step)?|best_ensemble_index_\d+")


def build_experiment(
    name: str, roles: Sequence[Role], rules: Mapping[str | None, Rules], parent: str | None
) -> Experiment:
    """`rules` are by the rank that a folder's name gives, and under None for the other folders."""
    histories: dict[str | None, History] = {}
    used: dict[str | None, Rules] = {}
    for lane, timeline in timelines_of([role for role in roles if not role.aside]).items():
        used[lane] = rules.get((lane or "").partition(" writer")[0]) or rules.get(None) or next(iter(rules.values()))
        histories[lane] = history_of(timeline, used[lane], next(iter(histories.values()), None))
    by_lane = {lane: series_of(history) for lane, history in histories.items()}
    places = {role.folder.name: _place(role) for role in roles}
    together = _pooled(by_lane.values(), name, places)
    metrics = {
        (places[together[i].runs[0]], together[i].tag, together[i].split): metric
        for i, metric in distinct_metrics(together).items()
    }

    def named(series: Iterable[Series]) -> tuple[Series, ...]:
        keyed = ((one, metrics.get((places[one.runs[0]], one.tag, one.split))) for one in series)
        return tuple(one if metric is None else replace(one, metric=metric) for one, metric in keyed)

    def find_replaced() -> dict[str, tuple[Series, ...]]:
        attempts = [replaced_attempts(history, used[lane]) for lane, history in histories.items()]
        return {
            f"replaced attempt {index + 1}": _measures(
                named(_pooled([series_of(lane[index]) for lane in attempts if index < len(lane)], name, places))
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
        parent,
        _measures(main),
        listed,
        {lane or "other": _measures(named(series)) for lane, series in by_lane.items()} if len(by_lane) > 1 else {},
        restarts,
        find_replaced,
        tuple(Problem(name, warning) for warning in dict.fromkeys(warnings)),
    )


def _place(role: Role) -> str:
    """What a run has in common with the same run of another rank."""
    return f"{role.split}/{role.key}" if role.rank else role.folder.name


def _measures(series: Iterable[Series]) -> tuple[Series, ...]:
    own = (one for one in series if not one.name.is_echo)
    return tuple(one for one in own if not is_epoch_counter(one.name) and not _ADANET_BOOKKEEPING.fullmatch(one.tag))


def _pooled(lanes: Iterable[Sequence[Series]], name: str, places: Mapping[str, str]) -> list[Series]:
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
