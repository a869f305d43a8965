"""Which folders and files of a logdir are looked at. People point TensorBoard at the top of a whole project."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from tb_ensemble_plugin.logs.data_sets import DataSets
from tb_ensemble_plugin.logs.storage import File, Wanted
from tb_ensemble_plugin.patterns import regex

_SKIPPED = regex(
    r"\.git|\.hg|\.svn|\.dvc|\.~tmp~|\.rsync-partial|\.ipynb_checkpoints|__MACOSX|__pycache__|node_modules"
    r"|\.?venv|(site|dist)-packages|\.(tox|nox|eggs|pixi|conda|npm|cargo|vscode-server)|\.(\w+_)?cache"
    r"|\.[Tt]rash(es|-\d+)?|\$(?i:recycle\.bin)"
)
_MARKS_OF_AN_ENVIRONMENT = ("pyvenv.cfg", "conda-meta")
# `python -m venv .` makes a project's own folder an environment, so only these parts of one are skipped.
_OF_AN_ENVIRONMENT = regex(r"(?i:s?bin|lib(64|exec|rary)?|scripts|include|share|etc|src|pkgs|envs|conda-meta)")
_WANDB_RUN = regex(r"run-\d{8}_\d{6}-[^/\\]+$")
# MLflow names a run's files after its metrics and params, so only their place tells what they are.
IN_AN_MLFLOW_RUN = regex(r"(^|[/\\])[\da-f]{32}[/\\](metrics|params|tags)([/\\]|$)")
_TAGS_READ = ("mlflow.runName", "mlflow.parentRunId")


def is_skipped(folder: str, parent: str, siblings: Collection[str]) -> bool:
    """`parent` is the path of the folder that holds it and its `siblings`, files among them."""
    if _SKIPPED.fullmatch(folder) or (folder == "Trash" and parent.endswith("share")):
        return True
    if folder in ("logs", "tmp") and _WANDB_RUN.search(parent):  # What W&B logs about itself.
        return True
    return any(mark in siblings for mark in _MARKS_OF_AN_ENVIRONMENT) and bool(_OF_AN_ENVIRONMENT.fullmatch(folder))


class Chosen(NamedTuple):
    """What becomes of one folder's files, by their base names."""

    wanted: list[str]
    others: list[str]
    """Those that we have no reader for."""
    of_a_data_set: list[str]


class Chooser:
    """Lasts for one walk. Without `is_log`, nothing is taken for a data set, and `insists` saves a file from that."""

    def __init__(
        self, wanted: Wanted, is_log: Callable[[File], bool] | None = None, insists: Wanted | None = None
    ) -> None:
        self._wanted, self._is_log, self._insists, self._data_sets = wanted, is_log, insists, DataSets()

    def among(self, path: str, basenames: Sequence[str], file_of: Callable[[str], File | None]) -> Chosen:
        if self._is_log is None or not basenames:
            return Chosen(sorted(filter(self._wanted, basenames)), [], [])
        if found := IN_AN_MLFLOW_RUN.search(path):
            return Chosen(sorted(name for name in basenames if found[2] != "tags" or name in _TAGS_READ), [], [])
        is_log = self._is_log

        def holds_a_log(basename: str) -> bool | None:
            file = file_of(basename)
            return is_log(file) if file and file.size else None

        kept = set(self._data_sets.without_them(os.path.basename(path.rstrip("/")), basenames, holds_a_log))
        if self._insists and len(kept) < len(basenames):
            kept.update(filter(self._insists, basenames))
        wanted = set(filter(self._wanted, kept))
        return Chosen(sorted(wanted), list(kept - wanted), [name for name in basenames if name not in kept])
