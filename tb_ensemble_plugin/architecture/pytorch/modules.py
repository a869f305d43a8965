"""Puts the calls of a trace back into their modules, and the modules into members."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from tb_ensemble_plugin.architecture.counting import as_lower_bound, counted
from tb_ensemble_plugin.architecture.members import Split, branch_name, common_start, has_weights, split, split_around
from tb_ensemble_plugin.architecture.model import OUTSIDE, Ensemble, Layer, Member
from tb_ensemble_plugin.architecture.pytorch.calls import LISTS, dotted, layers_of, module_parts
from tb_ensemble_plugin.architecture.pytorch.skipped import lists_with_skipped_items
from tb_ensemble_plugin.architecture.pytorch.trace import Path, values
from tb_ensemble_plugin.architecture.tensorflow.nodes import Node
from tb_ensemble_plugin.patterns import regex

_LISTS_TRIED = 8
_STACKED_AND_REDUCED = regex(r"(stack|copy)( mul)? (mean|sum)\b|stack (einsum|bmm|matmul)")
_PRODUCTS = ("mul", "einsum", "bmm", "matmul")
_SKIPPED = (
    "The example did not reach every item of {}, or a router chose among them, so the model may have more. "
    "Save a checkpoint in the run's folder to see them all."
)
_TRACE = "A trace shows only the modules that ran. It has no data types, so bytes are unknown."
_UNKNOWN = (
    "The trace does not determine the weights of: {}. It hides an embedding's rows, the kernel of a strided or "
    "same-padded convolution, and whether a bare tensor is a parameter. A checkpoint in the run's folder gives them."
)


def read(nodes: Sequence[Node], names: Sequence[str]) -> Ensemble | None:
    traced = values(nodes, names)
    layers, homes = layers_of(traced)
    if not layers:
        return None
    name = next((name.partition("/")[0] for name in names if not name.startswith(("input/", "output/"))), "model")
    ensemble = ensemble_of(layers, homes, name)
    kinds = dict.fromkeys(layer.type or layer.name for layer in layers if layer.weights is None)
    notes = [_UNKNOWN.format(", ".join([*kinds][:10]))] if kinds else []
    skipped = [_SKIPPED.format(name) for name in lists_with_skipped_items(traced)[:1]]
    ensemble = counted(replace(ensemble, notes=(*notes, *skipped, _TRACE)))
    return as_lower_bound(ensemble) if skipped else ensemble


def ensemble_of(layers: Sequence[Layer], homes: Sequence[Path], name: str) -> Ensemble:
    """Not yet counted. `homes` has the path of the module that each layer is in."""
    model = _Model(layers, homes)
    if found := model.split():
        return model.ensemble(found)
    returns_several = layers[-1].type == "outputs"
    return Ensemble(".", "pytorch", (Member(name, model.tree(range(len(layers) - returns_several), ())),))


class _Model:
    def __init__(self, layers: Sequence[Layer], homes: Sequence[Path]) -> None:
        self._layers, self._homes = layers, homes

    def split(self) -> Split | None:
        layers, depths = self._layers, [len(home) for home in self._homes]
        found = split(layers, self._are_models, depths)
        if layers[-1].type == "outputs" and not (found and self._are_listed(found)):
            found = split(layers[:-1], self._are_models, depths)  # Several outputs are heads of one model.
        # One merge does not see all of an item that gives several results, or is called several times.
        for items in self._lists()[:_LISTS_TRIED]:
            if found and not self._tears(found, items):
                continue
            if (around := split_around(layers, items)) and self._are_listed(around):
                return around
        return found

    def _lists(self) -> list[list[list[int]]]:
        """For each list with several items that have weights, the layers of each. The outermost come first."""
        lists: dict[Path, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
        for place in range(len(self._layers)):
            path = self._path(place)
            for length in range(1, len(path)):
                if module_parts(path[length - 1])[0] in LISTS:
                    lists[path[:length]][path[length]].append(place)
        outermost_first = (lists[path].values() for path in sorted(lists, key=len))
        weighted = ([item for item in items if self._weighted(item)] for items in outermost_first)
        return [items for items in weighted if len(items) > 1]

    def _tears(self, found: Split, items: list[list[int]]) -> bool:
        """Whether some item's weights are partly in a branch, and partly elsewhere."""
        branches = [set(branch) for branch in found.branches]
        weighted = [set(self._weighted(item)) for item in items]
        return any(item & branch and item - branch for item in weighted for branch in branches)

    def _are_models(self, found: Split) -> bool:
        """Whether the branches are listed, or are nested modules that read the model's input."""
        roots = self._roots(found.branches)
        nested = all(root and any(home[: len(root)] == root for home in self._homes) for root in roots)
        siblings = len(set(roots)) == len(roots) and len({root[:-1] for root in roots}) == 1
        may_be_residual = self._layers[found.joint[-1]].type == "add"
        return (nested and siblings and not may_be_residual and not self._weighted(found.trunk)) or self._are_listed(
            found
        )

    def _are_listed(self, found: Split) -> bool:
        """Whether the branches are different items of one ModuleList or ModuleDict, other than in a repeated or
        residual block, such as the heads of an attention layer."""
        roots = [root for root in self._roots(found.branches) if len(root) > 1 and module_parts(root[-2])[0] in LISTS]
        if len(set(roots)) < len(found.branches) or len({root[:-1] for root in roots}) > 1:
            return False
        if len(roots[0]) == 2:
            return True
        holder, trunk = roots[0][:-1], set(found.trunk)
        repeated = any(holder[-1] in home and home[: len(holder)] != holder for home in self._homes)
        sums = (self._layers[place] for place in found.head if self._layers[place].type == "add")
        return not repeated and not any(trunk.intersection(layer.inputs or ()) for layer in sums)

    def ensemble(self, found: Split) -> Ensemble:
        found = self._with_its_reduction(found)
        members = []
        joint, head = set(found.joint), {place for place in found.head if self._layers[place].type != "outputs"}
        roots = self._roots(found.branches)
        for branch, root in zip(found.branches, roots, strict=True):
            inside = [place for place in branch if self._path(place)[: len(root)] == root]
            own = [place for place in branch if place <= inside[-1]]
            joint.update(branch[len(own) :])  # Such as the product with a mixture weight.
            is_its_own = sum(other[: len(root)] == root for other in roots) == 1
            further_results = {place for place in head if is_its_own and self._path(place)[: len(root)] == root}
            head -= further_results
            layers = self.tree(sorted(further_results.union(own)), root)
            members.append(Member(dotted(root) if is_its_own else branch_name(layers), layers))
        if len({member.name for member in members}) < len(members):
            ends = (self._weighted(branch)[-1] for branch in found.branches)
            members = [replace(one, name=dotted(self._path(end))) for one, end in zip(members, ends, strict=True)]
        trunk, between = self.tree(found.trunk, ()), self.tree(sorted(joint), ())
        return Ensemble(
            ".",
            "pytorch",
            tuple(members),
            combiner="gate" if self._is_gated(found) else self._layers[found.joint[-1]].type,
            layers=trunk + between + self.tree(sorted(head), ()),
            trunk_end=len(trunk),
            head_start=len(trunk) + len(between),
        )

    def _with_its_reduction(self, found: Split) -> Split:
        """A stack only lines the results up. What combines them is the mean after it, or the product with a gate."""
        layers, chain = self._layers, [found.joint[-1]]
        for place in found.head:
            if len(chain) < 3 and chain[-1] in (layers[place].inputs or ()):
                chain.append(place)
        reduced = _STACKED_AND_REDUCED.match(" ".join(layers[place].type or "" for place in chain))
        if reduced is None:
            return found
        moved = {chain[reduced[0].count(" ")]}
        for place in reversed(found.head):
            moved.update((layers[place].inputs or ()) if place in moved else ())
        joint = [*found.joint, *(place for place in found.head if place in moved)]
        return replace(found, joint=joint, head=[place for place in found.head if place not in moved])

    def _is_gated(self, found: Split) -> bool:
        """Whether a network that is no member scales the members' results."""
        layers = self._layers
        members = {place for branch in found.branches for place in self._weighted(branch)}
        gates: set[int] = set()
        results: set[int] = set()
        for place in range(found.joint[-1] + 1):
            layer, sources = layers[place], set(layers[place].inputs or ())
            if layer.type in _PRODUCTS and sources & results and sources & gates and place not in members:
                return True
            if place in members or sources & results:
                results.add(place)
            elif sources & gates or layer.type == "softmax" or (place in found.joint and _is_network(layer)):
                gates.add(place)
        return False

    def tree(self, places: Sequence[int], root: Path) -> tuple[Layer, ...]:
        """Those layers inside the modules that they are in, below `root`."""
        homes = {place: self._homes[place] for place in places}
        below = {place: home[len(root) :] if home[: len(root)] == root else () for place, home in homes.items()}
        return self._nested(list(places), below, 0)

    def _nested(self, places: list[int], homes: dict[int, Path], depth: int) -> tuple[Layer, ...]:
        layers: list[Layer] = []
        moved: dict[int, int] = {}
        for part, inside in self._modules(places, homes, depth):
            sources = (source for place in inside for source in self._layers[place].inputs or ())
            members = set(inside)
            inputs = tuple(dict.fromkeys(moved.get(source, OUTSIDE) for source in sources if source not in members))
            moved.update(dict.fromkeys(inside, len(layers)))
            if part is None:
                layers.append(replace(self._layers[inside[0]], inputs=inputs))
                continue
            kind, name = module_parts(part)
            inner = self._nested(inside, homes, depth + 1)
            shape = None if kind in LISTS else self._layers[inside[-1]].output_shape
            keys = [layer.key for layer in inner if layer.key]
            key = f"{kind}({', '.join(keys)})" if keys else None
            layers.append(Layer(name, kind, output_shape=shape, layers=inner, inputs=inputs, key=key, costs=()))
        return tuple(layers)

    @staticmethod
    def _modules(places: list[int], homes: dict[int, Path], depth: int) -> Iterator[tuple[str | None, list[int]]]:
        for part, run in groupby(places, lambda place: homes[place][depth] if len(homes[place]) > depth else None):
            inside = list(run)
            yield from [(None, [place]) for place in inside] if part is None else [(part, inside)]

    def _path(self, place: int) -> Path:
        layer = self._layers[place]
        return self._homes[place] if _is_op(layer) else (*self._homes[place], f"{layer.type}[{layer.name}]")

    def _weighted(self, places: list[int]) -> list[int]:
        """Without an op such as the product with a mixture weight, unless ops are all that there is."""
        weighted = [place for place in places if has_weights(self._layers[place])]
        return [place for place in weighted if not _is_op(self._layers[place])] or weighted

    def _roots(self, branches: list[list[int]]) -> list[Path]:
        """For each branch, the innermost module that holds all the weights that only it has."""
        uses = Counter(key for branch in branches for key in {self._layers[place].key for place in branch})
        roots = []
        for branch in branches:
            weighted = self._weighted(branch)
            own = [place for place in weighted if uses[self._layers[place].key] == 1] or weighted or branch
            roots.append(common_start([self._path(place) for place in own]))
        return _widened(roots)


def _is_network(layer: Layer) -> bool:
    return has_weights(layer) and not _is_op(layer)


def _is_op(layer: Layer) -> bool:
    return layer.name == layer.type and layer.name.islower()


def _widened(roots: list[Path]) -> list[Path]:
    """Each root cut to the outermost module that holds no other root, and is not a list."""
    holders = Counter(root[:length] for root in roots for length in range(len(root) + 1))

    def widest(root: Path) -> Path:
        fitting = (root[:n] for n in range(1, len(root) + 1) if module_parts(root[n - 1])[0] not in LISTS)
        return next((path for path in fitting if holders[path] == 1), root)

    return [widest(root) for root in roots]
