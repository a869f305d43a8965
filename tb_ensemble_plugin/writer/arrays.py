"""Any framework's tensors as plain numbers, without importing the framework."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray


def comes_from(value: object, *packages: str) -> bool:
    """Whether its class, or one that it inherits from, is defined in one of these packages."""
    return any(kind.__module__.partition(".")[0] in packages for kind in type(value).__mro__)


def as_array(name: str, value: Any) -> NDArray[Any]:
    try:
        if hasattr(value, "detach") and comes_from(value, "torch"):
            value = value.detach().cpu()
            value = value.float() if value.is_floating_point() and value.element_size() < 4 else value
        array = np.asarray(value)
    except (TypeError, ValueError, RuntimeError, NotImplementedError) as error:
        raise TypeError(f"{name} must be numbers that can be read now, outside any graph: {error}") from None
    if array.dtype.name == "bfloat16":
        array = array.astype(np.float32)
    if array.dtype.kind not in "biuf":
        raise TypeError(f"{name} must be made of real numbers, not {value!r:.60}")
    return array


def as_number(name: str, value: Any) -> float:
    array = as_array(name, value)
    if array.size != 1:
        raise ValueError(f"{name} must be a single number, but has the shape {array.shape}")
    return float(array.item())


def mixture_weights(weights: Any, names: list[str]) -> tuple[float, ...] | None:
    """From a sequence in the members' order, or a mapping from their names."""
    if weights is None:
        return None
    if hasattr(weights, "keys"):
        if set(weights.keys()) != set(names):
            raise ValueError(f"weights must have the members' names as keys: {', '.join(names)}")
        weights = [weights[name] for name in names]
    listed = weights if isinstance(weights, list | tuple) else as_array("weights", weights).ravel()
    numbers = tuple(as_number("a weight", weight) for weight in listed)
    if len(numbers) != len(names):
        raise ValueError(f"there are {len(numbers)} weights for {len(names)} members")
    if not all(map(math.isfinite, numbers)):
        raise ValueError(f"weights must be finite, not {numbers}")
    return numbers


def member_names(members: Any) -> list[str]:
    names = list(members.keys())
    if not names:
        raise ValueError("there must be at least one member")
    if not all(isinstance(name, str) and name for name in names):
        raise TypeError(f"members' names must be texts that are not empty, not {names!r:.80}")
    return names
