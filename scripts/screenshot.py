"""Takes the README's picture of the tab, on the demo logs.

Usage: python -m scripts.screenshot
"""

import json

from playwright.sync_api import expect

from tests.browser.harness import TAB_FRAME, chromium, tab_link
from tests.servers import ROOT, tensorboard_address

RUNS = {"runs": "none", "except": json.dumps(["keras_ensemble", "torch_noisy_labels"])}


def main() -> None:
    with tensorboard_address("--logdir", "demo_logs") as address, chromium() as browser:
        page = browser.new_page(viewport={"width": 1400, "height": 1012}, device_scale_factor=1.5)
        page.goto(tab_link(address, **RUNS))
        tab = page.frame_locator(TAB_FRAME)
        tab.get_by_role("button", name="spike at step").first.click()
        expect(tab.locator(".batches .uplot[data-lines]")).to_have_count(4)
        page.mouse.move(0, 0)
        page.screenshot(path=ROOT / "docs/screenshot.png")


if __name__ == "__main__":
    main()
