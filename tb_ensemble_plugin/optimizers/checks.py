"""Checks of the numbers that users give."""

from __future__ import annotations

import math
import numbers

from tb_ensemble_plugin.payload.documents import LARGEST_WHOLE


def whole_number(name: str, value: object, least: int = 0) -> int:
    """A float that is whole, as in `maxiter=1e4`, will do."""
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be a whole number, not {value!r:.60}")
    if not least <= value <= LARGEST_WHOLE or value % 1:  # type: ignore[operator]
        raise ValueError(f"{name} must be a whole number from {least} to 2**53, not {value!r:.60}")
    return int(float(value))


def tolerance(name: str, value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be a number, not {value!r:.60}")
    if not 0 <= float(value) < math.inf:
        raise ValueError(f"{name} must be finite and at least 0, not {value!r}")
    return float(value)


def known_backend(backend: object, known: tuple[str, ...]) -> str:
    name = "torch" if backend == "pytorch" else backend
    if not isinstance(name, str) or name not in known:
        raise ValueError(f"backend must be one of {', '.join(map(repr, known))}, not {backend!r:.60}")
    return name
