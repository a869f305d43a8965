"""`tb-ensemble compare`."""

from __future__ import annotations

from typing import Literal

from tb_ensemble_plugin.analysis.groups import FoldedRow, Group, Noise
from tb_ensemble_plugin.record import Named, Record
from tb_ensemble_plugin.wire.types.common import Basis, Goal, Setting, Split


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
    behind: str | None
    """For one that runs, such as `behind 9 of 10 finished runs at epoch 12`."""


class Row(Standing):
    epochs: int | None
    seconds: float | None
    members: int | None
    params: int | None
    multiply_adds: int | None
    leaves: int | None
    at_least: bool
    group: str | None
    status: Literal["running", "finished", "stopped", "diverged"] | None
    progress: str | None
    """Against the plan, such as `41 of 64 steps`."""
    planned_epochs: float | None
    planned_steps: int | None
    at_best: Named[float]
    """By tag, each held-out score that was logged at the best evaluation."""
    hparams: Named[Setting]
    final: Named[float | None]
    """By tag, what was logged after training."""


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
    why: str | None
    """Why this metric ranks, unless it was asked for. It follows the word "because"."""


class Comparison(Ranking):
    conclusion: list[str]
    """Sentences, with names between backticks."""
    rows: list[Row]
    groups: list[Group]
    folded: list[FoldedRow]
    varying: list[str]
    """The hyperparameters that tell the rows apart."""
    set_aside: Named[str]
    """Those that differ too, but neither part repeats nor explain a score, each with why."""
    noise: Noise | None
    """Of the best two groups; those with repeats come first."""
    sweeps: list[Sweep]
    notes: list[str]
