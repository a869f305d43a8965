"""A blend's outputs, in the form of the members' files or of a sample submission."""

from __future__ import annotations

import csv
import gzip
import io
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tb_ensemble_plugin.errors import NotFound
from tb_ensemble_plugin.predictions.files import outputs
from tb_ensemble_plugin.predictions.files.assembly import Assembled
from tb_ensemble_plugin.predictions.files.columns import ROW_NUMBERS, Columns, is_text, listed, side_by_side
from tb_ensemble_plugin.predictions.truth import Floats


@dataclass(frozen=True, eq=False)
class Form:
    ids: Columns
    """As they are spelled, since 007 is not 7."""
    targets: tuple[str, ...]
    width: int
    count: int
    path: str
    is_given: bool = False
    """Whether it is a sample submission's, which must be kept to."""

    @staticmethod
    def of(fitted: Assembled, ids: Columns, names: tuple[str, ...], width: int, count: int, path: str) -> Form:
        """That of a member's file, with `width` numbers in a row. One that lacks a class or names none is no model."""
        whole = fitted.predictions.truth.width
        width = 1 if (width, whole) == (1, 2) and fitted.classes else whole
        if len(names) != width or not all(names):
            usual = fitted.classes.names if fitted.classes and width > 1 else fitted.labels.columns
            names = usual if len(usual) == width and all(usual) else tuple(f"target_{at}" for at in range(width))
            names = ("prediction",) if names == ("target_0",) else names
        return Form(ids, names, width, count, path)


@dataclass(frozen=True, eq=False)
class Submission:
    ids: Columns
    predictions: Columns
    suffix: str
    """Of the files whose form it has."""

    @property
    def values(self) -> NDArray[Any]:
        array = side_by_side(self.predictions)
        array = array.astype(str) if is_text(array) else array
        return array[:, 0] if array.shape[1] == 1 else array

    def to_bytes(self, path: str) -> bytes:
        """In the format that the name asks for, or else as CSV."""
        name, stream, columns = path.lower(), io.BytesIO(), self.ids | self.predictions
        if name.endswith(".gz"):
            return gzip.compress(self.to_bytes(name.removesuffix(".gz")), mtime=0)
        if name.endswith(".npy"):
            np.save(stream, self.values)
        elif name.endswith(".npz"):
            arrays: dict[str, Any] = {key: one.astype(str) if is_text(one) else one for key, one in self.ids.items()}
            np.savez(stream, **arrays, predictions=self.values)
        elif name.endswith((".parquet", ".pq")):
            import pyarrow.parquet

            pyarrow.parquet.write_table(pyarrow.table(columns), stream)
        else:
            text = io.StringIO()
            writer = csv.writer(text, lineterminator="\n", delimiter="\t" if name.endswith(".tsv") else ",")
            if not all(key.startswith("(column ") for key in columns):
                writer.writerow("" if key == ROW_NUMBERS else key for key in columns)
            writer.writerows(zip(*(column.tolist() for column in columns.values()), strict=True))
            return text.getvalue().encode()
        return stream.getvalue()


def filled(form: Form, fitted: Assembled, blended: Floats, answers: Floats | None) -> Submission:
    """With `answers`, the predicted classes. Raises NotFound if the form has no room for them, or for `blended`."""
    classes, names = fitted.classes, form.targets
    if answers is not None and fitted.predictions.truth.task == "regression":
        raise NotFound("these are predictions of numbers, so there are no classes to write")
    if answers is not None and classes and not (form.is_given and form.width > 1):
        name = names[0] if form.is_given else fitted.labels.columns[0] if len(fitted.labels.columns) == 1 else ""
        return Submission(form.ids, {name or "label": _class_values(fitted)[answers.argmax(axis=1)]}, _suffix(form))
    if answers is not None:
        blended = (
            np.eye(blended.shape[1], dtype=int)[answers.argmax(axis=1)] if classes else (answers > 0.5).astype(int)
        )
    if classes and (form.width, len(classes.names)) == (1, 2):
        blended = blended[:, [0 if outputs.is_of_first_class(names[0], classes, fitted.labels) else 1]]
    elif form.width != blended.shape[1]:
        remedy = "; to write the predicted class, give --classes" if classes and form.width == 1 else ""
        raise NotFound(f"{form.path}: has the columns {listed(names)}, but the blend has {blended.shape[1]}{remedy}")
    elif classes and len(names) == form.width:
        blended = blended[:, outputs.named_classes(names, classes) or slice(None)]
    elif set(names) == set(fitted.labels.columns):
        blended = blended[:, [fitted.labels.columns.index(name) for name in names]]
    names = names if len(names) == blended.shape[1] and all(names) else tuple(map(str, range(blended.shape[1])))
    return Submission(form.ids, dict(zip(names, blended.T, strict=True)), _suffix(form))


def _class_values(fitted: Assembled) -> NDArray[Any]:
    """As the labels have them: names, numbers, or true and false."""
    labels, names = fitted.labels, fitted.predictions.classes
    if is_text(labels.values) or not all(name.lstrip("-").isdigit() for name in names):
        return np.array(names, object)
    return np.array(names).astype(np.int64).astype(bool if labels.values.dtype == bool else np.int64)


def _suffix(form: Form) -> str:
    return next((one for one in (".npy", ".npz", ".tsv", ".parquet") if form.path.lower().endswith(one)), ".csv")
