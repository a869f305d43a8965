"""Opens as few of a run's checkpoints as it takes to know its model."""

from __future__ import annotations

import posixpath
import re
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

from tb_ensemble_plugin.architecture.checkpoints import hugging_face, names, reading
from tb_ensemble_plugin.architecture.checkpoints.contents import Contents
from tb_ensemble_plugin.architecture.checkpoints.runs import Checkpoint, checkpoints_by_run
from tb_ensemble_plugin.architecture.context import Context
from tb_ensemble_plugin.architecture.limits import MAX_CONFIG_BYTES
from tb_ensemble_plugin.architecture.model import Ensemble
from tb_ensemble_plugin.logs.storage import ABANDONED_AFTER_SECONDS, File, cause
from tb_ensemble_plugin.logs.unreadable import Unfinished, Unreadable

T = TypeVar("T")

_TRIED_OF_A_FAMILY = 3
_ONE_RANK = re.compile(r"consolidated\.\d\d|mp_rank_\d\d|zero_pp_rank_\d+")
_KERAS_SHARD = re.compile(r"_\d{5}\.weights\.h5$")
_SHARD = (
    "This is one of several files that hold the model between them. Save the model as one file, or open the folder "
    "of its .safetensors or .bin shards."
)


@dataclass(frozen=True)
class Saved:
    checkpoint: Checkpoint
    config: Ensemble | None
    """What a Keras file says of its layers."""
    contents: Contents | None
    """None if the config says it all."""


def first_with_a_model(checkpoints: Sequence[Checkpoint], context: Context) -> Saved | None:
    """The newest that can be read, so a file that is half written gives way to the one before it."""
    return next(filter(None, (_open(one, context) for one in checkpoints[::-1][:_TRIED_OF_A_FAMILY])), None)


def _open(checkpoint: Checkpoint, context: Context) -> Saved | None:
    files = checkpoint.files
    is_named = files[0] is context.snapshot.named_file
    missing = reading.missing_shards(files)
    if missing and not is_named:
        shards = len(files) + missing
        _complain(checkpoint, Unfinished(f"has only {len(files)} of its {shards} shards; copy the rest"), context)
        return None
    config = _read(checkpoint, "config", partial(reading.config_of, files[0]), context)
    if config and is_certain(config):
        return Saved(checkpoint, config, None)
    contents = _read(checkpoint, "weights", partial(reading.contents_of, files), context)
    if contents and not contents.is_keras:
        contents = _with_neighbours(contents, checkpoint, context)
    if contents and (missing or _is_one_piece(files[0], context)):
        contents = replace(contents, is_part=True, notes=(_SHARD, *contents.notes))
    return Saved(checkpoint, config, contents) if config or contents else None


def surroundings(checkpoints: Sequence[Checkpoint], context: Context) -> tuple[File, ...]:
    """The other files that a model may depend on: the configs beside it, and for an adapter every other checkpoint."""
    folders = dict.fromkeys(posixpath.dirname(one.files[0].name) or "." for one in checkpoints)
    files = (context.snapshot.folders[name].files for name in folders)
    configs = [own[name] for own in files for name in ("config.json", "adapter_config.json") if name in own]
    others = _whole_models(context) if any(map(_is_adapter, checkpoints)) else []
    return (*configs, *(file for one in others for file in one.files))


def is_certain(ensemble: Ensemble) -> bool:
    return ensemble.params is not None and not ensemble.at_least and not ensemble.notes


def _read(checkpoint: Checkpoint, what: str, read: Callable[[], T], context: Context) -> T | None:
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
    if context.problems and context.problems[-1].path == file.name:  # Its config has failed already.
        return
    if file is context.snapshot.named_file or not (is_awaited or names.speaks_of_data(_last_parts(file.name))):
        context.report(checkpoint.path if len(checkpoint.files) > 1 else file.name, str(error))


def _last_parts(path: str) -> str:
    return "/".join(path.split("/")[-2:])


def _beside(file: File, context: Context) -> Mapping[str, File]:
    return context.snapshot.folders[posixpath.dirname(file.name) or "."].files


def _is_one_piece(file: File, context: Context) -> bool:
    """Whether the model is cut into files that are not joined here: one for each rank, or Keras's shards."""
    beside = _beside(file, context)
    if _KERAS_SHARD.search(file.name):  # Epochs start at 1, and shards at 0.
        return all(_KERAS_SHARD.sub(f"_0000{n}.weights.h5", posixpath.basename(file.name)) in beside for n in "01")
    pieces = (name for name in beside if _ONE_RANK.search(name) and not names.is_training_state(name))
    return bool(_ONE_RANK.search(file.name)) and len(list(pieces)) > 1


def _with_neighbours(contents: Contents, checkpoint: Checkpoint, context: Context) -> Contents:
    file = checkpoint.files[0]
    is_adapter = _is_adapter(checkpoint)
    beside = _beside(file, context).get("adapter_config.json" if is_adapter else "config.json")
    config = hugging_face.Config()
    if beside and 0 < beside.size <= MAX_CONFIG_BYTES:
        config = context.parse_file(beside, hugging_face.parse_config) or config
    if not is_adapter and not hugging_face.holds_only_lora(contents):
        return hugging_face.configured(contents, config)
    base = first_with_a_model(_base_models(config.base_model, context), context) if is_adapter else None
    return hugging_face.adapted(contents, config, base.contents if base else None)


def _is_adapter(checkpoint: Checkpoint) -> bool:
    return names.stem(checkpoint.files[0].name) == "adapter_model"


def _base_models(name: str | None, context: Context) -> list[Checkpoint]:
    """The checkpoints in the folder that an adapter names as its model, if that is in the logdir."""
    wanted = "/" + posixpath.normpath((name or "").replace("\\", "/")).lstrip("./")
    return [one for one in _whole_models(context) if _is_at(one, wanted)] if name else []


def _whole_models(context: Context) -> list[Checkpoint]:
    runs = checkpoints_by_run(context.snapshot, context.cache).values()
    key = ("whole models", context.snapshot)
    return context.cache.get(key, lambda: [one for run in runs for one in run if not _is_adapter(one)])


def _is_at(checkpoint: Checkpoint, wanted: str) -> bool:
    """The adapter's path starts wherever its training ran, which may be above the logdir or inside it."""
    folder = posixpath.dirname(checkpoint.files[0].location.replace("\\", "/"))
    return folder.endswith(wanted) or wanted.endswith("/" + checkpoint.path)
