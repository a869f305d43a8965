"""Whether a classifier is right as often as it claims."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

BINS = 15


@dataclass(frozen=True)
class Bin:
    """The examples whose likeliest class was given about the same probability."""

    confidence: float
    accuracy: float
    examples: int


def reliability(outputs: NDArray[Any], labels: NDArray[Any]) -> tuple[Bin, ...]:
    """In bins of equal width that include their upper ends. Empty ones are left out."""
    predicted = outputs.argmax(axis=1)
    confidence = outputs.take(np.arange(len(outputs)) * outputs.shape[1] + predicted).astype(np.float64).clip(0, 1)
    bins = (np.ceil(confidence * BINS).astype(np.int64) - 1).clip(0, BINS - 1)
    sums = zip(np.bincount(bins, confidence), np.bincount(bins, predicted == labels), np.bincount(bins), strict=True)
    return tuple(
        Bin(float(claimed / count), float(right / count), int(count)) for claimed, right, count in sums if count
    )


def calibration_error(bins: Sequence[Bin]) -> float:
    return sum(abs(one.accuracy - one.confidence) * one.examples for one in bins) / sum(one.examples for one in bins)
