"""NumPy columns as strict JSON, which has no NaN."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

Json = dict[str, Any]

FLOAT32_DIGITS = 7


def column(values: NDArray[Any]) -> list[Any]:
    listed: list[Any] = values.tolist()
    if values.dtype.kind == "f" and not math.isfinite(sum(listed)):
        for index in np.flatnonzero(~np.isfinite(values)).tolist():
            listed[index] = None
    return listed


def short_column(values: NDArray[Any], digits: int) -> list[Any]:
    """For drawing, where the digits beyond these would only weigh on the page."""
    with np.errstate(all="ignore"):
        scale = 10.0 ** (digits - 1 - np.floor(np.log10(np.abs(values))))
        # Dividing by an exact power of ten gives the double that prints shortest.
        return column(np.where((scale >= 1) & (scale <= 1e22), np.round(values * scale) / scale, values))
