"""A loop of one's own logs no curves here, but often saves its arguments beside its logs."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import ClassVar

from tb_ensemble_plugin.logs.model import Folder
from tb_ensemble_plugin.patterns import regex
from tb_ensemble_plugin.runs.producer import Producer, SettingsFile

_FOR_LOGS = regex(r"((tb|tensorboard|tboard|logs?|events?|summary|summaries)[-_]?)+", re.IGNORECASE)
_STEMS = ("config", "args", "hparams", "params", "cfg", "opt", "opts", "options", "hyperparameters", "train_config")


class ConfigFile(Producer):
    name = "a loop's own settings"
    is_guess = True
    settings_names: ClassVar[Mapping[str, str]] = {
        f"{stem}.{suffix}": "." for stem in _STEMS for suffix in ("json", "yaml", "yml")
    }

    def settings_files(self, folder: Folder, folders: Mapping[str, Folder]) -> list[SettingsFile]:
        """The logs may have a folder of their own within the run's, as in `run/tensorboard`."""
        around, _, last = folder.name.rpartition("/")
        parent = folders.get(around) if _FOR_LOGS.fullmatch(last) else None
        own = super().settings_files(folder, folders)
        return own or (super().settings_files(parent, folders) if parent and not parent.logs else [])


PRODUCERS = (ConfigFile(),)
