"""Describes live models, by their own lists of weights. One file for each framework."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from tb_ensemble_plugin.architecture.model import Ensemble, Member
from tb_ensemble_plugin.architecture.writer import restored, stored
from tb_ensemble_plugin.logs.unreadable import Unreadable
from tb_ensemble_plugin.writer.arrays import comes_from, member_names, mixture_weights
from tb_ensemble_plugin.writer.models import graph_variables, keras, pytorch, scikit_learn
from tb_ensemble_plugin.writer.models.common import Identities


def described(models: Any, weights: Any = None, example: Any = None, whole: bool = False) -> bytes:
    """The stored form. With `whole`, no members are looked for inside a single model."""
    identities = Identities()
    if (named := _named(models)) is None:
        ensemble = _one(models, identities, example, whole)
    else:
        parts = {name: _one(named[name], identities, example, whole=True) for name in member_names(named)}
        members = tuple(Member(name, part.members[0].layers) for name, part in parts.items())
        notes = tuple(dict.fromkeys(note for part in parts.values() for note in part.notes))
        combiner = "weighted sum" if weights is not None and len(members) > 1 else None
        ensemble = Ensemble(".", "writer", members, combiner=combiner, notes=notes)
    if mixture := mixture_weights(weights, [member.name for member in ensemble.members]):
        weighted = (replace(one, mixture_weight=w) for one, w in zip(ensemble.members, mixture, strict=True))
        ensemble = replace(ensemble, members=tuple(weighted))
    data = stored(ensemble)
    try:
        restored(data)  # So that a limit is met now, and not when the logs are opened.
    except Unreadable as error:
        raise ValueError(f"the model cannot be logged: its description {error}") from None
    return data


def _named(models: Any) -> Mapping[str, Any] | None:
    container = type(models).__name__ if comes_from(models, "torch") else None
    if isinstance(models, Mapping) or container == "ModuleDict":
        return dict(models.items())
    if isinstance(models, list | tuple) or container == "ModuleList":
        return _numbered(list(models))
    return None


def _numbered(models: Sequence[Any]) -> dict[str, Any]:
    names = [getattr(model, "name", None) for model in models]
    if all(isinstance(name, str) for name in names) and len(set(names)) == len(names):
        return dict(zip(map(str, names), models, strict=True))
    return {f"member_{index}": model for index, model in enumerate(models)}


def _one(model: Any, identities: Identities, example: Any, whole: bool) -> Ensemble:
    # Keras first: on its PyTorch backend, a layer is a module too.
    if comes_from(model, "keras", "tf_keras", "tensorflow") and hasattr(model, "count_params"):
        return keras.describe(model, identities, whole)
    if comes_from(model, "torch") and hasattr(model, "named_children"):
        return pytorch.describe(model, identities, example, whole)
    is_estimator = hasattr(model, "get_params") and hasattr(model, "fit")
    if (is_estimator or comes_from(model, "lightgbm", "xgboost")) and not isinstance(model, type):
        return scikit_learn.describe(model, identities, whole)
    if isinstance(model, graph_variables.Output):
        return graph_variables.describe(model)
    raise TypeError(
        f"a model must be a Keras model, a PyTorch module, an estimator or a booster, not {type(model).__name__}"
    )
