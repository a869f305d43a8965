"""Times `tb-ensemble summary` on a forest of 1 GB beside `joblib.load`, and on many runs that share one folder."""

from __future__ import annotations

import os
import shutil
import tempfile
from pathlib import Path

import tb_ensemble_plugin as tbe
from benchmarks import processes
from benchmarks.checkpoints import transformer, write_sparse_safetensors
from tests.events import records, scalar_event

RUNS = (500, 5000)
_START = 1.7e9
# Ten deep trees are grown, and copied to make a thousand.
_SAVE_FOREST = """
import copy, sys, joblib, numpy as np
from sklearn.ensemble import RandomForestRegressor
random = np.random.default_rng(0)
x, y = random.random((11_000, 20)), random.random(11_000)
forest = RandomForestRegressor(10, max_features=1, random_state=0).fit(x, y)
forest.estimators_ = [copy.deepcopy(tree) for tree in forest.estimators_ * 100]
for path, level in zip(sys.argv[1:], (0, 1)):
    joblib.dump(forest, path, compress=level)
"""


def _summary(path: Path) -> processes.Cost:
    return processes.command("summary", path, "--format", "json")


def _joblib(path: Path) -> processes.Cost:
    return processes.python("-c", "import sys, joblib; joblib.load(sys.argv[1])", path)


def measure_forest() -> dict[str, float]:
    figures: dict[str, float] = {}
    with tempfile.TemporaryDirectory() as name:
        paths = [Path(name, f"{kind}.joblib") for kind in ("plain", "compressed")]
        processes.python("-c", _SAVE_FOREST, *paths)
        for path in paths:
            ours, theirs = processes.side_by_side(path, _summary, _joblib)
            figures[f"{path.stem} (GB)"] = path.stat().st_size / 1e9
            figures |= ours.figures(f"{path.stem}, ours") | theirs.figures(f"{path.stem}, joblib.load")
    return figures


def _write_runs(root: Path, count: int) -> None:
    """Each run lasts 100 seconds, and saves a checkpoint under a name that says nothing of the run."""
    write_sparse_safetensors(root / "one", transformer(1, 8))
    (root / "checkpoints").mkdir()
    for number in range(count):
        start, run = _START + 1000 * number, root / f"logs/version_{number}"
        run.mkdir(parents=True)
        points = (scalar_event("val_loss", 1 / (1 + step), step, start + step) for step in range(0, 101, 10))
        (run / "events.out.tfevents.1").write_bytes(records(*points))
        saved = shutil.copy(root / "one", root / f"checkpoints/epoch=9-step=100-v{number}.safetensors")
        os.utime(saved, (start + 101, start + 101))
    (root / "one").unlink()


def measure_shared_folder() -> dict[str, float]:
    figures: dict[str, float] = {}
    for count in RUNS:
        with tempfile.TemporaryDirectory() as name:
            _write_runs(Path(name), count)
            assert all(row.params and row.checkpoint for row in tbe.load(name).compare().rows)
            figures |= processes.command("compare", name).figures(f"{count:,} runs with one checkpoints/")
    return figures
