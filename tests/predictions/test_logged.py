import json
import time

import numpy as np
import pytest
from sklearn import datasets, ensemble, linear_model, metrics, naive_bayes, neighbors, tree
from sklearn.calibration import calibration_curve

import tb_ensemble_plugin as tbe
from tb_ensemble_plugin.analysis import Analyst
from tb_ensemble_plugin.api.members import members
from tb_ensemble_plugin.cli.main import main
from tb_ensemble_plugin.predictions.pruning import halves
from tb_ensemble_plugin.settings import Settings
from tb_ensemble_plugin.wire import members as tab
from tests.events import Log
from tests.writer.support import analysis_of


def scored(logdir, *arguments, **keywords):
    with tbe.Writer(logdir) as writer:
        writer.add_predictions(*arguments, **keywords)
    return tbe.load(logdir).members()[0]


def sure(classes):
    return np.eye(2)[np.asarray(classes, int)] * 0.8 + 0.1


def test_classifiers_score_as_in_scikit_learn(tmp_path):
    x, y = datasets.make_classification(900, n_informative=6, n_classes=3, flip_y=0.1, random_state=0)
    parts = [
        ("linear", linear_model.LogisticRegression()),
        ("bayes", naive_bayes.GaussianNB()),
        ("near", neighbors.KNeighborsClassifier()),
        ("tree", tree.DecisionTreeClassifier(random_state=0)),
    ]
    weights, (seen, truth) = [3, 1.1, 2.3, 0.7], (x[500:], y[500:])

    def voters(chosen):
        return ensemble.VotingClassifier(chosen, voting="soft", weights=weights).fit(x[:500], y[:500])

    whole = voters(parts)
    found = scored(
        tmp_path, {name: one.predict_proba(seen) for name, one in whole.named_estimators_.items()}, truth, weights
    )
    assert (found.metric, found.score) == ("accuracy", whole.score(seen, truth))
    assert found.log_loss == pytest.approx(metrics.log_loss(truth, whole.predict_proba(seen)))
    for index, (member, fitted) in enumerate(zip(found.members, whole.estimators_, strict=True)):
        rest = voters([(name, "drop" if name == member.name else one) for name, one in parts])
        assert (member.alone, member.without) == (fitted.score(seen, truth), rest.score(seen, truth))
        assert member.log_loss == pytest.approx(metrics.log_loss(truth, fitted.predict_proba(seen)))
        assert member.log_loss_without == pytest.approx(metrics.log_loss(truth, rest.predict_proba(seen)))
        apart = [metrics.zero_one_loss(fitted.predict(seen), other.predict(seen)) for other in whole.estimators_]
        assert found.disagreement[index] == pytest.approx(apart)
    assert found.gain == pytest.approx(found.score - max(member.alone for member in found.members))
    confidence, right = whole.predict_proba(seen).max(axis=1), whole.predict(seen) == truth
    observed, claimed = calibration_curve(right, confidence, n_bins=15)
    counts = np.histogram(confidence, 15, (0, 1))[0]
    assert found.calibration_error == pytest.approx(np.average(abs(observed - claimed), weights=counts[counts > 0]))


def test_regressors_score_as_in_scikit_learn_and_weights_are_scaled_back_to_their_sum(tmp_path):
    random = np.random.default_rng(0)
    truth = 1e9 + random.normal(size=50)
    a, b, c = truth + random.normal(size=(3, 50))
    found = scored(tmp_path / "mean", {"a": a, "b": b[:, None], "c": c}, truth)
    assert (found.metric, found.score) == (
        "mse",
        pytest.approx(metrics.mean_squared_error(truth, (a + b + c) / 3), rel=1e-5),
    )
    assert found.members[1].alone == pytest.approx(metrics.mean_squared_error(truth, b))
    assert found.disagreement[0][2] == pytest.approx(metrics.mean_squared_error(a, c))
    found = scored(tmp_path / "sum", {"a": a, "b": b, "c": c}, truth, {"c": 1.0, "a": 0.5, "b": 0.5})
    assert found.members[2].without == pytest.approx(metrics.mean_squared_error(truth, a + b))
    assert "add up to 2" in found.notes[0]


