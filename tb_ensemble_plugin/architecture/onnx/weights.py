"""Which of a graph's stored tensors are weights. PyTorch's exporter states that; for others, their types must tell."""

from __future__ import annotations

import math
import re
from collections.abc import Collection
from dataclasses import dataclass

from onnx import TensorProto

from tb_ensemble_plugin.architecture.limits import weight_shape
from tb_ensemble_plugin.architecture.model import Weight
from tb_ensemble_plugin.architecture.onnx.graph import Graph
from tb_ensemble_plugin.architecture.onnx.ops import graphs_in
from tb_ensemble_plugin.patterns import regex

_DTYPES = {"FLOAT": "float32", "DOUBLE": "float64"}
_MADE_UP = regex(r"val_\d+|.*(onnx::|[Cc]onst|scalar|_scale|zero_point).*|/.*|\d+")
_STATED = regex(r": (PARAMETER|BUFFER|CONSTANT_TENSOR) target='([^']*)'")
_LOOKED_UP = regex(r"embedding|select|gather|index")


@dataclass(frozen=True)
class Stored:
    weights: dict[str, Weight]
    """By the name of the tensor."""
    parameters: frozenset[str]
    """Those that the exporter says the model had."""
    made_from: dict[str, frozenset[str]]
    """For each weight, the parameters that it stands for."""
    ties: int

    def lacks_some(self, used: Collection[str]) -> bool:
        """Whether the exporter folded parameters away, given the keys of the weights that the layers use."""
        kept = {name for key in used for name in self.made_from.get(key, ())}
        return len(self.parameters - kept) > self.ties or any(key.startswith("onnx::Conv") for key in used)


def stored_in(graph: Graph) -> Stored:
    body = graph.model.graph
    tensors = [(tensor.name, tensor) for inner in graphs_in(body) for tensor in inner.initializer]
    if graph.model.producer_name != "pytorch":  # Its weights are all initializers. Others' may be constants.
        constants = (node for node in body.node if node.op_type == "Constant" and node.output and node.attribute)
        tensors += [(node.output[0], node.attribute[0].t) for node in constants if node.attribute[0].HasField("t")]
    roles = {name: role for entry in body.metadata_props for role, name in _STATED.findall(entry.value)}
    parameters = frozenset(name for name, role in roles.items() if role == "PARAMETER")
    folded = {
        info.name: parameters.intersection(re.findall(r"'([^']*)'", entry.value))
        for info in (*body.value_info, *body.initializer)
        for entry in info.metadata_props
        if entry.key.endswith("folded_from")
    }
    quantized = (name.removesuffix("_quantized") for name, _ in tensors if name.endswith("_quantized"))
    scales = {f"{name}_scale" for name in quantized}
    weights, made_from = {}, {}
    for name, tensor in tensors:
        kind = TensorProto.DataType.Name(tensor.data_type)
        is_a_number = math.prod(tensor.dims) == 1 and (not tensor.dims or _MADE_UP.fullmatch(name))
        # Rows that were looked up in a parameter, or a parameter repeated for a batch, are not of its size.
        is_resized = _LOOKED_UP.match(name) or (name.startswith("expand") and graph.batch > 1)
        is_constant = (not folded[name] or is_resized) if name in folded else is_a_number or name in roles
        is_constant = is_constant or name in scales
        if (name in parameters or not is_constant) and kind not in ("INT64", "BOOL", "STRING", "UNDEFINED"):
            weights[name] = Weight(name, weight_shape(tensor.dims), _DTYPES.get(kind, kind.lower()))
            made_from[name] = folded.get(name, frozenset([name]))
    weights |= {copy: weights[name] for copy, name in graph.copies.items() if name in weights}
    tables = {node.input[0] for node in body.node if node.op_type == "Gather" and node.input}
    reused = {name for node in body.node if node.op_type != "Gather" for name in node.input if name in tables}
    return Stored(weights, parameters, made_from, len(graph.copies) + len(reused & parameters))
