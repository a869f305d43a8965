"""Totals. Every source lists weights and leaves the adding up to this file, so a shared weight counts once."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

from tb_ensemble_plugin.architecture.model import Ensemble, Layer, Weight, walk


def distinct_weights(layers: Iterable[Layer]) -> dict[str, Weight]:
    return {weight.key: weight for layer in walk(layers) for weight in layer.weights or ()}


def total(layers: Sequence[Layer]) -> tuple[int | None, bool]:
    """The number of parameters, and whether it is only a lower bound. None if no share of it is known."""
    known = sum(weight.size for weight in distinct_weights(layers).values())
    lacking = any(layer.weights is None for layer in walk(layers))
    return (None, False) if lacking and not known else (known, lacking)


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
        return replace(layer, params=params, at_least=at_least, shared=layer.shared or tied or repeated, layers=inner)

    members = []
    for member in ensemble.members:
        params, at_least = total(member.layers) if member.layers else (None, False)
        members.append(replace(member, layers=tuple(map(count, member.layers)), params=params, at_least=at_least))
    if not members or not all(member.layers for member in members):
        everything.append(Layer("", None, weights=None))
    params, at_least = total(everything)
    weights = distinct_weights(everything).values()
    is_known = params is not None and not at_least and all(weight.trainable is not None for weight in weights)
    return replace(
        ensemble,
        members=tuple(members),
        layers=tuple(map(count, ensemble.layers)),
        params=params,
        at_least=at_least,
        bytes=None if params is None else _bytes(weights),
        trainable_params=sum(weight.size for weight in weights if weight.trainable) if is_known else None,
        frozen_params=sum(weight.size for weight in weights if not weight.trainable) if is_known else None,
    )


def _bytes(weights: Iterable[Weight]) -> int | None:
    bits = 0
    for weight in weights:
        width = re.search(r"\d+", (weight.dtype or "").replace("bool", "8"))
        if not width:
            return None
        bits += int(width.group()) * weight.size
    return bits // 8
