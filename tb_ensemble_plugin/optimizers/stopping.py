"""Why L-BFGS stopped, from what SciPy or TFP returned. A backend's own claim of convergence is not enough."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from tb_ensemble_plugin.optimizers.model import Stop, StopReason

_SCIPY_WORDS: dict[str, StopReason] = {
    "PGTOL": "gtol",
    "FACTR": "ftol",
    "ITERATIONS": "maxiter",
    "EVALUATIONS": "maxfun",
    "ABNORMAL": "line_search",
}
_SCIPY_GTOL = 1e-5


def from_scipy(result: Any, options: Mapping[str, Any], bounds: Any = None) -> Stop:
    message = result.message.decode() if isinstance(result.message, bytes) else str(result.message)
    loss, gradient = largest(result.fun, signed=True), largest(result.jac)
    reason = next((reason for word, reason in _SCIPY_WORDS.items() if word in message.upper()), None)
    stop = Stop(reason, int(result.nit), int(result.nfev), finite(loss), finite(gradient), message.strip(": "))
    if not math.isfinite(loss + gradient):
        return replace(stop, reason="nan")
    if reason == "ftol":
        stop = replace(stop, reason=too_little_change(options["ftol"]))
    if bounds is not None:
        return replace(stop, largest_gradient=_projected(result, bounds), projected=True)
    if reason == "gtol" and gradient > max(options["gtol"], _SCIPY_GTOL):
        # The result holds no bounds, but every component above gtol must have been held by one.
        sizes = np.abs(result.jac)
        return replace(stop, largest_gradient=float(sizes[sizes <= options["gtol"]].max(initial=0)), projected=True)
    return replace(stop, largest_gradient=None) if reason != "gtol" and _was_held(result) else stop


def from_tfp(result: Any, options: Mapping[str, Any]) -> Stop:
    if np.size(result.converged) != 1:
        raise ValueError("result holds a batch of minimisations, which have no one reason for stopping")
    loss, gradient = largest(result.objective_value, signed=True), largest(result.objective_gradient)
    iterations = int(result.num_iterations)
    reason: StopReason | None = None
    if not math.isfinite(loss + gradient):
        reason = "nan"
    elif np.all(result.converged):  # Which it also says when nothing moved.
        reason = "gtol" if gradient <= options["gtol"] else too_little_change(options["ftol"])
    elif np.all(result.failed):
        reason = "line_search"
    elif iterations >= options["maxiter"]:
        reason = "maxiter"
    return Stop(reason, iterations, int(result.num_objective_evaluations), finite(loss), finite(gradient))


def _projected(result: Any, bounds: Any) -> float:
    """As L-BFGS-B measures it: each component counts only as far as its variable can still move."""
    position, gradient = np.ravel(result.x), np.ravel(result.jac)
    try:
        if hasattr(bounds, "lb"):
            low, high = bounds.lb, bounds.ub
        else:
            low, high = np.array([[np.nan if end is None else end for end in pair] for pair in bounds], float).T
        return largest(np.fmin(np.fmax(gradient, position - high), position - low))
    except (TypeError, ValueError):
        raise ValueError(f"bounds must be what minimize was given for its {len(position)} variables") from None


def _was_held(result: Any) -> bool:
    """Whether the steepest variable stood still in a step that SciPy remembers, as one does at its bound."""
    steps = np.asarray(getattr(getattr(result, "hess_inv", None), "sk", ()))
    return steps.ndim == 2 and bool((steps[:, np.abs(result.jac).argmax()] == 0).any())


def too_little_change(ftol: float) -> StopReason:
    return "ftol" if ftol > 0 else "no_change"


def largest(values: Any, signed: bool = False) -> float:
    array = np.asarray(values, np.float64)
    return float((array if signed else np.abs(array)).max())


def finite(value: float) -> float | None:
    return value if math.isfinite(value) else None
