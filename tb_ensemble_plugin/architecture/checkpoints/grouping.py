"""What the names of a run's files suggest: which are saves of one model, and which may be members."""

from __future__ import annotations

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import TypeVar

from tb_ensemble_plugin.architecture.checkpoints import names
from tb_ensemble_plugin.architecture.checkpoints.contents import natural
from tb_ensemble_plugin.architecture.checkpoints.runs import Checkpoint

K = TypeVar("K")
T = TypeVar("T")
Groups = dict[str, list[Checkpoint]]

MOST_FILES_AS_MEMBERS = 100


def labelled_members(checkpoints: Sequence[Checkpoint]) -> Groups:
    """Files that differ by a fold, a seed or a snapshot. `snapshot_5000` and `snapshot_10000` count steps instead."""
    labelled = [one for one in checkpoints if one.member]
    labels = {one.member or "" for one in labelled}
    counters = sorted(natural(label)[0][1] for label in labels if label.lower().startswith("snapshot"))
    if not 1 < len(labels) <= MOST_FILES_AS_MEMBERS or (counters and counters[-1] - counters[0] >= len(counters)):
        return {}
    # `resnet_fold0` and `vit_fold0` are two members.
    families = _grouped(labelled, family_of)
    whole = {name for name, own in families.items() if len({one.member for one in own}) > 1 and not is_part(name)}
    whole -= {name for name in whole if names.COPY.search(name)}
    if len(whole) > 1:
        labelled = [one for one in labelled if family_of(one) in whole]
    groups = _grouped(labelled, lambda one: f"{family_of(one)} {one.member}".strip() if len(whole) > 1 else one.member)
    return {name: groups[name] for name in sorted(filter(None, groups), key=natural)[:MOST_FILES_AS_MEMBERS]}


def numbered(checkpoints: Sequence[Checkpoint]) -> Groups:
    """Files that a loop numbered, as `model_0.pt` and `model_1.pt` or `net1/best.pt` and `net2/best.pt`. It may have
    run over members or over epochs."""
    if len(checkpoints) < 2:
        return {}
    common = posixpath.commonpath([posixpath.dirname(one.files[0].name) for one in checkpoints])
    labels = _grouped(checkpoints, lambda one: names.counted_part(one.files[0].name.removeprefix(common)))
    series = _grouped([label for label in labels if label], names.without_numbers)
    longest = max((sorted(own, key=natural) for own in series.values()), key=len, default=[])
    last = max((number for label in longest for _, number in natural(label)), default=0)
    if not 1 < len(longest) <= MOST_FILES_AS_MEMBERS or last > 2 * len(longest) or is_part(longest[0]):
        return {}
    return {label: labels[label] for label in longest}


def saves_of_each_model(checkpoints: Sequence[Checkpoint]) -> list[list[Checkpoint]]:
    """Those most likely to hold the trained model come first."""
    models = _grouped(checkpoints, lambda one: (one.home, family_of(one), names.kind_of(one.files[0].name), _own(one)))
    return sorted(models.values(), key=_promise, reverse=True)


def _own(checkpoint: Checkpoint) -> str:
    """The numbers in `resnet18.pt` and `resnet50.pt` count neither steps nor epochs, so these are different models."""
    is_placed = (checkpoint.step, checkpoint.epoch, checkpoint.number) != (None,) * 3
    return "" if is_placed else " ".join(re.findall(r"(?<=[a-z])(?<!-v)\d+", names.stem(checkpoint.files[0].name)))


def _promise(saves: Sequence[Checkpoint]) -> tuple[bool, bool, bool, bool, float, str]:
    name = saves[-1].files[0].name.rpartition("/")[2]
    is_original = not names.COPY.search(name), not name.endswith(".onnx")
    return not names.speaks_of_data(name), *is_original, names.speaks_of_a_model(name), saves[-1].modified, name


def family_of(checkpoint: Checkpoint) -> str:
    return names.family_of(checkpoint.files[0].name)


def is_part(family: str) -> bool:
    return bool(names.PART.search(family)) and not names.COPY.search(family)


def _grouped(items: Sequence[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    groups: defaultdict[K, list[T]] = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups
