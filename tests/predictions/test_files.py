import json

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import tb_ensemble_plugin as tbe
from tb_ensemble_plugin.cli.main import main
from tb_ensemble_plugin.predictions.files import assembly
from tb_ensemble_plugin.predictions.files.finding import PredictionFiles, distinct_names
from tests.predictions.support import classifiers, save, scored, softmax

LABELS, LOGITS = classifiers([2, 1], 60)
MEMBERS = [softmax(one) for one in LOGITS]
LOG_LOSS = pytest.approx(metrics.log_loss(LABELS, np.mean(MEMBERS, 0)))
NAMES = np.array(["ant", "bee", "cat"])
IDS = np.array([f"img_{number}" for number in range(60)])


def members(folder, predictions="model_*", labels="labels.*", **more):
    return tbe.load(folder).members(predictions=predictions, labels=labels, **more)


def shuffled(frame, seed):
    return frame.sample(frac=1, random_state=seed)


@pytest.mark.parametrize(
    "labels",
    [
        LABELS,
        LABELS * 1.0,
        LABELS[:, None],
        LABELS + 1,
        NAMES[LABELS],
        np.eye(3)[LABELS],
        np.eye(3, dtype=bool)[LABELS],
    ],
)
def test_labels_are_taken_as_people_have_them(tmp_path, labels):
    assert scored(tmp_path, labels, MEMBERS).log_loss == LOG_LOSS


@pytest.mark.parametrize(
    ("given", "words"),
    [(LOGITS, "Read as logits"), (np.log(MEMBERS), "Read as logits"), (np.multiply(MEMBERS, 100), "sums to 1")],
)
def test_numbers_that_are_not_probabilities_are_recognised_and_that_is_said(tmp_path, given, words):
    found = scored(tmp_path, LABELS, given)
    assert found.log_loss == LOG_LOSS and words in found.notes[0]


def test_two_classes_may_come_as_one_probability_two_or_one_logit(tmp_path):
    labels, [logits] = classifiers([1], classes=2)
    forms = [softmax(logits), softmax(logits)[:, 1], logits[:, 1] - logits[:, 0]]
    found = scored(tmp_path, labels * 1.0, forms)
    assert [one.log_loss for one in found.members] == pytest.approx([metrics.log_loss(labels, forms[0])] * 3)
    assert found.notes == ["Read as logits, and put through a sigmoid: model_2."]


def test_whole_numbers_are_classes_only_if_the_members_predict_classes(tmp_path):
    assert scored(tmp_path, LABELS, [LABELS + 0.5, LABELS - 0.1]).metric == "mse"
    votes = scored(tmp_path, LABELS, [one.argmax(1) for one in MEMBERS])
    assert votes.members[1].alone == metrics.accuracy_score(LABELS, MEMBERS[1].argmax(1))


@pytest.mark.parametrize(
    "style", [{"index": False}, {}, {"sep": ";", "decimal": ",", "encoding": "utf-16", "lineterminator": "\r\n"}]
)
def test_csv_rows_are_joined_by_id_and_columns_by_class(tmp_path, style):
    extra = pd.DataFrame({"image_id": ["unused"], "width": [3], "label": ["ant"]})
    pd.concat([extra, pd.DataFrame({"image_id": IDS, "width": 3, "label": NAMES[LABELS]})]).to_csv(
        tmp_path / "labels.csv", **style
    )
    for seed, (member, order) in enumerate(zip(MEMBERS, ([2, 0, 1], [0, 1, 2]), strict=True)):
        frame = pd.DataFrame({"image_id": IDS, "fold": seed, "label": NAMES[LABELS], "pred": member.argmax(1)})
        frame[[f"p_{name}" for name in NAMES[order]]] = member[:, order]
        shuffled(frame, seed).to_csv(tmp_path / f"model_{seed}.csv", **style)
    [found] = members(tmp_path)
    assert (found.log_loss, [one.name for one in found.classes]) == (LOG_LOSS, list(NAMES))
    assert found.notes == ["Joined by image_id, the members cover 60 of the 61 labelled rows."]


@pytest.mark.parametrize(
    "write",
    [
        lambda path, rows: np.savetxt(f"{path}.csv", rows, delimiter=","),
        lambda path, rows: np.savetxt(f"{path}.csv", rows),
        lambda path, rows: pd.DataFrame(rows).to_csv(f"{path}.csv.gz"),
        lambda path, rows: pd.DataFrame(rows).to_csv(f"{path}.csv", index=False),
        lambda path, rows: pd.DataFrame(rows, columns=[100, 200, 300]).to_csv(f"{path}.csv", index=False),
        lambda path, rows: np.savez_compressed(path, oof=rows, y=LABELS, test=rows[:7], settings=np.array([{}])),
        lambda path, rows: np.save(path, np.asfortranarray(rows).astype(">f8")),
    ],
)
def test_the_usual_ways_of_saving_an_array_read_alike(tmp_path, write):
    pd.Series(LABELS).to_csv(tmp_path / "labels.csv", index=False)
    for index, member in enumerate(MEMBERS):
        write(tmp_path / f"model_{index}", member)
    assert members(tmp_path)[0].log_loss == LOG_LOSS


