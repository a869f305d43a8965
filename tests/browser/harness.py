"""Starts a real TensorBoard and a real Chromium. The browser tests, the benchmark and the screenshot share it."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote

from playwright.sync_api import Browser, sync_playwright

ROOT = Path(__file__).resolve().parents[2]
DEMO_LOGS = ROOT / "demo_logs"
TAB_FRAME = "iframe[src*='name=ensemble']"

_STARTUP_SECONDS = 90
# As on a plain install, which also starts several seconds sooner.
_WITHOUT_TENSORFLOW = "import sys; sys.modules['tensorflow'] = None; from tensorboard.main import run_main; run_main()"
_QUIET_CHROMIUM = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]


@contextmanager
def tensorboard(*flags: str | Path) -> Iterator[str]:
    """Yields its address."""
    command = [sys.executable, "-c", _WITHOUT_TENSORFLOW, "--host=127.0.0.1", "--port=0", *map(str, flags)]
    with tempfile.TemporaryDirectory() as folder, Path(folder, "output").open("wb") as output:
        process = subprocess.Popen(command, cwd=ROOT, stdout=output, stderr=output)
        try:
            deadline = time.monotonic() + _STARTUP_SECONDS
            while not (started := re.search(r" at (http://\S+) \(Press", printed := Path(output.name).read_text())):
                if process.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"TensorBoard did not start:\n{printed}")
                time.sleep(0.05)
            yield started[1]
        finally:
            process.terminate()
            process.wait()


@contextmanager
def chromium() -> Iterator[Browser]:
    """From $CHROMIUM or the PATH, or else Playwright's own."""
    path = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=_QUIET_CHROMIUM)
        yield browser
        browser.close()


def tab_link(address: str, **state: str) -> str:
    return f"{address}#ensemble" + "".join(f"&p.ensemble.{key}={quote(text)}" for key, text in state.items())
