"""What each ONNX op does with its inputs: which may be weights, and which rule of multiply-adds it follows."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from onnx import helper

from tb_ensemble_plugin.architecture.estimators.trees import Tally
from tb_ensemble_plugin.architecture.model import Shape, Trees, Weight
from tb_ensemble_plugin.architecture.multiply_adds import Operation, multiply_adds
from tb_ensemble_plugin.patterns import regex

_WEIGHT_SLOTS = {
    "BatchNormalization": (1, 2),  # The other two are statistics.
    "LSTM|GRU|RNN": (1, 2, 3, 7),  # Not the lengths and the first state.
    "Resize|Upsample|Clip|Pow|Pad|Dropout|Range|Where|Less\\w*|Greater\\w*|Equal|Min|Max|Shape|Size|OneHot": (),
    "(De|Dynamic)?[Qq]uantizeLinear|Reshape|Slice|Gather\\w*|Expand|Tile|Squeeze|Unsqueeze|Split|Reduce\\w+": (0,),
    "MatMulInteger|ConvInteger|MatMulNBits|DynamicQuantizeMatMul": (0, 1),
    "QLinear(Conv|MatMul|Add|Mul)": (0, 3, 8),
}
HOLDS_INTEGER_WEIGHTS = regex(r"DequantizeLinear|\w+Integer|QLinear\w+|MatMulNBits|DynamicQuantizeMatMul")
_WITHOUT_PRODUCTS = regex(
    r"\w*(Gelu|Normalization|Softmax|Linear|Encoder|Binarizer|Imputer|Normalizer|Scaler|Vectorizer|ZipMap|Extractor)"
)


def may_be_a_weight(node: Any, slot: int) -> bool:
    slots = next((slots for ops, slots in _WEIGHT_SLOTS.items() if re.fullmatch(ops, node.op_type)), None)
    return slots is None or slot in slots


def attributes_of(node: Any) -> dict[str, Any]:
    return {one.name: helper.get_attribute_value(one) for one in node.attribute if not one.ref_attr_name}


def subgraphs_of(node: Any) -> list[Any]:
    return [one.g for one in node.attribute if one.HasField("g")]


def graphs_in(graph: Any) -> Iterator[Any]:
    """Itself, and the branches and loops inside it. Protobuf limits how deep they go."""
    yield graph
    for inner in (inner for node in graph.node for inner in subgraphs_of(node)):
        yield from graphs_in(inner)


def cost_of(node: Any, shapes: Mapping[str, Shape]) -> int | None:
    """For the whole batch; None if it is unknown."""
    op, inputs = node.op_type, [shapes.get(name) for name in node.input]
    output = shapes.get(node.output[0]) if node.output else None
    if op.startswith("QLinear"):
        inputs = inputs[0:4:3]
    if "MatMul" in op or op == "Gemm":
        axis = -2 if attributes_of(node).get("transA") else -1
        return multiply_adds("product", Operation(inputs[:1], output, axis=axis))
    if re.fullmatch("(QLinear|Fused|Deform)?Conv(Integer)?", op):
        return multiply_adds("convolution", Operation(inputs, output, inputs[1:2], 1))
    if op == "ConvTranspose":
        return multiply_adds("dense", Operation(inputs, output, inputs[1:2], 1))
    if op in ("LSTM", "GRU", "RNN"):
        return multiply_adds("dense", Operation(inputs, output, inputs[1:3]))
    if op == "Einsum":
        return multiply_adds("einsum", Operation(inputs, output, equation=attributes_of(node)["equation"].decode()))
    if op == "Attention" and not node.domain:
        return multiply_adds("attention", Operation(inputs, output)) if not any(node.input[4:]) else None
    if op in ("LinearClassifier", "LinearRegressor"):
        return multiply_adds("dense", Operation(inputs, output, [weights_in(node, "")[0].shape]))
    if node.domain not in ("", "ai.onnx"):
        return 0 if _WITHOUT_PRODUCTS.fullmatch(op) else None
    # Which branch runs, and how often a loop does, is not in the graph.
    return 0 if all(cost_of(inner, {}) == 0 for graph in subgraphs_of(node) for inner in graph.node) else None


def weights_in(node: Any, key: str) -> list[Weight]:
    """The operators for classical models keep theirs in attributes."""
    given = attributes_of(node) if node.op_type.startswith("Linear") else {}
    return [
        Weight(f"{key} {name}", (len(given[name]),), "float32")
        for name in ("coefficients", "intercepts")
        if name in given
    ]


def trees_in(node: Any) -> Trees | None:
    given = attributes_of(node) if node.op_type in ("TreeEnsembleClassifier", "TreeEnsembleRegressor") else None
    if given is None:
        return None
    columns = [
        given[f"nodes_{name}"] for name in ("treeids", "nodeids", "modes", "truenodeids", "falsenodeids", "featureids")
    ]
    trees: defaultdict[int, dict[int, tuple[Any, ...]]] = defaultdict(dict)
    for tree, number, *rest in zip(*columns, strict=True):
        trees[tree][number] = tuple(rest)
    tally = Tally()
    for nodes in trees.values():
        places = {number: place for place, number in enumerate(nodes)}
        left, right = ([-1 if one[0] == b"LEAF" else places[one[side]] for one in nodes.values()] for side in (1, 2))
        tally.add_linked(left, right, [one[3] for one in nodes.values()])
    return tally.trees()
