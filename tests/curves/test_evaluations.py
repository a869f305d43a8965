"""Evaluations are never averaged, and curves go by windows where epochs mean little."""

import random
import statistics

import pytest

import tb_ensemble_plugin as tbe
from tb_ensemble_plugin.curves.windows import widths_for
from tb_ensemble_plugin.wire.overview import overview
from tb_ensemble_plugin.wire.standings import standings
from tb_ensemble_plugin.wire.types.overview import Status
from tests.curves.answers import analysis_of, curves_in, rows
from tests.curves.notation import write
from tests.curves.simulation import Loop


@pytest.mark.parametrize("seed", range(60))
def test_each_evaluation_of_a_simulated_loop_is_one_point_of_its_curve(tmp_path, seed):
    rng = random.Random(seed)
    loop = Loop(
        [rng.randint(8, 24)] * rng.randint(1, 5),
        log_every=rng.choice((1, 1, 2)),
        first_step=rng.randint(0, 1),
        validation=rng.choice(("last_step", "next_step", "own_counter", "own_batches", "batch_index")),
        validation_folder=rng.random() < 0.3,
        validations_per_epoch=2,
        marker=rng.choice((None, "row_after", "at_start", "fraction", "summary")),
    )
    [logged] = [by_epoch for (run, tag), by_epoch in loop.run(tmp_path, seed).items() if "val" in run + tag]
    values = [value for epoch in sorted(logged) for value in logged[epoch]]
    size = loop.validation_batches if loop.validation in ("own_batches", "batch_index") else 1
    scores = [statistics.fmean(values[begin : begin + size]) for begin in range(0, len(values), size)]
    assert curves_in(tmp_path)["validation"].table.mean.tolist() == pytest.approx(scores)
    assert rows(tmp_path, "best", "last") == [(".", pytest.approx(min(scores)), pytest.approx(scores[-1]))]


@pytest.mark.parametrize("seed", range(30))
def test_a_simulated_loop_that_evaluates_by_steps_gets_no_epochs_and_its_best_step(tmp_path, seed):
    rng = random.Random(seed)
    first, every = rng.choice(((0, 50), (0, 200), (0, 10_000), (1, 500), (1, 2000)))
    stride, scores = every // rng.choice((2, 5, 10)), rng.sample(range(1, 99), rng.randint(4, 9))
    turns = (f"loss {n * every - every + stride}-{n * every}/{stride} " * (n > 0) for n in range(first, 99))
    write(
        tmp_path,
        " ".join(f"{t} val_loss {n * every} ={s}" for n, (t, s) in enumerate(zip(turns, scores, strict=False), first)),
    )
    best_step = (scores.index(min(scores)) + first) * every
    assert rows(tmp_path, "best", "best_step", "best_epoch", "epochs") == [(".", min(scores), best_step, None, None)]


def test_evaluations_with_no_training_point_between_stay_apart(tmp_path):
    write(tmp_path, "val_loss 10-40/10 =4,1,3,2  loss 50  val_loss 50-90/10 =5  loss 100  val_loss 100 =6")
    assert rows(tmp_path, "best", "best_step", "last") == [(".", 1, 20, 6)]


def test_a_history_that_was_written_afterwards_is_not_one_pass_of_batches(tmp_path):
    write(tmp_path, "loss 0-3  val_loss 0-3 =4,1,3,2")
    assert rows(tmp_path, "best", "best_step") == [(".", 1, 1)]
    assert curves_in(tmp_path)["validation"].steps.tolist() == [0, 1, 2, 3]


def test_the_batches_of_a_test_after_training_are_one_final_result(tmp_path):
    write(tmp_path, "loss 0-99  test_loss 0-3 =4,1,3,2")
    assert rows(tmp_path, "best", "basis", metric="test_loss") == [(".", 2.5, "final")]


@pytest.mark.parametrize("how", ["=3..1", "~60"])
def test_validation_at_every_fifth_epochs_index_gives_no_epochs_of_five_steps(tmp_path, how):
    falling = [f"={3 - n / 150}..{3 - (n + 4) / 150}" if how.startswith("=") else how for n in range(0, 300, 5)]
    write(tmp_path, " ".join(f"loss {5 * n + 1}-{5 * n + 5} {falling[n]} val_loss {5 * n + 5}" for n in range(60)))
    assert rows(tmp_path, "epochs") == [(".", None)]


