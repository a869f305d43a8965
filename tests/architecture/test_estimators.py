"""Boosters and scikit-learn's estimators, as their libraries save them, against the live models."""

import gzip
import os
import pickle
import shutil
import subprocess
import sys
import zlib
from collections import Counter

import joblib
import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from sklearn import (
    calibration,
    compose,
    decomposition,
    ensemble,
    linear_model,
    model_selection,
    multioutput,
    neighbors,
    neural_network,
    preprocessing,
    svm,
    tree,
)
from sklearn.pipeline import make_pipeline

import tb_ensemble_plugin as tbe
from tb_ensemble_plugin.architecture.estimators import pickled
from tb_ensemble_plugin.architecture.model import walk
from tests.architecture.support import DEMO_LOGS, FIXTURES, find, names, only, unpack

pytestmark = pytest.mark.filterwarnings("ignore")

X = pd.DataFrame(np.random.default_rng(0).normal(size=(150, 4)), columns=["age", "price", "usage", "größe"])
Y = np.digitize(X.age + X.price * X.usage, [-0.5, 0.5])


def grown(ensemble):
    [layer] = (layer for layer in walk(ensemble.all_layers()) if layer.grown)
    return layer.grown, dict(layer.settings)


def boosted(**options):
    return lightgbm.LGBMClassifier(n_estimators=3, n_jobs=1, verbose=-1, **options)


@pytest.mark.parametrize("options", [{}, {"num_leaves": 4, "reg_lambda": 2}, {"min_child_samples": 200}])
def test_lightgbm_has_its_own_trees_features_and_changed_settings(options, tmp_path):
    booster = boosted(**options).fit(X, Y).booster_
    booster.save_model(tmp_path / "model.txt")
    trees, settings = grown(only(tmp_path))
    nodes = booster.dump_model()["tree_info"]
    assert (trees.count, trees.leaves) == (len(nodes), sum(one["num_leaves"] for one in nodes))
    assert dict(trees.splits) == +Counter(dict(zip(X, booster.feature_importance(), strict=True)))
    assert trees.depth == (booster.trees_to_dataframe().node_depth.max() - 1 if trees.splits else 0)
    assert (settings.pop("objective"), settings.pop("num_iterations"), len(settings)) == (
        "multiclass",
        "3",
        len(options),
    )


@pytest.mark.parametrize("name", ["model.json", "model.ubj", "xgb.model", "model.pkl"])
@pytest.mark.parametrize(
    "options", [{}, {"booster": "dart"}, {"tree_method": "exact", "gamma": 3}, {"multi_strategy": "multi_output_tree"}]
)
def test_xgboost_has_its_own_trees_without_the_nodes_that_it_pruned(name, options, tmp_path):
    model = xgboost.XGBClassifier(n_estimators=3, max_depth=4, n_jobs=1, **options).fit(X, Y)
    joblib.dump(model, tmp_path / name) if name.endswith("pkl") else model.save_model(tmp_path / name)
    trees, settings = grown(only(tmp_path))
    dumps = model.get_booster().get_dump()
    assert (trees.count, trees.leaves) == (len(dumps), sum(one.count("leaf=") for one in dumps))
    assert dict(trees.splits) == model.get_booster().get_score()
    assert trees.depth == max(line.count("\t") for one in dumps for line in one.splitlines())
    assert (settings["objective"], settings.get("max_depth")) == ("multi:softprob", "4" if "pkl" in name else None)


def test_xgboosts_linear_booster_has_parameters_and_its_config_is_no_model(tmp_path):
    model = xgboost.XGBClassifier(booster="gblinear", n_estimators=2).fit(X, Y)
    model.save_model(tmp_path / "model.json")
    (tmp_path / "xgb_config.json").write_text(model.get_booster().save_config())
    assert (only(tmp_path).params, only(tmp_path).other_files) == (model.coef_.size + 3, ())


def test_xgboosts_old_binary_format_reads_as_its_new_one_does():
    old, new = (FIXTURES / f"xgboost_2.{kind}" for kind in ("deprecated", "ubj"))
    assert grown(only(old))[0] == grown(only(new))[0]


