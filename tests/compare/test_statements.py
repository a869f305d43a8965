"""What a folder states decides the metric, its direction, the status and the checkpoint."""

import json
import math
import os
import time

import pytest
import torch

import tb_ensemble_plugin as tbe
from tests.curves.answers import rows
from tests.curves.notation import write
from tests.curves.test_choice import state
from tests.events import Clock, Log


def by_epoch(**curves):
    points = zip(*curves.values(), strict=True)
    return " ".join(f"{tag} {n} ={v}" for n, values in enumerate(points) for tag, v in zip(curves, values, strict=True))


def two_runs(folder, first, second):
    state(write(folder / "a", by_epoch(loss=[3, 2, 1], val_loss=[3, 1, 2], val_f1=[1, 2, 3])), **first)
    state(write(folder / "b", by_epoch(loss=[3, 2, 1], val_loss=[4, 2, 3], val_f1=[1, 4, 2])), **second)
    return tbe.load(folder)


@pytest.mark.parametrize(
    ("first", "second", "metric", "winner"),
    [
        ({"monitor": "val_f1"}, {"monitor": "val_f1"}, "f1", "b"),
        ({"monitor": "val_f1"}, {}, "f1", "b"),
        ({"monitor": "val_f1"}, {"monitor": "val_loss"}, "loss", "a"),
        ({"monitor": "train_loss"}, {"monitor": "train_loss"}, "loss", "a"),
        ({"early_stopping": {"monitor": "val_f1"}}, {}, "loss", "a"),
    ],
)
def test_the_default_metric_is_the_one_that_the_runs_agree_on(tmp_path, first, second, metric, winner):
    board = two_runs(tmp_path, first, second).compare()
    assert (board.metric, board.split, board.rows[0].experiment) == (metric, "validation", winner)
    assert ("(monitor)" in str(board)) == (metric == "f1")


def test_a_goal_that_contradicts_the_runs_is_followed_and_reported(tmp_path):
    board = two_runs(tmp_path, {"monitor": "val_f1", "mode": "max"}, {}).compare(goal="min")
    assert (board.goal, [one.message for one in board.problems]) == (
        "min",
        ["the runs state that higher is better; your setting is followed"],
    )


@pytest.mark.parametrize(("values", "goal"), [([1, 3, 4, 4.5], "max"), ([4, 2, 1, 1.2], "min")])
@pytest.mark.parametrize("tag", ["val_agreement", "val_score"])
def test_where_the_name_does_not_tell_the_curves_do(tmp_path, tag, values, goal):
    board = tbe.load(write(tmp_path, by_epoch(loss=[4, 3, 2, 1], **{tag: values}))).compare()
    assert (board.split, board.goal, board.goal_is_guess) == ("validation", goal, (tag, goal) != ("val_score", "max"))


def test_a_stated_best_shows_the_metric_and_its_direction(tmp_path):
    write(tmp_path, by_epoch(loss=[4, 3, 2, 1], val_loss=[4, 3, 2, 1], vaild_score=[3, 1.5, 4, 5]))
    torch.save({"best_result": 1.5, "epoch": 1, "model": torch.nn.Linear(1, 1).state_dict()}, tmp_path / "best.pt")
    board = tbe.load(tmp_path).compare()
    assert (board.metric, board.goal, board.goal_is_guess, board.rows[0].checkpoint) == (
        "score",
        "min",
        False,
        "best.pt",
    )
    assert rows(tmp_path, "checkpoint", metric="loss") == [(".", None)]


@pytest.mark.parametrize(("f1", "named"), [([1, 3, 2], "best.pt"), ([1, 2, 3], None)])
def test_a_file_called_best_is_named_only_if_every_score_would_have_chosen_it(tmp_path, f1, named):
    write(tmp_path, by_epoch(loss=[3, 2, 1], val_loss=[3, 1, 2], val_f1=f1))
    torch.save(torch.nn.Linear(1, 1).state_dict(), tmp_path / "best.pt")
    assert rows(tmp_path, "checkpoint") == [(".", named)]


@pytest.mark.parametrize(
    ("losses", "planned", "status", "progress"),
    [
        ([3, 2, 1], 3, "finished", "3 of 3 epochs"),
        ([3, 2, 1], 10, "stopped", "3 of 10 epochs"),
        ([3, 2, 1], None, None, None),
        ([3, 2, math.nan], 3, "diverged", "3 of 3 epochs"),
        ([3, 2, 1.4e6], None, "diverged", None),
        ([3, math.nan, 1], 3, "finished", "3 of 3 epochs"),
    ],
)
def test_the_status_does_not_depend_on_the_metric(tmp_path, losses, planned, status, progress):
    state(write(tmp_path, by_epoch(loss=losses, val_f1=[1, 2, 3])), epochs=planned)
    assert rows(tmp_path, "status", "progress", "planned_epochs") == [(".", status, progress, planned)]


