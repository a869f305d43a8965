"""Takes the manual's pictures, on the demo logs.

Usage: python -m scripts.screenshot
"""

from playwright.sync_api import expect

import tb_ensemble_plugin as tbe
from tests.browser.harness import DEMO_LOGS, TAB_FRAME, chromium, tab_link
from tests.servers import ROOT, tensorboard_address

PICTURES = ROOT / "docs/pictures"
LINKS = {
    "epochs": {"view": "epochs"},
    "batches": {"view": "epochs"},
    "architecture": {"view": "architecture", "model": "adanet_search"},
    "compare": {"view": "compare"},
    "members": {"view": "members"},
    "optimizers": {"view": "optimizers", "optimized": "poisson_pinn"},
}


def main() -> None:
    PICTURES.mkdir(exist_ok=True)
    (PICTURES / "ensemble.svg").write_text(tbe.load(DEMO_LOGS / "keras_ensemble").ensembles()[0].to_svg(), "utf-8")
    with tensorboard_address("--logdir", "demo_logs") as address, chromium() as browser:
        for name, state in LINKS.items():
            page = browser.new_page(viewport={"width": 1280, "height": 900})
            page.goto(tab_link(address, **state))
            tab = page.frame_locator(TAB_FRAME)
            if name == "batches":
                tab.get_by_role("button", name="Spiked").click()
                expect(tab.locator(".batches .uplot[data-lines]")).to_have_count(4)
            tab.locator(".highlights" if state["view"] == "epochs" else ".card").first.wait_for()
            expect(tab.locator(".skeleton")).to_have_count(0, timeout=60_000)
            page.mouse.move(0, 0)
            page.wait_for_timeout(500)  # Charts are painted a frame or two after their data.
            page.screenshot(path=PICTURES / f"{name}.png")
            page.close()


if __name__ == "__main__":
    main()
