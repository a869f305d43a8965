# Written by scripts/generate_types.py from wire/types/phases.py. Change that file, not this one.
from __future__ import annotations

from tb_ensemble_plugin.api.record import Record
from typing import TypedDict

from tb_ensemble_plugin.api.records.common import Setting


class PhaseSetting(Record):
    name: str
    value: Setting
    default: Setting
    changed: bool | None
    """None where the default is not known."""
    backend_name: str | None
    backend_value: Setting
    remark: str | None


class StopEvidence(Record):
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


class LoggedPhase(Record):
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


class RunPhases(Record):
    """Each run of `tb-ensemble optimizers`."""

    run: str
    phases: list[LoggedPhase]
