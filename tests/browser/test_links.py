"""Links, Back and downloads, in Chromium and in Firefox."""

import csv
import io
from xml.etree import ElementTree

import pytest

from tests.browser.harness import tab_link
from tests.browser.tab import command, only
from tests.browser.visitors import InChromium, button, card, firefox
from tests.events import Log, train

BY_SETTING, BY_WINDOWS = "Epochs from your steps per epoch", "The logs mark no epochs"
LOSS, CURRENT_VIEW = card("loss"), '//nav/button[@aria-current="page"]'


@pytest.fixture(scope="module")
def logdir(tmp_path_factory):
    folder = tmp_path_factory.mktemp("linked")
    train(folder / "good", [4, 3, 2, 1, 1.5])
    train(folder / "worse", [4, 3, 2.5, 2.5, 2.5])
    for part, steps in enumerate([range(205), range(200, 400)]):
        log = Log(folder / "unmarked")
        for step in steps:
            log.scalar("loss", 50.0 if step == 201 else 1 + step % 7 / 100 + part / 100, step)
    return folder


@pytest.fixture(scope="module")
def in_firefox(tmp_path_factory):
    with firefox(tmp_path_factory.mktemp("firefox")) as visitor:
        yield visitor


@pytest.fixture(params=["chromium", "firefox"])
def visitor(request, address):
    if request.param == "chromium":
        return InChromium(request.getfixturevalue("page"))
    found = request.getfixturevalue("in_firefox")
    found.go(f"{address}no_such_page")
    found.in_page("localStorage.clear()")
    return found


def set_steps(visitor):
    visitor.click(f"{LOSS}//summary")
    visitor.type(f'{LOSS}//input[@aria-label="Steps per epoch"]', "100")
    visitor.click(button("Set", LOSS))
    visitor.sees(BY_SETTING)


@pytest.mark.parametrize("place", ["tab", "report"])
def test_back_returns_from_a_run_to_the_leaderboard(visitor, address, logdir, tmp_path, place):
    link = tab_link(address, view="compare")
    if place == "report":
        command("report", logdir, "-o", tmp_path / "report.html")
        link = (tmp_path / "report.html").as_uri() + "#view=compare"
    visitor.open(link)
    visitor.click(f'{card("Leaderboard")}//tbody//button[contains(., "worse")]')
    visitor.sees("in worse", "//h1")
    visitor.back()
    visitor.sees("Compare", CURRENT_VIEW)
    visitor.sees("good", "//h1")
    visitor.forward()
    visitor.sees("in worse", "//h1")


def test_steps_per_epoch_outlast_back_and_come_with_a_plain_address(visitor, address):
    visitor.open(tab_link(address, view="compare", **only("unmarked")))
    visitor.click(button("Epochs", "//nav"))
    set_steps(visitor)
    visitor.back()
    visitor.sees("Compare", CURRENT_VIEW)
    visitor.click(button("Epochs", "//nav"))
    visitor.sees(BY_SETTING)
    visitor.open(tab_link(address))
    visitor.sees("your steps per epoch", LOSS)


@pytest.mark.parametrize("follow", ["open", "go"], ids=["in a new page", "pasted into this one"])
def test_a_colleagues_link_shows_what_they_saw_and_offers_my_setting(visitor, address, follow):
    visitor.open(tab_link(address))
    visitor.sees(BY_WINDOWS)
    theirs = visitor.address
    visitor.open(tab_link(address, **only("unmarked")))
    set_steps(visitor)
    getattr(visitor, follow)(theirs)
    visitor.sees(BY_WINDOWS)
    visitor.click(button("Use mine"))
    visitor.sees("your steps per epoch", LOSS)


def test_back_from_a_colleagues_link_brings_my_view_with_my_setting(visitor, address):
    visitor.open(tab_link(address, view="compare", **only("unmarked")))
    visitor.click(button("Epochs", "//nav"))
    set_steps(visitor)
    visitor.go(tab_link(address, view="epochs"))
    visitor.sees(BY_WINDOWS)
    visitor.back()
    visitor.sees("in unmarked", "//h1")
    visitor.sees(BY_SETTING)
    visitor.forward()
    visitor.sees(BY_WINDOWS)


def download(visitor, kind):
    visitor.click(f'{LOSS}//button[starts-with(@aria-label, "Download")]')
    return visitor.download(button(kind, LOSS))


def test_a_csv_holds_the_zoom_and_the_smoothed_values(visitor, address):
    zoom = '[{"metric": "loss", "axis": "epoch", "range": [0.5, 2.5]}]'
    visitor.open(tab_link(address, smoothing="0.5", zoom=zoom, **only("good")))
    rows = list(csv.DictReader(io.StringIO(download(visitor, "CSV").decode())))
    found = [(row["epoch"], float(row["value"]), float(row["smoothed"])) for row in rows if row["split"] != "train"]
    assert found == [("1", 3, pytest.approx(10 / 3)), ("2", 2, pytest.approx(18 / 7))]


def test_a_picture_has_a_key_and_keeps_the_labels_of_marks_that_meet(visitor, address):
    visitor.open(tab_link(address, **only("unmarked")))
    texts = {text.strip() for text in ElementTree.fromstring(download(visitor, "SVG")).itertext()}
    assert {"spike", "best", "lowest to highest batch", "restart", "↑ 50.00"} <= texts
    assert download(visitor, "PNG").startswith(b"\x89PNG")
