"""A phase in words: its settings under both names, why it stopped, and what to do about that."""

from __future__ import annotations

import contextlib
from dataclasses import dataclass

from tb_ensemble_plugin.optimizers import horovod, lbfgs
from tb_ensemble_plugin.optimizers.model import Phase, Setting, StopReason

_FLOAT32_EPSILON = 2.0**-23
_FLOAT64 = 'Train in float64 (in DeepXDE, dde.config.set_default_float("float64") before the model is built).'
_RESCALE = "If the loss is still too high, rescale the inputs or the loss terms, or run Adam for longer first."

_STOPS: dict[StopReason | None, tuple[str, str, str | None]] = {
    "gtol": ("converged", "No component of the gradient is above gtol.", None),
    "ftol": (
        "stopped on ftol",
        "The last iteration changed less than ftol allows. Progress was slow, which does not show a minimum.",
        "Lower ftol, or set it to 0, to go on.",
    ),
    "maxiter": ("ran out of iterations", "It reached maxiter before it converged.", "Raise maxiter."),
    "maxfun": ("ran out of evaluations", "It reached maxfun before it converged.", "Raise maxfun."),
    "line_search": (
        "failed in its line search",
        "No acceptable step was found along the search direction. This is not convergence.",
        "Check that the gradient is exact and that the loss has no randomness, or raise maxls.",
    ),
    "no_change": (
        "stalled",
        "A step no longer changed anything, though the gradient was still above gtol. This is not convergence.",
        _RESCALE,
    ),
    "nan": (
        "diverged",
        "The loss, the gradient or the weights became NaN or infinite.",
        "Look for a division by zero or an overflow in the loss, keep the line search on, or run Adam first.",
    ),
    None: (
        "stopped for an unknown reason",
        "None of its own tests or limits is seen to hold, so the loop or a callback may have ended it.",
        "Do not take this for convergence: look at the loss and the gradient.",
    ),
}


@dataclass(frozen=True)
class Row:
    """One setting. `changed` is None where the default is not known."""

    name: str
    value: Setting
    default: Setting
    changed: bool | None
    backend_name: str | None
    backend_value: Setting
    remark: str | None


@dataclass(frozen=True)
class Verdict:
    outcome: str
    """Reads on from "L-BFGS"."""
    explanation: str
    remedy: str | None


def rows_of(phase: Phase) -> list[Row]:
    names: dict[str, str] = {}
    remarks: dict[str, str] = {}
    for family in (lbfgs, horovod):
        if phase.optimizer == family.NAME:
            names = family.BACKEND_NAMES.get(phase.backend or "", {})
            remarks = family.REMARKS.get(phase.backend or "", {})
    return [
        Row(
            name,
            value,
            phase.defaults.get(name),
            value != phase.defaults[name] if name in phase.defaults else None,
            names.get(name),
            phase.backend_options.get(names.get(name, "")),
            remarks.get(name),
        )
        for name, value in phase.options.items()
    ]


def effective_batch_size(phase: Phase) -> int | None:
    passes = phase.options.get("backward_passes_per_step", 1)
    known = phase.batch_size and phase.ranks and type(passes) is int
    return (phase.batch_size or 0) * (phase.ranks or 0) * int(passes or 0) if known else None


def notes_on(phase: Phase) -> list[str]:
    notes = []
    if phase.optimizer == lbfgs.NAME and phase.backend:
        with contextlib.suppress(TypeError, ValueError):
            meant = lbfgs.LBFGSOptions(**phase.options).for_backend(phase.backend)  # type: ignore[arg-type]
            notes += [
                f"The optimizer was really given {name}={given}, where these options mean {meant[name]}."
                for name, given in phase.backend_options.items()
                if name in meant and given != meant[name]
            ]
    if phase.optimizer == horovod.NAME and effective_batch_size(phase) is None:
        notes.append("The effective batch size is unknown: give add_optimizer ranks= and batch_size=.")
    if not phase.options:
        notes.append("Its settings were not logged: give add_optimizer the optimizer itself, or settings=.")
    return notes


def verdict_on(phase: Phase) -> Verdict | None:
    if phase.stop is None:
        if phase.optimizer != lbfgs.NAME:
            return None
        why = "It is still running, was interrupted, or was logged without its result."
        return Verdict("has no logged end", why, "Give add_optimizer the result, as result=.")
    outcome, explanation, remedy = _STOPS[phase.stop.reason]
    if _may_be_rounding(phase):
        if phase.dtype is None:
            remedy = f"If the loss is computed in float32, use float64. {remedy}"
        elif phase.dtype != "float64":
            outcome += f" in {phase.dtype}"
            remedy = f"The likely cause is rounding in {phase.dtype}. {_FLOAT64}"
        elif phase.stop.reason == "no_change":
            remedy = f"It already ran in float64. {remedy}"
    return Verdict(outcome, explanation, remedy)


def _may_be_rounding(phase: Phase) -> bool:
    reason, ftol = phase.stop and phase.stop.reason, phase.options.get("ftol")
    unresolvable = isinstance(ftol, float) and ftol < _FLOAT32_EPSILON
    return reason in ("no_change", "line_search") or (reason == "ftol" and unresolvable)
