"""Finds a model that was built again in one graph, as when a notebook's cell runs twice.

TensorFlow then numbers the new names: `net/kernel` is followed by `net_1/kernel`, and `dense` and `dense_1` by
`dense_2` and `dense_3`. The copies have no op in common.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from tb_ensemble_plugin.architecture.tensorflow.flow import Flow, Step
from tb_ensemble_plugin.architecture.tensorflow.nodes import Node, producer, variable_weight
from tb_ensemble_plugin.patterns import regex

_NUMBER = regex(r"_\d+(?=[/_]|$)")
# Keras for TensorFlow 1 numbers even the first layer of a kind.
_NAMED_BY_KERAS = regex(
    r"(dense|embedding|(separable_|depthwise_)?conv(olution)?[123]d|(cu_dnn)?(lstm|gru)|simple_rnn|bidirectional"
    r"|time_distributed|batch_normalization)(_\d+)+[/_]"
)
_UPDATE = regex(r"(Resource)?(Sparse)?Apply\w+")
_Copy = tuple[list[Step], list[str]]
"""Its steps and its variables."""


def without_copies(flow: Flow, nodes: Sequence[Node]) -> tuple[list[Step], int, bool]:
    """The steps of one copy, how many copies there are, and whether an optimizer trains any that was left out."""
    alike: defaultdict[object, list[_Copy]] = defaultdict(list)
    for steps in _unconnected_parts(flow):
        if variables := list(dict.fromkeys(name for step in steps for name in step.variables)):
            alike[tuple(_NUMBER.sub("", name) for name in variables)].append((steps, variables))
    trained = {producer(node.input[0]) for node in nodes if _UPDATE.fullmatch(node.op) and node.input}
    left_out: set[Step] = set()
    most, is_any_trained = 1, False
    for copies in (own for named_alike in alike.values() for own in _of_one_model(named_alike, flow, trained)):
        # Members that their author numbered, `net_0` and `net_1`, have a number from the first one on.
        numbers = [len(_NUMBER.findall(variables[0])) for _, variables in copies]
        is_automatic = all(count > numbers[0] for count in numbers[1:]) or _NAMED_BY_KERAS.match(copies[0][1][0])
        if len(copies) > 1 and is_automatic:
            *others, _ = sorted(copies, key=lambda copy: not trained.isdisjoint(copy[1]))
            left_out.update(step for steps, _ in others for step in steps)
            is_any_trained |= any(not trained.isdisjoint(variables) for _, variables in others)
            most = max(most, len(copies))
    return [step for step in flow.steps.values() if step not in left_out], most, is_any_trained


def _of_one_model(copies: list[_Copy], flow: Flow, trained: set[str]) -> list[list[_Copy]]:
    """A cell may have been edited between its runs. Copies of other sizes, each with an optimizer, may also be an actor
    and a critic; but then one of them is a lower bound, while a sum of copies would be none."""
    if all(not trained.isdisjoint(variables) for _, variables in copies):
        return [copies]
    by_shape: defaultdict[object, list[_Copy]] = defaultdict(list)
    for copy in copies:
        weights = (variable_weight(flow.variables[name]) for name in copy[1])
        by_shape[tuple(weight and weight.shape for weight in weights)].append(copy)
    # A size that was built twice shows that the cell was run again.
    return [copies] if len(by_shape) < len(copies) else list(by_shape.values())


def _unconnected_parts(flow: Flow) -> list[list[Step]]:
    """Steps are connected if one reads the other, or both use one variable."""
    leaders: dict[str, str] = {}

    def leader(name: str) -> str:
        while leaders.setdefault(name, name) != name:
            leaders[name] = leaders[leaders[name]]
            name = leaders[name]
        return name

    for step in flow.steps.values():
        for other in (*(name for name in map(producer, step.sources) if name in flow.steps), *step.variables):
            leaders[leader(step.name)] = leader(other)
    parts: defaultdict[str, list[Step]] = defaultdict(list)
    for step in flow.steps.values():
        parts[leader(step.name)].append(step)
    return list(parts.values())
