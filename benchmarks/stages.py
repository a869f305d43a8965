"""Where the time of `compare` goes on a sweep in one process, beside the command's time and the data server's."""

from __future__ import annotations

import gc
import json
import os
import statistics
import subprocess
import sys
import time

from benchmarks import processes
from benchmarks.heavy import heavy_logdir

_TURNS = 5


def _seconds_by_stage(logdir: str) -> dict[str, float]:
    gc.disable()
    ends = {"": time.perf_counter()}
    from tb_ensemble_plugin.api import load

    ends["imports"] = time.perf_counter()
    logs = load(logdir)
    ends["reading"] = time.perf_counter()
    _ = logs._analysis.experiments
    ends["trainings and epochs"] = time.perf_counter()
    comparison = logs.compare()
    ends["curves, ranking and groups"] = time.perf_counter()
    str(comparison)
    ends["the table"] = time.perf_counter()
    return {stage: ends[stage] - before for stage, before in zip(list(ends)[1:], ends.values(), strict=False)}


def measure() -> dict[str, float]:
    figures, everywhere = {}, os.sched_getaffinity(0)
    with heavy_logdir("sweep") as logdir:
        command = [sys.executable, "-m", "benchmarks.stages", str(logdir)]
        for cores in (everywhere, {min(everywhere)}):
            os.sched_setaffinity(0, cores)
            turns = [
                json.loads(subprocess.check_output(command, env={**os.environ, "OPENBLAS_NUM_THREADS": "1"}))
                | {"the command": processes.command("compare", logdir).seconds}
                | {"the data server": processes.data_server(logdir).seconds}
                for _ in range(_TURNS)
            ]
            figures |= {
                f"{len(cores)} cores, {name} (s)": statistics.median(t[name] for t in turns) for name in turns[0]
            }
    return figures


if __name__ == "__main__":
    print(json.dumps(_seconds_by_stage(sys.argv[1])))
