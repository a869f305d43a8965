"""An MLflow run, whichever store holds it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

NAME_TAG, PARENT_TAG = "mlflow.runName", "mlflow.parentRunId"


class Metric(NamedTuple):
    """Its points, in the order in which they were stored."""

    milliseconds: NDArray[np.int64]
    values: NDArray[np.float64]
    steps: NDArray[np.int64]


@dataclass(frozen=True)
class MlflowRun:
    run_id: str
    names: tuple[str, ...]
    """Its experiment's, those of the runs that it is nested in, and its own."""
    status: str
    params: Mapping[str, str]
    metrics: Mapping[str, Metric]
    problems: tuple[tuple[str, str], ...] = ()
    """Files, each with what is wrong."""