def test_one_file_may_hold_the_labels_and_all_the_members(tmp_path):
    np.savez(tmp_path / "all.npz", labels=LABELS, cnn=MEMBERS[0], mlp=MEMBERS[1])
    [found] = members(tmp_path, "all.npz", "all.npz")
    assert ([one.name for one in found.members], found.log_loss) == (["cnn", "mlp"], LOG_LOSS)
    pd.DataFrame({"price": [1.5, 2], "oof_xgb": [1.0, 2.5], "ridge": [2.0, 3.5]}).to_csv(
        tmp_path / "oof.csv", index=False
    )
    assert "say which holds the labels" in members(tmp_path, "oof.csv", "oof.csv").problems[0].message
    assert "oof_xgb is scored and not ridge" in members(tmp_path, "oof.csv", "oof.csv:price")[0].notes[0]
    [found] = members(tmp_path, ["oof.csv:oof_xgb", "oof.csv:ridge"], "oof.csv:price")
    assert {one.name: one.alone for one in found.members} == {"oof_xgb": 0.25, "ridge": 1.25}


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda text: text, None),
        (lambda text: "sep=,\n" + text.replace("\n", ",\n"), None),
        (lambda text: text.replace("0.", "O.", 1), "among the numbers of its column 'roof'"),
        (lambda text: text.replace("roof", "ceiling"), "but labels.npy has the classes door, roof, test_tube"),
        (lambda text: "\n".join(line.rpartition(",")[0] for line in text.splitlines()), "has the shape (60, "),
    ],
)
def test_columns_that_are_named_for_classes_are_never_taken_for_something_else(tmp_path, change, words):
    names = np.array(["roof", "door", "test_tube"])
    np.save(tmp_path / "labels.npy", names[LABELS])
    (tmp_path / "model_0.csv").write_text(change(pd.DataFrame(MEMBERS[0], columns=names).to_csv(index=False)))
    found = members(tmp_path)
    if words:
        assert not len(found) and words in found.problems[0].message
    else:
        assert found[0].log_loss == pytest.approx(metrics.log_loss(LABELS, MEMBERS[0]))


def test_a_lone_file_of_probabilities_is_one_member_even_if_a_class_has_no_example(tmp_path):
    np.save(tmp_path / "labels.npy", LABELS * 2 // 3)
    pd.DataFrame(MEMBERS[0], columns=list("abc")).to_csv(tmp_path / "model_0.csv", index=False)
    assert [one.name for one in members(tmp_path)[0].members] == ["model_0"]


class _Bomb:
    def __reduce__(self):
        return pytest.fail, ("a pickle was loaded",)


@pytest.mark.parametrize(
    ("write", "words"),
    [
        (lambda path: np.save(path, MEMBERS[0][:50]), "has the shape (50, 3), but labels.npy has the shape (60,)"),
        (
            lambda path: np.save(path, np.ones((60, 4)) / 4),
            "(60, 4), but labels.npy has the shape (60,) with 3 classes",
        ),
        (lambda path: np.save(path, np.array([_Bomb()])), "pickled objects"),
        (lambda path: np.save(path, MEMBERS[0] * (LABELS > 0)[:, None]), "only zeros in"),
        (lambda path: path.write_bytes(path.with_name("model_0.npy").read_bytes()[:-9]), "is cut short"),
        (lambda path: path.write_bytes(b""), "cannot be read"),
        (lambda path: path.write_text("version https://git-lfs.github.com/spec/v1"), "Git LFS"),
    ],
)
def test_a_file_that_does_not_fit_is_named_and_the_others_are_scored(tmp_path, write, words):
    save(tmp_path, LABELS, MEMBERS)
    write(tmp_path / "model_2.npy")
    found = members(tmp_path)
    [problem] = found.problems
    assert problem.path == "model_2.npy" and words in problem.message
    assert found[0].log_loss == LOG_LOSS


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda frame: frame.assign(id=frame.id + 1), "lack 1 of its values of 'id': 60"),
        (lambda frame: frame.assign(id=frame.id // 2), "only 30 different values"),
        (lambda frame: frame[:40], "not the same examples as the 60"),
        (lambda frame: shuffled(frame, 0).drop(columns="id"), "in another order"),
    ],
)
def test_rows_that_cannot_be_matched_are_never_scored(tmp_path, change, words):
    frame = pd.DataFrame({"id": range(60), "y": LABELS * 0.5, "pred": MEMBERS[0][:, 0]})
    frame[["id", "y"]].to_csv(tmp_path / "labels.csv", index=False)
    frame.to_csv(tmp_path / "model_0.csv", index=False)
    change(frame).to_csv(tmp_path / "model_1.csv", index=False)
    found = members(tmp_path)
    assert words in found.problems[0].message and len(found[0].members) == 1


