import numpy as np
import pytest
from scipy import optimize, stats
from sklearn import metrics as theirs
from sklearn.calibration import calibration_curve

from tb_ensemble_plugin.predictions import metrics, noise, pruning, scores, simplex
from tb_ensemble_plugin.predictions.truth import Truth, likeliest, two_classes
from tests.predictions.support import classifiers, regressors, save, scored, softmax


def auc(labels, outputs, average="macro"):
    if outputs.shape[1] == 2:
        return theirs.roc_auc_score(labels, outputs[:, 1])
    return theirs.roc_auc_score(labels, outputs, multi_class="ovr", average=average)


REFERENCE = {
    "accuracy": lambda labels, outputs: theirs.accuracy_score(labels, outputs.argmax(1)),
    "log_loss": theirs.log_loss,
    "auc": auc,
    "f1": lambda labels, outputs: theirs.f1_score(labels, outputs.argmax(1), average="macro"),
    "average_precision": lambda labels, outputs: theirs.average_precision_score(
        labels, outputs[:, 1] if outputs.shape[1] == 2 else outputs
    ),
    "balanced_accuracy": lambda labels, outputs: theirs.balanced_accuracy_score(labels, outputs.argmax(1)),
    "mcc": lambda labels, outputs: theirs.matthews_corrcoef(labels, outputs.argmax(1)),
    "qwk": lambda labels, outputs: theirs.cohen_kappa_score(labels, outputs.argmax(1), weights="quadratic"),
    "mse": lambda labels, outputs: theirs.mean_squared_error(np.eye(outputs.shape[1])[labels], outputs),
    "mae": lambda labels, outputs: theirs.mean_absolute_error(np.eye(outputs.shape[1])[labels], outputs),
}


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("metric", REFERENCE)
def test_every_score_follows_the_metric_and_is_scikit_learns(tmp_path, metric, classes):
    labels, logits = classifiers([2, 1, 0.3, 1], classes=classes)
    members = [softmax(np.round(one)) for one in logits]  # Rounded, for ties.
    found, reference = scored(tmp_path, labels, members, metric=metric, method="weights"), REFERENCE[metric]
    assert [found.score, found.blend.mean_score] == pytest.approx(
        [reference(labels, np.mean(members, 0))] * 2, abs=1e-5
    )
    for index, member in enumerate(found.members):
        assert member.alone == pytest.approx(reference(labels, members[index]))
    assert found.members[2].without == pytest.approx(reference(labels, np.mean(np.delete(members, 2, 0), 0)), abs=4e-3)
    assert (found.best_member, found.members[0].adds > 0) == ("model_0", True)
    _, held_out = pruning.halves(len(labels))
    first = found.pruning.steps[0]
    assert first.log_loss == pytest.approx(theirs.log_loss(labels[held_out], members[0][held_out]))


def test_each_class_and_the_reliability_diagram_are_scikit_learns(tmp_path):
    labels, logits = classifiers([2, 1])
    members = list(map(softmax, logits))
    mean = np.mean(members, 0)
    expected = {
        "accuracy": theirs.recall_score(labels, mean.argmax(1), average=None),
        "f1": theirs.f1_score(labels, mean.argmax(1), average=None),
        "auc": auc(labels, mean, None),
    }
    for metric, each in expected.items():
        found = scored(tmp_path, labels, members, metric=metric)
        assert [one.ensemble for one in found.classes] == pytest.approx(each)
    observed, claimed = calibration_curve(members[1].argmax(1) == labels, members[1].max(1), n_bins=15)
    diagram = found.members[1].reliability
    assert (diagram.accuracy, diagram.confidence) == (pytest.approx(observed), pytest.approx(claimed))


@pytest.mark.parametrize("targets", [1, 3])
def test_the_metrics_of_numbers_are_scikit_learns(tmp_path, targets):
    labels, members = regressors([0.3, 0.5])
    labels, *members = (one.reshape(-1, targets) for one in (labels, *members))
    functions = {
        "rmse": theirs.root_mean_squared_error,
        "rmsle": theirs.root_mean_squared_log_error,
        "r2": theirs.r2_score,
    }
    for metric, function in functions.items():
        found = scored(tmp_path, labels, members, metric=metric)
        assert found.score == pytest.approx(function(labels, np.mean(members, 0)))
        assert found.blend.score == pytest.approx(found.score, rel=0.05) and found.best_member == "model_0"


def test_regressors_weights_undo_their_variances(tmp_path):
    random = np.random.default_rng(0)
    truth = random.normal(size=4000)
    members = [truth + spread * random.normal(size=4000) for spread in (1, 2, 1e6)]
    found = scored(tmp_path, truth, members, metric="mae")
    assert found.members[1].alone == pytest.approx(theirs.mean_absolute_error(truth, members[1]))
    assert found.blend.weights == pytest.approx([0.8, 0.2, 0], abs=0.03)
    assert scored(tmp_path, truth, members, method="weights").blend.score == pytest.approx(0.8, rel=0.06)
    assert scored(tmp_path, truth, members).blend.score == pytest.approx(1 / (1 + 1 + 1 / 4), rel=0.06)
    with pytest.raises(AssertionError, match="use one of mse, rmse"):
        scored(tmp_path, truth, members, metric="auc")


