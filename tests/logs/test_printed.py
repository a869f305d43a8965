import json
import os
import re

import keras
import numpy as np
import pytest

import tb_ensemble_plugin as tbe
from tests.logs.test_tables import board, points, write
from tests.servers import ROOT

TRAIN, VAL, ACCURACY = [0.875, 0.625, 0.375, 0.251], [0.912, 0.534, 0.656, 0.701], [0.613, 0.842, 0.803, 0.795]


def printed(template, first=1):
    rows = enumerate(zip(TRAIN, VAL, ACCURACY, strict=True), first)
    return "".join(template.format(e=e, t=t, v=v, a=a, s=100 * e, p=100 * a) + "\n" for e, (t, v, a) in rows)


def curves(path):
    found = tbe.load(path).epochs().to_dict()
    assert not found["problems"]
    return {(one["split"], one["tag"]): [row["mean"] for row in one["epochs"]] for one in found["series"]}


def log_in(folder, text, name="train.log"):
    os.utime(write(folder, {name: text}) / name, (1e9, 1e9))
    return folder


WORDINGS = [
    "Epoch {e}/4 train loss: {t} val loss: {v} val acc: {a}",
    "2025-06-15 16:0{e}:11,204 - train - INFO - epoch={e} train_loss={t} val_loss={v} val_acc={a} lr=1e-3",
    "\x1b[32mEpoch [{e}/4]\x1b[0m | Train Loss {t} | Valid Loss {v} | Acc {a} | 12.5s",
    "Epoch: 0{e} | Time: 0m 5s\n\tTrain Loss: {t}\n\t Val. Loss: {v} |  Val. Acc: {a}",
    "Epoch {e}\n-----\ntrain Loss: {t}\nval Loss: {v} Acc: {a}\nBest val Acc: 0.999",
    "Train Epoch: {e}\tLoss: {t}\n\nValidation set: Average loss: {v}, Accuracy: {a}",
    "Epoch {e}: loss = tensor({t}, grad_fn=<MeanBackward0>)\nValidating...\nloss: {v}\naccuracy: {a}",
    "{{'epoch': {e}, 'train_loss': {t}, 'val_loss': np.float64({v}), 'val_acc': '{a}'}}",
    "Loss after epoch {e}: {t}\nValidation loss is {v}, accuracy is {a}",
    "val loss {v} val acc {a}\nepoch {e} done, train loss {t}",
    "epoch {e} loss {t}\nEvaluating\nepoch {e} loss {v} acc {a}",
    "Epoch {e} 训练损失: {t} 验证损失: {v} 验证准确率: {a}",
    "Epoch {e}/4 loss: {t} val_loss: {v} val_acc: {a}\nval_loss improved from 9.9 to 0.001, saving model_loss_0.1.pt",
    "Epoch {e}/4 loss: {t} val_loss: {v} val_acc: {a} best_val_loss: 0.01\nNew best model at epoch 1, val_loss: 0.002",
    "Epoch {e}/4 loss: {t} val_loss: {v} val_acc: {a}\n" * 2,
]


@pytest.mark.parametrize("first", [0, 1])
@pytest.mark.parametrize("wording", WORDINGS)
def test_however_a_loop_words_its_lines_the_curves_are_the_same(tmp_path, wording, first):
    text = "Namespace(epochs=4, lr=0.1, loss_weight=0.5)\n" + printed(wording, first) + "Accuracy: 0.123\n"
    logdir = tbe.load(log_in(tmp_path, text))
    [by_loss], [by_accuracy] = logdir.compare().rows, logdir.compare("accuracy").rows
    assert (by_loss.best, by_loss.best_epoch, by_loss.last, by_loss.epochs) == (0.534, 1, 0.701, 4)
    assert (by_loss.gap, by_accuracy.best, by_accuracy.last) == (pytest.approx(0.534 - 0.625), 0.842, 0.795)


