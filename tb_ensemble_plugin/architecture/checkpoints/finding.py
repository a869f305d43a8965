"""Which files may be saved models: some by their suffix, and others by their first bytes."""

from __future__ import annotations

import posixpath
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import partial

from tb_ensemble_plugin.architecture.checkpoints import names
from tb_ensemble_plugin.architecture.checkpoints.formats import format_of, promises_a_model
from tb_ensemble_plugin.architecture.file_names import IN_A_FOLDER_OF_MODELS, MAYBE_A_MODEL, SAVED_MODELS, WEIGHTS
from tb_ensemble_plugin.cache import Cache
from tb_ensemble_plugin.logs.model import Folder, Snapshot
from tb_ensemble_plugin.logs.storage import File
from tb_ensemble_plugin.logs.unreadable import Unreadable

_MISSES_OF_A_SUFFIX = 200


def saves_by_folder(snapshot: Snapshot, cache: Cache) -> dict[str, list[tuple[File, ...]]]:
    """Each folder's files of models, with the shards of one model together."""
    misses: Counter[str] = Counter()
    saves = {}
    for folder in snapshot.folders.values():
        parent = snapshot.folders.get(posixpath.dirname(folder.name) or ".")
        if parent and "variables.index" in folder.files and not parent.files.keys().isdisjoint(SAVED_MODELS):
            continue
        shards: defaultdict[str, list[File]] = defaultdict(list)
        for file in _models_in(folder, snapshot.named_file, cache, misses):
            shards[names.SHARD.sub(r"-of-\2", file.name)].append(file)
        if shards:
            saves[folder.name] = [tuple(files) for files in shards.values()]
    return saves


def _models_in(folder: Folder, named: File | None, cache: Cache, misses: Counter[str]) -> Iterator[File]:
    """Of files whose names differ only in their numbers, the first and the last speak for all."""
    alike: defaultdict[str, list[File]] = defaultdict(list)
    for name, file in folder.files.items():
        if file is named or (WEIGHTS.fullmatch(name) and not names.is_training_state(name)):
            yield file
        elif (MAYBE_A_MODEL.fullmatch(name) or IN_A_FOLDER_OF_MODELS.search(file.name)) and not names.is_training_state(
            name
        ):
            alike[names.without_numbers(name)].append(file)
    for name, files in alike.items():
        suffix = posixpath.splitext(name)[1]
        if misses[suffix] >= _MISSES_OF_A_SUFFIX and not folder.logs:  # A data set, spread over many folders.
            continue
        if any(_is_a_model(file, cache) for file in dict.fromkeys((files[0], files[-1]))):
            misses[suffix] = 0
            yield from files
        else:
            misses[suffix] += not folder.logs and not names.speaks_of_a_model(name)


def _is_a_model(file: File, cache: Cache) -> bool:
    try:
        return cache.get(("is a model", file), partial(_is_recognised, file))
    except OSError:
        return False


def _is_recognised(file: File) -> bool:
    try:
        return format_of(file)[0] is not None
    except Unreadable:  # Such as a Git LFS pointer, which is worth a word only under the name of a model.
        return promises_a_model(file)
