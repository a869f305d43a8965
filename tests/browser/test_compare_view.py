import io
import json
import math
import re
from xml.etree import ElementTree

import numpy as np
import pytest
from playwright.sync_api import expect
from scipy import stats

from tests.browser.harness import DEMO_LOGS
from tests.browser.tab import Tab, command
from tests.curves.notation import write
from tests.events import log_hparams, train
from tests.servers import tensorboard_address

NOISE = "Is it more than noise?"


@pytest.fixture(scope="module")
def printed():
    return json.loads(command("compare", DEMO_LOGS, "--format", "json"))


def number(text):
    return float(text) if text else None


def bests(printed, prefix):
    return [row["best"] for row in printed["rows"] if row["experiment"].startswith(prefix)]


def assert_same_rows(shown, printed):
    keys = ("best", "best_epoch", "last", "params")
    assert [(row["experiment"], *(number(row[key]) for key in keys)) for row in shown] == [
        (row["experiment"], *(row[key] for key in keys)) for row in printed["rows"]
    ]


def test_the_leaderboard_equals_the_commands_for_either_goal(open_tab, demo, printed):
    tab = open_tab(demo, view="compare")
    expect(tab.headline).to_contain_text(f"{printed['rows'][0]['experiment']} leads with a validation loss")
    assert_same_rows(tab.rows(tab.card("Leaderboard")), printed)
    tab.field("Metric").select_option("accuracy")
    expect(tab.root.locator(".headline")).to_contain_text(re.compile("validation accuracy.*higher is better"))
    by_accuracy = json.loads(command("compare", DEMO_LOGS, "--format", "json", "--metric", "accuracy"))
    assert_same_rows(tab.rows(tab.card("Leaderboard")), by_accuracy)


def test_group_curves_equal_the_commands_and_their_intervals_scipys(open_tab, demo, printed):
    tab = open_tab(demo, view="compare")
    shown = {(row["group"], int(row["epoch"])): row for row in tab.rows(tab.card("Groups"))}
    repeated = [group for group in printed["groups"] if len(group["experiments"]) > 1]
    drawn = [group for group in repeated if (group["name"], 0) in shown]
    assert {"wide/seed_*", "narrow/seed_*"} <= {group["name"] for group in drawn}
    for group in drawn:
        for epoch in group["epochs"]:
            n, mean, std = epoch["n"], epoch["mean"], epoch["std"]
            row = shown[group["name"], epoch["epoch"]]
            assert [float(row[key]) for key in ("n", "mean", "std", "interval_low", "interval_high")] == pytest.approx(
                [n, mean, std, *stats.t.interval(0.95, n - 1, mean, std / n**0.5)], abs=1e-7
            )


def test_the_difference_of_two_groups_equals_scipys_and_one_run_is_too_few(open_tab, demo, printed):
    tab = open_tab(demo, view="compare")
    expect(tab.card(NOISE)).to_contain_text("wide/seed_* beats narrow/seed_* by more than noise")
    welch = stats.ttest_ind(bests(printed, "wide/"), bests(printed, "narrow/"), equal_var=False)
    [row] = tab.rows(tab.card(NOISE))
    expected = [*welch.confidence_interval(), welch.pvalue]
    assert [float(row[key]) for key in ("low", "high", "p")] == pytest.approx(expected, rel=1e-9)
    tab.field("Second group").select_option("keras_ensemble")
    expect(tab.card(NOISE)).to_contain_text("Too few runs to tell")


def test_the_leaderboard_folds_by_seed_hyperparameter_or_pattern(open_tab, demo, printed):
    tab = open_tab(demo, view="compare", filter="seed")
    names = tab.card("Leaderboard").locator("tbody th")
    tab.field("One row for each group").check()
    expect(names).to_have_text(["wide/seed_*", "narrow/seed_*"])
    wide, values = tab.rows(tab.card("Leaderboard"))[0], bests(printed, "wide/")
    expected = [4, np.mean(values), np.std(values, ddof=1)]
    assert [float(wide[key]) for key in ("n", "best_mean", "best_std")] == pytest.approx(expected)
    tab.field("Group runs by").select_option("hparam:units")
    expect(names).to_have_text(["units=48", "units=12"])
    tab.field("Group runs by").select_option("pattern")
    tab.field("Regular expression").fill(r"seed_\d")
    expect(names).to_have_count(4)


def test_differences_mark_layers_and_list_only_the_hyperparameters_that_differ(open_tab, demo):
    tab = open_tab(demo, view="compare", diff=json.dumps(["narrow/seed_0"]))
    tab.field("Show the differences of wide/seed_0").check()
    card = tab.card("Differences")
    expect(card.locator(".added").first).to_contain_text("Dropout")
    expect(card.locator("tbody").first.locator("th[scope=row]")).to_have_text(["dropout", "members", "units"])
    expect(card.locator(".changed .sign").first).to_have_text("Δ")
    expect(card.locator("tr", has_text="member_2").locator(".added")).to_have_count(1)
    expect(card.locator("tr", has_text="hidden").first.locator(".changed")).to_contain_text("Dense 48")