def test_a_bar_gives_each_batch_once_and_not_the_validation_that_it_still_shows(tmp_path):
    bar = "\rEpoch {e}: 50%|██  | {n}/3 [00:01<00:01, 1.0it/s, loss=1.{n}{more}]".format
    text = ""
    for e in (1, 2, 3):
        text += "".join(bar(e=e, n=n, more=f", val_loss=0.{e - 1}5" * (e > 1)) * 2 for n in range(4 if e < 3 else 2))
        text += bar(e=e, n=3, more=f", val_loss=0.{e}5") * (e < 3) + "\n"
    series, _ = points(log_in(tmp_path, text))
    assert series["val_loss"] == [(3, 0.15), (6, 0.25)]
    assert series["loss"] == list(enumerate([1.1, 1.2, 1.3, 1.1, 1.2, 1.3, 1.1], 1))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_powershells_redirection_is_read(tmp_path, encoding):
    text = printed(WORDINGS[0]).replace("\n", "\r\n").encode(encoding)
    assert board(log_in(tmp_path, text, "out.txt"), "best") == {".": (0.534,)}


@pytest.mark.parametrize(
    ("line", "taken"),
    [
        ("Test set: Accuracy: 9876/10000 (98.76%)", {"test_accuracy": 98.76}),
        ("val mAP@0.5:0.95: 0.31 Acc@1 71.5 (70.2)", {"val_map@0.5:0.95": 0.31, "val_acc@1": 71.5}),
        ("val_loss: nan, time: 3 s, password=1234", {"val_loss": None}),
        ("val loss: 0,53", {}),
        ("loss/acc (val): 0.5/0.9", {}),
        ("val_loss: [0.5, 0.6]", {}),
        ("    accuracy          0.80      8544", {}),
    ],
)
def test_only_what_is_sure_is_taken_from_a_line(tmp_path, line, taken):
    series, _ = points(log_in(tmp_path, printed("epoch {e} cost {t}\n" + line)))
    assert {tag: own[-1][1] for tag, own in series.items() if tag not in ("epoch", "cost")} == taken


def test_batches_give_steps_and_do_not_mix_with_the_epochs_figure(tmp_path):
    batches = "".join(
        f"Epoch {{e}} [{n}/30] loss 1.{n} top1 0.{n}\nEpoch {{e}} [{n}/30] top5 0.9\n" for n in (10, 20, 30)
    )
    checks = "".join(f"Val: [{n}/2] loss 7.{n}\n" for n in (1, 2))
    series, messages = points(log_in(tmp_path, printed(batches + "Epoch {e} loss {t}\n" + checks + "Val: loss {v}")))
    assert series["loss_step"] == [(30 * e + n, 1 + n / 100) for e in range(4) for n in (10, 20, 30)]
    assert series["loss_epoch"] == list(zip((30, 60, 90, 120), TRAIN, strict=True))
    assert series["val_loss"] == list(zip((30, 60, 90, 120), VAL, strict=True))
    assert ({value for _, value in series["top5"]}, messages) == ({0.9}, [])


def test_names_that_differ_only_by_a_digit_stay_apart(tmp_path):
    text = "".join(f"step {n} top{k}_acc: 0.{k}{n:02}\n" for n in range(20) for k in (1, 5))
    assert [own[-1] for own in points(log_in(tmp_path, text))[0].values()] == [(19, 0.119), (19, 0.519)]


def test_a_validations_batches_alone_give_their_mean(tmp_path):
    checks = "Val: [1/3] loss {v}\nVal: [2/3] loss 2.5\nVal: [3/3] loss 0.5"
    [row] = tbe.load(log_in(tmp_path, printed("Epoch {e} train loss {t}\n" + checks))).compare().rows
    assert (row.best, row.best_epoch, row.epochs) == (pytest.approx(3.534 / 3), 1, 4)


