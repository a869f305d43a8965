"""The values of a trace: tensors that come from the input, constants, and parameters."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from tb_ensemble_plugin.architecture.limits import MAX_DEPTH, MAX_LAYERS, at_most
from tb_ensemble_plugin.architecture.model import Shape
from tb_ensemble_plugin.architecture.ordering import inputs_first
from tb_ensemble_plugin.architecture.tensorflow.nodes import Node, attribute, output_shape

Path = tuple[str, ...]
"""Modules from the root down, each as `Type[name]`; the root itself is left out."""

# These read a tensor's size or type, not its numbers.
_ABOUT_A_TENSOR = re.compile(r"aten::(size|numel|dim|(zeros|ones|empty|full|rand|randn)_like|new_\w+)")
_VIEWS = frozenset({"aten::select", "aten::slice", "aten::narrow"})
_FIRST_INPUT_ONLY = frozenset({"aten::expand_as", "aten::type_as", "aten::view_as", "aten::reshape_as"})


@dataclass(eq=False)
class Value:
    op: str
    scope: Path
    shape: Shape | None
    inputs: list[Value]
    text: str = ""
    """A constant's value."""
    is_data: bool = False
    parameters: dict[Path, None] = field(default_factory=dict)
    """The module attributes that it is made of, or, if it is data, that it brings in."""

    @property
    def number(self) -> int:
        return int(self.text)

    @property
    def numbers(self) -> list[int]:
        return [item.number for item in self.inputs] if self.inputs else [*map(int, re.findall(r"-?\d+", self.text))]

    @property
    def sources(self) -> list[Value]:
        return [value for value in self.inputs[: 1 if self.op in _FIRST_INPUT_ONLY else None] if value.is_data]


def is_trace(nodes: Sequence[Node]) -> bool:
    return any(node.op == "IO Node" for node in nodes[:8])


def values(nodes: Sequence[Node], names: Sequence[str]) -> list[Value]:
    at_most(len(nodes), 50 * MAX_LAYERS, "nodes")
    places = {name: place for place, name in enumerate(names)}
    reads = [[places[name] for name in node.input if name in places] for node in nodes]
    made: dict[int, Value] = {}
    ordered: list[Value] = []
    rewritten: dict[Value, Value] = {}
    unpacked: Counter[Value] = Counter()
    for place in inputs_first(reads, names):
        node = nodes[place]
        scope = tuple(names[place].split("/")[1:-1])
        at_most(len(scope), MAX_DEPTH, "levels of nesting")
        inputs = [rewritten.get(made[source], made[source]) for source in reads[place]]
        if node.op == "prim::TupleUnpack" and inputs and inputs[0].op == "prim::TupleConstruct" and inputs[0].inputs:
            # Each of a module's several results is a node of its own, and follows only that result.
            items = inputs[0].inputs
            made[place] = items[unpacked[inputs[0]] % len(items)]
            unpacked[inputs[0]] += 1
            continue
        value = made[place] = Value(node.op, scope, output_shape(node), inputs)
        ordered.append(value)
        if node.op == "prim::Constant":
            value.text = attribute(node, "attr").s.decode("utf-8", "replace").partition(":")[2].strip(" }")
        elif node.op == "prim::GetAttr":
            value.parameters[scope] = None
        elif node.op == "IO Node":
            value.is_data = not node.input
        elif not _ABOUT_A_TENSOR.fullmatch(node.op):
            value.parameters = {path: None for one in value.inputs if not one.is_data for path in one.parameters}
            # An embedding of positions never meets the input before it is added to it.
            value.is_data = bool(value.sources) or node.op == "aten::embedding"
        if value.is_data and node.op.endswith("_") and reads[place] and made[reads[place][0]].op in _VIEWS:
            # After `out[i] = ...`, the trace goes on reading `out` as it was.
            base = reads[place][0]
            while made[base].op in _VIEWS and reads[base]:
                base = reads[base][0]
            rewritten[made[base]] = Value("prim::Alias", scope, made[base].shape, [value], is_data=True)
            ordered.append(rewritten[made[base]])
    return ordered
