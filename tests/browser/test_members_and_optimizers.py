import json
import re
import shutil

import numpy as np
import pytest
from playwright.sync_api import expect

import tb_ensemble_plugin as tbe
from tests.browser.harness import DEMO_LOGS
from tests.browser.tab import Chart, Tab, command, only
from tests.predictions.support import classifiers, save, softmax
from tests.servers import tensorboard_address

MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture(params=["tab", "report"])
def either(request, open_tab, page, demo, tmp_path):
    if request.param == "tab":
        return open_tab(demo)
    command("report", DEMO_LOGS, "--run", "[pu][os][ie]*", "-o", tmp_path / "report.html")
    page.goto((tmp_path / "report.html").as_uri())
    return Tab(page, page)


def test_the_blend_leads_a_suspect_is_named_and_an_earlier_epoch_can_be_picked(either):
    [found] = tbe.load(DEMO_LOGS / "useless_member").members()
    either.button("Members").click()
    expect(either.headline).to_contain_text(f"a blend of 3 members, accuracy {found.blend.score:.2%}")
    expect(either.root.locator("main")).to_contain_text("wrong_labels is suspect, and left out of the blend")
    expect(either.card("Pruning")).to_contain_text(found.pruning.summary)
    assert float(either.rows(either.card("Likeness"))[0]["wrong_labels"]) == found.error_correlation[0][3]
    either.field("Predictions from").select_option(label="Epoch 1")
    first = either.rows(either.card("Over time"))[0]
    expect(either.root.locator("main")).to_contain_text(f"as it is has {float(first['all together']):.2%}")
    either.field("Metric").select_option(label="Macro F1")
    expect(either.card("Over time")).to_contain_text("macro F1 of the ensemble")


def test_a_blend_is_fitted_from_saved_files_under_the_chosen_metric_and_members(open_tab, page, tmp_path):
    labels, logits = classifiers([2, 2, 0.3])
    members = list(map(softmax, logits))
    save(tmp_path, labels, members)
    files = {"predictions": "model_*.npy", "labels": "labels.npy"}
    [found] = tbe.load(tmp_path).members(**files, metric="log_loss")
    flags = [f"--ensemble_{name}={value}" for name, value in files.items()]
    with tensorboard_address("--logdir", tmp_path, *flags) as address:
        tab = open_tab(address, view="members")
        tab.field("Metric").select_option(label="Log loss")
        expect(tab.card("Blend")).to_contain_text(found.blend.summary)
        with page.expect_download() as started:
            tab.button("Weights as JSON").click()
        weights = json.loads(started.value.path().read_text("utf-8"))["weights"]
        assert list(weights.values()) == pytest.approx(found.blend.weights) and weights["model_2"] < 0.03
        expect(tab.card("Each member's worth").locator("td.helps")).to_have_count(2)
        Chart(tab.card("Calibration")).expect_lines(6)
        assert [float(row["blend"]) for row in tab.rows(tab.card("Classes"))] == pytest.approx(
            [one.blend for one in found.classes]
        )
        assert tab.serious_accessibility_faults() == []
        np.save(tmp_path / "model_3.npy", members[0][:5])
        tab.press_reload()
        expect(tab.root.locator("main")).to_contain_text("Left out: model_3.npy has the shape (5, 3)")
        tab.field("Include model_2").uncheck()
        expect(tab.headline).to_contain_text("2 members")


def test_found_files_become_a_submission_under_the_ticks_and_the_method(open_tab, page, tmp_path):
    logdir = shutil.copytree(DEMO_LOGS / "tabular_competition", tmp_path / "logs")
    (logdir / "tb-ensemble.toml").unlink()
    with tensorboard_address("--logdir", logdir) as address:
        tab = open_tab(address, view="members")
        tab.field("Include forest").uncheck()
        tab.field("Blend by").select_option(label="Weighted mean of logits")
        blend = tbe.load(logdir).blend(member="[!f]*", method="logits")
        expect(tab.card("Blend")).to_contain_text(blend.summary)
        with page.expect_download() as started:
            tab.button("Download submission").click()
        assert started.value.path().read_text("utf-8") == blend.to_csv()
        with page.expect_download() as started:
            tab.button("1,000 as CSV").click()
        assert len(started.value.path().read_text("utf-8").splitlines()) == 1001
        (logdir / "mlp" / "test.csv").unlink()
        tab.press_reload()
        tab.button("Download submission").click()
        expect(tab.card("Blend")).to_contain_text(re.compile("Nothing was written.*mlp"))
        assert tab.serious_accessibility_faults() == []