def test_one_lucky_point_does_not_win(tmp_path):
    write(tmp_path, "@steady reward 1-2000 =5  @lucky reward 1-1000 =1 reward 1001 =60 reward 1002-2000 =1")
    assert rows(tmp_path, "best", "basis") == [("steady", 5, "window"), ("lucky", pytest.approx(79 / 20), "window")]


def test_runs_share_50_to_100_windows_unless_one_is_far_shorter():
    for longest in (51, 100, 101, 999, 4001, 123_456):
        widths = widths_for({"long": longest, "shorter": longest / 3, "tiny": longest / 200})
        assert 50 <= longest / widths["long"] <= 100
        assert widths["shorter"] == widths["long"] >= widths["tiny"]
    assert widths_for({"long": 100_000, "tiny": 800}) == {"long": 1000, "tiny": 10}


def test_a_window_has_its_mean_and_range_and_a_short_last_one_is_never_the_best(tmp_path):
    write(tmp_path, "loss 1-700 =700..1  loss 701 =0")
    curve = curves_in(tmp_path)["train"]
    table = curve.table
    assert (curve.width, table.mean[0], table.min[0], table.max[0], table.count[0]) == (10, 695.5, 691, 700, 10)
    assert rows(tmp_path, "best", "best_step", "last") == [(".", 5.5, 700, 5.5)]


def test_the_step_axis_shows_windows_where_the_epochs_are_few(tmp_path):
    write(tmp_path, "loss 1-120 val_loss 0  loss 121-240 val_loss 1  loss 241-360 val_loss 2")
    by_epoch, by_step = curves_in(tmp_path), curves_in(tmp_path, finest=True)
    assert (len(by_epoch["train"].table), len(by_step["train"].table)) == (3, 90)
    assert by_step["validation"].steps.tolist() == [120, 240, 360]


def test_the_gap_is_to_the_batches_since_the_evaluation_before(tmp_path):
    write(
        tmp_path,
        "loss 1-500 =9  val_loss 500 =8  loss 501-1000 =3  val_loss 1000 =4  loss 1001-1500 =1  val_loss 1500 =5",
    )
    assert rows(tmp_path, "best", "gap") == [(".", 4, 1)]


def test_two_sampled_batches_give_no_gap(tmp_path):
    write(tmp_path, "loss 50,100 val_loss 0  loss 150,200 val_loss 1  loss 250,300 val_loss 2")
    assert rows(tmp_path, "gap", "epochs") == [(".", None, 3)]


def test_seeds_without_epochs_are_averaged_by_step(tmp_path):
    write(tmp_path, "@seed0 reward 1000-3000/1000 =1,2,3  @seed1 reward 1000-2000/1000 =3,4")
    [group] = tbe.load(tmp_path).compare().groups
    assert (group.epochs, [(one.step, one.n, one.mean) for one in group.steps]) == (
        [],
        [(1000, 2, 2), (2000, 2, 3), (3000, 1, 3)],
    )


@pytest.mark.parametrize(
    ("log", "metric", "split", "goal"),
    [
        ("train/loss+val/accuracy 0-3", "accuracy", "validation", "max"),
        ("loss+val/accuracy+val/box_loss+val/Loss/total 0-3", "loss/total", "validation", "min"),
        ("cost+val_cost+val_f1 0-3", "cost", "validation", "min"),
        ("actor_loss+episode_reward 0-3", "episode_reward", "train", "max"),
        ("loss_g+loss_d 0-9  fid 9  loss_g+loss_d 10-19  fid 19", "fid", "train", "min"),
        ("loss 0-9  test_accuracy 9", "loss", "train", "min"),
        ("@a val_f1 0-3  @b val_f1 0-3  @c val_f1+val_loss 0-3", "f1", "validation", "max"),
    ],
)
def test_the_default_metric_is_the_most_telling_that_most_runs_have(tmp_path, log, metric, split, goal):
    board, analysis = tbe.load(write(tmp_path, log)).compare(), analysis_of(tmp_path)
    in_tab = standings(analysis, overview(analysis, "", Status(0, None))["metrics"][0]["name"], None)
    assert (board.metric, board.split, board.goal) == (metric, split, goal)
    assert (in_tab["metric"], in_tab["split"], in_tab["goal"]) == (metric, split, goal)


def test_a_guessed_direction_is_called_one(tmp_path):
    board = tbe.load(write(tmp_path, "val_sharpness 0-3")).compare()
    assert board.goal_is_guess
    assert "assumed" in str(board).splitlines()[0]
