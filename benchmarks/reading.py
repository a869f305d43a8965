"""Reading logs, beside the peers. Each figure is the median of several turns, taken in rotation, on a warm cache."""

from __future__ import annotations

import contextlib
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks import processes
from benchmarks.processes import Cost

_TURNS = 5
_SHORT_TURNS = 11
_OTHER_SHAPES = (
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


def _side_by_side(logdir: Path, *readers: Callable[[Path], Cost], turns: int = _TURNS) -> list[Cost]:
    rounds = [[reader(logdir) for reader in readers] for _ in range(turns)]
    return [
        Cost(statistics.median(cost.seconds for cost in costs), statistics.median(cost.megabytes for cost in costs))
        for costs in zip(*rounds, strict=True)
    ]


def measure() -> dict[str, float]:
    figures = {}
    with _logdir("10M points") as logdir:
        ours, server = _side_by_side(logdir, processes.ours_to_json, processes.data_server)
        parsed = processes.tbparse(logdir)
        idle, appended = _refreshes(logdir)
    with _logdir("100M points") as logdir:
        [large] = _side_by_side(logdir, processes.ours_to_json, turns=3)
    for name, cost in {"ours": ours, "data server": server, "tbparse": parsed}.items():
        figures |= {f"10M points, {name} (s)": cost.seconds, f"10M points, {name} (MB)": cost.megabytes}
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
    """Start-up, which is each reader's time on a tiny logdir, is taken off."""
    readers = {
        "columns": processes.ours_to_columns,
        "epochs": processes.ours_to_statistics,
        "as JSON": processes.ours_to_json,
        "data server": processes.data_server,
    }
    with _logdir("tiny") as logdir:
        start_ups = _side_by_side(logdir, *readers.values(), turns=_SHORT_TURNS)
    figures = {f"start-up, {name} (s)": cost.seconds for name, cost in zip(readers, start_ups, strict=True)}
    for shape in _OTHER_SHAPES:
        with _logdir(shape) as logdir:
            costs = dict(zip(readers, _side_by_side(logdir, *readers.values(), turns=_SHORT_TURNS), strict=True))
        figures |= {
            f"{shape}, {name} (s)": cost.seconds - start.seconds
            for (name, cost), start in zip(costs.items(), start_ups, strict=True)
        }
        figures |= {f"{shape}, {name} (MB)": costs[name].megabytes for name in ("epochs", "data server")}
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
