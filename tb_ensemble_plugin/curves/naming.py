"""Names the trainings that one plan holds, and gives each its share of the final results, graphs and hyperparameters.

The latest training keeps the folder's name. Earlier ones are `NAME#1`, `NAME#2`, and members are `NAME#fold_0`.
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from tb_ensemble_plugin.curves.experiment import Experiment
from tb_ensemble_plugin.curves.pooling import Final, Runs, span_of, with_series
from tb_ensemble_plugin.logs.model import Folder
from tb_ensemble_plugin.reading.training import Training
from tb_ensemble_plugin.reasons import Reason
from tb_ensemble_plugin.runs.belongings import Span, shares_of, training_before
from tb_ensemble_plugin.runs.finals import holds_only_results
from tb_ensemble_plugin.runs.hparams import SESSION_START
from tb_ensemble_plugin.runs.plans import Plan
from tb_ensemble_plugin.runs.ranks import Rank, ScalarFile
from tb_ensemble_plugin.runs.tags import ENSEMBLE, MEMBERS_IN_TAGS

TRIAL = Reason("trial", "One writer called add_hparams with several sets of values, and each is a trial.")

Trainings = Mapping[Rank, Sequence[Training]]
"""Each rank's, oldest first."""
Finals = Mapping[ScalarFile, Sequence[Final]]


def experiments_of(
    plan: Plan, by_member: Mapping[str | None, Trainings], finals: Finals, reasons: Sequence[Reason]
) -> list[Experiment]:
    shared = tuple(dict.fromkeys([*filter(None, [plan.joined_by]), *reasons]))
    blank = Experiment(
        plan.name,
        plan.folders,
        plan.producer,
        plan.parent,
        settings_files=plan.settings_files,
        joined=plan.joined,
        reasons=shared,
        plan=plan,
        is_live=plan.is_live,
    )
    runs: dict[tuple[int | None, str], tuple[str, ...]] = {}
    for role in plan.roles:
        runs[role.rank, role.place] = (*runs.get((role.rank, role.place), ()), role.folder.name)
    lined_up = {member: _lined_up(trainings) for member, trainings in by_member.items()}
    trials = _trials(finals, _spans(max(lined_up.values(), key=len, default=[]))) if finals else []
    kept = [(file, final) for file, own in finals.items() if file not in trials for final in own]
    experiments = []
    if trials:
        experiments = _as_trials(blank, trials, finals)
        blank = replace(
            blank,
            folders=tuple(
                _without(trials, folder)
                for folder in plan.folders
                if folder.name == plan.name or _without(trials, folder).logs
            ),
        )
    if not lined_up and (kept or not trials):
        experiments.append(with_series(blank, "", {}, runs, [final for _, final in kept]))
    for member, trainings in lined_up.items():
        # A result that names no member is of the whole, if that has a row, and otherwise of each.
        takes_others = member in (None, ENSEMBLE) or not lined_up.keys() & {None, ENSEMBLE}
        owners = ((file, final, final.trace.name.member) for file, final in kept)
        own = [(file, final) for file, final, of in owners if of == member or (takes_others and of not in lined_up)]
        experiments += _of_one_member(blank, member, trainings, runs, own, len(lined_up) > 1)
    return experiments


def _lined_up(trainings: Trainings) -> list[dict[Rank, Training]]:
    """Ranks may have joined at a later training, so they are matched from the last one backwards."""
    count = max(map(len, trainings.values()))
    return [{rank: own[-age] for rank, own in trainings.items() if age <= len(own)} for age in range(count, 0, -1)]


def _spans(trainings: Sequence[Mapping[Rank, Training]]) -> list[Span]:
    return [span_of(ranks.values()) or (0, 0) for ranks in trainings]


def _of_one_member(
    blank: Experiment,
    member: str | None,
    trainings: Sequence[Mapping[Rank, Training]],
    runs: Runs,
    finals: Sequence[tuple[ScalarFile, Final]],
    has_members: bool,
) -> list[Experiment]:
    leads = [next(iter(ranks.values())) for ranks in trainings]
    was_begun_again = len(trainings) > 1 or any(restart.replaced for restart in leads[0].restarts)
    spans = _spans(trainings) if was_begun_again or finals else []
    ages = [*(f"#{number}" for number in range(1, len(trainings))), ""]
    shares = [shares_of(one, spans, [one.name + age for age in ages]) for one in blank.folders if was_begun_again]
    own_finals: defaultdict[int, list[Final]] = defaultdict(list)
    for file, final in finals:
        own_finals[training_before(file.span[0], spans)].append(final)
    processes = [lead.files and lead.files[0].process for lead in leads] if len(leads) > 1 else [None]
    looping = [process for process, count in Counter(processes).items() if count > 1] if len(leads) > 1 else []
    loops = {process: number for number, process in enumerate(looping, 1)}
    experiments = []
    for index, (ranks, age, process) in enumerate(zip(trainings, ages, processes, strict=True)):
        suffix = age + (f"#{member}" if member else "")
        named = replace(blank, name=blank.name + suffix) if suffix else blank
        if has_members:
            family = f"{blank.name}{age}#{re.sub('[0-9]+', '*', member)}" if member and member != ENSEMBLE else None
            named = replace(named, member=member or ENSEMBLE, family=family, reasons=(*blank.reasons, MEMBERS_IN_TAGS))
        elif process in loops:
            named = replace(named, family=f"{blank.name}#*" + f" (loop {loops[process]})" * (len(loops) > 1))
        if age:  # The last training wrote its files over those of the earlier ones.
            named = replace(named, settings_files=(), is_live=False)
        if was_begun_again:
            began_by = leads[max(index, 1)].began_by if len(leads) > 1 else None
            belongings = tuple(own[index] for own in shares)
            named = replace(named, belongings=belongings, reasons=(*named.reasons, *filter(None, [began_by])))
        launch = files[0].launch if (files := leads[index].files) else None
        experiments.append(with_series(named, suffix, ranks, runs, own_finals[index], launch=launch))
    return experiments


def _trials(finals: Finals, spans: Sequence[Span]) -> list[ScalarFile]:
    """The calls of add_hparams that are not just the results of a training: there are several after one, or none."""
    calls: dict[int, dict[object, ScalarFile]] = {}
    for file in sorted((file for file in finals if holds_only_results(file.log)), key=lambda file: file.span):
        values = tuple(blob.fingerprint for blob in file.log.blobs if blob.tag == SESSION_START)
        calls.setdefault(training_before(file.span[0], spans), {})[values] = file
    return [file for files in calls.values() if len(files) > 1 or not spans for file in files.values()]


def _as_trials(blank: Experiment, trials: Sequence[ScalarFile], finals: Finals) -> list[Experiment]:
    sharing = Counter(file.role.folder.name for file in trials)
    experiments = []
    for number, file in enumerate(trials, 1):
        folder = file.role.folder
        is_alone = sharing[folder.name] == len(folder.logs) == 1 or len(trials) == 1
        suffix = "" if is_alone else f"#trial_{number}"
        own = replace(folder, logs=(file.log,))
        name = blank.name if len(trials) == 1 else folder.name + suffix
        trial = Experiment(name, (own,), blank.producer, reasons=(TRIAL,) * (len(trials) > 1))
        experiments.append(with_series(trial, suffix, {}, {}, finals[file]))
    return experiments


def _without(trials: Sequence[ScalarFile], folder: Folder) -> Folder:
    logs = tuple(log for log in folder.logs if all(log is not file.log for file in trials))
    return folder if len(logs) == len(folder.logs) else replace(folder, logs=logs)
