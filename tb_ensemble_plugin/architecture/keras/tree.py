"""Turns a model's config into layers. A shape that Keras recorded is preferred to one worked out here."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from tb_ensemble_plugin.architecture.counting import distinct_weights, work_of
from tb_ensemble_plugin.architecture.keras.call import Call, Unknown, kind_of
from tb_ensemble_plugin.architecture.keras.costs import cost
from tb_ensemble_plugin.architecture.keras.settings import layer_settings
from tb_ensemble_plugin.architecture.keras.shapes import outputs
from tb_ensemble_plugin.architecture.keras.sharing import Identity
from tb_ensemble_plugin.architecture.keras.weights import never_trained, weights
from tb_ensemble_plugin.architecture.keras.wiring import Spec, Tensor, Use, as_shape, is_dividend, name_of, wire
from tb_ensemble_plugin.architecture.limits import MAX_DEPTH, MAX_LAYERS, weight_shape
from tb_ensemble_plugin.architecture.members import subset
from tb_ensemble_plugin.architecture.model import OUTSIDE, Cost, Layer, Shape, Weight, walk
from tb_ensemble_plugin.logs.unreadable import Unreadable, at_most

T = TypeVar("T")
Shapes = Sequence[Shape | None]
_ANY_INPUT = (None,) * 5  # Enough axes for any built-in layer, so that none takes a size that is known for its own.


def is_model(spec: Spec) -> bool:
    config = spec["config"]
    if isinstance(config, list) or "output_layers" in config:
        return True
    return kind_of(spec) in ("Sequential", "Pipeline") and "layers" in config


class Tree:
    def __init__(self) -> None:
        self.identities: dict[str, Identity] = {}
        """By each layer's key."""
        self._built = self._calls = 0

    def uses(self, spec: Spec, given: Shapes = (), path: str = "", depth: int = 0) -> tuple[list[Layer], Shapes]:
        """A layer for each call that the model makes, and the shapes of the model's outputs."""
        at_most(depth, MAX_DEPTH, "levels of nesting")
        uses, results = wire(spec["config"])
        if isinstance(spec["config"], dict):
            given = [as_shape(spec["config"].get("build_input_shape"))] if not any(given) else given
        recorded = _recorded_outputs(uses)
        layers: list[Layer] = []
        made: list[Shapes] = []

        def shape(tensor: Tensor) -> Shape | None:
            among = given if tensor.use == OUTSIDE else made[tensor.use]
            return tensor.shape or (among[tensor.output] if 0 <= tensor.output < len(among) else None)

        for place, use in enumerate(uses):
            inputs = [shape(tensor) for tensor in use.tensors]
            named = {tensor.keyword: shape(tensor) for tensor in use.tensors if tensor.keyword}
            key = f"{path}/{json.dumps(name_of(use.spec))}"
            layer, shapes = self._layer(use.spec, inputs, {**use.settings, **named}, key, depth)
            seen = recorded.get(place, {})
            count = max(len(shapes), 1 + max(seen, default=0))
            at_most(count, MAX_LAYERS, "outputs in one layer")
            fallback = _built_for(uses[place + 1].spec) if _alone_feeds_next(uses, place) else []
            merged = [seen.get(index) or (shapes[index] if index < len(shapes) else None) for index in range(count)]
            made.append(fallback if merged == [None] and len(fallback) == 1 else merged)
            sources = tuple(dict.fromkeys(tensor.use for tensor in use.tensors))
            layers.append(replace(layer, output_shape=_one_or_many(made[-1]), inputs=sources, factor=_factor(use)))
        return layers, [shape(tensor) for tensor in results]

    def uses_of_any_input(self, spec: Spec) -> list[Layer]:
        """For a model with no known input: most weights depend only on the width of the layer before."""

        def without_shapes(layer: Layer) -> Layer:
            return replace(layer, output_shape=None, costs=None, layers=tuple(map(without_shapes, layer.layers)))

        return list(map(without_shapes, self.uses(spec, [_ANY_INPUT])[0]))

    def _layer(self, spec: Spec, inputs: Shapes, keywords: Spec, key: str, depth: int) -> tuple[Layer, Shapes]:
        self._built += 1
        at_most(self._built, MAX_LAYERS, "layers")
        at_most(depth, MAX_DEPTH, "levels of nesting")
        config = spec["config"] if isinstance(spec["config"], dict) else {}
        layer = Layer(name_of(spec), str(spec["class_name"]), frozen=config.get("trainable") is False, key=key)
        self.identities[key] = Identity.of(spec)
        declared = as_shape(config.get("batch_shape") or config.get("batch_input_shape"))
        kind = kind_of(spec)
        if kind == "InputLayer":
            return replace(layer, costs=()), [declared]
        if not any(inputs):
            inputs = _built_for(spec) or [declared]
        elif len(built_for := _built_for(spec)) == len(inputs) and len(spec.get("inbound_nodes") or ()) == 1:
            inputs = [given or built for given, built in zip(inputs, built_for, strict=True)]
        if is_model(spec):
            inner, shapes = self.uses(spec, inputs, key, depth + 1)
            return replace(layer, layers=listed_layers(spec, inner), costs=()), shapes
        if kind == "TimeDistributed":
            return self._over_time(layer, config["layer"], inputs[0], depth)
        call = Call(kind, config, inputs, {**keywords, **_built_by_keyword(spec)})
        dtype = _dtype(config)
        shapes_of_weights = _or_none(weights, call)
        if shapes_of_weights is None and _built_for(spec):
            shapes_of_weights = _or_none(weights, replace(call, inputs=_built_for(spec)))
        own = None
        if shapes_of_weights is not None and not (shapes_of_weights and dtype and "_from_" in dtype):  # Quantized.
            fixed = never_trained(call, len(shapes_of_weights))
            own = tuple(
                Weight(
                    f"{key}#{n}",
                    weight_shape(shape),
                    dtype,
                    None if fixed is None else not (layer.frozen or n in fixed),
                )
                for n, shape in enumerate(shapes_of_weights)
            )
        described = replace(
            layer,
            units=_whole_number(config.get("units")),
            filters=_whole_number(config.get("filters")),
            activation=_activation(config.get("activation")),
            weights=own,
            dtype=dtype if own else None,
            settings=layer_settings(config),
            costs=None if (count := _or_none(cost, call)) is None else self._costing(count),
        )
        return described, [as_shape(shape) for shape in _or_none(outputs, call) or ()]

    def _over_time(self, wrapper: Layer, spec: Spec, shape: Shape | None, depth: int) -> tuple[Layer, Shapes]:
        """TimeDistributed is one layer, whatever it wraps."""
        inner, shapes = self._layer(spec, [shape and (shape[0], *shape[2:])], {}, f"{wrapper.key}/", depth + 1)
        own = None if any(one.weights is None for one in walk([inner])) else tuple(distinct_weights([inner]).values())
        results = [(result[0], shape[1], *result[1:]) if result and shape else None for result in shapes]
        each, steps = work_of([inner])["multiply_adds"], shape[1] if shape and shape[1:] else None
        costs = None if each is None or (each and steps is None) else self._costing(each * (steps or 0))
        dtype = own[0].dtype if own else None
        return replace(wrapper, weights=own, dtype=dtype, settings=inner.settings, costs=costs), results

    def _costing(self, multiply_adds: int) -> tuple[Cost, ...]:
        self._calls += 1
        return (Cost(str(self._calls), multiply_adds),) if multiply_adds else ()


