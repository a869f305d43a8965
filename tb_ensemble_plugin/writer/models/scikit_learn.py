"""A fitted scikit-learn estimator. Only coefficients count as parameters; a tree or a neighbour search has no count."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from tb_ensemble_plugin.architecture.model import OUTSIDE, Ensemble, Layer, Member, walk
from tb_ensemble_plugin.writer.models.common import Identities, single

_UNCOUNTED = "These have no coefficients to count, so their size is unknown: {}."
_AVERAGING = ("BaseBagging", "BaseForest")


def describe(estimator: Any, identities: Identities, whole: bool) -> Ensemble:
    if not _is_fitted(estimator):
        raise ValueError(f"{type(estimator).__name__} is not fitted yet; call fit first")
    parts = _parts(estimator)
    if whole or not parts:
        ensemble = single(type(estimator).__name__, _layers(estimator, identities))
    else:
        members = (
            Member(name, _layers(part, identities), mixture_weight=weight)
            for (name, part), weight in zip(parts.items(), _mixture(estimator, len(parts)), strict=True)
        )
        head = _head(estimator, identities)
        voting = getattr(estimator, "voting", None)
        combiner = "stacking" if head else f"{voting} vote" if voting else "average"
        ensemble = Ensemble(".", "writer", tuple(members), combiner=combiner, layers=head)
    everything = walk(ensemble.all_layers())
    kinds = dict.fromkeys(str(layer.type) for layer in everything if layer.weights is None)
    return replace(ensemble, notes=(_UNCOUNTED.format(", ".join(kinds)),) if kinds else ())


def _is_fitted(estimator: Any) -> bool:
    if hasattr(estimator, "__sklearn_is_fitted__"):
        return bool(estimator.__sklearn_is_fitted__())
    return any(name.endswith("_") and not name.startswith("__") for name in vars(estimator))


def _parts(estimator: Any) -> dict[str, Any]:
    if hasattr(estimator, "named_estimators_"):
        return {name: part for name, part in estimator.named_estimators_.items() if not isinstance(part, str)}
    if any(kind.__name__ in _AVERAGING for kind in type(estimator).__mro__):
        return {f"estimator_{index}": part for index, part in enumerate(estimator.estimators_)}
    return {}


def _mixture(estimator: Any, count: int) -> list[float | None]:
    """As scikit-learn applies them: divided by their sum."""
    if hasattr(estimator, "final_estimator_"):
        return [None] * count
    weights = [1.0] * count
    if getattr(estimator, "weights", None) is not None:
        pairs = zip(estimator.estimators, estimator.weights, strict=True)
        weights = [float(weight) for (_, part), weight in pairs if not isinstance(part, str)]
    return [weight / sum(weights) if sum(weights) else None for weight in weights]


def _head(estimator: Any, identities: Identities) -> tuple[Layer, ...]:
    final = getattr(estimator, "final_estimator_", None)
    return () if final is None else (_layer("final_estimator", final, identities),)


def _layers(estimator: Any, identities: Identities) -> tuple[Layer, ...]:
    layer = _layer(type(estimator).__name__, estimator, identities)
    return layer.layers or (layer,)


def _layer(name: str, estimator: Any, identities: Identities) -> Layer:
    layer = Layer(name, type(estimator).__name__, key=identities.of(estimator))
    if parts := _parts(estimator):
        inner = [replace(_layer(key, part, identities), inputs=(OUTSIDE,)) for key, part in parts.items()]
        head = [replace(one, inputs=tuple(range(len(inner)))) for one in _head(estimator, identities)]
        return replace(layer, layers=(*inner, *head))
    if hasattr(estimator, "named_steps"):
        steps = [(key, step) for key, step in estimator.steps if step is not None and not isinstance(step, str)]
        return replace(layer, layers=tuple(_layer(key, step, identities) for key, step in steps))
    if hasattr(estimator, "coefs_"):
        activations = [*[estimator.activation] * (len(estimator.coefs_) - 1), estimator.out_activation_]
        dense = (
            Layer(f"layer_{n}", "Dense", len(bias), None, activation, (None, len(bias)), identities.weights([w, bias]))
            for n, (w, bias, activation) in enumerate(
                zip(estimator.coefs_, estimator.intercepts_, activations, strict=True)
            )
        )
        return replace(layer, layers=tuple(dense))
    if hasattr(estimator, "coef_"):
        has_bias = getattr(estimator, "fit_intercept", True) and hasattr(estimator, "intercept_")
        biases = [np.atleast_1d(estimator.intercept_)] if has_bias else []
        units = estimator.coef_.shape[0] if estimator.coef_.ndim > 1 else 1
        return replace(layer, units=units, weights=identities.weights([estimator.coef_, *biases]))
    return replace(layer, weights=None)
