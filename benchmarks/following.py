"""What an open tab costs TensorBoard's process: beside a data set, and while ranks or runs grow."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from pathlib import Path

from playwright.sync_api import Browser

from benchmarks import processes
from benchmarks.browser import open_tab
from benchmarks.heavy import heavy_logdir
from benchmarks.heavy_logs import training
from tests.browser.harness import chromium
from tests.servers import tensorboard_process

DATA_FILES = 300_000
_STEPS_A_SECOND = 5
_SETTLING_SECONDS = 10


def growing(files: Sequence[Path], first_step: int, tags: int, validated_every: int) -> Callable[[int], None]:
    def grow(second: int) -> None:
        first = first_step + second * _STEPS_A_SECOND
        data = b"".join(training(range(first, first + _STEPS_A_SECOND), tags, validated_every))
        for path in files:
            with path.open("ab") as file:
                file.write(data)

    return grow


def watched(browser: Browser, logdir: Path, minutes: int, grow: Callable[[int], None] | None) -> dict[str, float]:
    """The share of a core, and the memory after each minute."""
    with tensorboard_process("--logdir", logdir, "--load_fast=true") as (address, pid):
        page, _ = open_tab(browser, address)
        page.wait_for_timeout(1000 * _SETTLING_SECONDS)
        figures, before, began = {}, processes.cpu_seconds_of(pid), time.monotonic()
        for second in range(60 * minutes):
            if grow:
                grow(second)
            page.wait_for_timeout(1000 * max(began + second + 1 - time.monotonic(), 0))
            if second % 60 == 59:
                figures[f"after minute {second // 60 + 1} (MB)"] = processes.megabytes_of(pid)
        figures["% of a core"] = 100 * (processes.cpu_seconds_of(pid) - before) / (time.monotonic() - began)
        page.close()
    return figures


def beside_a_data_set(browser: Browser) -> dict[str, float]:
    with heavy_logdir("sweep", 5) as logdir:
        (logdir / "images").mkdir()
        for number in range(DATA_FILES):
            (logdir / f"images/{number:06}.jpg").touch()
        return watched(browser, logdir, 1, None)


def ranks_growing(browser: Browser) -> dict[str, float]:
    with heavy_logdir("ranks") as logdir:
        return watched(browser, logdir, 1, growing(list(logdir.glob("*/*")), 5000, 4, 500))


def runs_growing(browser: Browser) -> dict[str, float]:
    with heavy_logdir("sweep", 200) as logdir:
        return watched(browser, logdir, 5, growing(sorted(logdir.glob("*/*/*"))[:20], 210, 18, 20))


def measure() -> dict[str, float]:
    with chromium() as browser:
        cases = (beside_a_data_set, ranks_growing, runs_growing)
        return {f"{case.__name__}, {name}": figure for case in cases for name, figure in case(browser).items()}
