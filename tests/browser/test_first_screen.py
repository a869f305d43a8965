"""What a new user meets first, in a window of 1280 by 800."""

import math
import re

import pytest
from playwright.sync_api import expect

from tests.browser.tab import Chart, only
from tests.events import Log, train
from tests.servers import tensorboard_address


@pytest.fixture(autouse=True)
def _laptop(page):
    page.set_viewport_size({"width": 1280, "height": 800})


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    logdir = tmp_path_factory.mktemp("mixed")
    train(logdir / "long", [1 / epoch for epoch in range(1, 201)])
    train(logdir / "short", [1 / epoch for epoch in range(1, 11)])
    train(logdir / "other_task", [1e4 / epoch for epoch in range(1, 11)])
    train(logdir / "broken", [2, 1, math.nan, math.nan])
    for name in ("plain_a", "plain_b", "plain_c"):
        log = Log(logdir / name)
        for step in range(100):
            log.scalar("loss", 1, step)
    with tensorboard_address("--logdir", logdir) as address:
        yield address


def highlight(tab, kind):
    return tab.root.get_by_role("list", name="Highlights").get_by_role("button", name=kind)


def test_the_demo_leads_with_its_leader_and_its_trouble_each_a_click_from_the_evidence(open_tab, demo):
    tab = open_tab(demo)
    expect(highlight(tab, "Overfitted")).to_contain_text("torch_noisy_labels")
    assert Chart(tab.card("loss")).range("x")[1] < 45

    highlight(tab, "Spiked").click()
    expect(tab.batches).to_contain_text("Batches in epoch 24")
    expect(tab.batches.locator(".uplot").first).to_be_in_viewport(ratio=0.9)

    leader = highlight(tab, "Leader").locator(".name").inner_text()
    highlight(tab, "Leader").click()
    expect(tab.card("Leaderboard").locator("tbody tr").first).to_contain_text(leader)


def test_a_spike_that_is_clicked_under_the_chart_comes_into_view(open_tab, demo):
    tab = open_tab(demo)
    tab.card("loss").get_by_role("button", name="spike at step").click()
    expect(tab.batches.locator(".uplot").first).to_be_in_viewport(ratio=0.9)


def test_a_run_that_diverged_is_named_although_it_is_not_selected(open_tab, mixed):
    tab = open_tab(mixed, **only("short"))
    expect(highlight(tab, "Diverged")).to_contain_text(re.compile("broken.*not finite from epoch 2"))
    highlight(tab, "Diverged").click()
    expect(tab.card("loss")).to_contain_text(re.compile("broken.*first NaN"))


def test_no_run_squeezes_the_others_by_its_length_or_its_height(open_tab, mixed):
    tab = open_tab(mixed, **only("long", "short", "other_task"))
    chart = Chart(tab.card("loss"))
    expect(tab.card("loss")).to_contain_text(re.compile("log scale.*long goes on to epoch 199"))
    assert chart.range("x")[1] < 10
    tab.button("Show to the end").click()
    tab.card("loss").get_by_role("button", name="Log scale").click()
    expect(tab.card("loss")).not_to_contain_text("log scale")
    assert chart.range("x")[1] > 199


def test_a_zoom_never_leaves_the_data(open_tab, mixed):
    tab = open_tab(mixed, **only("long"))
    chart = Chart(tab.card("loss"))
    chart.drag(100, 150)
    tab.button("Close the batches").click()
    tab.field("short").check()
    tab.field("long").uncheck()
    expect(tab.button("Reset zoom")).to_have_count(0)
    assert chart.range("x") == pytest.approx((0, 9), abs=0.5)

    chart.drag(0.6, 7.4)
    tab.button("Earlier").click()
    expect(tab.batches.locator("h2")).to_have_text("Batches in epochs 0 to 6")
    tab.batches.get_by_role("application").first.press("-")
    expect(tab.batches.locator("h2")).to_have_text("Batches in the whole run")


