"""An ensemble as strict JSON."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from tb_ensemble_plugin.architecture.counting import total
from tb_ensemble_plugin.architecture.model import Ensemble, Iteration, Layer, Member
from tb_ensemble_plugin.architecture.repeats import Repeat, folded


def ensemble_json(ensemble: Ensemble) -> dict[str, Any]:
    return {
        **_fields(ensemble, "run", "source", "params", "at_least", "trainable_params", "frozen_params"),
        **_fields(ensemble, "bytes", "combiner", "bias", "notes"),
        "layers": _layers(ensemble.layers),
        "members": [_member(member) for member in ensemble.members],
        "iterations": [iteration_json(iteration) for iteration in ensemble.iterations],
    }


def iteration_json(iteration: Iteration) -> dict[str, Any]:
    return _fields(iteration, "iteration", "winner", "decided", "candidates", "losses", "grew", "params", "last_step")


def _member(member: Member) -> dict[str, Any]:
    return {
        **_fields(member, "name", "iteration", "params", "at_least", "mixture_weight", "run"),
        "layers": _layers(member.layers),
    }


def _layers(layers: Sequence[Layer]) -> list[dict[str, Any]]:
    """Every layer is listed. The first of a run of repeats says how a view may fold it."""
    listed = []
    for part in folded(layers):
        if isinstance(part, Repeat):
            params, at_least = total(part.layers)
            repeats = {
                **_fields(part, "name", "times"),
                "layers": len(part.first),
                "params": params,
                "at_least": at_least,
            }
            listed += [{**_layer(part.layers[0]), "repeats": repeats}, *map(_layer, part.layers[1:])]
        else:
            listed.append(_layer(part))
    return listed


def _layer(layer: Layer) -> dict[str, Any]:
    return {
        **_fields(layer, "name", "type", "units", "filters", "activation", "output_shape"),
        "weights": None if layer.weights is None else [list(weight.shape) for weight in layer.weights],
        **_fields(layer, "dtype", "params", "at_least", "shared", "frozen"),
        "layers": _layers(layer.layers),
    }


def _fields(holder: object, *names: str) -> dict[str, Any]:
    return {name: _plain(getattr(holder, name)) for name in names}


def _plain(value: object) -> object:
    if isinstance(value, tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
