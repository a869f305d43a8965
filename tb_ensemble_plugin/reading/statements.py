"""What a folder states about its training. A statement beats whatever we would infer."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Literal

from tb_ensemble_plugin.names.metrics import Goal


@dataclass(frozen=True)
class Selection:
    """The metric by which the run chooses its best model."""

    tag: str
    """As the statement spells it."""
    goal: Goal | None
    stated_by: str
    """Where a user would look it up, such as `metric_for_best_model`."""
    terms: tuple[tuple[str, float], ...] = ()
    """Tags with their weights, where the best model is that of their sum, and `tag` only stands for it."""


@dataclass(frozen=True)
class Statements:
    """None, or empty, where nothing says."""

    selection: Selection | None = None
    best_scores: tuple[tuple[str, float], ...] = ()
    """What the run calls its best, each with where it says so. The curve with that peak is the one it selects by."""
    goals: tuple[tuple[str, Goal], ...] = ()
    """Which way is better, by tag."""
    planned_epochs: float | None = None
    planned_steps: int | None = None
    epochs_in_name: int | None = None
    """As in `net_epochs_30`. A name may be out of date, so this only ever confirms a count."""
    steps_per_epoch: int | None = None
    saved_at: tuple[tuple[int, int], ...] = ()
    """The epoch and the step in each checkpoint's name."""
    progress: tuple[tuple[int, float], ...] = ()
    """Steps that the training reached, each with the epochs that were done by then."""
    ended: Literal["finished", "stopped"] | None = None
    """`stopped` is for a crash or a kill. An early stop that the run chose is `finished`."""

    def over(self, weaker: Statements) -> Statements:
        """These statements, and the weaker ones where these are silent."""
        if weaker is NOTHING_STATED or self is NOTHING_STATED:
            return self if weaker is NOTHING_STATED else weaker
        merged: dict[str, Any] = {name: own or getattr(weaker, name) for name, own in vars(self).items()}
        return Statements(**merged)


NOTHING_STATED = Statements()
