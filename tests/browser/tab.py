"""What a person does in the tab, in their words."""

import csv
import json
import re
import subprocess
import sys
from pathlib import Path

from playwright.sync_api import expect

from tests.servers import ROOT

AXE = ROOT / "frontend/node_modules/axe-core/axe.min.js"


def only(*experiments):
    """The link state that selects these experiments."""
    return {"runs": "none", "except": json.dumps(experiments)}


def command(*arguments):
    script = Path(sys.executable).with_name("tb-ensemble")
    return subprocess.run([script, *map(str, arguments)], check=True, capture_output=True, text=True).stdout


class Tab:
    def __init__(self, page, root):
        self.page, self.root = page, root

    def button(self, name):
        return self.root.get_by_role("button", name=name, exact=True)

    def open_view(self, title):
        self.root.get_by_role("navigation").get_by_role("button", name=title).click()

    def card(self, title):
        return self.root.get_by_role("region", name=title, exact=True).first

    def field(self, label):
        return self.root.get_by_label(label, exact=True)

    @property
    def headline(self):
        return self.root.locator("h1")

    @property
    def batches(self):
        return self.root.locator(".batches")

    @property
    def tooltip(self):
        return self.root.locator(".tooltip")

    def press_reload(self):
        self.page.locator("app-header-reload button").click()

    def download(self, card, kind):
        card.get_by_role("button", name="Download").first.click()
        with self.page.expect_download() as started:
            card.get_by_role("button", name=kind, exact=True).click()
        return Path(started.value.path())

    def rows(self, card):
        """The card's CSV download."""
        with self.download(card, "CSV").open(newline="", encoding="utf-8") as file:
            return list(csv.DictReader(file))

    def serious_accessibility_faults(self):
        expect(self.root.locator(".skeleton")).to_have_count(0)
        body = self.root.locator("body")
        body.evaluate(f"() => {{ {AXE.read_text(encoding='utf-8')} }}")
        found = body.evaluate("async () => (await axe.run(document, {resultTypes: ['violations']})).violations")
        serious = [fault for fault in found if fault["impact"] in ("serious", "critical")]
        return [(fault["id"], node["html"], node["failureSummary"]) for fault in serious for node in fault["nodes"]]


class Chart:
    """The first chart in a card."""

    def __init__(self, card):
        self.plot = card.locator(".uplot").first
        self.page = card.page

    def range(self, axis):
        expect(self.plot).to_have_attribute("data-lines", re.compile(r"\d"))
        return tuple(map(float, self.plot.get_attribute(f"data-{axis}-range").split(",")))

    def pixel(self, x, y=None):
        """Where a point is on the page; one above the axis is on its edge, and one without `y` halfway up."""
        (left, right), (low, high) = self.range("x"), self.range("y")
        self.plot.scroll_into_view_if_needed()
        box = self.plot.locator(".u-over").bounding_box()
        up = 0.5 if y is None else min(0.995, (y - low) / (high - low))
        return box["x"] + box["width"] * (x - left) / (right - left), box["y"] + box["height"] * (1 - up)

    def hover(self, x, y=None):
        self.page.mouse.move(*self.pixel(x, y))

    def click(self, x, y=None):
        self.page.mouse.click(*self.pixel(x, y))

    def drag(self, start, end):
        first, last = self.pixel(start), self.pixel(end)
        self.page.mouse.move(*first)
        self.page.mouse.down()
        self.page.mouse.move(*last, steps=3)
        self.page.mouse.up()

    def expect_lines(self, count):
        expect(self.plot).to_have_attribute("data-lines", str(count))