def test_size_against_quality_has_each_iteration_and_the_pareto_front(open_tab, demo):
    tab = open_tab(demo, view="compare")
    rows = tab.rows(tab.card("Size against quality"))
    assert [row["iteration"] for row in rows if row["experiment"] == "adanet_search"] == ["0", "1", "2", "3"]
    points = [(int(row["params"]), float(row["value"])) for row in rows]
    unbeaten = [not any(other != p and other[0] <= p[0] and other[1] <= p[1] for other in points) for p in points]
    assert [row["on_front"] == "true" for row in rows] == unbeaten


def test_the_link_brings_the_whole_view_back(open_tab, demo):
    tab = open_tab(demo)
    tab.button("Compare").click()
    tab.field("Metric").select_option("accuracy")
    tab.field("Filter runs").fill("seed_[0-2]")
    tab.field("Range").check()
    tab.button("Params").click()
    expect(tab.card("Leaderboard").locator("tbody th").first).to_contain_text("narrow")
    expect(tab.card("Differences")).to_contain_text("Whole ensemble")
    expect(tab.card("Leaderboard").locator("thead")).to_contain_text("loss")
    before = tab.root.locator("main").text_content()

    link = tab.page.url
    tab.page.goto("about:blank")
    tab.page.goto(link)
    expect(tab.root.locator("main")).to_have_text(before)


def test_more_rows_outlast_back_and_the_first_two_ticks_have_the_first_colours(open_tab, demo):
    tab = open_tab(demo, view="compare")
    board = tab.card("Leaderboard")
    ticks = board.locator("tbody input:checked")
    expect(ticks).to_have_count(2)
    colours = ticks.evaluate_all("all => all.map(box => getComputedStyle(box).backgroundColor)")
    assert colours == ["rgb(230, 159, 0)", "rgb(0, 158, 115)"]
    board.get_by_role("button", name="Show more").click()
    board.get_by_role("button", name="poisson_pinn").click()
    expect(tab.headline).to_contain_text("in poisson_pinn")
    tab.page.go_back()
    expect(board.get_by_role("button", name="poisson_pinn")).to_be_visible()


def test_charts_and_tables_download_as_pictures(open_tab, demo):
    tab = open_tab(demo, view="compare")
    for title in ("Leaderboard", "Groups", "Size against quality", "Differences"):
        svg = ElementTree.parse(tab.download(tab.card(title), "SVG")).getroot()
        assert "wide/seed_" in "".join(svg.itertext())
        png = io.BytesIO(tab.download(tab.card(title), "PNG").read_bytes())
        assert png.read(16).startswith(b"\x89PNG")
        assert int.from_bytes(png.read(4), "big") == 2 * int(svg.get("width"))


def test_the_report_works_from_disk_with_no_network(page, tmp_path, printed):
    report = tmp_path / "report.html"
    command("report", DEMO_LOGS, "-o", report)
    page.context.set_offline(True)
    page.emulate_media(color_scheme="dark")
    page.goto(report.as_uri())
    tab = Tab(page, page)
    expect(page.locator("html")).to_have_class("dark")
    tab.card("loss").get_by_role("button", name="spike at step 743").click()
    expect(tab.batches).to_contain_text(re.compile("All 30 points.*grad_norm"))
    expect(tab.field("Steps per epoch")).to_have_count(0)
    tab.button("Architecture").click()
    tab.card("Growth").get_by_role("button", name="Iteration 0").click()
    expect(tab.headline).to_contain_text("1 member,")
    tab.button("Compare").click()
    page.reload()
    assert_same_rows(tab.rows(tab.card("Leaderboard")), printed)
    tab.field("Metric").select_option("l2_relative_error")
    expect(tab.root.locator(".headline")).to_contain_text(f"1 of {len(printed['rows'])} runs ranked")


def brush(tab, axis, start, end):
    """From and to a share of the axis's height."""
    handle = tab.card("Parallel coordinates").locator(f'[data-axis="{axis}"]')
    handle.scroll_into_view_if_needed()
    box = handle.bounding_box()
    x, bottom = box["x"] + box["width"] / 2, box["y"] + box["height"]
    tab.page.mouse.move(x, bottom - start * box["height"])
    tab.page.mouse.down()
    tab.page.mouse.move(x, bottom - end * box["height"], steps=3)
    tab.page.mouse.up()


