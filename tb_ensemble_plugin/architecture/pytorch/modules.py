"""Puts the calls of a trace back into their modules, and the modules into members."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from tb_ensemble_plugin.architecture.counting import counted
from tb_ensemble_plugin.architecture.members import Split, branch_name, common_start, has_weights, split, subset
from tb_ensemble_plugin.architecture.model import OUTSIDE, Ensemble, Layer, Member
from tb_ensemble_plugin.architecture.pytorch.calls import dotted, layers_of, module_parts
from tb_ensemble_plugin.architecture.pytorch.trace import Path, values
from tb_ensemble_plugin.architecture.tensorflow.nodes import Node

_LISTS = ("ModuleList", "ModuleDict")
_TRACE = "A trace shows only the modules that ran. It has no data types, so bytes are unknown."
_UNKNOWN = (
    "The trace does not determine the weights of: {}. It hides an embedding's rows, the kernel of a strided or "
    "same-padded convolution, and whether a bare tensor is a parameter."
)


def read(nodes: Sequence[Node], names: Sequence[str]) -> Ensemble | None:
    layers, homes = layers_of(values(nodes, names))
    if not layers:
        return None
    model = _Model(layers, homes)
    found = split(layers, model.are_listed)
    returns_several = layers[-1].type == "outputs"
    if found and returns_several and found.joint[-1] == len(layers) - 1 and not model.are_listed(found.branches):
        found = split(layers[:-1], model.are_listed)  # Several outputs are heads of one model.
    if found:
        ensemble = model.ensemble(found)
    else:
        name = next((name.partition("/")[0] for name in names if not name.startswith(("input/", "output/"))), "model")
        ensemble = Ensemble(".", "pytorch", (Member(name, model.tree(range(len(layers) - returns_several), ())),))
    kinds = dict.fromkeys(layer.type or layer.name for layer in layers if layer.weights is None)
    notes = [_UNKNOWN.format(", ".join([*kinds][:10]))] if kinds else []
    return counted(replace(ensemble, notes=(*notes, _TRACE)))


class _Model:
    def __init__(self, layers: Sequence[Layer], homes: Sequence[Path]) -> None:
        self._layers, self._homes = layers, homes

    def are_listed(self, branches: list[list[int]]) -> bool:
        """Whether the branches are different items of one ModuleList or ModuleDict."""
        roots = [root for root in self._roots(branches) if len(root) > 1 and module_parts(root[-2])[0] in _LISTS]
        return len(set(roots)) == len(branches) and len({root[:-1] for root in roots}) == 1

    def ensemble(self, found: Split) -> Ensemble:
        kinds = [self._layers[place].type for place in (found.joint[-1], *found.head[:1])]
        if kinds in (["stack", "mean"], ["stack", "sum"]):
            found = replace(found, joint=[*found.joint, found.head[0]], head=found.head[1:])
        members = []
        joint = set(found.joint)
        roots = self._roots(found.branches)
        for branch, root in zip(found.branches, roots, strict=True):
            inside = [place for place in branch if self._path(place)[: len(root)] == root]
            own = [place for place in branch if place <= inside[-1]]
            joint.update(branch[len(own) :])  # Such as the product with a mixture weight.
            layers = self.tree(own, root)
            is_its_own = sum(other[: len(root)] == root for other in roots) == 1
            members.append(Member(dotted(root) if is_its_own else branch_name(layers), layers))
        if len({member.name for member in members}) < len(members):
            ends = ([place for place in branch if has_weights(self._layers[place])][-1] for branch in found.branches)
            members = [replace(one, name=dotted(self._path(end))) for one, end in zip(members, ends, strict=True)]
        trunk, between = self.tree(found.trunk, ()), self.tree(sorted(joint), ())
        return Ensemble(
            ".",
            "pytorch",
            tuple(members),
            combiner=self._layers[found.joint[-1]].type,
            layers=trunk + between + self.tree([p for p in found.head if self._layers[p].type != "outputs"], ()),
            trunk_end=len(trunk),
            head_start=len(trunk) + len(between),
        )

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
            shape = None if kind in _LISTS else self._layers[inside[-1]].output_shape
            keys = [layer.key for layer in inner if layer.key]
            key = f"{kind}({', '.join(keys)})" if keys else None
            layers.append(Layer(name, kind, output_shape=shape, layers=inner, inputs=inputs, key=key))
        return subset(layers, range(len(layers)))

    @staticmethod
    def _modules(places: list[int], homes: dict[int, Path], depth: int) -> Iterator[tuple[str | None, list[int]]]:
        for part, run in groupby(places, lambda place: homes[place][depth] if len(homes[place]) > depth else None):
            inside = list(run)
            yield from [(None, [place]) for place in inside] if part is None else [(part, inside)]

    def _path(self, place: int) -> Path:
        layer = self._layers[place]
        is_op = layer.name == layer.type
        return self._homes[place] if is_op else (*self._homes[place], f"{layer.type}[{layer.name}]")

    def _roots(self, branches: list[list[int]]) -> list[Path]:
        """For each branch, the innermost module that holds all the weights that only it has."""
        uses = Counter(key for branch in branches for key in {self._layers[place].key for place in branch})
        roots = []
        for branch in branches:
            weighted = [place for place in branch if has_weights(self._layers[place])]
            own = [place for place in weighted if uses[self._layers[place].key] == 1] or weighted or branch
            roots.append(common_start([self._path(place) for place in own]))
        return _widened(roots)


def _widened(roots: list[Path]) -> list[Path]:
    """Each root cut to the outermost module that holds no other root, and is not a list."""
    holders = Counter(root[:length] for root in roots for length in range(len(root) + 1))

    def widest(root: Path) -> Path:
        fitting = (root[:n] for n in range(1, len(root) + 1) if module_parts(root[n - 1])[0] not in _LISTS)
        return next((path for path in fitting if holders[path] == 1), root)

    return [widest(root) for root in roots]
