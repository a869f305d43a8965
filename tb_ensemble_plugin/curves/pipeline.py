"""From a snapshot's folders to its experiments. Read it from top to bottom.

Those whose folders and settings have not changed come from the cache. One that grew has its restarts and epochs judged
afresh, and takes over what was worked out from its earlier values.
"""

from __future__ import annotations

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

from tb_ensemble_plugin.cache import Cache
from tb_ensemble_plugin.curves.boundaries.attempts import trainings_in
from tb_ensemble_plugin.curves.boundaries.history import History
from tb_ensemble_plugin.curves.boundaries.schedules import Schedules
from tb_ensemble_plugin.curves.carried import Carried
from tb_ensemble_plugin.curves.experiments import Account, Final
from tb_ensemble_plugin.curves.model import Experiment
from tb_ensemble_plugin.curves.naming import experiments_of
from tb_ensemble_plugin.curves.readings import Readings
from tb_ensemble_plugin.curves.trainings.habits import without_habits
from tb_ensemble_plugin.curves.trainings.members import members_of
from tb_ensemble_plugin.logs.collector import collector_paused
from tb_ensemble_plugin.logs.model import Problem, Snapshot
from tb_ensemble_plugin.names.tags import Split
from tb_ensemble_plugin.reading.timeline import Timeline
from tb_ensemble_plugin.reasons import Reason
from tb_ensemble_plugin.runs.false_starts import FALSE_START, false_starts
from tb_ensemble_plugin.runs.finals import WITH_HPARAMS, holds_only_results, later_evaluations
from tb_ensemble_plugin.runs.merging import timeline_of
from tb_ensemble_plugin.runs.plans import Plan, plans_for
from tb_ensemble_plugin.runs.producer import Producer
from tb_ensemble_plugin.runs.ranks import Rank, ScalarFile, files_by_rank, scalar_files
from tb_ensemble_plugin.runs.tags import BY_DEFAULT, Tags
from tb_ensemble_plugin.settings import Settings, matches


def find_experiments(
    snapshot: Snapshot, settings: Settings, producers: Sequence[Producer], cache: Cache
) -> tuple[dict[str, Experiment], list[Problem]]:
    schedules = Schedules()
    with collector_paused():
        # 1. Folders that belong together make a plan, which also says what wrote them and which settings apply.
        plans = plans_for(snapshot, settings, producers, cache)
        built = []
        for plan in plans:
            carried = cache.get(("carried", plan.name), Carried)
            built.append(cache.get(("experiments", plan), partial(_build_or_report, plan, schedules, carried)))
    experiments = {one.name: one for one in sorted((one for own in built for one in own), key=lambda one: one.name)}
    problems = [problem for experiment in experiments.values() for problem in experiment.problems]
    return experiments, problems + list(_unused(settings, experiments, snapshot))


def _build(plan: Plan, schedules: Schedules, carried: Carried) -> list[Experiment]:
    files = scalar_files(plan.roles, plan.producer)
    tags = Tags(plan.name, files, plan.producer, plan.splits)

    # 2. Files that were written side by side are ranks. Those that hold only a final result are set aside.
    results: dict[ScalarFile, Reason] = {file: WITH_HPARAMS for file in files if holds_only_results(file.log)}
    ranks = files_by_rank([file for file in files if file not in results])
    reasons = list(tags.reasons)
    for own in ranks.values():
        for file in false_starts(own, tags) if len(own) > 1 else ():
            own.remove(file)
            reasons.append(FALSE_START)
        results |= later_evaluations(own, tags, plan.producer)

    trainings: dict[str | None, dict[Rank, list[Account]]] = {}
    for rank, own in ranks.items():
        # 3. Each rank's files make one timeline, which is parted where its tags name several folds or models.
        logged = [file for file in own if file not in results]
        timeline, readings = timeline_of(logged, tags, plan.producer, carried.of(rank))
        timeline, habits = without_habits(plan.producer.adjusted(timeline, readings), readings)
        reasons += habits
        for member, (part, borrowed) in members_of(timeline, readings).items():
            # 4. Restarts cut a timeline into trainings, and the strongest evidence gives each its epochs.
            by_rank = trainings.setdefault(member, {})
            leaders = [account.history for account in next(iter(by_rank.values()), [])]
            histories = _trainings(part, plan, rank, leaders, schedules if len(ranks) == 1 else None)
            by_rank[rank] = [Account(history, readings, borrowed) for history in histories]

    # 5. Each training gets its name, its final results, and series that pool its ranks.
    finals = {file: _finals_in(file, reason, tags) for file, reason in results.items()}
    return experiments_of(plan, trainings, finals, reasons)


def _trainings(
    timeline: Timeline, plan: Plan, rank: Rank, leaders: Sequence[History], schedules: Schedules | None
) -> list[History]:
    options = plan.options_for(rank)
    return schedules.trainings_in(timeline, options) if schedules else trainings_in(timeline, options, leaders)


def _finals_in(file: ScalarFile, reason: Reason, tags: Tags) -> list[Final]:
    place = file.role.place
    readings = Readings(
        {(place, tag): [points] for tag, points in file.points.items()}, {place: (file.role.folder.name,)}
    )
    traces = [tags.trace_of(file, tag) for tag in file.points]
    # A score that names no split is of the same data as those beside it, and was not taken while training.
    split: Split = next(
        (trace.split for trace in traces if trace.split != "train" and reason is not WITH_HPARAMS), "test"
    )
    unnamed = (replace(t, split=split, split_by=reason) if t.split_by is BY_DEFAULT else t for t in traces)
    return [Final(trace, readings, reason) for trace in unnamed]


def _build_or_report(plan: Plan, schedules: Schedules, carried: Carried) -> list[Experiment]:
    try:
        return _build(plan, schedules, carried)
    except Exception as error:  # One run that we cannot make sense of must not take the others with it.
        logging.getLogger(__name__).debug("building %s", plan.name, exc_info=True)
        message = f"it could not be worked out, which is a fault in tb-ensemble-plugin ({error!r}); please report it"
        return [Experiment(plan.name, plan.folders, problems=(Problem(plan.name, message),))]


def _unused(settings: Settings, experiments: Mapping[str, Experiment], snapshot: Snapshot) -> Iterator[Problem]:
    """A setting that matches nothing is nearly always a slip."""
    runs = [*experiments, *snapshot.folders, *(part for one in experiments.values() for part in one.joined)]
    globs = {
        "steps per epoch is set for this name": [glob for glob, _ in settings.steps_per_epoch if glob],
        "this is to be joined or kept apart": [*settings.apart, *(glob for globs in settings.join for glob in globs)],
    }
    for what, named in globs.items() if runs else ():
        yield from (Problem(g, f"{what}, but no run or experiment matches it") for g in named if not matches(g, *runs))
    tags = {one.tag for experiment in experiments.values() for one in experiment.listed} if settings.splits else set()
    for glob, _ in settings.splits:
        if tags and not matches(glob, *tags) and not matches(glob.rpartition("/")[0], *tags):
            yield Problem(glob, "a split is set for this name, but no tag matches it")
