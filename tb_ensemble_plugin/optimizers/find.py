"""Each run's phases."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from tb_ensemble_plugin import payload
from tb_ensemble_plugin.cache import Cache
from tb_ensemble_plugin.logs.model import EventLog, Folder, Problem, Snapshot
from tb_ensemble_plugin.optimizers.model import Phase, RunPhases, restored
from tb_ensemble_plugin.payload.documents import parse, unreadable

MAX_PHASES = 1000


def find_phases(snapshot: Snapshot, cache: Cache) -> tuple[list[RunPhases], list[Problem]]:
    runs, problems = [], []
    for name, folder in sorted(snapshot.folders.items()):
        phases, own = cache.get(("phases", folder), partial(_phases_in, folder))
        runs += [RunPhases(name, phases)] if phases else []
        problems += own
    return runs, problems


def _phases_in(folder: Folder) -> tuple[tuple[Phase, ...], list[Problem]]:
    phases: list[Phase] = []
    problems: list[Problem] = []
    for log in folder.logs_with(payload.PHASE_TAG):
        later = _logged(log, problems)
        phases = [*_surviving(phases, later), *later][-MAX_PHASES:]
    return tuple(phases), problems


def _logged(log: EventLog, problems: list[Problem]) -> list[Phase]:
    blobs = [blob for blob in log.blobs if blob.tag == payload.PHASE_TAG]
    if len(blobs) > MAX_PHASES:
        problems.append(Problem(log.file.name, f"only its last {MAX_PHASES:,} records of optimizers are read"))
    by_number: dict[object, Phase] = {}
    for blob in blobs[-MAX_PHASES:]:
        try:
            number, phase = restored(parse(blob.text()))
            by_number[blob if number is None else number] = phase
        except (OSError, ValueError) as error:
            problems.append(unreadable(blob, "the optimizer", error))
    return list(by_number.values())


def _surviving(earlier: list[Phase], later: list[Phase]) -> list[Phase]:
    """As with scalars, a later attempt replaces the earlier from its first step on. So ranks' copies count once."""
    resumed = min((phase.first_step for phase in later if phase.first_step is not None), default=None)
    names = {phase.optimizer for phase in later}
    kept = []
    for phase in earlier:
        if phase.first_step is None or resumed is None:
            kept += [] if phase.optimizer in names else [phase]
        elif phase.first_step < resumed:
            cut_short = phase.last_step is None or phase.last_step > resumed
            kept.append(replace(phase, last_step=resumed, stop=None) if cut_short else phase)
    return kept
