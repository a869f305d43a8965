"""Opens as few of a run's checkpoints as it takes to know its model."""

from __future__ import annotations

import posixpath
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

from tb_ensemble_plugin.architecture.checkpoints import adapters, names, shards
from tb_ensemble_plugin.architecture.checkpoints.contents import Contents
from tb_ensemble_plugin.architecture.checkpoints.formats import format_of
from tb_ensemble_plugin.architecture.checkpoints.hugging_face import Adapter, Config, parse_config
from tb_ensemble_plugin.architecture.checkpoints.runs import Checkpoint, checkpoints_by_run
from tb_ensemble_plugin.architecture.context import Context
from tb_ensemble_plugin.architecture.limits import MAX_CONFIG_BYTES
from tb_ensemble_plugin.architecture.model import Ensemble
from tb_ensemble_plugin.logs.storage import ABANDONED_AFTER_SECONDS, File, cause
from tb_ensemble_plugin.logs.unreadable import Unfinished, Unreadable
from tb_ensemble_plugin.patterns import regex

T = TypeVar("T")

_TRIED_OF_A_FAMILY = 3
_ONE_RANK = regex(r"consolidated\.\d\d|mp_rank_\d\d|zero_pp_rank_\d+")
_KERAS_SHARD = regex(r"_\d{5}\.weights\.h5$")
_HUB_CACHE = regex(r"models--([^/]+?)--([^/]+)/snapshots/[^/]+$")
_SHARD = (
    "This is one of several files that hold the model between them. Save the model as one file, or open the folder "
    "of its .safetensors or .bin shards."
)


@dataclass(frozen=True)
class Saved:
    checkpoint: Checkpoint
    described: Ensemble | None
    """What the file says of its layers, in a format that has more than weights."""
    contents: Contents | None
    """None if the description says it all."""


def first_with_a_model(checkpoints: Sequence[Checkpoint], context: Context) -> Saved | None:
    """The newest that can be read, so a file that is half written gives way to the one before it."""
    return next(filter(None, (_open(one, context) for one in checkpoints[::-1][:_TRIED_OF_A_FAMILY])), None)


def _open(checkpoint: Checkpoint, context: Context) -> Saved | None:
    files = checkpoint.files
    missing = shards.missing(files)
    if missing and files[0] is not context.snapshot.named_file:
        count = len(files) + missing
        _complain(checkpoint, Unfinished(f"has only {len(files)} of its {count} shards; copy the rest"), context)
        return None
    config = _config(checkpoint, context)
    contents = _read(checkpoint, config, partial(_first_reading, files, config), context)
    if isinstance(contents, Ensemble):
        more = None if is_certain(contents) else _read(checkpoint, "weights", partial(_weights, files[0]), context)
        return Saved(checkpoint, contents, more)
    if contents is None:
        return None
    if _is_adapter(checkpoint) or adapters.holds_only_lora(contents):
        contents = _adapted(contents, config.adapter or Adapter(), context)
    if missing or _is_one_piece(files[0], context):
        contents = replace(contents, is_part=True, notes=(_SHARD, *contents.notes))
    return Saved(checkpoint, None, contents)


def _first_reading(files: Sequence[File], config: Config) -> Ensemble | Contents | None:
    if names.SHARD.search(files[0].name):
        return shards.contents_of(files, config)
    found, beginning = format_of(files[0])
    return found.read(files[0], beginning, config) if found else None


def _weights(file: File) -> Contents | None:
    found, beginning = format_of(file)
    return found.weights(file, beginning) if found and found.weights else None


def surroundings(checkpoints: Sequence[Checkpoint], context: Context) -> tuple[File, ...]:
    """The other files that a model may depend on: the configs beside it, and for an adapter its possible bases."""
    lasts = {posixpath.dirname(one.files[0].name): one for one in checkpoints if _is_adapter(one)}.values()
    named = (adapter.base_model for one in lasts if (adapter := _config(one, context).adapter))
    bases = [base for name in dict.fromkeys(named) for base in _base_models(name, context)]
    configs = (_config_file(one, context) for one in (*checkpoints, *bases))
    return (*dict.fromkeys(filter(None, configs)), *(file for base in bases for file in base.files))


def is_certain(ensemble: Ensemble) -> bool:
    return ensemble.params is not None and not ensemble.at_least and not ensemble.notes


