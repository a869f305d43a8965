"""Where things lie on a training's three axes: epochs, steps and time."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from tb_ensemble_plugin.curves.curves import Curve
from tb_ensemble_plugin.curves.experiment import Experiment
from tb_ensemble_plugin.curves.rank_series import RankSeries
from tb_ensemble_plugin.reading.resumes import Restart
from tb_ensemble_plugin.reading.trace import Floats, middle


class Moment(NamedTuple):
    position: float | None
    """In epochs: 2.5 is the middle of epoch 2."""
    step: float
    """Counted on where the logged step begins again."""
    wall_time: float


def moment_at(rank: RankSeries, index: int) -> Moment:
    position = rank.epochs.position(index) if rank.epochs else None
    index = min(index, len(rank.trace) - 1)
    return Moment(position, rank.training_steps(slice(index, index + 1)).item(), rank.trace.wall_times.item(index))


def moment_of_restart(experiment: Experiment, restart: Restart) -> Moment:
    step = float(restart.step)
    if experiment.training and (rank := experiment.training.ranks[0]).training.steps_before is not None:
        step = moment_at(rank, int(rank.trace.before(restart.order))).step
    return Moment(restart.position, step, restart.wall_time)


def iteration_starts(experiment: Experiment) -> dict[int, Moment]:
    """Where each round of a search begins."""
    series = next((one for one in experiment.listed if one.tag == experiment.producer.iteration_tag), None)
    if series is None:
        return {}
    rank = series.ranks[0]
    firsts = np.flatnonzero(
        np.diff(np.where(np.abs(rank.trace.values) < 1e9, rank.trace.values, -1), prepend=-1) > 0
    ).tolist()
    return {int(rank.trace.values[index]): moment_at(rank, index) for index in firsts}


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
    rank = curve.series[0].lead
    if train := rank.training.epochs(rank.training.train):
        trained = RankSeries(train.trace.tag, rank.training, rank.producer).training_steps(train.bounds[1:] - 1)
        rows = train.numbers.searchsorted(numbers).clip(max=len(trained) - 1)
        ends = np.where(train.numbers[rows] == numbers, np.maximum(ends, trained[rows]), ends)
    lengths = np.maximum(np.diff(ends, prepend=0) / np.diff(numbers, prepend=-1), 1)
    begins = ends - lengths
    if len(lengths) > 1 and rank.training.open_epoch(rank.tag) == numbers[-1]:
        lengths[-1] = max(lengths[-1], middle(lengths[:-1].astype(np.int64)))
    row = np.cumsum(is_last) - is_last  # Where ranks disagree, the epochs may not ascend.
    return np.asarray(epochs + ((steps - begins[row]) / lengths[row]).clip(0, 1), np.float64)
