"""Predictions as people keep them. Each way must give the scores of the plain arrays."""

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats
from sklearn import metrics

import tb_ensemble_plugin as tbe
from tb_ensemble_plugin.predictions.files.pairing import paired
from tests.events import Log
from tests.predictions.support import classifiers, detectors, regressors, softmax

BINARY, CHANCES = detectors([1, 1.2, 1.4, 1.6], 300)
AUCS = [metrics.roc_auc_score(BINARY, one) for one in CHANCES]
CLASSES, LOGITS = classifiers([2, 1], 300)
ROWS = [softmax(one) for one in LOGITS]
LOSSES = [metrics.log_loss(CLASSES, one) for one in ROWS]
NUMBERS, GUESSES = regressors([0.3, 0.4, 0.5], 300)
ERRORS = [metrics.mean_squared_error(NUMBERS, one) for one in GUESSES]


def members(folder, predictions="oof*", labels="labels.*", **more):
    return tbe.load(folder).members(predictions=predictions, labels=labels, **more)


def alone(folder, *given, **more):
    found = members(folder, *given, **more)
    assert found.problems == ()
    return pytest.approx([one.alone for one in found[0].members])


@pytest.mark.parametrize(
    "change",
    [stats.rankdata, lambda one: 100 * one, lambda one: 1.2 * one - 0.1, lambda one: 500 * special.logit(one)],
    ids=["ranks", "percent", "overshoot", "huge logits"],
)
def test_auc_goes_by_the_order_of_the_numbers_as_they_were_saved(tmp_path, change):
    assert alone(tmp_path, list(map(change, CHANCES)), BINARY, metric="auc") == AUCS


@pytest.mark.parametrize(
    "name", ["oof_{m}_fold{f}.csv", "oof/{m}/fold_{f}/pred.parquet", "oof_{m}_{f}.csv", "oof_{m}_f{f}.npy"]
)
def test_a_file_for_each_fold_is_one_member(tmp_path, name):
    table = pd.DataFrame({"id": range(300), "target": BINARY, "fold": np.arange(300) % 3})
    table.to_csv(tmp_path / "labels.csv", index=False)
    for model, member in zip(("cat", "lgb"), CHANCES, strict=False):
        for fold, part in table.assign(pred=member).groupby("fold")[["id", "pred"]]:
            path = tmp_path / name.format(m=model, f=fold)
            path.parent.mkdir(parents=True, exist_ok=True)
            writers = {".csv": part.to_csv, ".parquet": part.to_parquet}
            writers.get(path.suffix, lambda path, part=part: np.save(path, part.pred))(path)
    [found] = members(tmp_path, name.format(m="*", f="*"), metric="auc")
    assert {one.name: one.alone for one in found.members} == pytest.approx({"cat": AUCS[0], "lgb": AUCS[1]})


def test_each_folds_file_may_hold_its_own_labels(tmp_path):
    for model, member in zip(("cat", "lgb"), CHANCES, strict=False):
        table = pd.DataFrame({"id": range(300), "y_true": BINARY, "pred": member})
        for fold in range(3):
            table[fold::3].to_csv(tmp_path / f"oof_{model}_fold{fold}.csv", index=False)
    assert alone(tmp_path, None, None, metric="auc") == AUCS[:2]


@pytest.mark.parametrize(
    ("table", "labels", "metric", "scores"),
    [
        (np.transpose(CHANCES), BINARY, "auc", AUCS),
        (np.transpose(CHANCES[:2]), BINARY, "auc", AUCS[:2]),
        (np.array(CHANCES), BINARY, "auc", AUCS),
        (pd.DataFrame(np.transpose(CHANCES), columns=["rf_0", "rf_1", "nn_0", "nn_1"]), BINARY, "auc", AUCS),
        (pd.DataFrame(np.transpose(CHANCES)).add_prefix("prob_"), BINARY, "auc", AUCS),
        (special.logit(CHANCES[0])[:, None] * [-0.5, 0.5], BINARY, "auc", AUCS[:1]),
        (np.hstack(ROWS), CLASSES, "log_loss", LOSSES),
        (np.array(ROWS), CLASSES, "log_loss", LOSSES),
        (np.stack(ROWS, axis=1), CLASSES, "log_loss", LOSSES),
        (
            pd.DataFrame(np.hstack(LOGITS), columns=[f"{m}_{k}" for m in ("logreg", "rf") for k in range(3)]),
            CLASSES,
            "log_loss",
            LOSSES,
        ),
        (LOGITS[0], CLASSES, "log_loss", LOSSES[:1]),
        (np.transpose(GUESSES), NUMBERS, "mse", ERRORS),
    ],
)
def test_one_table_may_hold_several_members(tmp_path, table, labels, metric, scores):
    assert alone(tmp_path, table, labels, metric=metric) == scores


