"""Completes the model that a graph or a config describes with the weights of a checkpoint."""

from __future__ import annotations

import json
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace

from tb_ensemble_plugin.architecture.checkpoints.contents import Contents, Path, natural
from tb_ensemble_plugin.architecture.checkpoints.members import ensemble_of
from tb_ensemble_plugin.architecture.checkpoints.names import snake_case
from tb_ensemble_plugin.architecture.checkpoints.tree import parts_of, tree_of
from tb_ensemble_plugin.architecture.counting import as_lower_bound, counted
from tb_ensemble_plugin.architecture.model import Cost, Ensemble, Layer, Member, Weight, walk

_UNTRACED = "Some modules did not run when the graph was traced. The checkpoint gives their weights, but no wiring."


def with_trace(traced: Ensemble, contents: Contents) -> Ensemble | None:
    """None if the checkpoint is of another model. A traced layer's key lists the names of its parameters."""
    leaves = [layer for layer in walk(traced.all_layers()) if layer.key and not layer.layers]
    aligned = _aligned(contents, {name for layer in leaves for name in _parameters(layer)})
    if aligned is None:
        return None
    known = [(tuple(one.key.split(".")), one.shape) for layer in leaves for one in layer.weights or ()]
    weights = aligned.weights
    if any(path not in weights and path not in aligned.uncounted for path, _ in known):
        return None
    if any(path in weights and weights[path].shape != shape for path, shape in known):
        return None
    used: set[str] = set()

    def completed(layer: Layer) -> Layer:
        if layer.layers or not layer.key:
            return layer
        own = tuple(weights[path] for path in _parameters(layer) if path in weights)
        used.update(weight.key for weight in own)
        frozen = bool(own) and all(weight.trainable is False for weight in own)
        kernels = sum(weight.size for weight in own if len(weight.shape) > 1)
        costs = layer.costs and tuple(
            Cost(cost.key, cost.multiply_adds * kernels) if cost.awaits_kernel and kernels else cost
            for cost in layer.costs
        )
        return replace(layer, weights=own, dtype=own[0].dtype if own else None, frozen=frozen, costs=costs)

    merged = _mapped(replace(traced, notes=contents.notes), completed)
    rest = {path: weight for path, weight in weights.items() if weight.key not in used}
    if rest:
        saved = ensemble_of(Contents(weights, _described(leaves), is_ordered=contents.is_ordered))
        if len(traced.members) == 1 < len(saved.members):  # The example reached just one expert.
            merged = replace(saved, source=traced.source, notes=(*contents.notes, _UNTRACED))
        else:
            merged = _with_untraced(merged, rest)
    return as_lower_bound(counted(merged)) if contents.is_part or contents.uncounted else counted(merged)


def _parameters(layer: Layer) -> list[Path]:
    return [tuple(name.split(".")) for name in (layer.key or "").split(" ")]


def _aligned(contents: Contents, names: set[Path]) -> Contents | None:
    """The weights under the trace's names. One of the two may be of a wrapper, such as a LightningModule."""

    def prefixes(paths: Iterable[Path]) -> list[Path]:
        return [prefix for prefix, _ in Counter(path[:n] for path in paths for n in range(3)).most_common(6)]

    def under(cut: Path, added: Path) -> Contents:
        return contents.moved(lambda path: (*added, *path[len(cut) :]) if path[: len(cut)] == cut else path)

    pairs = ((cut, added) for cut in prefixes(contents.weights) for added in prefixes(sorted(names)))
    options = (under(cut, added) for cut, added in pairs if not (cut and added))
    best = max(options, key=lambda option: len(names & option.weights.keys()), default=contents)
    return best if len(best.weights) == len(contents.weights) and names & best.weights.keys() else None


def _described(leaves: Iterable[Layer]) -> dict[Path, Layer]:
    return {_parameters(one)[0][:-1]: replace(one, key=None) for one in leaves if one.name != one.type}


def _with_untraced(merged: Ensemble, rest: dict[Path, Weight]) -> Ensemble:
    """Each weight that the trace lacks goes to its member, to a new member beside it, or to the ensemble."""
    members = {member.name: member for member in merged.members}
    lists = {name.rpartition(".")[0] for name in members if "." in name} if len(members) > 1 else set()
    extra: defaultdict[str | None, dict[Path, Weight]] = defaultdict(dict)
    for path, weight in rest.items():
        starts = [".".join(path[:length]) for length in range(1, len(path))]
        owner = next((one for one in starts if one in members or one.rpartition(".")[0] in lists), None)
        if len(merged.members) == 1:
            extra[merged.members[0].name][path] = weight
        else:
            extra[owner][path[owner.count(".") + 1 :] if owner else path] = weight
    layers = {owner: _at_no_cost(parts_of(tree_of(Contents(weights)))) for owner, weights in extra.items()}
    for name in filter(None, layers):
        member = members.get(name, Member(name, feeds_combiner=False))
        members[name] = replace(member, layers=member.layers + layers[name])
    listed = list(members.values())
    if len(listed) > len(merged.members):
        listed.sort(key=lambda member: natural(member.name))
    own = merged.layers + layers.get(None, ())
    return replace(merged, members=tuple(listed), layers=own, notes=(*merged.notes, _UNTRACED))


def _at_no_cost(layers: Iterable[Layer]) -> tuple[Layer, ...]:
    """What the example did not reach added nothing to its cost."""
    return tuple(replace(layer, costs=(), layers=_at_no_cost(layer.layers)) for layer in layers)


def with_config(described: Ensemble, contents: Contents) -> Ensemble | None:
    """Fills in the layers whose weights a Keras config does not give. None unless the totals then agree."""
    by_first: defaultdict[str, list[Path]] = defaultdict(list)
    for path in contents.weights:
        by_first[path[0]].append(path)

    def completed(layer: Layer) -> Layer:
        if layer.weights is not None:
            return layer
        names = [json.loads(name) for name in re.findall(r'"(?:[^"\\]|\\.)*"', layer.key or "")]
        # Keras 2 logs a custom layer with no `get_config` by its class, and saves it under its automatic name.
        if names[-1] == layer.type:
            automatic = re.compile(rf"{re.escape(snake_case(names[-1]))}(_\d+)?")
            inside = (path for path in contents.weights if _leads_through(path, names[:-1]))
            names[-1] = next((name for path in inside for name in path if automatic.fullmatch(name)), names[-1])
        own = {path[path.index(names[-1]) + 1 :]: path for path in by_first[names[0]] if _leads_through(path, names)}
        saved = tree_of(Contents({name: contents.weights[path] for name, path in own.items()}))
        return replace(layer, weights=saved.weights, dtype=saved.dtype, layers=saved.layers)

    merged = counted(_mapped(replace(described, notes=()), completed))
    return merged if merged.params == sum(weight.size for weight in contents.weights.values()) else None


def _leads_through(path: Path, names: list[str]) -> bool:
    remaining = iter(path[:-1])
    return all(name in remaining for name in names)


def _mapped(ensemble: Ensemble, change: Callable[[Layer], Layer]) -> Ensemble:
    def changed(layers: Iterable[Layer]) -> tuple[Layer, ...]:
        return tuple(change(replace(layer, layers=changed(layer.layers))) for layer in layers)

    members = tuple(replace(member, layers=changed(member.layers)) for member in ensemble.members)
    return replace(ensemble, members=members, layers=changed(ensemble.layers))
