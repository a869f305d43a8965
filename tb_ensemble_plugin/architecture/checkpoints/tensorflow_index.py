"""A TensorFlow checkpoint with no graph. Its `.index` lists the name and the shape of each variable."""

from __future__ import annotations

import re
from dataclasses import replace

from tb_ensemble_plugin.architecture.checkpoints.contents import Contents, Path, natural
from tb_ensemble_plugin.architecture.checkpoints.hugging_face import Config
from tb_ensemble_plugin.architecture.context import content
from tb_ensemble_plugin.architecture.limits import MAX_DEPTH, MAX_TENSORS, MAX_TEXT_BYTES, weight_shape
from tb_ensemble_plugin.architecture.model import Weight
from tb_ensemble_plugin.logs.storage import File
from tb_ensemble_plugin.logs.unreadable import at_most
from tb_ensemble_plugin.patterns import regex

_VALUE = "/.ATTRIBUTES/VARIABLE_VALUE"
_TRAINING = regex(
    r"\.OPTIMIZER_SLOT|(\w+_)?opt(im(izer)?)?s?(_\w+)?|keras_api|_?metrics?|\w+_tracker|training|beta\d_power(_\d+)?"
    r"|Adam\w*|Momentum|RMSProp\w*|Adagrad\w*|Adadelta\w*|ExponentialMovingAverage|ema",
    re.IGNORECASE,
)
_SCALARS = "The total leaves out {} single numbers, which may be learned, or may be settings such as a learning rate."
_SETTING = regex(r"step|epoch|count|rate|lr|best|loss|score|acc", re.IGNORECASE)


def is_index(file: File, beginning: bytes) -> bool:
    """Its mark is at its end. An index that is cut off has lost it, and is known by its name."""
    if not file.name.endswith(".index"):
        return False
    from tb_ensemble_plugin.architecture.tensorflow.checkpoint import MAGIC

    return "ckpt" in file.name.rpartition("/")[2] or file.read(max(file.size - 8, 0)) == MAGIC


def read(file: File, beginning: bytes, config: Config) -> Contents | None:
    from tb_ensemble_plugin.architecture.tensorflow import checkpoint, messages
    from tb_ensemble_plugin.architecture.tensorflow.nodes import dtype_name

    entries = checkpoint.read_index(content(file, MAX_TEXT_BYTES))
    at_most(len(entries), MAX_TENSORS, "tensors and modules")
    weights: dict[Path, Weight] = {}
    for name in sorted(filter(None, entries), key=natural):
        entry, path = messages.parse("BundleEntry", entries[name]), tuple(name.removesuffix(_VALUE).split("/"))
        at_most(len(path), MAX_DEPTH, "levels of nesting")
        if path[-2:-1] == ("_trainable_variables",):  # Keras 3's optimizer is the shortest way to the model's own.
            path = path[-2:]
        dtype = dtype_name(entry.dtype) or ""
        is_slot = name.rpartition("/")[0] in entries  # TensorFlow 1 keeps an optimizer's state under its variable.
        is_slice = name.startswith("\0")  # The whole variable has an entry too.
        if "float" in dtype and not (is_slot or is_slice or any(map(_TRAINING.fullmatch, path))):
            weights[path] = Weight(name, weight_shape(dim.size for dim in entry.shape.dim), dtype)
    scalars = {path: one for path, one in weights.items() if not one.shape and not _SETTING.search("/".join(path))}
    contents = Contents({path: one for path, one in weights.items() if one.shape}, is_keras=True)
    if scalars:
        contents = replace(contents, uncounted=scalars, notes=(_SCALARS.format(len(scalars)),))
    return contents if contents.weights else None
