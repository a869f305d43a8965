import math
import re

import pytest
from playwright.sync_api import expect
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import tb_ensemble_plugin as tbe
from tests.browser.harness import DEMO_LOGS
from tests.browser.tab import Chart, only
from tests.curves.notation import write
from tests.events import Clock, Log
from tests.servers import tensorboard_address

TORCH = "torch_noisy_labels"


def write_epochs(log, steps, loss):
    for step in steps:
        log.scalar("train/loss", loss(step), step)
        log.scalar("epoch", step // 10, step)


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    logdir, clock = tmp_path_factory.mktemp("awkward"), Clock()
    write_epochs(Log(logdir / "resumed", clock), range(35), lambda step: 2.0)
    write_epochs(Log(logdir / "resumed", clock), range(20, 50), lambda step: 1.0)
    write_epochs(Log(logdir / "diverged", clock), range(43), lambda step: math.nan if step == 25 else 5 - step // 10)
    for rank in range(2):
        write_epochs(Log(logdir / f"ranked/rank{rank}", Clock()), range(30), lambda step, rank=rank: 1.0 + rank)
    unmarked, many = Log(logdir / "unmarked", clock), Log(logdir / "many", clock)
    for step in range(8000):
        unmarked.scalar("loss", 50.0 if step == 4321 else 1 + step % 7 / 100, step)
    for step in range(3):
        for metric in range(200):
            many.scalar(f"metric_{metric:03}", step, step)
    with tensorboard_address("--logdir", logdir) as address:
        yield address


def test_clicking_the_demo_spike_shows_that_batch_with_its_gradient_norm(open_tab, demo):
    logged = EventAccumulator(str(DEMO_LOGS / TORCH), {"scalars": 0}).Reload()
    spike = max(logged.Scalars("train/loss"), key=lambda event: event.value)
    epoch = next(int(event.value) for event in logged.Scalars("epoch") if event.step >= spike.step)
    tab = open_tab(demo)
    expect(tab.card("loss")).to_contain_text(re.compile(f"overfits from epoch.*spike at step {spike.step}"))
    chart = Chart(tab.card("loss"))
    assert chart.range("y")[1] < spike.value

    chart.click(epoch, spike.value)

    expect(tab.batches.locator("h2")).to_have_text(f"Batches in epoch {epoch}")
    expect(tab.batches.locator("h3")).to_have_text(["loss", "grad_norm", "learning_rate", "accuracy"])
    assert len({plot.get_attribute("data-x-range") for plot in tab.batches.locator(".uplot").all()}) == 1
    highest = max(tab.rows(tab.batches), key=lambda row: float(row["value"]))
    assert (int(highest["step"]), float(highest["value"])) == (spike.step, pytest.approx(spike.value))


def test_dragging_over_epochs_zooms_and_opens_their_batches(open_tab, demo):
    tab = open_tab(demo, **only(TORCH))
    chart = Chart(tab.card("loss"))
    chart.drag(4.5, 7.5)
    expect(tab.batches).to_contain_text(re.compile("Batches in epochs 5 to 7.*All 90 points"))
    assert chart.range("x") == pytest.approx((4.5, 7.5), abs=0.2)
    tab.button("Reset zoom").click()
    expect(tab.button("Reset zoom")).to_have_count(0)
    assert chart.range("x")[1] > 39


def test_the_keyboard_alone_reads_a_chart_and_opens_an_epoch(open_tab, demo):
    tab = open_tab(demo, **only(TORCH))
    Chart(tab.card("loss")).expect_lines(2)
    tab.card("loss").get_by_role("application").focus()
    for key in ("Home", "ArrowRight", "ArrowRight", "ArrowDown"):
        tab.page.keyboard.press(key)
    expect(tab.tooltip).to_contain_text(re.compile("Epoch 2.*in 30 points"))
    tab.page.keyboard.press("Enter")
    expect(tab.batches.locator("h2")).to_have_text("Batches in epoch 2")


def test_the_charts_share_their_cursor(open_tab, demo):
    tab = open_tab(demo, **only(TORCH))
    other = Chart(tab.card("accuracy"))
    expected, _ = other.pixel(12)
    Chart(tab.card("loss")).hover(12)
    expect(tab.tooltip).to_contain_text("Epoch 12")
    assert other.plot.locator(".u-cursor-x").bounding_box()["x"] == pytest.approx(expected, abs=2)


def test_the_run_selector_filters_and_overlays(open_tab, demo):
    tab = open_tab(demo, **only(TORCH))
    tab.field("Filter runs").fill("wide/seed_[01]")
    tab.button("Show all listed runs").click()
    Chart(tab.card("loss")).expect_lines(6)
    expect(tab.card("loss").locator(".finding-name")).to_have_text([TORCH, "wide/seed_0", "wide/seed_1"])


def test_axis_log_scale_smoothing_and_pins_change_the_charts_and_survive_a_reload(open_tab, demo):
    tab = open_tab(demo, **only(TORCH))
    tab.field("Step").check()
    tab.field("Smoothing").fill("0.6")
    tab.card("accuracy").get_by_label("Pin to the top").click()
    tab.card("loss").get_by_role("button", name="Log scale").click()
    tab.page.reload()
    expect(tab.root.locator(".card h2").first).to_have_text("accuracy")
    expect(tab.card("loss").get_by_role("button", name="Log scale")).to_have_attribute("aria-pressed", "true")
    Chart(tab.card("loss")).hover(599)
    expect(tab.tooltip).to_contain_text(re.compile("Epoch 19, step 599.*smoothed"))


def test_a_restart_is_reported_and_its_first_attempt_can_be_shown_or_appended(open_tab, awkward):
    tab = open_tab(awkward, **only("resumed"))
    expect(tab.card("loss")).to_contain_text(re.compile(r"resumed at step 20, replacing \d+ points"))
    tab.field("Show replaced attempts").check()
    Chart(tab.card("loss")).expect_lines(2)
    tab.field("Append").check()
    Chart(tab.card("loss")).expect_lines(1)
    assert sum(int(row["count"]) for row in tab.rows(tab.card("loss"))) == 35 + 30


def test_ranks_are_pooled_and_each_is_shown_on_demand(open_tab, awkward):
    tab = open_tab(awkward, **only("ranked"))
    expect(tab.card("loss")).to_contain_text("2 ranks pooled")
    tab.field("Show each rank").check()
    Chart(tab.card("loss")).hover(1)
    expect(tab.tooltip.locator(".number")).to_have_text(["2.000", "1.500", "1.000"])


def test_nan_and_an_unfinished_epoch_are_named_and_never_the_best(open_tab, awkward):
    tab = open_tab(awkward, **only("diverged"))
    expect(tab.card("loss")).to_contain_text(re.compile("2.000 at epoch 3.*first NaN or infinity at step 25"))
    chart = Chart(tab.card("loss"))
    chart.hover(2)
    expect(tab.tooltip).to_contain_text("1 not finite")
    chart.hover(4)
    expect(tab.tooltip).to_contain_text("unfinished")


def test_unknown_epochs_go_by_windows_and_offer_steps_per_epoch(open_tab, awkward):
    tab = open_tab(awkward, **only("unmarked"))
    expect(tab.card("loss")).to_contain_text(re.compile("by step.*windows of 100 steps"))
    assert [row["count"] for row in tab.rows(tab.card("loss"))][1:-1] == ["100"] * 78
    tab.card("loss").locator("summary").click()
    tab.card("loss").get_by_label("Steps per epoch").fill("1000")
    tab.page.keyboard.press("Enter")
    expect(tab.card("loss")).to_contain_text("Epochs from your steps per epoch")
    assert [row["count"] for row in tab.rows(tab.card("loss"))] == ["1000"] * 8


def test_thinned_batches_keep_the_spike_and_zooming_ends_at_the_raw_points(open_tab, awkward):
    tab = open_tab(awkward, **only("unmarked"))
    tab.button("spike at step 4,321").click()
    tab.button("Whole run").click()
    expect(tab.batches).to_contain_text("8,000 points, thinned")
    chart = Chart(tab.batches)
    assert chart.range("y")[1] > 50
    chart.drag(4000, 4600)
    expect(tab.batches).to_contain_text(re.compile(r"All \d{3} points"))


def test_of_200_metrics_only_those_on_screen_are_drawn(open_tab, awkward):
    tab = open_tab(awkward, **only("many"))
    first, last = tab.card("metric_000"), tab.card("metric_047")
    Chart(first).expect_lines(1)
    assert tab.root.locator("canvas").count() < 12
    tab.root.locator("main").evaluate("main => main.scrollTo(0, main.scrollHeight)")
    Chart(last).expect_lines(1)
    expect(first.locator("canvas")).to_have_count(0)
    tab.field("Filter metrics").fill("_12[34]")
    expect(tab.root.locator(".card h2")).to_have_text(["metric_123", "metric_124"])


def test_one_epoch_runs_have_a_real_curve_and_the_right_winner(open_tab, tmp_path):
    # By the mean of their evaluations, the slow starter would come last.
    for name, scores in {"slow_start": (9, 6, 3, 1), "fast_start": (3, 2.5, 2, 2)}.items():
        turns = (
            f"train/loss {n * 100 + 1}-{n * 100 + 100}  eval/loss {n * 100 + 100} ={score} "
            f"train/epoch {n * 100 + 100} ={(n + 1) / 4}"
            for n, score in enumerate(scores)
        )
        write(tmp_path / name, " ".join(turns) + " train/total_flos 400")
    with tensorboard_address("--logdir", tmp_path) as address:
        tab = open_tab(address)
        expect(tab.card("loss")).to_contain_text(re.compile("by step.*slow_start.*best 1.000 at step 400"))
        drawn = [row for row in tab.rows(tab.card("loss")) if row["experiment"] == "slow_start"]
        assert [float(row["value"]) for row in drawn if row["split"] == "validation"] == [9, 6, 3, 1]
        assert sum(row["split"] == "train" for row in drawn) == 100
        Chart(tab.card("loss")).click(300, 3)
        expect(tab.batches).to_contain_text(re.compile("Batches in steps 201 to 300.*All 100 points"))
        tab.open_view("Compare")
        expect(tab.headline).to_have_text("slow_start leads with a validation loss of 1.000")


def test_a_run_is_explained_and_overruled_and_the_settings_can_be_pasted(open_tab, tmp_path):
    write(tmp_path, "@v1 loss+score 0-9 || @v2 loss+score 10-19")
    with tensorboard_address("--logdir", tmp_path) as address:
        tab = open_tab(address)
        expect(tab.card("loss")).to_contain_text("joined with v2")
        tab.button("How v1 was read").click()
        expect(tab.card("How v1 was read")).to_contain_text("its steps go on from the earlier one's")
        tab.field("Split of score").select_option("validation")
        tab.button("Make score validation in every run").click()
        tab.button("Keep them apart").click()
        expect(tab.headline).to_have_text("2 metrics in 2 runs")
        (tmp_path / "tb-ensemble.toml").write_text(tab.root.locator(".toml").inner_text())
    board = tbe.load(tmp_path).compare()
    assert (board.metric, board.split, len(board.rows), board.problems) == ("score", "validation", 2, ())


def test_the_folds_of_the_demo_are_an_ensemble_whose_members_lead_to_their_curves(open_tab, demo):
    tab = open_tab(demo, view="architecture", model="five_folds#*")
    expect(tab.headline).to_have_text("5 members, 9,050 parameters")
    tab.card("Members").get_by_role("row").filter(has_text="five_folds#3").get_by_text("Curves").click()
    expect(tab.headline).to_have_text("2 metrics in five_folds#3")
    expect(tab.card("accuracy")).to_contain_text("final test")
