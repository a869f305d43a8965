"""Where an experiment's epochs lie on the other axes, and where its AdaNet iterations lie among them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from tb_ensemble_plugin.curves.aggregate.table import Table
from tb_ensemble_plugin.curves.boundaries.history import position_of
from tb_ensemble_plugin.curves.model import Experiment
from tb_ensemble_plugin.curves.timeline import Floats

ITERATION_TAG = "iteration/adanet/iteration"


@dataclass(frozen=True)
class IterationStart:
    iteration: int
    step: int
    position: float | None


def steps_at(experiment: Experiment, table: Table) -> Floats:
    """The training step at the end of each epoch. Where the logged step begins again, this one counts on."""
    training = experiment.training
    if (
        training is None
        or not len(training.table)
        or training.table.epoch[-1] - training.table.epoch[0] >= len(training.table)
    ):
        return table.last_step.astype(np.float64)
    own = training.table
    first, last = own.first_step.astype(np.float64), own.last_step.astype(np.float64)
    fell_back = first[1:] < last[:-1] - 1
    counted = last + np.append(0, np.cumsum(np.where(fell_back, last[:-1] + (first[1:] == 0), 0)))
    rows = own.epoch.searchsorted(table.epoch).clip(max=len(own) - 1)
    return np.where(own.epoch[rows] == table.epoch, counted[rows], np.nan)


def iteration_starts(experiment: Experiment) -> list[IterationStart]:
    series = next((one for one in experiment.listed if one.tag == ITERATION_TAG), None)
    if series is None:
        return []
    trace = series.traces[0]
    firsts = np.flatnonzero(np.diff(np.where(np.abs(trace.values) < 1e9, trace.values, -1), prepend=-1) > 0).tolist()
    return [
        IterationStart(
            int(trace.values[index]),
            int(trace.steps[index]),
            position_of(series.labelled[0], index) if series.labelled else None,
        )
        for index in firsts
    ]
