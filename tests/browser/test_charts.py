"""What the charts of the Epochs view show: their axes, their groups, and several metrics at once."""

import itertools
import json
import math
import random
import re
from functools import partial
from urllib.parse import quote, urlencode

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.browser.tab import Chart, Tab, command, only
from tests.events import Clock, Log, train

# At uneven steps, so that they mark no epochs, and too many to be sent whole.
EVALUATED = frozenset(random.Random(0).sample(range(8000), 1800))
SEEDS = [1, 2, 3, 10]
RESUMED = [f"resumed_{letter}" for letter in "abcdefghijklm"]


def falling(epochs, scale=1.0):
    return [scale / epoch for epoch in range(1, epochs + 1)]


def write_resumed(folder):
    clock = Clock()
    for steps in (range(35), range(20, 50)):
        log = Log(folder, clock)
        for step in steps:
            log.scalar("train/loss", 2 - step / 50, step)
            log.scalar("epoch", step // 10, step)
            if step % 10 == 9:
                log.scalar("val/loss", 2.1 - step / 50, step)


def write_language_model(folder, tokens_in_batch):
    """Its batches double in size halfway."""
    log, tokens = Log(folder), 0
    for step in range(1, 401):
        tokens += tokens_in_batch * (1 if step <= 200 else 2)
        log.scalar("train/loss", 10 / step**0.3, step)
        log.scalar("train/tokens", tokens, step)
        log.scalar("train/grad_norm", 1 + step % 3, step)
        if step % 100 == 0:
            log.scalar("val/loss", 11 / step**0.3, step)


@pytest.fixture(scope="module")
def logdir(tmp_path_factory):
    logdir = tmp_path_factory.mktemp("charts")
    for name, epochs in {"hundred": 100, "five": 5, "ten": 10, "twelve": 12}.items():
        train(logdir / name, falling(epochs))
    write_language_model(logdir / "small_batches", 1000)
    write_language_model(logdir / "large_batches", 3000)
    for seed, scale in enumerate(SEEDS):
        train(logdir / f"net/seed_{seed}", falling(6, scale))
    train(logdir / "net/seed_9", [1, 1e6, math.nan, math.nan])
    overnight = Log(logdir / "overnight", partial(next, itertools.count(1_700_000_000.0, 60)))
    for step in range(400):
        overnight.scalar("loss", 1 / (step + 1), step)
    for name in RESUMED:
        write_resumed(logdir / name)
    exploded, unmarked = Log(logdir / "exploded"), Log(logdir / "unmarked")
    for epoch in range(12):
        exploded.scalar("train/loss", 10.0 ** max(0, epoch - 3), epoch)
        exploded.scalar("epoch", epoch, epoch)
        exploded.scalar("val/loss", 10.0 ** max(0, epoch - 3), epoch)
    for step in range(8000):
        unmarked.scalar("train/loss", 1 + step % 7 / 100, step)
        unmarked.scalar("train/learning_rate", 0.001, step)
        if step in EVALUATED:
            unmarked.scalar("val/loss", 2 + step % 11 / 100, step)
    return logdir


@pytest.fixture(scope="module")
def report(logdir, tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "report.html"
    command("report", logdir, "-o", path)
    return path


@pytest.fixture
def open_report(page, report):
    """It has the same charts, and loads much faster than TensorBoard."""

    def open_at(**state):
        page.goto("about:blank")
        page.goto(f"{report.as_uri()}#{urlencode(state, quote_via=quote)}")
        return Tab(page, page)

    return open_at


@pytest.fixture(params=["tensorboard", "report"])
def open_either(request, open_tab, address, open_report):
    return open_report if request.param == "report" else partial(open_tab, address)


def picture(tab, card):
    return tab.download(card, "SVG").read_text(encoding="utf-8")


def texts(svg):
    return re.findall(r">([^<>]+)</text>", svg)


def test_a_short_run_does_not_cut_a_long_one(open_report):
    for short in ("five", "ten"):
        assert Chart(open_report(**only("hundred", short)).card("loss")).range("x")[1] > 99


def test_a_chart_by_step_has_its_own_range_and_detail_beside_a_fitted_one(open_tab, address):
    tab = open_tab(address, **only("hundred", "ten", "twelve", "unmarked"))
    expect(tab.card("loss")).to_contain_text("hundred goes on to epoch 99")
    by_step = tab.root.get_by_role("region", name="loss", exact=True).nth(1)
    expect(by_step).to_contain_text("Thinned")
    assert max(float(row["step"]) for row in tab.rows(by_step) if row["split"] == "validation") == max(EVALUATED)

    Chart(by_step).drag(1000, 1500)

    expect(by_step).not_to_contain_text("Thinned")
    steps = [int(row["step"]) for row in tab.rows(by_step) if row["split"] == "validation"]
    assert [step for step in steps if 1100 <= step < 1400] == sorted(EVALUATED.intersection(range(1100, 1400)))


def test_a_constant_learning_rate_lies_in_the_middle_of_a_plain_axis(open_report):
    tab = open_report(**only("unmarked"))
    assert Chart(tab.card("learning_rate")).range("y") == pytest.approx((0.0009, 0.0011))


def test_a_time_axis_that_is_zoomed_after_hours_counts_seconds(open_report):
    zoom = json.dumps([{"metric": "loss", "axis": "time", "range": [18_480, 18_510]}])
    tab = open_report(**only("overnight"), axis="time", zoom=zoom)
    ticks = [text for text in texts(picture(tab, tab.card("loss"))) if text.startswith("5 h")]
    assert ticks == ["5 h 8 min", *(f"5 h 8 min {seconds} s" for seconds in range(5, 31, 5))]


def test_restarts_are_marked_in_a_crowd(open_report):
    tab = open_report(**only(*RESUMED), repeats="each")
    Chart(tab.card("loss")).expect_lines(26)
    assert "restart" in texts(picture(tab, tab.card("loss")))


def test_a_diverged_run_leaves_the_axis_to_the_others_until_outliers_are_wanted(open_report):
    tab = open_report(**only("exploded", "ten"))
    chart = Chart(tab.card("loss"))
    assert 1 < chart.range("y")[1] < 2
    expect(tab.card("loss")).not_to_contain_text("log scale")
    assert "off the scale" in texts(picture(tab, tab.card("loss")))
    tab.field("Ignore outliers in the y axis").uncheck()
    expect(chart.plot).to_have_attribute("data-y-range", re.compile(r",\d{9}"))


def test_a_rising_scalar_is_an_axis_and_may_be_logarithmic(open_either):
    tab = open_either(**only("small_batches", "large_batches", "ten"))
    tab.field("Scalar").check()
    expect(tab.field("Scalar on the horizontal axis").locator("option")).to_have_text(["tokens"])
    tab.field("Log horizontal axis").check()
    tab.page.reload()

    card = tab.card("loss")
    expect(card).to_contain_text(re.compile(r"by tokens \(log\).*logs of ten give no rising tokens"))
    evaluated = [row for row in tab.rows(card) if row["split"] == "validation"]
    assert {(row["experiment"], int(row["step"])): int(row["tokens"]) for row in evaluated} == {
        (name, step): size * batches
        for name, size in (("small_batches", 1000), ("large_batches", 3000))
        for step, batches in ((100, 100), (200, 200), (300, 400), (400, 600))
    }
    assert {"tokens", "10K", "100K", "1M"} <= set(texts(picture(tab, card)))


def test_seeds_are_one_curve_with_a_band_that_opens_into_them(open_either):
    tab = open_either(**only(*(f"net/seed_{seed}" for seed in (0, 1, 2, 3, 9))))
    card = tab.card("loss")

    def at_epoch_1(part):
        [row] = (
            row for row in tab.rows(card) if (row["part"], row["split"], row["epoch"]) == (part, "validation", "1")
        )
        return [float(row[column]) for column in ("runs", "band_low", "value", "band_high")]

    values = np.array(SEEDS) / 2
    Chart(card).expect_lines(4)
    expect(card).to_contain_text(re.compile("mean of 4 runs.*without 1 that diverged"))
    assert at_epoch_1("mean") == pytest.approx([4, *(values.mean() + values.std(ddof=1) * np.array([-1, 0, 1]))])

    tab.field("Median").check()
    tab.page.reload()
    assert at_epoch_1("median") == pytest.approx([4, *np.quantile(values, [0.25, 0.5, 0.75])])
    assert "median of runs, quartiles" in texts(picture(tab, card))

    Chart(card).click(1, np.median(values))
    Chart(card).expect_lines(10)
    card.get_by_role("button", name="Average its 4 runs").click()
    Chart(card).expect_lines(4)


def test_chosen_metrics_share_a_chart(open_either):
    tab = open_either(**only("small_batches"))
    card = tab.card("loss")
    card.get_by_label("Add a metric to this chart").click()
    card.get_by_label("Metric to add").select_option("grad_norm")
    Chart(card).expect_lines(3)
    tab.page.reload()

    Chart(card).expect_lines(3)
    together = [row["value"] for row in tab.rows(card) if row["metric"] == "grad_norm"]
    assert together == [row["value"] for row in tab.rows(tab.card("grad_norm"))]
    assert any(text.endswith("train · grad_norm") for text in texts(picture(tab, card)))
    card.get_by_label("Remove grad_norm").click()
    Chart(card).expect_lines(2)
