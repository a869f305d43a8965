"""What the diagram shows, and that it stays small."""

from dataclasses import replace
from itertools import combinations
from xml.etree import ElementTree

import keras
import pytest

from benchmarks.checkpoints import write_sparse_safetensors
from tb_ensemble_plugin.architecture.counting import as_lower_bound, counted
from tb_ensemble_plugin.architecture.keras.source import from_json
from tb_ensemble_plugin.architecture.model import Ensemble, Layer, Member, Weight
from tb_ensemble_plugin.export.diagram import ensemble_svg
from tests.architecture.support import DEMO_LOGS, only


def drawn(ensemble):
    return ElementTree.fromstring(ensemble_svg(ensemble))


def texts(element):
    return [text.text for text in element.findall(".//{*}text")]


def members(svg):
    return svg.findall(".//*[@data-member]")


def dense(name, units=2, **more):
    return Layer(name, "Dense", units, weights=(Weight(name, (2, units)),), key=name, **more)


def of(*lists):
    return counted(Ensemble("run", "keras", tuple(Member(f"m{n}", layers) for n, layers in enumerate(lists))))


@pytest.fixture(scope="module")
def search():
    return only(DEMO_LOGS / "adanet_search")


def test_each_member_has_its_colour_its_layers_and_its_weight(search):
    svg = drawn(search)
    assert (svg.get("role"), svg[0].text) == ("img", ".: 3 members, 6,070 parameters")
    for place, (group, member) in enumerate(zip(members(svg), search.members, strict=True)):
        assert group.get("data-member") == str(place)
        assert f"var(--member-{place}, #" in group.find("{*}rect").get("style")
        assert {member.name, *(layer.name for layer in member.layers)} <= set(texts(group))
        assert f"× {member.mixture_weight:.4g}" in texts(svg)


def test_twenty_members_wrap_into_rows_without_overlapping(search):
    svg = drawn(replace(search, members=(search.members * 7)[:20]))
    frames = []
    for group in members(svg):
        x, y = map(float, group.get("transform")[len("translate(") : -1].split())
        frames.append((x, y, *(float(group.find("{*}rect").get(side)) for side in ("width", "height"))))
    assert len(frames) == 20
    assert max(x + width for x, _, width, _ in frames) < float(svg.get("width")) < 1400
    for (x, y, width, height), (later_x, later_y, _, _) in combinations(frames, 2):
        assert x + width < later_x or y + height < later_y


def test_resnet_50_folds_into_blocks_whose_counts_still_add_up():
    model = keras.applications.ResNet50(weights=None)
    (group,) = members(drawn(from_json(model.to_json().encode())))
    words = texts(group)
    assert [word for word in words if word.startswith("×")] == ["×2", "×3", "×5", "×2"]
    total = last = 0
    for word in words:
        if word.replace(",", "").isdigit():
            total += (last := int(word.replace(",", "")))
        elif word.startswith("×"):
            total += last * (int(word[1:]) - 1)
    assert total == model.count_params()


def test_a_thousand_unlike_layers_are_cut_in_the_middle():
    words = texts(drawn(of(tuple(dense(f"d{n}", n + 1) for n in range(1000)))))
    assert {"d0", "⋯ 978 more layers", "d999"} <= set(words)


@pytest.mark.parametrize("sharers", [2, 3])
def test_a_shared_start_is_drawn_once_outside_the_members(sharers):
    svg = drawn(of(*((dense("stem" if n < sharers else "own"), dense(f"out{n}")) for n in range(3))))
    assert texts(svg).count("stem") == 1
    assert not any("stem" in texts(group) for group in members(svg))


def test_a_shared_end_points_to_where_it_is_drawn():
    first, second = members(drawn(of((dense("a"), dense("out")), (dense("b"), dense("out")))))
    assert "shared with m0" in texts(second)
    assert "shared with m0" not in texts(first)


def test_a_skip_connection_gets_a_wire_of_its_own():
    def wires(inputs):
        (group,) = members(drawn(of((dense("a"), dense("b"), Layer("add", "Add", inputs=inputs)))))
        return len(group.findall("{*}path[@stroke]"))

    assert (wires((1,)), wires((0, 1))) == (2, 3)


def test_names_stay_text():
    svg = drawn(of((dense("<script>&\x00\uffff"),)))
    assert svg.find(".//{*}script") is None
    assert any(word.startswith("<script>&\\x00") for word in texts(svg))


def texts_in(ensemble):
    return [one.text for one in ElementTree.fromstring(ensemble_svg(ensemble)).iter() if one.tag.endswith("text")]


def test_the_diagram_says_at_least_where_the_table_does():
    layer = Layer("fc", "Dense", weights=(Weight("w", (4, 2)),))
    for names, words in (("a", "at least 8 parameters"), ("ab", "In all, at least 8 parameters")):
        members = tuple(Member(name, (layer,)) for name in names)
        assert words in texts_in(as_lower_bound(counted(Ensemble("run", "pytorch", members))))


def test_an_encoders_blocks_can_be_told_from_a_decoders(tmp_path):
    parts = [f"{side}.block.0.layer.{n}.attention.{q}" for side in ("encoder", "decoder") for n in "01" for q in "qk"]
    write_sparse_safetensors(tmp_path / "model.safetensors", {f"{part}.weight": [4, 4] for part in parts})
    assert {"encoder…1.attention", "decoder…1.attention"} <= set(texts_in(only(tmp_path)))
