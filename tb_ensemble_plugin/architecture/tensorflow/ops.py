"""What a group of ops and variables amounts to, in Keras's words."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from tb_ensemble_plugin.architecture.model import Weight
from tb_ensemble_plugin.architecture.tensorflow.flow import Step
from tb_ensemble_plugin.architecture.tensorflow.nodes import attribute, dtype_name, output_shape
from tb_ensemble_plugin.patterns import regex

ACTIVATIONS = {
    "Elu": "elu",
    "LeakyRelu": "leaky_relu",
    "LogSoftmax": "log_softmax",
    "Relu": "relu",
    "Relu6": "relu6",
    "Selu": "selu",
    "Sigmoid": "sigmoid",
    "Sin": "sin",
    "Softmax": "softmax",
    "Softplus": "softplus",
    "Softsign": "softsign",
    "Tanh": "tanh",
    "swish_f32": "swish",
}
_COMPOSITE_ACTIVATIONS = {
    frozenset({"Sigmoid", "Mul"}): "swish",
    frozenset({"Maximum", "Mul"}): "leaky_relu",
    frozenset({"Max", "Sub", "Exp", "Sum", "RealDiv"}): "softmax",
}
ADDITIONS = frozenset({"Add", "AddV2", "AddN", "BiasAdd"})
REARRANGEMENTS = frozenset(
    {"BatchToSpaceND", "Cast", "ExpandDims", "Identity", "IdentityN", "Reshape", "Squeeze", "Transpose"}
)
RECURRENT = regex(r"(?:^|/|_)(lstm|gru|rnn)(?:$|/|_)", re.I)

_BY_SCOPE = {"dropout": "Dropout", "flatten": "Flatten", "global_average_pooling": "GlobalAveragePooling"}
_BY_OP = {
    "MaxPool": "MaxPooling2D",
    "MaxPoolV2": "MaxPooling2D",
    "MaxPool3D": "MaxPooling3D",
    "AvgPool": "AveragePooling2D",
    "AvgPool3D": "AveragePooling3D",
    "LRN": "LocalResponseNormalization",
    "ResizeBilinear": "Resizing",
    "ResizeNearestNeighbor": "Resizing",
    "Pad": "ZeroPadding",
    "Mean": "Mean",
    "Max": "Max",
    "Reshape": "Reshape",
}
_MERGES = {
    "ConcatV2": "Concatenate",
    "Pack": "Stack",
    "Add": "Add",
    "AddV2": "Add",
    "AddN": "Add",
    "Sub": "Subtract",
    "Mul": "Multiply",
    "Maximum": "Maximum",
}


class Kind(NamedTuple):
    type: str | None
    units: int | None = None
    filters: int | None = None
    activation: str | None = None


def weightless_kind(name: str, steps: Sequence[Step], feeders: int) -> Kind | None:
    """None for plumbing that no one would call a layer. `feeders` is the number of layers that it reads."""
    ops = {step.op for step in steps}
    last = name.rpartition("/")[2].lower()
    if found := next((kind for word, kind in _BY_SCOPE.items() if word in last), None):
        return Kind(found)
    if feeders > 1 and (found := next((kind for op, kind in _MERGES.items() if op in ops), None)):
        return Kind(found)
    if "float" not in _dtype(steps[-1]):
        return None
    if (activation := _activation(steps)) not in (None, "linear"):
        return Kind("Activation", activation=activation)
    found = next((kind for op, kind in _BY_OP.items() if op in ops), None)
    if found and "Pooling2D" in found and "Squeeze" in ops:
        found = found.replace("2D", "1D")
    return Kind(found) if found else None


def weighted_kind(name: str, steps: Sequence[Step], weights: Sequence[Weight]) -> Kind:
    users = [step for step in steps if step.variables]
    ops = {step.op: step for step in users}
    words = {word for weight in weights for word in weight.key.split("/")[-2:]}
    matrices = [weight.shape for weight in weights if len(weight.shape) > 1]
    activation = _activation(steps[steps.index(users[-1]) + 1 :]) if users else None
    if name.endswith("linear_model"):
        return Kind("LinearModel")
    if (cells := RECURRENT.findall(name)) and not any("Conv" in op for op in ops) and _recurs(name, words):
        return _recurrent(cells[-1].upper(), weights)
    if any("Gather" in op for op in ops):
        return Kind("Embedding")
    if words & {"moving_mean", "moving_variance"} or any("BatchNorm" in op for op in ops):
        return Kind("BatchNormalization", activation=None if activation == "linear" else activation)
    if words & {"gamma", "beta"} and not matrices:
        return Kind("LayerNormalization" if re.search("layer_?norm", name, re.I) else "Normalization")
    if matrices and (convolution := _convolution(ops, matrices)):
        return convolution._replace(activation=activation)
    product = next((step for op, step in ops.items() if "MatMul" in op), None)
    if matrices and product:
        shape = output_shape(product.node)
        transposed = attribute(product.node, "transpose_b").b
        width = matrices[0][-2 if transposed else -1] if len(matrices) == 1 else shape[-1] if shape else None
        return Kind("Dense", units=width, activation=activation)
    return Kind("PReLU" if "alpha" in words else None)


def _recurs(name: str, words: set[str]) -> bool:
    return "recurrent_kernel" in words or "cell" in name.rpartition("/")[2]


def _recurrent(cell: str, weights: Sequence[Weight]) -> Kind:
    gates = {"LSTM": 4, "GRU": 2, "RNN": 1}[cell]  # TensorFlow's GRU keeps its third gate in a kernel of its own.
    kernels = {weight.key.rpartition("/")[2]: weight.shape for weight in reversed(weights) if len(weight.shape) == 2}
    if "recurrent_kernel" in kernels:
        return Kind(cell, units=kernels["recurrent_kernel"][0])
    return Kind(cell, units=kernels["kernel"][1] // gates if "kernel" in kernels else None)


def _convolution(ops: dict[str, Step], kernels: Sequence[tuple[int, ...]]) -> Kind | None:
    rank = f"{max(len(kernels[0]) - 2, 1)}D"
    plain = bool(ops.keys() & {"Conv", "Conv2D", "Conv3D"})
    if "DepthwiseConv2dNative" in ops:
        return Kind(f"SeparableConv{rank}", filters=kernels[-1][-1]) if plain else Kind(f"DepthwiseConv{rank}")
    if any("BackpropInput" in op for op in ops):
        return Kind(f"Conv{rank}Transpose", filters=kernels[0][-2])
    return Kind(f"Conv{rank}", filters=kernels[0][-1]) if plain else None


def _activation(steps: Sequence[Step]) -> str | None:
    """None if the steps compute something that has no name here."""
    ops = frozenset(step.op for step in steps) - REARRANGEMENTS
    if len(ops) == 1:
        return ACTIVATIONS.get(next(iter(ops)))
    return "gelu" if "Erf" in ops else _COMPOSITE_ACTIVATIONS.get(ops) if ops else "linear"


def _dtype(step: Step) -> str:
    return dtype_name(attribute(step.node, "T").type) or ""
