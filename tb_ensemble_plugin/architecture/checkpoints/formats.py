"""Every format of saved models. To add one, write how to recognise it and how to read it, and give it a line here."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from tb_ensemble_plugin.architecture.checkpoints import (
    keras_file,
    safetensors,
    stable_baselines,
    tensorflow_index,
    torch_file,
    torch_state,
)
from tb_ensemble_plugin.architecture.checkpoints.contents import Contents
from tb_ensemble_plugin.architecture.checkpoints.hugging_face import Config
from tb_ensemble_plugin.architecture.checkpoints.names import speaks_of_a_model
from tb_ensemble_plugin.architecture.context import refuse_stand_ins
from tb_ensemble_plugin.architecture.model import Ensemble
from tb_ensemble_plugin.architecture.ranges import ZIP
from tb_ensemble_plugin.logs.storage import File
from tb_ensemble_plugin.logs.unreadable import Unfinished, Unreadable

_BEGINNING = 2**14
_SHORTEST = 64
_ONLY_FOR_MODELS = (".safetensors", ".keras", ".cbm", ".ubj", ".onnx", ".joblib")
_OFTEN_FOR_MODELS = (".pt", ".pth", ".ckpt", ".h5", ".pkl", ".pickle", ".sav", ".index", ".zip")


@dataclass(frozen=True)
class Format:
    recognise: Callable[[File, bytes], bool]
    """By the file's first bytes."""
    read: Callable[[File, bytes, Config], Ensemble | Contents | None]
    """A whole description, or named weights, or None if the file turns out to hold no model."""
    weights: Callable[[File, bytes], Contents | None] | None = None
    """For a format whose description may leave some weights open."""


def _formats() -> Iterator[Format]:
    """In the order in which they are tried. A network's weights are read without importing the estimators."""
    yield Format(keras_file.is_keras, keras_file.read, keras_file.contents_of)
    yield Format(torch_file.is_torch, torch_state.read)
    yield Format(safetensors.is_safetensors, safetensors.read)
    yield Format(stable_baselines.is_archive, stable_baselines.read)
    yield Format(tensorflow_index.is_index, tensorflow_index.read)

    from tb_ensemble_plugin.architecture.checkpoints import onnx_file, pickle_file
    from tb_ensemble_plugin.architecture.estimators import catboost, lightgbm, pickled, xgboost

    yield Format(lightgbm.is_model, lightgbm.read)
    yield Format(xgboost.is_model, xgboost.read)
    yield Format(catboost.is_model, catboost.read)
    yield Format(pickled.is_pickle, pickle_file.read)
    yield Format(onnx_file.is_onnx, onnx_file.read)


def promises_a_model(file: File) -> bool:
    name = file.name.rpartition("/")[2]
    return name.endswith(_ONLY_FOR_MODELS) or (name.endswith(_OFTEN_FOR_MODELS) and speaks_of_a_model(name))


def format_of(file: File) -> tuple[Format | None, bytes]:
    """With the file's first bytes. Raises Unreadable where the name promises a model and those bytes do not."""
    beginning = file.read(0, _BEGINNING)
    if not beginning:
        raise Unfinished("is empty")
    refuse_stand_ins(beginning)
    if found := next((one for one in _formats() if one.recognise(file, beginning)), None):
        return found, beginning
    is_short = len(beginning) < _SHORTEST
    if is_short and any(beginning.startswith(one[: len(beginning)]) for one in (ZIP, keras_file.HDF5)):
        raise Unfinished
    if promises_a_model(file) and not file.name.endswith((".zip", ".index")):
        raise Unfinished if is_short else Unreadable(f"is damaged, or is not a .{file.name.rpartition('.')[2]} file")
    return None, beginning
