"""The blend's mean rank on test rows, beside the usual ways to blend. Each task and metric is one contest."""

import tempfile
import warnings

import numpy as np
from scipy import special, stats
from sklearn import datasets, ensemble, linear_model, metrics, model_selection, neighbors, pipeline, preprocessing, svm

import tb_ensemble_plugin as tbe

SEEDS = range(6, 14)
"""The first six took part in choosing the penalty of the stack."""
ROUNDS = 40
ERRORS = {
    "auc": lambda labels, outputs: 1 - metrics.roc_auc_score(labels, outputs[:, 1]),
    "log_loss": lambda labels, outputs: -np.log(outputs[np.arange(len(labels)), labels]).mean(),
    "accuracy": lambda labels, outputs: np.mean(outputs.argmax(axis=1) != labels),
    "mse": lambda labels, outputs: np.mean(np.square(outputs - labels)),
    "mae": lambda labels, outputs: np.mean(np.abs(outputs - labels)),
}


def tasks(seed):
    """Features, labels, the metrics, and how many rows to fit on."""
    rows = (300, 1000)[seed % 2]
    common = {"n_samples": rows + 2000, "n_features": 12, "random_state": seed}
    classes = {"n_informative": 6, "flip_y": 0.05, **common}
    yield *datasets.make_classification(weights=[0.8], **classes), ("auc", "log_loss"), rows
    yield *datasets.make_classification(n_classes=4, **classes), ("accuracy", "log_loss"), rows
    yield *datasets.make_friedman1(noise=1 + seed / 2, **common), ("mse", "mae"), rows


def members(x, y, unseen):
    """Out of fold, and on the test rows as the mean of the folds' models."""
    trees = {"n_estimators": 40, "random_state": 0}
    if y.dtype.kind == "f":
        models = [linear_model.Ridge(), neighbors.KNeighborsRegressor(15), svm.SVR(C=5)]
        models += [ensemble.ExtraTreesRegressor(**trees), ensemble.HistGradientBoostingRegressor(max_iter=40)]
    else:
        models = [linear_model.LogisticRegression(), *map(neighbors.KNeighborsClassifier, (7, 40))]
        models += [ensemble.ExtraTreesClassifier(**trees), ensemble.HistGradientBoostingClassifier(max_iter=25)]

    def predict(model, rows):
        if y.dtype.kind == "f":
            return model.predict(rows)
        return preprocessing.normalize(model.predict_proba(rows) + 1e-3, "l1")

    folds = list(model_selection.KFold(4).split(x))
    for model in (pipeline.make_pipeline(preprocessing.StandardScaler(), one) for one in models):
        parts = [(predict(model.fit(x[seen], y[seen]), x[held]), predict(model, unseen)) for seen, held in folds]
        yield np.concatenate([held for held, _ in parts]), np.mean([test for _, test in parts], axis=0)


def greedy_selection(error, labels, fitted):
    """Caruana's, with replacement, stopped at its best round."""
    chosen, errors = [], []
    for _ in range(ROUNDS):
        tried = [error(labels, fitted[[*chosen, one]].mean(axis=0)) for one in range(len(fitted))]
        chosen.append(np.argmin(tried))
        errors.append(min(tried))
    return chosen[: np.argmin(errors) + 1]


def stacked(labels, fitted, test):
    if labels.dtype.kind == "f":
        return linear_model.RidgeCV(np.logspace(-2, 4, 13)).fit(fitted.T, labels).predict(test.T)
    seen, unseen = (np.hstack(special.logit(one)) for one in (fitted, test))
    return linear_model.LogisticRegressionCV(Cs=7, scoring="neg_log_loss").fit(seen, labels).predict_proba(unseen)


def measure() -> dict[str, float]:
    warnings.simplefilter("ignore")
    contests = []
    with tempfile.TemporaryDirectory() as empty:
        for x, y, names, rows in (task for seed in SEEDS for task in tasks(seed)):
            fitted, test = map(np.array, zip(*members(x[:rows], y[:rows], x[rows:]), strict=True))
            stack, given = stacked(y[:rows], fitted, test), {"predictions": list(fitted), "apply": list(test)}
            for name in names:
                error = ERRORS[name]
                blends = {
                    "tb-ensemble blend": tbe.load(empty).blend(**given, labels=y[:rows], metric=name).predictions,
                    "scikit-learn's linear stacker": stack,
                    "greedy selection": test[greedy_selection(error, y[:rows], fitted)].mean(axis=0),
                    "best member": test[np.argmin([error(y[:rows], one) for one in fitted])],
                    "plain mean": test.mean(axis=0),
                }
                contests.append([error(y[rows:], one) for one in blends.values()])
    ranks = stats.rankdata(contests, axis=1).mean(axis=0)
    return {f"{name}, mean rank in {len(contests)} contests": rank for name, rank in zip(blends, ranks, strict=True)}
