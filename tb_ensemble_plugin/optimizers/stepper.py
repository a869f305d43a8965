"""Why PyTorch's or Paddle's LBFGS stopped. These *steppers* run in calls of `step()`, and report nothing.

Their state holds the last iteration, but only totals of iterations and evaluations, while their limits are for one
call. A call ends on one of its two limits or one of its two tolerances, so ruling out three of them shows the fourth.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from tb_ensemble_plugin.optimizers.model import Stop, StopReason
from tb_ensemble_plugin.optimizers.stopping import finite, largest, too_little_change

_OVERRUN = {"torch": 1, "paddle": 25}
"""How many evaluations a line search may take beyond `max_eval`. PyTorch cuts it short, and Paddle lets it finish."""
_COINCIDENCE = 0.05
_ESTIMATE_ERROR = 10
"""The Wolfe conditions keep the true change in the loss within about this factor of our estimate."""
_EPSILON = {2: 2.0**-10, 4: 2.0**-23, 8: 2.0**-52}


@dataclass(frozen=True)
class _Iteration:
    loss: float
    """Before the step, as are `gradient` and `slope`."""
    gradient: float
    slope: float
    step: float
    """The most that it moved any weight, or 0 if rounding took all of it."""
    change: float
    """An estimate from the slopes, since the loss after the step is not kept."""
    rounding: float
    """The least change that the loss's precision can show."""


def from_stepper(optimizer: Any, given: Mapping[str, Any], *, gradients_are_fresh: bool = False) -> Stop:
    """How the last `step()` ended. `given` holds the optimizer's settings under its own names.

    Gradients of exactly zero may only have been cleared, so they count where the caller knows them to be fresh.
    """
    backend = "torch" if hasattr(optimizer, "param_groups") else "paddle"
    parameters = optimizer._params
    state = optimizer.state.get(parameters[0], {}) if backend == "torch" else optimizer.state
    iterations, evaluations = int(state.get("n_iter") or 0), int(state.get("func_evals") or 0)
    if not evaluations:
        return Stop(None, 0, 0)
    gradients = [float(one.grad.abs().max()) for one in parameters if one.grad is not None]
    gradient = largest(gradients) if gradients and (any(gradients) or gradients_are_fresh) else None
    last = None if state.get("d") is None else _last_iteration(state, parameters, gradient is not None)
    sizes = [float(one.detach().abs().max()) for one in parameters]
    sizes += [last.loss, last.slope, last.step] if last else []
    loss = None
    reason: StopReason | None
    if not math.isfinite(sum(sizes)):
        reason = "nan"
    elif last is None or (gradient is not None and gradient <= given["tolerance_grad"]):
        # Only a gradient within the tolerance ends a call before its first iteration.
        reason = "gtol" if gradient is not None and gradient <= given["tolerance_grad"] else None
    else:
        reason = _exit_taken(last, given, iterations, evaluations, _OVERRUN[backend], gradient is not None)
        if not last.step:  # The weights' own gradients are those of a trial step that was turned down.
            loss, gradient = last.loss, last.gradient
    stop = Stop(reason, iterations, evaluations, loss, None if gradient is None else finite(gradient))
    return replace(stop, growth=_growth(state, last), previous_loss=finite(last.loss)) if last else stop


def _growth(state: Mapping[str, Any], last: _Iteration) -> float | None:
    """The history is all that a stepper keeps of its path, and a blow-up stays in it."""
    changes = [float(change.abs().max()) for change in state.get("old_dirs") or state.get("old_yk") or ()]
    return finite(max(*changes, last.gradient) / changes[0]) if changes and changes[0] else None


def _exit_taken(
    last: _Iteration, given: Mapping[str, Any], iterations: int, evaluations: int, overrun: int, has_gradient: bool
) -> StopReason | None:
    tolerance, max_iter, max_eval = given["tolerance_change"], max(given["max_iter"], 1), max(given["max_eval"], 1)
    calls, beyond = divmod(evaluations, max_eval)
    spent_evaluations = calls > 0 and beyond <= calls * overrun
    # Where the loss cannot show the change that a step promises, L-BFGS idles until a limit, which is not the cause.
    if last.slope > -max(tolerance, last.rounding / _ESTIMATE_ERROR):
        return too_little_change(tolerance)
    if last.step <= tolerance or last.change < tolerance:
        # A line search that runs out of evaluations also ends with no step. After many calls, though, any total is
        # close to some multiple of the limit, and then it shows nothing.
        is_telling = overrun == _OVERRUN["torch"] and (calls == 1 or calls < _COINCIDENCE * max_eval)
        is_cut_short = spent_evaluations and is_telling and given["line_search_fn"]
        return "maxfun" if is_cut_short else too_little_change(tolerance)
    if iterations % max_iter == 0:
        return "maxiter"
    if spent_evaluations and calls == 1:
        return "maxfun"
    no_limit_reached = iterations < max_iter and evaluations < max_eval
    if tolerance and last.change < _ESTIMATE_ERROR * max(tolerance, last.rounding):
        return "ftol"
    if no_limit_reached:  # Unless gtol held and the gradients were cleared, or an exception ended the call.
        return "ftol" if tolerance and has_gradient and last.change < _ESTIMATE_ERROR**2 * tolerance else None
    if not has_gradient and not spent_evaluations:
        return None
    return "maxfun" if evaluations * max_iter >= iterations * max_eval else "maxiter"


def _last_iteration(state: Mapping[str, Any], parameters: Any, has_gradient: bool) -> _Iteration:
    direction, before = state["d"], state["prev_flat_grad"]
    move = direction * state.get("t", state.get("alpha"))
    rise_before, rise_after, has_moved, begin = float((before * move).sum()), 0.0, False, 0
    for parameter in parameters:
        weights = parameter.detach().reshape([-1])
        part = move[begin : begin + weights.shape[0]]
        begin += weights.shape[0]
        # A step that is not zero may still be too small to change any weight by more than its last bit.
        has_moved = has_moved or bool((weights + part / 2 != weights).any())
        if has_gradient and parameter.grad is not None:
            rise_after += float((parameter.grad.reshape([-1]) * part).sum())
    loss = float(state["prev_loss"])
    return _Iteration(
        loss,
        float(before.abs().max()),
        float((before * direction).sum()),
        float(move.abs().max()) if has_moved else 0.0,
        abs(rise_before + rise_after) / 2,
        abs(loss) * _EPSILON.get(direction.element_size(), 0),
    )
