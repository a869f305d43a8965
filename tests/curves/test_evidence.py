"""Logs that could pass for something they are not."""

import math
import random
import shutil

import pytest

import tb_ensemble_plugin as tbe
from tests.curves.answers import column, experiment_in
from tests.curves.notation import write
from tests.curves.simulation import Loop
from tests.events import Clock, Log, train


def boundaries(folder, tag="train/loss", **settings):
    return tbe.load(folder, **settings).epochs(tag)[0].boundaries


def loop(folder, epochs, batches, after_batch=None, after_epoch=None, step_of=None):
    log = Log(folder)
    for epoch in range(epochs):
        for batch in range(batches):
            step = epoch * batches + batch
            log.scalar("train/loss", 1.0, step_of(epoch, batch) if step_of else step)
            if after_batch:
                after_batch(log, epoch, step)
        if after_epoch:
            after_epoch(log, epoch, (epoch + 1) * batches)
    return log


def test_validation_every_so_many_steps_from_the_first_does_not_mark_epochs(tmp_path):
    loop(tmp_path, 4, 25, after_batch=lambda log, _, step: step % 20 == 0 and log.scalar("val/loss", 1, step))
    assert boundaries(tmp_path) == "unknown"
    assert column(tmp_path, "val/loss", steps_per_epoch=25) == {0: 2, 1: 1, 2: 1, 3: 1}


def test_validation_at_every_other_epochs_index_is_not_taken_for_every_epoch(tmp_path):
    loop(tmp_path, 8, 9, after_epoch=lambda log, epoch, _: epoch % 2 and log.scalar("val/loss", 1, epoch))
    assert boundaries(tmp_path) == "unknown"
    assert list(column(tmp_path, "val/loss", steps_per_epoch=9)) == [1, 3, 5, 7]


def test_a_single_evaluation_at_the_end_does_not_make_one_long_epoch(tmp_path):
    loop(tmp_path, 3, 10).scalar("val/loss", 1, 30)
    assert boundaries(tmp_path) == "unknown"


def test_validation_of_the_untrained_model_is_of_no_epoch(tmp_path):
    log = Log(tmp_path)
    log.scalar("val/loss", 9, 0)
    for step in range(1, 13):
        log.scalar("train/loss", 1, step)
        if step % 4 == 0:
            log.scalar("val/loss", step, step)
    assert column(tmp_path, "val/loss", "mean") == {0: 4, 1: 8, 2: 12}
    assert "1 of the points were logged outside any epoch" in tbe.load(tmp_path).epochs("val/loss")[0].evidence


@pytest.mark.parametrize("first", [0, 1])
@pytest.mark.parametrize("tags", [("train/loss", "val/loss"), ("val/loss", "train/loss")])
def test_a_loop_that_logs_only_epochs_counts_them_from_zero(tmp_path, first, tags):
    log = Log(tmp_path)
    for epoch in range(5):
        for tag in tags:
            log.scalar(tag, epoch, epoch + first)
    for setting in (None, 2):
        assert column(tmp_path, "val/loss", "mean", steps_per_epoch=setting) == {epoch: epoch for epoch in range(5)}
        assert column(tmp_path, "train/loss", "mean", steps_per_epoch=setting) == {epoch: epoch for epoch in range(5)}


