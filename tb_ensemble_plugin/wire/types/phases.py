"""A *phase* is the stretch of a run in which one optimizer was at work."""

from __future__ import annotations

from dataclasses import field

from tb_ensemble_plugin.optimizers.words import PhaseSetting
from tb_ensemble_plugin.record import Named, Record
from tb_ensemble_plugin.wire.types.common import Setting


class Stop(Record):
    outcome: str
    """Reads on from the optimizer's name."""
    explanation: str
    remedy: str | None
    iterations: int | None = field(default=None, init=False)
    """This and the rest are there where the optimizer told how it ended."""
    evaluations: int | None = field(default=None, init=False)
    loss: float | None = field(default=None, init=False)
    largest_gradient: float | None = field(default=None, init=False)
    message: str | None = field(default=None, init=False)
    projected: bool = field(default=False, init=False)
    """Whether `largest_gradient` is that of the gradient projected on the bounds."""


class LoggedPhase(Record):
    optimizer: str
    backend: str | None
    first_step: int | None
    last_step: int | None
    options: Named[Setting]
    backend_options: Named[Setting]
    settings: list[PhaseSetting]
    stop_reason: str | None
    stop: Stop | None
    dtype: str | None
    ranks: int | None
    batch_size: int | None
    effective_batch_size: int | None
    notes: list[str]
    source: str | None
    """What states it, such as a checkpoint, where it was not logged as a phase."""


class Phase(LoggedPhase):
    from_x: float | None
    """`first_step` in epochs."""
    to_x: float | None


class RunPhases(Record):
    """Each run of `tb-ensemble optimizers`."""

    run: str
    phases: list[LoggedPhase]


class StatedOptimizers(Record):
    """Of the runs that logged no phase."""

    runs: list[RunPhases]