def test_pruning_chooses_on_one_half_and_scores_on_the_other(tmp_path):
    labels = np.arange(40) % 2
    choosing, _ = halves(40)
    lucky = np.where(np.isin(np.arange(40), choosing), labels, 1 - labels)
    found = scored(tmp_path, {"wrong": sure(1 - labels), "lucky": sure(lucky)}, labels, [1, 2])
    first = found.pruning.steps[0]
    assert (found.pruning.keep, first.added, first.chosen_on, first.score) == (1, "lucky", 1, 0)


def test_pruning_says_what_share_of_the_accuracy_and_the_parameters_is_kept(tmp_path):
    from torch import nn

    labels, shared = np.arange(40) % 2, nn.Linear(9, 1)
    models = {name: nn.Sequential(shared, nn.Linear(width, 1)) for name, width in (("a", 9), ("b", 29), ("c", 49))}
    with tbe.Writer(tmp_path) as writer:
        writer.add_ensemble(models)
        writer.add_predictions({"a": sure(labels), "b": sure(labels) / 2 + 0.25, "c": np.full(40, 0.5)}, labels)
    summary = tbe.load(tmp_path).members()[0].pruning.summary
    assert summary == "1 of 3 members keeps 100.0% of the blend's accuracy with 20% of the parameters"
    ticked = tab.worth(analysis_of(tmp_path), tab.Asked(".", members=("b", "c")), None)
    assert (ticked["score"], ticked["params"]) == (1, 90)


def test_separate_jobs_with_the_same_labels_open_as_one_ensemble(tmp_path):
    labels = np.array([0, 1, 1, 0])
    jobs = {"seed0": [0, 1, 1, 1], "seed1": [0, 1, 0, 0], "seed2": [1, 1, 1, 0]}
    for job, classes in jobs.items():
        scored(tmp_path / job, {"net": sure(classes)}, labels)
    scored(tmp_path / "seed3", {"net": sure(labels)}, labels[[1, 0, 2, 3]])
    for name in ("cnn", "mlp"):
        scored(tmp_path / "mixed" / f"{name}_job", {name: sure(labels)}, labels)
    found = {one.run: one for one in tbe.load(tmp_path).members()}
    assert {run: [member.name for member in one.members] for run, one in found.items()} == {
        "mixed/*": ["cnn", "mlp"],
        "seed*": list(jobs),
        "seed3": ["net"],
    }
    assert (found["seed*"].score, found["seed*"].gain) == (1, 0.25)
    assert found["seed3"].members[0].without is None


@pytest.mark.parametrize("after_the_end", [False, True])
@pytest.mark.parametrize("with_scalars", [False, True])
def test_predictions_belong_to_their_epoch_also_after_a_resume(tmp_path, after_the_end, with_scalars):
    labels = np.zeros(10, int)
    for epochs in (range(3), range(2, 5)) if with_scalars else (range(5),):
        with tbe.Writer(tmp_path) as writer:
            for epoch in epochs:
                for step in range(2 * epoch, 2 * epoch + 2) if with_scalars else ():
                    writer.add_scalar("loss", 1, step)
                answers = sure(np.arange(10) >= epoch)
                calls = [lambda a=answers: writer.add_predictions({"a": a, "b": a}, labels), writer.end_epoch]
                for call in calls[:: -1 if after_the_end else 1]:
                    call()
    moments = tab.history(analysis_of(tmp_path), tab.Asked("."))["moments"]
    assert [(moment["epoch"], moment["score"]) for moment in moments] == [(n, n / 10) for n in range(5)]


