"""What the folders state, and the user's last word on it, in a small sweep."""

import json
import re
import shutil
import time

import pytest
from playwright.sync_api import expect

import tb_ensemble_plugin as tbe
from tests.browser.tab import Tab, command, only
from tests.events import Clock, Log

DRAWN_LR = 0.0014019054544981851
METRICS = ("accuracy", "auc", "f1", "precision", "recall", "mae", "rmse")


def run(folder, val, test=None, clock=None, **config):
    log = Log(folder, clock)
    for epoch, score in enumerate(val):
        log.scalar("train/loss", score / 2, epoch)
        log.scalar("val/loss", score, epoch)
        log.scalar("test/loss", (test or val)[epoch], epoch)
        log.scalar("score", epoch, epoch)
        for place, name in enumerate(METRICS):
            log.scalar(f"val/{name}", place + epoch / 8, epoch)
    if len(val) == 4:
        log.scalar("test/bleu", 31, 4)
    (folder / "config.json").write_text(json.dumps({"epochs": 4, "output_dir": str(folder), **config}))


@pytest.fixture(scope="module")
def logdir(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stated")
    for seed in range(3):
        # These three ignored their seeds.
        run(folder / f"rerun/seed_{seed}", [4, 1, 2, 3], [9, 8, 7, 6], lr=0.1, seed=seed)
        run(folder / f"drawn/seed_{seed}", [4, 3, 2.5, 2 + seed / 64], lr=DRAWN_LR, seed=seed)
    run(folder / "cut/runs/Dec31_05-42-50_host", [6, 5], lr=0.01, seed=0)
    run(folder / "blown", [5, 6, 9e3, 9e6], lr=1.0, seed=0)
    now = Clock()
    now.now = time.time()
    run(folder / "live", [8, 7], clock=now, lr=0.02, seed=0)
    return folder


@pytest.fixture(params=["tab", "report"])
def compare(request, page, open_tab, address, logdir, tmp_path):
    if request.param == "tab":
        return open_tab(address, view="compare")
    command("report", logdir, "-o", tmp_path / "report.html")
    page.goto((tmp_path / "report.html").as_uri() + "#view=compare")
    return Tab(page, page)


def row_of(tab, name):
    return tab.card("Leaderboard").locator("tbody tr").filter(has=tab.root.get_by_title(f"Show the curves of {name}"))


def pasted(tab, logdir):
    """The logs as the command reads them with the lines that the tab offers."""
    copy = logdir.parent / f"{logdir.name}_copy"
    shutil.copytree(logdir, copy, dirs_exist_ok=True)
    (copy / "tb-ensemble.toml").write_text(tab.root.locator(".toml").inner_text())
    return tbe.load(copy)


def test_compare_says_what_the_command_says(compare, logdir):
    tab, board = compare, tbe.load(logdir).compare()
    expect(tab.root.locator(".headline")).to_contain_text(f"This metric ranks because {board.why}.")
    expect(tab.card("Conclusion")).to_contain_text(board.conclusion[0].split("`")[2])
    expect(row_of(tab, "live")).to_contain_text(re.compile("running.*2 of 4 epochs.*behind 6 of 6 finished runs"))
    expect(row_of(tab, "blown")).to_contain_text("diverged")
    expect(row_of(tab, "cut/").locator("th")).to_have_text("cut")
    shown = {row["experiment"]: row for row in tab.rows(tab.card("Leaderboard"))}
    assert {name: row["status"] for name, row in shown.items()} == {row.experiment: row.status for row in board.rows}
    assert shown["rerun/seed_0"]["test loss at best"] == "8"

    assert board.noise.verdict == "too_few"
    expect(tab.card("Is it more than noise?")).to_contain_text(re.compile("Too few runs.*2 runs are equal to another"))

    tab.root.get_by_role("group", name="Split").get_by_label("Test").check()
    expect(tab.headline).to_have_text("drawn/seed_0 leads with a test loss of 2.000")
    tab.field("Filter runs").fill("rerun")
    expect(tab.card("Conclusion")).to_have_count(0)
    expect(tab.root.locator("main")).to_contain_text("hidden while a filter leaves some out")
    tab.open_view("Epochs")
    expect(tab.root.locator(".run-list")).to_contain_text("behind 6 of 6 finished runs at epoch 1")


def test_each_metric_that_is_ticked_gets_a_column(compare):
    tab = compare
    header = tab.card("Leaderboard").locator("thead")
    expect(header).to_contain_text("final test/bleu")
    tab.field("bleu").uncheck()
    expect(header).not_to_contain_text("bleu")
    for name in (*METRICS, "score", "bleu"):
        tab.field(name).check()
        expect(header).to_contain_text(name)


def test_a_filter_takes_the_value_that_a_cell_shows_and_the_conclusion_follows(open_tab, address, logdir):
    tab = open_tab(address, view="compare")
    shown = row_of(tab, "drawn/seed_0").locator("td.setting").first.inner_text()
    assert shown == "0.001402"
    for condition in (f"lr={shown}", "lr=0.01"):
        tab.field("Only runs where").fill(condition)
        tab.field("Only runs where").press("Enter")
    expect(tab.card("Leaderboard").locator("tbody tr")).to_have_count(4)
    said = tbe.load(logdir).compare(where=[f"lr={shown}", "lr=0.01"]).conclusion
    expect(tab.card("Conclusion")).to_contain_text(said[0].split("`")[4])
    tab.page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    tab.button("Copy the conclusion").click()
    expect(tab.button("Copied")).to_be_visible()
    assert tab.page.evaluate("navigator.clipboard.readText()") == " ".join(said)


def test_a_setting_that_was_set_aside_can_be_counted_and_another_ignored(open_tab, address, logdir):
    tab = open_tab(address, view="compare")
    tab.root.get_by_text("Set aside: 1").click()
    tab.button("Count output_dir as a setting").click()
    expect(tab.card("Leaderboard").locator("thead")).to_contain_text("output_dir")
    tab.field("Set another aside").select_option("lr")
    expect(tab.root.locator(".set-aside")).to_contain_text("your setting says so")
    assert dict(pasted(tab, logdir).compare().set_aside) == {"lr": "your setting says so"}


def test_a_split_changes_one_run_until_it_is_meant_for_all_and_it_stays(open_tab, address, logdir):
    def splits():
        return {
            one.experiment: tag.split for one in pasted(tab, logdir).explain() for tag in one.tags if tag.tag == "score"
        }

    tab = open_tab(address, view="compare")
    tab.open_view("Epochs")
    tab.button("How blown was read").click()
    expect(tab.card("How blown was read")).to_contain_text("It was to run for 4 epochs.")
    tab.field("Split of score").select_option("test")
    assert [name for name, split in splits().items() if split == "test"] == ["blown"]
    tab.button("How live was read").click()
    expect(tab.card("How live was read").get_by_label("Split of score")).to_have_value("validation")

    tab.page.go_back()
    expect(tab.card("Leaderboard")).to_be_visible()
    expect(tab.root.locator(".toml")).to_contain_text('"blown::score" = "test"')
    tab = open_tab(address)
    tab.button("How blown was read").click()
    tab.button("Make score test in every run").click()
    assert set(splits().values()) == {"test"}


def test_trainings_are_parted_where_the_user_says(open_tab, address, logdir):
    tab = open_tab(address, explain="blown")
    steps = tab.field("Steps at which a new training begins")
    steps.fill("1,200")
    steps.press("Enter")
    expect(tab.root.get_by_role("alert")).to_contain_text("whole steps")
    steps.fill("2")
    steps.press("Enter")
    expect(tab.field("blown#1")).to_be_attached()
    assert "blown#1" in [row.experiment for row in pasted(tab, logdir).compare().rows]
    link = tab.page.url
    tab.button("Forget them").click()
    expect(tab.field("blown#1")).to_have_count(0)
    tab.page.goto("about:blank")
    tab.page.goto(link)
    expect(tab.field("blown#1")).to_be_attached()


def test_steps_per_epoch_change_only_the_selected_run(open_tab, address):
    tab = open_tab(address, **only("blown"))
    sidebar = tab.root.get_by_role("complementary")
    sidebar.get_by_text("Steps per epoch").click()
    sidebar.get_by_label("Steps per epoch", exact=True).fill("2")
    sidebar.get_by_role("button", name="Set").click()
    expect(tab.root.locator(".toml")).to_have_text('[steps_per_epoch] "blown" = 2')


def test_a_link_whose_metric_is_lacking_says_so_and_ranks_nothing_by_its_direction(open_tab, address):
    tab = open_tab(address, view="compare", metric="top_5", goal="max")
    expect(tab.headline).to_have_text("No run has the metric “top_5”")
    tab.button("Rank by loss").click()
    expect(tab.root.locator(".headline")).to_contain_text("lower is better")


def test_the_run_list_is_a_tree_with_status_marks_and_vacant_views_come_last(open_tab, address):
    tab = open_tab(address, **only("blown"))
    runs = tab.root.locator(".run-list")
    expect(runs.locator(".name")).to_have_text(
        ["blown", "cut", "drawn", "seed_0", "seed_1", "seed_2", "live", "rerun", "seed_0", "seed_1", "seed_2"]
    )
    expect(runs.get_by_role("img", name="stopped, 2 of 4 epochs").first).to_be_visible()
    expect(tab.root.get_by_role("list", name="Highlights")).to_contain_text("blownloss ends at 4,500,000")
    tab.field("All of drawn").check()
    expect(tab.headline).to_contain_text("4 of 9 runs")
    tab.button("Runs in drawn").click()
    expect(tab.field("drawn/seed_0")).to_have_count(0)
    views = tab.root.get_by_role("navigation").get_by_role("button")
    expect(views.nth(1)).to_have_text("Compare")
    assert tab.serious_accessibility_faults() == []