@pytest.mark.parametrize("verbose", [1, 2])
def test_keras_bars_give_its_history(tmp_path, capsys, verbose):
    x = np.random.default_rng(0).normal(size=(64, 3))
    model = keras.Sequential([keras.Input((3,)), keras.layers.Dense(1)])
    model.compile("sgd", "mse")
    saving = keras.callbacks.ModelCheckpoint(tmp_path / "x/best.weights.h5", save_weights_only=True, verbose=1)
    history = model.fit(x, x[:, 0], 8, 3, verbose, [saving], validation_split=0.25).history
    model.evaluate(x, x[:, 1], verbose=verbose)
    found = curves(log_in(tmp_path, capsys.readouterr().out))
    assert found["validation", "val_loss"] == pytest.approx(history["val_loss"], abs=5.1e-5)
    assert found["train", "loss"] == pytest.approx(history["loss"], abs=5.1e-5)


@pytest.mark.parametrize("bar", ["", "\r 50%|██ | {s}/400 [00:01<00:01, 5.0it/s]"])
def test_the_trainers_dicts_have_fractions_of_epochs_and_its_bar_the_steps(tmp_path, bar):
    dicts = "{{'loss': {t}, 'learning_rate': 1e-05, 'epoch': {e}.0}}\n" + bar + "\n"
    dicts += "{{'eval_loss': {v}, 'eval_runtime': 0.2, 'epoch': {e}.0}}\n" + bar
    summary = "{'train_runtime': 17.1, 'train_loss': 0.001, 'epoch': 4.0}\n"
    found = board(log_in(tmp_path, printed(dicts) + summary), "best", "best_epoch", "epochs", "best_step")
    assert found == {".": (0.534, 1, 4, 200 if bar else 2)}


@pytest.mark.parametrize(
    "wording",
    [
        "[{e}]\tvalidation_0-logloss:{t}\tvalidation_1-logloss:{v}",
        "[{e}]\ttrain-rmse:{t}\teval-rmse:{v}",
        "[{e}]\ttraining's l2: {t}\tvalid_1's l2: {v}",
        "{e}:\tlearn: {t}\ttest: {v}\tbest: 0.1 (0)\ttotal: 53ms\tremaining: 3.1s",
    ],
)
def test_a_boosters_rounds_are_steps_and_its_best_is_no_restart(tmp_path, wording):
    text = printed(wording) + "Early stopping, best iteration is:\n" + printed(wording).splitlines()[1] + "\n"
    found = tbe.load(log_in(tmp_path, text)).compare()
    [row] = found.rows
    assert (found.split, row.best, row.best_step, row.last, row.epochs) == ("validation", 0.534, 2, 0.701, None)


def test_folds_and_further_trainings_are_runs(tmp_path):
    once = printed(WORDINGS[0])
    folds = "".join(f"=== Fold {n}/2 ===\n{once.replace('534', str(n))}Fold {n} took 5 s\n" for n in (1, 2))
    write(tmp_path, {"a/cv.log": folds, "b/twice.log": once + once.replace("534", "3")})
    assert board(tmp_path, "best") == {"a/fold_1": (0.1,), "a/fold_2": (0.2,), "b/fit_2": (0.3,), "b/fit_1": (0.534,)}


def notebook(*outputs):
    cells = [{"cell_type": "markdown", "source": [printed(WORDINGS[0]).replace("534", "001")]}]
    for text in outputs:
        pieces = [
            {"output_type": "stream", "name": "stdout", "text": [part]} for part in re.findall(".{1,50}", text, re.S)
        ]
        page = [{"output_type": "display_data", "data": {"text/html": [text]}}]
        cells.append({"cell_type": "code", "source": [], "outputs": page if text.startswith("<") else pieces})
    return json.dumps({"cells": cells}, indent=1)


