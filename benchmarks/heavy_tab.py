"""The tab on the heaviest logdirs, in a real browser and a real TensorBoard."""

from __future__ import annotations

import contextlib
import statistics
import threading
import time
import urllib.request
from collections.abc import Iterator
from pathlib import Path

from playwright.sync_api import Browser, Frame

from benchmarks import processes
from benchmarks.browser import TIME_CLICK, open_tab
from benchmarks.heavy import heavy_logdir
from benchmarks.heavy_logs import BEGAN, training
from tests.browser.harness import chromium
from tests.servers import tensorboard_process

_RECEIVED = """() => performance.getEntriesByType("resource").filter(({ name }) => name.includes("/internal/"))
  .reduce((sum, entry) => sum + entry.decodedBodySize, 0) / 1e6"""
_REPEATS = 5


@contextlib.contextmanager
def _waits_for(address: str) -> Iterator[list[float]]:
    """How long one of TensorBoard's own routes takes to answer meanwhile."""
    waits, done = [0.0], threading.Event()

    def ask() -> None:
        while not done.wait(0.2):
            began = time.perf_counter()
            urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"{address}data/logdir").close()
            waits.append(time.perf_counter() - began)

    asker = threading.Thread(target=ask)
    asker.start()
    try:
        yield waits
    finally:
        done.set()
        asker.join()


def _clicks(frame: Frame) -> dict[str, float]:
    """The slowest kind of click, by its median."""
    targets = [frame.get_by_role("button", name=name, exact=True).first for name in ("Compare", "Epochs", "Log scale")]
    rounds = [[target.evaluate(TIME_CLICK) for target in targets] for _ in range(_REPEATS)]
    return {
        name: max(statistics.median(times[moment] for times in own) for own in zip(*rounds, strict=True))
        for moment, name in enumerate(("click to next frame (ms)", "click to all drawn (ms)"))
    }


def in_the_tab(browser: Browser, logdir: Path, grows_from: int | None = None) -> dict[str, float]:
    # The data server is a process of its own, so TensorBoard's own loading is not counted.
    with tensorboard_process("--logdir", logdir, "--load_fast=true") as (address, pid):
        before, began = processes.cpu_seconds_of(pid), time.perf_counter()
        with _waits_for(address) as waits:
            page, frame = open_tab(browser, address)
        figures = {
            "loaded (s)": time.perf_counter() - began,
            "server (CPU s)": processes.cpu_seconds_of(pid) - before,
            "the command (CPU s)": processes.command("compare", logdir).cpu_seconds,
            "JSON (MB)": frame.evaluate(_RECEIVED),
            "longest wait for TensorBoard (ms)": 1000 * max(waits),
            "DOM nodes": frame.evaluate("document.querySelectorAll('*').length"),
        }
        if grows_from:
            with next(logdir.glob("*/events*")).open("ab") as file, page.expect_response("**/curves?*"):
                file.writelines(training(range(grows_from, grows_from + 10), 2, 1, BEGAN, "epoch"))
                file.flush()
            page.wait_for_timeout(1500)
            figures["JSON for an update (MB)"] = frame.evaluate(_RECEIVED) - figures["JSON (MB)"]
        figures |= _clicks(frame)
        figures["JSON with Compare (MB)"] = frame.evaluate(_RECEIVED)
        page.close()
    return figures


def measure() -> dict[str, float]:
    figures = {}
    with chromium() as browser:
        for shape, size in (("sweep", 2000), ("sweep", 5000), ("epochs", 100_000), ("tags", 10_000)):
            with heavy_logdir(shape, size) as logdir:
                own = in_the_tab(browser, logdir, size if shape == "epochs" else None)
            figures |= {f"{shape} {size}, {name}": figure for name, figure in own.items()}
    return figures
