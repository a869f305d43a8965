"""Readings are proposed and checked. A statement settles a doubt, a tie is said to be one, and the user wins."""

import json
import random

import pytest

import tb_ensemble_plugin as tbe
from tests.curves.answers import column, rows
from tests.curves.notation import write
from tests.curves.simulation import Job, Loop
from tests.events import Log

EVERY_FIFTH = " ".join(f"loss {n + 1}-{n + 5} ~60 val_loss {n + 5}" for n in range(0, 40, 5))
ROUND = " ".join(f"loss {n + 50}-{n + 500}/50 val_loss {n + 500}" for n in range(0, 3000, 500))


def state(folder, name="config.json", **settings):
    (folder / name).write_text(json.dumps(settings))
    return folder


def outcomes(folder):
    [explained] = tbe.load(folder).explain()
    return {one.reads: one.outcome for one in explained.readings}


def test_two_readings_that_are_equally_likely_are_both_named(tmp_path):
    [series] = tbe.load(write(tmp_path, EVERY_FIFTH)).epochs("loss")
    assert (series.boundaries, series.epochs) == ("unknown", [])
    assert "each validation ends an epoch, or that each step is an epoch" in series.evidence
    assert set(outcomes(tmp_path).values()) == {"undecided"}


@pytest.mark.parametrize(("stated", "epochs"), [(40, 40), (8, 8), (100, None)])
def test_the_stated_length_decides_between_them(tmp_path, stated, epochs):
    assert rows(state(write(tmp_path, EVERY_FIFTH), epochs=stated), "epochs") == [(".", epochs)]


def test_explain_says_what_ruled_out_the_other(tmp_path):
    state(write(tmp_path, EVERY_FIFTH), epochs=8)
    assert outcomes(tmp_path) == {"each validation ends an epoch": "chosen", "each step is an epoch": "ruled_out"}
    assert "That would make 40 epochs, but the run states 8." in str(tbe.load(tmp_path).explain())


@pytest.mark.parametrize(
    ("name", "settings", "epochs"),
    [
        ("config.json", {"lr": 1}, None),
        ("args.yaml", {"train": {"numEpochs": 6}}, 6),
        ("config.json", {"epochs": 2}, None),
        ("config.json", {"scheduler": {"epochs": 6}, "warmup_epochs": 6}, None),
        ("config.json", {"epochs": 20, "n_train": 50_000, "batch_size": 100}, 6),
        ("config.json", {"epochs": 20, "steps_per_epoch": 1000}, 3),
        ("epoch=3-step=2000.ckpt", {}, 6),
    ],
)
def test_a_round_period_is_an_epoch_only_if_the_folder_says_so(tmp_path, name, settings, epochs):
    assert rows(state(write(tmp_path, ROUND), name, **settings), "epochs") == [(".", epochs)]


@pytest.mark.parametrize("points", [6, 12, 19, 20])
@pytest.mark.parametrize("folds", [3, 202])
def test_no_count_of_points_or_folds_turns_trainings_into_epochs(tmp_path, points, folds):
    write(tmp_path / "cv", f"loss 0-{points - 1} =3..1 " * folds)
    assert len(rows(tmp_path)) == folds


@pytest.mark.parametrize(
    "epochs",
    [
        ["3..2", "2..1", "1..0.9", "9..2", "2..1", "1..0.9", "0.9", "0.9"],
        ["3..1"] * 6,
        ["3..2", "2..1", "1.8..1", "1..0.9", "1.8..1", "1..0.8"],
    ],
    ids=["a spike", "every epoch begins high", "warm restarts"],
)
def test_a_loss_that_jumps_for_another_reason_parts_no_training(tmp_path, epochs):
    write(tmp_path, " ".join(f"loss {n}00-{n}99 ={own} val_loss {n}99" for n, own in enumerate(epochs)))
    assert rows(tmp_path, "epochs") == [(".", len(epochs))]


@pytest.mark.parametrize(
    ("log", "part_at"),
    [
        (" ".join(f"loss {n}0-{n}9 val_loss {n}9" for n in range(6)), "cv=20,40"),
        ("loss 1-9 val_loss 9 loss 10-18 val_loss 18 " * 3, 0),
    ],
    ids=["on one counter", "on their own"],
)
def test_the_user_says_where_trainings_part(tmp_path, log, part_at):
    write(tmp_path / "cv", log)
    assert sorted(rows(tmp_path, "epochs", part_at=part_at)) == [("cv", 2), ("cv#1", 2), ("cv#2", 2)]
    (tmp_path / "tb-ensemble.toml").write_text(f"[part_at]\ncv = {[20, 40] if part_at else 0}")
    assert len(rows(tmp_path)) == 3


@pytest.mark.parametrize(("log", "setting"), [("loss+val_loss 40-2000/40", 200), ("loss+val_loss 0-49", "x=5")])
def test_steps_per_epoch_beats_a_guess_that_each_point_is_an_epoch(tmp_path, log, setting):
    assert column(write(tmp_path / "x", log).parent, "loss", steps_per_epoch=setting) == dict.fromkeys(range(10), 5)


def test_a_last_point_off_the_stride_shows_that_steps_count_from_zero(tmp_path):
    assert column(write(tmp_path, "loss 10-90/10 loss 99"), "loss", steps_per_epoch=50) == {0: 4, 1: 6}


