"""What an open tab's server does when the logs have grown by a few steps, beside working the same out afresh."""

from __future__ import annotations

import statistics
import time
from pathlib import Path
from typing import NamedTuple

from benchmarks.heavy import heavy_logdir
from benchmarks.heavy_logs import SECONDS_A_STEP, training
from tb_ensemble_plugin.analysis import Analysis, Analyst
from tb_ensemble_plugin.analysis.highlights import highlights
from tb_ensemble_plugin.export.json_text import json_text
from tb_ensemble_plugin.logs.collector import collector_paused
from tb_ensemble_plugin.settings import Settings
from tb_ensemble_plugin.wire.curves import View, curves
from tb_ensemble_plugin.wire.overview import overview
from tb_ensemble_plugin.wire.types.overview import Status

_TURNS, _NEW_STEPS, _CHARTS, _RUNS_SHOWN = 9, 5, 4, 20


class Growth(NamedTuple):
    shape: str
    size: int
    tags: int
    validated_every: int
    files: int = 1
    """How many of the last files grow."""
    more_tags: tuple[str, ...] = ()


CASES = (
    Growth("llm", 50_000, 30, 500),
    Growth("llm", 500_000, 30, 500),
    Growth("resumed", 500_000, 30, 500),
    Growth("requeues", 300, 10, 500),
    Growth("ranks", 512, 4, 500, files=512),
    Growth("sweep", 2000, 18, 20, files=20),
    Growth("tags", 10_000, 10_000, 20),
    Growth("epochs", 100_000, 2, 1, more_tags=("epoch",)),
)


def _draw(analysis: Analysis) -> None:
    """All that the Epochs view asks for at an update."""
    found = overview(analysis, "", Status(0, None))
    shown = list(analysis.experiments)[-_RUNS_SHOWN:]
    charts = [curves(analysis, metric["name"], shown, View()) for metric in found["metrics"][:_CHARTS]]
    for answer in (found, *charts, highlights(analysis)):
        json_text(answer)


def _grow(logdir: Path, analysis: Analysis, case: Growth) -> None:
    logs = [log for folder in analysis.snapshot.folders.values() for log in folder.logs]
    for log in logs[-case.files :]:
        loss = log.scalars["train/loss"]
        last, began = int(loss.steps[-1]), float(loss.wall_times[-1] - loss.steps[-1] * SECONDS_A_STEP)
        steps = range(last + 1, last + 1 + _NEW_STEPS)
        with (logdir / log.file.name).open("ab") as file:
            file.writelines(training(steps, case.tags, case.validated_every, began, *case.more_tags))


def _times(logdir: Path, case: Growth) -> dict[str, float]:
    analyst, settings, turns = Analyst(logdir), Settings(), []
    _draw(analysis := analyst.analyse(analyst.reader.refresh(), settings))
    for _ in range(_TURNS):
        _grow(logdir, analysis, case)
        with collector_paused():
            began = time.perf_counter()
            snapshot = analyst.reader.refresh()
            read = time.perf_counter()
            _draw(analysis := analyst.analyse(snapshot, settings))
            drawn = time.perf_counter()
            _draw(Analyst(logdir).analyse(snapshot, settings))
            turns.append((read - began, drawn - read, time.perf_counter() - drawn))
    names = ("reading (ms)", "working out (ms)", "working out afresh (ms)")
    return {name: 1000 * statistics.median(own) for name, own in zip(names, zip(*turns, strict=True), strict=True)}


def measure() -> dict[str, float]:
    figures = {}
    for case in CASES:
        with heavy_logdir(case.shape, case.size) as logdir:
            figures |= {f"{case.shape} {case.size}, {name}": ms for name, ms in _times(logdir, case).items()}
    return figures
