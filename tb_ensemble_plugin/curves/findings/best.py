"""What a person would look for in one metric's curves."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from tb_ensemble_plugin.curves.aggregate.curves import Curve, judged_split, splits_with_curves
from tb_ensemble_plugin.curves.names import Goal, Split

_LEAST_WORSENING = 0.02
_EPOCHS_TO_CONFIRM = 2


@dataclass(frozen=True)
class Best:
    epoch: int
    value: float
    split: Split


@dataclass(frozen=True)
class NonFinite:
    epoch: int | None
    step: int
    split: Split


@dataclass(frozen=True)
class Findings:
    best: Best | None
    overfit_from: int | None
    first_nonfinite: NonFinite | None


def findings_of(curves: Mapping[Split, Curve], goal: Goal) -> Findings:
    judged = curves.get(judged_split(splits_with_curves(curves.values())))
    row = None if judged is None else judged.best_row(goal)
    if judged is None or row is None:
        return Findings(None, None, _first_nonfinite(curves))
    best = Best(int(judged.table.epoch[row]), float(judged.table.mean[row]), judged.split)
    train = curves.get("train") if judged.split != "train" else None
    overfit = None if train is None else _overfit_from(train, judged, best, 1 if goal == "min" else -1)
    return Findings(best, overfit, _first_nonfinite(curves))


def _overfit_from(train: Curve, held_out: Curve, best: Best, sign: int) -> int | None:
    """The epoch after the best, if validation has since worsened by more than its noise while training improved."""
    epochs, values = held_out.table.epoch[held_out.sound], sign * held_out.table.mean[held_out.sound]
    later = values[epochs > best.epoch]
    trained = sign * train.table.mean[train.sound & (train.table.epoch >= best.epoch)]
    if len(later) < _EPOCHS_TO_CONFIRM or len(trained) <= _EPOCHS_TO_CONFIRM:
        return None
    with np.errstate(all="ignore"):
        # The best of many noisy values lies well below their level, so a plateau must not count.
        noise = np.median(np.abs(np.diff(values, 2))) / 1.65
        worsening = np.median(later[-3:]) - sign * best.value
        overfits = (
            worsening > max(_LEAST_WORSENING * abs(best.value), 4 * noise) and np.median(trained[-2:]) < trained[0]
        )
    return int(epochs[epochs > best.epoch][0]) if overfits else None


def _first_nonfinite(curves: Mapping[Split, Curve]) -> NonFinite | None:
    found = []
    for curve in curves.values():
        series = curve.sources[0] if curve.sources[0].table.nonfinite.any() else curve.sources[-1]
        if series.labelled and not series.table.nonfinite.any():
            continue
        for rank, trace in enumerate(series.traces):
            for index in np.flatnonzero(~np.isfinite(trace.values))[:1]:
                epoch = int(series.labelled[rank].at(index)) if series.labelled else None
                found.append(
                    (
                        (epoch or 0, float(trace.wall_times[index])),
                        NonFinite(epoch, int(trace.steps[index]), curve.split),
                    )
                )
    return min(found, key=lambda item: item[0])[1] if found else None
