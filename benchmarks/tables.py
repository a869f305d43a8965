"""A table of a million rows, beside pandas. Each figure is the median of several turns, in seconds."""

from __future__ import annotations

import statistics
import tempfile
import time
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


def _seconds(work: Callable[[], object]) -> float:
    turns = []
    for _ in range(_TURNS):
        began = time.perf_counter()
        work()
        turns.append(time.perf_counter() - began)
    return statistics.median(turns)


def _rank(path: Path) -> None:
    assert tbe.load(path).compare().to_dict()["rows"][0]["epochs"] == _ROWS // _BATCHES


def measure() -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        csv, lines, frame = Path(folder, "log.csv"), Path(folder, "log.jsonl"), _frame()
        frame.to_csv(csv, index=False)
        frame.to_json(lines, orient="records", lines=True)
        return {
            "a million rows of CSV, read and ranked, s": _seconds(partial(_rank, csv)),
            "the same, pandas.read_csv alone, s": _seconds(partial(pd.read_csv, csv)),
            "a million rows of JSON Lines, read and ranked, s": _seconds(partial(_rank, lines)),
            "the same, pandas.read_json alone, s": _seconds(partial(pd.read_json, lines, lines=True)),
        }
