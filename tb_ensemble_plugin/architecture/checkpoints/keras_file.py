"""Keras's files: a `.keras` archive, the `.weights.h5` that is also inside one, and the older `.h5`."""

from __future__ import annotations

import json
import zipfile
from typing import Any

from tb_ensemble_plugin.architecture.checkpoints.contents import Contents
from tb_ensemble_plugin.architecture.checkpoints.hugging_face import Config
from tb_ensemble_plugin.architecture.checkpoints.isolation import isolated
from tb_ensemble_plugin.architecture.limits import MAX_CONFIG_BYTES, MAX_HDF5_MEMORY
from tb_ensemble_plugin.architecture.model import Ensemble
from tb_ensemble_plugin.architecture.ranges import ZIP, entry_as_file, first_entry, opened_zip, unpacked
from tb_ensemble_plugin.logs.storage import File
from tb_ensemble_plugin.logs.unreadable import Unreadable

HDF5 = b"\x89HDF\r\n\x1a\n"
_ARCHIVE = "a .keras archive"
_WEIGHTS = "model.weights.h5"


def is_keras(file: File, beginning: bytes) -> bool:
    is_marked = first_entry(beginning) == b"metadata.json" and b"keras_version" in beginning
    return beginning.startswith(HDF5) or is_marked or (beginning.startswith(ZIP) and file.name.endswith(".keras"))


def read(file: File, beginning: bytes, config: Config) -> Ensemble | Contents | None:
    """The model as its config gives it. A file of weights alone has none."""
    if not beginning.startswith(HDF5):
        with opened_zip(file, _ARCHIVE) as archive:
            return _described(_config(archive), marks_sharing=True)
    text = _from_hdf5("config_in", file)
    return _described(text) if text else contents_of(file, beginning)


def contents_of(file: File, beginning: bytes) -> Contents | None:
    spec = None
    if not beginning.startswith(HDF5):
        with opened_zip(file, _ARCHIVE) as archive:
            if _WEIGHTS not in archive.namelist():
                return None
            file, spec = entry_as_file(file, archive, _WEIGHTS), json.loads(_config(archive))
    contents: Contents | None = _from_hdf5("contents_in", file, spec)
    return contents


def _described(config: bytes, marks_sharing: bool = False) -> Ensemble:
    from tb_ensemble_plugin.architecture.keras.source import from_json

    return from_json(config, marks_sharing)


def _from_hdf5(function: str, file: File, *arguments: object) -> Any:
    return isolated(f"{__package__}.keras_weights:{function}", file, *arguments, memory=MAX_HDF5_MEMORY)


def _config(archive: zipfile.ZipFile) -> bytes:
    if "config.json" not in archive.namelist():
        raise Unreadable("is a zip archive without a config.json, so it is not a Keras model")
    return unpacked(archive, "config.json", MAX_CONFIG_BYTES, "a model's config")
