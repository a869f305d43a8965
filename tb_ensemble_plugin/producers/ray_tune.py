"""A trial of Ray Tune, from its progress.csv or result.json. Tags and steps are as in its event files."""

from __future__ import annotations

from collections.abc import Sequence

from tb_ensemble_plugin.logs.tables.as_log import as_log, clock_in, steps_in
from tb_ensemble_plugin.logs.tables.table_file import TableFile
from tb_ensemble_plugin.runs.producer import Producer, TableRuns
from tb_ensemble_plugin.settings import Settings

_NO_METRICS = ("pid", "timestamp", "time_total_s", "training_iteration", "trial_id", "experiment_tag")


class RayTune(Producer):
    name = "Ray Tune"
    saves_its_table_again = True

    def wrote_table(self, file: TableFile) -> bool:
        """Its summary of a whole search has the same columns, but a row for each trial, with that trial's `logdir`."""
        return {"training_iteration", "time_this_iter_s"} <= set(file.head.names) and "logdir" not in file.head.names

    def current_tables(self, files: Sequence[TableFile]) -> Sequence[TableFile]:
        """Only result.json has the metrics that were first reported after the first iteration."""
        return [file for file in files if file.basename != "progress.csv"] or files

    def runs_in_table(self, file: TableFile, settings: Settings) -> TableRuns:
        table = file.table()
        counts_steps = "timesteps_total" in table.numbers and table.filled("timesteps_total")[-1] > 0
        steps = steps_in(table, "timesteps_total" if counts_steps else "training_iteration")
        metrics = (name for name in table.numbers if name not in _NO_METRICS and not name.startswith("config/"))
        tags = {f"ray/tune/{name}": table.numbers[name] for name in metrics}
        return {"": (as_log(file.file, table, steps, tags, clock_in(table, "timestamp")),)}


PRODUCERS = (RayTune(),)
