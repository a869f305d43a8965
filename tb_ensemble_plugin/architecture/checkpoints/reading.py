"""Reads one checkpoint, in whichever format its first bytes show."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from multiprocessing.pool import ThreadPool

from tb_ensemble_plugin.architecture.checkpoints import (
    hdf5,
    keras_file,
    safetensors,
    state_dicts,
    torch_file,
    torch_state,
)
from tb_ensemble_plugin.architecture.checkpoints.contents import Contents
from tb_ensemble_plugin.architecture.checkpoints.names import SHARD, speaks_of_a_model
from tb_ensemble_plugin.architecture.checkpoints.ranges import ZIP
from tb_ensemble_plugin.architecture.context import refuse_stand_ins
from tb_ensemble_plugin.architecture.limits import MAX_TENSORS
from tb_ensemble_plugin.architecture.model import Ensemble, Weight
from tb_ensemble_plugin.logs.storage import File
from tb_ensemble_plugin.logs.unreadable import Unfinished, Unreadable, at_most

_BEGINNING = 2**14
_SHORTEST = 64


def config_of(file: File) -> Ensemble | None:
    """The layers and their wiring, which only Keras saves."""
    if not file.name.endswith((".keras", ".h5", ".hdf5")):
        return None
    beginning = _beginning(file)
    return keras_file.described(file, beginning) if _is_keras(file, beginning) else None


def contents_of(files: Sequence[File]) -> Contents | None:
    """None if the files hold no model."""
    shard = SHARD.search(files[0].name)
    if shard is None:
        return _contents_of(files[0])
    with ThreadPool(min(len(files), files[0].store.parallel_reads)) as pool:
        shards = pool.map(_tensors_of, files)
    tensors = {name: weight for shard in shards for name, weight in shard.items()}
    at_most(len(tensors), MAX_TENSORS, "tensors and modules")
    if not state_dicts.is_state_dict(tensors):
        return None
    contents = state_dicts.with_doubts(state_dicts.contents_of(tensors))
    return replace(contents, is_ordered=not files[0].name.endswith(".safetensors"))


def missing_shards(files: Sequence[File]) -> int:
    shard = SHARD.search(files[0].name)
    return max(int(shard[2]) - len(files), 0) if shard else 0


def _beginning(file: File) -> bytes:
    beginning = file.read(0, _BEGINNING)
    if not beginning:
        raise Unfinished("is empty")
    refuse_stand_ins(beginning)
    return beginning


def _is_keras(file: File, beginning: bytes) -> bool:
    return beginning.startswith(hdf5.MAGIC) or (beginning.startswith(ZIP) and file.name.endswith(".keras"))


def _contents_of(file: File) -> Contents | None:
    beginning = _beginning(file)
    if _is_keras(file, beginning):
        return keras_file.contents_of(file, beginning)
    if torch_file.is_torch(beginning):
        return torch_state.contents_of(torch_file.saved_object(file, beginning))
    if safetensors.is_safetensors(beginning):
        tensors = safetensors.tensors_of(file, beginning)
        if not state_dicts.is_state_dict(tensors) and not speaks_of_a_model(file.name.rpartition("/")[2]):
            return None
        contents = state_dicts.with_doubts(state_dicts.contents_of(tensors))
        return replace(contents, is_ordered=False) if contents.weights else None
    if len(beginning) < _SHORTEST and any(beginning.startswith(one[: len(beginning)]) for one in (ZIP, hdf5.MAGIC)):
        raise Unfinished
    if file.name.endswith((".safetensors", ".keras")):
        kind = f"a .{file.name.rpartition('.')[2]} file"
        raise Unfinished if len(beginning) < _SHORTEST else Unreadable(f"is damaged, or is not {kind}")
    return None


def _tensors_of(shard: File) -> dict[str, Weight]:
    beginning = _beginning(shard)
    if safetensors.is_safetensors(beginning):
        return safetensors.tensors_of(shard, beginning)
    if not torch_file.is_torch(beginning):
        if shard.name.endswith(".safetensors"):
            raise Unreadable(f"has a damaged shard, {shard.name.rpartition('/')[2]}")
        return {}
    items = torch_file.tensors_in(torch_file.saved_object(shard, beginning))
    return {name: replace(weight, key=f"{shard.name} {weight.key}") for name, weight in items.items()}
