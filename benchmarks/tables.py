"""A table of a million rows beside pandas, and what one more row costs. Medians of several turns, in CPU time."""

from __future__ import annotations

import statistics
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import tb_ensemble_plugin as tbe

_ROWS, _BATCHES, _TURNS = 1_000_000, 1000, 3


def _frame() -> pd.DataFrame:
    """Shaped like Lightning's metrics.csv, with its empty cells."""
    steps = np.arange(_ROWS)
    losses = np.random.default_rng(0).random(_ROWS, np.float32).astype(np.float64)
    validated = np.where(steps % _BATCHES == _BATCHES - 1, losses, np.nan)
    return pd.DataFrame({"epoch": steps // _BATCHES, "step": steps, "train_loss": losses, "val_loss": validated})


def cpu_seconds(work: Callable[[], object], turns: int = _TURNS) -> float:
    spent = []
    for _ in range(turns):
        began = time.process_time()
        work()
        spent.append(time.process_time() - began)
    return statistics.median(spent)


def _rank(path: Path) -> tbe.Logdir:
    logdir = tbe.load(path)
    assert logdir.compare().to_dict()["rows"][0]["epochs"] == _ROWS // _BATCHES
    return logdir


def _growing(path: Path, line: str) -> tuple[float, float]:
    """The milliseconds of a refresh after one more row, and the most megabytes that the first read held."""
    tracemalloc.start()
    logdir, steps = _rank(path), iter(range(_ROWS, 2 * _ROWS))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()

    def add_a_row() -> None:
        with path.open("a") as file:
            file.write(line % next(steps))
        logdir.refresh().compare()

    return 1000 * cpu_seconds(add_a_row), peak / 1e6


def measure() -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        csv, lines, frame = Path(folder, "log.csv"), Path(folder, "log.jsonl"), _frame()
        frame.to_csv(csv, index=False)
        frame.to_json(lines, orient="records", lines=True)
        figures = {}
        for name, path, peer, line in (
            ("CSV", csv, pd.read_csv, "1000,%d,0.5,\n"),
            ("JSON Lines", lines, partial(pd.read_json, lines=True), '{"epoch":1000,"step":%d,"train_loss":0.5}\n'),
        ):
            turns = [[cpu_seconds(partial(read, path), 1) for read in (_rank, peer)] for _ in range(5)]
            ours, theirs = map(statistics.median, zip(*turns, strict=True))
            figures[f"a million rows of {name}, read and ranked, CPU s"] = ours
            figures[f"{name}, parsed by pandas, CPU s"] = theirs
            refresh, peak = _growing(path, line)
            figures |= {f"{name}, one more row, ranked again, CPU ms": refresh, f"{name}, peak memory, MB": peak}
        return figures
