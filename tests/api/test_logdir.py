import dataclasses
import sys
from pathlib import Path

import pytest

import tb_ensemble_plugin as tbe
from tests.events import train

DEMO = Path(__file__).parents[2] / "demo_logs"


def test_an_ensemble_prints_as_a_table_draws_as_a_picture_and_has_its_json_as_attributes():
    ensemble = tbe.load(DEMO / "adanet_search").ensembles()[0]
    assert ensemble.params == sum(member.params for member in ensemble.members) == ensemble.to_pandas().params.sum()
    assert f"{ensemble.params:,}" in str(ensemble)
    assert ensemble._repr_svg_().startswith("<svg")
    assert len(tbe.load(DEMO / "adanet_search").ensembles(iteration=0)[0].members) == 1


def test_epochs_turn_into_a_dataframe_and_refresh_adds_what_is_new(tmp_path):
    log = train(tmp_path, [2, 1])
    logs = tbe.load(tmp_path)
    assert logs.epochs(tag="val*").to_pandas()[["epoch", "mean"]].values.tolist() == [[0, 2], [1, 1]]
    log.scalar("train/loss", 7, 8)
    assert logs.refresh().epochs("train*")[0].epochs[-1].mean == 7


def test_pandas_is_optional(tmp_path, monkeypatch):
    train(tmp_path, [2, 1])
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(ImportError, match="pip install pandas"):
        tbe.load(tmp_path).compare().to_pandas()


def test_wrong_arguments_fail_at_once(tmp_path):
    with pytest.raises(FileNotFoundError, match="absent"):
        tbe.load(tmp_path / "absent")
    for steps in (0, 2.5, True, {"a": -1}, "a=b"):
        with pytest.raises(ValueError, match="steps per epoch"):
            tbe.load(tmp_path, steps)


def test_runs_are_chosen_by_a_list_and_one_that_matches_nothing_is_reported():
    logs = tbe.load(DEMO / "wide")
    first, second, *_ = logs.runs
    board = logs.compare(run=[first, second, "wdie*"])
    assert sorted(row.experiment for row in board.rows) == [first, second]
    assert [(one.path, one.message) for one in board.problems] == [
        ("wdie*", f"matches no run; there are: {', '.join(logs.runs)}")
    ]
    assert not logs.compare(run=[]).rows


def test_a_results_fields_show_in_dir_and_its_json_is_a_copy():
    board = tbe.load(DEMO / "wide").compare()
    assert {"rows", "metric", "to_pandas"} <= set(dir(board))
    assert {field.name for field in dataclasses.fields(board.rows[0])} == set(board.to_dict()["rows"][0])
    board.to_dict()["rows"][0]["best"] = "changed"
    assert isinstance(board.rows[0].best, float)


def test_an_epoch_as_an_object_is_the_epoch_in_the_json():
    series = tbe.load(DEMO / "five_folds").epochs("train/loss")[0]
    assert [dataclasses.asdict(epoch) for epoch in series.epochs] == series.to_dict()["epochs"] != []
