"""The model that our Writer was given, and its stored form. `docs/payload.md` describes that."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from tb_ensemble_plugin import payload
from tb_ensemble_plugin.architecture.context import Context, Found
from tb_ensemble_plugin.architecture.counting import counted
from tb_ensemble_plugin.architecture.limits import MAX_DEPTH, MAX_LAYERS, weight_shape
from tb_ensemble_plugin.architecture.model import OUTSIDE, Cost, Ensemble, Layer, Member, Shape, Trees, Weight
from tb_ensemble_plugin.logs.masking import masked
from tb_ensemble_plugin.logs.model import Folder
from tb_ensemble_plugin.logs.unreadable import Unreadable, at_most
from tb_ensemble_plugin.payload.documents import Fields, parse, serialize


def find(folder: Folder, context: Context) -> Found | None:
    blobs = [blob for blob in folder.blobs if blob.tag == payload.MODEL_TAG]
    # An older model would be shown in place of a damaged one as if it were the run's, so only the newest is tried.
    newest = max(reversed(blobs), key=lambda blob: blob.wall_time, default=None)
    if newest is None or (ensemble := context.parse_blob(newest, restored)) is None:
        return None
    # Keras's own callback describes the same model in `train`.
    train = context.snapshot.folders.get(f"{folder.name}/train".removeprefix("./"))
    repeats = [train.name] if train and all(blob.tag != payload.MODEL_TAG for blob in train.blobs) else []
    return Found(replace(ensemble, run=folder.name), parts=frozenset(repeats))


def stored(ensemble: Ensemble) -> bytes:
    members = [
        {
            "name": member.name,
            "mixture_weight": member.mixture_weight,
            "feeds_combiner": member.feeds_combiner,
            "layers": [_stored_layer(layer) for layer in member.layers],
        }
        for member in ensemble.members
    ]
    return serialize(
        {
            "members": members,
            "layers": [_stored_layer(layer) for layer in ensemble.layers],
            "trunk_end": ensemble.trunk_end,
            "head_start": ensemble.head_start,
            "combiner": ensemble.combiner,
            "notes": ensemble.notes,
        }
    )


def _stored_layer(layer: Layer) -> dict[str, Any]:
    # A variable of Keras 2 stays trainable when its layer is frozen.
    weights = [
        {"id": one.key, "shape": one.shape, "dtype": one.dtype, "trainable": one.trainable and not layer.frozen}
        for one in layer.weights or ()
    ]
    costs = [{"id": one.key, "multiply_adds": one.multiply_adds} for one in layer.costs or ()]
    entry = {
        "name": layer.name,
        "type": layer.type,
        "id": layer.key,
        "units": layer.units,
        "filters": layer.filters,
        "activation": layer.activation,
        "output_shape": layer.output_shape,
        "weights": None if layer.weights is None else weights,
        "costs": None if layer.costs is None else costs,
        "trees": layer.grown and _stored_trees(layer.grown),
        "settings": [{"name": name, "value": value} for name, value in layer.settings] or None,
        "frozen": layer.frozen or None,
        "inputs": layer.inputs,
        "layers": [_stored_layer(inner) for inner in layer.layers] or None,
    }
    return {key: value for key, value in entry.items() if value is not None}


def _stored_trees(trees: Trees) -> dict[str, Any]:
    features = [{"name": name, "splits": count} for name, count in trees.splits]
    return {"count": trees.count, "leaves": trees.leaves, "depth": trees.depth, "features": features}


def restored(data: bytes) -> Ensemble:
    try:
        return counted(_Reading().ensemble(parse(data)))
    except Unreadable:
        raise
    except ValueError as error:
        raise Unreadable(f"holds a model from the Writer that cannot be read: {error}") from None


class _Reading:
    def __init__(self) -> None:
        self._layers = 0
        self._weights: dict[str, Weight] = {}

    def ensemble(self, fields: Fields) -> Ensemble:
        at_most(len(fields.items("members")), MAX_LAYERS, "members")
        members = tuple(
            Member(
                entry.name("name"),
                self._list(entry.items("layers"), 0),
                mixture_weight=entry.number("mixture_weight"),
                feeds_combiner=entry.flag("feeds_combiner", True),
            )
            for entry in map(Fields, fields.items("members"))
        )
        layers = self._list(fields.items("layers"), 0)
        trunk_end, head_start = fields.whole("trunk_end") or 0, fields.whole("head_start") or 0
        if not members or not trunk_end <= head_start <= len(layers):
            raise ValueError("it has no members, or its trunk and head do not fit its layers")
        return Ensemble(
            ".",
            "writer",
            members,
            combiner=fields.text("combiner"),
            notes=fields.texts("notes"),
            layers=layers,
            trunk_end=trunk_end,
            head_start=head_start,
        )

    def _list(self, entries: Sequence[object], depth: int) -> tuple[Layer, ...]:
        self._layers += len(entries)
        at_most(self._layers, MAX_LAYERS, "layers")
        at_most(depth, MAX_DEPTH, "levels of nesting")
        return tuple(self._layer(Fields(entry), place, depth) for place, entry in enumerate(entries))

    def _layer(self, fields: Fields, place: int, depth: int) -> Layer:
        inputs = tuple(fields.items("inputs"))
        if any(type(source) is not int or not OUTSIDE <= source < place for source in inputs):
            raise ValueError("a layer's input is not an earlier layer")
        weights = tuple(self._weight(Fields(entry)) for entry in fields.items("weights"))
        return Layer(
            fields.name("name"),
            fields.text("type"),
            units=fields.whole("units"),
            filters=fields.whole("filters"),
            activation=fields.text("activation"),
            output_shape=_output_shape(fields),
            weights=None if fields.raw.get("weights") is None else weights,
            dtype=weights[0].dtype if weights else None,
            frozen=fields.flag("frozen"),
            layers=self._list(fields.items("layers"), depth + 1),
            inputs=None if fields.raw.get("inputs") is None else inputs,
            key=fields.text("id"),
            settings=tuple(
                (one.name("name"), masked(one.text("value") or "", one.name("name")))
                for one in map(Fields, fields.items("settings"))
            ),
            costs=None if fields.raw.get("costs") is None else tuple(map(_cost, fields.items("costs"))),
            grown=None if fields.raw.get("trees") is None else _trees(Fields(fields.raw["trees"])),
        )

    def _weight(self, fields: Fields) -> Weight:
        dtype = (fields.text("dtype") or "")[:16] or None
        trainable = None if fields.raw.get("trainable") is None else fields.flag("trainable")
        weight = Weight(fields.name("id"), weight_shape(fields.items("shape")), dtype, trainable)
        if replace(self._weights.setdefault(weight.key, weight), trainable=trainable) != weight:
            raise ValueError("two different weights have one id")
        return weight


def _cost(entry: object) -> Cost:
    fields = Fields(entry)
    return Cost(fields.name("id"), fields.whole("multiply_adds") or 0)


def _trees(fields: Fields) -> Trees:
    features = ((one.name("name"), one.whole("splits") or 0) for one in map(Fields, fields.items("features")))
    splits = tuple((name, count) for name, count in features if count)
    return Trees(fields.whole("count") or 0, fields.whole("leaves") or 0, fields.whole("depth"), splits)


def _output_shape(fields: Fields) -> Shape | tuple[Shape, ...] | None:
    def shape(dims: list[Any]) -> Shape:
        if any(dim is not None and (type(dim) is not int or dim < 0) for dim in dims):
            raise ValueError("`output_shape` is not a shape")
        return tuple(dims)

    items = fields.items("output_shape")
    if not items:
        return None
    return tuple(map(shape, items)) if all(isinstance(item, list) for item in items) else shape(items)
