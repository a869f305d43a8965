"""MMEngine's work_dir: each launch leaves `TIME/vis_data/scalars.json` and `config.py`, beside the checkpoints.

A validation's row has no word for its split. It lacks `iter`, and in a training by epochs its `step` is the epoch.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from tb_ensemble_plugin.logs.model import About
from tb_ensemble_plugin.logs.python_data import assignments_in
from tb_ensemble_plugin.logs.tables.as_log import as_log, steps_in
from tb_ensemble_plugin.logs.tables.model import Column, Table
from tb_ensemble_plugin.logs.tables.table_file import TableFile
from tb_ensemble_plugin.logs.text import decoded
from tb_ensemble_plugin.patterns import regex
from tb_ensemble_plugin.producers.own_table import OwnTable
from tb_ensemble_plugin.reading.timeline import Habits
from tb_ensemble_plugin.runs.producer import Exactness, TableRuns
from tb_ensemble_plugin.settings import Settings

_LAUNCH = regex(r"(^|/)(\d{8}_\d{6}/)?vis_data$")
_FILE = regex(r"[/\\]vis_data[/\\](scalars|\d{8}_\d{6})\.json$")
_NO_METRICS = ("step", "iter", "epoch", "time", "data_time")
_RULES = {"greater": "max", "less": "min"}


class MMEngineWorkDir(OwnTable):
    name = "MMEngine, in its work_dir"
    step_is = "one iteration"
    is_guess = False
    exactness = Exactness.TABLE
    saves_its_table_again = names_its_runs = True
    habits = Habits(logs_means=True)
    checkpoints_count_from = 1

    def wrote_table(self, file: TableFile) -> bool:
        return bool(_FILE.search(file.file.location)) and "step" in file.head.numbers

    def lacking_in(self, file: TableFile) -> str | None:
        return None

    def folder_of_table(self, file: TableFile) -> str:
        return _LAUNCH.sub("", super().folder_of_table(file)) or "."

    def current_tables(self, files: Sequence[TableFile]) -> Sequence[TableFile]:
        """A launch's two files say the same."""
        return list({file.file.name.rpartition("/")[0]: file for file in files}.values())

    def runs_in_table(self, file: TableFile, settings: Settings) -> TableRuns:
        table = file.table()
        steps = steps_in(table, "step")
        is_training = np.zeros(table.length, bool)
        for name in {"iter", "lr"} & table.numbers.keys():
            is_training[table.numbers[name].rows] = True
        tags: dict[str, Column] = {}
        for name, column in table.numbers.items():
            if name not in _NO_METRICS:
                tags |= {
                    name: column.where(is_training[column.rows]),
                    f"val/{name}": column.where(~is_training[column.rows]),
                }
        tags = {tag: column for tag, column in tags.items() if len(column.rows)}
        by_epoch = "epoch" in table.numbers and is_training.any()
        if by_epoch:
            every = np.arange(table.length)
            steps = Table(table.length, (), {"": Column(every[is_training], steps[is_training])}).filled("")
            tags["epoch"] = Column(every, np.where(is_training, table.filled("epoch"), steps_in(table, "step")))
        about = _about(file, f"work_dir {self.folder_of_table(file)}", list(tags))
        return {"": (as_log(file.file, table, steps, tags, None, self.name if by_epoch else None, about),)}


PRODUCERS = (MMEngineWorkDir(),)


def _about(file: TableFile, identity: str, tags: list[str]) -> About:
    notes = (f"It is read from {file.file.name}. The rows that have no `iter` are validations.",)
    try:
        with file.reading():
            config = next((assignments_in(decoded(own.read())) for own in file.beside("config.py")), {})
    except ValueError as error:
        return About(identity, notes=(*notes, f"Its config.py cannot be read: {error}."))
    best, rule = (_first(_at(config, "default_hooks", "checkpoint", key)) for key in ("save_best", "rule"))
    tag = next((tag for tag in tags if tag.startswith("val/") and (best == "auto" or tag.endswith(f"/{best}"))), None)
    epochs, steps = (_at(config, "train_cfg", key) for key in ("max_epochs", "max_iters"))
    goals: dict[str, Any] = {tag: _RULES[rule]} if tag and rule in _RULES else {}
    return About(
        identity,
        config,
        goals,
        (tag, "save_best") if tag else None,
        epochs if isinstance(epochs, int) else None,
        steps if isinstance(steps, int) else None,
        notes=notes,
    )


def _at(config: Any, *names: str) -> Any:
    for name in names:
        config = config.get(name) if isinstance(config, dict) else None
    return config


def _first(value: Any) -> str:
    return str(value[0] if isinstance(value, list) and value else value)
