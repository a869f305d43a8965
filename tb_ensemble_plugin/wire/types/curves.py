"""`internal/curves` and `internal/batches`. A number that the logs do not hold, or that is not finite, is None."""

from __future__ import annotations

from typing import Literal, TypeAlias

from tb_ensemble_plugin.record import Record
from tb_ensemble_plugin.wire.types.common import Basis, Boundaries, Column, Goal, Split

Axis: TypeAlias = Literal["epoch", "step", "time"]


class Moment(Record):
    """A point in the training, on each axis."""

    x: float | None
    """In epochs: 2.5 is the middle of epoch 2."""
    step: float
    seconds: float | None


class Spike(Moment):
    logged_step: int
    value: float


class Curve(Record):
    experiment: str
    split: Split
    role: Literal["main", "rank", "replaced"]
    """`main` is the curve itself, pooled over ranks. The others are shown on demand, under `label`."""
    label: str | None
    tags: list[str]
    basis: Basis
    """What each row is."""
    width: int
    """Of a window, in steps. Groups are averaged by these also where the rows are evaluations."""
    boundaries: Boundaries
    evidence: str
    """Where the boundaries came from, or why they are unknown."""
    may_have_epochs: bool
    """Whether setting the steps per epoch makes sense for it."""
    first_epoch: int
    """What the run's own logs call epoch 0."""
    caveat: str | None
    total: int
    """The rows in the range that was asked for. If there are fewer here, they were thinned by min and max."""
    step: list[float]
    """This and the columns after it have a row each. One that would say nothing is None."""
    value: Column
    """The framework's own figure for the row, or else the batches' mean."""
    epoch: list[int] | None
    x: list[float] | None
    """The place on the epoch axis, where that is not the epoch itself."""
    seconds: Column | None
    counters: dict[str, Column]
    """Of the rising scalars that were asked for, those that the run has, at the end of each row."""
    smoothed: Column | None
    """Only for a thinned curve, whose missing rows count too."""
    batch_mean: Column | None
    """The batches' mean, where it differs from `value`."""
    min: Column | None
    max: Column | None
    count: list[int] | None
    nonfinite: list[int] | None
    partial: list[int]
    """The rows that are unfinished."""
    spikes: list[Spike]
    batches: str | None
    """The id to ask `internal/batches` for; None where the rows are the points."""


class Finding(Record):
    split: Split
    basis: Basis
    epoch: int | None
    step: float
    value: float | None


class Findings(Record):
    best: Finding | None
    overfit_from: Finding | None
    """The evaluation from which validation got worse while training still improved."""


class Final(Record):
    tag: str
    split: Split
    value: float | None


class RunCurves(Record):
    experiment: str
    stamp: int
    """Changes whenever the rest does."""
    curves: list[Curve]
    finals: list[Final]
    findings: dict[Goal, Findings]
    first_nonfinite: Finding | None


class Curves(Record):
    """Of the runs that were asked for, those that the page does not have already."""

    runs: list[RunCurves]


class Companion(Record):
    id: str
    metric: str


class Batches(Record):
    """One series' points with `from <= x <= to`. More than `limit` are thinned by min and max."""

    id: str
    experiment: str
    metric: str
    split: Split
    tag: str
    holds: Literal["raw", "running_mean", "recovered"]
    """`recovered`: single batches, worked out from a running mean that was logged at every batch."""
    axis: Literal["epoch", "step"]
    total: int
    """The points in the range, before thinning."""
    x: list[float]
    """The epoch plus the share of it that is done, or the training's step."""
    step: list[int]
    value: Column
    companions: list[Companion]
    """The training's other series of batches, to draw under this one."""
