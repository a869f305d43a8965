from dataclasses import replace

import pytest

import tb_ensemble_plugin as tbe
from tests.curves import scenarios
from tests.curves.scenarios import SCENARIOS, Truth, is_answered, one_training
from tests.curves.simulation import MARKERS, VALIDATIONS, Loop


def unknown_tags(folder, truth):
    return scenarios.unknown_tags(folder, Truth({"": truth}))


@pytest.mark.parametrize("block", range(4))
def test_each_epoch_is_exactly_right_or_reported_as_unknown(tmp_path, block):
    seeds = [*range(100 * block, 100 * block + 100), (1057, 1655, 2747, 2854)[block]]
    answered = [is_answered(tmp_path / str(seed), seed, one_training) for seed in seeds]
    assert sum(answered) > 80, "saying unknown to everything would pass too"


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_each_training_and_final_result_is_exactly_right(tmp_path, scenario):
    answered = [is_answered(tmp_path / str(seed), seed, scenario) for seed in (*range(40), 2475)]
    assert sum(answered) > 24 or scenario is scenarios.folds_with_one_score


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
