"""Each experiment's phases, and where they lie among its epochs."""

from __future__ import annotations

from typing import Literal

from tb_ensemble_plugin.analysis import Analysis
from tb_ensemble_plugin.curves.boundaries.history import position_of
from tb_ensemble_plugin.curves.model import Experiment
from tb_ensemble_plugin.export.optimizers import phase_json
from tb_ensemble_plugin.wire.columns import Json


def phases_by_experiment(analysis: Analysis) -> dict[str, list[Json]]:
    """Ranks all log the same, so an experiment's first run with any speaks for it."""
    found: dict[str, list[Json]] = {}
    for run in analysis.phases[0]:
        name = analysis.experiment_name(run.run)
        if name not in found:
            experiment = analysis.experiments.get(name)
            found[name] = [
                {
                    **phase_json(phase),
                    "from_x": _position(experiment, phase.first_step, "left"),
                    "to_x": _position(experiment, phase.last_step, "right"),
                }
                for phase in run.phases
            ]
    return found


def _position(experiment: Experiment | None, step: int | None, side: Literal["left", "right"]) -> float | None:
    training = experiment and experiment.training
    if step is None or not training or not training.labelled:
        return None
    labelled = training.labelled[0]
    steps = labelled.trace.steps
    if training.kind == "per_epoch" and (steps[labelled.bounds[:-1]] == labelled.epochs).all():
        return step + 0.5
    if (steps[1:] < steps[:-1]).any():
        return None
    return position_of(labelled, int(steps.searchsorted(step, side)))
