"""A Keras model. Its config gives the wiring, as it does for the stock callback's logs; its layers give the weights."""

from __future__ import annotations

import json
from dataclasses import replace
from typing import Any

from tb_ensemble_plugin.architecture.counting import apart
from tb_ensemble_plugin.architecture.keras.source import split_into_members, without_tuples
from tb_ensemble_plugin.architecture.keras.tree import Tree, is_model, listed_layers
from tb_ensemble_plugin.architecture.model import Ensemble, Layer, walk
from tb_ensemble_plugin.writer.models.common import NAME_THE_MEMBERS, Identities, count_or_none, one_or_many, single


def describe(model: Any, identities: Identities, whole: bool) -> Ensemble:
    if not model.built and not _is_usable(model):
        raise ValueError(f"the Keras model {model.name!r} is not built yet; call it on a batch, or give it an Input")
    live = _Live(identities)
    spec, wired = _wiring(model)
    if spec is None:
        root = live.layer(model)
        layers = [*root.layers, *live.rest(model, root.layers)] if root.layers else [root]
        has_parts = sum(hasattr(inner, "fit") for inner in _inside(model)) > 1
        return single(model.name, layers, *([NAME_THE_MEMBERS] if has_parts and not whole else []))
    uses = live.measured(apart(identities.of(object()), wired), model)
    rest = live.rest(model, uses)
    if not whole and (ensemble := split_into_members(uses)):
        return replace(ensemble, layers=(*ensemble.layers, *rest))
    return single(model.name, [*listed_layers(spec, uses), *rest])


def _is_usable(model: Any) -> bool:
    """A subclass that was only ever called in a traced function has all its weights, but is not marked as built."""
    inside = _inside(model)
    return bool(inside) and all(layer.built for layer in inside)


def _wiring(model: Any) -> tuple[Any, list[Layer]]:
    if not hasattr(model, "layers") or not (getattr(model, "_is_graph_network", False) or _is_declared(model)):
        return None, []
    try:
        spec = json.loads(model.to_json(), object_hook=without_tuples)
        return (spec, Tree().uses(spec)[0]) if is_model(spec) else (None, [])
    except Exception:  # A custom layer may have no config, and may raise anything in saying so.
        return None, []


def _is_declared(model: Any) -> bool:
    return any(kind.__name__ in ("Functional", "Sequential") for kind in type(model).__mro__)


def _inside(layer: Any) -> list[Any]:
    return list(layer._flatten_layers(include_self=False, recursive=False))


class _Live:
    def __init__(self, identities: Identities) -> None:
        self._identities = identities

    def measured(self, wired: list[Layer] | tuple[Layer, ...], model: Any) -> list[Layer]:
        by_name = {layer.name: layer for layer in _inside(model)}
        found = []
        for use in wired:
            if (layer := by_name.get(use.name)) is None:  # An operation, which has no weights.
                found.append(replace(use, weights=(), key=None))
                continue
            described = self.layer(layer)
            if use.layers:
                inner = self.measured(use.layers, layer)
                described = replace(described, layers=tuple(inner), weights=self._own(layer, inner))
            shape = use.output_shape or described.output_shape
            found.append(replace(described, inputs=use.inputs, output_shape=shape, costs=use.costs))
        return found

    def layer(self, layer: Any) -> Layer:
        # Keras's own layers are one row each, even where they are made of others.
        is_stock = type(layer).__module__.partition(".")[0] in ("keras", "tf_keras") and not hasattr(layer, "layers")
        inner = [] if is_stock else [self.layer(one) for one in _inside(layer) if type(one).__name__ != "InputLayer"]
        activation = getattr(layer, "activation", None)
        return Layer(
            layer.name,
            type(layer).__name__,
            units=count_or_none(getattr(layer, "units", None)),
            filters=count_or_none(getattr(layer, "filters", None)),
            activation=getattr(activation, "__name__", type(activation).__name__) if callable(activation) else None,
            output_shape=_output_shape(layer),
            weights=self._own(layer, inner),
            frozen=not layer.trainable,
            layers=tuple(inner),
            key=self._identities.of(layer),
        )

    def rest(self, model: Any, layers: Any) -> list[Layer]:
        """Weights that belong to the model itself."""
        own = self._own(model, layers)
        return [Layer("own weights", type(model).__name__, weights=own, inputs=(), costs=())] if own else []

    def _own(self, layer: Any, inner: Any) -> Any:
        taken = {weight.key for one in walk(inner) for weight in one.weights or ()}
        try:
            weights = layer.weights
        except ValueError:  # tf_keras refuses to list those of a model that it has not seen built.
            weights = [weight for one in _inside(layer) for weight in one.weights]
        return tuple(weight for weight in self._identities.weights(weights) if weight.key not in taken)


def _output_shape(layer: Any) -> Any:
    try:
        outputs = layer.output if isinstance(layer.output, list | tuple) else [layer.output]
        return one_or_many([tuple(output.shape) for output in outputs])
    except (AttributeError, ValueError, RuntimeError):
        return None
