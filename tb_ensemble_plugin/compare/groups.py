"""Experiments that differ only by a seed or fold in their names."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from tb_ensemble_plugin.curves.aggregate.curves import Curve

# A bare `s` must touch its number, as in s11. `run_3` and `version_3` say nothing of being repeats.
_REPEAT = re.compile(
    r"(?<![a-z])((?:seed|fold|rep|repeat|replicate|kfold|cv)[-_= ]?|(?<!\d)s)\d+(?![a-z\d]|\.\d)", re.IGNORECASE
)


@dataclass(frozen=True)
class GroupEpoch:
    epoch: int
    n: int
    mean: float
    std: float | None


@dataclass(frozen=True)
class Group:
    name: str
    experiments: tuple[str, ...]
    epochs: tuple[GroupEpoch, ...]


def group_name(experiment: str) -> str:
    return _REPEAT.sub(r"\1*", experiment)


def groups_of(curves: Mapping[str, Curve]) -> tuple[Group, ...]:
    """The groups of two or more. An unfinished or non-finite epoch of a run does not count."""
    members: defaultdict[str, list[str]] = defaultdict(list)
    for experiment in curves:
        members[group_name(experiment)].append(experiment)
    return tuple(
        Group(name, tuple(names), _epochs([curves[each] for each in names]))
        for name, names in members.items()
        if len(names) > 1
    )


def _epochs(curves: list[Curve]) -> tuple[GroupEpoch, ...]:
    values = np.concatenate([curve.table.mean[curve.sound] for curve in curves])
    numbers = np.concatenate([curve.table.epoch[curve.sound] for curve in curves])
    epochs, row, counts = np.unique(numbers, return_inverse=True, return_counts=True)
    with np.errstate(all="ignore"):
        means = np.bincount(row, values / counts[row], len(epochs))
        stds = np.sqrt(np.bincount(row, (values - means[row]) ** 2, len(epochs)) / (counts - 1))
    return tuple(
        GroupEpoch(epoch, n, mean, std if np.isfinite(std) else None)
        for epoch, n, mean, std in zip(epochs.tolist(), counts.tolist(), means.tolist(), stds.tolist(), strict=True)
    )