def test_predictions_beside_the_users_own_resumed_writer_keep_their_epochs(tmp_path):
    for epochs in (range(2), range(2, 4)):
        theirs = Log(tmp_path, time.time)
        with tbe.Writer(tmp_path) as writer:
            for epoch in epochs:
                theirs.scalar("loss", 1, 2 * epoch)
                theirs.scalar("loss", 1, 2 * epoch + 1)
                writer.add_predictions({"a": [0.1], "b": [0.2]}, [0])
                writer.end_epoch()
    assert [moment["epoch"] for moment in tab.history(analysis_of(tmp_path), tab.Asked("."))["moments"]] == [0, 1, 2, 3]


@pytest.mark.parametrize(("voting", "words"), [("hard", "hard vote"), ("soft", "weigh equally")])
def test_a_note_says_where_the_scored_mixture_is_not_the_models_own(tmp_path, voting, words):
    parts = [(name, naive_bayes.GaussianNB()) for name in "ab"]
    with tbe.Writer(tmp_path) as writer:
        writer.add_ensemble(ensemble.VotingClassifier(parts, voting=voting, weights=[1, 3]).fit([[0], [1]], [0, 1]))
    assert words in scored(tmp_path, {"a": [0.1], "b": [0.2]}, [0]).notes[0]


def test_many_examples_are_sampled_and_that_is_said(tmp_path):
    labels = np.repeat([0, 1], 15_000)
    found = scored(tmp_path, {"a": np.zeros(30_000, np.float32), "b": labels}, labels)
    assert (found.examples, found.given_examples, found.members[1].alone) == (10_000, 30_000, 1)
    assert found.members[0].alone == pytest.approx(0.5, abs=0.02)
    assert "a random 10,000 of the 30,000" in found.notes[0]


def test_a_diverged_member_has_no_score_and_the_others_keep_theirs(tmp_path):
    labels = np.arange(30) % 2
    found = scored(tmp_path, {"good": sure(labels), "lost": np.full((30, 2), np.nan)}, labels)
    assert (found.score, [(one.alone, one.without) for one in found.members]) == (None, [(1, None), (None, 1)])
    assert (found.disagreement, found.pruning) == ([[0, None], [None, None]], None)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (({"a": [[2.0, -1.0]]}, [0]), "apply softmax"),
        (({"a": [3.5, 1.2]}, [3, 1]), "labels as floats"),
        (({"a": [[0.5, 0.5]]}, [0.0]), "labels as integers"),
        (({"a": [[0.5, 0.5]]}, [2]), "classes 0 to 1"),
        (({"a": [[0.5, 0.5]]}, [[0, 1]]), "argmax"),
        (({"a": [[0.5, 0.5]]}, [0, 1]), "there are 2 labels"),
        (({"a": [[0.5, 0.5]], "b": [[1, 0, 0]]}, [0]), "predicts 3 classes"),
        (({"a": [1.0]}, [np.nan]), "must be finite"),
        (({"a": []}, []), "at least one example"),
        (({"a": [0.5], "b": [0.5]}, [0], [1, -1]), "at least 0"),
        (({str(n): [0.5] for n in range(129)}, [0]), "limit is 128"),
    ],
)
def test_predictions_that_cannot_be_scored_are_refused(tmp_path, arguments, words):
    with pytest.raises(ValueError, match=words):
        scored(tmp_path, *arguments)


def test_the_command_prints_the_scores_or_says_what_to_log(tmp_path, capsys):
    assert main(["members", str(tmp_path)]) == 1
    assert "add_predictions" in capsys.readouterr().err
    scored(tmp_path / "run", {"a\x1b[31m": sure([0, 1]), "b": sure([0, 0])}, [0, 1], [2, 1])
    assert main(["members", str(tmp_path), "--format", "json"]) == 0
    [found] = json.loads(capsys.readouterr().out)["ensembles"]
    assert (found["run"], found["score"], found["disagreement"]) == ("run", 1, [[0, 0.5], [0.5, 0]])
    assert main(["members", str(tmp_path)]) == 0
    assert "a\\x1b[31m" in capsys.readouterr().out
    assert main(["members", str(tmp_path), "--run", "other"]) == 1