def test_a_report_scores_the_mean_of_the_ticked_members(page, tmp_path):
    [found] = tbe.load(DEMO_LOGS / "useless_member").members()
    command("report", DEMO_LOGS / "useless_member", "-o", tmp_path / "report.html")
    page.goto((tmp_path / "report.html").as_uri())
    report = Tab(page, page)
    report.button("Members").click()
    report.field("wrong_labels").uncheck()
    rest = report.root.get_by_role("row", name="The 3 ticked")
    expect(rest).to_contain_text(f"{found.params - found.members[3].params:,}{found.members[3].without:.2%}")


def test_the_optimizers_view_says_why_l_bfgs_stopped_under_the_shaded_components(either):
    either.button("Optimizers").click()
    expect(either.headline).to_have_text("poisson_pinn: L-BFGS stalled in float32")
    expect(either.card("L-BFGS")).to_contain_text(re.compile("not convergence.*Train in float64", re.S))
    expect(either.card("L-BFGS").get_by_role("row", name="maxcor")).to_contain_text("50 default 100history_size=50")
    Chart(either.card("Loss components")).expect_lines(3)
    picture = either.download(either.card("Loss components"), "SVG").read_text("utf-8")
    assert ">adam<" in picture and ">L-BFGS<" in picture


def test_an_optimizer_that_only_the_settings_name_is_shown_with_its_source(open_tab, tmp_path):
    with tbe.Writer(tmp_path / "tuned") as writer:
        writer.add_scalar("loss", 1, 0)
    (tmp_path / "tuned/config.json").write_text('{"optim": "adamw_torch", "learning_rate": 0.25}')
    with tensorboard_address("--logdir", tmp_path) as address:
        card = open_tab(address, view="optimizers").card("adamw_torch")
        expect(card).to_contain_text(re.compile("From optim in the hyperparameters.*learning_rate0.25", re.S))


def test_phases_are_shaded_on_a_runs_epoch_charts(open_tab, demo):
    tab = open_tab(demo, **only("poisson_pinn"))
    Chart(tab.card("Loss components")).expect_lines(3)
    assert ">L-BFGS<" in tab.download(tab.card("loss"), "SVG").read_text("utf-8")


def test_empty_views_say_what_to_log_and_then_show_names_as_text_and_settings_in_differences(open_tab, tmp_path):
    writers = [tbe.Writer(tmp_path / name) for name in "ab"]
    for writer in writers:
        writer.add_scalar("loss", 1, 0)
        writer.end_epoch()
        writer.flush()
    with tensorboard_address("--logdir", tmp_path, "--reload_interval", "3600") as address:
        tab = open_tab(address, view="optimizers")
        expect(tab.root.locator(".empty")).to_contain_text("DeepXDECallback")
        tab.button("Members").click()
        expect(tab.root.locator(".empty")).to_contain_text("add_predictions")
        for writer, name, maxcor in zip(writers, (MARKUP, "constructor"), (10, 20), strict=True):
            writer.add_predictions({name: [1.0, maxcor]}, [1.0, 2.0])
            writer.add_optimizer(tbe.LBFGSOptions(maxcor=maxcor), "scipy")
            writer.close()
        tab.press_reload()
        expect(tab.headline).to_contain_text("2 members, mean squared error 84.50")
        expect(tab.card("Each member's worth")).to_contain_text(MARKUP)
        tab.field("Include a").uncheck()
        expect(tab.headline).to_contain_text("1 member, mean squared error 162.0")
        tab = open_tab(address, view="compare", diff=json.dumps(["a", "b"]))
        expect(tab.card("Differences").get_by_role("row", name="maxcor")).to_contain_text(re.compile("10.*20"))
        expect(tab.card("Differences")).not_to_contain_text("gtol")
