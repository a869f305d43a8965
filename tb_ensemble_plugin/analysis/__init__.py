"""One snapshot under one set of settings: the single account that the tab, the command and the API all draw on."""

from tb_ensemble_plugin.analysis.analysis import Analysis
from tb_ensemble_plugin.analysis.analyst import Analyst

__all__ = ["Analysis", "Analyst"]
