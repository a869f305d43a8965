"""A network in a TensorFlow 1 graph, as DeepXDE builds one: the trainable variables behind its output."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import groupby
from typing import Any

from tb_ensemble_plugin.architecture.model import Ensemble, Layer
from tb_ensemble_plugin.writer.models.common import Identities, single

_NOTE = "A TensorFlow 1 graph has no layers, so these are its trainable variables by scope, without activations."


@dataclass(frozen=True)
class Output:
    name: str
    tensors: Any


def describe(output: Output) -> Ensemble:
    tensors = output.tensors if isinstance(output.tensors, list | tuple) else [output.tensors]
    # The graph may hold other networks too.
    waiting, upstream = [tensor.op for tensor in tensors], set()
    while waiting:
        if (op := waiting.pop()).name not in upstream:
            upstream.add(op.name)
            waiting += [tensor.op for tensor in op.inputs]
    variables = [one for one in tensors[0].graph.get_collection("trainable_variables") if one.op.name in upstream]
    identities, layers = Identities(), []
    for scope, own in groupby(variables, lambda one: one.op.name.rpartition("/")[0] or one.op.name):
        weights = identities.weights(own)
        is_dense = scope.rpartition("/")[2].startswith("dense") and len(weights[0].shape) == 2
        units = weights[0].shape[1] if is_dense else None
        layers.append(Layer(scope, "Dense" if is_dense else None, units, weights=weights))
    return single(output.name, layers, _NOTE)
