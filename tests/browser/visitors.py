"""The few things that the tests of links and downloads do, in Chromium and in Firefox.

Playwright drives only its own build of Firefox, so the stock one is driven through Mozilla's Marionette.
"""

import contextlib
import os
import shutil
import time
from pathlib import Path

from marionette_driver import By, Wait, errors
from marionette_driver.marionette import Marionette

from tests.browser.harness import TAB_FRAME
from tests.servers import free_port

_PATIENCE_SECONDS = 30


def button(name, within=""):
    return f'{within}//button[@aria-label="{name}" or normalize-space()="{name}"]'


def card(title):
    return f'//section[@aria-label="{title}"]'


class Visitor:
    """Finds things by XPath: in the tab, or in the page itself if that is a report."""

    def open(self, url):
        self.go("about:blank")
        self.go(url)

    def back(self):
        self.in_page("history.back()")

    def forward(self):
        self.in_page("history.forward()")

    @property
    def address(self):
        return self.in_page("location.href")

    def sees(self, text, path="//body"):
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while text not in (seen := self.text(path)):
            assert time.monotonic() < deadline, f"{text!r} is not in {seen!r}"
            time.sleep(0.05)
        return seen


class InChromium(Visitor):
    def __init__(self, page):
        self.page = page

    def _find(self, path):
        root = self.page if self.page.url.startswith("file:") else self.page.frame_locator(TAB_FRAME)
        return root.locator(f"xpath={path}").first

    def go(self, url):
        self.page.goto(url)

    def in_page(self, expression):
        return self.page.evaluate(expression)

    def click(self, path):
        self._find(path).click()

    def type(self, path, text):
        self._find(path).fill(text)

    def text(self, path):
        return self._find(path).text_content()

    def download(self, path):
        with self.page.expect_download() as started:
            self.click(path)
        return Path(started.value.path()).read_bytes()


class InFirefox(Visitor):
    def __init__(self, driver, downloads):
        self.driver, self.downloads = driver, downloads

    def _do(self, path, action):
        """The page may be drawn again at any moment, so the whole is tried until it works."""

        def attempt(driver):
            driver.switch_to_frame()
            if not driver.get_url().startswith("file:"):
                driver.switch_to_frame(driver.find_element(By.CSS_SELECTOR, TAB_FRAME))
            return [action(driver.find_element(By.XPATH, path))]

        wait = Wait(self.driver, _PATIENCE_SECONDS, 0.05, ignored_exceptions=errors.MarionetteException)
        return wait.until(attempt, message=path)[0]

    def go(self, url):
        self.driver.navigate(url)

    def in_page(self, expression):
        self.driver.switch_to_frame()
        return self.driver.execute_script(f"return {expression}")

    def click(self, path):
        self._do(path, lambda element: element.click())

    def type(self, path, text):
        self._do(path, lambda element: element.send_keys(text))

    def text(self, path):
        return self._do(path, lambda element: element.get_property("textContent"))

    def download(self, path):
        before = set(self.downloads.iterdir())
        self.click(path)

        def finished(_):
            new = set(self.downloads.iterdir()) - before
            return len(new) == 1 and (file := new.pop()).suffix != ".part" and file.exists() and file.read_bytes()

        return Wait(self.driver, _PATIENCE_SECONDS, 0.05).until(finished)


@contextlib.contextmanager
def firefox(folder):
    """From $FIREFOX or the PATH."""
    path = os.environ.get("FIREFOX") or shutil.which("firefox-esr") or shutil.which("firefox")
    assert path, "Firefox is not installed. Install it, or name its binary in $FIREFOX."
    (downloads := folder / "downloads").mkdir()
    preferences = {
        "browser.download.dir": str(downloads),
        "browser.download.folderList": 2,
        "browser.download.alwaysOpenPanel": False,
        "browser.download.viewableInternally.enabledTypes": "",
        "network.dns.disabled": True,
    }
    driver = Marionette(
        port=free_port(), bin=os.path.realpath(path), headless=True, prefs=preferences, gecko_log=str(folder / "log")
    )
    try:
        driver.start_session()
        driver.set_window_rect(width=1280, height=900)
        yield InFirefox(driver, downloads)
    finally:
        driver.cleanup()
        driver.instance = None  # Or it would be cleaned up again as Python exits, and complain.
