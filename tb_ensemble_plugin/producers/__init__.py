"""A file for each framework: how to recognise its logs, and what its tags, steps and folders mean.

To add one, put a module here that lists its `PRODUCERS`. `runs/producer.py` describes what they may say.
"""

from __future__ import annotations

import functools
import importlib
import pkgutil

from tb_ensemble_plugin.runs.producer import Producer


@functools.cache
def all_producers() -> tuple[Producer, ...]:
    """In the order in which they are asked whether they wrote a run."""
    modules = (importlib.import_module(f"{__name__}.{module.name}") for module in pkgutil.iter_modules(__path__))
    return tuple(sorted((one for module in modules for one in module.PRODUCERS), key=lambda one: one.is_guess))
