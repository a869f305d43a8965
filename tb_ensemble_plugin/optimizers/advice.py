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
_BLOWN_GROWTH = 1e8
"""Runs recover from a gradient that grew less. Beyond it, a network's units are saturated for good."""
_LEAST_FALL = 0.01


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
    START_ELSEWHERE = "start from other weights, unless the loss is already as low as you expect"
    FIND_OVERFLOW = "look for an overflow, a division by zero or the logarithm of 0 in the loss"
    LOG_RESULT = "when it has ended, call add_optimizer again with the same arguments and result={result}"


_LONGER = (Remedy.LOWER_FTOL, Remedy.RAISE_MAXITER, Remedy.RAISE_MAXFUN, Remedy.GO_ON)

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
    if stop is None and (phase.optimizer != lbfgs.NAME or phase.source):
        return None
    if stop is None:
        outcome, explanation = "has no logged end", "It is still running, was interrupted, or its end was not logged."
    else:
        outcome, explanation = _STOPS[stop.reason]
    remedies = remedies_for(phase)
    if stop and _blew_up(phase, stop):
        outcome, explanation = "blew up", f"{_signs(phase, stop)} With no line search, nothing turns a bad step down."
    elif stop and stop.reason == "gtol" and not _has_fallen(phase, stop):
        outcome = "stopped without lowering the loss"
        explanation += (
            " But it was exactly 0 from the start, as finite differences are in float32."
            if Remedy.CHECK_GRADIENT in remedies
            else f" {_signs(phase, stop)} A plateau is as flat as a minimum."
        )
    elif stop and remedies[:1] == [Remedy.FLOAT64]:
        outcome += f" in {phase.dtype}"
        explanation += " The likely cause is rounding."
    elif stop and remedies[:1] == [Remedy.CHECK_GRADIENT]:
        explanation += " The gradient is too large for rounding to be the likely cause."
    elif remedies == [Remedy.RESCALE]:
        explanation += " It already ran in float64, so this may be as low as the loss can go."
    blanks, steps = _blanks(phase, stop), [remedy.value for remedy in remedies]
    if stop and remedies and remedies[0] in _LONGER and _is_unguarded(phase):
        steps[0] += f", and {Remedy.SEARCH_THE_LINE.value}, since a longer run may blow up without it"
    return Verdict(outcome, explanation.format_map(blanks), _in_turn(steps).format_map(blanks) or None)


def remedies_for(phase: Phase) -> list[Remedy]:
    """In the order in which to try them."""
    stop, by_steps = evidence_of(phase), phase.backend in lbfgs.STEPPERS
    if stop is None:
        return [Remedy.LOG_RESULT]
    if _blew_up(phase, stop):
        return [Remedy.SEARCH_THE_LINE]
    going_on = [Remedy.GO_ON] if by_steps else []
    match stop.reason:
        case None:
            return going_on
        case "gtol" if stop.iterations == 0 and stop.largest_gradient == 0:
            return [Remedy.CHECK_GRADIENT]
        case "gtol":
            return [] if _has_fallen(phase, stop) else [Remedy.START_ELSEWHERE]
        case "maxiter":
            return [Remedy.RAISE_MAXITER, *going_on]
        case "maxfun":
            return [Remedy.RAISE_MAXFUN, *going_on]
        case "nan":
            unguarded = _is_unguarded(phase) and (stop.iterations or 0) > 1
            return [Remedy.SEARCH_THE_LINE] * unguarded + [Remedy.FIND_OVERFLOW]
    precision = {None: Remedy.FLOAT64_IF_NOT_YET, "float64": Remedy.RESCALE}.get(phase.dtype, Remedy.FLOAT64)
    if stop.reason == "ftol" and _setting(phase, "ftol") > _FLOAT32_EPSILON:
        return [Remedy.LOWER_FTOL]
    few_trials = stop.reason == "line_search" and 0 < _setting(phase, "maxls") < _USUAL_MAXLS
    remedies = [Remedy.RAISE_MAXLS] * few_trials + [Remedy.CHECK_GRADIENT] * _is_too_steep_for_rounding(stop)
    # More precision is of no use while a tolerance ends the run at the same place.
    return [*remedies, *[Remedy.LOWER_FTOL] * (stop.reason == "ftol"), precision]


def _is_unguarded(phase: Phase) -> bool:
    return phase.backend in lbfgs.STEPPERS and not phase.backend_options.get("line_search_fn")


def _has_fallen(phase: Phase, stop: Stop) -> bool:
    """As far as is known. A line search's trials may be logged too, but it ends at the lowest of them."""
    if (losses := phase.losses) is None:
        return stop.iterations != 0
    end = losses.last if _is_unguarded(phase) else losses.lowest
    return end < losses.first - _LEAST_FALL * abs(losses.first)


def _blew_up(phase: Phase, stop: Stop) -> bool:
    """It often lands on a plateau afterwards, as in 48, 31, 1e20, 47.7, and there any test for stopping may hold."""
    if stop.reason == "nan" or not _is_unguarded(phase):
        return False
    has_leapt = (stop.growth or 0) > _BLOWN_GROWTH
    if (losses := phase.losses) is None:
        return has_leapt
    rise, fall = losses.last - losses.lowest, losses.first - losses.lowest
    # `step()` returns the loss from before the call, so the log may lack the end.
    end = losses.last if stop.previous_loss is None else stop.previous_loss
    if stop.reason in ("maxiter", "maxfun") and end < losses.lowest and not has_leapt:
        return False
    if rise > max(fall / 2, _LEAST_FALL * abs(losses.lowest)):
        return True
    return has_leapt and (end - losses.lowest >= fall / 2 or not _has_fallen(phase, stop))


def _signs(phase: Phase, stop: Stop) -> str:
    signs = ["It made no iteration."] * (stop.iterations == 0)
    if losses := phase.losses:
        dip = f" by way of {losses.lowest:.4g}" * (losses.lowest < min(losses.first, losses.last))
        signs.append(f"The logged loss went from {losses.first:.4g}{dip} to {losses.last:.4g}.")
    if (stop.growth or 0) > _BLOWN_GROWTH:
        signs.append(f"On the way, the gradient grew by a factor of {stop.growth:.0e}.")
    return " ".join(signs)


def _is_too_steep_for_rounding(stop: Stop) -> bool:
    at_once = stop.iterations is not None and stop.iterations <= _FIRST_ITERATIONS
    return (stop.largest_gradient or 0) > (_STEEP_AT_FIRST if at_once else _STEEP * max(abs(stop.loss or 0), 1))


def _in_turn(remedies: list[str]) -> str:
    if not remedies:
        return ""
    first, *others = remedies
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
