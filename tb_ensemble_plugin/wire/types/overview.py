"""`internal/status` and `internal/overview`: what there is in a logdir."""

from __future__ import annotations

from typing import Literal

from tb_ensemble_plugin.record import Record
from tb_ensemble_plugin.wire.types.common import Goal, Problem, Setting, Split
from tb_ensemble_plugin.wire.types.curves import Moment
from tb_ensemble_plugin.wire.types.members import PredictionsBrief
from tb_ensemble_plugin.wire.types.models import EnsembleBrief
from tb_ensemble_plugin.wire.types.phases import Phase


class Progress(Record):
    done_bytes: int
    total_bytes: int


class Status(Record):
    version: int
    """Changes whenever any answer may have."""
    loading: Progress | None
    """Set during the first load. The other routes then answer for the runs read so far."""


class Restart(Moment):
    replaced: int
    lost_after: int | None
    """The last step that was written before it, if others are missing between."""


class IterationStart(Moment):
    iteration: int


class PhasedRun(Record):
    name: str
    phases: list[Phase]


class Experiment(PhasedRun):
    runs: list[str]
    parent: str | None
    """For a candidate or subnetwork, the search that it is part of. Parts stay out of the leaderboard."""
    group: str
    """The name that it shares with its repeats, or else its own."""
    model: str | None
    """The `run` of its ensemble."""
    metrics: list[str]
    epochs: int | None
    """How many were begun."""
    axis: Literal["epoch", "step"]
    """The one that suits it."""
    seconds: float | None
    status: Literal["running", "finished", "stopped", "diverged"] | None
    progress: str | None
    """Against its plan, such as `41 of 64 steps`."""
    behind: str | None
    """For one that runs, how it stands against the finished ones by the usual metric."""
    hparams: dict[str, Setting]
    fold: str | None
    finals: dict[str, float | None]
    """By tag."""
    ranks: int
    restarts: list[Restart]
    iterations: list[IterationStart]
    joined: list[str]
    """The folders in which it was resumed, after the first."""
    notes: list[str]


class Metric(Record):
    name: str
    goal: Goal | None
    """None where the name does not say which way is better."""
    rises: bool
    """Whether it only rises, as a count of tokens does, and so can be the horizontal axis."""
    splits: list[Split]
    """Those that it can rank by."""
    final_tags: list[str]
    """The keys of the experiments' `finals` that are of this metric."""


class Overview(Status):
    logdir: str
    problems: list[Problem]
    experiments: list[Experiment]
    metrics: list[Metric]
    """The most telling first."""
    foremost: list[str]
    """The leader, and then the best run of each of the two groups that Compare tests."""
    ensembles: list[EnsembleBrief]
    predictions: list[PredictionsBrief]
    without_curves: list[PhasedRun]
    """Runs that logged an optimizer and no scalars."""
    states_an_optimizer: bool
    """Whether some run's settings or checkpoint do."""
    left_out: list[str]
    """What a report does not hold, in sentences."""
