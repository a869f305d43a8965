"""`tb-ensemble compare` on the heaviest logdirs beside the data server, with start-up counted, and their reports."""

from __future__ import annotations

import contextlib
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks import processes

SIZES = {
    "llm": 500_000,
    "resumed": 500_000,
    "requeues": 300,
    "ranks": 512,
    "sweep": 2000,
    "tags": 10_000,
    "epochs": 100_000,
}


@contextlib.contextmanager
def heavy_logdir(shape: str, size: int | None = None) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        # In a process of its own: a child's peak memory starts from its parent's.
        processes.python("-m", "benchmarks.heavy_logs", shape, str(size or SIZES[shape]), folder)
        yield Path(folder)


def measure() -> dict[str, float]:
    figures = {}
    for shape, size in SIZES.items():
        with heavy_logdir(shape) as logdir:
            ours, server = processes.side_by_side(logdir, partial(processes.command, "compare"), processes.data_server)
            figures |= ours.figures(f"{shape} {size}, compare") | server.figures(f"{shape} {size}, data server")
            figures[f"{shape} {size}, with its workers (MB)"] = processes.megabytes_with_workers("compare", logdir)
            figures |= _report(f"{shape} {size}", logdir)
            if shape == "epochs":
                figures |= processes.command("epochs", logdir).figures(f"{shape} {size}, as a table")
    with heavy_logdir("tags", 1000) as logdir:
        return figures | _report("tags 1000", logdir)


def measure_growth() -> dict[str, float]:
    """Ten times the job should cost no more than ten times as much, once start-up is taken off."""
    figures = {}
    for shape, sizes in {"folds": (2, 1000, 10_000), "tags": (4, 2000, 20_000)}.items():
        for size in sizes:
            with heavy_logdir(shape, size) as logdir:
                figures |= processes.command("compare", logdir).figures(f"{shape} {size}")
    return figures


def _report(name: str, logdir: Path) -> dict[str, float]:
    cost = processes.command("report", logdir, "-o", logdir / "report.html")
    size = (logdir / "report.html").stat().st_size
    return {f"{name}, report (CPU s)": cost.cpu_seconds, f"{name}, report (MB on disk)": size / 1e6}
