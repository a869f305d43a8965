"""Hydra logs no curves. It saves a job's settings in `.hydra/config.yaml`, at or above the folder of the job's logs."""

from __future__ import annotations

from collections.abc import Mapping
from typing import ClassVar

from tb_ensemble_plugin.logs.model import Folder
from tb_ensemble_plugin.runs.producer import Producer, SettingsFile

_FILE_NAME = "config.yaml"


class Hydra(Producer):
    name = "Hydra"
    settings_names: ClassVar[Mapping[str, str]] = {_FILE_NAME: "."}

    def settings_files(self, folder: Folder, folders: Mapping[str, Folder]) -> list[SettingsFile]:
        parts = folder.name.split("/")
        # A job that once ran in the logdir itself says nothing of the folders that later jobs made there.
        for length in range(len(parts), -1 if len(parts) <= 2 else 0, -1):
            hidden = folders.get("/".join([*parts[:length], ".hydra"]))
            if hidden and _FILE_NAME in hidden.files:
                return [SettingsFile(hidden.files[_FILE_NAME])]
        return []


PRODUCERS = (Hydra(),)
