"""TensorBoard's Ensemble tab, and the same answers in Python: `tb_ensemble_plugin.load(path)`."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tb_ensemble_plugin.api import Logdir, load
    from tb_ensemble_plugin.optimizers.horovod import HorovodOptions
    from tb_ensemble_plugin.optimizers.lbfgs import LBFGSOptions
    from tb_ensemble_plugin.writer.deepxde_callback import DeepXDECallback
    from tb_ensemble_plugin.writer.keras_callback import KerasCallback
    from tb_ensemble_plugin.writer.writer import Writer

# Resolved on first use, since TensorBoard imports this package at every start.
_HOMES = {
    "DeepXDECallback": "writer.deepxde_callback",
    "HorovodOptions": "optimizers.horovod",
    "KerasCallback": "writer.keras_callback",
    "LBFGSOptions": "optimizers.lbfgs",
    "Logdir": "api",
    "Writer": "writer.writer",
    "load": "api",
}

__all__ = ["DeepXDECallback", "HorovodOptions", "KerasCallback", "LBFGSOptions", "Logdir", "Writer", "load"]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return list(__all__)
