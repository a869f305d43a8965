"""Any TensorFlow graph with variables, as an ensemble of one."""

from __future__ import annotations

from collections.abc import Sequence

from tb_ensemble_plugin.architecture.counting import as_lower_bound, counted
from tb_ensemble_plugin.architecture.model import Ensemble, Member
from tb_ensemble_plugin.architecture.tensorflow.copies import without_copies
from tb_ensemble_plugin.architecture.tensorflow.flow import VARIABLES, trace
from tb_ensemble_plugin.architecture.tensorflow.layers import Layers
from tb_ensemble_plugin.architecture.tensorflow.nodes import Node

_FUNCTIONS = (
    "This graph keeps its layers inside functions, so only their weights show. "
    "For a Keras model, open its .keras file or the logs of the TensorBoard callback."
)
_COPIES = "The graph holds the model {} times, as when a notebook's cell is run again. One copy is counted."
_ALL_TRAINED = " Others have an optimizer too, so they may be the members of an ensemble."


def read(nodes: Sequence[Node], names: Sequence[str]) -> Ensemble | None:
    if not any(node.op in VARIABLES for node in nodes):
        return None
    flow = trace(nodes, {name: place for place, name in enumerate(names)}, {})
    steps, copies, are_trained = without_copies(flow, nodes)
    layers = Layers(flow).among(steps)
    if not layers:
        return None
    hidden = any("PartitionedCall" in step.op and step.variables for step in flow.steps.values())
    notes = [_FUNCTIONS] * hidden + [_COPIES.format(copies) + _ALL_TRAINED * are_trained] * (copies > 1)
    ensemble = counted(Ensemble(".", "graph", (Member("model", layers),), notes=tuple(notes)))
    return as_lower_bound(ensemble) if are_trained else ensemble
