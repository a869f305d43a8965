"""An experiment's hyperparameters: from HParams summaries, and from the arguments that Hugging Face's Trainer logs."""

from __future__ import annotations

import json
import math
import zlib
from collections.abc import Iterator
from typing import Any

from google.protobuf.message import DecodeError

from tb_ensemble_plugin.curves.model import Experiment
from tb_ensemble_plugin.logs.model import Blob, Problem
from tb_ensemble_plugin.logs.storage import cause

Setting = str | float | bool | None

_SESSION_START = "_hparams_/session_start_info"
_TRAINER_TEXTS = {"args/text_summary": "", "model_config/text_summary": "model."}
# These differ between any two runs and explain nothing.
_INCIDENTAL = frozenset({"output_dir", "logging_dir", "run_name"})
_LONGEST = 200
_DEEPEST = 4


def hparams_of(experiment: Experiment) -> tuple[dict[str, Setting], list[Problem]]:
    found: dict[str, Setting] = {}
    problems = []
    blobs = sorted((blob for folder in experiment.folders for blob in folder.blobs), key=lambda blob: blob.wall_time)
    # After a restart the latest are in force. Lightning's `test` may log an empty set, which says nothing.
    for tag in (_SESSION_START, *_TRAINER_TEXTS):
        try:
            sets = (_read(blob) for blob in reversed(blobs) if blob.tag == tag)
            found |= next(filter(None, sets), {})
        except (OSError, ValueError, DecodeError, RecursionError) as error:
            problems.append(Problem(experiment.name, f"its hyperparameters in `{tag}` cannot be read: {cause(error)}"))
    return found, problems


def _read(blob: Blob) -> dict[str, Setting]:
    if blob.tag in _TRAINER_TEXTS:
        settings = json.loads(blob.text())
        if not isinstance(settings, dict):
            return {}
        return dict(
            _flattened(
                {key: item for key, item in settings.items() if key not in _INCIDENTAL}, _TRAINER_TEXTS[blob.tag], 1
            )
        )
    from tensorboard.plugins.hparams.plugin_data_pb2 import HParamsPluginData

    hparams = HParamsPluginData.FromString(blob.value().metadata.plugin_data.content).session_start_info.hparams
    kinds = {name: item.WhichOneof("kind") for name, item in hparams.items()}
    simple = ("number_value", "string_value", "bool_value")
    return {
        name: _setting(getattr(hparams[name], kind) if kind in simple else None) for name, kind in sorted(kinds.items())
    }


def _flattened(settings: dict[str, Any], prefix: str, depth: int) -> Iterator[tuple[str, Setting]]:
    for name, item in settings.items():
        if isinstance(item, dict) and item and depth < _DEEPEST and len(item) <= 20:
            yield from _flattened(item, f"{prefix}{name}.", depth + 1)
        else:
            yield prefix + name, _setting(item)


def _setting(item: Any) -> Setting:
    if item is None or isinstance(item, bool | int) or (isinstance(item, float) and math.isfinite(item)):
        return item
    text = item if isinstance(item, str) else json.dumps(item)
    # A digest keeps two long values that differ only near their ends apart.
    return text if len(text) <= _LONGEST else f"{text[:_LONGEST]}… ({zlib.crc32(text.encode(errors='replace')):08x})"