def test_hyperparameters_are_columns_that_sort_filter_and_group_as_in_the_command(open_tab, demo):
    tab = open_tab(demo, view="compare", filter="width_sweep")
    board = tab.card("Leaderboard")
    expect(board.locator("thead .setting")).to_have_text(["lr", "width", "weight_decay"])
    tab.root.get_by_role("group", name="Columns").get_by_label("weight_decay").uncheck()
    expect(board.locator("thead .setting")).to_have_text(["lr", "width"])
    board.get_by_role("button", name="lr", exact=True).click()
    expect(board.locator("td.setting").first).to_have_text("0.01")
    tab.field("Only runs where").fill("lr>=0.1")
    tab.field("Only runs where").press("Enter")
    tab.field("Group runs by").select_option("hparam:lr")
    tab.root.get_by_role("group", name="And by").get_by_label("width").check()
    tab.field("One row for each group").check()
    expect(board.locator("tbody th")).to_have_count(4)
    asked = json.loads(
        command("compare", DEMO_LOGS, "--where", "lr>=0.1", "--group-by", "lr,width", "--format", "json")
    )
    shown = {row["group"]: (float(row["hparams.width"]), float(row["best_mean"])) for row in tab.rows(board)}
    assert shown == {
        row["group"]: pytest.approx((row["hparams"]["width"], row["best_mean"])) for row in asked["folded"]
    }
    effects = tab.card("Which setting mattered?")
    expect(effects).to_contain_text("of 16 runs")
    shares = {one["names"][0]: one["share"] for one in asked["sweeps"][0]["effects"]}
    assert {row["setting"]: float(row["share"]) for row in tab.rows(effects)[:-1]} == shares


def test_brushing_filters_the_leaderboard_and_the_curves(open_tab, demo):
    tab = open_tab(demo, view="compare")
    board = tab.card("Leaderboard")
    expect(tab.card("Which setting mattered?").locator("h3").first).to_contain_text("lr")
    brush(tab, "lr", 0.4, 0.95)
    expect(board.get_by_role("status").first).to_contain_text("16 of")
    brush(tab, "width", 0.6, 0.9)
    expect(board.locator("tbody tr")).to_have_count(8)
    assert {(row["hparams.lr"], row["hparams.width"]) for row in tab.rows(board)} == {("0.1", "24"), ("0.5", "24")}
    expect(tab.card("Groups").locator(".key li")).to_have_count(4)
    assert {row["group"].rpartition(" ")[2] for row in tab.rows(tab.card("Groups"))} == {"width=24"}
    brush(tab, "lr", 0.3, 0.3)
    expect(board.locator("tbody tr")).to_have_count(12)
    brush(tab, "best loss", 0.07, 0.01)
    expect(board.locator("tbody tr")).to_have_count(4)
    tab.button("Show their curves").click()
    expect(tab.headline).to_contain_text("in 4 of")


def test_a_report_shortens_long_names_filters_by_itself_and_tells_of_diverged_runs(page, tmp_path):
    name = "multirun/data.batch_size=32,model.optimizer.lr={},trainer.max_epochs=100,seed={}"
    for lr, scores in {0.1: [1, 1.25, math.nan], 0.01: [5, 5.5, 6]}.items():
        for seed, score in enumerate(scores):
            log_hparams(train(tmp_path / "logs" / name.format(lr, seed), [score + 1, score]), lr=lr, seed=seed)
    command("report", tmp_path / "logs", "-o", tmp_path / "report.html")
    page.goto((tmp_path / "report.html").as_uri())
    tab = Tab(page, page)
    tab.button("Compare").click()
    first = tab.card("Leaderboard").locator("tbody .name").first
    expect(first).to_have_text("…model.optimizer.lr=0.1…seed=0")
    expect(first).to_have_attribute("title", name.format(0.1, 0))
    expect(tab.field("Second group").locator("option")).to_have_text(["lr=0.1", "lr=0.01"])
    expect(tab.field("Add a run").locator("option").last).to_have_text("…model.optimizer.lr=0.1…seed=2")
    expect(tab.card(NOISE)).to_contain_text("1 of 3 runs of lr=0.1 diverged")
    tab.field("Show the differences of " + name.format(0.1, 0)).focus()
    page.keyboard.press("Tab")
    assert name.format(0.1, 0) in first.evaluate("name => getComputedStyle(name, '::after').content")
    tab.headline.click()
    brush(tab, "lr", 0.1, 0.4)
    expect(tab.card("Leaderboard").locator("tbody tr")).to_have_count(3)


def test_a_score_that_ranks_without_its_numbered_siblings_says_so(open_tab, tmp_path):
    write(tmp_path / "workers", "Train_0/Loss+Train_1/Loss 0-9")
    with tensorboard_address("--logdir", tmp_path) as address:
        tab = open_tab(address, view="compare")
        expect(tab.root.locator(".headline")).to_contain_text("Train_0/Loss ranks alone, without Train_1/Loss")
