"""Which layer feeds which, in each of the ways that Keras has written it down."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from tb_ensemble_plugin.architecture.limits import MAX_LAYERS, MAX_RANK
from tb_ensemble_plugin.architecture.model import OUTSIDE, Shape
from tb_ensemble_plugin.architecture.ordering import inputs_first
from tb_ensemble_plugin.logs.unreadable import Unreadable, at_most

Spec = Mapping[str, Any]


class Tensor(NamedTuple):
    use: int
    """The place of the use that makes it."""
    output: int = 0
    shape: Shape | None = None
    keyword: str | None = None


class _Reference(NamedTuple):
    layer: str
    call: int
    output: int
    shape: Shape | None
    keyword: str | None


@dataclass(frozen=True)
class Use:
    """One call of a layer. A layer that is shared within a model has several."""

    spec: Spec
    tensors: Sequence[Tensor]
    settings: Mapping[str, Any] = field(default_factory=dict)
    constant: float | None = None
    """The one plain number among its arguments, as in `0.5 * x`."""


def wire(config: Any) -> tuple[list[Use], list[Tensor]]:
    """A model's uses, each after those that feed it, and its outputs."""
    specs = config if isinstance(config, list) else config["layers"]
    at_most(len(specs), MAX_LAYERS, "layers")
    if isinstance(config, list) or "output_layers" not in config:
        return [Use(spec, [Tensor(place - 1)]) for place, spec in enumerate(specs)], [Tensor(len(specs) - 1)]
    calls = [(spec, node) for spec in specs for node in spec.get("inbound_nodes") or [[]]]
    at_most(len(calls), MAX_LAYERS, "layers")
    places: dict[str, list[int]] = {}
    for place, (spec, _) in enumerate(calls):
        places.setdefault(name_of(spec), []).append(place)
    references = [list(_references(node)) for _, node in calls]
    results = list(_references(config["output_layers"]))
    # Some versions number a nested model's calls from 1.
    skipped = dict.fromkeys(places, 0)
    for one in (one for some in [*references, results] for one in some):
        if one.layer not in places:
            raise Unreadable(f"describes a model that reads from {one.layer:.100}, a layer that it does not have")
        skipped[one.layer] = max(skipped[one.layer], one.call + 1 - len(places[one.layer]))

    def source(one: _Reference) -> int:
        return places[one.layer][max(one.call - skipped[one.layer], 0)]

    order = inputs_first([list(map(source, some)) for some in references], [name_of(spec) for spec, _ in calls])
    moved = {old: new for new, old in enumerate(order)}

    def tensors(some: Sequence[_Reference]) -> list[Tensor]:
        return [Tensor(moved[source(one)], one.output, one.shape, one.keyword) for one in some]

    uses = [
        Use(
            calls[old][0],
            tensors(references[old]) or [Tensor(OUTSIDE)],
            _settings(calls[old][1]),
            _constant(calls[old][1]),
        )
        for old in order
    ]
    return uses, tensors(results)


def name_of(spec: Spec) -> str:
    config = spec["config"]
    return str(spec.get("name") or (isinstance(config, dict) and config.get("name")) or spec["class_name"])


def as_shape(value: Any) -> Shape | None:
    if not isinstance(value, list | tuple) or len(value) > MAX_RANK:
        return None
    return tuple(value) if all(size is None or (type(size) is int and 0 <= size < 2**63) for size in value) else None


def _references(node: Any, keyword: str | None = None) -> Iterator[_Reference]:
    if isinstance(node, dict):
        if node.get("class_name") == "__keras_tensor__":
            layer, call, output = node["config"]["keras_history"]
            yield _Reference(layer, call, output, as_shape(node["config"].get("shape")), keyword)
            return
        for key, value in node.items():
            yield from _references(value, keyword if key in ("args", "kwargs") else keyword or key)
    elif isinstance(node, list):
        if len(node) in (3, 4) and isinstance(node[0], str) and isinstance(node[1], int):
            if node[0] != "_CONSTANT_VALUE":
                yield _Reference(node[0], node[1], node[2], None, keyword)
            node = node[3:]
        for item in node:
            yield from _references(item, keyword)


def _constant(node: Any) -> float | None:
    if isinstance(node, dict):  # Keras 3.
        given = [*(node.get("args") or ()), *(node.get("kwargs") or {}).values()]
    else:
        given = [node[3].get("y")] if len(node) == 4 and isinstance(node[3], dict) else []
        given += [node[2]] if node[:1] == ["_CONSTANT_VALUE"] else []
    numbers = [value for value in given if type(value) in (int, float) and abs(value) < 1e30]
    return float(numbers[0]) if len(numbers) == 1 else None


def is_dividend(use: Use) -> bool:
    """Whether the tensor is the first argument, as in `x / 3` and not in `3 / x`."""
    node = use.spec["inbound_nodes"][0]
    return isinstance((node.get("args") or [None])[0], dict) if isinstance(node, dict) else node[0] != "_CONSTANT_VALUE"


def _settings(node: Any) -> Mapping[str, Any]:
    """The keyword arguments that are plain flags."""
    first = node[0] if isinstance(node, list) and node and isinstance(node[0], list) else node
    keywords = first.get("kwargs") if isinstance(first, dict) else first[3] if len(first) == 4 else None
    return {key: value for key, value in (keywords or {}).items() if isinstance(value, bool)}