def test_the_steps_form_keeps_its_run_spares_logged_epochs_and_names_its_limit(open_tab, mixed):
    tab = open_tab(mixed, **only("plain_a", "plain_b", "plain_c", "short"))
    form = tab.root.get_by_role("complementary")
    form.get_by_text("Steps per epoch").click()
    form.get_by_label("Steps per epoch", exact=True).fill("1e16")
    form.get_by_role("button", name="Set").click()
    expect(form.get_by_role("alert")).to_contain_text("from 1 to 1015")

    form.get_by_label("Steps per epoch", exact=True).fill("10")
    form.get_by_role("button", name="Set").click()
    expect(form.locator(".steps-settings .name")).to_have_text(["plain_a", "plain_b", "plain_c"])

    form.get_by_label("For which runs").select_option("plain_b")
    tab.field("plain_a").uncheck()
    expect(form.get_by_label("For which runs")).to_have_value("plain_b")


def test_steps_that_are_set_under_a_chart_bring_the_new_chart_into_view(open_tab, page, mixed):
    page.set_viewport_size({"width": 900, "height": 600})
    tab = open_tab(mixed, **only("plain_a", "short"))
    by_step = tab.root.get_by_role("region", name="loss").nth(1)
    by_step.locator("summary").click()
    by_step.get_by_label("Steps per epoch").fill("10")
    page.keyboard.press("Enter")
    expect(tab.card("loss")).to_contain_text("your steps per epoch")
    expect(tab.card("loss").locator(".uplot")).to_be_in_viewport(ratio=0.9)


def test_a_ninth_run_joins_the_eight_and_thirty_have_thirty_colours(open_tab, tmp_path):
    for run in range(8):
        train(tmp_path / f"run_{run}", [2, 1])
    with tensorboard_address("--logdir", tmp_path) as address:
        tab = open_tab(address)
        expect(tab.headline).to_contain_text("in 8 runs")
        train(tmp_path / "run_8", [2, 1])
        tab.press_reload()
        expect(tab.headline).to_contain_text("in 9 runs")
        for run in range(9, 30):
            train(tmp_path / f"run_{run}", [2, 1])
        tab.press_reload()
        expect(tab.headline).to_contain_text("30 runs")
        tab.button("Show all listed runs").click()
        tab.button("Show 23 more").click()
        swatches = tab.card("loss").locator(".swatch")
        assert len(set(swatches.evaluate_all("all => all.map(one => getComputedStyle(one).backgroundColor)"))) == 30


def test_the_address_brings_the_runs_and_colours_of_a_sweep_that_was_watched(open_tab, tmp_path):
    def ticked():
        boxes = tab.root.locator(".run-list input:checked")
        return dict(boxes.evaluate_all("all => all.map(box => [box.ariaLabel, getComputedStyle(box).backgroundColor])"))

    for name in "xyz":
        train(tmp_path / name, [3, 2])
    with tensorboard_address("--logdir", tmp_path) as address:
        tab = open_tab(address)
        expect(tab.headline).to_contain_text("in 3 runs")
        for name in "abcdefghijkl":
            train(tmp_path / name, [3, 1 if name == "l" else 2])
        tab.press_reload()
        expect(tab.headline).to_contain_text("of 15 runs")
        expect(tab.page).to_have_url(re.compile("shown="))
        watched, link = ticked(), tab.page.url
        assert set("xyzl") < watched.keys()
        tab.page.goto("about:blank")
        tab.page.goto(link)
        expect(tab.headline).to_contain_text("of 15 runs")
        assert ticked() == watched

        tab = open_tab(address)
        expect(tab.headline).to_contain_text("8 of 15 runs")
        assert "l" in ticked()


def test_the_top_of_the_logdir_has_its_name(open_tab, tmp_path):
    train(tmp_path / "mnist", [3, 2])
    with tensorboard_address("--logdir", tmp_path / "mnist") as address:
        tab = open_tab(address)
        expect(tab.headline).to_have_text("1 metric in mnist")
        expect(tab.root.locator(".run-list .name")).to_have_text(["mnist"])
        tab.open_view("Compare")
        expect(tab.headline).to_contain_text("mnist reached")
