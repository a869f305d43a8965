"""A run that is followed as it grows gives, to the last bit, what it gives when it is read afresh."""

import math
import random

import numpy as np
import pytest

import tb_ensemble_plugin as tbe
from tb_ensemble_plugin.wire.curves import View, curves
from tests.curves.simulation import Loop
from tests.events import Clock, Log


def answers(logdir):
    analysis = logdir._analysis
    drawn = [
        {**run, "stamp": None}
        for axis in ("epoch", "step")
        for run in curves(analysis, "loss", list(analysis.experiments), View(axis, roles=("main", "replaced")))["runs"]
    ]
    return logdir.epochs().to_dict(), logdir.compare().to_dict(), drawn


def follow(whole, live, rng, looks):
    """Copies the files in the order in which they were begun, a few bytes at a time."""
    live.mkdir()
    followed, files = tbe.load(live), sorted(whole.rglob("events*"), key=lambda path: path.name)
    usual = sum(path.stat().st_size for path in files) // looks
    for path in files:
        copy, data = live / path.relative_to(whole), path.read_bytes()
        copy.parent.mkdir(exist_ok=True)
        while data:
            size = rng.randint(1, 2 * usual)
            with copy.open("ab") as file:
                file.write(data[:size])
            data = data[size:]
            assert answers(followed.refresh()) == answers(tbe.load(live))
    return followed


@pytest.mark.parametrize("block", range(3))
def test_any_loop_at_any_moment(tmp_path, block):
    for seed in range(20 * block, 20 * block + 20):
        rng = random.Random(seed)
        Loop.drawn(rng).run(tmp_path / f"whole{seed}", seed)
        follow(tmp_path / f"whole{seed}", tmp_path / f"live{seed}", rng, 8)


def rough_training(folder, rng, running_means):
    """Killed once, with spikes and NaN."""
    clock = Clock()
    for steps in (range(1300), range(900, 2400)):
        log, epoch = Log(folder, clock), []
        for step in steps:
            luck = rng.random()
            epoch.append(40 if luck < 0.01 else math.nan if luck > 0.99 and not running_means else rng.uniform(1, 1.5))
            log.scalar("train/loss", np.mean(epoch) if running_means else epoch[-1], step)
            if step % 300 == 299:
                log.scalar("val/loss", rng.random(), step)
                epoch = []


@pytest.mark.parametrize("running_means", [False, True])
def test_spikes_gaps_and_running_means_at_any_moment(tmp_path, running_means):
    rng = random.Random(3)
    rough_training(tmp_path / "whole", rng, running_means)
    followed = follow(tmp_path / "whole", tmp_path / "live", rng, 60)
    assert followed.epochs("train/loss")[0].kind == ("running_mean" if running_means else "per_batch")
    assert len(answers(followed)[2][0]["curves"][0]["spikes"]) > 5


def test_a_file_that_is_written_anew_takes_nothing_from_the_old_one(tmp_path):
    def written(loss, steps):
        log = Log(tmp_path / "draft")
        for step in range(steps):
            log.scalar("train/loss", loss, step)
        log.path.replace(tmp_path / "events.out.tfevents.1.host")

    written(1, 3000)
    followed = tbe.load(tmp_path, 1000)
    assert [epoch.mean for epoch in followed.epochs()[0].epochs] == [1, 1, 1]
    written(2, 4000)
    assert [epoch.mean for epoch in followed.refresh().epochs()[0].epochs] == [2, 2, 2, 2]
