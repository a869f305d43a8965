"""What one AdaNet graph says: its candidates, the subnetworks in each, and their layers.

Builders' names may hold slashes and be prefixes of each other, so a scope does not settle whose a node is. A
subnetwork is a connected part of the forward pass, and a candidate's members are the parts that it reads.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from tb_ensemble_plugin.architecture.model import Layer
from tb_ensemble_plugin.architecture.tensorflow.flow import VARIABLES, Flow, Step, is_backward, trace
from tb_ensemble_plugin.architecture.tensorflow.layers import Layers
from tb_ensemble_plugin.architecture.tensorflow.nodes import Node, attribute, producer
from tb_ensemble_plugin.patterns import regex

ITERATION = r"(?:adanet/)?iteration_(\d{1,4})/"
_AREA = regex(ITERATION + r"(subnetwork|ensemble|candidate|best_candidate)_")
_CANDIDATE = regex(ITERATION + r"candidate_(t\d+_.+)/adanet_loss")
_WEIGHTED = regex(ITERATION + r"ensemble_(.+?)/weighted_subnetwork_(\d+)/")
_OLD_ROOT = regex(ITERATION + r"ensemble_t\d+_(.+?)/weighted_subnetwork_\d+/subnetwork(?=/)")
_NEW_START = regex(ITERATION + r"subnetwork_t\d+_")
_HOUSEKEEPING = ("save/", "report_uninitialized_")
_MATRIX_PRODUCT = regex(r"/weighted_subnetwork_\d+/logits(_\d+)?/MatMul$")
_PRODUCT = regex(r"logits(_\d+)?/(Mul|MatMul|Reshape)")


class Subnetwork(NamedTuple):
    iteration: int
    builder: str


@dataclass(frozen=True)
class Graph:
    candidates: Mapping[int, tuple[str, ...]]
    """By iteration, the previous ensemble first. Of iterations before the last, a graph keeps only what won."""
    inputs: Mapping[str, tuple[Subnetwork | None, ...]]
    """What each candidate combines; None where it weighs the features themselves."""
    weighted: frozenset[str]
    layers: Mapping[Subnetwork, tuple[Layer, ...]]
    chosen: int | None
    """The place of the last iteration's winner among its candidates, if the graph fixes it."""
    reuses_losses: bool
    """Whether the previous ensemble competes with the loss that it had when it won."""
    by_matrices: frozenset[str] = frozenset()
    """The candidates whose mixture weights are matrices, and so cost multiply-adds."""

    @property
    def last(self) -> int:
        return max(self.candidates)


def born(candidate: str) -> int:
    """The iteration that made a candidate."""
    found = re.match(r"t(\d{1,4})_", candidate)
    return int(found[1]) if found else 0


def read(nodes: Sequence[Node], names: Sequence[str]) -> Graph | None:
    areas = _areas(names)
    candidates: dict[int, list[str]] = defaultdict(list)
    for name, place in areas["candidate"].items():
        if (found := _CANDIDATE.fullmatch(name)) and nodes[place].op in VARIABLES:
            candidates[int(found[1])].append(found[2])
    if not candidates:
        return None
    inside = areas["subnetwork"]
    flow = trace(nodes, inside, areas["other"])
    every = {name for listed in candidates.values() for name in listed}
    tensors, weighted = _combined_tensors(nodes, areas["ensemble"], every, flow)
    outputs = {tensor for slots in tensors.values() for slot in slots for tensor in slot}
    counters = {name.removesuffix("/step") for name in inside if name.endswith("/step")}
    parts: dict[tuple[Subnetwork, str], list[Step]] = defaultdict(list)
    owners: dict[str, Subnetwork] = {}
    for steps in _connected(flow):
        if owner := _owner(steps, candidates, counters):
            parts[owner] += steps
            owners.update((step.name, owner[0]) for step in steps)
    finder = Layers(flow)
    ends: dict[Subnetwork | None, list[str]] = defaultdict(list)
    for tensor in sorted(outputs):
        ends[owners.get(producer(tensor))].append(tensor)
    layers = {owner: finder.among(steps, root, ends[owner]) for (owner, root), steps in parts.items()}
    inputs = {}
    for name, slots in tensors.items():
        members = [next(filter(None, (owners.get(producer(tensor)) for tensor in slot)), None) for slot in slots]
        inputs[name] = tuple(members if name in weighted else dict.fromkeys(filter(None, members)))
    choices = [nodes[place] for place in areas["best_candidate"].values()]
    last = max(candidates)
    products = (
        _WEIGHTED.match(name) for name in areas["ensemble"] if "MatMul" in name and _MATRIX_PRODUCT.search(name)
    )
    by_matrices = (found[2] for found in products if found)
    ordered = _with_previous(candidates, choices)
    return Graph(
        ordered,
        inputs,
        weighted,
        layers,
        _chosen(choices, last),
        len(ordered[last]) > len(candidates[last]),
        frozenset(by_matrices),
    )


