"""A phase: the stretch of a run in which one optimizer was at work. Also its stored form."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, Literal, cast, get_args

from tb_ensemble_plugin.logs.masking import masked
from tb_ensemble_plugin.payload.documents import Fields, serialize

Setting = str | float | bool | None
StopReason = Literal["gtol", "ftol", "maxiter", "maxfun", "line_search", "no_change", "nan"]

MAX_SETTINGS = 200


@dataclass(frozen=True)
class Stop:
    """How L-BFGS ended. `reason` is None where the evidence is only that it did."""

    reason: StopReason | None
    iterations: int | None = None
    evaluations: int | None = None
    loss: float | None = None
    largest_gradient: float | None = None
    message: str | None = None
    """The backend's own words."""
    projected: bool = False
    """Whether `largest_gradient` is that of the gradient projected on the bounds."""
    growth: float | None = None
    """The largest change of the gradient that the optimizer remembers, over the oldest."""
    previous_loss: float | None = None
    """Before the last iteration."""


@dataclass(frozen=True)
class LossPath:
    """The training loss that was logged during a phase."""

    first: float
    lowest: float
    last: float


@dataclass(frozen=True)
class Phase:
    optimizer: str
    backend: str | None = None
    first_step: int | None = None
    last_step: int | None = None
    options: Mapping[str, Setting] = field(default_factory=dict)
    backend_options: Mapping[str, Setting] = field(default_factory=dict)
    """What the optimizer was really given, where its names are not ours."""
    defaults: Mapping[str, Setting] = field(default_factory=dict)
    dtype: str | None = None
    ranks: int | None = None
    batch_size: int | None = None
    stop: Stop | None = None
    losses: LossPath | None = None
    """Read from the run's curves, and not stored."""
    source: str | None = None
    """What states it, such as a checkpoint, where it was not logged as a phase."""


@dataclass(frozen=True)
class RunPhases:
    run: str
    phases: tuple[Phase, ...]


def stored(phase: Phase, number: int) -> bytes:
    """A later document with the same number in the same file replaces this one."""
    plain = ("optimizer", "backend", "first_step", "last_step", "dtype", "ranks", "batch_size")
    tables = ("options", "backend_options", "defaults")
    return serialize(
        {
            "number": number,
            **{name: getattr(phase, name) for name in plain},
            **{name: dict(getattr(phase, name)) for name in tables},
            "stop": phase.stop and asdict(phase.stop),
        }
    )


def restored(fields: Fields) -> tuple[int | None, Phase]:
    """Raises ValueError."""
    first, last = fields.whole("first_step"), fields.whole("last_step")
    if first is not None and last is not None and last < first:
        raise ValueError("it ends before it begins")
    phase = Phase(
        fields.name("optimizer"),
        fields.text("backend"),
        first,
        last,
        _settings(fields, "options"),
        _settings(fields, "backend_options"),
        _settings(fields, "defaults"),
        fields.text("dtype"),
        fields.whole("ranks"),
        fields.whole("batch_size"),
        None if fields.raw.get("stop") is None else _stop(fields.inner("stop")),
    )
    return fields.whole("number"), phase


def _settings(fields: Fields, key: str) -> dict[str, Any]:
    table = fields.inner(key).raw
    if len(table) > MAX_SETTINGS or any(isinstance(value, list | dict) for value in table.values()):
        raise ValueError(f"`{key}` is not a table of at most {MAX_SETTINGS} plain values")
    return dict(masked(table))


def _stop(fields: Fields) -> Stop:
    reason = fields.text("reason")
    return Stop(
        cast(StopReason, reason) if reason in get_args(StopReason) else None,
        fields.whole("iterations"),
        fields.whole("evaluations"),
        fields.number("loss"),
        fields.number("largest_gradient"),
        fields.text("message"),
        fields.flag("projected"),
        fields.number("growth"),
        fields.number("previous_loss"),
    )
