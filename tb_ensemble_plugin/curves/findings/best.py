"""The best row of a curve, and what a person would look for around it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from tb_ensemble_plugin.curves.curves import Curve
from tb_ensemble_plugin.names.metrics import Goal
from tb_ensemble_plugin.names.tags import Split
from tb_ensemble_plugin.reading.losses import noise_of
from tb_ensemble_plugin.reading.trace import middle
from tb_ensemble_plugin.reasons import Rule

OVERFITS = Rule(
    "overfits",
    "Since its best, validation has worsened by 2% and by four times its noise, while training went on improving.",
    """loss+val_loss 0-3 =2..1
       loss 4 =0.9  val_loss 4 =1.1  loss 5 =0.8  val_loss 5 =1.2
       loss 6 =0.7  val_loss 6 =1.3  loss 7 =0.6  val_loss 7 =1.4""",
)

_LEAST_WORSENING, _WORSENING_OVER_NOISE = 0.02, 4
_ROWS_TO_CONFIRM = 2
_TOO_FEW_BATCHES = 2


@dataclass(frozen=True)
class NonFinite:
    epoch: int | None
    step: int
    split: Split


def judged_split(splits: Iterable[Split]) -> Split:
    """The split to judge by. Many a loop calls its validation `test`."""
    present = set(splits)
    return "validation" if "validation" in present else "test" if "test" in present else "train"


def judged_curve(curves: Mapping[Split, Curve]) -> Curve:
    """A final result is judged by only where there is no curve."""
    splits = [split for split, curve in curves.items() if curve.basis != "final"]
    return curves[judged_split(splits or curves)]


def _rests_on_few_batches(train: Curve, batches: int) -> bool:
    """Whether that many training points are a sample, and too small a one to stand for the rest."""
    first = train.series[0]
    if any(one.kind != "per_batch" for one in train.series) or first.lead.training.habits.logs_means:
        return False
    return batches <= _TOO_FEW_BATCHES * len(first.ranks) and first.lead.trace.stride > 1


def gap_at(row: int, held_out: Curve, train: Curve) -> float | None:
    """An evaluation less the training's mean since the one before, which is its epoch's if there is one an epoch."""
    first, epochs = train.series[0], held_out.epochs
    has_figures = any(one.kind != "per_batch" for one in train.series)
    if held_out.basis == "final" or train.basis == "final" or (first.caveat and not has_figures):
        return None
    is_last_of_epoch = epochs is not None and (row + 1 == len(epochs) or epochs[row + 1] > epochs[row])
    is_only_one = epochs is not None and np.count_nonzero(epochs == epochs[row]) == 1
    if (
        epochs is not None
        and train.basis == "epoch"
        and (is_only_one or (is_last_of_epoch and first.kind != "per_batch"))
    ):
        rows = (train.table.number == epochs[row]).nonzero()[0]
        mean, batches = train.table.mean[rows].sum() if len(rows) else np.nan, int(train.table.count[rows].sum())
    elif first.kind == "per_batch" or not first.has_epochs:
        since, until = held_out.steps[row - 1] if row else -np.inf, held_out.steps[row]
        steps = [rank.training_steps(slice(None)) for rank in first.ranks]
        values = np.concatenate(
            [p.trace.values[(at > since) & (at <= until)] for p, at in zip(first.ranks, steps, strict=True)]
        )
        values = values[np.isfinite(values)]
        mean, batches = values.mean(dtype=np.float64) if len(values) else np.nan, len(values)
    else:
        return None
    gap = float(held_out.table.mean[row] - mean)
    return gap if np.isfinite(gap) and not _rests_on_few_batches(train, batches) else None


def overfit_row(train: Curve, held_out: Curve, goal: Goal) -> int | None:
    """The evaluation after the best, if the rule `OVERFITS` holds."""
    best, sign = held_out.best_row(goal), 1 if goal == "min" else -1
    if best is None or (train.basis == "epoch" and _rests_on_few_batches(train, middle(train.table.count))):
        return None
    rows = held_out.sound.nonzero()[0]
    values = sign * held_out.table.mean[rows]
    later = values[rows > best]
    if train.basis == "epoch" and held_out.epochs is not None:
        since = train.table.number >= held_out.epochs[best]
    else:
        since = train.steps >= held_out.steps[best]
    trained = sign * train.table.mean[train.sound & since]
    if len(later) < _ROWS_TO_CONFIRM or len(trained) <= _ROWS_TO_CONFIRM:
        return None
    with np.errstate(all="ignore"):
        lowest = sign * held_out.table.mean[best]
        worsening = np.median(later[-3:]) - lowest
        # A window holds fewer points than an epoch, so several must speak for each end.
        some = max(len(trained) // 4, 1) if train.basis == "window" else 1
        if not (
            worsening > _LEAST_WORSENING * abs(lowest)
            and np.median(trained[-max(some, 2) :]) < np.median(trained[:some])
        ):
            return None
        # The best of many noisy values lies well below their level, so a plateau must not count.
        return None if worsening <= _WORSENING_OVER_NOISE * noise_of(values) else int(rows[-len(later)])


def judged_overfit_row(curves: Mapping[Split, Curve], goal: Goal) -> int | None:
    """A row of the judged curve. It takes a training curve, and evaluations to hold against it."""
    judged = judged_curve(curves)
    return overfit_row(curves["train"], judged, goal) if "train" in curves and judged.basis == "evaluation" else None


def first_nonfinite(curves: Mapping[Split, Curve]) -> NonFinite | None:
    found = []
    for curve in (curve for curve in curves.values() if curve.table.nonfinite.any()):
        for rank in (rank for series in curve.series for rank in series.ranks):
            for index in np.flatnonzero(~np.isfinite(rank.trace.values))[:1]:
                epoch = int(rank.epochs.at(index)) if rank.epochs else None
                step = int(rank.training_steps(index[None]).item())
                found.append(((epoch or 0, float(rank.trace.wall_times[index])), NonFinite(epoch, step, curve.split)))
    return min(found, key=lambda item: item[0])[1] if found else None
