"""The tab as a part of TensorBoard, on logs that are empty, growing, damaged or strangely named."""

import json
import re
from xml.etree import ElementTree

from playwright.sync_api import expect

from tests.browser.harness import DEMO_LOGS
from tests.browser.tab import Chart, Tab, command
from tests.events import train
from tests.servers import tensorboard_address

FORMULA, MARKUP = "=cmd()", "<img src=x onerror=alert(1)>"
CLOSING_TAG = "</script><i>x"


def test_an_empty_logdir_explains_then_follows_training_and_keeps_zoom_and_selection(open_tab, tmp_path):
    # With so long an interval, only the reload button can bring news.
    with tensorboard_address("--logdir", tmp_path, "--reload_interval", "3600") as address:
        tab = open_tab(address)
        expect(tab.root.locator(".empty")).to_contain_text(re.compile("No runs to show yet.*add_scalar", re.S))

        log = train(tmp_path / "live", [5, 4, 3, 2])
        train(tmp_path / "other", [5, 4])
        tab.press_reload()
        tab.field("other").uncheck()
        chart = Chart(tab.card("loss"))
        chart.expect_lines(2)
        chart.drag(0.5, 2.5)
        expect(tab.button("Reset zoom")).to_be_visible()
        zoom = chart.range("x")

        for step in range(16, 20):
            log.scalar("train/loss", 0.1, step)
        log.scalar("val/loss", 1, 20)
        tab.press_reload()
        expect(tab.card("loss")).to_contain_text("best 1.000 at epoch 4")
        assert chart.range("x") == zoom
        expect(tab.field("other")).not_to_be_checked()

        tab.button("Architecture").click()
        expect(tab.root.locator(".empty")).to_contain_text(re.compile("hold no model.*add_graph", re.S))

    expect(tab.root.get_by_role("alert")).to_contain_text("TensorBoard does not answer")


def test_it_works_behind_a_path_prefix_with_a_logdir_spec_and_updates_by_itself(open_tab, tmp_path):
    spec = f"demo:{DEMO_LOGS / 'keras_ensemble'},new:{tmp_path}"
    with tensorboard_address("--logdir_spec", spec, "--path_prefix", "/a/b", "--reload_interval", "1") as address:
        assert address.endswith("/a/b/")
        tab = open_tab(address)
        Chart(tab.card("loss")).expect_lines(2)
        train(tmp_path / "run", [2, 1])
        expect(tab.card("loss").locator(".finding-name")).to_have_text([re.compile("^demo"), "new/run"])


def test_a_damaged_file_is_named_and_odd_names_stay_text_everywhere(open_tab, page, tmp_path):
    logdir = tmp_path / "logs"
    train(logdir / FORMULA, [2, 1]).scalar(CLOSING_TAG, 1, 0)
    train(logdir / MARKUP, [3, 2])
    damaged = train(logdir / "damaged", [9, 8, 7, 6]).path
    content = bytearray(damaged.read_bytes())
    content[len(content) // 2] ^= 0xFF
    damaged.write_bytes(content)

    with tensorboard_address("--logdir", logdir) as address:
        tab = open_tab(address)
        tab.root.get_by_role("button", name=re.compile(r"\d problem")).click()
        expect(tab.card("Problems")).to_contain_text(re.compile(f"damaged/{damaged.name}.*damaged"))
        expect(tab.card("loss").locator(".finding-name")).to_have_text([MARKUP, FORMULA, "damaged"])
        assert MARKUP in "".join(ElementTree.parse(tab.download(tab.card("loss"), "SVG")).getroot().itertext())
        expect(tab.root.locator("img, i")).to_have_count(0)
        tab.button("Compare").click()
        assert [row["experiment"] for row in tab.rows(tab.card("Leaderboard"))][:2] == [f"'{FORMULA}", MARKUP]

    command("report", logdir, "-o", tmp_path / "report.html")
    page.goto((tmp_path / "report.html").as_uri())
    expect(Tab(page, page).card("loss")).to_contain_text(MARKUP)
    expect(page.locator(".card h2").last).to_contain_text("script><i>x")
    expect(page.locator("img, i")).to_have_count(0)


def test_runs_show_while_the_rest_still_loads(open_tab, page, demo):
    def still_loading(route):
        loading = {"done_bytes": 2_000_000, "total_bytes": 8_000_000}
        route.fulfill(json={**route.fetch().json(), "loading": loading})

    page.route("**/internal/status*", still_loading)
    tab = open_tab(demo)
    expect(tab.root.locator(".top-bar")).to_contain_text("Read 2 MB of 8 MB")
    expect(tab.card("loss").locator("canvas")).to_be_visible()
    page.unroute_all(behavior="wait")
    expect(tab.root.locator("progress")).to_have_count(0)


def test_a_failed_request_gives_its_reason_and_can_be_tried_again(open_tab, page, demo):
    page.route("**/internal/curves*", lambda route: route.fulfill(status=400, json={"error": "the reason"}))
    tab = open_tab(demo, view="compare")
    expect(tab.root.get_by_role("alert")).to_contain_text("the reason")
    page.unroute_all()
    tab.button("Try again").click()
    expect(tab.card("Leaderboard")).to_be_visible()


def test_a_mangled_link_falls_back_to_the_defaults(open_tab, demo):
    tab = open_tab(demo, view="nowhere", axis="7", smoothing="2", zoom="[{", batches=json.dumps({"metric": 1}))
    expect(tab.card("loss")).to_contain_text("by epoch")
    expect(tab.field("Smoothing")).to_have_value("0")
