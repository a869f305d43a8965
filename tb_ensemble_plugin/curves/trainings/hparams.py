"""A training's hyperparameters: from HParams summaries, and from the texts in which its producer logs its settings."""

from __future__ import annotations

import json
import math
import zlib
from collections.abc import Iterator, Sequence
from typing import Any

from google.protobuf.message import DecodeError

from tb_ensemble_plugin.curves.producer import Producer
from tb_ensemble_plugin.logs.model import Blob, Folder
from tb_ensemble_plugin.logs.storage import cause

Setting = str | float | bool | None

SESSION_START, SESSION_END = "_hparams_/session_start_info", "_hparams_/session_end_info"
# These differ between any two runs and explain nothing.
_INCIDENTAL = frozenset({"output_dir", "logging_dir", "run_name"})
_LONGEST = 200
_DEEPEST = 4


def hparams_in(folders: Sequence[Folder], producer: Producer) -> tuple[dict[str, Setting], list[str]]:
    """Also returns what could not be read."""
    found: dict[str, Setting] = {}
    faults = []
    blobs = sorted((blob for folder in folders for blob in folder.blobs), key=lambda blob: blob.wall_time)
    # After a restart the latest are in force. A later test may log an empty set, which says nothing.
    for tag in (SESSION_START, *producer.settings_texts) if blobs else ():
        try:
            sets = (_read(blob, producer.settings_texts.get(tag)) for blob in reversed(blobs) if blob.tag == tag)
            found |= next(filter(None, sets), {})
        except (OSError, ValueError, DecodeError, RecursionError) as error:
            faults.append(f"its hyperparameters in `{tag}` cannot be read: {cause(error)}")
    return found, faults


def _read(blob: Blob, prefix: str | None) -> dict[str, Setting]:
    if prefix is not None:
        settings = json.loads(blob.text())
        if not isinstance(settings, dict):
            return {}
        return dict(_flattened({key: item for key, item in settings.items() if key not in _INCIDENTAL}, prefix, 1))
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
