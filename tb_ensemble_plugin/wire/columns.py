"""NumPy columns as strict JSON, which has no NaN."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

Json = dict[str, Any]


def column(values: NDArray[Any]) -> list[Any]:
    listed: list[Any] = values.tolist()
    if values.dtype.kind == "f" and not math.isfinite(sum(listed)):
        for index in np.flatnonzero(~np.isfinite(values)).tolist():
            listed[index] = None
    return listed


def short_column(values: NDArray[Any], digits: int) -> list[Any]:
    """For drawing, where the digits beyond these would only weigh on the page."""
    return [None if value is None else float(f"{value:.{digits}g}") for value in column(values)]
