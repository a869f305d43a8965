"""Runs that log the same tags at the same steps are each read by their own values and times."""

import math
import random

import pytest

import tb_ensemble_plugin as tbe
from tb_ensemble_plugin.curves import pipeline
from tests.curves.answers import column
from tests.curves.notation import write
from tests.events import Log, train


def test_only_the_values_tell_a_second_training_from_a_second_epoch(tmp_path):
    for run, second_begins_at in {"goes on": 1, "starts again": 2}.items():
        log = Log(tmp_path / run)
        for first in (2, second_begins_at):
            for step in range(40):
                log.scalar("train/loss", first - step / 40, step)
    assert column(tmp_path, "train/loss", run="goes on") == {0: 40, 1: 40}
    assert column(tmp_path, "train/loss", run="starts again") == {}


def test_only_the_wall_times_tell_slow_epochs_from_batches_of_the_same_schedule(tmp_path):
    for run, seconds in {"a batches": 0.1, "b epochs": 60, "c batches": 0.1}.items():
        write(tmp_path / run, " ".join(f"loss {n + 1}-{n + 5} ~{seconds} val_loss {n + 5}" for n in range(0, 30, 5)))
    assert {row.experiment: row.epochs for row in tbe.load(tmp_path).compare().rows} == {
        "a batches": 6,
        "b epochs": None,
        "c batches": 6,
    }


def test_the_numbers_of_an_epoch_scalar_tell_such_runs_apart(tmp_path):
    for length in (3, 4):
        log = Log(tmp_path / f"by{length}")
        for step in range(12):
            log.scalar("train/loss", 1, step)
            log.scalar("epoch", step // length, step)
    assert column(tmp_path, "train/loss", run="by3") == dict.fromkeys(range(4), 3)
    assert column(tmp_path, "train/loss", run="by4") == dict.fromkeys(range(3), 4)


def test_a_running_mean_is_known_among_plain_losses_of_the_same_schedule(tmp_path):
    rng = random.Random(0)
    for run in "abc":
        log = Log(tmp_path / run)
        for epoch in range(8):
            losses = [rng.random() for _ in range(100)]
            for batch, loss in enumerate(losses):
                log.scalar(
                    "train/loss", sum(losses[: batch + 1]) / (batch + 1) if run == "b" else loss, 100 * epoch + batch
                )
            log.scalar("val/loss", 1, 100 * epoch + 100)
    assert [one.kind for one in tbe.load(tmp_path).epochs("train/loss")] == ["per_batch", "running_mean", "per_batch"]


@pytest.mark.parametrize("bad", [math.nan, math.inf])
def test_a_run_that_diverges_leaves_the_others_whole(tmp_path, bad):
    for run, last in {"a": 0.5, "b": bad, "c": 0.25}.items():
        train(tmp_path / run, [1, 2, last])
    found = [(one.epochs[-1].mean, one.epochs[-1].nonfinite) for one in tbe.load(tmp_path).epochs("val/loss")]
    assert found == [(0.5, 0), (None, 1), (0.25, 0)]


def test_a_fault_of_ours_in_one_run_is_named_and_the_others_load(tmp_path, monkeypatch):
    for run in "abc":
        train(tmp_path / run, [3, 2, 1])
    tags = pipeline.Tags
    monkeypatch.setattr(pipeline, "Tags", lambda name, *rest: 1 / 0 if name == "b" else tags(name, *rest))
    found = tbe.load(tmp_path).epochs("val/loss")
    assert [one.run for one in found] == ["a", "c"]
    assert [(problem.path, "ZeroDivisionError" in problem.message) for problem in found.problems] == [("b", True)]
