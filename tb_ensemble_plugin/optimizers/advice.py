"""Why L-BFGS stopped, in words, and what to try next. A test follows each remedy on a real problem."""

from __future__ import annotations

from dataclasses import dataclass, replace
from enum import Enum

from tb_ensemble_plugin.optimizers import lbfgs
from tb_ensemble_plugin.optimizers.model import Phase, Stop, StopReason

_FLOAT32_EPSILON = 2.0**-23
_FIRST_ITERATIONS = 2
_STEEP_AT_FIRST, _STEEP = 3e-3, 0.1
"""Rounding stalls L-BFGS near a minimum, where the gradient is about the root of the precision: 3e-4 in float32."""
_USUAL_MAXLS = 20


class Remedy(Enum):
    LOWER_FTOL = "set {ftol} to 0"
    RAISE_MAXITER = "raise {maxiter}{beyond}"
    RAISE_MAXFUN = "raise {maxfun}"
    GO_ON = "let the loop call step() more often"
    RAISE_MAXLS = "raise {maxls}"
    CHECK_GRADIENT = "check that the gradient is that of the loss, sign included, and that the loss has no randomness"
    FLOAT64 = 'train in float64 (in DeepXDE, dde.config.set_default_float("float64") before the model is built)'
    FLOAT64_IF_NOT_YET = "train in float64, if the loss is now computed in float32"
    RESCALE = "rescale the inputs and the loss terms to about 1"
    SEARCH_THE_LINE = 'switch the line search on, with line_search_fn="strong_wolfe" or a maxls above 0'
    FIND_OVERFLOW = "look for an overflow, a division by zero or the logarithm of 0 in the loss"
    LOG_RESULT = "when it has ended, call add_optimizer again with the same arguments and result={result}"


_STOPS: dict[StopReason | None, tuple[str, str]] = {
    "gtol": ("converged", "No component of the {gradient} is above gtol."),
    "ftol": (
        "stopped on ftol",
        "The likely cause is {ftol_setting}: the last iteration changed less than that. This does not show a minimum.",
    ),
    "maxiter": ("ran out of iterations", "It reached {maxiter} before it converged."),
    "maxfun": ("ran out of evaluations", "It reached {maxfun} before it converged."),
    "line_search": (
        "failed in its line search",
        "No acceptable step was found along the search direction. This is not convergence.",
    ),
    "no_change": (
        "stalled",
        "A step no longer changed anything, though the {gradient} was still above gtol. This is not convergence.",
    ),
    "nan": ("diverged", "The loss, the gradient or the weights became NaN or infinite."),
    None: (
        "stopped for an unknown reason",
        "None of its own tests or limits is seen to hold, so the loop or a callback may have ended it. "
        "Do not take this for convergence.",
    ),
}


@dataclass(frozen=True)
class Verdict:
    outcome: str
    """Reads on from "L-BFGS"."""
    explanation: str
    remedy: str | None


def evidence_of(phase: Phase) -> Stop | None:
    """SciPy converges on the gradient projected on the bounds. A larger gradient beside that is not the one it used."""
    stop = phase.stop
    if stop and stop.reason == "gtol" and phase.backend == "scipy":
        is_raw = (stop.largest_gradient or 0) > _setting(phase, "gtol")
        return replace(stop, largest_gradient=None, projected=True) if is_raw else stop
    return stop


def verdict_on(phase: Phase) -> Verdict | None:
    stop = evidence_of(phase)
    if stop is None and phase.optimizer != lbfgs.NAME:
        return None
    if stop is None:
        outcome, explanation = "has no logged end", "It is still running, was interrupted, or its end was not logged."
    else:
        outcome, explanation = _STOPS[stop.reason]
    remedies = remedies_for(phase)
    if stop and remedies[:1] == [Remedy.FLOAT64]:
        outcome += f" in {phase.dtype}"
        explanation += " The likely cause is rounding."
    elif stop and remedies[:1] == [Remedy.CHECK_GRADIENT]:
        explanation += (
            " But the gradient was exactly 0 from the start, as finite differences are in float32."
            if stop.reason == "gtol"
            else " The gradient is too large for rounding to be the likely cause."
        )
    elif remedies == [Remedy.RESCALE]:
        explanation += " It already ran in float64, so this may be as low as the loss can go."
    blanks = _blanks(phase, stop)
    return Verdict(outcome, explanation.format_map(blanks), _in_turn(remedies).format_map(blanks) or None)


