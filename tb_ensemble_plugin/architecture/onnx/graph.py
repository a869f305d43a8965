"""Loads a graph, and works out the shape of each of its tensors for one example."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
import onnx
from google.protobuf.message import DecodeError
from onnx import inliner, numpy_helper, shape_inference
from onnx.reference import ReferenceEvaluator

from tb_ensemble_plugin.architecture.limits import MAX_LAYERS, MAX_RANK
from tb_ensemble_plugin.architecture.model import Shape
from tb_ensemble_plugin.logs.storage import File
from tb_ensemble_plugin.logs.unreadable import Unreadable, at_most
from tb_ensemble_plugin.patterns import regex

_CHUNK = 2**24
_SMALL = 256
_FOLDING_ROUNDS = 40
# What exporters use to work out a shape from other shapes. None of them can make a large tensor from small ones.
_ON_SHAPES = regex(
    "Add|Sub|Mul|Div|Mod|Neg|Cast|Floor|Sqrt|ReduceProd|Concat|Gather|Slice|Squeeze|Unsqueeze|Reshape"
    "|Equal|Where|Identity"
)


@dataclass(frozen=True)
class Graph:
    model: Any
    shapes: dict[str, Shape]
    batch: int
    """The size of the batch in `shapes`."""
    takes_any_batch: bool
    copies: dict[str, str]
    """Initializers that are another one transposed, as a tied output layer is once it is exported."""


def load(file: File) -> Graph:
    data = bytearray()
    for start in range(0, file.size, _CHUNK):
        data += file.read(start, _CHUNK)
    model = onnx.ModelProto()
    try:
        model.ParseFromString(cast(bytes, data))
    except DecodeError:
        raise Unreadable("is an ONNX model that is cut off or damaged") from None
    del data
    if not model.graph.node:
        raise Unreadable("is an ONNX model that is cut off, or has no nodes")
    at_most(len(model.graph.node), 10 * MAX_LAYERS, "nodes")
    copies = _transposed_tables(model.graph)
    for tensor in model.graph.initializer:
        if math.prod(tensor.dims) > _SMALL:
            for field in ("raw_data", "float_data", "int32_data", "int64_data", "double_data"):
                tensor.ClearField(field)
    model = onnx.ModelProto.FromString(model.SerializeToString())  # Only this gives the memory back.
    if model.functions:
        with suppress(Exception):  # Their calls then count as ops of unknown cost.
            model = inliner.inline_local_functions(model)
    batch, is_free = _fix_the_batch(model.graph)
    return Graph(model, _shapes(model), batch, is_free, copies)


def _transposed_tables(graph: Any) -> dict[str, str]:
    looked_up = {node.input[0] for node in graph.node if node.op_type == "Gather" and node.input}
    matrices = [one for one in graph.initializer if len(one.dims) == 2 and one.data_location != one.EXTERNAL]
    copies = {}
    for table in [one for one in matrices if one.name in looked_up][:8]:
        for other in [one for one in matrices if one.dims[::-1] == table.dims[:] and one is not table][:8]:
            with suppress(ValueError, TypeError, KeyError):
                if np.array_equal(numpy_helper.to_array(table)[-1], numpy_helper.to_array(other)[:, -1]):
                    copies[other.name] = table.name
    return copies


def _fix_the_batch(graph: Any) -> tuple[int, bool]:
    """An input's first axis is the batch. Where its size is open, it becomes one."""
    stored = {tensor.name for tensor in graph.initializer}
    inputs = [one.type.tensor_type.shape.dim for one in graph.input if one.name not in stored]
    firsts = [dims[0] for dims in inputs if len(dims) > 1]
    if not firsts or firsts[0].dim_value > 0:
        return (firsts[0].dim_value if firsts else 1), False
    symbols = {dim.dim_param for dim in firsts if dim.dim_value <= 0} - {""}
    for dim in (dim for dim in firsts if dim.dim_value <= 0):
        dim.dim_value = 1
    for info in (*graph.input, *graph.value_info, *graph.output):
        for dim in info.type.tensor_type.shape.dim:
            if dim.dim_param in symbols:
                dim.dim_value = 1
            elif dim.dim_value < 0:
                dim.ClearField("dim_value")
    return 1, True


def _shapes(model: Any) -> dict[str, Shape]:
    """Inference stops at a shape that the graph computes. So what is known of those is put in, and it is run again."""
    working = onnx.ModelProto()
    working.CopyFrom(model)
    shapes = dict(_listed(working.graph))
    for _ in range(_FOLDING_ROUNDS):
        try:
            working = shape_inference.infer_shapes(working, data_prop=True)
        except Exception:  # The library has no one class for what it raises.
            break
        shapes = dict(_listed(working.graph))
        is_whole = all(None not in shapes.get(name, (None,)) for node in working.graph.node for name in node.output[:1])
        if is_whole or not _fold(working, shapes):
            break
    return shapes


def _listed(graph: Any) -> Iterator[tuple[str, Shape]]:
    for info in (*graph.input, *graph.value_info, *graph.output):
        dims = info.type.tensor_type.shape.dim
        if info.type.tensor_type.HasField("shape") and len(dims) <= MAX_RANK:
            yield info.name, tuple(dim.dim_value if dim.dim_value > 0 else None for dim in dims)
    yield from ((tensor.name, tuple(tensor.dims[:MAX_RANK])) for tensor in graph.initializer)


def _fold(model: Any, shapes: dict[str, Shape]) -> bool:
    """Replaces the nodes that compute from known shapes by constants. Returns whether there were any."""
    graph, opsets = model.graph, {one.domain: one.version for one in model.opset_import}
    constants = [(node.output[0], node.attribute[0].t) for node in graph.node if _is_a_constant(node)]
    values: dict[str, Any] = {"": None}
    for name, tensor in [*constants, *((one.name, one) for one in graph.initializer)]:
        if math.prod(tensor.dims) <= MAX_RANK and tensor.data_location != tensor.EXTERNAL:
            with suppress(ValueError, TypeError, KeyError):
                values[name] = numpy_helper.to_array(tensor)
    folded = False
    for node in (node for node in graph.node if len(node.output) == 1 and node.input and not node.domain):
        with suppress(Exception), np.errstate(all="ignore"):
            if (value := _value_of(node, values, shapes, opsets)) is not None and value.size <= MAX_RANK:
                values[node.output[0]], folded = value, True
                node.CopyFrom(onnx.helper.make_node("Constant", [], node.output, value=numpy_helper.from_array(value)))
    return folded


def _is_a_constant(node: Any) -> bool:
    return bool(node.op_type == "Constant" and node.output and node.attribute and node.attribute[0].HasField("t"))


def _value_of(node: Any, values: dict[str, Any], shapes: dict[str, Shape], opsets: dict[str, int]) -> Any:
    if node.op_type == "Shape":
        bounds = {one.name: one.i for one in node.attribute}
        shape = shapes[node.input[0]][bounds.get("start") : bounds.get("end")]
        return None if None in shape else np.array(shape, np.int64)
    if not all(name in values for name in node.input):
        return None
    is_small = node.op_type == "ConstantOfShape" and np.prod(values[node.input[0]].astype(float)) <= MAX_RANK
    if not _ON_SHAPES.fullmatch(node.op_type) and not is_small:
        return None
    given = {name: values[name] for name in node.input if name}
    return np.asarray(next(iter(ReferenceEvaluator(node, opsets=opsets).run(None, given))))