def listed_layers(spec: Spec, uses: Sequence[Layer]) -> tuple[Layer, ...]:
    """As `model.layers` has them: each once, and without a Sequential's input."""
    sequential = "output_layers" not in spec["config"]
    return subset(uses, [place for place, use in enumerate(uses) if not (sequential and use.type == "InputLayer")])


def _factor(use: Use) -> float | None:
    if use.constant is None:
        return None
    function = str(use.spec["config"].get("function") if kind_of(use.spec) == "TFOpLambda" else kind_of(use.spec))
    if function.lower().endswith(".multiply"):
        return use.constant
    divides = function.lower().endswith((".truediv", ".truedivide", ".divide"))
    return 1 / use.constant if divides and use.constant and is_dividend(use) else None


def _or_none(rule: Callable[[Call], T], call: Call) -> T | None:
    try:
        return rule(call)
    except Unreadable:
        raise
    except (Unknown, LookupError, TypeError, ValueError, ZeroDivisionError):  # A config of a form not seen before.
        return None


def _recorded_outputs(uses: Sequence[Use]) -> dict[int, dict[int, Shape]]:
    recorded: dict[int, dict[int, Shape]] = {}
    for use in uses:
        for tensor in use.tensors:
            if tensor.shape is not None:
                recorded.setdefault(tensor.use, {})[tensor.output] = tensor.shape
    return recorded


def _alone_feeds_next(uses: Sequence[Use], place: int) -> bool:
    if place + 1 == len(uses) or len(uses[place + 1].spec.get("inbound_nodes") or ()) > 1:
        return False
    return [tensor.use for tensor in uses[place + 1].tensors] == [place]


def _built_for(spec: Spec) -> list[Shape | None]:
    """The shapes of the inputs with which the layer was built."""
    shapes = (spec.get("build_config") or {}).get("input_shape")
    if not isinstance(shapes, list):
        return []
    return [shape] if (shape := as_shape(shapes)) is not None else list(map(as_shape, shapes))


def _built_by_keyword(spec: Spec) -> dict[str, Shape | None]:
    shapes = (spec.get("build_config") or {}).get("shapes_dict") or {}
    return {name.removesuffix("_shape"): as_shape(shape) for name, shape in shapes.items()}


def _one_or_many(shapes: Shapes) -> Shape | tuple[Shape, ...] | None:
    known = tuple(shape for shape in shapes if shape is not None)
    return None if len(known) < len(shapes) or not known else known[0] if len(known) == 1 else known


def _whole_number(value: Any) -> int | None:
    return value if type(value) is int and 0 <= value < 2**53 else None


def _activation(value: Any) -> str | None:
    if isinstance(value, dict):
        value = value["config"] if isinstance(value.get("config"), str) else value.get("class_name")
    return value if isinstance(value, str) else None


def _dtype(config: Spec) -> str | None:
    policy = config.get("dtype")
    if isinstance(policy, dict):
        policy = policy["config"].get("name") or f"{policy['config'].get('mode')}_from_float"
    if not isinstance(policy, str):
        return None
    return "float32" if policy.startswith("mixed_") else policy
