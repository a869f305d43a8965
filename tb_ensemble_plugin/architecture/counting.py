"""Totals. Every source lists weights and leaves the adding up to this file, so a shared weight counts once."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TypedDict

from tb_ensemble_plugin.architecture.model import Ensemble, Layer, Weight, walk

_FEATURES_SHOWN = 10


def distinct_weights(layers: Iterable[Layer]) -> dict[str, Weight]:
    return {weight.key: weight for layer in walk(layers) for weight in layer.weights or ()}


def total(layers: Sequence[Layer]) -> tuple[int | None, bool]:
    """The number of parameters, and whether it is only a lower bound. None if no share of it is known, and for
    trees, which have none."""
    known = sum(weight.size for weight in distinct_weights(layers).values())
    lacking = any(layer.weights is None for layer in walk(layers))
    if not known and (lacking or any(layer.grown for layer in walk(layers))):
        return None, False
    return known, lacking


class Work(TypedDict):
    multiply_adds: int | None
    trees: int | None
    leaves: int | None


def work_of(layers: Sequence[Layer]) -> Work:
    """What else a model costs. Multiply-adds are known only if every layer's are."""
    every = list(walk(layers))
    grown = [layer.grown for layer in every if layer.grown]
    is_known = all(one.costs is not None and not any(cost.awaits_kernel for cost in one.costs) for one in every)
    costs = {cost.key: cost.multiply_adds for one in every if is_known for cost in one.costs or ()}
    return Work(
        multiply_adds=sum(costs.values()) if is_known and layers else None,
        trees=sum(one.count for one in grown) if grown else None,
        leaves=sum(one.leaves for one in grown) if grown else None,
    )


def most_used(layers: Sequence[Layer]) -> list[tuple[str, float]]:
    """The features that their trees split on most, each with its share of the splits."""
    splits: Counter[str] = Counter()
    for layer in walk(layers):
        splits.update(dict(layer.grown.splits if layer.grown else ()))
    whole = splits.total()
    return [(name, count / whole) for name, count in splits.most_common(_FEATURES_SHOWN)]


def counted(ensemble: Ensemble) -> Ensemble:
    """The ensemble with every count and `shared` mark filled in. A member with no layers is of unknown size."""
    everything = ensemble.all_layers()
    uses = Counter(weight.key for layer in walk(everything) for weight in layer.weights or ())
    appearances = Counter(layer.key for layer in walk(everything) if layer.key)

    def count(layer: Layer) -> Layer:
        params, at_least = total([layer])
        tied = any(uses[weight.key] > 1 for weight in layer.weights or ())
        repeated = layer.key is not None and appearances[layer.key] > 1
        inner = tuple(map(count, layer.layers))
        shared = layer.shared or tied or repeated
        return replace(layer, params=params, at_least=at_least, shared=shared, layers=inner, **work_of([layer]))

    members = []
    for member in ensemble.members:
        params, at_least = total(member.layers) if member.layers else (None, False)
        layers = tuple(map(count, member.layers))
        members.append(replace(member, layers=layers, params=params, at_least=at_least, **work_of(layers)))
    if not members or not all(member.layers for member in members):
        everything.append(Layer("", None, weights=None))
    params, at_least = total(everything)
    weights = distinct_weights(everything).values()
    has_trees = any(layer.grown for layer in walk(everything))
    is_known = params is not None and not at_least and all(weight.trainable is not None for weight in weights)
    return replace(
        ensemble,
        members=tuple(members),
        layers=tuple(map(count, ensemble.layers)),
        params=params,
        at_least=at_least,
        bytes=None if params is None or has_trees else _bytes(weights),
        trainable_params=sum(weight.size for weight in weights if weight.trainable) if is_known else None,
        frozen_params=sum(weight.size for weight in weights if not weight.trainable) if is_known else None,
        **work_of(everything),
    )


def apart(name: str, layers: Iterable[Layer]) -> tuple[Layer, ...]:
    """With keys of their own, for a model that shares nothing with those beside it."""
    return tuple(
        replace(
            layer,
            weights=layer.weights and tuple(replace(weight, key=f"{name} {weight.key}") for weight in layer.weights),
            costs=layer.costs and tuple(replace(cost, key=f"{name} {cost.key}") for cost in layer.costs),
            key=layer.key and f"{name} {layer.key}",
            layers=apart(name, layer.layers),
        )
        for layer in layers
    )


def as_lower_bound(ensemble: Ensemble) -> Ensemble:
    """For a counted model that has more weights than its layers list. A sole member is that model too."""
    if not ensemble.params:
        return ensemble
    is_sole = len(ensemble.members) == 1
    members = tuple(replace(member, at_least=member.at_least or is_sole) for member in ensemble.members)
    return replace(ensemble, members=members, at_least=True, frozen_params=None)


def _bytes(weights: Iterable[Weight]) -> int | None:
    bits = 0
    for weight in weights:
        if weight.bits is None:
            return None
        bits += weight.bits * weight.size
    return bits // 8
