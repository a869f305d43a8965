"""Which nodes compute the forward pass, and which variables each of them uses.

Names cannot tell a parameter from an optimizer's slot or a metric's total, but the data flow can: a parameter is a
floating-point variable that meets the data on its way forward.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from tb_ensemble_plugin.architecture.ordering import inputs_first
from tb_ensemble_plugin.architecture.tensorflow.nodes import Node, attribute, dtype_name, output_shape, producer
from tb_ensemble_plugin.patterns import regex

VARIABLES = frozenset({"Variable", "VariableV2", "VarHandleOp"})
KERNEL_OPS = regex(r"(Batch|Sparse)?MatMul(V\d)?|Conv\dD?(Backprop\w+)?|Conv|DepthwiseConv2dNative|Einsum")

_READS = frozenset({"Identity", "ReadVariableOp"})
# What an op does with its inputs, by the first pattern that its name matches. Any other passes them on.
_ROLES = {
    "variable": "|".join(VARIABLES),
    "constant": r"Const|Shape|ShapeN|Size|Rank|ZerosLike|OnesLike|VariableShape|L2Loss|Random\w+|TruncatedNormal",
    "update": r"Assign(Add|Sub)?(VariableOp)?",
    "ignored": r"(Resource)?(Sparse)?Apply\w+|(Resource)?Scatter(Add|Sub|Update)|\w*Summary\w*|Save\w*|Restore\w*"
    r"|NoOp|Assert|IsVariableInitialized|VarIsInitializedOp",
    "placeholder": r"Placeholder(V2|WithDefault)?",
    "source": r"IteratorGetNext\w*|QueueDequeue\w*|ReaderRead\w*|InfeedDequeue\w*|Unstage|(Eager)?PyFunc\w*",
    "reduction": r"Sum|Mean|Max|Min",
    "kernel": KERNEL_OPS.pattern,
    "merge": r"(Ref)?Merge",
}
_BACKWARD = regex(r"/gradient(s(_\d+)?|_tape)/")

# What a node yields is the names of the variables that it is made of, or one of these. They are told apart by identity.
Yield = tuple[str, ...]
_CONSTANT: Yield = ()
_DATA: Yield = ("<data>",)
_DEAD: Yield = ("<dead>",)


@dataclass(eq=False, slots=True)
class Step:
    """A node of the forward pass."""

    name: str
    op: str
    node: Node
    sources: list[str]
    """The tensors of data that it reads."""
    variables: tuple[str, ...]


@dataclass
class Flow:
    steps: dict[str, Step] = field(default_factory=dict)
    """Each after those that it reads, loops aside."""
    variables: dict[str, Node] = field(default_factory=dict)
    statistics: set[str] = field(default_factory=set)
    """Variables that the data updates directly, such as moving averages."""
    node_named: Callable[[str], Node | None] = lambda _: None


class _OutOfOrder(Exception):
    pass


def is_backward(name: str) -> bool:
    return _BACKWARD.search("/" + name) is not None


def trace(nodes: Sequence[Node], inside: Mapping[str, int], outside: Mapping[str, int]) -> Flow:
    """The flow through the nodes `inside`, which may read those `outside`. Both give places in `nodes` by name."""

    def lookup(name: str) -> Node | None:
        return nodes[outside[name]] if name in outside else None

    try:
        return _trace(nodes, inside, lookup)
    except _OutOfOrder:
        names = list(inside)
        order = _sorted([nodes[place] for place in inside.values()], names)
        return _trace(nodes, {names[place]: inside[names[place]] for place in order}, lookup)


def ancestors(flow: Flow, tensors: Iterable[str], found: set[str]) -> list[Step]:
    """The steps that lead to the tensors and are not yet in `found`, to which they are added."""
    new, waiting = [], list(tensors)
    while waiting:
        name = producer(waiting.pop())
        if name not in found and (step := flow.steps.get(name)):
            found.add(name)
            new.append(step)
            waiting += step.sources
    return new


def _trace(nodes: Sequence[Node], places: Mapping[str, int], lookup: Callable[[str], Node | None]) -> Flow:
    flow = Flow(node_named=lambda name: nodes[places[name]] if name in places else lookup(name))
    # None until a node's turn comes.
    yields: dict[str, Yield | None] = dict.fromkeys(places)
    roles: dict[str, str] = {}
    for name, place in places.items():
        if "gradient" in name and is_backward(name):
            yields[name] = _DEAD
            continue
        if "/Initializer/" in name:
            yields[name] = _CONSTANT
            continue
        node = nodes[place]
        op = node.op
        if (role := roles.get(op)) is None:
            role = roles[op] = next((role for role, ops in _ROLES.items() if re.fullmatch(ops, op)), "")
        if role == "constant":
            yields[name] = _CONSTANT
        elif role == "ignored":
            yields[name] = _DEAD
        elif role == "variable":
            yields[name] = _variable(node, flow)
        elif role in ("placeholder", "source"):
            yields[name] = _DATA if role == "source" else _placeholder(node)
        else:
            sources: list[str] = []
            variables = _CONSTANT
            for tensor in node.input[:]:
                if tensor[:1] == "^":
                    continue
                origin = producer(tensor) if ":" in tensor else tensor
                if origin not in yields:
                    yields[origin] = _from_outside(origin, lookup, flow)
                given = yields[origin]
                if given is _DEAD:
                    yields[name] = _DEAD
                    break
                if given is None and role != "merge":  # Only a loop's Merge may read what comes later.
                    raise _OutOfOrder
                if given is _DATA or given is None:
                    sources.append(tensor)
                elif given:
                    variables = tuple(dict.fromkeys(variables + given)) if variables else given
            else:
                if role == "update":
                    yields[name] = _DEAD
                    if sources and producer(sources[0]) in flow.steps:  # Not a placeholder for loading weights.
                        flow.statistics.update(variables[:1])
                elif sources or (role == "kernel" and variables and yields[producer(node.input[0])] is _CONSTANT):
                    yields[name] = _DATA
                    flow.steps[name] = Step(name, op, node, sources, variables)
                else:
                    yields[name] = _CONSTANT if role == "reduction" else variables  # A penalty is no longer a weight.
    return flow


def _variable(node: Node, flow: Flow) -> Yield:
    if "float" not in (dtype_name(attribute(node, "dtype").type) or ""):
        return _CONSTANT
    flow.variables[node.name] = node
    return (node.name,)


def _placeholder(node: Node) -> Yield:
    if node.name == "saver_filename":
        return _DEAD
    dtype = dtype_name(attribute(node, "dtype").type)
    is_setting = dtype == "bool" or (dtype != "string" and output_shape(node) == ())
    return _CONSTANT if is_setting else _DATA


def _from_outside(name: str, lookup: Callable[[str], Node | None], flow: Flow) -> Yield:
    node = lookup(name)
    if node is not None and node.op in _READS and node.input:
        node = lookup(producer(node.input[0]))
    return _variable(node, flow) if node is not None and node.op in VARIABLES else _DATA


def _sorted(nodes: Sequence[Node], names: Sequence[str]) -> list[int]:
    places = {name: place for place, name in enumerate(names)}
    reads = [[places[origin] for origin in map(producer, node.input) if origin in places] for node in nodes]
    for node, sources in zip(nodes, reads, strict=True):
        if node.op.endswith("Merge"):
            sources[:] = [source for source in sources if not nodes[source].op.endswith("NextIteration")]
    return inputs_first(reads, names)