def test_a_member_that_predicts_whole_numbers_is_no_predicted_class(tmp_path):
    table = pd.DataFrame({"pred_a": GUESSES[0], "pred_b": GUESSES[1].round().astype(int), "pred_c": GUESSES[2]})
    assert len(members(tmp_path, table, NUMBERS.round())[0].members) == 3
    beside = pd.DataFrame({"score": CHANCES[0], "pred": (CHANCES[0] > 0.5) * 1})
    assert alone(tmp_path, beside, BINARY, metric="auc") == AUCS[:1]


@pytest.mark.parametrize("is_shuffled", [False, True])
def test_a_table_with_a_row_for_each_model_and_example_has_a_member_for_each_model(tmp_path, is_shuffled):
    parts = [
        pd.DataFrame({"id": range(300), "model": name, "y_true": BINARY, "y_pred": (one > 0.5) * 1, "y_prob": one})
        for name, one in zip(("forest", "svm"), CHANCES, strict=False)
    ]
    table = pd.concat(parts)
    (table.sample(frac=1, random_state=0) if is_shuffled else table).to_csv(tmp_path / "oof.csv", index=False)
    [found] = members(tmp_path, None, None, metric="auc")
    assert {one.name: one.alone for one in found.members} == pytest.approx({"forest": AUCS[0], "svm": AUCS[1]})


def test_where_two_layouts_fit_it_asks(tmp_path):
    logits = np.column_stack([special.logit(CHANCES[0])[:, None] * [-1, 1], CHANCES[1]])
    assert "may be as many members or" in members(tmp_path, logits, BINARY).problems[0].message
    unclear = np.random.default_rng(0).dirichlet(np.ones(4), 300)
    assert "count from 0 or from 1" in members(tmp_path, [unclear], CLASSES + 1).problems[0].message


@pytest.mark.parametrize("absent", [0, 3])
def test_a_class_with_no_example_may_be_the_first_or_the_last(tmp_path, absent):
    wider = [np.insert(one, absent, 0, axis=1) for one in ROWS]
    assert alone(tmp_path, wider, CLASSES + 1, metric="log_loss") == LOSSES


def test_a_class_that_a_member_has_no_column_for_has_no_probability(tmp_path):
    names, narrow = np.array(["ant", "bee", "cat"]), softmax(LOGITS[1][:, [2, 0]])
    tables = [pd.DataFrame(ROWS[0], columns=names), pd.DataFrame(narrow, columns=["cat", "ant"])]
    right = [np.mean(ROWS[0].argmax(1) == CLASSES), np.mean(np.array([2, 0])[narrow.argmax(1)] == CLASSES)]
    assert alone(tmp_path, tables, names[CLASSES]) == right


@pytest.mark.parametrize(
    "change",
    [
        lambda text, total: f"{text}Total,{total}\n",
        lambda text, total: f"{text},{total}\n",
        lambda text, total: f"{text}Mean,{total / 300:.2f}\nSum,{total}\n",
        lambda text, total: f"Validation of March,\n,\n\n{text}",
    ],
)
def test_a_title_or_a_row_of_totals_is_no_example(tmp_path, change):
    for name, column in {"labels": NUMBERS, "oof": GUESSES[0]}.items():
        text = pd.Series(column, name="price").rename_axis("id").to_csv()
        (tmp_path / f"{name}.csv").write_text(change(text, column.sum()))
    assert alone(tmp_path) == ERRORS[:1]


@pytest.mark.parametrize("gap", [np.nan, 0])
def test_rows_that_no_member_predicted_are_left_out_and_counted(tmp_path, gap):
    [found] = members(tmp_path, [np.where(np.arange(300) < 60, gap, one) for one in CHANCES], BINARY, metric="auc")
    assert found.members[0].alone == pytest.approx(metrics.roc_auc_score(BINARY[60:], CHANCES[0][60:]))
    assert found.notes[0].startswith("60 of 300 rows are left out")


def test_zeros_that_are_predictions_are_scored(tmp_path):
    assert members(tmp_path, [np.where(one < 0.2, 0, one) for one in CHANCES], BINARY)[0].examples == 300


@pytest.mark.parametrize("in_the_labels", [False, True])
def test_an_id_that_a_sampler_repeated_counts_once(tmp_path, in_the_labels):
    table = pd.DataFrame({"id": range(300), "label": BINARY, "pred": CHANCES[0]})
    padded = pd.concat([table, table[:4]])
    labels = (padded if in_the_labels else table)[["id", "label"]]
    assert alone(tmp_path, padded[["id", "pred"]], labels, metric="auc") == AUCS[:1]


