"""A model that is cut into files such as `model-00001-of-00004.safetensors`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from tb_ensemble_plugin.architecture.checkpoints import safetensors, state_dicts, torch_file
from tb_ensemble_plugin.architecture.checkpoints.contents import Contents, Sample
from tb_ensemble_plugin.architecture.checkpoints.formats import format_of
from tb_ensemble_plugin.architecture.checkpoints.hugging_face import Config
from tb_ensemble_plugin.architecture.checkpoints.names import SHARD
from tb_ensemble_plugin.architecture.model import Weight
from tb_ensemble_plugin.logs import workers
from tb_ensemble_plugin.logs.storage import File
from tb_ensemble_plugin.logs.unreadable import Unfinished, Unreadable


def missing(files: Sequence[File]) -> int:
    shard = SHARD.search(files[0].name)
    return max(int(shard[2]) - len(files), 0) if shard else 0


def contents_of(files: Sequence[File], config: Config) -> Contents | None:
    with workers.threads(min(len(files), files[0].store.parallel_reads)) as pool:
        shards = pool.map(_tensors_of, files)
    tensors = {
        name: replace(weight, key=f"{number} {weight.key}")
        for number, (own, _) in enumerate(shards)
        for name, weight in own.items()
    }

    def sample(weight: Weight, start: int, length: int) -> bytes:
        number, _, key = weight.key.partition(" ")
        return shards[int(number)][1](replace(weight, key=key), start, length)

    if not state_dicts.is_state_dict(tensors):
        return None
    contents = state_dicts.with_notes(state_dicts.contents_of(tensors, sample, config))
    return replace(contents, is_ordered=not files[0].name.endswith(".safetensors"))


def _tensors_of(shard: File) -> tuple[dict[str, Weight], Sample]:
    try:
        _, beginning = format_of(shard)
    except Unfinished:
        raise
    except Unreadable as error:
        raise Unreadable(f"has a shard, {shard.name.rpartition('/')[2]}, that {error}") from None
    if safetensors.is_safetensors(shard, beginning):
        return safetensors.tensors_of(shard, beginning)
    saved = torch_file.saved_object(shard, beginning) if torch_file.is_torch(shard, beginning) else None
    return torch_file.tensors_in(saved), torch_file.sampler(shard)