def _read(checkpoint: Checkpoint, what: object, read: Callable[[], T], context: Context) -> T | None:
    try:
        result = context.attempt((what, checkpoint.files), read)
    except OSError as error:
        context.report(checkpoint.files[0].name, f"cannot be read: {cause(error)}")
        return None
    if isinstance(result, Unreadable):
        _complain(checkpoint, result, context)
        return None
    return result


def _complain(checkpoint: Checkpoint, error: Unreadable, context: Context) -> None:
    """Says nothing of a file that may still be being written, or of a data set, unless the user named it."""
    file = checkpoint.files[0]
    is_awaited = isinstance(error, Unfinished) and time.time() - checkpoint.modified < ABANDONED_AFTER_SECONDS
    context.setbacks += is_awaited
    if file is context.snapshot.named_file or not (is_awaited or names.speaks_of_data(_last_parts(file.name))):
        context.report(checkpoint.path if len(checkpoint.files) > 1 else file.name, str(error))


def _last_parts(path: str) -> str:
    return "/".join(path.split("/")[-2:])


def _beside(file: File, context: Context) -> Mapping[str, File]:
    return context.snapshot.beside(file)


def _is_one_piece(file: File, context: Context) -> bool:
    """Whether the model is cut into files that are not joined here: one for each rank, or Keras's shards."""
    beside = _beside(file, context)
    if _KERAS_SHARD.search(file.name):  # Epochs start at 1, and shards at 0.
        return all(_KERAS_SHARD.sub(f"_0000{n}.weights.h5", posixpath.basename(file.name)) in beside for n in "01")
    pieces = (name for name in beside if _ONE_RANK.search(name) and not names.is_training_state(name))
    return bool(_ONE_RANK.search(file.name)) and len(list(pieces)) > 1


def _config_file(checkpoint: Checkpoint, context: Context) -> File | None:
    name = "adapter_config.json" if _is_adapter(checkpoint) else "config.json"
    file = _beside(checkpoint.files[0], context).get(name)
    return file if file and 0 < file.size <= MAX_CONFIG_BYTES else None


def _config(checkpoint: Checkpoint, context: Context) -> Config:
    file = _config_file(checkpoint, context)
    return (file and context.parse_file(file, parse_config)) or Config()


def _is_adapter(checkpoint: Checkpoint) -> bool:
    return names.stem(checkpoint.files[0].name) == "adapter_model"


def _adapted(contents: Contents, adapter: Adapter, context: Context) -> Contents:
    for checkpoint in _base_models(adapter.base_model, context):
        base, config = _open(checkpoint, context), _config(checkpoint, context)
        if base and base.contents and (whole := adapters.inside(contents, adapter, base.contents, config)):
            return whole
    return adapters.alone(contents, adapter)


def _base_models(name: str | None, context: Context) -> list[Checkpoint]:
    """Those in a folder that is called as the adapter's base is. Its path starts wherever the training ran, so the
    more of it that a folder shares, the likelier that is."""
    wanted = posixpath.normpath((name or "").replace("\\", "/")).lower().split("/")[::-1]
    by_name = context.cache.get(("whole models", context.snapshot), partial(_whole_models, context))

    def likeness(found: tuple[list[str], Checkpoint]) -> tuple[int, bool, float]:
        folders, one = found
        shared = sum(a == b for a, b in zip(folders, wanted, strict=False))
        return shared, one.path != one.files[0].name, one.modified

    return [one for _, one in sorted(by_name.get(wanted[0], []), key=likeness, reverse=True)[:_TRIED_OF_A_FAMILY]]


def _whole_models(context: Context) -> dict[str, list[tuple[list[str], Checkpoint]]]:
    """By the name of the folder that each is in, with the folders around it from the inside out."""
    found: dict[str, list[tuple[list[str], Checkpoint]]] = {}
    for run in checkpoints_by_run(context.snapshot, context.cache).values():
        for one in (one for one in run if not _is_adapter(one)):
            folder = _HUB_CACHE.sub(r"\1/\2", posixpath.dirname(one.files[0].location.replace("\\", "/")))
            folders = folder.lower().split("/")[::-1]
            found.setdefault(folders[0], []).append((folders, one))
    return found