def test_several_labels_are_scored_by_the_mean_of_their_aucs(tmp_path):
    labels, logits = BINARY.reshape(100, 3), special.logit(CHANCES).reshape(4, 100, 3)
    [found] = members(tmp_path, list(logits), labels)
    assert (found.task, found.metric) == ("multi_label", "auc") and found.blend.score > found.members[0].alone
    assert found.members[0].alone == pytest.approx(metrics.roc_auc_score(labels, logits[0]))


def test_data_frames_are_joined_by_their_index(tmp_path):
    index = pd.Index([f"img{number}" for number in range(300)])
    given = {name: pd.Series(one, index).sample(frac=1) for name, one in zip("ab", GUESSES, strict=False)}
    assert alone(tmp_path, given, pd.Series(NUMBERS, index)) == ERRORS[:2]


@pytest.mark.parametrize(
    ("member", "test", "labels"),
    [
        ("oof_{}.npy", "pred_{}.npy", "y_train.npy"),
        ("out/oof/{}.npy", "out/test/{}.npy", "data/labels.npy"),
        ("runs/{}/val_probs.npy", "runs/{}/test_probs.npy", "runs/{}/val_labels.npy"),
    ],
)
def test_files_are_found_by_their_names_as_they_appear(tmp_path, member, test, labels):
    logs = tbe.load(tmp_path)
    for count, (name, chances) in enumerate(zip(("cat", "lgb", "mlp"), CHANCES, strict=False), 1):
        for path, array in ((member, chances), (test, chances[:9]), (labels, BINARY)):
            (tmp_path / path.format(name)).parent.mkdir(parents=True, exist_ok=True)
            np.save(tmp_path / path.format(name), array)
        [found] = logs.refresh().members(metric="auc")
        assert [one.alone for one in found.members] == pytest.approx(AUCS[:count])
    assert logs.blend().predictions == pytest.approx(logs.blend(apply=member.format("*")).predictions[:9])


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (["oof/model_1.npy", "oof/model_10.npy"], ["test/model_1.npy", "test/model_10.npy"]),
        (["oof_0.npy", "oof_1.npy"], ["test_0.npy", "test_1.npy"]),
        (["lr_1_d_2/val.csv", "lr_2_d_1/val.csv"], ["lr_1_d_2/submission.csv", "lr_2_d_1/submission.csv"]),
        (["a/fold0/val.npy", "a/fold1/val.npy"], ["a/fold0/test.npy", "a/fold1/test.npy"]),
        (["oof_xgb_v1.csv", "oof_mlp_v1.csv"], ["sub_xgb_v1.csv", "sub_mlp_v1.csv"]),
        (["xgb/xgb_oof.csv", "mlp/mlp_oof.csv"], ["final/xgb.csv", "final/mlp.csv"]),
    ],
)
def test_a_test_file_is_paired_by_the_words_that_name_its_member(ours, theirs):
    assert paired(dict(zip("ab", ours, strict=True)), theirs[::-1]) == {"a": [1], "b": [0]}


@pytest.mark.parametrize("path", ["{}/oof.npy", "oof_{}.npy"])
def test_a_job_that_saved_only_predictions_has_a_row_beside_those_that_logged(tmp_path, path):
    Log(tmp_path / "lgb").scalar("val/auc", 0.5, 0)
    np.save(tmp_path / "labels.npy", BINARY)
    for name, member in {"lgb": CHANCES[0], "forest": CHANCES[1], "mixed": CHANCES[2][::-1]}.items():
        (tmp_path / path.format(name)).parent.mkdir(exist_ok=True)
        np.save(tmp_path / path.format(name), member)
    board = tbe.load(tmp_path).compare()
    assert [(row.experiment, row.best) for row in board.rows] == [("forest", pytest.approx(AUCS[1])), ("lgb", 0.5)]
    assert [(one.path, one.message[:10]) for one in board.problems] == [(path.format("mixed"), "is suspect")]


@pytest.mark.parametrize("logged", [metrics.log_loss(BINARY, CHANCES[0]), 0.123])
def test_such_a_job_is_ranked_by_loss_only_where_the_others_loss_is_seen_to_be_the_log_loss(tmp_path, logged):
    Log(tmp_path / "lgb").scalar("val/loss", logged, 0)
    (tmp_path / "forest").mkdir()
    for path, array in {"labels": BINARY, "lgb/oof": CHANCES[0], "forest/oof": CHANCES[1]}.items():
        np.save(tmp_path / path, array)
    best = {row.experiment: row.best for row in tbe.load(tmp_path).compare("loss").rows}
    assert best["forest"] == (None if logged == 0.123 else pytest.approx(metrics.log_loss(BINARY, CHANCES[1])))
