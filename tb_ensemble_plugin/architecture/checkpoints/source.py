"""A run's model from its checkpoints, alone or together with the graph that the run logged."""

from __future__ import annotations

import posixpath
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

from tb_ensemble_plugin.architecture.checkpoints import merging, names
from tb_ensemble_plugin.architecture.checkpoints.contents import Contents, listed, natural
from tb_ensemble_plugin.architecture.checkpoints.members import ensemble_of
from tb_ensemble_plugin.architecture.checkpoints.opening import Saved, first_with_a_model, is_certain, surroundings
from tb_ensemble_plugin.architecture.checkpoints.runs import Checkpoint, checkpoints_by_run
from tb_ensemble_plugin.architecture.context import Context, Found
from tb_ensemble_plugin.architecture.counting import counted
from tb_ensemble_plugin.architecture.model import Ensemble, Layer, Member, walk
from tb_ensemble_plugin.logs.model import Folder

K = TypeVar("K")

MOST_FILES_AS_MEMBERS = 100
_FAMILIES_TRIED = 6
_FOLDERS_OF_DATA_TRIED = 20
_PART = names.words(r"gen(erator)?|disc(riminator)?|enc(oder)?|dec(oder)?|actor|critic|(net)?[gd]")
_COPY = names.words(r"ema|swa|avg|target|pretrained")
_WEIGHTS_ALONE = (
    "Weights alone do not show {}, so no connections are drawn. To see them, log the graph as well, or call "
    "tb_ensemble_plugin.Writer's add_ensemble."
)
_OTHER_FILES = "This is {}. The run also has {}; give one as the path to see it."
_OTHER_MODEL = "{} holds other weights than the logged graph, so it was left out. Give it as the path to see it."
_FILES = "Each member is a file of its own, and nothing says how they are combined."


def find(folder: Folder, context: Context) -> Found | None:
    ensemble = _model(folder, None, context)
    return Found(ensemble) if ensemble else None


def completed(found: Found, folder: Folder, context: Context) -> Found:
    """What another source found, with what only the run's checkpoints can tell."""
    logged = found.ensemble
    if found.is_complete:
        return found
    model = _model(folder, logged, context) or logged
    return replace(found, ensemble=replace(model, compiled=logged.compiled) if logged.compiled else model)


def _model(folder: Folder, logged: Ensemble | None, context: Context) -> Ensemble | None:
    checkpoints = checkpoints_by_run(context.snapshot, context.cache).get(folder.name, ())
    groups = _members(checkpoints)
    if not checkpoints or (logged and is_certain(logged) and not groups):
        return None
    parent = posixpath.dirname(folder.name)
    if context.misses[parent] >= _FOLDERS_OF_DATA_TRIED and not folder.logs:  # A data set with a folder for each class.
        return None
    # Building a large model again for every snapshot of a live run would be slow.
    key = ("saved model", tuple(checkpoints), logged, surroundings(checkpoints, context))
    ensemble = context.reuse(key, lambda: _build(checkpoints, groups, logged, context))
    context.misses[parent] += ensemble is None and not names.speaks_of_a_model(checkpoints[-1].path)
    return ensemble and replace(ensemble, run=folder.name)


def _build(
    checkpoints: Sequence[Checkpoint], groups: dict[str, list[Checkpoint]], logged: Ensemble | None, context: Context
) -> Ensemble | None:
    members = {name: model for name, own in groups.items() if (model := _one_model(own, logged, context))}
    return _side_by_side(members) if len(members) > 1 else _one_model(checkpoints, logged, context)


def _grouped(checkpoints: Sequence[Checkpoint], key: Callable[[Checkpoint], K]) -> dict[K, list[Checkpoint]]:
    groups: defaultdict[K, list[Checkpoint]] = defaultdict(list)
    for checkpoint in checkpoints:
        groups[key(checkpoint)].append(checkpoint)
    return groups


def _members(checkpoints: Sequence[Checkpoint]) -> dict[str, list[Checkpoint]]:
    """Files that differ by a fold, a seed or a snapshot. `snapshot_5000` and `snapshot_10000` count steps instead."""
    labelled = [one for one in checkpoints if one.member]
    labels = {one.member or "" for one in labelled}
    counters = sorted(natural(label)[0][1] for label in labels if label.lower().startswith("snapshot"))
    if not 1 < len(labels) <= MOST_FILES_AS_MEMBERS or (counters and counters[-1] - counters[0] >= len(counters)):
        return {}
    # `resnet_fold0` and `vit_fold0` are two members.
    families = _grouped(labelled, _family)
    whole = {name for name, own in families.items() if len({one.member for one in own}) > 1 and not _is_part(name)}
    whole -= {name for name in whole if _COPY.search(name)}
    if len(whole) > 1:
        labelled = [one for one in labelled if _family(one) in whole]
    groups = _grouped(labelled, lambda one: f"{_family(one)} {one.member}".strip() if len(whole) > 1 else one.member)
    return {name: groups[name] for name in sorted(filter(None, groups), key=natural)[:MOST_FILES_AS_MEMBERS]}


def _family(checkpoint: Checkpoint) -> str:
    return names.family_of(checkpoint.files[0].name)


def _is_part(family: str) -> bool:
    return bool(_PART.search(family)) and not _COPY.search(family)


def _promise(family: Sequence[Checkpoint]) -> tuple[bool, bool, bool, float]:
    """Sorts the files most likely to hold the trained model last."""
    name = family[-1].files[0].name.rpartition("/")[2]
    return not names.speaks_of_data(name), not _COPY.search(name), names.speaks_of_a_model(name), family[-1].modified


