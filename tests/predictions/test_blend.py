"""From saved predictions to a submission."""

import io
import threading

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special, stats
from sklearn import metrics

import tb_ensemble_plugin as tbe
from tb_ensemble_plugin.cli.main import main
from tb_ensemble_plugin.predictions import blend as blending
from tests.predictions.support import classifiers, detectors, regressors, softmax

NAMES = ("lgbm", "lgbm_deep", "mlp")
LABELS, CHANCES = detectors([1.0, 1.3, 1.6], 900)
FITTED, TESTED = slice(600), slice(600, None)
IDS = np.array([f"{number:05}" for number in range(900)])
FILES = ["--predictions", "oof_*.csv", "--labels", "labels.csv:target"]


@pytest.fixture
def logs(tmp_path):
    return tbe.load(tmp_path)


@pytest.fixture
def competition(tmp_path):
    pd.DataFrame({"id": IDS, "target": LABELS})[FITTED].to_csv(tmp_path / "labels.csv", index=False)
    for seed, (name, member) in enumerate(zip(NAMES, CHANCES, strict=True)):
        frame = pd.DataFrame({"id": IDS, "pred": member})
        frame[FITTED].to_csv(tmp_path / f"oof_{name}.csv", index=False)
        frame[TESTED].sample(frac=1, random_state=seed).to_csv(tmp_path / f"test_{name}.csv", index=False)
    pd.DataFrame({"id": IDS[TESTED][::-1], "target": 0}).to_csv(tmp_path / "sample_submission.csv", index=False)
    return tmp_path


def written(folder, *more):
    assert main(["blend", str(folder), *FILES, *more, "-o", str(folder / "out.csv")]) == 0
    return pd.read_csv(folder / "out.csv", dtype={"id": str})


def by_hand(blend, members):
    return special.expit(blend.coefficients @ special.logit(members) + blend.intercepts[0])


def named(members, rows=slice(None)):
    return {f"m{index}": member[rows] for index, member in enumerate(members)}


def test_the_submission_is_the_reported_blend_joined_by_id_in_the_samples_form(competition, capsys):
    submission = written(competition, "--apply", "test_*.csv", "--like", "sample_submission.csv")
    [found] = tbe.load(competition).members(predictions="oof_*.csv", labels="labels.csv:target")
    assert list(submission) == ["id", "target"] and list(submission.id) == list(IDS[TESTED][::-1])
    assert submission.target.to_numpy() == pytest.approx(by_hand(found.blend, np.array(CHANCES)[:, TESTED])[::-1])
    assert "cross-fitted, and" in capsys.readouterr().err
    assert written(competition).equals(submission), "the test files and the sample are found by their names"


def test_each_score_is_that_of_the_file_that_it_speaks_of(competition):
    blend = tbe.load(competition).members(predictions="oof_*.csv", labels="labels.csv:target", metric="f1")[0].blend
    on_fit = written(competition, "--metric", "f1", "--apply", "oof_*.csv", "--classes")
    crossed = written(competition, "--metric", "f1", "--out-of-fold", "--classes")
    scores = [metrics.f1_score(LABELS[FITTED], one.target, average="macro") for one in (on_fit, crossed)]
    assert scores == pytest.approx([blend.score_on_fit, blend.score]) and scores[0] != scores[1]
    chances = written(competition, "--metric", "f1", "--apply", "oof_*.csv").pred
    assert list(chances > blend.threshold) == list(on_fit.target)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda path: path.unlink(), "lgbm: has no test file"),
        (lambda path: path.rename(path.with_name("test_lgbm_v2.csv")), "lgbm: has no test file"),
        (lambda path: pd.read_csv(path)[5:].to_csv(path, index=False), "lacks 5 of the 300 ids"),
        (lambda path: pd.read_csv(path)[["pred"]].to_csv(path, index=False), "has no ids"),
        (lambda path: pd.read_csv(path).assign(pred=np.nan).to_csv(path, index=False, na_rep="nan"), "has NaN"),
        (lambda path: pd.read_csv(path).assign(pred=range(1, 301)).to_csv(path, index=False), "hold ranks"),
    ],
)
def test_a_member_whose_test_file_is_missing_or_does_not_fit_is_named_and_nothing_is_written(
    competition, capsys, change, words
):
    change(competition / "test_lgbm.csv")
    given = ["--apply", "test_*.csv", "--like", "sample_submission.csv", "-o", str(competition / "out.csv")]
    assert main(["blend", str(competition), *FILES, *given]) == 1
    assert words in capsys.readouterr().err and not (competition / "out.csv").exists()


