"""Every experiment of a snapshot. Those whose runs have not changed are not built again."""

from __future__ import annotations

import logging
from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import partial

from tb_ensemble_plugin.cache import Cache
from tb_ensemble_plugin.curves import loss_dat
from tb_ensemble_plugin.curves.boundaries.history import Rules
from tb_ensemble_plugin.curves.boundaries.schedules import Schedules
from tb_ensemble_plugin.curves.experiments import Plan, build_experiments
from tb_ensemble_plugin.curves.model import Experiment
from tb_ensemble_plugin.curves.settings import Settings, matches
from tb_ensemble_plugin.curves.trainings.folders import Role, group_runs, search_of
from tb_ensemble_plugin.logs.collector import collector_paused
from tb_ensemble_plugin.logs.model import Folder, Problem, Snapshot

_BUILT_TOGETHER = 64


def is_watched(basename: str) -> bool:
    return basename == loss_dat.FILE_NAME


def find_experiments(
    snapshot: Snapshot, settings: Settings, cache: Cache
) -> tuple[dict[str, Experiment], list[Problem]]:
    with collector_paused():
        groups = group_runs(snapshot.folders)
        built: dict[str, Experiment] = {}
        plans = []
        for name, roles in groups.items():
            parent = search if (search := search_of(name)) in groups else None
            plan = Plan(name, roles, _rules(settings, name, roles, parent, groups.get(parent or "", ())), parent)
            if known := cache.find(_key(plan)):
                built[name] = known
            else:
                plans.append(plan)
        schedules = Schedules()
        for begin in range(0, len(plans), _BUILT_TOGETHER):
            some = plans[begin : begin + _BUILT_TOGETHER]
            for plan, one in zip(some, _build(some, schedules), strict=True):
                built[plan.name] = cache.keep(_key(plan), one)
    for folder in snapshot.folders.values():
        file = folder.files.get(loss_dat.FILE_NAME)
        if snapshot.named_file and not folder.logs and loss_dat.is_loss_dat(snapshot.named_file):
            file = snapshot.named_file
        # Beside event files with curves of their own, loss.dat would only say the same again.
        if file is not None and not (folder.name in built and built[folder.name].series):
            read = partial(loss_dat.read_loss_dat, folder, file, settings.loss_components)
            built[folder.name] = cache.get(("loss.dat", file, settings.loss_components), read)
    experiments = dict(sorted(built.items()))
    problems = [problem for experiment in experiments.values() for problem in experiment.problems]
    names = [*experiments, *snapshot.folders]
    for glob, _ in settings.steps_per_epoch:
        if glob is not None and names and not matches(glob, *names):
            problems.append(Problem(glob, "steps per epoch is set for this name, but no run or experiment matches it"))
    return experiments, problems


def _key(plan: Plan) -> tuple[Hashable, ...]:
    return "experiment", plan.name, plan.roles, tuple(plan.rules.items()), plan.parent


def _rules(
    settings: Settings, name: str, roles: tuple[Role, ...], parent: str | None, search: tuple[Role, ...]
) -> dict[str | None, Rules]:
    rules = {}
    for rank in dict.fromkeys(role.rank for role in roles):
        names = [name, *(role.folder.name for role in roles if role.rank == rank), *filter(None, [parent])]
        rules[rank] = Rules(settings.steps_for(*names), settings.append_restarts)
    if parent is not None:  # A candidate begins in the middle of its search's counter.
        first_step = _first_step([role.folder for role in search if role.split is None])
        rules = {rank: replace(rule, first_step=first_step) for rank, rule in rules.items()}
    return rules


def _first_step(folders: list[Folder]) -> int | None:
    steps = [int(points.steps[0]) for folder in folders for log in folder.logs for points in log.scalars.values()]
    return int(min(steps) != 0) if steps else None


def _build(plans: Sequence[Plan], schedules: Schedules) -> list[Experiment]:
    try:
        return build_experiments(plans, schedules)
    except Exception as error:  # One run that we cannot make sense of must not take the others with it.
        if len(plans) > 1:
            return [experiment for plan in plans for experiment in _build([plan], schedules)]
        [plan] = plans
        logging.getLogger(__name__).debug("building %s", plan.name, exc_info=True)
        message = (
            f"its epochs could not be worked out, which is a fault in tb-ensemble-plugin ({error!r}); please report it"
        )
        folders = tuple(role.folder for role in plan.roles)
        return [Experiment(plan.name, folders, plan.parent, (), (), problems=(Problem(plan.name, message),))]
