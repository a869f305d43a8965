import pytest

import tb_ensemble_plugin as tbe
from tests.curves.answers import column

CLEAN = """\
# step, loss_train, loss_test, metrics_test
0.0e+00 4.0e+00 5.0e-01 6.0e+00 5.0e-01
5.0e+01 2.0e+00 2.5e-01 3.0e+00 2.5e-01
1.0e+02 1.0e+00 1.25e-01 2.0e+00 1.25e-01
"""
SAVED = {
    "clean": CLEAN.encode(),
    "Notepad": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "PowerShell": CLEAN.encode("utf-16"),
    "tabs": CLEAN.replace(" ", "\t").encode(),
    "commas": CLEAN.replace(" ", ",").encode(),
    "decimal commas": CLEAN.replace(".", ",").replace(" ", ";").encode(),
    "no header or last newline": CLEAN.partition("\n")[2].rstrip().encode(),
    "blank lines at the end": (CLEAN + "\n" * 50).encode(),
}


@pytest.mark.parametrize("data", SAVED.values(), ids=SAVED)
def test_a_file_as_people_save_it_reads_like_a_clean_one(tmp_path, data):
    (tmp_path / "loss.dat").write_bytes(data)
    assert column(tmp_path, "test/loss", "mean") == {0: 6.5, 50: 3.25, 100: 2.125}
    assert not tbe.load(tmp_path).epochs().problems


@pytest.mark.parametrize("lost", range(2, 20))
def test_a_file_cut_in_its_last_row_loses_that_row_and_says_so(tmp_path, lost):
    (tmp_path / "loss.dat").write_text(CLEAN[:-lost])
    assert column(tmp_path, "test/loss", "mean") == {0: 6.5, 50: 3.25}
    assert "from line 4" in tbe.load(tmp_path).epochs().problems[0].message


def test_too_many_loss_components_are_refused(tmp_path):
    (tmp_path / "loss.dat").write_text(CLEAN)
    assert "too few for 3" in tbe.load(tmp_path, loss_components=3).epochs().problems[0].message


@pytest.mark.parametrize("metric", ["", " 0.3"])
def test_a_run_does_not_win_by_a_condition_that_was_never_tested(tmp_path, metric):
    for name, last in {"ignores_it": "1e-6 0.25 1e-6 0", "solves_it": "1e-3 1e-4 2e-3 0"}.items():
        (tmp_path / name).mkdir()
        (tmp_path / name / "loss.dat").write_text(f"0 4 1 5 0{metric}\n100 {last}{metric}\n")
    board = tbe.load(tmp_path).compare()
    assert [(row.experiment, row.best) for row in board.rows] == [
        ("solves_it", pytest.approx(0.0021)),
        ("ignores_it", pytest.approx(0.250001)),
    ]
    assert "term 1, so the test loss takes that from training" in board.notes[0]


def test_a_file_whose_columns_are_in_doubt_asks_and_ranks_nothing(tmp_path):
    (tmp_path / "loss.dat").write_text("0 1 2 3 4\n1 5 6 7 8\n")
    board = tbe.load(tmp_path).compare()
    assert "--loss-components" in board.problems[0].message
    assert str(board) == "No run has a metric to rank by."
