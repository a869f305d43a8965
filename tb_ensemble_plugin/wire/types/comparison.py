"""`tb-ensemble compare`."""

from __future__ import annotations

from typing import TypedDict

from tb_ensemble_plugin.wire.types.common import Basis, Goal, Setting, Split


class Standing(TypedDict):
    """How one training did by one metric."""

    experiment: str
    best: float | None
    best_epoch: int | None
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


class Spread(TypedDict):
    n: int
    mean: float
    std: float | None


class GroupEpoch(Spread):
    epoch: int


class GroupStep(Spread):
    step: int


class Group(TypedDict):
    name: str
    experiments: list[str]
    epochs: list[GroupEpoch]
    steps: list[GroupStep]
    """Empty where the epochs say all."""


class FoldedRow(TypedDict):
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


class Ranking(TypedDict):
    metric: str | None
    split: Split
    goal: Goal
    goal_is_guess: bool


class Comparison(Ranking):
    rows: list[Row]
    groups: list[Group]
    folded: list[FoldedRow]
    notes: list[str]
