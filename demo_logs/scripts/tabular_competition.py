"""A small tabular competition: five models, each trained on the same five folds of made-up customers.

Needs lightgbm, xgboost, catboost and pandas besides scikit-learn and PyTorch, whose SummaryWriter logs the curves.
"""

from pathlib import Path
from typing import Any

import catboost
import joblib
import lightgbm
import numpy as np
import pandas as pd
import xgboost
from digits import fresh_logdir
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import StratifiedKFold
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from torch.utils.tensorboard import SummaryWriter

TRAIN, TEST, FOLDS, ROUNDS = 2000, 500, 5, 40
Curves = list[list[float]]
"""The log loss after each round, on the training rows and on the held-out fold."""


def customers(count: int) -> tuple[pd.DataFrame, pd.Series]:
    """Whether one leaves depends on steps, which suit trees, and on smooth products, which suit a network."""
    random = np.random.default_rng(0)
    names = ["tenure", "price", "usage", "calls", "age", "distance", "discount", "visits"]
    x = pd.DataFrame(random.normal(size=(count, len(names))), pd.RangeIndex(count, name="id"), names)
    steps = 3.0 * (x.tenure < -0.5) - 3.0 * (x.discount > 0.8) + 2.5 * (x.visits.abs() < 0.3)
    odds = steps + 0.8 * (x.price + x.age) * (x.usage - x.distance) + 0.6 * x.calls
    return x, (random.logistic(size=count) < odds - 1).astype(int).rename("churn")


def fit_lightgbm(sets: Any, stem: Path) -> tuple[Any, Curves]:
    model = lightgbm.LGBMClassifier(n_estimators=ROUNDS, num_leaves=8, learning_rate=0.2, n_jobs=1, verbose=-1)
    model.fit(*sets[0], eval_set=sets).booster_.save_model(stem.with_suffix(".txt"))
    return model, [scores["binary_logloss"] for scores in model.evals_result_.values()]


def fit_xgboost(sets: Any, stem: Path) -> tuple[Any, Curves]:
    model = xgboost.XGBClassifier(n_estimators=ROUNDS, max_depth=3, learning_rate=0.25, subsample=0.8, n_jobs=1)
    model.fit(*sets[0], eval_set=sets, verbose=False).save_model(stem.with_suffix(".ubj"))
    return model, [scores["logloss"] for scores in model.evals_result().values()]


def fit_catboost(sets: Any, stem: Path) -> tuple[Any, Curves]:
    model = catboost.CatBoostClassifier(ROUNDS, 0.3, 4, thread_count=1, verbose=False, allow_writing_files=False)
    model.fit(*sets[0], eval_set=sets[1], use_best_model=False)
    del model.get_metadata()["catboost_version_info"]  # It describes the machine that built the library.
    model.save_model(str(stem.with_suffix(".cbm")))
    return model, [scores["Logloss"] for scores in model.get_evals_result().values()]


def fit_forest(sets: Any, stem: Path) -> tuple[Any, Curves]:
    model = RandomForestClassifier(20, min_samples_leaf=20, random_state=0).fit(*sets[0])
    joblib.dump(model, stem.with_suffix(".joblib"), compress=3)
    return model, []


def fit_mlp(sets: Any, stem: Path) -> tuple[Any, Curves]:
    network = MLPClassifier((16, 8), alpha=0.5, learning_rate_init=0.01, max_iter=300, random_state=0)
    model = make_pipeline(StandardScaler(), network).fit(*sets[0])
    joblib.dump(model, stem.with_suffix(".joblib"), compress=3)
    return model, []


def main() -> None:
    everyone, labels = customers(TRAIN + TEST)
    x, y, test = everyone[:TRAIN], labels[:TRAIN], everyone[TRAIN:]
    folds = list(StratifiedKFold(FOLDS, shuffle=True, random_state=0).split(x, y))
    with fresh_logdir("tabular_competition") as logdir:
        for fit in (fit_lightgbm, fit_xgboost, fit_catboost, fit_forest, fit_mlp):
            folder = logdir / fit.__name__.removeprefix("fit_")
            folder.mkdir(parents=True)
            out_of_fold, predicted, curves = y * 0.0, pd.Series(0.0, test.index, name=y.name), []
            for fold, rows in enumerate(folds):
                model, own = fit([(x.iloc[part], y.iloc[part]) for part in rows], folder / f"fold{fold}")
                out_of_fold.iloc[rows[1]] = model.predict_proba(x.iloc[rows[1]])[:, 1]
                predicted += model.predict_proba(test)[:, 1] / FOLDS
                curves.append(own)
            out_of_fold.to_csv(folder / "oof.csv", float_format="%.5f")
            predicted.to_csv(folder / "test.csv", float_format="%.5f")
            if curves[0]:
                with SummaryWriter(folder) as writer:
                    for step, (train, valid) in enumerate(np.mean(curves, axis=0).T):
                        writer.add_scalar("train/loss", train, step)
                        writer.add_scalar("valid/loss", valid, step)
        fold_of = pd.concat(pd.Series(fold, rows[1]) for fold, rows in enumerate(folds))
        y.to_frame().assign(fold=fold_of).to_csv(logdir / "labels.csv")
        pd.Series(0.5, test.index, name=y.name).to_csv(logdir / "sample_submission.csv")
        (logdir / "tb-ensemble.toml").write_text('[predictions]\nfiles = "*/oof.csv"\nlabels = "labels.csv:churn"\n')


if __name__ == "__main__":
    main()
