"""Finds members among weights alone. With no wiring to go by, the names and the shapes must tell."""

from __future__ import annotations

import re
from collections.abc import Sequence

from tb_ensemble_plugin.architecture.checkpoints.contents import Contents
from tb_ensemble_plugin.architecture.checkpoints.names import words
from tb_ensemble_plugin.architecture.checkpoints.tree import parts_of, tree_of
from tb_ensemble_plugin.architecture.members import has_weights
from tb_ensemble_plugin.architecture.model import Ensemble, Layer, Member, walk
from tb_ensemble_plugin.patterns import regex

_SIDE_BY_SIDE = words(
    r"(sub)?(models|nets|networks)|(model|net)_?(list|dict|states|state_dicts)|state_dicts|members|experts|estimators"
    r"|ensembles?|learners|branches|towers|heads|classifiers|regressors|predictors|critics|backbones|folds|snapshots"
)
_WHOLE_MODELS = words(r"(sub)?models|model_?(list|dict|states|state_dicts)|members|experts|estimators|learners|folds")
_HAS_A_ROLE = words(r"actor|critic|policy|value|pi|vf|generator|discriminator|target|teacher|mu|mean|\w*var|\w*std")
_ONE_AFTER_ANOTHER = regex(
    r"layer|block|stage|level|feature|encoder|decoder|down|up|body|cell|flow|transform|^h$|^seq", re.IGNORECASE
)
_NUMBERED_MODEL = regex(
    r"((?:sub)?(?:[Mm]odel|[Nn]et(?:work)?)|member|expert|estimator|learner|fold|seed)(?:_?\d+|_[a-z]|_?[ABC])"
)
_PART_OF_A_BLOCK = regex(r"attn|attention|ln_?1|norm_?1|shortcut|downsample", re.IGNORECASE)


def ensemble_of(contents: Contents) -> Ensemble:
    """Not yet counted."""
    root = model = tree_of(contents)
    prefix = ""
    while True:  # A LightningModule often holds the model as its only part with weights.
        members, others = _split(model, prefix, contents)
        weighted = [layer for layer in model.layers if has_weights(layer)]
        if members or len(weighted) != 1:
            break
        model, prefix = weighted[0], f"{prefix}{weighted[0].name}."
    members = members or [Member(contents.name or "model", parts_of(root))]
    return Ensemble(".", "checkpoint", tuple(members), layers=others, head_start=len(others), wired=False)


def _split(model: Layer, prefix: str, contents: Contents) -> tuple[list[Member], tuple[Layer, ...]]:
    """The members that are directly in the model or in one of its lists, and its other layers."""
    parts = model.layers
    items = [part for part in model.layers if has_weights(part)]
    numbered = [part for part in items if _NUMBERED_MODEL.fullmatch(part.name) and _is_deep(part)]
    if contents.is_keras:  # Keras files every layer of a subclass under `layers`, whichever list held it.
        deep = [part for part in items if _is_a_model(part) and not _are_members(part, contents)]
        numbered = deep if _cannot_be_chained(deep, contents) else numbered
    elif not prefix and _are_members(model, contents):
        numbered = items
    if len(numbered) > 1:
        chosen = {part.name for part in numbered}
        return [_member(prefix, part) for part in numbered], tuple(one for one in parts if one.name not in chosen)
    lists = [part for part in items if _are_members(part, contents)]
    if not lists:
        return [], ()
    largest = max(lists, key=lambda part: sum(one.size for layer in walk([part]) for one in layer.weights or ()))
    members = [_member(f"{prefix}{largest.name}.", item) for item in largest.layers if has_weights(item)]
    return members, tuple(part for part in parts if part is not largest)


def _member(prefix: str, item: Layer) -> Member:
    return Member(prefix + item.name, parts_of(item))


def _are_members(holder: Layer, contents: Contents) -> bool:
    """`models.0` and `models.1` are members, but `layers.0` and `layers.1` are not, and nor is a Sequential with a
    gap where its activation stands, such as `net.0` and `net.2`."""
    items = [item for item in holder.layers if has_weights(item)]
    if len(items) < 2 or holder.type not in (None, "ModuleList", "ModuleDict"):
        return False
    is_list = [item.name for item in items] == [str(number) for number in range(len(items))]
    are_deep = all(map(_is_deep, items))
    if _SIDE_BY_SIDE.search(holder.name) and not re.search("layer|block", holder.name):
        is_model = "ensemble" in holder.name.lower() and holder.type is None
        is_dict = are_deep and not is_model and not all(item.name.isdigit() for item in items)
        alike = len({_kernels(item)[-1][0] for item in items if _kernels(item)}) == 1
        if is_list:
            return are_deep or alike or contents.is_keras
        # The parts of a detector's `roi_heads` feed each other.
        if is_dict and (_WHOLE_MODELS.search(holder.name) or _do_one_job(items, contents)):
            return True
    if not are_deep or _ONE_AFTER_ANOTHER.search(holder.name) or not _cannot_be_chained(items, contents):
        return False
    names = " ".join(item.name for item in items)
    has_roles = any(_ONE_AFTER_ANOTHER.search(item.name) for item in items) or _HAS_A_ROLE.search(names)
    return is_list or (_do_one_job(items, contents) and not has_roles)


def _do_one_job(items: Sequence[Layer], contents: Contents) -> bool:
    """Whether all take inputs of one width, and give results of one width."""
    into, out = (-2, -1) if contents.is_keras else (1, 0)
    return len({(_kernels(item)[0][into], _kernels(item)[-1][out]) for item in items}) == 1


def _kernels(layer: Layer) -> list[tuple[int, ...]]:
    return [weight.shape for inner in walk([layer]) for weight in inner.weights or () if len(weight.shape) > 1]


def _is_deep(layer: Layer) -> bool:
    return sum(any(len(weight.shape) > 1 for weight in inner.weights or ()) for inner in walk([layer])) > 1


def _is_a_model(layer: Layer) -> bool:
    return _is_deep(layer) or (layer.type in ("Sequential", "Functional") and bool(_kernels(layer)))


def _cannot_be_chained(items: Sequence[Layer], contents: Contents) -> bool:
    """Whether all give results of one width, which none of them could take from the one before."""
    inner = [layer for item in items for layer in item.layers]
    are_blocks = any(_PART_OF_A_BLOCK.search(layer.name) for layer in inner)
    if len(items) < 2 or are_blocks or not (contents.is_ordered or all(layer.name.isdigit() for layer in inner)):
        return False
    into, out = (-2, -1) if contents.is_keras else (1, 0)
    results = {_kernels(item)[-1][out] for item in items}
    return len(results) == 1 and not any(_kernels(item)[0][into] in results for item in items[1:])
