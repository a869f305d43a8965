"""The Members view. A *moment* is one of the times at which predictions were logged.

Its routes take `name`, and may take `metric`, and a `member` for each candidate that is to form the ensemble.
"""

from __future__ import annotations

from typing import Literal, TypeAlias

from tb_ensemble_plugin.record import Record
from tb_ensemble_plugin.wire.types.common import Column

Metric: TypeAlias = Literal["accuracy", "log_loss", "auc", "f1", "mse", "mae"]


class PredictionsBrief(Record):
    name: str
    members: int
    """For saved predictions, the number of files."""
    jobs: int
    """More than one where separate jobs each logged a member, and 0 for saved predictions."""


class MomentScores(Record):
    index: int
    epoch: int | None
    score: float | None
    alone: dict[str, float | None]


class Candidate(Record):
    name: str
    is_member: bool
    """Unless the user chooses others."""


class MemberHistory(Record):
    """`internal/member_history`: evenly spread moments, the last among them. Saved predictions have one, unscored."""

    logged: int
    moments: list[MomentScores]
    metric: Metric
    """The one asked for, if it is among `metrics`, and else their first."""
    metrics: list[Metric]
    candidates: list[Candidate]


class MemberProgress(Record):
    """`internal/member_progress`, while another of these routes is at work."""

    doing: str
    done: int
    total: int


class Subset(Record):
    """`internal/member_subset?moment=INDEX&ticks=0110`, with a digit for each member."""

    score: float | None
    log_loss: float | None
    calibration_error: float | None
    params: int | None


class Interval(Record):
    """A paired 95% interval of a gain."""

    low: float
    high: float
    beyond_noise: bool


class Reliability(Record):
    """A point for each bin of confidence that holds examples."""

    confidence: list[float]
    accuracy: list[float]
    examples: list[int]


class MemberWorth(Record):
    name: str
    run: str | None
    file: str | None
    weight: float
    params: int | None
    alone: float | None
    without: float | None
    adds: float | None
    """Positive where the ensemble is better with it."""
    adds_interval: Interval | None
    log_loss: float | None
    calibration_error: float | None
    log_loss_without: float | None
    calibration_error_without: float | None
    reliability: Reliability | None


class Blend(Record):
    weights: list[float]
    """In the members' order, fitted on all the examples."""
    score: float | None
    """Cross-fitted: each example is scored under the weights that the other folds chose."""
    fitted_to: Metric
    folds: int
    mean_score: float | None
    over_mean: float | None
    over_mean_interval: Interval | None
    over_best: float | None
    over_best_interval: Interval | None
    reliability: Reliability | None
    summary: str


class ClassScores(Record):
    name: str
    examples: int
    ensemble: float | None
    blend: float | None
    best_member: float | None


class PruningStep(Subset):
    added: str
    chosen_on: float | None


class Pruning(Record):
    keep: int | None
    summary: str | None
    held_out_examples: int
    steps: list[PruningStep]
    """The first member, the first two, and so on; scored on the half that did not choose them."""


class Worth(Subset):
    """`internal/member_worth?moment=INDEX`, and each ensemble of `tb-ensemble members`."""

    run: str
    runs: list[str]
    task: Literal["classification", "regression"]
    metric: Metric
    epoch: int | None
    examples: int
    given_examples: int
    mixture: Subset | None
    """The members' weighted sum, where `score` is that of the ensemble's own output."""
    best_member: str | None
    gain: float | None
    gain_interval: Interval | None
    members: list[MemberWorth]
    blend: Blend | None
    reliability: Reliability | None
    classes: list[ClassScores]
    disagreement: list[Column]
    pruning: Pruning | None
    notes: list[str]


class ReportedMetric(Record):
    """`worth` and `subsets` are by the moment's index, and `subsets` then by ticks."""

    history: MemberHistory
    worth: dict[str, Worth]
    subsets: dict[str, dict[str, Subset]]


class ReportedMembers(Record):
    by_metric: list[ReportedMetric]
    """The default first."""
    error: str | None
    """Why there is none."""
