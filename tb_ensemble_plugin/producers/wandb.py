"""Weights & Biases: `wandb/run-DATE-ID/run-ID.wandb`. The framework that logged through it is known by its tags."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Mapping
from fnmatch import fnmatchcase
from typing import ClassVar

from tb_ensemble_plugin.logs.model import About, Folder
from tb_ensemble_plugin.logs.tables.as_log import Clock, as_log
from tb_ensemble_plugin.logs.tables.model import Floats, Table
from tb_ensemble_plugin.logs.tables.table_file import TableFile
from tb_ensemble_plugin.logs.trackers.wandb import STEP, TIME, WandbFile, WandbRun, config_in
from tb_ensemble_plugin.names.runs import as_path
from tb_ensemble_plugin.names.tags import turn_in_a_row
from tb_ensemble_plugin.runs.producer import Exactness, Producer, SettingsFile, TableRuns
from tb_ensemble_plugin.settings import Settings

_RUN_FOLDER = r"(^|/)((offline-|dry)?run-\d{8}_\d{6}-[^/]+)"
_CONFIG = "config.yaml"


class WandB(Producer):
    name = "W&B"
    exactness = Exactness.TRACKER
    names_its_runs = True
    settings_names: ClassVar[Mapping[str, str]] = {_CONFIG: "."}

    def settings_files(self, folder: Folder, folders: Mapping[str, Folder]) -> list[SettingsFile]:
        """For a run of which only `files/` was kept, with what it printed."""
        is_its_own = _CONFIG in folder.files and re.search(_RUN_FOLDER + "/files$", folder.name)
        return [SettingsFile(folder.files[_CONFIG], unwrap=config_in)] if is_its_own else []

    def wrote_table(self, file: TableFile) -> bool:
        return file.basename.endswith(".wandb")

    def folder_of_table(self, file: TableFile) -> str:
        return re.sub(_RUN_FOLDER + "$", "", posixpath.dirname(file.file.name)) or "."

    def runs_in_table(self, file: TableFile, settings: Settings) -> TableRuns:
        with file.reading():
            run, table = file.reader(WandbFile).read(file.file, file.is_growing)
        run_id = run.run_id or file.basename.removesuffix(".wandb").removeprefix("run-")
        tags = {name: table.numbers[name] for name in sorted(table.numbers, key=turn_in_a_row) if name[0] != "_"}
        counter, steps = _steps(run, table)
        goals = {tag: goal for glob, goal in run.goals.items() for tag in tags if tag == glob or fnmatchcase(tag, glob)}
        about = About(
            identity=run_id,
            settings=run.config,
            goals=goals,
            selects_by=(next(iter(goals)), "define_metric") if len(goals) == 1 else None,
            ended=None if run.exit_code is None else "stopped" if run.exit_code else "finished",
            notes=(f"It is the W&B run {run_id}, in {file.file.name}. Its steps are `{counter}`.",),
        )
        clock = Clock(table.filled(TIME), True) if TIME in table.numbers else None
        name = as_path(run.group, run.name or run_id)
        return {name: (as_log(file.file, table, steps, tags, clock, about=about),)}


PRODUCERS = (WandB(),)


def _steps(run: WandbRun, table: Table) -> tuple[str, Floats]:
    """`_step` counts the calls of `log`. Lightning and the Trainer define their own step as every metric's axis."""
    own = run.step_metrics.get("*", "")
    if own in table.numbers and re.search("step|iter", own) and not (table.numbers[own].values % 1).any():
        return own, table.filled(own)
    return STEP, table.filled(STEP) if table.length else table.row_numbers()
