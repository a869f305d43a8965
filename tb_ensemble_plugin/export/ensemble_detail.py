"""An ensemble with its diagram, for the tab and the report."""

from __future__ import annotations

from tb_ensemble_plugin.architecture.model import Ensemble
from tb_ensemble_plugin.export.diagram import ensemble_svg
from tb_ensemble_plugin.wire.models import ensemble_json
from tb_ensemble_plugin.wire.types.models import EnsembleDetail


def ensemble_detail(ensemble: Ensemble) -> EnsembleDetail:
    return EnsembleDetail(
        ensemble=ensemble_json(ensemble), compiled=dict(ensemble.compiled), svg=ensemble_svg(ensemble)
    )
