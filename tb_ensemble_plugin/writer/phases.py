"""Describes whatever `add_optimizer` is given as a phase."""

from __future__ import annotations

import contextlib
import inspect
import math
import sys
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from tb_ensemble_plugin.optimizers import horovod, lbfgs, stopping
from tb_ensemble_plugin.optimizers.checks import known_backend
from tb_ensemble_plugin.optimizers.horovod import HorovodOptions
from tb_ensemble_plugin.optimizers.lbfgs import LBFGSOptions
from tb_ensemble_plugin.optimizers.model import MAX_SETTINGS, Phase, Setting, Stop
from tb_ensemble_plugin.optimizers.stepper import from_stepper
from tb_ensemble_plugin.payload.documents import LARGEST_WHOLE
from tb_ensemble_plugin.writer.arrays import comes_from

_LONGEST_SETTING = 300


def phase_of(optimizer: Any, backend: str | None, result: Any, bounds: Any = None) -> Phase:
    if bounds is not None and (result is None or backend_of(result) != "scipy"):
        raise ValueError("bounds= goes with a result= from SciPy")
    if isinstance(optimizer, LBFGSOptions):
        return lbfgs_phase(optimizer, backend, result, bounds)
    if is_stepper(optimizer):
        if result is not None and result is not optimizer:
            raise ValueError("an LBFGS optimizer is its own result: give the optimizer as result=, or leave that out")
        return _bare_stepper(optimizer)
    if result is not None:
        raise ValueError("result= is for L-BFGS: give LBFGSOptions as the first argument")
    if isinstance(optimizer, HorovodOptions):
        return _horovod(optimizer, backend)
    if backend is not None and not isinstance(backend, str):
        raise TypeError(f"backend must be a name, not {backend!r:.60}")
    if isinstance(optimizer, str) and optimizer:
        return Phase(optimizer, backend)
    if hasattr(optimizer, "param_groups"):
        return _described(optimizer, backend or "torch", _torch_settings(optimizer))
    if hasattr(optimizer, "apply_gradients") and hasattr(optimizer, "get_config"):
        optimizer = getattr(optimizer, "inner_optimizer", optimizer)
        config = {name: value for name, value in optimizer.get_config().items() if name != "name"}
        return _described(optimizer, backend or "keras", config)
    raise TypeError(
        "the optimizer must be LBFGSOptions, HorovodOptions, a PyTorch or Keras optimizer, or a name, "
        f"not {optimizer!r:.60}"
    )


def lbfgs_phase(options: LBFGSOptions, backend: str | None, result: Any = None, bounds: Any = None) -> Phase:
    found = None if result is None else backend_of(result)
    if backend is not None:
        backend = known_backend(backend, tuple(lbfgs.BACKEND_NAMES))
    if backend and found and backend != found:
        raise ValueError(f"backend is {backend!r}, but result comes from {found!r}")
    backend = backend or found
    ours = options.to_dict()
    defaults = {**LBFGSOptions().to_dict(), "maxfun": LBFGSOptions(maxiter=options.maxiter).to_dict()["maxfun"]}
    theirs = options.for_backend(backend) if backend else {}
    phase = Phase(lbfgs.NAME, backend, options=ours, backend_options=theirs, defaults=defaults)
    if found == "scipy":
        return replace(phase, stop=stopping.from_scipy(result, ours, bounds))
    if found == "tfp":
        return replace(phase, stop=stopping.from_tfp(result, ours), dtype=dtype_name(result.position.dtype))
    if found:
        given = given_to(result)
        stop = _within_totals(from_stepper(result, given), ours)
        return replace(phase, stop=stop, backend_options=given, dtype=_dtype_of(result))
    return phase


def framework_object(optimizer: Any, result: Any) -> Any:
    """The optimizer itself among the arguments of `add_optimizer`, or None if they only describe it."""
    if is_stepper(result):
        return result
    return None if isinstance(optimizer, str | LBFGSOptions | HorovodOptions) else optimizer


def is_stepper(optimizer: object) -> bool:
    """Whether it is PyTorch's or Paddle's LBFGS."""
    return comes_from(optimizer, "torch", "paddle") and any(k.__name__ == "LBFGS" for k in type(optimizer).__mro__)


def given_to(stepper: Any) -> dict[str, Any]:
    source = stepper.param_groups[0] if hasattr(stepper, "param_groups") else vars(stepper)
    return plain_settings({name: source[name] for name in lbfgs.BACKEND_NAMES["torch"].values()})


def dtype_name(dtype: Any) -> str:
    return str(getattr(dtype, "name", dtype)).rpartition(".")[2].lower().replace("fp", "float")


def plain_settings(settings: Mapping[str, Any]) -> dict[str, Setting]:
    if not isinstance(settings, Mapping):
        raise TypeError(f"settings must map names to values, not {settings!r:.60}")
    if len(settings) > MAX_SETTINGS:
        raise ValueError(f"there are {len(settings)} settings, and the limit is {MAX_SETTINGS}")
    return {str(name): _plain(value) for name, value in settings.items()}


