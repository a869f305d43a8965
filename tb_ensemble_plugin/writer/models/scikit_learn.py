"""A fitted scikit-learn estimator, described by the same code that reads one from a pickle."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from tb_ensemble_plugin.architecture.counting import apart
from tb_ensemble_plugin.architecture.estimators import scikit_learn
from tb_ensemble_plugin.architecture.model import Ensemble
from tb_ensemble_plugin.writer.models.common import Identities


def describe(estimator: Any, identities: Identities, whole: bool) -> Ensemble:
    if not scikit_learn.is_model(estimator) and not _is_fitted(estimator):
        raise ValueError(f"{type(estimator).__name__} is not fitted yet; call fit first")
    ensemble, key = scikit_learn.describe({"": estimator}, whole), identities.of(estimator)
    members = tuple(replace(member, layers=apart(key, member.layers)) for member in ensemble.members)
    return replace(ensemble, source="writer", members=members, layers=apart(key, ensemble.layers))


def _is_fitted(estimator: Any) -> bool:
    if hasattr(estimator, "__sklearn_is_fitted__"):
        return bool(estimator.__sklearn_is_fitted__())
    return any(name.endswith("_") and not name.startswith("__") for name in vars(estimator))
