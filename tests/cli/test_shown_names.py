"""Tables show short names, which `run=` takes too. Data keeps the whole ones."""

import pytest

import tb_ensemble_plugin as tbe
from tests.events import log_hparams, train

LR = 0.0014019054544981851
SHOWN = {".": "sweep", "fast/runs/Dec31_05-42-50_host": "fast", f"lr={LR}": "lr=0.001402"}


@pytest.fixture
def logs(tmp_path):
    for place, name in enumerate(SHOWN, 1):
        log_hparams(train(tmp_path / "sweep" / name, [9, place]), lr=LR / place)
    return tbe.load(tmp_path / "sweep")


def test_a_table_and_its_conclusion_have_short_names_and_rounded_values(logs):
    board = logs.compare()
    assert [row["experiment"] for row in board.to_dict()["rows"]] == list(SHOWN)
    assert board.to_markdown().startswith("`sweep` has the best")
    for text in (str(board), board.to_markdown()):
        assert all(short in text for short in SHOWN.values())
        assert "Dec31" not in text and "0.0014019" not in text


@pytest.mark.parametrize("whole", SHOWN)
def test_a_run_is_chosen_by_either_name(logs, whole):
    for name in (whole, SHOWN[whole]):
        board = logs.compare(run=name)
        assert ([row.experiment for row in board.rows], board.problems) == ([whole], ())


def test_a_condition_takes_the_value_that_a_cell_shows(logs):
    assert [row.experiment for row in logs.compare(where="lr=0.001402").rows] == ["."]


def test_the_top_of_the_logdir_goes_by_its_name_in_other_tables_too(logs):
    assert str(logs.epochs(run="sweep")).startswith("sweep: ")
    assert str(logs.explain(run="sweep")).startswith("sweep\n")
    assert logs.explain(run="sweep")[0].experiment == "."
