"""The values of a trace: tensors that come from the input, constants, and parameters."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from tb_ensemble_plugin.architecture.limits import MAX_DEPTH, MAX_LAYERS
from tb_ensemble_plugin.architecture.model import Shape
from tb_ensemble_plugin.architecture.ordering import inputs_first
from tb_ensemble_plugin.architecture.tensorflow.nodes import Node, attribute, output_shape
from tb_ensemble_plugin.logs.unreadable import at_most
from tb_ensemble_plugin.patterns import regex

Path = tuple[str, ...]
"""Modules from the root down, each as `Type[name]`; the root itself is left out."""

# These read a tensor's size or type, not its numbers.
_ABOUT_A_TENSOR = regex(r"aten::(size|numel|dim|(zeros|ones|empty|full|rand|randn)_like|new_\w+)")
_CONTAINERS = frozenset({"prim::ListConstruct", "prim::TupleConstruct"})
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


def _argument(node: Node) -> str:
    """`conv1` of `{ name : conv1 }`."""
    text: str = attribute(node, "attr").s.decode("utf-8", "replace")
    return text.partition(":")[2].strip(" }")


def _scopes(nodes: Sequence[Node], names: Sequence[str], reads: list[list[int]], order: list[int]) -> list[Path]:
    """Early versions give a parameter no scope. There it is a chain of attributes, `self.conv1.weight`, and the types
    of those modules show in the scope of the op that uses it."""
    scopes = [tuple(name.split("/")[1:-1]) for name in names]
    chains: dict[int, Path] = {}
    for place in order:
        if nodes[place].op == "prim::GetAttr" and not scopes[place]:
            holder = next((chains[source] for source in reads[place] if source in chains), ())
            at_most(len(holder), MAX_DEPTH, "levels of nesting")
            scopes[place] = chains[place] = (*holder, _argument(nodes[place]) or str(place))
            continue
        for source in filter(chains.__contains__, reads[place]):
            typed = {part.partition("[")[2][:-1]: part for part in scopes[place]}
            *modules, own = chains[source]
            scopes[source] = (*(typed.get(name, f"ModuleList[{name}]") for name in modules), own)
    return scopes


def values(nodes: Sequence[Node], names: Sequence[str]) -> list[Value]:
    at_most(len(nodes), 50 * MAX_LAYERS, "nodes")
    places = {name: place for place, name in enumerate(names)}
    reads = [[places[name] for name in node.input if name in places] for node in nodes]
    made: dict[int, Value] = {}
    ordered: list[Value] = []
    rewritten: dict[Value, Value] = {}
    unpacked: Counter[Value] = Counter()
    order = inputs_first(reads, names)
    scopes = _scopes(nodes, names, reads, order)
    for place in order:
        node, scope = nodes[place], scopes[place]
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
            value.text = _argument(node)
        elif node.op == "prim::GetAttr":
            value.parameters[scope] = None
        elif node.op == "IO Node":
            value.is_data = not node.input
        elif not _ABOUT_A_TENSOR.fullmatch(node.op):
            value.parameters = {path: None for one in value.inputs if not one.is_data for path in one.parameters}
            for one in value.inputs:  # In `cat([token, x])`, it is the op that uses the token, and not the list.
                if one.is_data and one.op in _CONTAINERS:
                    value.parameters.update(one.parameters)
                    one.parameters = {}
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
