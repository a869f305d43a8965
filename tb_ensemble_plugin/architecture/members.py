"""Finds the members in a list of layers: the branches, each with weights of its own, that feed the last merge."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import takewhile
from operator import or_

from tb_ensemble_plugin.architecture.model import OUTSIDE, Layer, walk
from tb_ensemble_plugin.patterns import regex

# These read several tensors without combining predictions.
_NOT_A_COMBINER = regex(r"attention|transformer|lstm|gru|rnn|bidirectional|matmul|bmm|einsum", re.I)
_POOLS_PREDICTIONS = regex(r"cat|stack|average|mean|max|min", re.I)
_PRODUCT = regex(r"mul|Multiply|Dot|tf\.(math\.)?multiply(_\d+)?")
_MERGES_TRIED = 16


@dataclass(frozen=True)
class Split:
    """Places in the list of layers."""

    trunk: list[int]
    branches: list[list[int]]
    joint: list[int]
    """The layers that combine the branches, the combiner last."""
    head: list[int]


def has_weights(layer: Layer) -> bool:
    return any(inner.weights != () for inner in walk([layer]))


def inputs_of(layers: Sequence[Layer], place: int) -> tuple[int, ...]:
    inputs = layers[place].inputs
    return (place - 1,) if inputs is None else inputs


def split(
    layers: Sequence[Layer], are_models: Callable[[Split], bool], depths: Sequence[int] | None = None
) -> Split | None:
    """None for a single model. `are_models` says whether the branches were declared as models of their own.

    `depths` gives each layer's level of nesting, where nested models were flattened into the list.
    """
    graph = _Graph(layers, depths or [0] * len(layers))
    merges = [place for place in range(len(layers)) if len(graph.inputs[place]) > 1][-_MERGES_TRIED:]
    merges = [merge for merge in merges if not graph.is_gate(merge)]
    for merge in reversed(merges):
        found = graph.split_at(merge)
        if found and (
            are_models(found) or (merge == merges[-1] and not graph.is_block(found) and not graph.are_tasks(found))
        ):
            return found
    return None


def split_around(layers: Sequence[Layer], branches: list[list[int]]) -> Split | None:
    """None unless those branches run side by side, from the same weights before them, and meet again."""
    return _Graph(layers, [0] * len(layers)).split_around(branches)


def subset(layers: Sequence[Layer], places: Sequence[int]) -> tuple[Layer, ...]:
    """Those layers as a list of their own, in which a layer that is called several times stands once."""
    moved: dict[int, int] = {}
    by_key: dict[tuple[str, str], int] = {}
    kept: list[Layer] = []
    for place in places:
        layer = layers[place]
        inputs = tuple(dict.fromkeys(moved.get(source, OUTSIDE) for source in inputs_of(layers, place)))
        first = by_key.setdefault((layer.key, layer.name), len(kept)) if layer.key else len(kept)
        if first < len(kept):
            earlier = (source for source in inputs if source < first)
            both = tuple(dict.fromkeys([*(kept[first].inputs or ()), *earlier]))
            kept[first] = replace(_called_again(kept[first], layer), inputs=both, shared=has_weights(layer))
        else:
            kept.append(replace(layer, inputs=inputs))
        moved[place] = first
    return tuple(kept)


def _called_again(first: Layer, again: Layer) -> Layer:
    """Weights count once however often they are used, but each call has its cost."""
    inner, further = first.layers, list(walk([again]))
    if len(first.layers) == len(again.layers):
        inner, further = tuple(map(_called_again, first.layers, again.layers)), [again]
    is_known = all(layer.costs is not None for layer in (first, *further))
    costs = tuple(cost for layer in (first, *further) for cost in layer.costs or ())
    return replace(first, layers=inner, costs=costs if is_known else None)


def common_start(paths: Sequence[Sequence[str]]) -> tuple[str, ...]:
    return tuple(parts[0] for parts in takewhile(lambda parts: len(set(parts)) == 1, zip(*paths, strict=False)))


def branch_name(layers: Sequence[Layer]) -> str:
    """What the names of its weighted layers start with, or else the last one's name."""
    weighted = [layer for layer in layers if has_weights(layer)]
    words = common_start([re.split(r"[_./-]", layer.name) for layer in weighted])
    stem = "_".join(words)
    automatic = stem.replace("_", "") in {(layer.type or "").lower() for layer in weighted}
    return stem if stem and len(weighted) > 1 and not automatic else weighted[-1].name


