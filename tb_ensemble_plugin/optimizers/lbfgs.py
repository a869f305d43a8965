"""One set of L-BFGS options, and what each of four libraries calls them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

from tb_ensemble_plugin.optimizers.checks import known_backend, tolerance, whole_number

NAME = "L-BFGS"
STEPPERS = ("torch", "paddle")

_BY_STEPS = {
    "maxcor": "history_size",
    "ftol": "tolerance_change",
    "gtol": "tolerance_grad",
    "maxiter": "max_iter",
    "maxfun": "max_eval",
    "maxls": "line_search_fn",
}
BACKEND_NAMES: dict[str, dict[str, str]] = {
    "scipy": {name: name for name in _BY_STEPS},
    "tfp": {
        "maxcor": "num_correction_pairs",
        "ftol": "f_relative_tolerance",
        "gtol": "tolerance",
        "maxiter": "max_iterations",
        "maxls": "max_line_search_iterations",
    },
    "torch": _BY_STEPS,
    "paddle": _BY_STEPS,
}

_READ_BY_STEPS = {
    "ftol": "Absolute, and it also bounds the step and the slope.",
    "maxiter": "Limits one step() call, so it is given iter_per_step; the loop around step() must limit the total.",
    "maxfun": "Limits one step() call, so it is given fun_per_step.",
    "maxls": "Only switches the line search: on above 0, off at 0.",
}
REMARKS: dict[str, dict[str, str]] = {
    "scipy": {
        "ftol": "Relative to the larger of the loss and 1, so it is absolute for a loss below 1.",
        "gtol": "Bounds the gradient after projection on the bounds.",
        "maxfun": "Checked between iterations, so a line search may pass it.",
    },
    "tfp": {"ftol": "Relative to the loss, however small.", "maxfun": "Ignored: there is no limit on evaluations."},
    "torch": _READ_BY_STEPS,
    "paddle": _READ_BY_STEPS,
}


def is_bare(options: Mapping[str, object]) -> bool:
    """Whether a phase's options were read from an optimizer that was made without LBFGSOptions, which has no `lr`."""
    return "lr" in options


class _Derived(int):
    """A `maxfun` that nobody chose, so that `dataclasses.replace` works it out again for another `maxiter`."""


@dataclass(frozen=True)
class LBFGSOptions:
    """Options for L-BFGS, under SciPy's names. `maxfun` defaults to `int(1.25 * maxiter)`."""

    maxcor: int = 100
    ftol: float = 0
    gtol: float = 1e-8
    maxiter: int = 15000
    maxfun: int | None = None
    maxls: int = 50

    def __post_init__(self) -> None:
        maxiter = whole_number("maxiter", self.maxiter, 1)
        derived = self.maxfun is None or isinstance(self.maxfun, _Derived)
        checked = {
            "maxcor": whole_number("maxcor", self.maxcor, 1),
            "ftol": tolerance("ftol", self.ftol),
            "gtol": tolerance("gtol", self.gtol),
            "maxiter": maxiter,
            "maxfun": _Derived(1.25 * maxiter) if derived else whole_number("maxfun", self.maxfun, 1),
            "maxls": whole_number("maxls", self.maxls),
        }
        for name, value in checked.items():
            object.__setattr__(self, name, value)

    @property
    def iter_per_step(self) -> int:
        """Iterations in one `step()` call of PyTorch or Paddle."""
        return min(1000, self.maxiter)

    @property
    def fun_per_step(self) -> int:
        """That call's share of `maxfun`."""
        return (self.maxfun or 0) * self.iter_per_step // self.maxiter

    def to_dict(self) -> dict[str, Any]:
        return {**asdict(self), "maxfun": int(self.maxfun or 0)}

    def for_backend(self, backend: str) -> dict[str, Any]:
        """`options=` for `"scipy"`'s L-BFGS-B, or the keyword arguments for `"tfp"`, `"torch"` or `"paddle"`."""
        backend = known_backend(backend, tuple(BACKEND_NAMES))
        values = self.to_dict()
        if backend == "scipy" and not self.maxls:
            raise ValueError("SciPy always searches along the line, so maxls must be at least 1")
        if BACKEND_NAMES[backend] is _BY_STEPS:
            search = "strong_wolfe" if self.maxls else None
            values |= {"maxiter": self.iter_per_step, "maxfun": self.fun_per_step, "maxls": search}
        return {theirs: values[ours] for ours, theirs in BACKEND_NAMES[backend].items()}

    def remarks(self, backend: str) -> dict[str, str]:
        """The options that the backend ignores or reads in a way of its own, each with a sentence."""
        return dict(REMARKS[known_backend(backend, tuple(BACKEND_NAMES))])
