"""Groups the steps of a forward pass into layers.

A layer object leaves a scope with variables of well-known names, and every op in that scope is part of it. Layers
written as raw ops are followed along the data: a product, then its bias, then its activation.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from tb_ensemble_plugin.architecture.limits import MAX_DEPTH, MAX_LAYERS
from tb_ensemble_plugin.architecture.members import common_start
from tb_ensemble_plugin.architecture.model import OUTSIDE, Layer, Shape
from tb_ensemble_plugin.architecture.tensorflow import ops
from tb_ensemble_plugin.architecture.tensorflow.costs import Costs
from tb_ensemble_plugin.architecture.tensorflow.flow import KERNEL_OPS, Flow, Step, ancestors
from tb_ensemble_plugin.architecture.tensorflow.nodes import output_shape, producer, variable_weight
from tb_ensemble_plugin.logs.unreadable import at_most
from tb_ensemble_plugin.patterns import regex

_WELL_KNOWN = regex(
    r"((recurrent|depthwise|pointwise)_)?(kernel|weights)|bias(es)?|gamma|beta|alpha|embeddings|embedding_weights"
    r"|(moving|renorm)_\w+|w_[fio]_diag"
)
_STATISTIC = regex(r"/(moving|renorm|running|pop|population)_[a-z_]+$")
_PARTITION = regex(r"/part_\d+$")
_COPY_NUMBER = regex(r"_\d+$")
_COMPOUND_PRODUCT = regex(r"(^|/)(Tensordot|conv1d|einsum)(_\d+)?(/|$)")
# Scopes whose inner scopes are not layers of their own.
_WHOLE = regex(r"(.*?linear_model|.*(?:lstm|gru|rnn)\w*_cell(?:_\d+)?|.*?_embedding)(?=/)")


@dataclass(eq=False)
class _Group:
    name: str
    raw: bool = False
    steps: list[Step] = field(default_factory=list)
    variables: dict[str, None] = field(default_factory=dict)


class Layers:
    """Finds layers in parts of one flow."""

    def __init__(self, flow: Flow) -> None:
        self._flow, self._costs = flow, Costs(flow)
        self._statistics: dict[str, list[str]] = {}
        for name in flow.variables:
            if _STATISTIC.search(name):
                self._statistics.setdefault(_parent(name), []).append(name)

    def among(self, steps: Sequence[Step], root: str = "", outputs: Sequence[str] = ()) -> tuple[Layer, ...]:
        """The layers that lead to `outputs`, and any others that have weights. Names are relative to `root`."""
        body = self._body(steps, outputs)
        owners = self._group(body, root)
        exits = {owners[name]: tensor for tensor in outputs if (name := producer(tensor)) in owners}
        for step in body:
            for tensor in step.sources:
                if (group := owners.get(producer(tensor))) and group is not owners[step.name]:
                    exits[group] = tensor
        return tuple(self._layers(owners, exits, root))

    def _body(self, steps: Sequence[Step], outputs: Sequence[str]) -> list[Step]:
        """Leaves out the loss and metrics, and further copies of the model, as for evaluation or another device."""
        part = Flow({step.name: step for step in steps})
        body: set[str] = set()
        covered = {name for step in ancestors(part, outputs, body) for name in step.variables} | self._flow.statistics
        ends = set()
        for step in steps:
            if not covered.issuperset(step.variables) and output_shape(step.node) != ():
                covered.update(name for new in ancestors(part, [step.name], body) for name in new.variables)
                ends.add(step.name)
        ends -= {producer(tensor) for name in body for tensor in part.steps[name].sources}
        for step in steps if ends else ():
            follows = len(step.sources) == 1 and step.sources[0] in ends
            if follows and step.op in ops.ACTIVATIONS and _parent(step.name) == _parent(step.sources[0]):
                body.add(step.name)
                ends.remove(step.sources[0])
        return [step for step in steps if step.name in body]

    def _group(self, body: Sequence[Step], root: str) -> dict[str, _Group]:
        users = [step for step in body if step.variables]
        at_most(len(users), MAX_LAYERS, "layers")
        objects, by_scope = _layer_objects(users, root)
        with_weights = {scope for step in users for scope in _scopes(step.name)}
        plumbing: dict[str, _Group] = {}
        owners: dict[str, _Group] = {}
        for step in body:
            before = next((owners[name] for name in map(producer, step.sources) if name in owners), None)
            group = objects.get(step.name) or _continued(step, before)
            if group is None and step.variables:
                group = _Group(step.variables[0], raw=True)
            if group is None:
                scopes = _scopes(step.name)
                group = next((by_scope[scope] for scope in reversed(scopes) if scope in by_scope), None)
                if group is None or (before and before.name.startswith(group.name + "/")):
                    name = next((s for s in scopes if s not in with_weights and len(s) > len(root)), step.name)
                    group = plumbing.setdefault(name, _Group(name))
            group.steps.append(step)
            group.variables.update(dict.fromkeys(step.variables))
            owners[step.name] = group
        return owners

    def _layers(self, owners: dict[str, _Group], exits: dict[_Group, str], root: str) -> Iterator[Layer]:
        places: dict[_Group, tuple[int, ...]] = {}
        count = 0
        for group in reversed(dict.fromkeys(reversed(owners.values()))):  # In the order in which they end.
            feeders = [owners.get(producer(tensor)) for step in group.steps for tensor in step.sources]
            fed = {place for one in feeders for place in (places.get(one, ()) if one else (OUTSIDE,))}
            inputs = tuple(sorted(fed))
            tensor = exits.get(group, group.steps[-1].name)
            layers = list(self._described(group, root, self._shape(tensor), inputs))
            places[group] = tuple(range(count, count + len(layers))) or inputs
            count += len(layers)
            yield from layers

    def _described(self, group: _Group, root: str, shape: Shape | None, inputs: tuple[int, ...]) -> Iterator[Layer]:
        scopes = [group.name, *map(_parent, group.variables)]
        statistics = [name for scope in dict.fromkeys(scopes) for name in self._statistics.get(scope, ())]
        normalizes = not group.raw or any("batchnorm" in (step.name + step.op).lower() for step in group.steps)
        names = list(dict.fromkeys([*group.variables, *(statistics if normalizes else ())]))
        if not names:
            costs = self._costs.of(group.steps)
            kind = ops.weightless_kind(group.name, group.steps, len(inputs))
            if kind := kind or (None if costs == () else ops.Kind("MatMul" if costs else None)):
                yield Layer(_relative(group.name, root), *kind, output_shape=shape, inputs=inputs, costs=costs)
            return
        if any("PartitionedCall" in step.op for step in group.steps) and len(set(map(_parent, names))) > 1:
            # A whole function in one op: its variables' scopes are all that shows of its layers.
            for scope in dict.fromkeys(map(_parent, names)):
                yield self._weighted(scope or "model", [], [n for n in names if _parent(n) == scope], None, None)
            return
        name = group.name
        if group.raw:
            shared = common_start([name.split("/")[:-1] for name in group.variables])
            name = "/".join(shared) if len("/".join(shared)) > len(root) else name
        yield self._weighted(_relative(name, root), group.steps, names, shape, inputs)

    def _weighted(
        self, name: str, steps: list[Step], variables: list[str], shape: Shape | None, inputs: tuple[int, ...] | None
    ) -> Layer:
        weights = tuple(filter(None, (variable_weight(self._flow.variables[variable]) for variable in variables)))
        return Layer(
            name,
            *ops.weighted_kind(name, steps, weights),
            output_shape=shape,
            weights=weights if len(weights) == len(variables) else None,
            dtype=weights[0].dtype if weights else None,
            inputs=inputs,
            key=variables[0],
            costs=self._costs.of(steps) if steps else None,
        )

    def _shape(self, tensor: str) -> Shape | None:
        name, _, port = tensor.partition(":")
        if "/while/" in name and "Exit" not in name:  # That is the shape of one turn of the loop.
            return None
        return output_shape(self._flow.steps[name].node, int(port or 0))


def _layer_objects(users: Sequence[Step], root: str) -> tuple[dict[str, _Group], dict[str, _Group]]:
    """The groups that layer objects left, by the name of each step that uses their variables and by scope of ops."""
    paths = {name: _PARTITION.sub("", name) for step in users for name in step.variables}
    improvised = {_parent(path) for path in paths.values() if not _WELL_KNOWN.fullmatch(path.rpartition("/")[2])}
    groups: dict[tuple[str, str], _Group] = {}
    by_step, by_scope = {}, {}
    for step in users:
        path = paths[step.variables[0]]
        whole = _WHOLE.match(path, len(root) if path.startswith(root) else 0)
        scope = path[: whole.end()] if whole else _parent(path)
        if not whole and (scope in improvised or scope in (root, "")):
            continue
        stem = _COPY_NUMBER.sub("", scope.rpartition("/")[2])
        calls = [s for s in _scopes(step.name) if _COPY_NUMBER.sub("", s.rpartition("/")[2]) == stem]
        call = next((s for s in calls if s.count("/") >= scope.count("/")), calls[-1] if calls else scope)
        group = groups.setdefault((scope, "" if whole else call), _Group(scope))
        by_step[step.name] = by_scope[call] = group
        by_scope.setdefault(scope, group)
        if "/while/" in step.name:
            by_scope[step.name.partition("/while/")[0]] = group
    return by_step, by_scope


def _continued(step: Step, before: _Group | None) -> _Group | None:
    """The layer of raw ops that the step is the bias or the activation of."""
    if before is None or not before.raw or step.sources != [before.steps[-1].name]:
        return None
    if before.steps[-1].op in ops.ACTIVATIONS or KERNEL_OPS.fullmatch(step.op):
        return None
    is_bias = bool(step.variables) and step.op in ops.ADDITIONS
    ends_product = step.op in ops.REARRANGEMENTS and _COMPOUND_PRODUCT.search(step.name)
    return before if is_bias or ends_product or step.op in ops.ACTIVATIONS else None


def _parent(name: str) -> str:
    return name.rpartition("/")[0]


def _scopes(name: str) -> list[str]:
    """`a` and `a/b` for `a/b/c`."""
    at_most(name.count("/"), MAX_DEPTH, "levels of nesting")
    scopes = []
    end = name.find("/")
    while end > 0:
        scopes.append(name[:end])
        end = name.find("/", end + 1)
    return scopes


def _relative(name: str, root: str) -> str:
    return name.removeprefix(root + "/")