class _Graph:
    """Sets of layers are bit masks, as a deep model has too many ancestors to list for each layer."""

    def __init__(self, layers: Sequence[Layer], depths: Sequence[int]) -> None:
        self._layers, self._depths = layers, depths
        self.inputs = [list(dict.fromkeys(inputs_of(layers, place))) for place in range(len(layers))]
        self._upstream: list[int] = []
        self._weights: list[int] = []
        bits: dict[str | int, int] = {}
        for place, layer in enumerate(layers):
            sources = [source for source in self.inputs[place] if source != OUTSIDE]
            holders = (inner.key or id(inner) for inner in walk([layer]) if inner.weights != ())
            own = reduce(or_, (1 << bits.setdefault(holder, len(bits)) for holder in holders), 0)
            self._upstream.append(reduce(or_, (self._upstream[source] for source in sources), 1 << place))
            self._weights.append(reduce(or_, (self._weights[source] for source in sources), own))

    def split_at(self, merge: int) -> Split | None:
        ends: list[int] = []
        waiting = self._owners(merge)[::-1]
        seen = set()
        while waiting:  # In a + b + c, the first sum is not a member.
            end = waiting.pop()
            if end not in seen:
                seen.add(end)
                earlier = self._before_adapters(end)
                inner = self._owners(earlier) if self._continues(earlier, merge) else []
                waiting += inner[::-1]
                ends += [] if inner else [end]
        if len(ends) < 2:
            return None
        masks = [self._upstream[end] for end in ends]
        common, any_branch = reduce(int.__and__, masks), reduce(or_, masks)
        everything = (1 << len(self._layers)) - 1
        # A gating network comes before every branch's end too, but no member's weights read it.
        weighted = (place for place in _places(any_branch & ~common) if has_weights(self._layers[place]))
        trunk = common & reduce(or_, (self._upstream[place] for place in weighted), 0)
        return Split(
            trunk=list(_places(trunk)),
            branches=[list(_places(mask & ~common)) for mask in masks],
            joint=list(_places(self._upstream[merge] & ~any_branch | common & ~trunk)),
            head=list(_places(everything & ~self._upstream[merge])),
        )

    def split_around(self, branches: list[list[int]]) -> Split | None:
        masks = [sum(1 << place for place in branch) for branch in branches]
        inside = reduce(or_, masks)
        before = [
            reduce(or_, (self._upstream[place] for place in branch)) & ~mask
            for branch, mask in zip(branches, masks, strict=True)
        ]
        weighted = sum(1 << place for place, layer in enumerate(self._layers) if has_weights(layer))
        meetings = (place for place, reached in enumerate(self._upstream) if all(reached & mask for mask in masks))
        merge = next(meetings, None)
        if merge is None or any(mask & inside for mask in before) or len({mask & weighted for mask in before}) > 1:
            return None
        trunk = reduce(or_, before)
        joint = self._upstream[merge] & ~inside & ~trunk
        head = (1 << len(self._layers)) - 1 & ~(trunk | inside | joint)
        return Split(list(_places(trunk)), branches, list(_places(joint)), list(_places(head)))

    def is_gate(self, merge: int) -> bool:
        """Whether it multiplies members that are already merged by a gating network's output, which is no member."""
        merged = (self._before_adapters(source) for source in self._owners(merge))
        return self._is_product(merge) and any(self._owners(one) and not self._is_product(one) for one in merged)

    def is_block(self, found: Split) -> bool:
        """Whether the merge is inside one network: a residual with a projection, the last of repeated blocks, or a
        pair of layers such as a variational autoencoder's mean and variance."""
        if not any(has_weights(self._layers[place]) for place in found.head):
            return False
        kind = (self._layers[found.joint[-1]].type or "").lower()
        earlier = [place for place in found.trunk if len(self.inputs[place]) > 1]
        repeated = any((self._layers[place].type or "").lower() == kind for place in earlier)
        feature_maps = len(self._layers[found.joint[-1]].output_shape or ()) > 2
        depths = sorted(sum(_has_kernel(self._layers[place]) for place in branch) for branch in found.branches)
        projection = kind == "add" and len(depths) == 2 and depths[0] <= 1 and (depths[1] > 1 or feature_maps)
        in_the_middle = any(has_weights(self._layers[place]) for place in found.trunk)
        pair = depths == [1, 1] and in_the_middle and not _POOLS_PREDICTIONS.search(self._kind(found.joint[-1]))
        return projection or pair or (repeated and (feature_maps or kind == "add"))

    def are_tasks(self, found: Split) -> bool:
        """Whether the branches are heads on one trunk that predict different things, such as boxes and keypoints.
        They are then only laid side by side, and nothing is learned from them together."""
        merge = found.joint[-1]
        shapes = {self._layers[source].output_shape for source in self._owners(merge)} - {None}
        has_trunk, has_head = (any(has_weights(self._layers[at]) for at in part) for part in (found.trunk, found.head))
        return "cat" in self._kind(merge).lower() and len(shapes) > 1 and has_trunk and not has_head

    def _continues(self, earlier: int, merge: int) -> bool:
        """Whether two merges are one. A nested model's own merge is not, nor is a product with a gate."""
        gated = self._is_product(earlier) and not self._is_product(merge)
        return not gated and self._depths[earlier] <= self._depths[merge]

    def _is_product(self, place: int) -> bool:
        return bool(_PRODUCT.fullmatch(self._kind(place)))

    def _kind(self, place: int) -> str:
        layer = self._layers[place]
        return layer.name if layer.type == "TFOpLambda" else layer.type or ""

    def _owners(self, merge: int) -> list[int]:
        """Its inputs that have weights which no other input has, if there are several."""
        sources = [source for source in self.inputs[merge] if source != OUTSIDE]
        if len(sources) < 2 or _NOT_A_COMBINER.search(self._layers[merge].type or ""):
            return []
        once = twice = 0
        for source in sources:
            once, twice = once | self._weights[source], twice | once & self._weights[source]
        owners = [source for source in sources if self._weights[source] & ~twice]
        return owners if len(owners) > 1 else []

    def _before_adapters(self, place: int) -> int:
        while len(self.inputs[place]) == 1 and self.inputs[place] != [OUTSIDE] and not has_weights(self._layers[place]):
            place = self.inputs[place][0]
        return place


def _has_kernel(layer: Layer) -> bool:
    return any(
        inner.weights is None or any(len(weight.shape) > 1 for weight in inner.weights) for inner in walk([layer])
    )


def _places(mask: int) -> Iterator[int]:
    return (found.start() for found in re.finditer("1", f"{mask:b}"[::-1]))
