import random
import statistics
from dataclasses import replace

import pytest

import tb_ensemble_plugin as tbe
from tests.curves.simulation import MARKERS, VALIDATIONS, Loop


def unknown_tags(folder, truth, **settings):
    """Fails on any epoch that is not exactly right."""
    found = {(series.run, series.tag): series for series in tbe.load(folder, **settings).epochs()}
    unknown = [key for key in truth if found[key].boundaries == "unknown"]
    for key in truth.keys() - unknown:
        true = {epoch: (len(v), pytest.approx(statistics.fmean(v)), min(v), max(v)) for epoch, v in truth[key].items()}
        assert {e.epoch: (e["count"], e.mean, e.min, e.max) for e in found[key].epochs} == true, key
    return unknown


@pytest.mark.parametrize("block", range(8))
def test_each_epoch_is_exactly_right_or_reported_as_unknown(tmp_path, block):
    answered = 0
    for seed in range(100 * block, 100 * block + 100):
        loop, folder = Loop.drawn(random.Random(seed)), tmp_path / str(seed)
        truth = loop.run(folder, seed)
        if any(tag == "train/loss" for _, tag in truth):
            answered += not unknown_tags(folder, truth)
            if len(set(loop.lengths)) == 1 and loop.counter == "global" and not loop.counts_afresh:
                unknown_tags(folder, truth, steps_per_epoch=loop.lengths[0])
    assert answered > 70, "saying unknown to everything would pass too"


@pytest.mark.parametrize("validation", VALIDATIONS[1:])
@pytest.mark.parametrize("marker", sorted(set(MARKERS), key=str))
def test_a_loop_that_logs_every_batch_and_validates_is_never_unknown(tmp_path, validation, marker):
    plain = Loop([9, 12, 7, 10], validation=validation, marker=marker, extras=True)
    for name, loop in {
        "plain": plain,
        "apart": replace(plain, validation_folder=True, first_step=1),
        "crashed": replace(plain, crashes=[(31, 21)]),
    }.items():
        assert not unknown_tags(tmp_path / name, loop.run(tmp_path / name))


@pytest.mark.parametrize("marker", sorted(set(MARKERS), key=str))
@pytest.mark.parametrize("stop_short", [0, 4])
@pytest.mark.parametrize("steps_per_epoch", [None, 10])
def test_only_an_unfinished_last_epoch_is_partial(tmp_path, marker, stop_short, steps_per_epoch):
    Loop([10] * 4, marker=marker, stop_short=stop_short).run(tmp_path)
    [loss] = tbe.load(tmp_path, steps_per_epoch).epochs("train/loss")
    assert [epoch.partial for epoch in loss.epochs] == [False, False, False, bool(stop_short)]


def test_a_resume_that_counts_afresh_is_told_by_its_epochs(tmp_path):
    truth = Loop([8] * 5, marker="row_after", crashes=[(21, 16)], counts_afresh=True).run(tmp_path)
    assert not unknown_tags(tmp_path, truth)
