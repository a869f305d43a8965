"""A model that one graph describes in full: a PyTorch trace, or a TensorFlow graph other than AdaNet's."""

from __future__ import annotations

from dataclasses import replace

from tb_ensemble_plugin.architecture import graphs
from tb_ensemble_plugin.architecture.context import Context, Found
from tb_ensemble_plugin.architecture.model import Ensemble
from tb_ensemble_plugin.logs.model import Folder
from tb_ensemble_plugin.patterns import regex

_EVALUATION = regex(r"eval(_[^/]*)?")


def find(folder: Folder, context: Context) -> Found | None:
    ensemble = graphs.newest(folder, context)
    if not isinstance(ensemble, Ensemble):
        return None
    # An Estimator logs its graph again wherever it evaluates.
    below = context.below(folder) if ensemble.source == "graph" else {}
    parts = frozenset(inner.name for path, inner in below.items() if _EVALUATION.fullmatch(path))
    return Found(replace(ensemble, run=folder.name), parts=parts, is_complete=ensemble.source != "pytorch")
