import pytest

import tb_ensemble_plugin as tbe
from tests.curves.answers import column, rows
from tests.curves.notation import write

SETTINGS = """# Shared with the team.
metric = "sharpness"

[steps_per_epoch]
"*" = 5
b = 10

[splits]
"sharp*" = "validation"

[goals]
sharpness = "max"
"""


@pytest.fixture
def logdir(tmp_path):
    return write(tmp_path, "@a loss 0-19 sharpness 20 =1  || @b loss 0-19 sharpness 20 =2")


@pytest.mark.parametrize(
    "saved",
    [str.encode, lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"), lambda text: text.encode("utf-16")],
)
def test_the_file_overrules_the_logs_however_it_was_saved(logdir, saved):
    (logdir / "tb-ensemble.toml").write_bytes(saved(SETTINGS))
    board = tbe.load(logdir).compare()
    assert (board.metric, board.split, board.goal, board.problems) == ("sharpness", "validation", "max", ())
    assert [(row.experiment, row.epochs) for row in board.rows] == [("b", 2), ("a", 4)]


def test_flags_beat_the_file(logdir):
    (logdir / "tb-ensemble.toml").write_text(SETTINGS)
    assert len(column(logdir, "loss", run="b", steps_per_epoch=4)) == 5
    assert tbe.load(logdir, split="sharpness=test").epochs("sharpness")[0].split == "test"
    assert tbe.load(logdir).compare(goal="min").rows[0].experiment == "a"


def test_a_change_to_the_file_is_followed(logdir):
    logs = tbe.load(logdir)
    assert logs.compare().metric == "loss"
    (logdir / "tb-ensemble.toml").write_text(SETTINGS)
    assert logs.refresh().compare().metric == "sharpness"


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        ("b = 10|b = -1", "line 6 is ignored: steps per epoch must be a whole number"),
        ('"validation"|"valid"', "line 9 is ignored: a split must be 'train', 'validation' or 'test', not 'valid'"),
        ("[goals]|[goal]", "line 11 is ignored: there is no setting 'goal'; did you mean goals?"),
        ('sharpness = "max"|restarts = "append"', "line 12 is ignored: restarts must stand above the first [table]"),
        ('metric = "sharpness"|metric = "nothing"', "its metric is ignored: no run has the metric 'nothing'"),
    ],
)
def test_a_wrong_entry_is_named_and_the_others_hold(logdir, wrong, message):
    (logdir / "tb-ensemble.toml").write_text(SETTINGS.replace(*wrong.split("|")))
    board = tbe.load(logdir).compare()
    assert message in next(problem.message for problem in board.problems if problem.path == "tb-ensemble.toml")
    assert next(row.epochs for row in board.rows if row.experiment == "a") == 4


def test_a_file_that_is_no_toml_is_named_with_its_line(logdir):
    (logdir / "tb-ensemble.toml").write_text(SETTINGS.replace('"max"', "max"))
    assert "line 12" in tbe.load(logdir).problems[0].message


def test_folders_can_be_joined_by_name(tmp_path):
    write(tmp_path, "@mlp loss 0-29 || @second loss 20-39")
    assert len(rows(tmp_path)) == 2
    (tmp_path / "tb-ensemble.toml").write_text('join = [["mlp", "second"]]')
    assert column(tmp_path, "loss", steps_per_epoch=20) == {0: 20, 1: 20}


def test_a_setting_that_matches_nothing_is_reported(logdir):
    problems = tbe.load(logdir, split="acuracy=test", apart="c").epochs().problems
    assert [problem.path for problem in problems] == ["c", "acuracy"]
