"""Times whole processes: ours, TensorBoard's Rust loader, and tbparse. Linux only."""

from __future__ import annotations

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import astuple, dataclass
from pathlib import Path


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float
    cpu_seconds: float

    def figures(self, name: str) -> dict[str, float]:
        return {f"{name} (s)": self.seconds, f"{name} (CPU s)": self.cpu_seconds, f"{name} (MB)": self.megabytes}


def side_by_side(logdir: Path, *readers: Callable[[Path], Cost], turns: int = 3) -> list[Cost]:
    """The medians of several turns, taken in rotation."""
    rounds = [[astuple(reader(logdir)) for reader in readers] for _ in range(turns)]
    return [Cost(*map(statistics.median, zip(*costs, strict=True))) for costs in zip(*rounds, strict=True)]


def cpu_seconds_of(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def megabytes_of(pid: int, field: str = "VmRSS") -> float:
    return int(Path(f"/proc/{pid}/status").read_text().partition(f"{field}:")[2].split()[0]) / 1024


def _finished(process: subprocess.Popen[bytes], began: float) -> Cost:
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise RuntimeError(f"{process.args!r} ended with {process.returncode}")
    return Cost(time.perf_counter() - began, usage.ru_maxrss / 1024, usage.ru_utime + usage.ru_stime)


def python(*arguments: str | Path) -> Cost:
    began = time.perf_counter()
    return _finished(subprocess.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL), began)


def command(*arguments: str | Path) -> Cost:
    return python(Path(sys.executable).with_name("tb-ensemble"), *arguments)


def ours_to_json(logdir: Path) -> Cost:
    return command("epochs", logdir, "--format", "json")


def tbparse(logdir: Path) -> Cost:
    return python("-c", "import sys, tbparse; assert len(tbparse.SummaryReader(sys.argv[1]).scalars)", logdir)


def data_server(logdir: Path) -> Cost:
    """Every scalar, with checksums. The clock stops when it says that it has loaded them."""
    import tensorboard_data_server

    flags = ["--samples-per-plugin", "scalars=all", "--reload", "once", "--checksum", "--port", "0", "-v"]
    began = time.perf_counter()
    arguments = [tensorboard_data_server.server_binary(), "--logdir", logdir, *flags]
    with subprocess.Popen(arguments, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        try:
            assert process.stderr is not None
            next(line for line in process.stderr if b"Finished load cycle" in line)
            return Cost(time.perf_counter() - began, megabytes_of(process.pid, "VmHWM"), cpu_seconds_of(process.pid))
        finally:
            process.terminate()