def test_test_predictions_of_each_folds_model_are_averaged(competition):
    whole, frame = written(competition), pd.read_csv(competition / "test_mlp.csv", dtype={"id": str})
    (competition / "test_mlp.csv").unlink()
    for fold, factor in enumerate((0.99, 1.01, 1)):
        shifted = frame.pred + (factor - 1) * frame.pred * (1 - frame.pred)
        frame.assign(pred=shifted).to_csv(competition / f"test_mlp_fold{fold}.csv", index=False)
    assert written(competition, "--apply", "test_*", "--like", "sample*").target.values == pytest.approx(whole.target)


def test_a_sample_with_a_column_for_each_class_or_with_one_is_filled_by_name(logs):
    labels, logits = classifiers([2, 1])
    names = np.array(["ant", "bee", "cat"])
    given = {"predictions": named(map(softmax, logits)), "labels": names[labels], "apply": named(logits, slice(9))}
    plain = logs.blend(**given).predictions
    wide = logs.blend(**given, like=pd.DataFrame({"key": range(9), "cat": 0.0, "ant": 0.0, "bee": 0.0})).to_pandas()
    assert list(wide) == ["key", "cat", "ant", "bee"] and wide[names].values == pytest.approx(plain)
    narrow = pd.DataFrame({"key": range(9), "species": "ant"})
    assert list(logs.blend(**given, like=narrow, classes=True).to_pandas().species) == list(names[plain.argmax(1)])
    with pytest.raises(LookupError, match="give --classes"):
        logs.blend(**given, like=narrow)


def test_a_table_of_members_is_applied_to_a_table_like_it_and_written_in_any_format(logs, tmp_path):
    labels, members = regressors([0.3, 0.5, 0.4])
    table = pd.DataFrame({"oof_a": members[0], "oof_b": members[1], "oof_c": members[2]})
    test = table[:7].rename(columns=lambda name: name.replace("oof", "test")).iloc[:, ::-1]
    blend = logs.blend(predictions=table, labels=pd.Series(labels), apply=test)
    assert blend.predictions == pytest.approx(table[:7].values @ blend.coefficients + blend.intercepts)
    for name, read in {"a.npy": np.load, "a.parquet": pd.read_parquet, "a.csv.gz": pd.read_csv}.items():
        blend.write(tmp_path / name)
        assert np.ravel(read(tmp_path / name)) == pytest.approx(blend.predictions)
    with pytest.raises(LookupError, match="same units"):
        logs.blend(predictions=table, labels=labels, apply=test.assign(test_b=np.log(test.test_b)))


def test_the_stack_is_the_least_of_its_penalised_loss_as_scipy_finds_it(logs):
    labels, logits = classifiers([2, 1, 0.5])
    logs_of = np.log([softmax(one) for one in logits])

    def cost(point):
        scores = special.log_softmax(np.tensordot(point[:3], logs_of, 1) + point[3:], axis=1)
        penalty = 2.25 * np.square(point[:3] - 1 / 3).sum() + 10 * np.square(point[3:]).sum()
        return penalty / 2 - scores[np.arange(len(labels)), labels].sum()

    best = optimize.minimize(cost, np.zeros(6), bounds=[(0, None)] * 3 + [(None, None)] * 3)
    blend = logs.members(predictions=named(np.exp(logs_of)), labels=labels)[0].blend
    assert [*blend.coefficients, *blend.intercepts] == pytest.approx(best.x, abs=2e-3)


