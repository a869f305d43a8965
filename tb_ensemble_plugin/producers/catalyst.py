"""Catalyst: a folder for each loader, and one for what is of no loader, such as the learning rate.

Up to version 20 they are `train_log`, `valid_log` and `_base_log`; later `train`, `valid` and `_epoch_`.
"""

from __future__ import annotations

from collections.abc import Mapping

from tb_ensemble_plugin.logs.model import Folder
from tb_ensemble_plugin.names.tags import parse_tag
from tb_ensemble_plugin.runs.producer import Clues, Producer, Role

_SUFFIX_BY_OWN_FOLDER = {"_base_log": "_log", "_epoch_": ""}


class Catalyst(Producer):
    name = "Catalyst"
    step_is = "one example or one batch in `/batch`, by the version, and one epoch in `/epoch`"

    def wrote(self, clues: Clues) -> bool:
        return not clues.places.isdisjoint(_SUFFIX_BY_OWN_FOLDER)

    def role_of(self, folder: Folder, runs: Mapping[str, Folder]) -> Role | None:
        parent, slash, last = folder.name.rpartition("/")
        for own, suffix in _SUFFIX_BY_OWN_FOLDER.items():
            if parent + slash + own in runs and last.endswith(suffix):
                split = None if last == own else parse_tag(f"{last}/x").split or "test"
                return Role(folder, parent or ".", last, split)
        return None


PRODUCERS = (Catalyst(),)
