"""An ensemble as strict JSON."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from tb_ensemble_plugin.architecture.counting import most_used, total, work_of
from tb_ensemble_plugin.architecture.model import Ensemble, Iteration, Layer, Member
from tb_ensemble_plugin.architecture.repeats import Repeat, folded
from tb_ensemble_plugin.record import Named
from tb_ensemble_plugin.wire.types import models as wire


def ensemble_json(ensemble: Ensemble) -> wire.Ensemble:
    return wire.Ensemble(
        run=ensemble.run,
        source=ensemble.source,
        params=ensemble.params,
        at_least=ensemble.at_least,
        multiply_adds=ensemble.multiply_adds,
        trees=ensemble.trees,
        leaves=ensemble.leaves,
        trainable_params=ensemble.trainable_params,
        frozen_params=ensemble.frozen_params,
        bytes=ensemble.bytes,
        combiner=ensemble.combiner,
        bias=_plain(ensemble.bias),
        notes=list(ensemble.notes),
        features=_features(ensemble.all_layers()),
        other_files=list(ensemble.other_files),
        layers=_layers(ensemble.layers),
        members=[_member(member) for member in ensemble.members],
        iterations=[iteration_json(iteration) for iteration in ensemble.iterations],
    )


def iteration_json(iteration: Iteration) -> wire.Iteration:
    return wire.Iteration(
        iteration=iteration.iteration,
        winner=iteration.winner,
        decided=iteration.decided,
        candidates=list(iteration.candidates),
        losses=_plain(iteration.losses),
        grew=iteration.grew,
        params=iteration.params,
        last_step=iteration.last_step,
    )


def _member(member: Member) -> wire.Member:
    return wire.Member(
        name=member.name,
        iteration=member.iteration,
        params=member.params,
        at_least=member.at_least,
        multiply_adds=member.multiply_adds,
        trees=member.trees,
        leaves=member.leaves,
        mixture_weight=_plain(member.mixture_weight),
        run=member.run,
        layers=_layers(member.layers),
    )


def _layers(layers: Sequence[Layer]) -> list[wire.Layer]:
    """Every layer is listed. The first of a run of repeats says how a view may fold it."""
    listed = []
    for part in folded(layers):
        if isinstance(part, Repeat):
            params, at_least = total(part.layers)
            first, *others = map(_layer, part.layers)
            first.repeats = wire.Repeats(
                name=part.name,
                times=part.times,
                layers=len(part.first),
                params=params,
                at_least=at_least,
                multiply_adds=work_of(part.layers)["multiply_adds"],
            )
            listed += [first, *others]
        else:
            listed.append(_layer(part))
    return listed


def _layer(layer: Layer) -> wire.Layer:
    return wire.Layer(
        name=layer.name,
        type=layer.type,
        units=layer.units,
        filters=layer.filters,
        activation=layer.activation,
        output_shape=_plain(layer.output_shape),
        weights=None if layer.weights is None else [list(weight.shape) for weight in layer.weights],
        dtype=layer.dtype,
        params=layer.params,
        at_least=layer.at_least,
        multiply_adds=layer.multiply_adds,
        trees=layer.trees,
        leaves=layer.leaves,
        depth=layer.grown.depth if layer.grown else None,
        features=_features([layer]) if layer.grown else [],
        shared=layer.shared,
        frozen=layer.frozen,
        settings=Named(layer.settings),
        layers=_layers(layer.layers),
    )


def _features(layers: Sequence[Layer]) -> list[wire.Feature]:
    return [wire.Feature(name=name, share=share) for name, share in most_used(layers)]


def _plain(value: object) -> Any:
    """Nested tuples of numbers, as JSON has them."""
    if isinstance(value, tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