def test_the_means_of_probabilities_logits_and_ranks_are_what_their_names_say(logs):
    def blend(method):
        members = named(CHANCES)
        return logs.blend(predictions=members, labels=LABELS, apply=members, metric="auc", method=method)

    weights, logits, ranks = map(blend, ("weights", "logits", "ranks"))
    assert [sum(one.coefficients) for one in (weights, logits, ranks)] == pytest.approx([1, 1, 1])
    assert weights.predictions == pytest.approx(np.dot(weights.weights, CHANCES))
    assert logits.predictions == pytest.approx(by_hand(logits, CHANCES))
    assert ranks.predictions == pytest.approx(ranks.coefficients @ (stats.rankdata(CHANCES, axis=1) - 0.5) / 900)
    assert weights.weights == logits.weights == ranks.weights
    refused = logs.members(predictions=named(CHANCES), labels=LABELS, metric="log_loss", method="ranks")
    assert "use one of stack, weights, logits" in refused.problems[0].message


@pytest.mark.parametrize("metric", ["f1", "mcc", "balanced_accuracy", "qwk"])
def test_with_rare_positives_the_blend_has_a_threshold_that_does_well_on_new_examples(logs, metric):
    labels, members = detectors([1, 1, 0.9], 12_000, share=0.05)
    [found] = logs.members(
        predictions=named(members, slice(4000)),
        labels=labels[:4000],
        score_on={"test": (named(members, slice(4000, None)), labels[4000:])},
        metric=metric,
    )
    [test] = found.sets
    assert found.blend.threshold < 0.3 and test.blend > test.mean + 0.05 and test.examples == 8000


def test_rare_positives_are_not_scored_by_accuracy_unless_asked(logs):
    labels, members = detectors([1, 1], share=0.05)
    assert logs.members(predictions=named(members), labels=labels)[0].metric == "auc"


def test_another_set_is_scored_under_the_blend_that_was_fitted_without_it(competition):
    pd.DataFrame({"id": IDS, "target": LABELS})[TESTED].to_csv(competition / "test_labels.csv", index=False)
    [found] = tbe.load(competition).members(metric="log_loss")
    [test] = found.sets
    members = np.array(CHANCES)[:, TESTED]
    expected = [metrics.log_loss(LABELS[TESTED], one) for one in (by_hand(found.blend, members), *members)]
    assert (test.name, [test.blend, *test.alone]) == ("test", pytest.approx(expected))


def test_groups_keep_a_blend_from_being_scored_on_what_it_learnt_of_the_same_patients(logs):
    random = np.random.default_rng(0)
    patient = np.repeat(np.arange(25), 20)
    labels = random.normal(size=25)[patient]
    members = named(labels + random.normal(size=(20, 25))[:, patient] + random.normal(0, 0.01, (20, 500)))
    [mixed], [apart] = (logs.members(predictions=members, labels=labels, folds=one) for one in (None, patient))
    assert apart.blend.score > 3 * mixed.blend.score and apart.blend.score_on_fit == mixed.blend.score_on_fit
    widths = [one.gain_interval.high - one.gain_interval.low for one in (mixed, apart)]
    assert widths[1] > 3 * widths[0]


def test_what_a_member_adds_is_to_the_blend_fitted_without_it(logs, monkeypatch):
    def worth(members):
        return logs.members(predictions=named(members), labels=LABELS, metric="log_loss")[0]

    whole, rest = worth(CHANCES), worth(CHANCES[:2])
    last = whole.members[2]
    assert (last.blend_without, last.adds) == pytest.approx(
        (rest.blend.score, rest.blend.score - whole.blend.score), abs=1e-4
    )
    monkeypatch.setattr(blending, "_WORK_OF_REFITTING", 0)
    assert [one.adds for one in worth(CHANCES).members] == pytest.approx(
        [one.adds for one in whole.members], rel=0.15, abs=1e-3
    )


