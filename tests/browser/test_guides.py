"""Each guide's example is run as it stands, and its logs are opened in TensorBoard."""

import contextlib
import os
import re

import pytest
from playwright.sync_api import expect

from tests.browser.tab import Chart, only
from tests.servers import ROOT, tensorboard_address
from tests.writer.support import python


def example(guide):
    return "\n".join(re.findall(r"```python\n(.*?)```", (ROOT / f"docs/guides/{guide}.md").read_text("utf-8"), re.S))


@pytest.fixture(scope="module")
def guides(tmp_path_factory):
    """TensorBoard's address, and each example's variables."""
    folder, variables = tmp_path_factory.mktemp("guides"), {}
    # From a rare start, Adam ends within gtol and leaves L-BFGS nothing to do.
    seeded = "import deepxde; deepxde.config.set_random_seed(0)\n"
    python("-c", seeded + example("deepxde"), cwd=folder, DDE_BACKEND="pytorch")
    with contextlib.ExitStack() as undo:
        undo.callback(os.chdir, os.getcwd())
        os.chdir(folder)
        for guide in ("keras", "pytorch", "scikit-learn"):
            exec(example(guide), variables.setdefault(guide, {}))
    with tensorboard_address("--logdir", folder / "logs") as address:
        yield address, variables


@pytest.mark.parametrize("run", ["keras_stock", "pytorch_stock"])
def test_the_stock_loggers_give_epochs_and_a_model(open_tab, guides, run):
    tab = open_tab(guides[0], **only(run))
    assert [row["epoch"] for row in tab.rows(tab.card("loss"))] == list("01234" * 2)
    tab = open_tab(guides[0], view="compare")
    expect(tab.card("Leaderboard").get_by_role("row", name=run)).to_contain_text(str(35 + 259))


def test_a_keras_fit_shows_its_curves_its_members_and_their_worth(open_tab, guides):
    address, variables = guides
    model = variables["keras"]["model"]
    tab = open_tab(address, **only("keras"))
    Chart(tab.card("loss")).expect_lines(2)
    drawn = [float(row["value"]) for row in tab.rows(tab.card("loss")) if row["split"] == "validation"]
    tab = open_tab(address, view="members", ensemble="keras")
    loss, accuracy = model.evaluate(variables["keras"]["x_val"], variables["keras"]["y_val"], verbose=0)
    assert (len(drawn), drawn[-1]) == (5, pytest.approx(loss, rel=1e-5))
    expect(tab.headline).to_contain_text("2 members")
    expect(tab.root.locator(".headline")).to_contain_text(f"{accuracy:.2%}")
    expect(tab.root.get_by_role("row", name="All together").first).to_contain_text(str(model.count_params()))


def test_a_pytorch_loop_shows_its_epochs_and_its_members_over_time(open_tab, guides):
    tab = open_tab(guides[0], **only("pytorch"))
    expect(tab.card("loss")).to_contain_text("end_epoch")
    assert [row["count"] for row in tab.rows(tab.card("loss"))] == ["4"] * 5
    tab = open_tab(guides[0], view="members", ensemble="pytorch")
    assert [row["epoch"] for row in tab.rows(tab.card("Over time"))] == list("01234")
    assert [row["params"] for row in tab.rows(tab.card("Each member's worth"))] == ["35", "259"]


def test_a_voting_classifier_shows_scikit_learns_own_score(open_tab, guides):
    address, variables = guides
    own = variables["scikit-learn"]
    tab = open_tab(address, view="members", ensemble="scikit-learn")
    expect(tab.headline).to_contain_text("3 members")
    expect(tab.root.locator(".headline")).to_contain_text(f"{own['voting'].score(own['x_val'], own['y_val']):.2%}")


def test_a_deepxde_training_shows_its_components_its_phases_and_why_it_stopped(open_tab, guides):
    tab = open_tab(guides[0], view="optimizers", optimized="deepxde")
    expect(tab.headline).to_have_text(re.compile("deepxde: L-BFGS (converged|stalled in float32)"))
    Chart(tab.card("Loss components")).expect_lines(3)
    expect(tab.card("L-BFGS").get_by_role("row", name="gtol")).to_contain_text("0.01 default 1e-8tolerance_grad=0.01")
