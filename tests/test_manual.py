"""The manual's sample output, links and examples hold."""

import re

import pytest

import tb_ensemble_plugin as tbe
from scripts.samples import PAGES, ROOT, with_real_output
from tb_ensemble_plugin import producers
from tests.curves.notation import write

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def block(page, language):
    [code] = re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text("utf-8"), re.S)
    return code


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@each_page
def test_sample_output_is_the_commands_own(page):
    text = page.read_text("utf-8")
    assert with_real_output(text) == text, "run python -m scripts.samples"


@each_page
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8"))
    targets = [(page.parent / path if path else page, anchor) for path, anchor in links]
    assert [
        (path, anchor) for path, anchor in targets if not path.exists() or (anchor and anchor not in anchors(path))
    ] == []


def test_the_example_of_a_settings_file_holds(tmp_path):
    log = "loss 0-3  holdout/accuracy 3 =0.5  loss 4-7  holdout/accuracy 7 =0.75"
    write(tmp_path, " || ".join(f"@{name} {log}" for name in ("adanet", "cv", "finetune/a", "part_1", "part_2")))
    (tmp_path / "tb-ensemble.toml").write_text(block("settings.md", "toml").replace('"accuracy"', '"holdout/accuracy"'))
    board = tbe.load(tmp_path).compare()
    assert (board.split, board.problems) == ("validation", ())
    assert {row.experiment: row.best for row in board.rows}["finetune/a"] == 0.75


def test_a_framework_is_added_in_one_file(tmp_path, monkeypatch, request):
    (tmp_path / "acme.py").write_text(block("architecture.md", "python"))
    monkeypatch.setattr(producers, "__path__", [*producers.__path__, str(tmp_path)])
    producers.all_producers.cache_clear()
    request.addfinalizer(producers.all_producers.cache_clear)
    logs = tbe.load(write(tmp_path / "logs", "acme/fit+acme/oob 0-2 =1,3,2"))
    board = logs.compare()
    assert (logs.explain()[0].producer, board.metric, board.split, board.rows[0].best) == (
        "Acme",
        "score",
        "validation",
        3,
    )
