"""Times whole processes: ours, TensorBoard's Rust loader, and tbparse. Linux only."""

from __future__ import annotations

import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float


def _finished(process: subprocess.Popen[bytes], began: float) -> Cost:
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise RuntimeError(f"{process.args!r} ended with {process.returncode}")
    return Cost(time.perf_counter() - began, usage.ru_maxrss / 1024)


def python(*arguments: str | Path) -> Cost:
    began = time.perf_counter()
    return _finished(subprocess.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL), began)


def command(*arguments: str | Path) -> Cost:
    return python(Path(sys.executable).with_name("tb-ensemble"), *arguments)


def ours_to_json(logdir: Path) -> Cost:
    return command("epochs", logdir, "--format", "json")


def ours_to_statistics(logdir: Path) -> Cost:
    code = (
        "import sys, tb_ensemble_plugin as t; e = t.load(sys.argv[1]).epochs(); assert e[0].epochs and not e.problems"
    )
    return python("-c", code, logdir)


def ours_to_columns(logdir: Path) -> Cost:
    return python("-c", "import sys, tb_ensemble_plugin as t; assert not t.load(sys.argv[1]).problems", logdir)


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
            seconds = time.perf_counter() - began
            status = Path(f"/proc/{process.pid}/status").read_text()
        finally:
            process.terminate()
    return Cost(seconds, int(status.partition("VmHWM:")[2].split()[0]) / 1024)
