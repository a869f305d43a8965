"""Starts a real Chromium. The browser tests, the benchmark and the screenshot share it."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import quote

from playwright.sync_api import Browser, sync_playwright

from tests.servers import ROOT

DEMO_LOGS = ROOT / "demo_logs"
TAB_FRAME = "iframe[src*='name=ensemble']"

_QUIET_CHROMIUM = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]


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
