"""Groups a graph's nodes into layers: one for each call of a module with no modules inside, one for any other op."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from tb_ensemble_plugin.architecture.counting import as_lower_bound, counted, distinct_weights
from tb_ensemble_plugin.architecture.limits import MAX_LAYERS, weight_shape
from tb_ensemble_plugin.architecture.model import OUTSIDE, Cost, Ensemble, Layer, Shape, Weight
from tb_ensemble_plugin.architecture.onnx import ops
from tb_ensemble_plugin.architecture.onnx.graph import Graph, load
from tb_ensemble_plugin.architecture.onnx.scopes import scope_of
from tb_ensemble_plugin.architecture.onnx.weights import stored_in
from tb_ensemble_plugin.architecture.pytorch.calls import module_parts
from tb_ensemble_plugin.architecture.pytorch.modules import ensemble_of
from tb_ensemble_plugin.architecture.pytorch.trace import Path
from tb_ensemble_plugin.logs.storage import File
from tb_ensemble_plugin.logs.unreadable import Unreadable, at_most
from tb_ensemble_plugin.patterns import regex

# PyTorch's words for them, by which its rules find the members.
_NAMES = {"Concat": "cat", "ReduceMean": "mean", "ReduceSum": "sum", "Sum": "add", "Mean": "average"}
_WORTH_A_ROW = regex(r"\w*(Relu|elu|Elu|Pool|Softmax|Sigmoid|Swish)|Tanh|Softplus|Flatten|Reduce(Mean|Sum)|Resize")
_FOLDED = (
    "The exporter folded some parameters into others, as it does with batch normalization, or left them out. "
    "The total is of those that the file holds."
)
_OPEN_SHAPES = "Multiply-adds are unknown: a size other than the batch's is open, or no rule covers one of the ops."


@dataclass(eq=False)
class _Call:
    scope: Path
    nodes: list[Any] = field(default_factory=list)
    weights: dict[str, Weight] = field(default_factory=dict)
    costs: list[Cost | None] = field(default_factory=list)
    feeders: dict[_Call | None, None] = field(default_factory=dict)
    """None stands for the model's input."""
    is_module: bool = False


def read(file: File) -> Ensemble:
    graph = load(file)
    stored = stored_in(graph)
    layers, homes = _layers(graph, stored.weights)
    if not layers:
        raise Unreadable("is an ONNX graph with no layers to show")
    ensemble = counted(replace(ensemble_of(layers, homes, "model"), source="onnx"))
    if stored.lacks_some(distinct_weights(layers)):
        ensemble = as_lower_bound(replace(ensemble, notes=(_FOLDED,)))
    is_open = ensemble.multiply_adds is None and not ensemble.trees
    return replace(ensemble, notes=(*ensemble.notes, *[_OPEN_SHAPES] * is_open))


def _reads(node: Any) -> Iterator[tuple[Any, int, str]]:
    """Each input, with the node that takes it and its slot there. A branch or a loop reads what lies outside it too."""
    inside = (one for body in ops.subgraphs_of(node) for graph in ops.graphs_in(body) for one in graph.node)
    return ((one, slot, name) for one in (node, *inside) for slot, name in enumerate(one.input) if name)


