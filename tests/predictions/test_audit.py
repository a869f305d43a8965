import numpy as np
import pytest
from scipy import special
from sklearn import datasets, ensemble, linear_model, model_selection, neighbors

import tb_ensemble_plugin as tbe
from tests.predictions.support import classifiers, detectors, regressors, softmax


@pytest.fixture
def audited(tmp_path):
    def audited(labels, members, **more):
        given = dict(zip("abcdef", members, strict=False))
        return tbe.load(tmp_path).members(predictions=given, labels=labels, **more)[0]

    return audited


def of_classes():
    labels, logits = classifiers([1.5, 1, 2], classes=5)
    return labels, list(map(softmax, logits))


def shuffled(own):
    return np.random.default_rng(1).permutation(own)


TASKS = {"classes": of_classes(), "two": detectors([1, 1.2, 1.4]), "numbers": regressors([0.4, 0.5, 0.3])}


@pytest.mark.parametrize(
    ("task", "spoil", "cause", "words"),
    [
        *((task, shuffled, "rows", "with ids") for task in TASKS),
        ("classes", lambda own: own[:, [0, 3, 2, 1, 4]], "classes", "columns are 0, 3, 2, 1, 4"),
        ("classes", lambda own: np.roll(own, -1, axis=1), "classes", "columns are 1, 2, 3, 4, 0"),
        ("two", lambda own: 1 - own, "classes", "swapped"),
        ("two", special.expit, "scale", "second sigmoid"),
        ("two", lambda own: 5 * own, "scale", "sum over folds"),
        ("numbers", np.log1p, "scale", "expm1"),
        ("numbers", lambda own: (own - own.mean()) / own.std(), "scale", "other units"),
        ("numbers", lambda own: own * 1000, "scale", "other units"),
    ],
)
def test_a_misplaced_member_is_marked_with_its_remedy_and_left_out(audited, task, spoil, cause, words):
    labels, members = TASKS[task]
    found = audited(labels, [*members[:2], spoil(members[2])])
    assert [one.suspect for one in found.members] == [None, None, cause] and words in found.members[2].suspicion
    assert found.blend.score == audited(labels, members[:2]).blend.score


def test_a_copy_is_marked_only_beside_its_original(audited):
    labels, members = TASKS["numbers"]
    members = [*members, members[0].astype(np.float32)]
    assert [one.suspect for one in audited(labels, members).members] == [None, None, None, "copy"]
    assert all(one.in_blend for one in audited(labels, members, member="[bd]").members)


@pytest.mark.parametrize("classifies", [True, False])
def test_a_forest_that_predicts_its_own_training_rows_is_a_leak_unless_asked_for_by_name(audited, classifies):
    x = np.random.default_rng(0).normal(size=(400, 6))
    y = x[:, 0] + x[:, 5]
    x, y, method = x[:, :5], (y > 0) * 1 if classifies else y, "predict_proba" if classifies else "predict"
    forest = (ensemble.RandomForestClassifier if classifies else ensemble.RandomForestRegressor)(30, random_state=0)
    linear = linear_model.LogisticRegression() if classifies else linear_model.Ridge()
    members = [model_selection.cross_val_predict(one, x, y, method=method) for one in (linear, forest)]
    members.append(getattr(forest.fit(x, y), method)(x))
    by_glob, by_name = (audited(y, members, member=one) for one in ("*", ["a", "b", "c"]))
    assert [(one.suspect, one.in_blend) for one in by_glob.members] == [(None, True), (None, True), ("leak", False)]
    assert by_name.members[2].suspect == "leak" and by_name.blend.coefficients[2] > 0.5


def test_a_model_that_is_honestly_far_better_than_linear_ones_is_not_accused(audited):
    x, y = datasets.make_friedman1(800, 5, noise=0.5, random_state=0)
    models = [linear_model.Ridge(), neighbors.KNeighborsRegressor(200), ensemble.GradientBoostingRegressor()]
    found = audited(y, [model_selection.cross_val_predict(one, x, y, cv=3) for one in models])
    assert found.members[0].alone > 3 * found.members[2].alone and not any(one.suspect for one in found.members)


@pytest.mark.parametrize("seed", range(4))
def test_weak_members_baselines_and_reweighted_classes_are_not_accused(audited, seed):
    labels, (weak, good, best) = detectors([0.15, 1, 2], 400, share=0.1, seed=seed)
    balanced = special.expit(special.logit(good) + 3)
    found = audited(labels, [weak, good, best, balanced, np.full(400, 0.1)])
    assert not any(one.suspect for one in found.members)
