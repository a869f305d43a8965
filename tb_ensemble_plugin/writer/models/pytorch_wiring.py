"""Which parts of a PyTorch module are its members. torch.fx follows its `forward` without running any part."""

from __future__ import annotations

import copy
import importlib
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from tb_ensemble_plugin.architecture.members import Split, branch_name, has_weights, split, subset
from tb_ensemble_plugin.architecture.model import OUTSIDE, Ensemble, Layer, Member

_ABOUT_A_TENSOR = frozenset({"size", "dim", "numel", "shape", "dtype", "device", "ndim", "zeros_like", "ones_like"})


def random_state_kept(model: Any) -> Any:
    devices = {parameter.device.index for parameter in model.parameters() if parameter.is_cuda}
    return sys.modules["torch"].random.fork_rng(devices=sorted(devices))


def may_have_members(model: Any) -> bool:
    weighted = sum(next(part.parameters(), None) is not None for _, part in _parts(model))
    return weighted > 1 and type(model).forward is not sys.modules["torch"].nn.Sequential.forward


def calls_of(model: Any, describe: Callable[[str, Any], Layer]) -> list[Layer] | None:
    """A layer for each call of a part and each merge, then the parts never called. None if it cannot be followed."""
    fx = importlib.import_module("torch.fx")
    tracer = fx.Tracer()
    tracer.is_leaf_module = lambda *_: True
    tracer.proxy_buffer_attributes = True
    try:
        with random_state_kept(model):
            nodes = tracer.trace(_stand_in(model)).nodes
    except Exception:  # Control flow that depends on the data, or any other code that needs real tensors.
        return None
    parts = dict(_parts(model))
    layers: list[Layer] = []
    sources: dict[Any, tuple[int, ...]] = {}
    for node in nodes:
        inputs = tuple(dict.fromkeys(place for fed in node.all_input_nodes for place in sources[fed]))
        name = str(node.args[1] if node.target is getattr else getattr(node.target, "__name__", node.target))
        if node.op == "call_module":
            if node.target not in parts:
                return None
            layers.append(replace(describe(node.target, parts[node.target]), inputs=inputs))
        elif node.op == "placeholder" or name in _ABOUT_A_TENSOR:
            sources[node] = (OUTSIDE,) if node.op == "placeholder" else ()
            continue
        elif name in ("mean", "sum") and len(inputs) == 1 and layers and layers[inputs[0]].name == "stack":
            layers[inputs[0]] = replace(layers[inputs[0]], name=name, type=name)
            sources[node] = inputs
            continue
        elif len(inputs) > 1 and node.op != "output":
            layers.append(Layer(name, name, inputs=inputs, costs=()))
        else:
            sources[node] = inputs
            continue
        sources[node] = (len(layers) - 1,)
    called = {node.target for node in nodes if node.op == "call_module"}
    return [*layers, *(replace(describe(name, part), inputs=()) for name, part in parts.items() if name not in called)]


def split_into_members(layers: Sequence[Layer]) -> Ensemble | None:
    def are_listed(found: Split) -> bool:
        return all(any("." in layers[place].name for place in branch) for branch in found.branches)

    if (found := split(layers, are_listed)) is None:
        return None
    members = []
    for branch in found.branches:
        own = subset(layers, branch)
        if len(own) == 1 and own[0].layers and not own[0].weights and not _has_own_cost(own[0]):
            members.append(Member(own[0].name, own[0].layers))
        else:
            weighted = [layer for layer in own if has_weights(layer)]
            members.append(Member(weighted[0].name if len(weighted) == 1 else branch_name(own), own))
    trunk, joint = subset(layers, found.trunk), subset(layers, found.joint)
    return Ensemble(
        ".",
        "writer",
        tuple(members),
        combiner=layers[found.joint[-1]].type,
        layers=trunk + joint + subset(layers, found.head),
        trunk_end=len(trunk),
        head_start=len(trunk) + len(joint),
    )


def _has_own_cost(module: Layer) -> bool:
    return bool(module.costs) or (module.costs is None and all(layer.costs is not None for layer in module.layers))


def _parts(module: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Its children, with the items of a list in place of the list."""
    nn = sys.modules["torch"].nn
    for name, child in module.named_children():
        if isinstance(child, nn.ModuleList | nn.ModuleDict):
            yield from _parts(child, f"{prefix}{name}.")
        else:
            yield prefix + name, child


def _stand_in(model: Any) -> Any:
    """Takes whatever `forward` or the tracer stores on the module, so that no symbolic value stays in the real one."""
    stand_in = copy.copy(model)
    for name, value in vars(model).items():
        if isinstance(value, list | dict | set):
            vars(stand_in)[name] = copy.copy(value)
    return stand_in
