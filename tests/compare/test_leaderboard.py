import math

import pytest
from scipy import stats

import tb_ensemble_plugin as tbe
from tb_ensemble_plugin.compare.repeats import group_name
from tests.events import Log, train


def test_rows_come_best_first_and_line_up_whatever_the_batch_size(tmp_path):
    train(tmp_path / "small_batches", [3, 1.5, 2], batches=20)
    train(tmp_path / "large_batches", [3, 2, 1, 4], batches=2)
    train(tmp_path / "diverged", [math.nan, math.nan])
    board = tbe.load(tmp_path).compare()
    assert (board.metric, board.split, board.goal) == ("loss", "validation", "min")
    assert [(row.experiment, row.best, row.best_epoch, row.last) for row in board.rows] == [
        ("large_batches", 1, 2, 4),
        ("small_batches", 1.5, 1, 2),
        ("diverged", None, None, None),
    ]
    assert board.rows[1].gap == 1
    assert "no evaluation that is finished and finite" in board.problems[0].message
    assert tbe.load(tmp_path).compare(goal="max").rows[0].best == 4


def test_a_run_without_validation_is_not_ranked_by_its_training_loss(tmp_path):
    train(tmp_path / "validated", [5, 4])
    log = Log(tmp_path / "not")
    for step in range(8):
        log.scalar("train/loss", 0, step)
    logs = tbe.load(tmp_path, 4)
    assert [row.best for row in logs.compare().rows] == [4, None]
    assert [row.best for row in logs.compare("train/loss").rows] == [0, 0.5]


def test_a_test_curve_stands_in_for_validation(tmp_path):
    log = Log(tmp_path)
    for epoch, accuracy in enumerate([0.25, 0.75, 0.5]):
        log.scalar("Acc/train", 1, epoch)
        log.scalar("Acc/test", accuracy, epoch)
    board = tbe.load(tmp_path).compare()
    assert (board.metric, board.split, board.goal, board.rows[0].best) == ("accuracy", "test", "max", 0.75)


def test_a_groups_statistics_equal_scipys_and_count_the_runs_that_are_left(tmp_path):
    curves = [[4, 2.5, 1], [5, 2, 1.25], [3.5, 3]]
    for seed, curve in enumerate(curves):
        train(tmp_path / f"mlp/seed_{seed}", curve)
    train(tmp_path / "cnn", [9, 8])
    board = tbe.load(tmp_path).compare(fold=True)
    [group] = board.groups
    for epoch in group.epochs:
        true = stats.describe([curve[epoch.epoch] for curve in curves if epoch.epoch < len(curve)])
        assert (epoch.n, epoch.mean, epoch.std**2) == pytest.approx((true.nobs, true.mean, true.variance))
    frame = board.to_pandas()
    assert (list(frame.group), list(frame.n)) == (["mlp/seed_*", "cnn"], [3, 1])
    assert frame.best_std[0] == pytest.approx(stats.tstd([1, 1.25, 3]))


@pytest.mark.parametrize(
    ("name", "group"),
    [
        ("seed_0", "seed_*"),
        ("wide_s11", "wide_s*"),
        ("lr0.1/Fold-3/seed=7", "lr0.1/Fold-*/seed=*"),
        ("bs32", "bs32"),
        ("layers4", "layers4"),
        ("version_3", "version_3"),
        ("s0.5", "s0.5"),
        ("conv3s2", "conv3s2"),
    ],
)
def test_only_a_seed_or_fold_in_the_name_makes_a_group(name, group):
    assert group_name(name) == group