def _one_model(checkpoints: Sequence[Checkpoint], logged: Ensemble | None, context: Context) -> Ensemble | None:
    by_name = _grouped(checkpoints, _family)
    families = sorted(by_name, key=lambda name: _promise(by_name[name]), reverse=True)[:_FAMILIES_TRIED]
    opened = ((name, saved) for name in families if (saved := first_with_a_model(by_name[name], context)))
    name, first = next(opened, ("", None))
    if first is None:
        return None
    if logged and logged.all_layers():
        return _merged(logged, first) or next(
            filter(None, (_merged(logged, saved) for _, saved in opened)),
            replace(logged, notes=(*logged.notes, _OTHER_MODEL.format(first.checkpoint.path))),
        )
    others = dict(opened)
    parts = {family: saved for family, saved in {name: first, **others}.items() if _is_part(family)}
    if name in parts and len(parts) > 1 and len({_PART.sub("", family).strip() for family in parts}) == 1:
        return _in_parts({family: _alone(parts[family]) for family in sorted(parts)})
    ensemble = _alone(first)
    different = [one.checkpoint for one in others.values() if _alone(one).params != ensemble.params]
    # The numbers in `resnet18.pt` and `resnet50.pt` count neither steps nor epochs, so these may be different models.
    different += [one for one in by_name[name] if one is not first.checkpoint and _has_a_number_of_its_own(one)]
    note = _OTHER_FILES.format(first.checkpoint.path, listed([one.path for one in different]))
    return replace(ensemble, notes=(note, *ensemble.notes)) if different else ensemble


def _has_a_number_of_its_own(checkpoint: Checkpoint) -> bool:
    is_placed = (checkpoint.step, checkpoint.epoch, checkpoint.number, checkpoint.member) != (None,) * 4
    return not is_placed and any(map(str.isdigit, names.stem(checkpoint.files[0].name)))


def _alone(saved: Saved) -> Ensemble:
    if saved.contents is None:
        assert saved.config is not None
        return saved.config
    return (saved.config and _with_config(saved.config, saved.contents)) or _from_weights(saved.contents)


def _with_config(config: Ensemble, contents: Contents) -> Ensemble | None:
    """The older format repeats a shared layer in each model that uses it, so there the config may know better."""
    if not config.all_layers():
        return None
    repeats_shared = not contents.modules and any(layer.shared for layer in walk(config.all_layers()))
    return merging.with_config(config, contents) or (config if repeats_shared else None)


def _merged(logged: Ensemble, saved: Saved) -> Ensemble | None:
    """None if the checkpoint is of another model."""
    contents = saved.contents
    if logged.source == "pytorch":
        return merging.with_trace(logged, contents) if contents and not contents.is_keras else None
    if is_certain(logged):
        return logged
    if contents and not contents.is_keras:
        return None
    alone = _alone(saved)
    if _shapes(logged) - _shapes(alone):
        return None
    if saved.config or contents is None:  # It was saved once the model was built, and a `.keras` file marks sharing.
        return alone
    return _with_config(logged, contents) or alone


def _shapes(ensemble: Ensemble) -> set[tuple[int, ...]]:
    return {weight.shape for layer in walk(ensemble.all_layers()) for weight in layer.weights or ()}


def _from_weights(contents: Contents) -> Ensemble:
    has_types = any(layer.type for layer in contents.modules.values())
    unknown = "output shapes or wiring" if has_types else "types of layers, activations, output shapes or wiring"
    ensemble = counted(replace(ensemble_of(contents), notes=(*contents.notes, _WEIGHTS_ALONE.format(unknown))))
    return replace(ensemble, at_least=True, frozen_params=None) if contents.is_part else ensemble


def _layers_under(name: str, model: Ensemble) -> tuple[Layer, ...]:
    """The model's layers with keys of their own, because nothing is shared between two files."""

    def apart(layer: Layer) -> Layer:
        weights = layer.weights and tuple(replace(weight, key=f"{name} {weight.key}") for weight in layer.weights)
        key = layer.key and f"{name} {layer.key}"
        return replace(layer, weights=weights, key=key, layers=tuple(map(apart, layer.layers)))

    if len(model.members) == 1 and not model.layers:
        return tuple(map(apart, model.members[0].layers))
    members = (Layer(member.name, None, layers=member.layers) for member in model.members)
    parts = (*model.layers[: model.trunk_end], *members, *model.layers[model.trunk_end :])
    return tuple(apart(replace(part, inputs=(), wired=False)) for part in parts)


def _together(members: Sequence[Member], models: Sequence[Ensemble], *notes: str) -> Ensemble:
    every_note = dict.fromkeys([*notes, *(note for model in models for note in model.notes)])
    ensemble = counted(Ensemble(".", models[0].source, tuple(members), notes=tuple(every_note), wired=False))
    return replace(ensemble, at_least=True) if any(model.at_least for model in models) else ensemble


def _side_by_side(models: dict[str, Ensemble]) -> Ensemble:
    members = [Member(name, _layers_under(name, model)) for name, model in models.items()]
    return _together(members, [*models.values()], _FILES)


def _in_parts(models: dict[str, Ensemble]) -> Ensemble:
    """`generator.pt` and `discriminator.pt` are one model."""
    parts = (Layer(name, None, layers=_layers_under(name, one), inputs=(), wired=False) for name, one in models.items())
    return _together([Member("model", tuple(parts))], [*models.values()])
