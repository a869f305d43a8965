"""Smoothing, for a curve that is thinned before the page sees it. frontend/src/chart/smoothing.ts is its twin."""

from __future__ import annotations

import itertools

import numpy as np
from numpy.typing import NDArray


def smoothed(values: NDArray[np.float64], weight: float) -> NDArray[np.float64]:
    """TensorBoard's debiased moving average. Missing points pass through and do not count."""
    values, known = values.copy(), np.isfinite(values)
    sums = itertools.accumulate(((1 - weight) * values[known]).tolist(), lambda last, term: last * weight + term)
    values[known] = np.fromiter(sums, np.float64) / (1 - weight ** np.arange(1, np.count_nonzero(known) + 1))
    return values
