"""A run in `mlruns/EXPERIMENT/RUN/`: a `meta.yaml`, and a file for each metric, param and tag."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from tb_ensemble_plugin.logs.storage import File, cause
from tb_ensemble_plugin.logs.tables.table_file import TableFile
from tb_ensemble_plugin.logs.text import decoded
from tb_ensemble_plugin.logs.trackers.mlflow import NAME_TAG, PARENT_TAG, Metric, MlflowRun
from tb_ensemble_plugin.logs.unreadable import Unreadable
from tb_ensemble_plugin.logs.yaml_data import read_yaml

_STATUS = {1: "RUNNING", 2: "SCHEDULED", 3: "FINISHED", 4: "FAILED", 5: "KILLED"}
_DEEPEST = 8
_LONGEST_PARAM = 1 << 16
_LINE = np.dtype([("milliseconds", "i8"), ("values", "f8"), ("steps", "i8")])


class RunFolder:
    """A metric's file is read again only when it has changed."""

    def __init__(self) -> None:
        self._metrics: dict[File, tuple[Metric, str | None]] = {}

    def read(self, file: TableFile) -> MlflowRun | None:
        """None for a deleted run. Raises OSError or Unreadable."""
        try:
            meta = read_yaml(file.file)
        except ValueError as error:
            raise Unreadable(f"cannot be read: {cause(error)}") from None
        if not isinstance(meta, dict) or "status" not in meta:
            raise Unreadable("does not describe a run; it may have been cut short")
        experiment = _meta_at(file, "../meta.yaml")
        if "deleted" in (meta.get("lifecycle_stage"), experiment.get("lifecycle_stage")):
            return None
        run_id = re.split(r"[/\\]", file.file.location)[-2]
        names = [_text_at(file, f"tags/{NAME_TAG}") or str(meta.get("run_name") or meta.get("name") or run_id)]
        folder = "."
        while len(names) < _DEEPEST and (parent := _text_at(file, f"{folder}/tags/{PARENT_TAG}")).isalnum():
            folder = f"../{parent}"
            names.append(_text_at(file, f"{folder}/tags/{NAME_TAG}") or parent)
        files = dict(_named_in(file, "metrics/"))
        self._metrics = known = {own: self._metrics.get(own) or _metric_in(own) for own in files.values()}
        return MlflowRun(
            run_id,
            (str(experiment.get("name") or ""), *reversed(names)),
            _STATUS.get(meta["status"], "") if isinstance(meta["status"], int) else str(meta["status"]),
            {name: decoded(own.read(0, _LONGEST_PARAM)) for name, own in _named_in(file, "params/")},
            {name: known[own][0] for name, own in files.items() if len(known[own][0].steps)},
            tuple((own.name, fault) for own, (_, fault) in known.items() if fault),
        )


def _named_in(file: TableFile, folder: str) -> Iterator[tuple[str, File]]:
    start = len(file.file.name) - len(file.basename) + len(folder)
    return ((own.name[start:], own) for own in file.beside(folder) if "/." not in own.name[start - 1 :])


def _text_at(file: TableFile, path: str) -> str:
    return "".join(decoded(own.read(0, _LONGEST_PARAM)) for own in file.beside(path)).strip()


def _meta_at(file: TableFile, path: str) -> dict[str, Any]:
    with contextlib.suppress(ValueError):
        return next((meta for meta in map(read_yaml, file.beside(path)) if isinstance(meta, dict)), {})
    return {}


def _metric_in(file: File) -> tuple[Metric, str | None]:
    """A line is `MILLISECONDS VALUE STEP`. The first versions wrote no step, and the latest may add a data set."""
    *lines, _half_written = decoded(file.read()).split("\n")
    with contextlib.suppress(ValueError):
        if lines and lines[0]:
            return _columns(np.loadtxt(lines, _LINE, comments=None, usecols=(0, 1, 2), ndmin=1)), None
    rows, damaged = [], []
    for number, words in enumerate(map(str.split, lines), 1):
        try:
            if words:
                rows.append(np.array((int(words[0]), float(words[1]), int(words[2]) if words[2:] else 0), _LINE))
        except (ValueError, IndexError, OverflowError):
            damaged.append(number)
    fault = f"{len(damaged):,} damaged lines are left out, from line {damaged[0]}" if damaged else None
    return _columns(np.array(rows, _LINE)), fault


def _columns(rows: Any) -> Metric:
    return Metric(rows["milliseconds"].copy(), rows["values"].copy(), rows["steps"].copy())
