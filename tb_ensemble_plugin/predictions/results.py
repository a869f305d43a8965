"""What is said about an ensemble's predictions."""

from __future__ import annotations

from typing import Literal, TypeAlias

from tb_ensemble_plugin.predictions.metrics import MetricName
from tb_ensemble_plugin.record import Record

Method: TypeAlias = Literal["stack", "weights", "logits", "ranks"]
Cause: TypeAlias = Literal["rows", "classes", "scale", "leak", "copy"]


class Subset(Record):
    """The scores of some members together."""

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
    multiply_adds: int | None
    trees: int | None
    leaves: int | None
    alone: float | None
    without: float | None
    """The score of the others' weighted mean."""
    blend_without: float | None
    """That of the blend, fitted again without it."""
    adds: float | None
    """Positive where the blend is better with it. Where there is no blend, it is of the weighted mean."""
    adds_interval: Interval | None
    log_loss: float | None
    calibration_error: float | None
    log_loss_without: float | None
    calibration_error_without: float | None
    reliability: Reliability | None
    suspect: Cause | None
    suspicion: str | None
    """What was seen, and the remedy."""
    in_blend: bool


class Blend(Record):
    method: Method
    weights: list[float]
    """The best that are not negative and sum to one, whatever the method. In the members' order."""
    coefficients: list[float]
    """The method's own."""
    intercepts: list[float]
    threshold: float | None
    """The second of two classes is predicted above it."""
    score: float | None
    """Cross-fitted: each example is scored under the blend that the other folds chose."""
    score_on_fit: float | None
    """What applying the blend to the examples that it was fitted on gives."""
    fitted_to: MetricName
    folds: int
    mean_score: float | None
    over_mean: float | None
    over_mean_interval: Interval | None
    best_member: str | None
    """Of those in the blend."""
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
    """The blend of the first member, of the first two, and so on; scored on the half that did not choose them."""


class Example(Record):
    id: str
    """Or its row, counted from 0."""
    label: str
    predicted: str
    loss: float | None
    """The log loss, or the absolute error of a number."""
    entropy: float | None
    """Of the predicted probabilities, in nats."""
    disagreement: float | None
    """The share of members that predict another class, or the standard deviation of their numbers."""


class SetScores(Record):
    """Other labelled examples, which took no part in the fit."""

    name: str
    examples: int
    blend: float | None
    mean: float | None
    alone: list[float | None]
    """In the members' order."""


class Worth(Subset):
    """`internal/member_worth?moment=INDEX`, and each ensemble of `tb-ensemble members`."""

    run: str
    runs: list[str]
    task: Literal["classification", "multi_label", "regression"]
    metric: MetricName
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
    disagreement: list[list[float | None]]
    error_correlation: list[list[float | None]]
    pruning: Pruning | None
    hardest: list[Example]
    sets: list[SetScores]
    test_files: int
    """How many were named or found, to apply the blend to."""
    notes: list[str]