def test_a_notebooks_outputs_are_read_and_a_training_may_go_on_in_a_later_cell(tmp_path):
    lines = printed(WORDINGS[0]).splitlines(keepends=True)
    table = "<table><tr><th>Epoch</th><th>Training Loss</th><th>Validation Loss</th></tr>"
    table += printed("<tr><td>{e}</td><td>{t}</td><td>{v}</td></tr>").replace("534", "222")
    files = {
        "a.ipynb": notebook("".join(lines[:2]), "val loss: 0.01\n", "".join(lines[2:])),
        "b.ipynb": notebook(table),
    }
    assert board(write(tmp_path, files), "best", "epochs") == {"a": (0.534, 4), "b": (0.222, 4)}
    write(tmp_path, {"b.ipynb": files["b.ipynb"][:-50]})
    found = tbe.load(tmp_path).compare()
    assert ([row.experiment for row in found.rows], [problem.path for problem in found.problems]) == (
        ["a"],
        ["b.ipynb"],
    )


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("README.txt", printed(WORDINGS[0])),
        ("train", "#!/bin/sh\n" + printed("# " + WORDINGS[0])),
        ("notes.txt", printed("After epoch {e} of the second trial we were glad to see that the loss got to {t}.")),
        ("server.log", printed("2025-06-15 16:0{e}:11 INFO request {e} status=200 latency={t} score={v}")),
        ("build.log", printed("Step {e}/4 : errors: {e} error={t}")),
        ("ping.log", printed("round {e}: 4 packets transmitted, packet loss {e}%")),
    ],
)
def test_other_text_gives_no_run(tmp_path, name, text):
    assert not board(log_in(tmp_path, text, name))


def test_a_log_whose_lines_nothing_counts_is_named(tmp_path):
    [problem] = tbe.load(log_in(tmp_path, printed("loss: {t}") * 3)).problems
    assert problem.path == "train.log" and "no epoch or step" in problem.message


def test_a_live_log_is_followed_and_a_half_written_number_awaited(tmp_path):
    text, logdir = printed("Epoch {e}/4 loss: {t} val_loss: {v}"), tbe.load(tmp_path)
    for end, last in ((text.index("0.656") + 3, 0.534), (len(text), 0.701)):
        write(tmp_path, {"nohup.out": text[:end]})
        assert logdir.refresh().compare().rows[0].last == last


def test_explain_shows_a_line_with_only_what_was_taken_and_values_say_that_they_are_rounded(tmp_path):
    logdir = tbe.load(log_in(tmp_path, printed("2025-06-15 16:0{e}:11 patient Ada, Epoch {e}/4 loss: {t} key=hunter2")))
    text = str(logdir.explain())
    assert "… Epoch 1/4 loss: 0.875 …` in train.log give `loss`" in text and "rounded in print" in text
    assert "Ada" not in text and "hunter2" not in text


@pytest.mark.parametrize(
    ("wording", "first", "ending", "stated"),
    [
        ("Epoch {e}/4", 1, "", (4, 4, "finished")),
        ("Epoch {e}/3", 0, "", (4, 4, "finished")),
        ("Epoch {e}/10", 1, "", (4, 10, "stopped")),
        ("Epoch {e}/10", 7, "", (10, 10, "finished")),
        ("Epoch {e}/10", 1, "Epoch 4: early stopping\n", (4, 10, "finished")),
    ],
)
def test_epoch_3_of_10_states_the_length(tmp_path, wording, first, ending, stated):
    text = printed(wording + " loss: {t} val_loss: {v}", first) + ending
    assert board(log_in(tmp_path, text), "epochs", "planned_epochs", "status") == {".": stated}


def test_the_guides_example_holds(tmp_path, monkeypatch):
    guide = (ROOT / "docs/guides/without-tensorboard.md").read_text("utf-8")
    monkeypatch.chdir(tmp_path)
    exec(re.findall(r"```python\n(.*?)```", guide, re.S)[0])
    assert board(tmp_path, "best_epoch", "planned_epochs") == {".": (1, 3)}
    assert re.findall("^Lines like.*", guide, re.M)[0] in str(tbe.load(tmp_path).explain())


def test_a_percentage_beside_a_fraction_is_pointed_out(tmp_path):
    files = {"a.log": printed("Epoch {e} val acc: {p:.1f}%"), "b.log": printed("Epoch {e} val acc: {a}1")}
    [problem] = tbe.load(write(tmp_path, files)).compare().problems
    assert "in percent in a and a fraction in b" in problem.message
