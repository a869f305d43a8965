"""The labels, as scoring needs them."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Task = Literal["classification", "multi_label", "regression"]

_LONG_ROW = 32


@dataclass(frozen=True, eq=False)
class Truth:
    labels: NDArray[Any]
    """A class for each example, or a row of targets."""
    width: int
    """The number of classes or targets."""
    tiny: float
    """Probabilities are clipped to this, so that one confident mistake does not make the log loss infinite."""
    task: Task = "classification"
    groups: NDArray[Any] | None = None
    """A number for each example, shared by those that are not independent, such as one patient's."""

    @property
    def classifies(self) -> bool:
        return self.task == "classification"

    def take(self, rows: NDArray[Any]) -> Truth:
        return replace(self, labels=self.labels[rows], groups=None if self.groups is None else self.groups[rows])

    @cached_property
    def targets(self) -> NDArray[Any]:
        return np.asarray(self.labels[:, None] == np.arange(self.width)) if self.classifies else self.labels

    @cached_property
    def counts(self) -> NDArray[Any]:
        return np.bincount(self.labels, minlength=self.width)

    @cached_property
    def _true_cells(self) -> NDArray[Any]:
        return np.asarray(np.arange(len(self.labels)) * self.width + self.labels)

    def of_true_class(self, outputs: NDArray[Any]) -> Floats:
        probabilities: Floats = outputs.take(self._true_cells).astype(np.float64)
        return probabilities.clip(self.tiny, 1 - self.tiny)

    @cached_property
    def in_class_order(self) -> NDArray[Any]:
        return self.labels.argsort(kind="stable")

    @cached_property
    def ranked_classes(self) -> list[int]:
        """Those that have an AUC. With two classes, the first one's is the second one's."""
        present = np.flatnonzero((self.counts > 0) & (self.counts < len(self.labels))).tolist()
        return list(present[1:] if self.width == 2 else present)

    @cached_property
    def each_label(self) -> dict[int, Truth]:
        """Of several labels, those that some examples have and some lack, each as a task with two classes."""
        columns = enumerate(self.labels.T.astype(np.int64))
        return {index: Truth(own, 2, self.tiny) for index, own in columns if 0 < own.sum() < len(own)}


def likeliest(outputs: NDArray[Any]) -> NDArray[Any]:
    """The `argmax` of each row of finite numbers. NumPy's own is slow on short rows, so those go column by column."""
    last = outputs.shape[1] - 1
    if last >= _LONG_ROW:
        return np.asarray(outputs.argmax(axis=1))
    columns = np.ascontiguousarray(outputs.T)
    from_the_last = (columns == columns.max(axis=0)) * np.arange(last, -1, -1, dtype=np.uint8)[:, None]
    return np.asarray(last - from_the_last.max(axis=0), np.intp)


def two_classes(second: NDArray[Any]) -> NDArray[Any]:
    """Both classes' probabilities, from a column of the second's."""
    return np.stack([1 - second.ravel(), second.ravel()], axis=1)