def test_pruning_keeps_what_the_blend_needs_and_not_what_the_mean_does(logs):
    labels, members = detectors([1.3, 1.4], 3000)
    random = np.random.default_rng(1)
    poor = special.expit(2 * (random.normal(size=3000) + 0.4 * labels) + random.normal(size=(3, 3000)))
    [found] = logs.members(predictions=named([*members, *poor]), labels=labels, metric="auc")
    assert found.gain < 0 < found.blend.over_best_interval.low
    assert {"m0", "m1"} <= {step.added for step in found.pruning.steps[: found.pruning.keep]}


@pytest.mark.parametrize(
    ("function", "name"),
    [(metrics.roc_auc_score, "auc"), (metrics.log_loss, "log_loss"), (metrics.accuracy_score, "accuracy")],
)
def test_a_function_scores_as_the_metric_of_its_name_does_whichever_way_is_better(logs, function, name):
    [own], [known] = (
        logs.members(predictions=named(CHANCES[:2]), labels=LABELS, metric=one) for one in (function, name)
    )
    assert (own.score, own.gain, own.blend.score) == pytest.approx((known.score, known.gain, known.blend.score))
    assert own.gain_interval.high - own.gain == pytest.approx(known.gain_interval.high - known.gain, rel=0.5)


def test_the_hardest_examples_have_their_ids_and_a_wrong_label_leads_them(competition, capsys):
    labels = pd.read_csv(competition / "labels.csv")
    surest = np.abs(special.logit(CHANCES)[:, FITTED].sum(axis=0)).argmax()
    labels.loc[surest, "target"] ^= 1
    labels.to_csv(competition / "labels.csv", index=False)
    assert main(["members", str(competition), "--hardest", "600", "--format", "csv"]) == 0
    table = pd.read_csv(io.StringIO(capsys.readouterr().out))
    assert (len(table), table.id[0], table.disagreement[0]) == (600, surest, 0) and table.loss.is_monotonic_decreasing
    chances = np.exp(-table.loss)
    assert table.entropy.values == pytest.approx(stats.entropy([chances, 1 - chances]))


def test_likeness_is_the_correlation_of_the_errors(logs):
    labels, members = regressors([0.3, 0.5, 0.4])
    [found] = logs.members(predictions=named(members), labels=labels)
    assert found.error_correlation == pytest.approx(np.corrcoef(np.subtract(members, labels)))


def test_equal_requests_share_one_computation(competition):
    logs, begun, together = tbe.load(competition), [], threading.Barrier(5)

    def ask():
        together.wait()
        logs.members(progress=lambda doing, done, _: begun.append(doing) if not done else None)

    threads = [threading.Thread(target=ask) for _ in range(5)]
    for step in (threading.Thread.start, threading.Thread.join):
        list(map(step, threads))
    assert begun.count("Scoring the members") == 1


def test_examples_with_no_ids_go_by_their_rows_also_where_some_were_left_out(logs):
    given = {"predictions": named(np.where(np.arange(900) < 100, np.nan, CHANCES)), "labels": LABELS}
    blended = logs.blend(**given, out_of_fold=True).to_pandas()
    assert list(blended.id) == list(range(100, 900))
    errors = np.abs(blended.prediction - LABELS[100:])
    assert logs.members(**given)[0].hardest[0].id == str(100 + errors.argmax())


@pytest.mark.parametrize("has_a_sample", [False, True])
def test_rows_that_two_columns_tell_apart_keep_both_and_are_joined_by_both(logs, has_a_sample):
    labels, members = regressors([0.3, 0.5])
    keys = pd.DataFrame({"item": list("xxyy"), "shop": list("abab")})
    test = {name: keys.assign(sales=own) for name, own in named(members, slice(4)).items()}
    test["m1"] = test["m1"][::-1].reset_index(drop=True)
    blend = logs.blend(
        predictions=named(members), labels=labels, apply=test, like=keys.assign(sales=0) if has_a_sample else None
    )
    table = blend.to_pandas()
    assert table[["item", "shop"]].equals(keys)
    assert table.sales.values == pytest.approx(np.dot(blend.coefficients, members)[:4] + blend.intercepts)