def _areas(names: Sequence[str]) -> dict[str, dict[str, int]]:
    """For each kind of scope, the places of its nodes by name. Of an ensemble's, only those that can read a member."""
    areas: dict[str, dict[str, int]] = defaultdict(dict)
    ensembles, other = areas["ensemble"], areas["other"]
    prefix, area = "\n", other  # Neighbours share a scope, so few names need the pattern.
    for place, name in enumerate(names):
        if not name.startswith(prefix):
            if name.startswith(_HOUSEKEEPING):
                continue
            found = _AREA.match(name)
            prefix, area = (found.group(), areas[found[2]]) if found else ("\n", other)
        if area is not ensembles or "/gradients/" not in name:
            area[name] = place
    if not areas["subnetwork"]:  # Up to 0.5, a subnetwork lies inside the ensemble that it first joined.
        areas["subnetwork"] = {name: ensembles.pop(name) for name in list(ensembles) if _OLD_ROOT.match(name)}
    return areas


def _combined_tensors(
    nodes: Sequence[Node], places: Mapping[str, int], candidates: set[str], flow: Flow
) -> tuple[dict[str, list[list[str]]], frozenset[str]]:
    """For each candidate, the tensors that it takes from each member; and the candidates that have mixture weights."""
    slots: dict[str, dict[int, list[str]]] = defaultdict(dict)
    for name, place in places.items():
        found = _WEIGHTED.match(name) if "/logits" in name and name.endswith(("Mul", "Reshape")) else None
        if found and found[2] in candidates and _PRODUCT.fullmatch(name, found.end()):
            slots[found[2]].setdefault(int(found[3]), []).extend(nodes[place].input[:1])
    tensors = {name: [slot[place] for place in sorted(slot)] for name, slot in slots.items()}
    for candidate in candidates - tensors.keys():
        scope = f"iteration_{born(candidate)}/ensemble_{candidate}/"
        own = [nodes[place] for name, place in places.items() if scope in name and not is_backward(name)]
        tensors[candidate] = [[tensor] for node in own for tensor in node.input if producer(tensor) in flow.steps]
    return tensors, frozenset(slots)


def _connected(flow: Flow) -> Iterator[list[Step]]:
    """The connected parts of each iteration. A subnetwork may read an older one, which does not join them."""
    leaders: dict[str, str] = {}

    def leader(name: str) -> str:
        while (above := leaders.get(name, name)) != name:
            leaders[name] = leaders.get(above, above)
            name = above
        return name

    for name, step in flow.steps.items():
        iteration = name[: name.index("/", name.index("iteration_")) + 1]
        for origin in map(producer, step.sources):
            if origin in flow.steps and origin.startswith(iteration):
                leaders[leader(name)] = leader(origin)
    parts: dict[str, list[Step]] = defaultdict(list)
    for name, step in flow.steps.items():
        parts[leader(name)].append(step)
    yield from parts.values()


def _owner(
    steps: Sequence[Step], candidates: Mapping[int, list[str]], counters: set[str]
) -> tuple[Subnetwork, str] | None:
    """Whose steps these are, and the scope of its variables."""
    if old := _OLD_ROOT.match(steps[0].name):
        return Subnetwork(int(old[1]), old[2]), old.group()
    start = _NEW_START.match(steps[0].name)
    variables = [name for step in steps for name in step.variables]
    if not start or not variables:
        return None
    # Unlike ops, variables are never renamed to keep scopes apart.
    own = [name for name in variables if name.startswith(start.group())] or [steps[0].name]
    words = own[0][start.end() :].split("/")[:-1]
    builders = ["/".join(words[:length]) for length in range(len(words), 0, -1)]
    rivals = candidates.get(int(start[1]), ())
    for builder in builders:
        root = start.group() + builder
        named = (f"t{start[1]}_{builder}_{strategy}_" for strategy in ("grow", "solo"))
        known = root in counters or any(name.startswith(prefix) for prefix in named for name in rivals)
        if (known and all(name.startswith(root + "/") for name in own)) or builder == builders[-1]:
            return Subnetwork(int(start[1]), builder), root
    return None


def _with_previous(candidates: Mapping[int, list[str]], choices: Sequence[Node]) -> dict[int, tuple[str, ...]]:
    """From 0.9 on, the previous ensemble competes without a scope of its own in the new iteration."""
    ordered: dict[int, tuple[str, ...]] = {}
    previous = None
    for iteration, listed in sorted(candidates.items()):
        if previous and born(listed[0]) == iteration:
            packs = (node for node in choices if node.op == "Pack" and f"iteration_{iteration}/" in node.name)
            first = next((name for node in packs for name in node.input), "")
            older = (name for some in ordered.values() for name in some)
            listed = [next((name for name in older if f"/candidate_{name}/" in first), previous), *listed]
        ordered[iteration] = tuple(listed)
        previous = listed[-1]
    return ordered


def _chosen(nodes: Sequence[Node], iteration: int) -> int | None:
    own = [node for node in nodes if f"iteration_{iteration}/" in node.name]
    if len(own) != 1 or own[0].op != "Const":
        return None
    tensor = attribute(own[0], "value").tensor
    return int(next(iter([*tensor.int_val, *tensor.int64_val]), int.from_bytes(tensor.tensor_content, "little")))
