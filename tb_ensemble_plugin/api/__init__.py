"""`load(path)`: the one door to everything below."""

from tb_ensemble_plugin.api.logdir import Logdir, load

__all__ = ["Logdir", "load"]
