"""Where things lie on a training's three axes: epochs, steps and time."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from tb_ensemble_plugin.curves.boundaries.labels import position_of
from tb_ensemble_plugin.curves.curves import Curve
from tb_ensemble_plugin.curves.model import Experiment
from tb_ensemble_plugin.curves.part import Part
from tb_ensemble_plugin.curves.trainings.stretches import Restart
from tb_ensemble_plugin.reading.timeline import Floats, middle


class Moment(NamedTuple):
    position: float | None
    """In epochs: 2.5 is the middle of epoch 2."""
    step: float
    """Counted on where the logged step begins again."""
    wall_time: float


def moment_at(part: Part, index: int) -> Moment:
    position = position_of(part.labelled, index) if part.labelled else None
    index = min(index, len(part.trace) - 1)
    return Moment(position, part.training_steps(slice(index, index + 1)).item(), part.wall_times.item(index))


def moment_of_restart(experiment: Experiment, restart: Restart) -> Moment:
    step = float(restart.step)
    if experiment.training and (part := experiment.training.parts[0]).history.steps_before is not None:
        step = moment_at(part, int(part.trace.before(restart.order))).step
    return Moment(restart.position, step, restart.wall_time)


def iteration_starts(experiment: Experiment) -> dict[int, Moment]:
    """Where each round of a search begins."""
    series = next((one for one in experiment.listed if one.tag == experiment.producer.iteration_tag), None)
    if series is None:
        return {}
    part = series.parts[0]
    firsts = np.flatnonzero(np.diff(np.where(np.abs(part.values) < 1e9, part.values, -1), prepend=-1) > 0).tolist()
    return {int(part.values[index]): moment_at(part, index) for index in firsts}


def epochs_done(curve: Curve) -> Floats | None:
    """At the end of each row: 3.0 is the end of epoch 2. They are spread over their epoch by their steps.

    None where the epochs are unknown, or have one row each.
    """
    epochs, steps = curve.epochs, curve.steps
    if epochs is None:
        return None
    is_last = np.append(epochs[1:] != epochs[:-1], True)
    if is_last.all():
        return None
    numbers, ends = epochs[is_last], steps[is_last]
    part = curve.series[0].lead
    if (train := part.history.train) and train.labelled:
        trained = Part(train, part.history, part.readings).training_steps(train.labelled.bounds[1:] - 1)
        rows = train.labelled.epochs.searchsorted(numbers).clip(max=len(trained) - 1)
        ends = np.where(train.labelled.epochs[rows] == numbers, np.maximum(ends, trained[rows]), ends)
    lengths = np.maximum(np.diff(ends, prepend=0) / np.diff(numbers, prepend=-1), 1)
    begins = ends - lengths
    if len(lengths) > 1 and part.entry.verdict.open_epoch == numbers[-1]:
        lengths[-1] = max(lengths[-1], middle(lengths[:-1].astype(np.int64)))
    row = np.cumsum(is_last) - is_last  # Where ranks disagree, the epochs may not ascend.
    return np.asarray(epochs + ((steps - begins[row]) / lengths[row]).clip(0, 1), np.float64)
