"""An ensemble as a picture: one standalone SVG for the tab, the command and notebooks."""

from tb_ensemble_plugin.export.diagram.page import ensemble_svg

__all__ = ["ensemble_svg"]
