"""An `.onnx` file. It is read whole, but the weights that it keeps in other files are not opened."""

from __future__ import annotations

import importlib.util

from tb_ensemble_plugin.architecture.checkpoints.isolation import isolated
from tb_ensemble_plugin.architecture.limits import MAX_GRAPH_BYTES, MAX_HDF5_MEMORY
from tb_ensemble_plugin.architecture.model import Ensemble
from tb_ensemble_plugin.logs.storage import File
from tb_ensemble_plugin.logs.unreadable import Unreadable, at_most
from tb_ensemble_plugin.patterns import regex

# The version of the format, and then the producer's name or the graph.
_BEGINNING = regex(rb"\x08[\x03-\x20](\x12[\x00-\x40][ -~]*[\x1a\x22\x28\x32\x3a]|\x3a[\x80-\xff]+[^\x80-\xff]\n)")


def is_onnx(file: File, beginning: bytes) -> bool:
    return beginning.startswith(b"\x08") if file.name.endswith(".onnx") else _BEGINNING.match(beginning) is not None


def read(file: File, *_: object) -> Ensemble:
    if importlib.util.find_spec("onnx") is None:
        raise Unreadable("is an ONNX model; to read it, run `pip install onnx`, which the extra `onnx` also does")
    at_most(file.size, MAX_GRAPH_BYTES, "bytes")
    reader = "tb_ensemble_plugin.architecture.onnx.layers:read"
    ensemble: Ensemble = isolated(reader, file, memory=4 * MAX_HDF5_MEMORY + 4 * file.size)
    return ensemble
