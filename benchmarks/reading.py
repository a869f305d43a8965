"""Reading logs, beside the peers. Each figure is the median of several turns, taken in rotation, on a warm cache."""

from __future__ import annotations

import contextlib
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks import processes
from benchmarks.processes import side_by_side

_TURNS = 7
_OTHER_SHAPES = (
    "tiny",
    "2,000 small runs",
    "2,000 small runs, no two alike",
    "2,000 tags",
    "50 values an event",
    "images and histograms",
)


@contextlib.contextmanager
def _logdir(shape: str) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        # In a process of its own: a child's peak memory starts from its parent's.
        processes.python("-m", "benchmarks.shapes", shape, folder)
        yield Path(folder)


def measure() -> dict[str, float]:
    figures = {}
    with _logdir("10M points") as logdir:
        ours, server = side_by_side(logdir, processes.ours_to_json, processes.data_server)
        parsed = processes.tbparse(logdir)
        idle, appended = _refreshes(logdir)
    with _logdir("100M points") as logdir:
        [large] = side_by_side(logdir, processes.ours_to_json)
    for name, cost in {"ours": ours, "data server": server, "tbparse": parsed}.items():
        figures |= cost.figures(f"10M points, {name}")
    return figures | {
        "times as fast as the data server": server.seconds / ours.seconds,
        "times as fast as tbparse": parsed.seconds / ours.seconds,
        "share of the data server's memory": ours.megabytes / server.megabytes,
        "100M points, times the time": large.seconds / ours.seconds,
        "100M points, times the memory": large.megabytes / ours.megabytes,
        "refresh with nothing new (ms)": idle,
        "refresh after one run grew, with its epochs (ms)": appended,
        "tb-ensemble --help (s)": statistics.median(processes.command("--help").seconds for _ in range(_TURNS)),
    }


def measure_other_shapes() -> dict[str, float]:
    figures = {}
    for shape in _OTHER_SHAPES:
        with _logdir(shape) as logdir:
            ours, server = side_by_side(logdir, processes.ours_to_json, processes.data_server, turns=_TURNS)
            held = processes.megabytes_with_workers("epochs", logdir, "--format", "json")
        figures[f"{shape}, with its workers (MB)"] = held
        figures |= ours.figures(f"{shape}, epochs as JSON") | server.figures(f"{shape}, data server")
    return figures


def _refreshes(logdir: Path) -> tuple[float, float]:
    output = subprocess.run(
        [sys.executable, "-m", "benchmarks.reading", logdir], check=True, capture_output=True, text=True
    )
    idle, appended = map(float, output.stdout.split())
    return idle, appended


def _time_refreshes(logdir: Path) -> None:
    import tb_ensemble_plugin as tbe
    from benchmarks.shapes import scalars_event
    from tb_ensemble_plugin.logs.checksum import frame

    logs = tbe.load(logdir)
    logs.epochs()
    for grows in (False, True):
        times = []
        for step in range(150_000, 150_021):
            with next(logdir.glob("run0/*")).open("ab") if grows else contextlib.nullcontext() as file:
                if file:
                    file.write(frame(scalars_event(step, "train/loss").SerializeToString()))
            began = time.perf_counter()
            logs.refresh().epochs()
            times.append(time.perf_counter() - began)
        print(1000 * statistics.median(times))


if __name__ == "__main__":
    _time_refreshes(Path(sys.argv[1]))
