"""Why L-BFGS stopped, from what each backend leaves behind. A backend's own claim of convergence is not enough."""

from __future__ import annotations

import math
from collections.abc import Mapping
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


def from_scipy(result: Any, ftol: float) -> Stop:
    message = result.message.decode() if isinstance(result.message, bytes) else str(result.message)
    loss, gradient = _largest(result.fun, signed=True), _largest(result.jac)
    reason = next((reason for word, reason in _SCIPY_WORDS.items() if word in message.upper()), None)
    if not math.isfinite(loss + gradient):
        reason = "nan"
    elif reason == "ftol":
        reason = _too_little_change(ftol)
    return Stop(reason, int(result.nit), int(result.nfev), _finite(loss), _finite(gradient), message.strip(": "))


def from_tfp(result: Any, options: Mapping[str, Any]) -> Stop:
    if np.size(result.converged) != 1:
        raise ValueError("result holds a batch of minimisations, which have no one reason for stopping")
    loss, gradient = _largest(result.objective_value, signed=True), _largest(result.objective_gradient)
    iterations = int(result.num_iterations)
    reason: StopReason | None = None
    if not math.isfinite(loss + gradient):
        reason = "nan"
    elif np.all(result.converged):  # Which it also says when nothing moved.
        reason = "gtol" if gradient <= options["gtol"] else _too_little_change(options["ftol"])
    elif np.all(result.failed):
        reason = "line_search"
    elif iterations >= options["maxiter"]:
        reason = "maxiter"
    return Stop(reason, iterations, int(result.num_objective_evaluations), _finite(loss), _finite(gradient))


def from_stepper(
    optimizer: Any, options: Mapping[str, Any], *, stalled: bool = False, gradients_are_fresh: bool = False
) -> Stop:
    """From PyTorch's or Paddle's LBFGS, which report nothing: its state shows the last iteration.

    `stalled` says that the last `step()` is known to have given up after one iteration. Gradients of exactly zero may
    only have been cleared, so they count where the caller knows them to be fresh.
    """
    if hasattr(optimizer, "param_groups"):
        parameters = optimizer.param_groups[0]["params"]
        state = optimizer.state.get(parameters[0], {})
    else:
        parameters, state = optimizer._params, optimizer.state
    iterations, evaluations = int(state.get("n_iter") or 0), int(state.get("func_evals") or 0)
    gradients = [float(one.grad.abs().max()) for one in parameters if one.grad is not None]
    gradient = _largest(gradients) if gradients and (any(gradients) or gradients_are_fresh) else None
    sizes = [float(one.detach().abs().max()) for one in parameters]
    if (direction := state.get("d")) is not None:
        move = direction * state.get("t", state.get("alpha"))
        step = float(move.abs().max())
        slope = float((state["prev_flat_grad"] * direction).sum())
        sizes += [step, slope, float(state["prev_loss"])]
        stalled = stalled or step <= options["ftol"] or slope > -options["ftol"] or _is_rounded_away(move, parameters)
    reason: StopReason | None = None
    if not evaluations:
        gradient = None
    elif not math.isfinite(sum(sizes)):
        reason = "nan"
    elif gradient is not None and gradient <= options["gtol"]:
        reason = "gtol"
    elif iterations >= options["maxiter"]:
        reason = "maxiter"
    elif stalled:
        reason = _too_little_change(options["ftol"])
    elif evaluations >= options["maxfun"]:
        reason = "maxfun"
    return Stop(reason, iterations, evaluations, None, None if gradient is None else _finite(gradient))


def _is_rounded_away(move: Any, parameters: Any) -> bool:
    """Whether a step that is not zero is still too small to change any weight by more than its last bit."""
    begin = 0
    for parameter in parameters:
        weights = parameter.detach().reshape([-1])
        part = move[begin : begin + weights.shape[0]]
        if bool((weights + part / 2 != weights).any()):
            return False
        begin += weights.shape[0]
    return True


def _too_little_change(ftol: float) -> StopReason:
    return "ftol" if ftol > 0 else "no_change"


def _largest(values: Any, signed: bool = False) -> float:
    array = np.asarray(values, np.float64)
    return float((array if signed else np.abs(array)).max())


def _finite(value: float) -> float | None:
    return value if math.isfinite(value) else None
