"""`internal/highlights`: what a person should know first."""

from tb_ensemble_plugin.analysis.highlights import Highlights

__all__ = ["Highlights"]
