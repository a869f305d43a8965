"""Each run's phases."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from tb_ensemble_plugin import payload
from tb_ensemble_plugin.cache import Cache
from tb_ensemble_plugin.curves.experiment import Experiment
from tb_ensemble_plugin.logs.model import EventLog, Folder, Problem, Snapshot
from tb_ensemble_plugin.names.metrics import is_total_loss
from tb_ensemble_plugin.optimizers.model import LossPath, Phase, RunPhases, restored
from tb_ensemble_plugin.payload.documents import parse, unreadable

MAX_PHASES = 1000


def find_phases(snapshot: Snapshot, cache: Cache) -> tuple[list[RunPhases], list[Problem]]:
    runs, problems = [], []
    for name, folder in sorted(snapshot.folders.items()):
        phases, own = cache.get(("phases", folder), partial(_phases_in, folder))
        runs += [RunPhases(name, phases)] if phases else []
        problems += own
    return runs, problems


def with_losses(run: RunPhases, experiment_of: Callable[[str], Experiment | None]) -> RunPhases:
    """Each phase that ended is given the training loss that was logged during it."""
    experiment = experiment_of(run.run) if any(phase.stop for phase in run.phases) else None
    series = experiment.series if experiment else ()
    loss = next((one for one in series if one.split == "train" and is_total_loss(one.metric)), None)
    if loss is None:
        return run
    trace, phases = loss.lead.trace, []
    starts = [phase.first_step for phase in run.phases if phase.first_step is not None]
    for phase in run.phases:
        first = -np.inf if phase.first_step is None else phase.first_step
        last = (
            min((one for one in starts if one > first), default=np.inf) if phase.last_step is None else phase.last_step
        )
        is_placed = phase.first_step is not None or len(run.phases) == 1
        values = trace.values[(trace.steps >= first) & (trace.steps <= last) & np.isfinite(trace.values)]
        # One value throughout was logged only after the work was done.
        if phase.stop and is_placed and len(values) and values.min() < values.max():
            phase = replace(phase, losses=LossPath(float(values[0]), float(values.min()), float(values[-1])))
        phases.append(phase)
    return replace(run, phases=tuple(phases))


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
