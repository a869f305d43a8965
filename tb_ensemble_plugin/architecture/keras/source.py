"""A Keras model, from its config, which the TensorBoard callback logs and a saved model holds."""

from __future__ import annotations

import json
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import takewhile
from typing import Any

from tb_ensemble_plugin.architecture.context import Context, Found
from tb_ensemble_plugin.architecture.counting import as_lower_bound, counted
from tb_ensemble_plugin.architecture.keras.settings import compiled
from tb_ensemble_plugin.architecture.keras.sharing import Sharing
from tb_ensemble_plugin.architecture.keras.tree import Tree, is_model, listed_layers
from tb_ensemble_plugin.architecture.keras.wiring import name_of
from tb_ensemble_plugin.architecture.limits import MAX_CONFIG_BYTES, MAX_DEPTH
from tb_ensemble_plugin.architecture.members import Split, branch_name, has_weights, inputs_of, split, subset
from tb_ensemble_plugin.architecture.model import Ensemble, Layer, Member, walk
from tb_ensemble_plugin.logs.model import Folder
from tb_ensemble_plugin.logs.unreadable import Unreadable, at_most

PLUGIN = "graph_keras_model"
_SUBCLASSED = (
    "The config of a keras.Model subclass lists no layers. Save the model or its weights in the run's folder, "
    "as keras.callbacks.ModelCheckpoint does, to see them."
)
_UNBUILT = "The model was logged before it knew its input's shape. Start the Sequential with a keras.Input."
_UNKNOWN = "The config does not determine the weights of: {}. Save the model in the run's folder to count them."


def find(folder: Folder, context: Context) -> Found | None:
    for blob in reversed(folder.blobs):
        if blob.plugin == PLUGIN and (ensemble := context.parse_blob(blob, from_json)):
            return Found(replace(ensemble, run=folder.name), is_complete=False)
    return None


def from_json(data: bytes, marks_sharing: bool = False) -> Ensemble:
    at_most(len(data), MAX_CONFIG_BYTES, "bytes in a model's config")
    try:
        spec = json.loads(data, object_hook=without_tuples)
    except RecursionError:
        raise Unreadable(f"has more than {MAX_DEPTH} levels of nesting, which is the limit") from None
    except ValueError as error:
        raise Unreadable(f"holds a Keras config that is cut off or is not JSON ({error})") from None
    if not is_model(spec):
        return counted(Ensemble(".", "keras", (Member(name_of(spec)),), notes=(_SUBCLASSED,), compiled=compiled(spec)))
    tree = Tree()
    uses, _ = tree.uses(spec)
    unbuilt = "output_layers" not in spec["config"] and uses and uses[0].output_shape is None
    if unbuilt and any(layer.weights is None for layer in walk(uses)):
        tree = Tree()
        uses = tree.uses_of_any_input(spec)
    sharing = Sharing(tree.identities, marks_sharing)
    layers = sharing.unify(uses)
    ensemble = split_into_members(layers) or Ensemble(
        ".", "keras", (Member(name_of(spec), listed_layers(spec, layers)),)
    )
    notes = (*_unknown(layers), *([_UNBUILT] if unbuilt else []), *sharing.notes())
    ensemble = counted(replace(ensemble, notes=notes, compiled=compiled(spec)))
    return as_lower_bound(ensemble) if sharing.may_undercount else ensemble


def without_tuples(value: dict[str, Any]) -> Any:
    if value.get("class_name") in ("__tuple__", "TensorShape"):
        items = value.get("items", value.get("config"))
        return items.get("value") if isinstance(items, dict) else items
    return value


