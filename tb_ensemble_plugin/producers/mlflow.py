"""MLflow: `mlruns/` or `mlflow.db`. The framework that logged through it is known by its tags."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Mapping
from typing import Literal

import numpy as np

from tb_ensemble_plugin.logs.model import About, EventLog, Points, Problem
from tb_ensemble_plugin.logs.storage import File
from tb_ensemble_plugin.logs.tables.table_file import TableFile
from tb_ensemble_plugin.logs.trackers.mlflow import Metric, MlflowRun
from tb_ensemble_plugin.names.runs import as_path
from tb_ensemble_plugin.names.tags import turn_in_a_row
from tb_ensemble_plugin.runs.producer import Exactness, Producer, TableRuns
from tb_ensemble_plugin.settings import Settings

_ENDED: dict[str, Literal["finished", "stopped"]] = {"FINISHED": "finished", "FAILED": "stopped", "KILLED": "stopped"}


class MlflowFiles(Producer):
    name = "MLflow"
    exactness = Exactness.TRACKER
    names_its_runs = True

    def wrote_table(self, file: TableFile) -> bool:
        return file.basename == "meta.yaml" and bool(re.search(r"[/\\][\da-f]{32}[/\\]meta\.yaml$", file.file.location))

    def folder_of_table(self, file: TableFile) -> str:
        return "/".join(file.file.name.split("/")[:-3]) or "."

    def runs_in_table(self, file: TableFile, settings: Settings) -> TableRuns:
        from tb_ensemble_plugin.logs.trackers.mlflow_files import RunFolder

        with file.reading():
            run = file.reader(RunFolder).read(file)
        return {as_path(*run.names): (_log(file.file, run),)} if run else {}


class MlflowDatabase(MlflowFiles):
    name = "MLflow's database"

    def wrote_table(self, file: TableFile) -> bool:
        if file.basename in ("mlflow.db", "mlruns.db"):
            return file.file.size > 0
        return file.first_bytes.startswith(b"SQLite format 3\0") and "run_uuid" in file.sample

    def folder_of_table(self, file: TableFile) -> str:
        return posixpath.splitext(file.file.name)[0]

    def runs_in_table(self, file: TableFile, settings: Settings) -> TableRuns:
        from tb_ensemble_plugin.logs.trackers.mlflow_database import Database

        with file.reading():
            runs = file.reader(Database).read(file)
        named: dict[str, tuple[EventLog, ...]] = {}
        for run in runs:
            name = as_path(*run.names)
            named[name] = (*named.get(name, ()), _log(file.file, run))
        return named


PRODUCERS = (MlflowFiles(), MlflowDatabase())


def _log(file: File, run: MlflowRun) -> EventLog:
    from tb_ensemble_plugin.logs.yaml_data import plain_value

    # MLflow keeps every param as text, as Python prints it.
    params = {name: None if text == "None" else text and plain_value(text) for name, text in run.params.items()}
    note = f"It is the MLflow run {run.run_id}, in {file.name.removesuffix('/meta.yaml')}."
    about = About(identity=run.run_id, settings=params, ended=_ENDED.get(run.status), notes=(note,))
    metrics = {name: own for name, own in run.metrics.items() if not name.startswith("system/")}
    return EventLog(file, _in_order(metrics), {}, (), (), False, tuple(Problem(*p) for p in run.problems), about=about)


def _in_order(metrics: Mapping[str, Metric]) -> dict[str, Points]:
    """Each metric is stored apart, so their order is that of their times, and within a millisecond of their steps."""
    names = sorted(metrics, key=turn_in_a_row)
    if not names:
        return {}
    ends = {name: max(int(metrics[name].steps.max()), 0) + 1 for name in names}
    # One that counts epochs is stretched over those that count batches.
    scales = {name: max(ends.values()) / end if 2 * end <= max(ends.values()) else 1 for name, end in ends.items()}
    own = {name: _by_time(metrics[name]) for name in names}
    steps = np.concatenate([(own[name].steps + 1.0) * scales[name] for name in names])
    places = np.empty(len(steps), np.uint32)
    places[np.lexsort((steps, np.concatenate([own[name].milliseconds for name in names])))] = np.arange(len(steps))
    parts = np.split(places, np.cumsum([len(own[name].steps) for name in names])[:-1])
    points = {
        name: Points(own[name].steps, own[name].milliseconds / 1000, own[name].values, part)
        for name, part in zip(names, parts, strict=True)
    }
    return dict(sorted(points.items(), key=lambda item: item[1].places[0]))


def _by_time(metric: Metric) -> Metric:
    """Asynchronous logging may store points out of turn."""
    order = np.lexsort((metric.steps, metric.milliseconds))
    return Metric(metric.milliseconds[order], metric.values[order], metric.steps[order])
