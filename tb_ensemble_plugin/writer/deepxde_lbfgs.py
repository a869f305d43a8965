"""What DeepXDE really gave L-BFGS, and why it stopped. DeepXDE keeps neither, and each backend hides them elsewhere."""

from __future__ import annotations

import contextlib
import math
import sys
from dataclasses import replace
from typing import Any

from tb_ensemble_plugin.optimizers import lbfgs, stopping
from tb_ensemble_plugin.optimizers.lbfgs import LBFGSOptions
from tb_ensemble_plugin.optimizers.model import Phase, Stop
from tb_ensemble_plugin.optimizers.stepper import from_stepper
from tb_ensemble_plugin.writer.phases import backend_of, given_to, is_stepper, lbfgs_phase


class Watch:
    """Follows one call of `train`. What it replaces on the model to see the result is put back through `undo`."""

    def __init__(self, model: Any, undo: contextlib.ExitStack) -> None:
        self._model = model
        self._results: list[Any] = []
        self._first_step = int(model.train_state.step)
        settings = sys.modules["deepxde"].optimizers.LBFGS_options
        asked = {name: settings[name] for name in lbfgs.BACKEND_NAMES["scipy"]}
        if is_stepper(model.opt):
            given = given_to(model.opt)
            asked |= {name: given[lbfgs.BACKEND_NAMES["torch"][name]] for name in ("maxcor", "ftol", "gtol")}
            backend = backend_of(model.opt)
            self.phase: Phase = replace(lbfgs_phase(LBFGSOptions(**asked), backend), backend_options=given)
        elif hasattr(model.train_step, "optimizer_kwargs"):
            self.phase = lbfgs_phase(LBFGSOptions(**model.train_step.optimizer_kwargs["options"]), "scipy")
            self._overhear_scipy(model.train_step.optimizer_kwargs, undo)
        else:
            self.phase = lbfgs_phase(LBFGSOptions(**asked), "tfp")
            self._overhear_tfp(undo)

    def stop(self) -> Stop | None:
        options, state = self.phase.options, self._model.train_state
        if self.phase.backend in lbfgs.STEPPERS:
            stop = self._end_of_loop()
        elif not self._results:
            return None
        elif self.phase.backend == "scipy":
            stop = stopping.from_scipy(self._results[-1], options)
        else:
            stop = stopping.from_tfp(self._results[-1], options)
        loss = float(sum(state.loss_train))
        return replace(stop, loss=loss) if math.isfinite(loss) else replace(stop, reason="nan", loss=None)

    def _end_of_loop(self) -> Stop:
        """DeepXDE calls `step()` until maxiter, or until a call gives up after one iteration. It ignores maxfun."""
        model, given = self._model, self.phase.backend_options
        stop = from_stepper(model.opt, given, gradients_are_fresh=True)
        if stop.reason in ("gtol", "nan"):
            return stop
        if model.stop_training:
            return replace(stop, reason=None)
        # The iteration of a call that gave up is the only one that DeepXDE does not count.
        gave_up = stop.iterations == model.train_state.step - self._first_step + 1 and given["max_iter"] != 1
        if gave_up or stop.reason in ("ftol", "no_change"):
            return replace(stop, reason=stopping.too_little_change(float(given["tolerance_change"] or 0)))
        return replace(stop, reason="maxiter")

    def _overhear_scipy(self, arguments: dict[str, Any], undo: contextlib.ExitStack) -> None:
        """SciPy takes a function as its `method`. This one runs the usual method and keeps the result."""
        method = arguments["method"]

        def minimize(fun: Any, x0: Any, **given: Any) -> Any:
            passed = {name: given.pop(name) for name in ("args", "jac", "bounds", "callback")}
            options = {name: value for name, value in given.items() if name not in ("hess", "hessp", "constraints")}
            result = sys.modules["scipy.optimize"].minimize(fun, x0, method=method, options=options, **passed)
            self._results[:] = [result]
            return result

        arguments["method"] = minimize
        undo.callback(arguments.update, method=method)

    def _overhear_tfp(self, undo: contextlib.ExitStack) -> None:
        model, train_step = self._model, self._model.train_step

        def overheard(*arguments: Any) -> Any:
            self._results[:] = [train_step(*arguments)]
            return self._results[-1]

        def restore() -> None:
            if model.train_step is overheard:  # After an interruption, the model may have been compiled again.
                model.train_step = train_step

        model.train_step = overheard
        undo.callback(restore)
