"""Checks the members' predictions, and samples them if they are many."""

from __future__ import annotations

import hashlib
import zlib
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tb_ensemble_plugin.payload.predictions import MAX_MEMBERS, MAX_NUMBERS_PER_MEMBER, Header, pack, room_for_examples
from tb_ensemble_plugin.writer.arrays import as_array, member_names, mixture_weights

_SUM_TOLERANCE = 0.02
"""Wide enough for a softmax in bfloat16."""
_FOR_REGRESSION = "For regression, give the labels as floats."


def stored(predictions: Any, labels: Any, weights: Any, epoch: int, epoch_is_counted: bool) -> tuple[bytes, bytes]:
    if not isinstance(predictions, Mapping):
        raise TypeError(f"predictions must map each member's name to its outputs, not {type(predictions).__name__}")
    names = member_names(predictions)
    if len(names) > MAX_MEMBERS:
        raise ValueError(f"there are {len(names)} members, and the limit is {MAX_MEMBERS}")
    truth = _labels(as_array("labels", labels))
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
    header = Header(tuple(names), mixture, classifies, *sizes, dtype, digest, epoch, epoch_is_counted, zlib.crc32(data))
    return header.serialized(), data


def _labels(labels: NDArray[Any]) -> NDArray[Any]:
    """Classes as a vector of integers, or targets as a row of floats for each example."""
    if not labels.ndim or not labels.size:
        raise ValueError("labels must hold at least one example")
    rows = labels.reshape(len(labels), -1)
    if labels.dtype.kind == "f":
        if not np.isfinite(rows).all():
            raise ValueError("labels must be finite")
        return rows.astype(np.float64)
    if rows.shape[1] > 1:
        raise ValueError(
            f"integer labels must be one class for each example, but have the shape {labels.shape}; "
            f"take the argmax of one-hot labels. {_FOR_REGRESSION}"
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
                "For classification, give the labels as integers."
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