def test_people_can_choose_which_jobs_form_the_ensemble(tmp_path):
    labels = np.array([0, 1, 1, 0])
    for job in ("small/seed0", "small/seed1", "large/seed0", "large/seed1"):
        scored(tmp_path / job, {"net": sure(labels if "large" in job else 1 - labels)}, labels)
    logs = tbe.load(tmp_path)
    assert [one.run for one in logs.members()] == ["large/seed*", "small/seed*"]
    [across] = logs.members(member="*/seed0")
    assert (across.run, {one.name: one.alone for one in across.members}) == (
        "*/seed0",
        {"large/seed0": 1, "small/seed0": 0},
    )


@pytest.mark.parametrize("order", [["replace", "append"], ["append", "replace"]])
def test_each_way_of_reading_a_second_training_gets_its_own_answer(tmp_path, order):
    for _ in range(2):
        with tbe.Writer(tmp_path) as writer:
            for step in range(6):
                writer.add_scalar("loss", 1, step)
                if step % 2:
                    writer.add_predictions({"a": [0.1], "b": [0.2]}, [0])
                    writer.end_epoch()
    analyst = Analyst(tmp_path)
    snapshot = analyst.reader.refresh()
    epochs = {way: members(analyst.analyse(snapshot, Settings.of(restarts=way)))[-1].epoch for way in order}
    assert epochs == {"replace": 2, "append": 5}


@pytest.mark.parametrize("labels", [[0.0, 1.0], [[1.0, 0.0], [0.0, 1.0]]])
def test_float_labels_that_look_like_classes_get_a_hint_and_task_settles_it(tmp_path, labels, recwarn):
    outputs = {"a": np.multiply(labels, 0.8) + 0.1}
    assert scored(tmp_path / "classes", outputs, labels, task="classification").score == 1
    assert scored(tmp_path / "numbers", outputs, np.int64(labels), task="regression").score == pytest.approx(0.01)
    assert not recwarn
    with pytest.warns(RuntimeWarning, match="task='classification'"):
        assert scored(tmp_path / "unsaid", outputs, labels).metric == "mse"


def test_a_second_call_in_an_epoch_warns_that_it_replaces_the_first(tmp_path):
    with tbe.Writer(tmp_path) as writer, pytest.warns(RuntimeWarning, match="append=True"):
        for label in (0, 1):
            writer.add_predictions({"a": [0.1], "b": [0.2]}, [label])


@pytest.mark.parametrize("after_the_end", [False, True])
def test_appended_batches_are_scored_together_in_each_epoch(tmp_path, after_the_end, recwarn):
    with tbe.Writer(tmp_path) as writer:
        for epoch in range(3):
            if after_the_end:
                writer.end_epoch()
            for batch in range(4):
                answers = sure([batch > epoch] * 5)
                writer.add_predictions({"a": answers, "b": answers}, [0] * 5, append=True)
            with pytest.raises(ValueError, match="appended batch"):
                writer.add_predictions({"a": answers, "c": answers}, [0] * 5, append=True)
            if not after_the_end:
                writer.end_epoch()
    moments = tab.history(analysis_of(tmp_path), tab.Asked("."))["moments"]
    assert [(moment["epoch"], moment["score"]) for moment in moments] == [(0, 0.25), (1, 0.5), (2, 0.75)]
    assert tbe.load(tmp_path).members()[0].examples == 20 and not recwarn


def test_a_stacking_heads_own_output_is_the_score(tmp_path):
    x, y = datasets.make_classification(300, flip_y=0.2, random_state=0)
    parts = [("bayes", naive_bayes.GaussianNB()), ("tree", tree.DecisionTreeClassifier(random_state=0))]
    stack = ensemble.StackingClassifier(parts).fit(x[:200], y[:200])
    outputs = {name: one.predict_proba(x[200:]) for name, one in stack.named_estimators_.items()}
    found = scored(tmp_path, outputs, y[200:], ensemble_output=stack.predict_proba(x[200:]))
    assert found.score == stack.score(x[200:], y[200:]) != found.mixture.score
