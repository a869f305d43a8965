"""Groups a trace's ops into calls: one for each use of a module that has no modules inside, one for any other op."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from tb_ensemble_plugin.architecture.limits import MAX_LAYERS
from tb_ensemble_plugin.architecture.model import OUTSIDE, Layer, Weight
from tb_ensemble_plugin.architecture.pytorch.parameters import Sizes, deduce
from tb_ensemble_plugin.architecture.pytorch.settings import settings_of
from tb_ensemble_plugin.architecture.pytorch.trace import Path, Value
from tb_ensemble_plugin.architecture.pytorch.traced_costs import costs_by_op
from tb_ensemble_plugin.logs.unreadable import at_most
from tb_ensemble_plugin.patterns import regex

LISTS = ("ModuleList", "ModuleDict")
_WORTH_A_ROW = regex(
    r"(leaky_|log_)?(relu6?|gelu|silu|elu|selu|mish|tanh|sigmoid|softmax|softplus|hard\w+)|\w*pool\w*|\w*dropout"
    r"|flatten|mean|sum|upsample\w+"
)
_RECURRENT = regex(r"aten::(lstm|gru|rnn_)")


@dataclass(eq=False)
class _Call:
    scope: Path
    is_module: bool
    ops: list[Value] = field(default_factory=list)
    parameters: dict[Path, None] = field(default_factory=dict)


def module_parts(part: str) -> tuple[str | None, str]:
    """The type and the name in `Type[name]`."""
    kind, bracket, name = part.partition("[")
    return (kind, name.removesuffix("]")) if bracket else (None, part)


def dotted(path: Path) -> str:
    return ".".join(module_parts(part)[1] for part in path)


def layers_of(values: Sequence[Value]) -> tuple[list[Layer], list[Path]]:
    """A flat list of layers, and the path of the module that each is in."""
    calls, owners = _calls(values)
    at_most(len(calls), 5 * MAX_LAYERS, "calls")
    shapes = deduce(values)
    costs = costs_by_op(values, shapes)
    leaving = {source for value in values for source in value.sources if owners.get(source) is not owners.get(value)}
    layers: list[Layer] = []
    homes: list[Path] = []
    places: dict[_Call | None, tuple[int, ...]] = {None: (OUTSIDE,)}
    for call, path in zip(calls, _full_paths(calls), strict=True):
        feeders = [owners.get(source) for op in call.ops for source in op.sources if owners.get(source) is not call]
        inputs = tuple(dict.fromkeys(place for feeder in feeders for place in places.get(feeder, ())))
        op = call.ops[0].op
        is_merge = len(inputs) > 1 and not op.startswith("prim::")
        own = [cost for one in call.ops for cost in costs.get(one, ())]
        if call.is_module or call.parameters or is_merge or own or _WORTH_A_ROW.fullmatch(_op_name(op)):
            places[call] = (len(layers),)
            known = None if None in own else tuple(filter(None, own))
            layers.append(replace(_layer(call, path, inputs, shapes, leaving), costs=known))
            homes.append(path[:-1] if call.is_module else path)
        else:
            places[call] = inputs
    at_most(len(layers), MAX_LAYERS, "layers")
    results = [owners.get(source) for value in values if value.op == "IO Node" for source in value.sources]
    returned = tuple(dict.fromkeys(place for result in results for place in places[result]))
    if len(returned) > 1:
        layers.append(Layer("outputs", "outputs", inputs=returned, costs=()))
        homes.append(())
    return layers, homes


def _calls(values: Sequence[Value]) -> tuple[list[_Call], dict[Value, _Call]]:
    ops = [value for value in values if value.is_data and value.op != "IO Node"]
    parents = {op.scope[:length] for op in ops for length in range(len(op.scope))} | {()}
    calls: list[_Call] = []
    owners: dict[Value, _Call] = {}
    for op in ops:
        is_module = op.scope not in parents
        last = calls[-1] if calls and calls[-1].scope == op.scope else None
        # An op with several results is a node for each.
        same_op = last is not None and (last.ops[-1].op, last.ops[-1].inputs) == (op.op, op.inputs)
        if last is None or not (same_op or (is_module and _continues(last, op, owners))):
            calls.append(_Call(op.scope, is_module))
        calls[-1].ops.append(op)
        calls[-1].parameters.update(op.parameters)
        owners[op] = calls[-1]
    return calls, owners


def _continues(call: _Call, op: Value, owners: Mapping[Value, _Call]) -> bool:
    """Whether the op is part of the same call. Modules in two lists, or one called twice, have the same scope."""
    if op.parameters and call.parameters:
        theirs, ours = (_module_of(next(iter(paths)), op.scope) for paths in (call.parameters, op.parameters))
        if theirs != ours:
            return False
    first = call.ops[0]
    whole = all(one.op == "prim::GetAttr" for one in op.inputs if one.parameters and not one.is_data)
    repeats = whole and len(call.ops) == 1 and (first.op, first.parameters) == (op.op, op.parameters)
    return not (repeats and op.op != "aten::transpose" and all(owners.get(one) is not call for one in op.sources))


def _module_of(parameter: Path, scope: Path) -> Path | None:
    """The scope with the levels that calls skip, such as a ModuleList, if the parameter lies in that module."""
    matched = 0
    for length, part in enumerate(parameter, 1):
        matched += matched < len(scope) and part == scope[matched]
        if scope and matched == len(scope):
            return parameter[:length]
    return None


def _full_paths(calls: Sequence[_Call]) -> list[Path]:
    """A call without parameters of its own is placed by the nearest call in the same module that has some."""
    paths: list[Path] = []
    start: list[int] = []  # For each level of the current scope, the first call inside it.
    known: list[Path | None] = []
    for place, call in enumerate(calls):
        previous = calls[place - 1].scope if place else ()
        common = next((n for n, (a, b) in enumerate(zip(previous, call.scope, strict=False)) if a != b), None)
        common = min(len(previous), len(call.scope)) if common is None else common
        start, known = start[:common], known[:common]
        start += [place] * (len(call.scope) - common)
        known += [None] * (len(call.scope) - common)
        paths.append(call.scope)
        for level in range(len(call.scope)):
            found = _module_of(next(iter(call.parameters), ()), call.scope[: level + 1])
            if found and known[level] is None:
                for earlier in range(start[level], place):
                    paths[earlier] = found + calls[earlier].scope[level + 1 :]
            known[level] = found or known[level]
            if full := known[level]:
                paths[place] = full + call.scope[level + 1 :]
    return paths


def _layer(
    call: _Call, path: Path, inputs: tuple[int, ...], shapes: Mapping[Path, Sizes | None], leaving: set[Value]
) -> Layer:
    kind, name = module_parts(path[-1]) if call.is_module else (_op_name(call.ops[0].op),) * 2
    recurrent = next((op for op in call.ops if _RECURRENT.match(op.op)), None)
    results = [op for op in call.ops if op in leaving and op.shape] or call.ops[::-1]
    own = sorted(call.parameters, key=lambda parameter: "bias" in parameter[-1])
    weights = tuple(Weight(dotted(one), shape) for one in own if (shape := shapes.get(one)) is not None)
    main = next((op for op in call.ops if op.parameters and op.shape), None)
    units = filters = None
    if main and main.shape and (not call.is_module or re.search("Linear|Bilinear|Conv", kind or "")):
        if "convolution" in main.op:
            filters = main.shape[-len(main.inputs[3].inputs) - 1]
        elif main.op in ("aten::linear", "aten::addmm", "aten::bilinear"):
            units = main.shape[-1]
    if recurrent:
        units = next((weight.shape[1] for weight in weights if "weight_hh" in weight.key), None)
    return Layer(
        name,
        kind,
        units,
        filters,
        output_shape=(recurrent or results[0]).shape,
        weights=weights if all(one in shapes for one in own) else None,
        inputs=inputs,
        key=" ".join(map(dotted, own)) or None,
        settings=settings_of(call.ops),
    )


def _op_name(op: str) -> str:
    return op.rpartition(":")[2].strip("_")