def test_catboost_reads_alike_in_each_of_its_formats(tmp_path):
    truth = unpack("exports", tmp_path)
    for policy in ("SymmetricTree", "Depthwise", "Lossguide"):
        binary, *others = (grown(only(tmp_path / f"{policy}.{kind}")) for kind in ("cbm", "json", "pkl"))
        assert others == [binary, binary]
        trees, settings = binary
        assert {"trees": trees.count, "leaves": trees.leaves, "depth": trees.depth} == {
            **truth[f"{policy}.cbm"],
            "depth": 3,
        }
        assert {"age", "city", "member"} <= dict(trees.splits).keys()
        assert (settings["objective"], settings["learning_rate"]) == ("MultiClass", "0.5")
    assert dict(grown(only(tmp_path / "floats.cbm"))[0].splits) == truth["floats.cbm"]["splits"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_text_model_that_went_through_windows_reads_the_same(encoding, tmp_path):
    original = DEMO_LOGS / "tabular_competition/lightgbm/fold0.txt"
    (tmp_path / "lgbm.txt").write_bytes(original.read_text().replace("\n", "\r\n").encode(encoding))
    assert only(tmp_path) == only(original)


def forest(trees=3):
    return ensemble.RandomForestClassifier(trees, min_samples_leaf=5, random_state=0)


DUMPS = {
    **{f"protocol {n}": lambda model, path, n=n: path.write_bytes(pickle.dumps(model, n)) for n in (2, 3, 4, 5)},
    **{
        f"joblib {kind}": lambda model, path, kind=kind: joblib.dump(model, path, compress=kind)
        for kind in (0, 3, "gzip", "bz2", "xz", "lzma", "lz4")
    },
    "gzip": lambda model, path: path.write_bytes(gzip.compress(pickle.dumps(model))),
}


@pytest.fixture(scope="module")
def vote():
    parts = {
        "forest": forest(),
        "dropped": "drop",
        "boosted": ensemble.GradientBoostingClassifier(n_estimators=2),
        "lightgbm": boosted(),
        "xgboost": xgboost.XGBClassifier(n_estimators=2, n_jobs=1),
        "network": make_pipeline(preprocessing.StandardScaler(), neural_network.MLPClassifier((5,), max_iter=2)),
    }
    return ensemble.VotingClassifier([*parts.items()], voting="soft", weights=np.array([1, 9, 1, 2, 2, 4])).fit(X, Y)


def facts(ensemble):
    layers = [
        (one.name, one.type, one.params, one.multiply_adds, one.grown, one.settings)
        for one in walk(ensemble.all_layers())
    ]
    return [(one.name, one.mixture_weight) for one in ensemble.members], ensemble.combiner, ensemble.notes, layers


def logged(model, folder):
    with tbe.Writer(folder) as writer:
        writer.add_ensemble(model)
    return only(folder)


@pytest.mark.parametrize("dump", DUMPS)
def test_a_pickle_gives_what_the_writer_gives_for_the_live_estimator(dump, vote, tmp_path):
    DUMPS[dump](vote, tmp_path / "model.sav")
    saved = only(tmp_path)
    assert facts(saved) == facts(logged(vote, tmp_path / "live"))
    assert [one.mixture_weight for one in saved.members] == [0.1, 0.1, 0.2, 0.2, 0.4]
    assert (saved.params, saved.at_least, saved.trees, saved.multiply_adds) == (43, False, 3 + 6 + 9 + 6, None)


def linear():
    return linear_model.LogisticRegression()


ESTIMATORS = {
    "tree": (tree.DecisionTreeRegressor(max_depth=2), 1, None, 1),
    "bagged trees": (ensemble.BaggingClassifier(n_estimators=4, max_features=2), 1, None, 4),
    "adaboost": (ensemble.AdaBoostClassifier(n_estimators=4), 1, None, 4),
    "histograms": (ensemble.HistGradientBoostingRegressor(max_iter=4), 1, None, 4),
    "bagged lines": (ensemble.BaggingRegressor(linear_model.Ridge(), 3), 3, 15, None),
    "no intercept": (linear_model.LinearRegression(fit_intercept=False), 1, 4, None),
    "linear svm": (svm.SVC(kernel="linear"), 1, 15, None),
    "search": (model_selection.GridSearchCV(forest(), {"max_depth": [1, 2]}, cv=2), 1, None, 3),
    "calibrated": (calibration.CalibratedClassifierCV(linear(), cv=2), 2, 30, None),
    "stack": (ensemble.StackingClassifier([("a", forest()), ("b", linear())], cv=2), 2, 15 + 21, 3),
    "vote of trees": (ensemble.VotingRegressor([(name, tree.DecisionTreeRegressor()) for name in "ab"]), 2, None, 2),
    "reduced": (make_pipeline(decomposition.PCA(2), linear()), 1, 9, None),
    "vote in a pipeline": (
        make_pipeline(
            compose.make_column_transformer((preprocessing.StandardScaler(), ["age", "price"])),
            ensemble.VotingClassifier([("a", linear()), ("b", linear())]),
        ),
        *(2, 18, None),
    ),
}


@pytest.mark.parametrize("name", ESTIMATORS)
def test_members_parameters_and_trees_of_each_kind_of_estimator(name, tmp_path):
    model, *expected = ESTIMATORS[name]
    joblib.dump(model.fit(X, Y), tmp_path / "model.joblib")
    saved = only(tmp_path)
    assert [len(saved.members), saved.params, saved.trees, saved.at_least] == [*expected, False]
    assert facts(saved) == facts(logged(model, tmp_path / "live"))


def test_a_forest_has_its_own_leaves_depth_and_features(tmp_path):
    model = forest().fit(X, Y)
    joblib.dump(model, tmp_path / "model.joblib")
    trees, settings = grown(only(tmp_path))
    used = Counter(X.columns[feature] for one in model for feature in one.tree_.feature if feature >= 0)
    assert (trees.leaves, trees.depth) == (
        sum(one.get_n_leaves() for one in model),
        max(one.get_depth() for one in model),
    )
    assert (dict(trees.splits), settings) == (used, {"objective": "gini", "min_samples_leaf": "5"})


@pytest.mark.parametrize("dump", ["joblib 0", "joblib 3", "protocol 5"])
def test_beyond_the_first_arrays_a_file_is_still_counted_exactly(dump, vote, tmp_path, monkeypatch):
    DUMPS[dump](vote, tmp_path / "model.pkl")
    whole = only(tmp_path)
    monkeypatch.setattr(pickled, "_ARRAY_BYTES_KEPT", 6000)
    part = only(tmp_path)
    assert [(one.params, one.leaves) for one in part.members] == [(one.params, one.leaves) for one in whole.members]
    assert "counted in the first" in part.notes[0]


def test_a_model_for_each_output_is_one_member_and_one_without_coefficients_is_of_unknown_size(tmp_path):
    joblib.dump(multioutput.MultiOutputRegressor(linear_model.Ridge()).fit(X, X), tmp_path / "model.joblib")
    assert (len(only(tmp_path).members), only(tmp_path).params, only(tmp_path).multiply_adds) == (1, 20, 16)
    joblib.dump(neighbors.KNeighborsClassifier().fit(X, Y), tmp_path / "model.joblib")
    assert (only(tmp_path).params, "KNeighborsClassifier" in only(tmp_path).notes[0]) == (None, True)


def test_a_list_of_models_is_members_and_what_is_saved_beside_them_is_not(tmp_path):
    folds = [boosted().fit(X, Y).booster_, forest().fit(X, Y)]
    joblib.dump({"scaler": preprocessing.StandardScaler().fit(X), "models": folds, "rows": X}, tmp_path / "cv.pkl")
    assert [(one.name, one.trees) for one in only(tmp_path).members] == [("models.0", 9), ("models.1", 3)]


def test_what_does_not_predict_is_no_model_and_no_problem(tmp_path):
    others = [preprocessing.LabelEncoder().fit(Y), decomposition.PCA().fit(X), forest(), X, list(range(3_000_000))]
    for number, other in enumerate(others):
        (tmp_path / f"model_{'abcde'[number]}.pkl").write_bytes(pickle.dumps(other))
    (tmp_path / "best_params.json").write_text('{"learning_rate": 0.1}')
    (tmp_path / "model_notes.txt").write_text("tree based models did best")
    assert find(tmp_path) == ([], [])


def test_reading_imports_none_of_the_libraries(vote, tmp_path):
    joblib.dump(vote, tmp_path / "model.joblib", compress=3)
    code = (
        "import sys, tb_ensemble_plugin as tbe; print(tbe.load(sys.argv[1]).ensembles()[0].trees,"
        "*sys.modules.keys() & {'sklearn', 'joblib', 'lightgbm', 'xgboost'})"
    )
    assert subprocess.check_output([sys.executable, "-c", code, tmp_path], text=True).split() == ["24"]


@pytest.mark.parametrize("folder", ["lightgbm", "xgboost", "catboost", "forest"])
def test_a_fold_that_is_cut_off_is_named_and_the_others_still_show(folder, tmp_path):
    for source in (DEMO_LOGS / "tabular_competition" / folder).glob("fold*"):
        data = source.read_bytes()
        (tmp_path / source.name).write_bytes(data[: len(data) // 2] if source.stem == "fold2" else data)
        os.utime(tmp_path / source.name, (1, 1))
    (shown,), (problem,) = find(tmp_path)
    assert (names(shown.members), problem.path[:5]) == (["fold0", "fold1", "fold3", "fold4"], "fold2")


def doubling():
    model = linear().fit(X, Y)
    for _ in range(40):
        model, inner = ensemble.BaggingRegressor(), model
        model.estimators_ = [inner, inner]
    return pickle.dumps(model)


REFUSED = {
    "repeated references": (doubling, "which is the limit"),
    "unpacks without end": (
        lambda: zlib.compress(b"\x80\x04\x8c\x09sklearn.x\x8e" + (2**40).to_bytes(8, "little") + bytes(999)),
        "unpacked",
    ),
    "no pickle": (lambda: bytes(range(200)), "is damaged"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_a_pickle_beyond_the_limits_is_refused_by_name(case, tmp_path):
    build, cause = REFUSED[case]
    (tmp_path / "model.joblib").write_bytes(build())
    ensembles, (problem,) = find(tmp_path)
    assert (ensembles, problem.path, cause in problem.message) == ([], "model.joblib", True)


def test_a_competitions_models_in_one_folder_are_all_listed(tmp_path):
    for name, source in {
        "lgbm.txt": "lightgbm/fold0.txt",
        "model.cbm": "catboost/fold0.cbm",
        "model.ubj": "xgboost/fold0.ubj",
    }.items():
        (tmp_path / name).write_bytes((DEMO_LOGS / "tabular_competition" / source).read_bytes())
    assert len(only(tmp_path).other_files) == 2


def test_a_booster_of_any_name_is_found_in_a_folder_of_models(tmp_path):
    (tmp_path / "models").mkdir()
    xgboost.XGBRegressor(n_estimators=2).fit(X, Y).save_model(tmp_path / "models/churn.json")
    assert [one.trees for one in tbe.load(tmp_path).ensembles()] == [2]


def test_members_have_the_cost_of_the_folds_that_made_their_predictions(tmp_path):
    competition = DEMO_LOGS / "tabular_competition"
    for name in ("lightgbm", "mlp"):
        for source in (competition / name).glob("[fo]*"):
            shutil.copy(source, tmp_path / f"{name}_{source.name}")
    shutil.copy(competition / "labels.csv", tmp_path)
    for folder, files in ((competition, "[lm]*/oof.csv"), (tmp_path, "*_oof.csv")):
        [found] = tbe.load(folder).members(predictions=files, labels="labels.csv:churn")
        costs = [(one.name, one.params, one.multiply_adds, one.leaves) for one in found.members]
        assert costs == [("lightgbm", None, None, 5 * 40 * 8), ("mlp", 5 * 289, 5 * 264, None)]
