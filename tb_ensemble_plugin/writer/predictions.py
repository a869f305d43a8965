"""Checks the members' predictions, and samples them if they are many."""

from __future__ import annotations

import hashlib
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tb_ensemble_plugin.payload.predictions import MAX_MEMBERS, MAX_NUMBERS_PER_MEMBER, Header, pack, room_for_examples
from tb_ensemble_plugin.writer.arrays import as_array, member_names, mixture_weights

_SUM_TOLERANCE = 0.02
"""Wide enough for a softmax in bfloat16."""
_FOR_REGRESSION = "For regression, give the labels as floats, or task='regression'."
_MAY_BE_CLASSES = (
    "the labels are floats, so they are scored by squared error, but they are all 0 and 1. "
    "Give add_predictions task='classification' if they are classes, or task='regression' if not"
)


@dataclass(frozen=True)
class Stored:
    header: Header
    """It is yet to be given its epoch."""
    values: bytes
    own_output: bytes | None
    hint: str | None
    """A doubt about the labels, for a warning."""


def stored(predictions: Any, labels: Any, weights: Any, task: str | None, ensemble_output: Any) -> Stored:
    if not isinstance(predictions, Mapping):
        raise TypeError(f"predictions must map each member's name to its outputs, not {type(predictions).__name__}")
    names = member_names(predictions)
    if len(names) > MAX_MEMBERS:
        raise ValueError(f"there are {len(names)} members, and the limit is {MAX_MEMBERS}")
    truth = _labels(as_array("labels", labels), task)
    classifies = truth.dtype.kind == "i"
    mixture = mixture_weights(weights, names)
    if mixture and classifies and (min(mixture) < 0 or not (sum(mixture) or len(names) == 1)):
        raise ValueError(f"the weights of classifiers must be at least 0 and not all 0, not {mixture}")
    outputs = [_outputs(name, as_array(f"the predictions of {name!r}", predictions[name]), truth) for name in names]
    width = outputs[0].shape[1]
    for name, own in zip(names, outputs, strict=True):
        if own.shape[1] != width:
            raise ValueError(f"{name!r} predicts {own.shape[1]} classes, but {names[0]!r} predicts {width}")
    room = room_for_examples(len(names), width)
    if not room:
        raise ValueError(f"{width:,} outputs for each example pass the limit of {MAX_NUMBERS_PER_MEMBER:,} or fewer")
    # RandomState never changes its stream, so every job and every epoch keeps the same examples.
    kept = np.sort(np.random.RandomState(0).permutation(len(truth))[:room]) if len(truth) > room else slice(None)
    dtype = "float32" if all(own.dtype.kind == "f" and own.itemsize <= 4 for own in outputs) else "float64"
    values = np.stack([own[kept].astype(dtype) for own in outputs])
    data = pack(truth[kept], values)
    digest = hashlib.sha256(truth.astype("<f8").tobytes()).hexdigest()
    sizes = (values.shape[1], len(truth), width)
    own_output = None
    if ensemble_output is not None:
        whole = _outputs("ensemble_output", as_array("ensemble_output", ensemble_output), truth)
        if whole.shape[1] != width:
            raise ValueError(f"ensemble_output predicts {whole.shape[1]} classes, but {names[0]!r} predicts {width}")
        own_output = whole[kept].astype("<f8").tobytes()
    header = Header(tuple(names), mixture, classifies, *sizes, dtype, digest, 0, False, zlib.crc32(data))
    header = replace(header, own_output_checksum=None if own_output is None else zlib.crc32(own_output))
    could_be_classes = _is_one_hot(truth) or (truth.shape[1:] == (1,) and bool(np.isin(truth, (0, 1)).all()))
    return Stored(header, data, own_output, _MAY_BE_CLASSES if could_be_classes and task is None else None)


def _is_one_hot(rows: NDArray[Any]) -> bool:
    return rows.ndim == 2 and rows.shape[1] > 1 and bool(np.isin(rows, (0, 1)).all() and (rows.sum(axis=1) == 1).all())


def _labels(labels: NDArray[Any], task: str | None) -> NDArray[Any]:
    """Classes as a vector of integers, or targets as a row of floats for each example."""
    if task not in (None, "classification", "regression"):
        raise ValueError(f"task must be 'classification' or 'regression', not {task!r:.60}")
    if not labels.ndim or not labels.size:
        raise ValueError("labels must hold at least one example")
    rows = labels.reshape(len(labels), -1)
    if task == "classification" and _is_one_hot(rows):
        return np.asarray(rows.argmax(axis=1), np.int64)
    if task == "classification":
        if rows.shape[1] > 1 or not (np.isfinite(rows).all() and (rows == np.round(rows * 1.0)).all()):
            raise ValueError("for classification, labels must be one-hot, or a whole number for each example")
    elif labels.dtype.kind == "f" or task == "regression":
        if not np.isfinite(rows).all():
            raise ValueError("labels must be finite")
        return rows.astype(np.float64)
    if rows.shape[1] > 1:
        raise ValueError(
            f"integer labels must be one class for each example, but have the shape {labels.shape}; "
            f"for one-hot labels, take their argmax or give task='classification'. {_FOR_REGRESSION}"
        )
    return rows[:, 0].astype(np.int64)


def _outputs(name: str, given: NDArray[Any], truth: NDArray[Any]) -> NDArray[Any]:
    if not given.ndim or len(given) != len(truth) or not given.size:
        raise ValueError(f"the predictions of {name!r} have the shape {given.shape}, but there are {len(truth)} labels")
    rows = given.reshape(len(given), -1)
    if truth.dtype.kind == "f":
        if rows.shape != truth.shape:
            raise ValueError(
                f"{name!r} has {rows.shape[1]} outputs for each example, but the labels have {truth.shape[1]}. "
                "For classification, give the labels as integers, or task='classification'."
            )
        return rows
    if rows.shape[1] == 1:  # The probability of class 1.
        rows = rows if rows.dtype.kind == "f" else rows.astype(np.float64)
        rows = np.hstack([1 - rows, rows])
    # A member that diverged is a result, and no reason to end the training.
    sound = rows[np.isfinite(rows).all(axis=1)]
    if (sound < -1e-6).any() or (np.abs(sound.sum(axis=1, dtype=np.float64) - 1) > _SUM_TOLERANCE).any():
        raise ValueError(
            f"the predictions of {name!r} are not class probabilities, which lie from 0 to 1 and sum to 1; "
            f"apply softmax to logits. {_FOR_REGRESSION}"
        )
    if truth.min() < 0 or truth.max() >= rows.shape[1]:
        raise ValueError(
            f"labels run from {truth.min()} to {truth.max()}, but {name!r} predicts the classes 0 to "
            f"{rows.shape[1] - 1}. {_FOR_REGRESSION}"
        )
    return rows
