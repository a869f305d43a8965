"""A *phase* is the stretch of a run in which one optimizer was at work."""

from __future__ import annotations

from typing import TypedDict

from tb_ensemble_plugin.wire.types.common import Setting


class PhaseSetting(TypedDict):
    name: str
    value: Setting
    default: Setting
    changed: bool | None
    """None where the default is not known."""
    backend_name: str | None
    backend_value: Setting
    remark: str | None


class StopEvidence(TypedDict, total=False):
    iterations: int | None
    evaluations: int | None
    loss: float | None
    largest_gradient: float | None
    projected: bool
    """Whether `largest_gradient` is that of the gradient projected on the bounds."""
    message: str | None


class Stop(StopEvidence):
    outcome: str
    """Reads on from the optimizer's name."""
    explanation: str
    remedy: str | None


class LoggedPhase(TypedDict):
    optimizer: str
    backend: str | None
    first_step: int | None
    last_step: int | None
    options: dict[str, Setting]
    backend_options: dict[str, Setting]
    settings: list[PhaseSetting]
    stop_reason: str | None
    stop: Stop | None
    dtype: str | None
    ranks: int | None
    batch_size: int | None
    effective_batch_size: int | None
    notes: list[str]


class Phase(LoggedPhase):
    from_x: float | None
    """`first_step` in epochs."""
    to_x: float | None


class RunPhases(TypedDict):
    """Each run of `tb-ensemble optimizers`."""

    run: str
    phases: list[LoggedPhase]