def _calls(graph: Graph, stored: dict[str, Weight]) -> tuple[list[_Call], dict[str, _Call | None]]:
    """Also returns the call that makes each tensor of data."""
    body = graph.model.graph
    initializers = {tensor.name for tensor in body.initializer}
    makers: dict[str, _Call | None] = {one.name: None for one in body.input if one.name not in initializers}
    # What is worked out from weights alone carries them on to the first op that meets the data.
    carried = {name: {weight.key: weight} for name, weight in stored.items()}
    waiting: dict[str, list[Cost | None]] = {}
    steps = []
    for number, node in enumerate(body.node):
        weights: dict[str, Weight] = {}
        for reader, slot, name in _reads(node):
            if name in carried and ops.may_be_a_weight(reader, slot):
                weights |= _as_used(carried[name], reader, name in stored)
        sources = [name for _, _, name in _reads(node) if name in makers and node.op_type not in ("Shape", "Size")]
        count = ops.cost_of(node, graph.shapes)
        costs = [cost for name in node.input for cost in waiting.pop(name, ())]
        costs += (
            [None] if count is None else [Cost(str(number), count // graph.batch if sources else count)] * bool(count)
        )
        if sources:
            weights |= {weight.key: weight for weight in ops.weights_in(node, str(number))}
            makers.update(dict.fromkeys(node.output))
            steps.append((node, scope_of(node, list(weights)), weights, costs, sources))
        elif node.op_type == "Identity" and node.input[0] in stored and graph.model.producer_name == "pytorch":
            # The exporter stores equal parameters once, as it finds fresh biases to be.
            carried[node.output[0]] = {node.output[0]: replace(stored[node.input[0]], key=node.output[0])}
        elif node.op_type != "Constant":
            carried |= dict.fromkeys(node.output, weights)
            waiting |= dict.fromkeys(node.output[:1], costs)
    parents = {scope[:length] for _, scope, *_ in steps for length in range(len(scope))} | {()}
    calls: list[_Call] = []
    for node, scope, weights, costs, sources in steps:
        feeders = [makers[name] for name in sources]
        call = calls[-1] if calls else None
        if call is None or not call.is_module or call.scope != scope:
            calls.append(call := _Call(scope, is_module=scope not in parents))
        call.nodes.append(node)
        call.weights |= weights
        call.costs += costs
        call.feeders |= {feeder: None for feeder in feeders if feeder is not call}
        makers.update(dict.fromkeys(node.output, call))
    return calls, makers


def _as_used(weights: dict[str, Weight], node: Any, is_direct: bool) -> dict[str, Weight]:
    """Integers are weights where an op takes them for quantized ones, and in a table of bytes, as an embedding is."""
    if not is_direct:
        return weights
    if node.op_type == "MatMulNBits":
        given = ops.attributes_of(node)
        shape = weight_shape([given["N"], given["K"]])
        return {key: replace(one, shape=shape, dtype=f"qint{given.get('bits', 4)}") for key, one in weights.items()}
    takes_integers = ops.HOLDS_INTEGER_WEIGHTS.fullmatch(node.op_type)
    return {
        key: one
        for key, one in weights.items()
        if takes_integers or "float" in (one.dtype or "") or (len(one.shape) > 1 and (one.bits or 0) <= 8)
    }


def _layers(graph: Graph, stored: dict[str, Weight]) -> tuple[list[Layer], list[Path]]:
    """A flat list of layers, and the path of the module that each is in."""
    calls, makers = _calls(graph, stored)
    layers: list[Layer] = []
    homes: list[Path] = []
    places: dict[_Call | None, tuple[int, ...]] = {None: (OUTSIDE,)}
    for call in calls:
        inputs = tuple(dict.fromkeys(place for feeder in call.feeders for place in places[feeder]))
        if (
            call.is_module
            or call.weights
            or call.costs
            or len(inputs) > 1
            or _WORTH_A_ROW.fullmatch(call.nodes[0].op_type)
        ):
            places[call] = (len(layers),)
            layers.append(replace(_layer(call, graph), inputs=inputs))
            homes.append(call.scope[:-1] if call.is_module else call.scope)
        else:
            places[call] = inputs
    at_most(len(layers), MAX_LAYERS, "layers")
    results = (makers[one.name] for one in graph.model.graph.output if one.name in makers)
    returned = tuple(dict.fromkeys(place for result in results for place in places[result]))
    if len(returned) > 1 and layers:
        layers.append(Layer("outputs", "outputs", inputs=returned, costs=()))
        homes.append(())
    return layers, homes


def _layer(call: _Call, graph: Graph) -> Layer:
    main = next((node for node in call.nodes if ops.cost_of(node, graph.shapes) != 0), call.nodes[-1])
    is_stack = main.op_type == "Concat" and all(one and one.nodes[-1].op_type == "Unsqueeze" for one in call.feeders)
    op = "stack" if is_stack else _NAMES.get(main.op_type, main.op_type.lower())
    kind, name = module_parts(call.scope[-1]) if call.is_module else (op, op)
    weights = tuple(call.weights.values())
    shape = graph.shapes.get(main.output[0]) if main.output else None
    return Layer(
        name,
        kind or main.op_type,
        units=shape[-1] if shape and weights and re.search("MatMul|Gemm", main.op_type) else None,
        filters=shape[1] if shape and shape[1:] and "Conv" in main.op_type else None,
        output_shape=_shown(graph.shapes.get(call.nodes[-1].output[0]) if call.nodes[-1].output else None, graph),
        weights=weights if not main.op_type.startswith(("SVM", "TreeEnsemble")) or ops.trees_in(main) else None,
        dtype=weights[0].dtype if weights else None,
        key=" ".join(call.weights) or None,
        costs=None if None in call.costs else tuple(filter(None, call.costs)),
        grown=ops.trees_in(main),
    )


def _shown(shape: Shape | None, graph: Graph) -> Shape | None:
    return (None, *shape[1:]) if graph.takes_any_batch and shape and shape[0] == 1 else shape