def test_members_in_different_orders_are_refused_if_the_labels_have_no_ids(tmp_path):
    np.save(tmp_path / "labels.npy", LABELS * 0.5)
    for seed in range(2):
        shuffled(pd.DataFrame({"id": IDS, "pred": 0.5}), seed).to_csv(tmp_path / f"model_{seed}.csv", index=False)
    found = members(tmp_path)
    assert not len(found) and "different orders" in found.problems[0].message


def test_too_many_numbers_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(assembly, "MAX_NUMBERS", 200)
    save(tmp_path, LABELS, MEMBERS)
    assert "limit of 200 numbers" in members(tmp_path).problems[0].message


@pytest.mark.parametrize(
    ("paths", "names"),
    [
        (["runs/a_net/out/val.npy", "runs/b_net/out/val.npy"], ["a_net", "b_net"]),
        (["oof/oof_xgb_v1.csv", "oof/oof_mlp_v1.csv"], ["xgb", "mlp"]),
        (["model_1.npy", "model_10.npy"], ["model_1", "model_10"]),
        (["cnn/seed0/p.npy", "mlp/seed1/p.npy"], ["cnn/seed0", "mlp/seed1"]),
        (["a.npy", "a.csv"], ["a.npy", "a.csv"]),
    ],
)
def test_members_are_named_by_what_differs(paths, names):
    assert distinct_names(paths) == names


def test_a_member_is_tied_to_the_run_that_holds_its_file_and_gets_its_size(tmp_path):
    from sklearn.linear_model import LinearRegression

    for width, member in enumerate(MEMBERS, 1):
        with tbe.Writer(tmp_path / "logs" / f"run{width}") as writer:
            writer.add_ensemble(LinearRegression().fit(np.eye(width), np.ones(width)))
        (tmp_path / "logs" / f"run{width}" / "out").mkdir()
        np.save(tmp_path / "logs" / f"run{width}" / "out" / "val.npy", member)
    np.save(tmp_path / "labels.npy", LABELS)
    [found] = members(tmp_path / "logs", "**/val.npy", "../labels.npy")
    assert [(one.name, one.run, one.params) for one in found.members] == [("run1", "run1", 2), ("run2", "run2", 3)]
    assert not len(members(tmp_path / "logs", "*/val.npy", "../labels.npy"))


def test_a_stacking_heads_output_is_the_ensembles_score(tmp_path):
    save(tmp_path, LABELS, MEMBERS)
    np.save(tmp_path / "model_stack.npy", np.eye(3)[LABELS])
    [found] = members(tmp_path, ensemble_output="model_stack.npy")
    assert (found.score, found.mixture.log_loss, len(found.members)) == (1, LOG_LOSS, 2)
    assert found.gain == 1 - found.members[0].alone


def test_the_command_scores_chosen_files_and_says_what_is_missing(tmp_path, capsys):
    save(tmp_path, LABELS, [*MEMBERS, MEMBERS[0][::-1]])
    command = ["members", str(tmp_path), "--predictions", "*.npy", "--labels", "labels.npy"]
    assert main([*command, "--member", "model_[01]", "--metric", "log_loss", "--format", "json"]) == 0
    [found] = json.loads(capsys.readouterr().out)["ensembles"]
    assert (found["score"], sum(found["blend"]["weights"])) == (LOG_LOSS, pytest.approx(1))
    assert main(command) == 0
    assert "Fitted blend: accuracy" in capsys.readouterr().out
    assert main([*command[:-1], "truth.npy"]) == 1
    assert "truth.npy: matches no" in capsys.readouterr().err


def test_progress_is_reported_to_the_end(tmp_path):
    seen = {}
    scored(tmp_path, LABELS, MEMBERS, progress=lambda doing, done, total: seen.update({doing: (done, total)}))
    assert seen["Scoring the members"] == seen["Pruning"] == (2, 2) and "Reading the predictions" in seen


def test_files_behind_a_url_are_found_too(tmp_path):
    save(tmp_path / "oof", LABELS, MEMBERS)
    assert members(tmp_path.as_uri(), "oof/model_*.npy", "oof/labels.npy")[0].log_loss == LOG_LOSS


@pytest.mark.parametrize("labels", ["../labels.npy", "oof/../../labels.npy", "/data/labels.npy", "~/labels.npy"])
def test_the_settings_file_cannot_name_files_outside_the_logdir(labels):
    assert PredictionFiles.of_settings({"files": "*.npy", "labels": "oof/../labels.npy"}).globs == ("*.npy",)
    with pytest.raises(ValueError, match="outside the logdir"):
        PredictionFiles.of_settings({"files": "*.npy", "labels": labels})
