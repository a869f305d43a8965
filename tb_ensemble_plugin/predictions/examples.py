"""Which examples the ensemble finds hardest."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tb_ensemble_plugin.predictions.metrics import METRICS
from tb_ensemble_plugin.predictions.results import Example
from tb_ensemble_plugin.predictions.scores import Predictions, finite_or_none
from tb_ensemble_plugin.predictions.truth import Floats


def hardest(
    predictions: Predictions, members: Sequence[int], outputs: Floats, answers: Floats, most: int | None = None
) -> list[Example]:
    """By the loss of `outputs`, the largest first. `answers` are those outputs after any threshold."""
    truth = predictions.truth
    losses = METRICS["mae" if truth.task == "regression" else "log_loss"].measure(outputs, truth)[1]
    rows = np.argsort(-losses, kind="stable")[:most]
    outputs, values = outputs[rows], (predictions.values[one][rows] for one in members)
    with np.errstate(all="ignore"):
        if truth.classifies:
            names = np.array(predictions.classes or [str(index) for index in range(truth.width)], object)
            labels, predicted = names[truth.labels[rows]].tolist(), names[answers[rows].argmax(axis=1)].tolist()
            apart = np.mean([own.argmax(axis=1) != outputs.argmax(axis=1) for own in values], axis=0)
        else:
            labels, predicted = _texts(truth.labels[rows]), _texts(outputs)
            apart = np.std(list(values), axis=0).mean(axis=1)
        chances = outputs if truth.classifies else np.hstack([outputs, 1 - outputs])
        entropy = np.nansum(-chances * np.log(chances), axis=1) * (np.nan if truth.task == "regression" else 1)
    ids = map(str, (rows if predictions.ids is None else predictions.ids[rows]).tolist())
    return list(map(Example, ids, labels, predicted, *map(finite_or_none, (losses[rows], entropy, apart))))


def _texts(rows: NDArray[Any]) -> list[str]:
    return [" ".join(f"{number:.7g}" for number in row) for row in rows.tolist()]
