"""Whether a classifier is right as often as it claims."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tb_ensemble_plugin.predictions.results import Reliability
from tb_ensemble_plugin.predictions.truth import likeliest

BINS = 15


def reliability(outputs: NDArray[Any], labels: NDArray[Any]) -> Reliability:
    """By the likeliest class's probability, in bins of equal width that include their upper ends."""
    predicted = likeliest(outputs)
    confidence = outputs.take(np.arange(len(outputs)) * outputs.shape[1] + predicted).astype(np.float64).clip(0, 1)
    bins = (np.ceil(confidence * BINS).astype(np.int64) - 1).clip(0, BINS - 1)
    counts = np.bincount(bins)
    claimed, right = (
        np.bincount(bins, one)[counts > 0] / counts[counts > 0] for one in (confidence, predicted == labels)
    )
    return Reliability(claimed.tolist(), right.tolist(), counts[counts > 0].tolist())


def calibration_error(bins: Reliability) -> float:
    return float(np.average(np.abs(np.subtract(bins.accuracy, bins.confidence)), weights=bins.examples))
