"""Each experiment's phases, and where they lie among its epochs."""

from __future__ import annotations

from typing import Literal

from tb_ensemble_plugin.analysis import Analysis
from tb_ensemble_plugin.analysis.optimizers import stated_optimizers
from tb_ensemble_plugin.curves.experiment import Experiment
from tb_ensemble_plugin.optimizers.advice import evidence_of, verdict_on
from tb_ensemble_plugin.optimizers.model import Phase, RunPhases
from tb_ensemble_plugin.optimizers.words import effective_batch_size, notes_on, rows_of
from tb_ensemble_plugin.record import Named
from tb_ensemble_plugin.wire.types import phases as wire


def run_phases(run: RunPhases) -> wire.RunPhases:
    return wire.RunPhases(run=run.run, phases=[phase_json(phase) for phase in run.phases])


def stated_json(analysis: Analysis) -> wire.StatedOptimizers:
    return wire.StatedOptimizers(runs=list(map(run_phases, stated_optimizers(analysis))))


def phase_json(phase: Phase) -> wire.LoggedPhase:
    return wire.LoggedPhase(
        optimizer=phase.optimizer,
        backend=phase.backend,
        first_step=phase.first_step,
        last_step=phase.last_step,
        options=Named(phase.options),
        stop_reason=phase.stop.reason if phase.stop else None,
        stop=_stop(phase),
        backend_options=Named(phase.backend_options),
        settings=rows_of(phase),
        dtype=phase.dtype,
        ranks=phase.ranks,
        batch_size=phase.batch_size,
        effective_batch_size=effective_batch_size(phase),
        notes=notes_on(phase),
        source=phase.source,
    )


def _stop(phase: Phase) -> wire.Stop | None:
    if (verdict := verdict_on(phase)) is None:
        return None
    stop = wire.Stop(verdict.outcome, verdict.explanation, verdict.remedy)
    if told := evidence_of(phase):
        stop.iterations, stop.evaluations, stop.loss = told.iterations, told.evaluations, told.loss
        stop.largest_gradient, stop.message, stop.projected = told.largest_gradient, told.message, told.projected
    return stop


def phases_by_experiment(analysis: Analysis) -> dict[str, list[wire.Phase]]:
    """Ranks all log the same, so an experiment's first run with any speaks for it."""
    found: dict[str, list[wire.Phase]] = {}
    for run in analysis.phases[0]:
        name = analysis.experiment_name(run.run)
        if name not in found:
            experiment = analysis.experiments.get(name)
            found[name] = [
                wire.Phase(
                    **phase_json(phase),
                    from_x=_position(experiment, phase.first_step, "left"),
                    to_x=_position(experiment, phase.last_step, "right"),
                )
                for phase in run.phases
            ]
    return found


def _position(experiment: Experiment | None, step: int | None, side: Literal["left", "right"]) -> float | None:
    training = experiment.training if experiment else None
    epochs = training.ranks[0].epochs if training else None
    if step is None or training is None or epochs is None:
        return None
    steps = epochs.trace.steps
    if training.kind == "per_epoch" and (steps[epochs.bounds[:-1]] == epochs.numbers).all():
        return step + 0.5
    if (steps[1:] < steps[:-1]).any():
        return None
    return epochs.position(int(steps.searchsorted(step, side)))