@pytest.mark.parametrize("glob", ["holdout/*", "holdout/loss", "old::holdout/loss"])
def test_a_tag_that_the_user_calls_validation_pairs_and_ranks(tmp_path, glob):
    write(tmp_path, "@old loss+holdout/loss 0-3 =1 @new loss+val_loss 0-3 =2")
    assert rows(tmp_path, "best", "gap", split=f"{glob}=validation") == [("old", 1, 0), ("new", 2, 0)]


def test_a_split_for_one_run_leaves_the_others(tmp_path):
    write(tmp_path, "@a loss+probe 0-3 @b loss+probe 0-3")
    assert {one.run: one.split for one in tbe.load(tmp_path, split="a::probe=test").epochs("probe")} == {
        "a": "test",
        "b": "train",
    }


def test_a_short_training_that_its_process_outlived_was_not_cut_short(tmp_path):
    long, short, last = (f"loss+val_loss 0-{end}" for end in (34, 4, 8))
    write(
        tmp_path,
        f"@fold_0 {long} @fold_1 {long} || @fold_0 {short} @fold_1 {short} @fold_2 {short} || @fold_0 {last}",
    )
    board = tbe.load(tmp_path).compare()
    assert [set(group.experiments) for group in board.groups if len(group.experiments) == 3] == [
        {"fold_0#2", "fold_1", "fold_2"}
    ]


def test_folders_that_were_written_for_each_validation_are_one_curve(tmp_path):
    turns = (f"train-a/:loss {n}0-{n}9 dev-{n}-a/:loss {n + 1}0-{n + 1}3 ={score}" for n, score in enumerate((3, 1, 2)))
    assert rows(write(tmp_path, " ".join(turns)), "best", "best_epoch", "epochs") == [("a", 1, 1, 3)]


def test_a_writer_for_each_episode_is_one_training_but_one_for_each_fold_is_not(tmp_path):
    write(tmp_path / "agent", " | ".join(f"score 9 ={n + n % 3}" for n in range(30)))
    write(tmp_path / "folds", " | ".join(f"score 9 ={n % 7}" for n in range(0, 15, 3)))
    assert [len(rows(tmp_path / name)) for name in ("agent", "folds")] == [1, 5]


def test_an_agent_that_evaluates_at_step_0_resumes_nothing(tmp_path):
    agent = "eval_return 0 train_return {0}-99{0}/5 eval_return 1000"
    assert len(rows(write(tmp_path, f"@run_1 {agent.format(5)} || @run_2 {agent.format(9)}"))) == 2


@pytest.mark.parametrize("seed", range(60))
def test_a_growing_run_never_returns_to_a_reading_that_it_left(tmp_path, seed, monkeypatch):
    loop, seen, scalar = Loop.drawn(random.Random(seed)), [], Log.scalar
    loop.crashes, loop.counts_afresh = [], False
    logs = tbe.load(tmp_path)

    def look(log, tag, value, step):
        scalar(log, tag, value, step)
        if "val" in tag + str(log.path.parent.name) or step % 5 == 0:
            for series in logs.refresh().epochs("train/loss"):
                # The first epoch has shown nothing yet.
                if (len(series.epochs) > 1 or seen) and seen[-1:] != [bool(series.epochs)]:
                    seen.append(bool(series.epochs))

    monkeypatch.setattr(Log, "scalar", look)
    loop.run_in(Job(tmp_path, seed))
    assert len(seen) <= 2


@pytest.mark.parametrize(("steps", "stated"), [("1,120,240,360,480", {}), ("300-1500/300", {"max_steps": 1500})])
def test_evaluations_that_go_by_steps_are_no_epochs(tmp_path, steps, stated):
    log = (
        " ".join(f"loss {step - 1} loss+val_loss {step}" for step in range(300, 1501, 300))
        if stated
        else f"loss+val_loss {steps}"
    )
    assert rows(state(write(tmp_path, log), **stated), "epochs") == [(".", None)]


@pytest.mark.parametrize("logged", ["5,10,15,20", "4,9,14,19"])
def test_every_fifth_epoch_shows_what_the_first_is_called(tmp_path, logged):
    assert rows(write(tmp_path, f"epoch+loss+val_loss 0-3 ={logged}"), "epochs", "best_epoch") == [(".", 20, 4)]


@pytest.mark.parametrize("word", ["k_fold_", "K-Fold ", "kfold"])
def test_a_folds_word_leaves_nothing_in_the_metrics_name(tmp_path, word):
    tags = (
        f"loss/{word}{fold}/train+loss/{word}{fold}/val 0-3".replace(" ", "␣", word.count(" ") * 2) for fold in (1, 2)
    )
    board = tbe.load(write(tmp_path, " ".join(tags))).compare()
    assert (board.metric, len(board.rows)) == ("loss", 2)


def test_a_table_that_names_only_steps_has_no_epochs_of_a_roundish_length(tmp_path):
    lines = (f"{step},{1000 / step},{2000 / step if step % 200 == 0 else ''}" for step in range(10, 1001, 10))
    (tmp_path / "log.csv").write_text("\n".join(["step,loss,val_loss", *lines, ""]))
    assert rows(tmp_path, "epochs", "best_step") == [(".", None, 1000)]
