# Written by scripts/generate_types.py from wire/types/comparison.py. Change that file, not this one.
from __future__ import annotations

from tb_ensemble_plugin.api.record import Record
from typing import Literal, TypedDict

from tb_ensemble_plugin.api.records.common import Basis, Goal, Setting, Split


class Standing(Record):
    """How one training did by one metric."""

    experiment: str
    best: float | None
    best_epoch: int | None
    logged_epoch: int | None
    """The same epoch as the logs number it, where they count from 1."""
    best_step: int | None
    basis: Basis | None
    """What `best` is the value of."""
    last: float | None
    gap: float | None
    """`best` less the training's mean since the evaluation before."""
    checkpoint: str | None
    """The one that was saved at the best evaluation, relative to the logdir."""


class Row(Standing):
    epochs: int | None
    seconds: float | None
    members: int | None
    params: int | None
    at_least: bool
    group: str | None
    hparams: dict[str, Setting]
    final: dict[str, float | None]
    """By tag, what was logged after training."""


class Spread(Record):
    n: int
    mean: float
    std: float | None


class GroupEpoch(Spread):
    epoch: int


class GroupStep(Spread):
    step: int


class Group(Record):
    name: str
    experiments: list[str]
    epochs: list[GroupEpoch]
    steps: list[GroupStep]
    """Empty where the epochs say all."""


class FoldedRow(Record):
    group: str
    n: int
    """The runs that have a best value."""
    best_mean: float | None
    best_std: float | None
    best_epoch_mean: float | None
    best_epoch_std: float | None
    last_mean: float | None
    last_std: float | None
    gap_mean: float | None
    gap_std: float | None
    params: int | None
    failed: int
    """The runs with no finite value, which are in no mean."""
    diverged: int
    """The runs that end in NaN or infinity: those that failed, and those that had a best value before."""
    hparams: dict[str, Setting]
    """Those that vary, where all its runs have the same value."""


class Noise(Record):
    """The first group's mean best value less the second's."""

    groups: list[str]
    verdict: Literal["real", "noise", "too_few", "no_spread"]
    difference: float | None
    low: float | None
    high: float | None
    p: float | None
    paired: bool


class Effect(Record):
    names: list[str]
    """Several, where they always change together."""
    share: float | None
    """Of the variation in the best values, from 0 to 1. None where the runs cannot tell."""
    p: float | None
    clear: bool
    """Whether it is beyond chance, allowing for the number of settings."""


class Sweep(Record):
    """Runs that logged mostly the same hyperparameters."""

    experiments: list[str]
    effects: list[Effect]
    """The largest first."""
    seed_noise: float | None
    """The share by which repeats differ."""
    notes: list[str]


class Ranking(Record):
    metric: str | None
    split: Split
    goal: Goal
    goal_is_guess: bool


class Comparison(Ranking):
    rows: list[Row]
    groups: list[Group]
    folded: list[FoldedRow]
    varying: list[str]
    """The hyperparameters that tell the rows apart."""
    noise: Noise | None
    """Of the best two groups; those with repeats come first."""
    sweeps: list[Sweep]
    notes: list[str]
