"""`internal/highlights`: what a person should know first."""

from __future__ import annotations

from typing import TypedDict

from tb_ensemble_plugin.wire.types.common import Split


class Highlight(TypedDict):
    experiment: str
    metric: str
    epoch: int | None
    step: float


class Leader(TypedDict):
    experiment: str
    metric: str
    split: Split
    value: float
    goal_is_guess: bool


class Highlights(TypedDict):
    leader: Leader | None
    """None unless two or more runs are ranked."""
    diverged: list[Highlight]
    overfitted: list[Highlight]
    spiked: list[Highlight]
    examined: int | None
    """How many of the best runs were searched for overfitting and spikes, if not all."""