def horovod_ranks() -> int | None:
    for module in filter(None, map(sys.modules.get, horovod.MODULES.values())):
        with contextlib.suppress(ValueError, AttributeError):  # Before hvd.init().
            return int(module.size())
    return None


def backend_of(result: Any) -> str:
    if is_stepper(result):
        return "torch" if hasattr(result, "param_groups") else "paddle"
    if all(hasattr(result, name) for name in ("converged", "failed", "objective_gradient")):
        return "tfp"
    if all(hasattr(result, name) for name in ("message", "fun", "jac", "nit", "nfev")):
        return "scipy"
    raise TypeError(
        "result must be what SciPy's L-BFGS-B or TFP's lbfgs_minimize returned, or PyTorch's or Paddle's LBFGS "
        f"optimizer after its last step, not {type(result).__name__}"
    )


def _within_totals(stop: Stop, options: Mapping[str, Any]) -> Stop:
    """A `step()` that made all its iterations ended as planned. Unless a total was reached, the loop ended the run."""
    if stop.reason not in ("maxiter", "maxfun", None):
        return stop
    if (stop.iterations or 0) >= options["maxiter"]:
        return replace(stop, reason="maxiter")
    is_spent = stop.reason == "maxfun" or (stop.evaluations or 0) >= options["maxfun"]
    return replace(stop, reason="maxfun" if is_spent else None)


def _bare_stepper(stepper: Any) -> Phase:
    """With no options of ours, its limits are those of one step() call, and its defaults are its framework's."""
    backend = backend_of(stepper)
    given: dict[str, Any] = given_to(stepper) | {
        "lr": _plain(stepper.param_groups[0]["lr"] if backend == "torch" else stepper.get_lr())
    }
    kind = [kind for kind in type(stepper).__mro__ if kind.__name__ == "LBFGS"][-1]
    declared = {name: one.default for name, one in inspect.signature(kind).parameters.items()}
    declared |= {"max_eval": given["max_iter"] * 5 // 4, "lr": declared.get("lr", declared.get("learning_rate"))}
    names = {**lbfgs.BACKEND_NAMES[backend], "line_search_fn": "line_search_fn", "lr": "lr"}
    options, defaults = ({ours: table[theirs] for ours, theirs in names.items()} for table in (given, declared))
    for table in (options, defaults):
        # No line search is a maxls of 0. With one, the backend has no number that stands for maxls.
        del table["maxls" if given["line_search_fn"] else "line_search_fn"]
        table |= {"maxls": 0} if "maxls" in table else {}
    stop = from_stepper(stepper, given)
    return Phase(
        lbfgs.NAME,
        backend,
        options=options,
        backend_options=given,
        defaults=defaults,
        dtype=_dtype_of(stepper),
        stop=stop if stop.evaluations else None,
    )


def _dtype_of(stepper: Any) -> str:
    return dtype_name(stepper._params[0].dtype)


def _horovod(options: HorovodOptions, backend: str | None) -> Phase:
    backend = None if backend is None else known_backend(backend, tuple(horovod.MODULES))
    ours = options.to_dict()
    theirs = {name: ours[name] for name in horovod.BACKEND_NAMES.get(backend or "", ())}
    defaults = HorovodOptions().to_dict()
    return Phase(horovod.NAME, backend, options=ours, backend_options=theirs, defaults=defaults, ranks=horovod_ranks())


def _torch_settings(optimizer: Any) -> dict[str, Any]:
    """A setting that differs between the groups of parameters is listed for each."""
    settings = {}
    for name in optimizer.defaults:
        values = [_plain(group.get(name)) for group in optimizer.param_groups]
        settings[name] = values[0] if len(set(values)) == 1 else " | ".join(map(str, values))
    return settings


def _described(optimizer: Any, backend: str, settings: Mapping[str, Any]) -> Phase:
    declared = inspect.signature(type(optimizer).__init__).parameters
    known = {name: one.default for name, one in declared.items() if name in settings and one.default is not one.empty}
    options, defaults = plain_settings(settings), plain_settings(known)
    for name, default in defaults.items():
        value = options[name]
        if isinstance(value, float) and isinstance(default, float) and math.isclose(value, default, rel_tol=1e-7):
            options[name] = default  # Keras keeps its learning rate in float32.
    # A switch that is off by default, and was left so, says nothing.
    options = {name: value for name, value in options.items() if value is not None or defaults.get(name) is not None}
    return Phase(type(optimizer).__name__, backend, options=options, defaults=defaults)


def _plain(value: Any) -> Setting:
    if getattr(value, "ndim", None) == 0 and hasattr(value, "item"):
        value = value.item()
    if isinstance(value, dict) and "class_name" in value:  # A schedule, as Keras serializes it.
        arguments = ", ".join(f"{name}={item}" for name, item in value.get("config", {}).items() if name != "name")
        value = f"{value['class_name']}({arguments})"
    if value is None or (isinstance(value, int) and abs(value) <= LARGEST_WHOLE):
        return value
    return float(value) if isinstance(value, float) and math.isfinite(value) else str(value)[:_LONGEST_SETTING]
