"""Times whole processes: ours, TensorBoard's Rust loader, and tbparse. Linux only."""

from __future__ import annotations

import contextlib
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import astuple, dataclass
from pathlib import Path

_COMMAND = Path(sys.executable).with_name("tb-ensemble")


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


def _kilobytes(path: str, field: str) -> int:
    return int(Path(path).read_text().partition(f"{field}:")[2].split()[0])


def megabytes_of(pid: int, field: str = "VmRSS") -> float:
    return _kilobytes(f"/proc/{pid}/status", field) / 1024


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
    return python(_COMMAND, *arguments)


def megabytes_with_workers(*arguments: str | Path) -> float:
    """The most that the command, its workers and the results between them hold at once. Shared pages count once.

    Looking slows the command, so this takes a turn of its own.
    """

    def field(path: str, name: str) -> int:
        with contextlib.suppress(OSError, IndexError):  # The process has ended.
            return _kilobytes(path, name)
        return 0

    peak, in_files = 0, field("/proc/meminfo", "Shmem")
    with subprocess.Popen([sys.executable, _COMMAND, *arguments], stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            pids = [process.pid, *Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()]
            held = sum(field(f"/proc/{pid}/smaps_rollup", "Pss") for pid in pids)
            peak = max(peak, held + field("/proc/meminfo", "Shmem") - in_files)
            time.sleep(0.01)
    return peak / 1024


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
