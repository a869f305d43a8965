"""A table with a row for each model and example, as `pandas.melt` or a loop over models leaves it."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tb_ensemble_plugin.patterns import regex

_OF_MODELS = regex(r"(model|method|algorithm|classifier|estimator|member)(_?name)?|variable", re.I)


def widened(table: Mapping[str, NDArray[Any]]) -> dict[str, NDArray[Any]]:
    """With a row for each example: what the models share stands once, and the rest under each model's name.

    A column `model` may as well be a feature, such as a car's. Then no column is the same for all its values.
    """
    key = next((name for name, one in table.items() if _OF_MODELS.fullmatch(name) and one.dtype.kind == "O"), None)
    if key is None or any(one.shape != table[key].shape for one in table.values()):
        return dict(table)
    models, which, counts = np.unique(table[key], return_inverse=True, return_counts=True)
    if len(models) < 2 or counts.min() < 2 or counts.min() != counts.max():
        return dict(table)
    rows = which.argsort(kind="stable").reshape(len(models), -1)
    columns = {name: one[rows] for name, one in table.items() if name != key}
    for own in columns.values():  # An id has each value once for each model, perhaps in another order.
        if own.dtype.kind != "f" and len(np.unique(own[0])) == len(own[0]) == len(np.unique(own)):
            order = own.argsort(axis=1) if (own != own[0]).any() else None
            columns = {
                name: one if order is None else np.take_along_axis(one, order, 1) for name, one in columns.items()
            }
            break
    shared = {name: one[0] for name, one in columns.items() if (one == one[0]).all()}
    if not any(len(np.unique(one)) > 1 for one in shared.values()):
        return dict(table)
    differing = {name: one for name, one in columns.items() if name not in shared and not name.startswith("(index")}
    fractions = {name: one for name, one in differing.items() if one.dtype.kind == "f"} or differing
    return shared | {
        f"{model}_{name}" if len(fractions) > 1 else str(model): one[index]
        for index, model in enumerate(models)
        for name, one in fractions.items()
    }
