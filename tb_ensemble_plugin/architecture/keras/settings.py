"""What a config says of a layer or an optimizer beyond its shape, as text that two runs can be compared by."""

from __future__ import annotations

import zlib
from collections.abc import Mapping
from typing import Any

from tb_ensemble_plugin.architecture.model import Settings
from tb_ensemble_plugin.logs.masking import masked

# These differ between two builds of one model.
_INCIDENTAL = frozenset({"name", "seed", "shared_object_id", "module", "registered_name", "build_config", "function"})
_SHOWN_ELSEWHERE = frozenset({"units", "filters", "trainable", "batch_shape", "batch_input_shape", "layers"})
_LONGEST, _DEEPEST, _MOST = 160, 6, 60


def layer_settings(config: Mapping[str, Any]) -> Settings:
    """An activation that is an object, such as `LeakyReLU(0.1)`, has settings of its own."""
    skipped = _SHOWN_ELSEWHERE | (set() if isinstance(config.get("activation"), dict) else {"activation"})
    return _settings({name: value for name, value in config.items() if name not in skipped})


def compiled(spec: Mapping[str, Any]) -> Settings:
    """Keras 3 logs the arguments of `compile` with the model."""
    arguments = spec.get("compile_config")
    if not isinstance(arguments, dict) or not (optimizer := arguments.get("optimizer")):
        return ()
    name, config = optimizer, None
    if isinstance(optimizer, dict):
        name, config = optimizer.get("class_name"), optimizer.get("config")
    loss = {key: arguments[key] for key in ("loss", "loss_weights") if key in arguments}
    return _settings({"optimizer": name, **(config if isinstance(config, dict) else {}), **loss})


def _settings(config: Mapping[str, Any]) -> Settings:
    texts = [(name, _text(value, 0)) for name, value in masked(config).items() if name not in _INCIDENTAL][:_MOST]
    # A digest keeps two long values that differ only near their ends apart.
    return tuple(
        (name, text if len(text) <= _LONGEST else f"{text[:_LONGEST]}… ({zlib.crc32(ascii(text).encode()):08x})")
        for name, text in texts
    )


def _text(value: Any, depth: int) -> str:
    """`L2(l2=0.01)`, for an object."""
    if isinstance(value, float):
        return f"{value:.7g}"  # Keras keeps 0.001 as the float32 0.0010000000474974513.
    if not isinstance(value, list | dict):
        return str(value)
    if depth > _DEEPEST:
        return "…"
    if isinstance(value, list):
        return f"({', '.join(_text(item, depth + 1) for item in value)})"
    kind, config = (str(value["class_name"]), value.get("config")) if "class_name" in value else ("", value)
    if not isinstance(config, dict):
        return _text(config, depth + 1)
    if kind.endswith("Policy"):
        return str(config.get("name"))
    own = ((name, item) for name, item in config.items() if name not in _INCIDENTAL and item is not None)
    return f"{kind}({', '.join(f'{name}={_text(item, depth + 1)}' for name, item in own)})"