@pytest.mark.parametrize("seed", range(5))
def test_the_weights_reach_the_least_loss_that_scipy_finds(seed):
    random = np.random.default_rng(seed)
    errors = random.standard_t(3, (8, 200)) * random.uniform(0.1, 3, (8, 1)) + random.normal(size=200)
    errors[1] = errors[0]
    chances = random.beta(random.uniform(0.2, 3, (8, 1)), 1, (8, 200)).clip(1e-12)
    for fit, rows, loss in [
        (simplex.least_squared_error, errors, lambda mixed: np.mean(mixed**2)),
        (simplex.least_absolute_error, errors, lambda mixed: np.mean(np.abs(mixed))),
        (simplex.least_log_loss, chances, lambda mixed: -np.log(mixed).mean()),
    ]:
        weights, sum_to_one = fit(rows), {"type": "eq", "fun": lambda w: w.sum() - 1}
        best = optimize.minimize(
            lambda w, rows=rows, loss=loss: loss(w @ rows),
            np.full(8, 1 / 8),
            bounds=[(0, 1)] * 8,
            constraints=sum_to_one,
        )
        assert weights.min() >= 0 and weights.sum() == pytest.approx(1)
        assert loss(weights @ rows) <= best.fun * 1.0005


def test_the_blend_drops_a_useless_member_and_beats_the_mean(tmp_path):
    labels, logits = classifiers([2, 2, 0.3])
    blend = scored(tmp_path, labels, map(softmax, logits), metric="log_loss").blend
    assert blend.weights[2] < 0.03 and blend.over_mean_interval.low > 0
    assert blend.summary.startswith("The fitted blend beats the plain mean")


def test_for_accuracy_the_blend_does_not_lean_on_one_member_as_the_log_loss_would(tmp_path):
    labels, logits = classifiers([2.2, 2, 2, 2, 0.3], 2000, classes=10)
    members = [softmax(one * sharpness) for one, sharpness in zip(logits, [2, 1, 1, 1, 3], strict=True)]
    for_log_loss = scored(tmp_path, labels, members, metric="log_loss").blend.weights
    leaning = REFERENCE["accuracy"](labels, np.tensordot(for_log_loss, members, 1))
    assert scored(tmp_path, labels, members).blend.score > leaning + 0.05


def test_weights_that_only_fit_noise_are_seen_not_to_beat_the_mean(tmp_path):
    random = np.random.default_rng(0)
    truth = random.normal(size=40)
    members = truth + random.normal(size=(30, 40))
    blend = scored(tmp_path, truth, members).blend
    on_its_own_examples = np.mean((blend.weights @ members - truth) ** 2)
    assert on_its_own_examples < blend.mean_score < blend.score
    assert blend.summary.startswith("Fitting does not beat the plain mean.")


@pytest.mark.parametrize("changed", range(1, 9))
def test_a_few_changed_examples_are_noise_just_as_long_as_mcnemar_says_so(tmp_path, changed):
    labels = np.arange(400) % 2
    weak = np.where(np.arange(400) < changed, 0.6 - 0.2 * labels, labels)
    found = scored(tmp_path, labels, [weak, 0.1 + 0.8 * labels])
    truth, accuracy = Truth(labels, 2, 1e-15), metrics.METRICS["accuracy"]
    pair = (scores.measured(accuracy, two_classes(one), truth) for one in (labels, weak))
    gain = noise.gain(accuracy, *pair)
    assert gain.size == pytest.approx(changed / 400) == found.score - found.members[0].alone
    assert gain.is_real == (stats.binomtest(changed, changed).pvalue < 0.05)


@pytest.mark.parametrize("metric", REFERENCE)
def test_the_interval_holds_the_true_gain_in_about_95_of_100_samples(metric):
    def gain(examples, seed):
        labels, (first, second) = classifiers([1.5, 1], examples, seed=seed)
        truth, known = Truth(labels, 3, 1e-15), metrics.METRICS[metric]
        pair = (softmax(first) + softmax(second)) / 2, softmax(first)
        return noise.gain(known, *(scores.measured(known, one, truth) for one in pair))

    true = gain(200_000, 1000).size
    samples = [gain(300, seed) for seed in range(400)]
    assert 0.92 <= np.mean([one.low <= true <= one.high for one in samples]) <= 0.98


def test_the_quick_ways_for_large_ensembles_agree_with_the_plain_ones(tmp_path, monkeypatch):
    labels, logits = classifiers(np.linspace(0, 2, 20))
    members = list(map(softmax, logits))
    plain = scored(tmp_path, labels, members, metric="mse")
    monkeypatch.setattr(scores, "_NUMBERS_SUMMED_AFRESH", 0)
    quick = scored(tmp_path, labels, members, metric="mse")
    assert [one.without for one in quick.members] == pytest.approx([one.without for one in plain.members])
    save(tmp_path, labels, [members[0] * np.nan])
    spoilt = scored(tmp_path, labels, [], metric="mse")
    assert [one.without for one in spoilt.members[:2]] == [pytest.approx(plain.members[0].without), None]
    assert spoilt.blend.weights[0] == 0 and spoilt.blend.score is not None


@pytest.mark.parametrize("classes", [1, 2, 10, 32, 33, 300])
@pytest.mark.parametrize("order", ["C", "F"])
def test_of_classes_that_tie_the_first_is_the_likeliest(classes, order):
    outputs = np.asarray(np.random.default_rng(0).integers(40, size=(500, classes)) / 40, order=order)
    assert likeliest(outputs).tolist() == outputs.argmax(axis=1).tolist()
