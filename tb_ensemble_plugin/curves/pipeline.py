"""From a snapshot's plans to its experiments. Read it from top to bottom.

Those whose folders and settings have not changed come from the cache. One that grew is read afresh.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from tb_ensemble_plugin.cache import Cache
from tb_ensemble_plugin.curves.experiment import Experiment
from tb_ensemble_plugin.curves.naming import experiments_of
from tb_ensemble_plugin.curves.pooling import Final
from tb_ensemble_plugin.logs.model import Problem, Snapshot
from tb_ensemble_plugin.reading.training import Training
from tb_ensemble_plugin.reading.trainings import Context, trainings_in
from tb_ensemble_plugin.reasons import Reason
from tb_ensemble_plugin.runs.false_starts import FALSE_START, false_starts
from tb_ensemble_plugin.runs.finals import WITH_HPARAMS, holds_only_results, later_evaluations, results_in
from tb_ensemble_plugin.runs.habits import without_habits
from tb_ensemble_plugin.runs.members import members_of
from tb_ensemble_plugin.runs.plans import Plan
from tb_ensemble_plugin.runs.ranks import Rank, ScalarFile, files_by_rank, scalar_files
from tb_ensemble_plugin.runs.tags import Tags
from tb_ensemble_plugin.runs.timelines import timeline_of
from tb_ensemble_plugin.settings import Settings, matches


class Outline(NamedTuple):
    """As much of an experiment as the logdir's problems depend on."""

    names: tuple[str, ...]
    """Its own, and those of the parts that it joins."""
    tags: list[str]
    """Only where a setting names some."""
    problems: tuple[Problem, ...]

    @staticmethod
    def of(experiment: Experiment, settings: Settings) -> Outline:
        tags = [one.tag for one in experiment.listed] if settings.splits else []
        return Outline((experiment.name, *experiment.joined), tags, experiment.problems)


def find_experiments(plans: Sequence[Plan], cache: Cache) -> dict[str, Experiment]:
    # 1. Folders that belong together have made a plan, which also says what wrote them and which settings apply.
    each = [cache.get(("experiments", plan), partial(built, plan)) for plan in plans]
    return {one.name: one for one in sorted((one for own in each for one in own), key=lambda one: one.name)}


def _build(plan: Plan) -> list[Experiment]:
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
        results |= later_evaluations(own, tags, plan.producer.habits)

    trainings: dict[str | None, dict[Rank, list[Training]]] = {}
    launches = dict(plan.launches)
    for rank, own in ranks.items():
        # 3. Each rank's files make one timeline, which is parted where its tags name several folds or models.
        timeline = timeline_of([file for file in own if file not in results], tags, plan.producer.habits, launches)
        timeline, habits = without_habits(plan.producer.adjusted(timeline))
        reasons += habits
        for member, part in members_of(timeline).items():
            # 4. Restarts cut a timeline into trainings, and each gets the best reading of its epochs.
            by_rank = trainings.setdefault(member, {})
            leaders = next(iter(by_rank.values()), [])
            context = Context(plan.producer.reading, plan.options_for(rank), plan.statements, plan.is_live, leaders)
            with np.errstate(all="ignore"):
                by_rank[rank] = trainings_in(part, context)

    # 5. Each training gets its name, its final results, and series that pool its ranks.
    finals = {
        file: [Final(trace, file.role.folder.name, reason) for trace in results_in(file, reason, tags)]
        for file, reason in results.items()
    }
    return experiments_of(plan, trainings, finals, reasons)


def built(plan: Plan) -> list[Experiment]:
    try:
        return _build(plan)
    except Exception as error:  # One run that we cannot make sense of must not take the others with it.
        import logging

        logging.getLogger(__name__).debug("building %s", plan.name, exc_info=True)
        message = f"it could not be worked out, which is a fault in tb-ensemble-plugin ({error!r}); please report it"
        return [Experiment(plan.name, plan.folders, problems=(Problem(plan.name, message),))]


def problems_of(outlines: Sequence[Outline], settings: Settings, snapshot: Snapshot) -> Iterator[Problem]:
    """The experiments' own, and then each setting that matches nothing, which is nearly always a slip."""
    yield from (problem for one in outlines for problem in one.problems)
    runs = [*snapshot.folders, *(name for one in outlines for name in one.names)]
    globs = {
        "steps per epoch is set for this name": [glob for glob, _ in settings.steps_per_epoch if glob],
        "trainings are parted for this name": [glob for glob, _ in settings.part_at if glob],
        "a split is set for this run": [glob.rpartition("::")[0] for glob, _ in settings.splits if "::" in glob],
        "this is to be joined or kept apart": [*settings.apart, *(glob for globs in settings.join for glob in globs)],
    }
    for what, named in globs.items() if runs else ():
        yield from (Problem(g, f"{what}, but no run or experiment matches it") for g in named if not matches(g, *runs))
    tags = {tag for one in outlines for tag in one.tags}
    for glob in (glob.rpartition("::")[2] for glob, _ in settings.splits):
        if tags and not matches(glob, *tags) and not matches(glob.rpartition("/")[0], *tags):
            yield Problem(glob, "a split is set for this name, but no tag matches it")
