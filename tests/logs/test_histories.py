"""Histories that were saved whole, and tables of other shapes."""

import io
import json
import os
import pickle
from collections import defaultdict

import numpy as np
import pandas as pd
import pytest

import tb_ensemble_plugin as tbe
from tests.logs.test_tables import board, write

HISTORY = {"loss": [0.875, 0.625, 0.375], "val_loss": [0.9375, 0.5, 0.75]}
FRAME = pd.DataFrame(HISTORY)
LONG = FRAME.rename(columns={"loss": "train", "val_loss": "val"}).melt(var_name="split", ignore_index=False)


def npy(value):
    np.save(stream := io.BytesIO(), value)
    return stream.getvalue()


SAVED = {
    "history.json": json.dumps(HISTORY),
    "history_indented.json": json.dumps({"params": {"epochs": 3}, "history": HISTORY}, indent=2),
    "history_by_split.json": json.dumps({"train": {"loss": HISTORY["loss"]}, "val": {"loss": HISTORY["val_loss"]}}),
    "history_by_metric.json": json.dumps({"loss": {"train": HISTORY["loss"], "val": HISTORY["val_loss"]}}),
    "counted.json": json.dumps({"epoch": [1, 2, 3], **HISTORY}),
    **{f"history_{way}.json": FRAME.to_json(orient=way) for way in ("columns", "records", "split")},
    "history.jsonl": FRAME.to_json(orient="records", lines=True),
    "history.csv": FRAME.to_csv(),
    "history_bare.csv": FRAME.to_csv(index=False),
    "long.csv": LONG.assign(metric="loss").sort_index(kind="stable").to_csv(index_label="epoch"),
    "out_of.csv": FRAME.assign(epoch=["1/3", "2/3", "3/3"]).to_csv(index=False),
    "history.pkl": pickle.dumps(HISTORY),
    "history_rows.pkl": pickle.dumps(FRAME.to_dict("records")),
    "trainHistoryDict": pickle.dumps(defaultdict(list, {k: list(np.float32(v)) for k, v in HISTORY.items()}), 2),
    **{f"history_{n}.pkl": pickle.dumps({k: np.array(v) for k, v in HISTORY.items()}, n) for n in (4, 5)},
    "history.npy": npy(HISTORY),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_history_is_the_same_run_however_it_was_saved(tmp_path, name):
    found = board(write(tmp_path, {f"run/{name}": SAVED[name]}), "best", "best_epoch", "epochs", "gap")
    assert found == {"run": (0.5, 1, 3, -0.125)}


def test_a_pickle_is_never_run(tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    assert board(write(tmp_path, {"history.pkl": pickle.dumps(HISTORY | {"model": Trap()})}), "best") == {".": (0.5,)}
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("name", ["history.json", "history.pkl"])
def test_a_history_that_is_cut_short_is_named(tmp_path, name):
    [problem] = tbe.load(write(tmp_path, {name: SAVED[name][:-8]})).problems
    assert problem.path == name


def test_each_model_of_a_history_is_a_run(tmp_path):
    saved = {"wide": HISTORY, "deep": {"history": {name: [2, *values] for name, values in HISTORY.items()}}}
    assert board(write(tmp_path, {"history.json": json.dumps(saved)}), "epochs") == {"wide": (3,), "deep": (4,)}


def test_a_list_for_batches_goes_beside_one_for_epochs(tmp_path):
    saved = {"train_loss": [1 / n for n in range(1, 31)], "val_loss": HISTORY["val_loss"]}
    assert board(write(tmp_path, {"losses.json": json.dumps(saved)}), "best", "best_step") == {".": (0.5, 19)}


@pytest.mark.parametrize(
    ("train", "held_out", "metric"),
    [("validation_0", "validation_1", "logloss"), ("training", "valid_1", "binary_logloss"), ("train", "eval", "rmse")],
)
def test_a_boosters_last_set_ranks_by_round(tmp_path, train, held_out, metric):
    saved = {train: {metric: HISTORY["loss"]}, held_out: {metric: HISTORY["val_loss"]}}
    found = board(write(tmp_path, {"evals_result.json": json.dumps(saved)}), "best", "best_step", "epochs")
    assert found == {".": (0.5, 1, None)}


NO_HISTORIES = {
    "cv.json": json.dumps({"train_loss": [0.3, 0.5, 0.2, 0.4, 0.35], "val_loss": [0.5, 0.6, 0.4, 0.7, 0.3]}),
    "classes.json": json.dumps({"accuracy": [0.1, 0.5, 0.7, 0.8, 0.9], "f1": [0.1, 0.2, 0.3, 0.4, 0.5]}),
    "trials.csv": "batch_size,val_loss\n" + "".join(f"{2**n},{1 / n}\n" for n in range(1, 9)),
}


def test_lists_of_folds_classes_or_trials_are_no_run(tmp_path):
    assert not board(write(tmp_path, NO_HISTORIES))


@pytest.mark.parametrize("order", [["lr", "site", "epoch"], ["epoch", "lr", "site"]])
def test_other_columns_part_the_runs_and_are_their_hyperparameters(tmp_path, order):
    rows = [
        {"lr": lr, "site": site, "api_key": "hunter2" + site, "epoch": n, "val_loss": loss + lr + len(site)}
        for lr in (0.5, 0.25)
        for site in ("east", "north")
        for n, loss in enumerate(HISTORY["val_loss"])
    ]
    found = board(write(tmp_path, {"log.csv": pd.DataFrame(rows).sort_values(order).to_csv()}), "best", "hparams")
    assert {name: (best, own["lr"], own["site"]) for name, (best, own) in found.items()} == {
        f"lr_{lr}/{site}": (0.5 + lr + len(site), lr, site) for lr in (0.5, 0.25) for site in ("east", "north")
    }
    assert "hunter2" not in str(found)


def test_a_schedule_or_a_remark_parts_nothing(tmp_path):
    table = FRAME.assign(epoch=[0, 1, 2], lr=[0.1, 0.1, 0.01], saved=["yes", "yes", "no"]).to_csv(index=False)
    assert board(write(tmp_path, {"log.csv": table}), "epochs", "hparams") == {".": (3, {})}