def test_steps_that_repeat_for_gradient_accumulation_are_not_epochs(tmp_path):
    loop(tmp_path, 3, 80, step_of=lambda epoch, batch: (epoch * 80 + batch) // 4)
    assert boundaries(tmp_path) == "unknown"


def test_a_second_training_through_the_same_writer_is_not_a_second_epoch(tmp_path):
    log = Log(tmp_path)
    for _ in range(2):
        for step in range(60):
            log.scalar("train/loss", 2 * 0.95**step, step)
    assert column(tmp_path, "train/loss", run=".", steps_per_epoch=20) == {0: 20, 1: 20, 2: 20}
    assert [row.experiment for row in tbe.load(tmp_path).compare().rows] == [".", ".#1"]


def test_a_shorter_second_training_takes_nothing_from_the_first(tmp_path):
    clock = Clock()
    train(tmp_path, [9, 8, 7, 6], clock=clock)
    train(tmp_path, [3, 2], clock=clock)
    assert column(tmp_path, "val/loss", "mean", run=".") == {0: 3, 1: 2}
    assert column(tmp_path, "val/loss", "mean", run=".#1") == {0: 9, 1: 8, 2: 7, 3: 6}
    assert column(tmp_path, "val/loss", "mean", restarts="append") == dict(enumerate([9, 8, 7, 6, 3, 2]))


def test_a_later_script_with_other_tags_replaces_nothing(tmp_path):
    clock = Clock()
    train(tmp_path, [9, 8, 7], clock=clock)
    log = Log(tmp_path, clock)
    for step in range(10):
        log.scalar("probe/error", 1, step)
    assert column(tmp_path, "train/loss") == {0: 4, 1: 4, 2: 4}
    assert boundaries(tmp_path, "probe/error") == "unknown"


def test_a_copy_of_an_event_file_is_not_a_second_rank(tmp_path):
    log = train(tmp_path, [1, 2])
    shutil.copy(log.path, f"{log.path} (1)")
    assert column(tmp_path, "train/loss") == {0: 4, 1: 4}


@pytest.mark.parametrize("folders", [("rank0", "rank1"), (".", ".")])
def test_ranks_take_their_epochs_from_the_one_that_validates(tmp_path, folders):
    clock = Clock()
    logs = [Log(tmp_path / folder, clock) for folder in folders]
    for step in range(12):
        for rank, log in enumerate(logs):
            log.scalar("train/loss", rank, step)
        if step % 4 == 3:
            logs[0].scalar("val/loss", 1, step)
    assert column(tmp_path, "train/loss", "mean", run=".") == {0: 0.5, 1: 0.5, 2: 0.5}
    assert len(experiment_in(tmp_path).ranks) == 2


def test_a_setting_that_contradicts_the_logged_epochs_is_reported_and_followed(tmp_path):
    Loop([10] * 3, marker="row_after").run(tmp_path)
    answer = tbe.load(tmp_path, 15).epochs("train/loss")
    assert [epoch["count"] for epoch in answer[0].epochs] == [15, 15]
    assert "set to 15, but the logged epochs are about 10 steps" in answer.problems[0].message
    assert not tbe.load(tmp_path, 10).epochs().problems


def test_each_run_can_have_its_own_setting(tmp_path):
    for run in ("a", "b[1]"):
        loop(tmp_path / run, 1, 12)
    answer = tbe.load(tmp_path, ["b[1]=6", "4", "c*=2"]).epochs()
    assert [len(series.epochs) for series in answer] == [3, 2]
    assert [problem.path for problem in answer.problems] == ["c*"]


def test_a_sparse_epoch_scalar_is_used_only_where_validation_agrees_with_it(tmp_path):
    def now_and_then(log, epoch, step):
        if step % 4 == 1:
            log.scalar("epoch", epoch, step)

    loop(tmp_path / "alone", 4, 11, after_batch=now_and_then)
    loop(tmp_path / "validated", 4, 11, now_and_then, lambda log, _, step: log.scalar("val/loss", 1, step))
    assert boundaries(tmp_path / "alone") == "unknown"
    assert column(tmp_path / "validated", "train/loss") == dict.fromkeys(range(4), 11)


def test_the_trainers_epoch_rounded_to_two_decimals_does_not_move_batches(tmp_path):
    log = Log(tmp_path)
    for step in range(1, 901):
        log.scalar("train/loss", 1, step)
        log.scalar("train/epoch", round(step / 300, 2), step)
    log.scalar("train/total_flos", 1, 900)
    log.scalar("train/epoch", 3, 900)
    assert column(tmp_path, "train/loss") == {0: 300, 1: 300, 2: 300}


def test_non_finite_points_are_counted_and_do_not_poison_the_mean(tmp_path):
    log = Log(tmp_path)
    for step, value in enumerate([1, math.nan, 3, math.inf, math.nan, -math.inf]):
        log.scalar("loss", value, step)
    first, second = tbe.load(tmp_path, 3).epochs()[0].epochs
    assert (first.mean, first.min, first.max, first["count"], first.nonfinite) == (2, 1, 3, 3, 1)
    assert (second.mean, second.min, second.nonfinite) == (None, None, 3)


def test_a_running_mean_written_by_hand_is_not_averaged_again(tmp_path):
    rng, log, finals = random.Random(0), Log(tmp_path), {}
    for epoch in range(8):
        total = 0
        for batch in range(60):
            loss = rng.random()
            total += loss
            log.scalar("train/loss", total / (batch + 1), epoch * 60 + batch)
            log.scalar("train/raw_loss", loss, epoch * 60 + batch)
        finals[epoch] = total / 60
    assert column(tmp_path, "train/loss", "mean", steps_per_epoch=60) == pytest.approx(finals)
    assert column(tmp_path, "train/raw_loss", "mean", steps_per_epoch=60) == pytest.approx(finals)


@pytest.mark.parametrize("lost", range(1, 55))
def test_a_damaged_record_never_merges_two_epochs(tmp_path, lost):
    log = train(tmp_path, [5, 4, 3, 2, 1], batches=10)
    data = bytearray(log.path.read_bytes())
    data[len(data) * lost // 55] ^= 0x10
    log.path.write_bytes(data)
    means = column(tmp_path, "train/loss", "mean")
    assert means == pytest.approx({epoch: 1 / (epoch + 1) for epoch in range(5)})


@pytest.mark.parametrize("first", [-7, -(2**63), 2**63 - 13])
@pytest.mark.parametrize("setting", [None, 4])
def test_steps_at_the_limits_give_right_epochs_or_none(tmp_path, first, setting):
    log = Log(tmp_path)
    for index in range(12):
        log.scalar("train/loss", index // 4, first + index)
        if index % 4 == 3:
            log.scalar("val/loss", 1, first + index)
    answer = tbe.load(tmp_path, setting).epochs("train/loss")
    assert not [problem for problem in answer.problems if "fault" in problem.message]
    if setting is None:
        assert [(epoch.epoch, epoch.mean) for epoch in answer[0].epochs] == [(0, 0), (1, 1), (2, 2)]


def test_an_epoch_number_of_a_trillion_costs_nothing(tmp_path):
    log = Log(tmp_path)
    for step, epoch in enumerate([0, 0, 2**40, 2**40]):
        log.scalar("loss", 1, step)
        log.scalar("epoch", epoch, step)
    assert column(tmp_path, "loss") == {0: 2, 2**40: 2}


@pytest.mark.parametrize(("before", "after", "counts"), [(3, 2, [30, 30, 20, 20]), (2, 3, [20, 20, 30, 30])])
def test_a_resume_with_another_number_of_ranks_keeps_only_the_surviving_steps(tmp_path, before, after, counts):
    clock = Clock()
    for ranks, steps in ((before, range(26)), (after, range(20, 40))):
        logs = [Log(tmp_path, clock) for _ in range(ranks)]
        for step in steps:
            for log in logs:
                log.scalar("train/loss", 1, step)
                if step % 10 == 9:
                    log.scalar("val/loss", 1, step)
    assert column(tmp_path, "train/loss") == dict(enumerate(counts))
    assert [restart.replaced for restart in experiment_in(tmp_path).restarts] == [6 * before]


def test_a_loop_that_borrows_keras_names_keeps_its_validation_batches_in_their_epochs(tmp_path):
    clock = Clock()
    logs = {name: Log(tmp_path / name, clock) for name in ("train", "validation")}
    for epoch in range(3):
        for name, batches in (("train", 12), ("validation", 3)):
            for batch in range(batches):
                logs[name].scalar("batch_loss", epoch + batch % 3, epoch * batches + batch)
            logs[name].scalar("epoch_loss", epoch + 1, epoch)
    assert column(tmp_path, "batch_loss", "mean", run="validation") == {0: 1, 1: 2, 2: 3}


def test_one_more_epoch_counted_afresh_is_placed_by_its_validations_index(tmp_path):
    clock = Clock()
    for epochs in (range(3), range(3, 4)):
        log = Log(tmp_path, clock)
        for step in range(10 * len(epochs)):
            log.scalar("train/loss", 1, step)
            if step % 10 == 9:
                log.scalar("val/loss", 1, epochs[step // 10])
    assert column(tmp_path, "train/loss") == dict.fromkeys(range(4), 10)


def test_validation_at_the_step_with_which_its_epoch_began_still_ends_it(tmp_path):
    loop(tmp_path, 4, 9, after_epoch=lambda log, epoch, _: log.scalar("val/loss", epoch, epoch * 9))
    assert column(tmp_path, "val/loss", "mean") == {0: 0, 1: 1, 2: 2, 3: 3}


@pytest.mark.parametrize("seed", range(30))
def test_a_resume_is_exact_although_the_counter_races(tmp_path, seed):
    rng, clock = random.Random(seed), Clock()
    for first, end in ((0, rng.choice([40, 43, 55, 70])), (40, 80)):
        log = Log(tmp_path, clock)
        for done in range(first, end):
            for tag in rng.sample(["train/loss", "train/accuracy"], 2):
                log.scalar(tag, done // 20, done + (rng.random() < 0.4))
            for batch in range(3 * (done % 20 == 19)):
                log.scalar("val/loss", done // 20, done // 20 * 3 + batch)
                log.scalar("val/accuracy", done // 20, done // 20 * 3 + batch)
    for series in tbe.load(tmp_path).epochs():
        count = 20 if series.split == "train" else 3
        assert [(epoch.mean, epoch["count"]) for epoch in series.epochs] == [(n, count) for n in range(4)], series.tag


@pytest.mark.parametrize(
    ("lengths", "expected"),
    [((30, 21, 44, 17, 26), "unknown"), ((20, 20, 21, 20, 7), "steps"), ((40, 40, 20, 20, 20), "steps")],
)
def test_a_step_that_repeats_unevenly_counts_episodes_and_not_epochs(tmp_path, lengths, expected):
    steps = ",".join(str(index) for index, length in enumerate(lengths) for _ in range(length))
    assert boundaries(write(tmp_path, f"loss {steps}"), "loss") == expected


@pytest.mark.parametrize(
    ("steps", "expected"),
    [("4-49/5", "unknown"), ("10-100/10", "unknown"), ("100-900/100", "unknown"), ("391-3910/391", "alternation")],
)
def test_losses_that_are_logged_only_every_few_steps_do_not_count_the_epochs(tmp_path, steps, expected):
    assert boundaries(write(tmp_path, f"loss+val_loss {steps}"), "loss") == expected


@pytest.mark.parametrize(
    ("validated", "ahead", "epochs", "best"),
    [(range(10), 1, 10, 9), (range(6, 10), 0, 10, 9), (range(6, 10), 1, 10, 9), ((0, 1, 2, 5, 9), 0, None, None)],
)
def test_validation_that_skips_or_shifts_the_epochs_index_miscounts_none(tmp_path, validated, ahead, epochs, best):
    turns = (f"loss {n}" + f" val_loss {n + ahead} ={10 - n}" * (n in validated) for n in range(10))
    [row] = tbe.load(write(tmp_path, " ".join(turns))).compare().rows
    assert (row.epochs, row.best_epoch, row.best) == (epochs, best, 1)
