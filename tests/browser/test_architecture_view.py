import json
import re
from xml.etree import ElementTree

import keras
import pytest
from playwright.sync_api import expect

from benchmarks.checkpoints import transformer, write_sparse_safetensors
from tests.architecture.support import keras_event, write_events
from tests.browser.harness import DEMO_LOGS
from tests.browser.tab import Chart, command
from tests.servers import tensorboard_address


def summary(*flags):
    return json.loads(command("summary", DEMO_LOGS / "adanet_search", "--format", "json", *flags))["ensembles"][0]


def test_the_search_shows_the_members_and_weights_that_the_command_prints(open_tab, demo):
    ensemble = summary()
    tab = open_tab(demo, view="architecture", model="adanet_search")
    expect(tab.headline).to_have_text(f"3 members, {ensemble['params']:,} parameters")
    shown = tab.card("Members").locator(".weight > .number").all_inner_texts()
    assert list(map(float, shown)) == pytest.approx([m["mixture_weight"] for m in ensemble["members"]], abs=1e-4)
    expect(tab.card("Members")).to_contain_text(re.compile("Bias.*10 values"))


def test_picking_an_iteration_shows_the_ensemble_as_it_was(open_tab, demo):
    tab = open_tab(demo, view="architecture", model="adanet_search")
    expect(tab.card("Growth").locator(".badge")).to_have_text(["grew", "grew", "did not grow", "grew"])
    expect(tab.card("Diagram").locator("[data-member='2']").first).to_be_visible()
    tab.card("Growth").get_by_role("button", name="Iteration 1").click()
    expect(tab.headline).to_have_text(f"2 members, {summary('--iteration', 1)['params']:,} parameters")
    expect(tab.card("Diagram").locator("[data-member='2']")).to_have_count(0)
    tab.button("Back to the latest").click()
    expect(tab.headline).to_contain_text("3 members")


def test_a_member_leads_to_its_own_curves_in_one_click(open_tab, demo):
    tab = open_tab(demo, view="architecture", model="adanet_search")
    tab.button("Curves of wide").click()
    expect(tab.headline).to_contain_text(re.compile("in adanet_search/.*wide"))
    assert Chart(tab.card("loss")).range("x")[0] > 600


def test_the_diagram_leads_to_a_members_layers_and_downloads(open_tab, demo):
    tab = open_tab(demo, view="architecture", model="adanet_search")
    tab.card("Diagram").locator("[data-member='1']").get_by_text("shallow").last.click()
    expect(tab.root.locator("tr:focus")).to_contain_text("shallow")
    assert "shallow" in "".join(ElementTree.parse(tab.download(tab.card("Diagram"), "SVG")).getroot().itertext())
    assert tab.download(tab.card("Diagram"), "PNG").read_bytes().startswith(b"\x89PNG")


def test_the_tree_works_from_the_keyboard_and_can_be_searched(open_tab, demo):
    tab = open_tab(demo, view="architecture")
    tab.root.get_by_role("radio", name="keras_ensemble").check()
    expect(tab.root.locator(".headline")).to_contain_text(re.compile("parameters.*keras_ensemble"))
    rows, focused = tab.card("Layers").locator("tbody tr"), tab.root.locator("tr:focus")
    tab.button("Collapse all").click()
    rows.first.focus()
    walk = [("Down", "residual"), ("Right", "residual"), ("Right", "InputLayer"), ("Down", "encoder.*shared")]
    for key, name in walk:
        tab.page.keyboard.press(f"Arrow{key}")
        expect(focused).to_contain_text(re.compile(name))
    tab.page.keyboard.press("ArrowLeft")
    expect(focused).to_have_attribute("aria-expanded", "true")
    tab.page.keyboard.press("ArrowLeft")
    expect(focused).to_have_attribute("aria-expanded", "false")

    tab.field("Search layers").fill("conv_2")
    expect(rows).to_have_count(2)
    expect(rows.last.locator("td")).to_have_text(
        ["conv_2", "Conv2D", "32 filters", "relu", "(None, 4, 4, 32)", "3×3×16×32, 32", "4,640", "", "73.7K"]
    )


def test_keys_act_on_the_focused_row_after_a_search_and_another_model_opens_unsearched(open_tab, demo):
    tab = open_tab(demo, view="architecture", model="keras_ensemble/train")
    rows, focused = tab.card("Layers").locator("tbody tr"), tab.root.locator("tr:focus")
    tab.field("Search layers").fill("conv_2")
    rows.first.focus()
    tab.page.keyboard.press("ArrowDown")
    expect(focused).to_contain_text("conv_2")
    tab.field("Search layers").fill("")
    rows.first.focus()
    tab.page.keyboard.press("ArrowLeft")
    expect(rows.first).to_have_attribute("aria-expanded", "false")

    tab.field("Search layers").fill("conv_2")
    tab.root.get_by_role("radio", name="adanet_search").check()
    expect(rows.first).to_contain_text("linear")
    expect(tab.field("Search layers")).to_have_value("")


def test_large_models_open_with_their_blocks_folded_under_headers_that_stay(open_tab, tmp_path):
    write_events(tmp_path / "resnet", keras_event(keras.applications.ResNet50(weights=None).to_json()))
    (tmp_path / "language").mkdir()
    write_sparse_safetensors(tmp_path / "language/model.safetensors", transformer(80, 16))
    with tensorboard_address("--logdir", tmp_path) as address:
        tab = open_tab(address, view="architecture", model="language")
        rows = tab.card("Layers").locator("tbody tr")
        expect(rows).to_have_count(18)
        tab.button("×80").click()
        expect(rows.filter(has_text="q_proj").nth(1)).to_be_attached()

        tab.root.get_by_role("radio", name="resnet").check()
        expect(rows.filter(has_text="conv4_block2 to conv4_block6")).to_contain_text("×5")
        rows.last.scroll_into_view_if_needed()
        expect(rows.first).not_to_be_in_viewport()
        expect(tab.card("Layers").get_by_role("columnheader", name="Parameters")).to_be_in_viewport(ratio=1)


def test_a_booster_shows_its_settings_and_features_beside_its_curves_by_round(open_tab, demo):
    tab = open_tab(demo, view="architecture", model="tabular_competition/lightgbm")
    expect(tab.headline).to_have_text("5 members, 200 trees with 1,600 leaves")
    expect(tab.card("Trees")).to_contain_text(re.compile("objectivebinary.*num_leaves8.*discount15.9%"))
    Chart(tab.card("Trees")).expect_lines(2)
    assert tab.serious_accessibility_faults() == []


def test_another_file_of_a_run_opens_and_its_layers_are_found_by_a_dotted_name(open_tab, tmp_path):
    write_sparse_safetensors(tmp_path / "draft.safetensors", transformer(2, 8))
    write_sparse_safetensors(tmp_path / "model.safetensors", transformer(3, 8))
    with tensorboard_address("--logdir", tmp_path) as address:
        tab = open_tab(address, view="architecture", layers="self_attn.q_proj")
        expect(tab.card("Layers").get_by_role("status")).to_have_text("3 matches")
        tab.field("This run has 2 models").select_option("draft.safetensors")
        expect(tab.card("Layers").get_by_role("status")).to_have_text("2 matches")