def split_into_members(layers: Sequence[Layer]) -> Ensemble | None:
    def are_models(found: Split) -> bool:
        kind = layers[found.joint[-1]].type
        alike = (layers[place].inputs or () for place in (*found.trunk, *found.head) if layers[place].type == kind)
        repeated = any(len(_nested_models(layers, inputs)) > 1 for inputs in alike)
        return not repeated and all(_nested_models(layers, branch) for branch in found.branches)

    found = split(layers, are_models)
    if found is None:
        return _split_inside(layers)
    members, adapters = [], set()
    for branch, share in zip(found.branches, _shares(layers, found), strict=True):
        weighted = [place for place in branch if has_weights(layers[place])]
        models = _nested_models(layers, branch)
        # A custom layer between a model and the merge is how Keras users write a learned mixture weight.
        if models == weighted[:1] and all(layers[place].weights is None for place in weighted[1:]):
            model = layers[weighted[0]]
            members.append(Member(model.name, model.layers, mixture_weight=share))
            adapters.update(set(branch) - set(models))
        else:
            own = subset(layers, branch)
            names = [layers[place].name for place in models]
            is_its_own = len(names) == 1 and sum(layer.name == names[0] for layer in layers) == 1
            members.append(Member(names[0] if is_its_own else branch_name(own), own, mixture_weight=share))
    entries = {place for place in adapters if layers[place].type == "InputLayer"}
    trunk = subset(layers, sorted(entries.union(found.trunk)))
    joint = subset(layers, sorted((adapters - entries).union(found.joint)))
    own = trunk + joint + subset(layers, found.head)
    combiner = layers[found.joint[-1]].type
    end = len(trunk)
    return Ensemble(
        ".", "keras", tuple(members), combiner=combiner, layers=own, trunk_end=end, head_start=end + len(joint)
    )


def _shares(layers: Sequence[Layer], found: Split) -> list[float | None]:
    """0.5 and 0.3 for `0.5 * a + 0.3 * b`: the product of the constants on the way from each member to the result."""
    merge = layers[found.joint[-1]]
    path = [*found.joint, *takewhile(lambda place: layers[place].factor is not None, found.head)]

    def is_sum(layer: Layer) -> bool:
        return layer.type == "Add" or (layer.type == "TFOpLambda" and ".add" in layer.name)

    def share(branch: list[int]) -> float | None:
        scaled = takewhile(lambda place: layers[place].factor is not None, reversed(branch))
        product, reached = math.prod(layers[place].factor or 0.0 for place in scaled), branch[-1]
        for place in path:
            layer = layers[place]
            if reached in inputs_of(layers, place):
                if layer.factor is None and not is_sum(layer):
                    return None
                product, reached = product * (1.0 if layer.factor is None else layer.factor), place
        return float(product)

    shares = list(map(share, found.branches))
    is_weighted = is_sum(merge) and None not in shares and any(one != 1 for one in shares)
    return shares if is_weighted else [None] * len(shares)


def _nested_models(layers: Sequence[Layer], places: Sequence[int]) -> list[int]:
    return [place for place in places if place >= 0 and layers[place].layers and has_weights(layers[place])]


def _split_inside(layers: Sequence[Layer]) -> Ensemble | None:
    """An ensemble that is itself nested, as in Sequential([preprocessing, ensemble])."""
    if any(len(layer.inputs or ()) > 1 for layer in layers):
        return None
    for place in reversed(range(len(layers))):
        if inner := layers[place].layers and split_into_members(layers[place].layers):
            around = [*layers[:place], *layers[place + 1 :]]
            # A backbone that ends in parallel branches is still one network under the layers that follow it.
            if any(map(has_weights, around[place:])) and any(map(has_weights, inner.layers[: inner.trunk_end])):
                return None
            chained = [replace(layer, inputs=None) for layer in (*around[:place], *inner.layers, *around[place:])]
            end, start = inner.trunk_end + place, inner.head_start + place
            return replace(inner, layers=tuple(chained), trunk_end=end, head_start=start)
    return None


def _unknown(layers: Sequence[Layer]) -> Iterator[str]:
    if kinds := dict.fromkeys(layer.type or layer.name for layer in walk(layers) if layer.weights is None):
        yield _UNKNOWN.format(", ".join([*kinds][:10]))
