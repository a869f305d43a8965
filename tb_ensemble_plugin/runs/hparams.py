"""A training's hyperparameters: from HParams summaries, from its producer's texts, and from files of settings."""

from __future__ import annotations

import json
import math
import zlib
from collections.abc import Iterator, Sequence
from typing import Any

from google.protobuf.message import DecodeError

from tb_ensemble_plugin.logs.masking import masked
from tb_ensemble_plugin.logs.model import Blob, Folder
from tb_ensemble_plugin.logs.storage import File, cause
from tb_ensemble_plugin.names.hparams import Setting
from tb_ensemble_plugin.patterns import regex
from tb_ensemble_plugin.runs.producer import Producer, SettingsFile

SESSION_START, SESSION_END = "_hparams_/session_start_info", "_hparams_/session_end_info"
# These differ between any two runs and explain nothing.
_INCIDENTAL = frozenset({"output_dir", "logging_dir", "run_name"})
_ADDRESS = regex(r" at 0x[0-9a-fA-F]+(?=>)")
_LONGEST = 200
_DEEPEST = 6
_WIDEST_IN_A_TEXT, _WIDEST_IN_A_FILE = 20, 200
"""A mapping with more entries is a table, such as the names of classes, and stays one value."""
_MOST_IN_A_FILE, _MOST_BYTES = 2000, 1 << 20


def hparams_in(
    folders: Sequence[Folder], producer: Producer, files: Sequence[SettingsFile] = ()
) -> tuple[dict[str, Setting], list[str]]:
    """Also returns what could not be read. Each call adds to those before it, and a file adds what they all lack."""
    found: dict[str, Setting] = {}
    faults = []
    for log in (log for folder in folders for log in folder.logs if log.about.settings):
        own = {key: item for key, item in log.about.settings.items() if key not in _INCIDENTAL}
        found |= _flattened(masked(own), "", ".", _WIDEST_IN_A_FILE)
    blobs = (blob for folder in folders for blob in folder.blobs)
    logged = (blob for blob in blobs if blob.tag == SESSION_START or blob.tag in producer.settings_texts)
    for blob in sorted(logged, key=lambda blob: blob.wall_time):
        try:
            found |= _read(blob, producer.settings_texts.get(blob.tag))
        except (OSError, ValueError, DecodeError, RecursionError) as error:
            faults.append(f"its hyperparameters in `{blob.tag}` cannot be read: {cause(error)}")
    for file in files:
        try:
            found |= _not_yet_in(found, _read_file(file))
        except (OSError, ValueError, RecursionError) as error:
            faults.append(f"its hyperparameters in {file.file.name} cannot be read: {cause(error)}")
    return found, list(dict.fromkeys(faults))


def _read(blob: Blob, prefix: str | None) -> dict[str, Setting]:
    if prefix is not None:
        settings = json.loads(blob.text())
        if not isinstance(settings, dict):
            return {}
        own = {key: item for key, item in settings.items() if key not in _INCIDENTAL}
        return dict(_flattened(masked(own), prefix, ".", _WIDEST_IN_A_TEXT))
    from tensorboard.plugins.hparams.plugin_data_pb2 import HParamsPluginData

    hparams = HParamsPluginData.FromString(blob.value().metadata.plugin_data.content).session_start_info.hparams
    kinds = {name: item.WhichOneof("kind") for name, item in hparams.items()}
    simple = ("number_value", "string_value", "bool_value")
    values = {name: getattr(hparams[name], kind) if kind in simple else None for name, kind in sorted(kinds.items())}
    return {name: _setting(value) for name, value in masked(values).items()}


def _read_file(file: SettingsFile) -> dict[str, Setting]:
    from tb_ensemble_plugin.logs.yaml_data import read_yaml

    settings = _read_json(file.file) if file.file.name.endswith(".json") else read_yaml(file.file)
    if settings is not None and not isinstance(settings, dict):
        raise ValueError("it holds no names with values")
    found = dict(_flattened(masked(file.unwrap(settings or {})), "", file.separator, _WIDEST_IN_A_FILE))
    if len(found) > _MOST_IN_A_FILE:
        raise ValueError(f"it has more than {_MOST_IN_A_FILE:,} settings, which is the limit")
    return found


def _read_json(file: File) -> Any:
    if file.size > _MOST_BYTES:
        raise ValueError(f"it is larger than the limit of {_MOST_BYTES >> 20} MiB")
    settings = json.loads(file.read())
    # A saved model's config.json describes that model, and is read with it.
    return None if isinstance(settings, dict) and "transformers_version" in settings else settings


def _not_yet_in(found: dict[str, Setting], more: dict[str, Setting]) -> dict[str, Setting]:
    """`model.lr` is not new beside `model/lr`, nor beside a `model` that was logged as one text."""
    known = {name.replace("/", ".") for name in found}

    def is_known(name: str) -> bool:
        parts = name.replace("/", ".").split(".")
        return any(".".join(parts[:length]) in known for length in range(1, len(parts) + 1))

    return {name: value for name, value in more.items() if not is_known(name)} if known else more


def _flattened(
    settings: dict[str, Any], prefix: str, separator: str, widest: int, depth: int = 1
) -> Iterator[tuple[str, Setting]]:
    for name, item in settings.items():
        if isinstance(item, dict) and item and depth < _DEEPEST and len(item) <= widest:
            yield from _flattened(item, prefix + name + separator, separator, widest, depth + 1)
        else:
            yield prefix + name, _setting(item)


def _setting(item: Any) -> Setting:
    if isinstance(item, float) and math.isfinite(item):
        return int(item) if item.is_integer() and abs(item) < 2**53 else item  # HParams stores 128 as 128.0.
    if item is None or (isinstance(item, int) and abs(item) < 2**63):
        return item
    text = _ADDRESS.sub("", item if isinstance(item, str) else json.dumps(item))
    # A digest keeps two long values that differ only near their ends apart.
    return text if len(text) <= _LONGEST else f"{text[:_LONGEST]}… ({zlib.crc32(text.encode(errors='replace')):08x})"
