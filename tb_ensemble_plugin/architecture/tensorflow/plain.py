"""Any TensorFlow graph with variables, as an ensemble of one."""

from __future__ import annotations

from collections.abc import Sequence

from tb_ensemble_plugin.architecture.counting import counted
from tb_ensemble_plugin.architecture.model import Ensemble, Member
from tb_ensemble_plugin.architecture.tensorflow.flow import VARIABLES, trace
from tb_ensemble_plugin.architecture.tensorflow.layers import Layers
from tb_ensemble_plugin.architecture.tensorflow.nodes import Node

_FUNCTIONS = (
    "This graph keeps its layers inside functions, so only their weights show. "
    "For a Keras model, open its .keras file or the logs of the TensorBoard callback."
)


def read(nodes: Sequence[Node], names: Sequence[str]) -> Ensemble | None:
    if not any(node.op in VARIABLES for node in nodes):
        return None
    flow = trace(nodes, {name: place for place, name in enumerate(names)}, {})
    layers = Layers(flow).among(list(flow.steps.values()))
    if not layers:
        return None
    hidden = any("PartitionedCall" in step.op and step.variables for step in flow.steps.values())
    return counted(Ensemble(".", "graph", (Member("model", layers),), notes=(_FUNCTIONS,) if hidden else ()))