def remedies_for(phase: Phase) -> list[Remedy]:
    """In the order in which to try them."""
    stop, by_steps = evidence_of(phase), phase.backend in lbfgs.STEPPERS
    if stop is None:
        return [Remedy.LOG_RESULT]
    going_on = [Remedy.GO_ON] if by_steps else []
    match stop.reason:
        case None:
            return going_on
        case "gtol":
            return [Remedy.CHECK_GRADIENT] if stop.iterations == 0 and stop.largest_gradient == 0 else []
        case "maxiter":
            return [Remedy.RAISE_MAXITER, *going_on]
        case "maxfun":
            return [Remedy.RAISE_MAXFUN, *going_on]
        case "nan":
            unguarded = by_steps and not phase.backend_options.get("line_search_fn") and (stop.iterations or 0) > 1
            return [Remedy.SEARCH_THE_LINE] * unguarded + [Remedy.FIND_OVERFLOW]
    precision = {None: Remedy.FLOAT64_IF_NOT_YET, "float64": Remedy.RESCALE}.get(phase.dtype, Remedy.FLOAT64)
    if stop.reason == "ftol" and _setting(phase, "ftol") > _FLOAT32_EPSILON:
        return [Remedy.LOWER_FTOL]
    few_trials = stop.reason == "line_search" and 0 < _setting(phase, "maxls") < _USUAL_MAXLS
    remedies = [Remedy.RAISE_MAXLS] * few_trials + [Remedy.CHECK_GRADIENT] * _is_too_steep_for_rounding(stop)
    # More precision is of no use while a tolerance ends the run at the same place.
    return [*remedies, *[Remedy.LOWER_FTOL] * (stop.reason == "ftol"), precision]


def _is_too_steep_for_rounding(stop: Stop) -> bool:
    at_once = stop.iterations is not None and stop.iterations <= _FIRST_ITERATIONS
    return (stop.largest_gradient or 0) > (_STEEP_AT_FIRST if at_once else _STEEP * max(abs(stop.loss or 0), 1))


def _in_turn(remedies: list[Remedy]) -> str:
    if not remedies:
        return ""
    first, *others = (remedy.value for remedy in remedies)
    joints = ["If that is not enough, also", "After that,", "Last,"]
    later = [f"{joint} {remedy}." for joint, remedy in zip(joints, others, strict=False)]
    return " ".join([f"{first[0].upper()}{first[1:]}.", *later])


def _blanks(phase: Phase, stop: Stop | None) -> dict[str, str]:
    theirs = lbfgs.BACKEND_NAMES.get(phase.backend or "", {})
    names = {ours: theirs.get(ours, ours) for ours in lbfgs.BACKEND_NAMES["scipy"]}
    is_bare = lbfgs.is_bare(phase.options)
    # DeepXDE may run far past maxiter, and then a small raise changes nothing.
    iterations = (stop and stop.iterations) or 0
    has_overrun = not is_bare and 0 < _setting(phase, "maxiter") < iterations
    results = {"scipy": "what minimize returned", "tfp": "what lbfgs_minimize returned"}
    results |= dict.fromkeys(lbfgs.STEPPERS, "the optimizer itself")
    return {
        **{ours: name if is_bare or name == ours else f"{ours} ({name})" for ours, name in names.items()},
        "ftol_setting": f"{names['ftol']}={_setting(phase, 'ftol'):g}",
        "beyond": f" above {iterations:,}" * has_overrun,
        "gradient": "gradient, projected on the bounds," if stop and stop.projected else "gradient",
        "result": f" set to {results.get(phase.backend or '', 'its result')}",
    }


def _setting(phase: Phase, name: str) -> float:
    """What the backend was really given, where that is known and a number."""
    theirs = lbfgs.BACKEND_NAMES.get(phase.backend or "", {}).get(name, "")
    values = (phase.backend_options.get(theirs) if name.endswith("tol") else None, phase.options.get(name))
    return next((float(value) for value in values if isinstance(value, int | float)), 0.0)
