"""The Members view. A *moment* is one of the times at which predictions were logged."""

from __future__ import annotations

from typing import Literal, TypedDict

from tb_ensemble_plugin.wire.types.common import Column


class PredictionsBrief(TypedDict):
    name: str
    members: int
    jobs: int
    """More than one where separate jobs each logged a member."""


class MomentScores(TypedDict):
    index: int
    epoch: int | None
    score: float | None
    alone: dict[str, float | None]


class MemberHistory(TypedDict):
    """`internal/member_history?name=NAME`: evenly spread moments, the last among them."""

    logged: int
    moments: list[MomentScores]


class Subset(TypedDict):
    """`internal/member_subset?name=NAME&moment=INDEX&ticks=0110`, with a digit for each member."""

    score: float | None
    """Accuracy or the mean squared error."""
    log_loss: float | None
    calibration_error: float | None
    params: int | None


class MemberWorth(TypedDict):
    name: str
    weight: float
    params: int | None
    alone: float | None
    without: float | None
    adds: float | None
    """Positive where the ensemble is better with it."""
    log_loss: float | None
    calibration_error: float | None


class PruningStep(Subset):
    added: str
    chosen_on: float | None


class Pruning(TypedDict):
    keep: int | None
    summary: str | None
    held_out_examples: int
    steps: list[PruningStep]
    """The first member, the first two, and so on; scored on the half that did not choose them."""


class Worth(Subset):
    """`internal/member_worth?name=NAME&moment=INDEX`, and each ensemble of `tb-ensemble members`."""

    run: str
    metric: Literal["accuracy", "mse"]
    epoch: int | None
    examples: int
    best_member: str | None
    gain: float | None
    members: list[MemberWorth]
    disagreement: list[Column]
    pruning: Pruning | None
    notes: list[str]


class ReportedMembers(TypedDict):
    """`worth` and `subsets` are by the moment's index, and `subsets` then by ticks."""

    history: MemberHistory
    worth: dict[str, Worth]
    subsets: dict[str, dict[str, Subset]]