def test_a_run_is_running_until_it_has_been_silent_for_a_while(tmp_path, monkeypatch):
    clock, now = Clock(), time.time()
    clock.now = now
    log = Log(state(tmp_path, max_steps=64), clock)
    for step in range(1, 42):
        log.scalar("loss", 1, step)
    logs = tbe.load(tmp_path)
    assert [(row.status, row.progress) for row in logs.compare().rows] == [("running", "41 of 64 steps")]
    monkeypatch.setattr(time, "time", lambda: now + 400)
    assert logs.refresh().compare().rows[0].status == "stopped"


@pytest.mark.parametrize(("older_by", "status"), [(0, "stopped"), (600, "running")])
def test_a_table_that_was_just_copied_is_not_running(tmp_path, older_by, status):
    (state(tmp_path, epochs=9) / "log.csv").write_text("epoch,loss,val_loss\n0,2,2\n1,1,1\n")
    os.utime(tmp_path / "config.json", (time.time() - older_by,) * 2)
    assert rows(tmp_path, "status") == [(".", status)]


def test_at_best_has_the_test_score_of_the_best_validation(tmp_path):
    board = tbe.load(write(tmp_path, by_epoch(loss=[3, 2, 1], val_loss=[3, 1, 2], test_acc=[5, 6, 7]))).compare()
    assert board.rows[0].at_best == {"val_loss": 1, "test_acc": 6}
    assert "test_acc at best" in str(board)


def test_the_time_includes_the_first_epoch(tmp_path):
    log = Log(tmp_path, clock := Clock(), process="1.0")
    for epoch in range(10):
        clock.now += 60
        log.scalar("loss", 1, epoch)
    assert rows(tmp_path, "seconds") == [(".", pytest.approx(600, abs=1))]


def trainer_state(folder, step, last, losses, **more):
    history = [{"loss": loss, "step": 10 * n, "epoch": n / 4.2, **more} for n, loss in enumerate(losses, 1)]
    (folder / f"checkpoint-{step}").mkdir(parents=True)
    state(
        folder / f"checkpoint-{step}",
        "trainer_state.json",
        epoch=step / 42,
        global_step=step,
        log_history=history,
        max_steps=last,
    )
    return folder


def test_a_trainer_that_ended_between_two_logs_has_no_partial_epoch(tmp_path):
    trainer_state(tmp_path, 84, 84, [8, 7, 6, 5, 4, 3, 2, 1])
    assert rows(tmp_path, "best_epoch", "status", "planned_epochs", "planned_steps") == [(".", 1, "finished", 2, 84)]


def test_states_that_begin_with_other_losses_are_other_trainings(tmp_path):
    for step, losses in ((20, [8, 7]), (40, [8, 7, 6, 5]), (30, [9, 8, 7])):
        trainer_state(tmp_path / "out", step, 84, losses)
    assert sorted(rows(tmp_path)) == [("out",), ("out/checkpoint-30",)]


def test_a_nan_that_the_trainer_logs_as_zero_does_not_win(tmp_path):
    trainer_state(tmp_path / "sound", 84, 84, [8, 7, 6, 5, 4, 3, 2, 1])
    trainer_state(tmp_path / "blown", 84, 84, [8.5, 7, 0, 0, 0, 0, 0, 0])
    assert rows(tmp_path, "status") == [("sound", "finished"), ("blown", "diverged")]


def test_ultralytics_best_is_named_by_the_scores_inside_it(tmp_path):
    lines = [
        "epoch,train/box_loss,metrics/mAP50-95(B),metrics/mAP50-95(M)",
        "1,3,0.2,0.19",
        "2,2,0.44,0.48",
        "3,1,0.52,0.46",
    ]
    (tmp_path / "results.csv").write_text("\n".join(lines) + "\n")
    scores = {"metrics/mAP50-95(B)": 0.52, "metrics/mAP50-95(M)": 0.46}
    torch.save({"epoch": -1, "model": torch.nn.Linear(1, 1), "train_metrics": scores}, tmp_path / "best.pt")
    assert rows(tmp_path, "checkpoint", "status") == [(".", None, "finished")]
    assert rows(tmp_path, "checkpoint", metric="metrics/mAP50-95(B)") == [(".", "best.pt")]


@pytest.mark.parametrize("how", ["val_acc {n} ={score}", "val_acc {done} ={score}"])
def test_lightnings_sanity_check_is_of_no_epoch(tmp_path, how):
    turns = (
        f"train_loss+epoch {n * 20 + 4}-{n * 20 + 19}/5 ={n} " + how.format(n=n, done=20 * n + 20, score=score)
        for n, score in enumerate((5, 8, 7))
    )
    write(tmp_path, f"hp_metric 0 =-1 val_acc 0 =10 {' '.join(turns)}")
    assert rows(tmp_path, "best", "best_epoch", "epochs") == [(".", 8, 1, 3)]


def test_the_settings_of_a_json_file_are_hyperparameters(tmp_path):
    (write(tmp_path / "run/tensorboard", "loss 0-3").parent / "args.json").write_text(json.dumps({"lr": 1e-5}))
    assert rows(tmp_path, "hparams") == [("run/tensorboard", {"lr": 1e-5})]
