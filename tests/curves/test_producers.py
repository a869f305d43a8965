"""What each framework's tags and steps mean, on logs in the shapes that their sources write."""

import pytest
from tensorboard.compat.proto.event_pb2 import Event

import tb_ensemble_plugin as tbe
from tests.curves.answers import column, curves_in, rows
from tests.curves.notation import write
from tests.events import Log


def each(template, numbers):
    return " ".join(template.format(n=n, score=abs(n - 2) + 1, reward=9 - abs(n - 2)) for n in numbers)


SHAPES = {
    "Stable-Baselines3": (
        each("rollout/ep_rew_mean+train/loss+time/fps {n}048  eval/mean_reward {n}100 ={reward}", range(1, 5)),
        ("reward", "validation", 9, None),
    ),
    "CleanRL": (
        each("charts/episodic_return {n}17 ={reward}  losses/value_loss {n}28", range(1, 5)),
        ("charts/episodic_return", "train", 9, None),
    ),
    "ML-Agents": (
        each("Environment/Cumulative␣Reward {n}0000 ={reward}  Losses/Value␣Loss {n}0000", range(1, 5)),
        ("environment/cumulative_reward", "train", 9, None),
    ),
    "RLlib": (
        each(
            "ray/tune/env_runners/episode_return_max+ray/tune/learners/total_loss {n}000 "
            "ray/tune/env_runners/episode_return_mean {n}000 ={reward}",
            range(1, 5),
        ),
        ("ray/tune/env_runners/episode_return_mean", "train", 9, None),
    ),
    "Ultralytics": (
        each(
            "train/box_loss+lr/pg0+metrics/mAP50(B) {n}  metrics/mAP50-95(B) {n} ={reward}  val/box_loss {n}",
            range(1, 5),
        )
        + " metrics/mAP50-95(B) 4 =99",
        ("metrics/map50_95_b", "validation", 9, 4),
    ),
    "YOLOv5": (
        each("train/box_loss+metrics/mAP_0.5 {n}  metrics/mAP_0.5:0.95 {n} ={reward}  val/box_loss+x/lr0 {n}", range(4))
        + " metrics/mAP_0.5:0.95 3 =99",
        ("metrics/map_0_5_0_95", "validation", 9, 4),
    ),
    "Detectron2": (
        each("total_loss+data_time {n}19-{n}99/20  bbox/AP50+bbox/AP-cat {n}99  bbox/AP {n}99 ={reward}", range(1, 5)),
        ("bbox/ap", "validation", 9, None),
    ),
    "Catalyst": (
        each(
            "train/:loss/batch {n}0-{n}9  valid/:loss/batch {n}0-{n}2 "
            "train/:loss/epoch {n}  valid/:loss/epoch {n} ={score}  _epoch_/:lr/epoch {n}",
            range(1, 5),
        ),
        ("loss", "validation", 1, 4),
    ),
    "Ludwig": (
        each(
            "training/:combined/step_training_loss {n}0-{n}9  training/:combined/epoch_loss {n}9,{n}9 =5 "
            "validation/:label/epoch_loss {n}9  validation/:combined/epoch_loss {n}9 ={score}",
            range(4),
        ),
        ("combined/loss", "validation", 1, 4),
    ),
    "MMEngine": (
        each("lr+data_time+loss+time+iter {n}10-{n}90/20  accuracy/top1 {n} ={reward}", range(1, 5)),
        ("accuracy/top1", "validation", 9, 4),
    ),
    "XGBoost": (
        each("validation_0-rmse {n} =0.1  validation_1-rmse {n} =0.2  validation_2-rmse {n} ={score}", range(4)),
        ("rmse", "validation", 1, None),
    ),
}


@pytest.mark.parametrize("producer", SHAPES)
def test_a_framework_is_recognised_and_ranked_by_its_own_metric(tmp_path, producer):
    log, expected = SHAPES[producer]
    logs = tbe.load(write(tmp_path, log))
    board = logs.compare()
    [row] = board.rows
    assert (logs.explain()[0].producer, board.problems) == (producer, ())
    assert (board.metric, board.split, row.best, row.epochs) == expected


@pytest.mark.parametrize(
    ("log", "metrics"),
    [
        (
            each(
                "train_loss {n}9  epoch {n}9 ={n} "
                "val_loss/dataloader_idx_0+val_loss/dataloader_idx_1 {n}9  epoch {n}9 ={n}",
                range(3),
            ),
            ("loss/dataloader_idx_0", "loss/dataloader_idx_1"),
        ),
        (
            each(
                "train/loss+eval/wiki_loss+eval/wiki_runtime+eval/code_loss+eval/code_runtime {n}0 "
                "train/epoch {n}0 ={n}",
                range(1, 4),
            )
            + " train/total_flos 30",
            ("code_loss", "wiki_loss"),
        ),
    ],
    ids=["Lightning", "Hugging Face"],
)
def test_each_of_several_evaluation_sets_pairs_with_the_training(tmp_path, log, metrics):
    write(tmp_path / "version_0", log)
    assert [list(curves_in(tmp_path, metric)) for metric in metrics] == [["train", "validation"]] * 2
    assert tbe.load(tmp_path).compare().metric == metrics[0]


def test_a_learning_rate_is_in_its_own_epoch_although_few_epochs_have_a_row(tmp_path):
    rates = [
        f"lr-Adam {10 * n} ={n}" + f" val_loss {10 * n + 9} epoch {10 * n + 9} ={n}" * (n % 3 == 2) for n in range(9)
    ]
    assert column(write(tmp_path, " ".join(rates)), "lr-Adam", "mean") == {n: n for n in range(9)}


def test_lightnings_sample_of_the_batches_is_called_one_and_gives_no_gap(tmp_path):
    turns = (
        f"train_loss+epoch {n * 200 + 49}-{n * 200 + 199}/50 ={n}  val_loss+epoch {n * 200 + 199} ={n}"
        for n in range(4)
    )
    write(tmp_path / "version_0", " ".join(turns))
    assert "1 of every 50 batches" in tbe.load(tmp_path).epochs("train_loss")[0].caveat
    assert rows(tmp_path, "gap", "epochs") == [("version_0", None, 4)]


@pytest.mark.parametrize(("length", "is_approximate"), [(40, False), (38, True)])
def test_the_trainers_epoch_means_are_called_approximate_where_a_logged_span_crosses_an_end(
    tmp_path, length, is_approximate
):
    log = " ".join(f"train/loss {step}  train/epoch {step} ={step / length}" for step in range(10, 121, 10))
    [loss] = tbe.load(write(tmp_path, f"{log} train/total_flos 120")).epochs("train/loss")
    assert ("approximate" in (loss.caveat or "")) == is_approximate


def test_a_scalar_with_many_values_is_reported(tmp_path):
    tensor = {"dtype": "DT_FLOAT", "tensor_shape": {"dim": [{"size": 3}]}, "float_val": [1, 2, 3]}
    value = {"tag": "each_loss", "tensor": tensor, "metadata": {"plugin_data": {"plugin_name": "scalars"}}}
    Log(tmp_path).add(Event(summary={"value": [value]}))
    assert "`each_loss` is logged as a scalar but holds 3 values" in tbe.load(tmp_path).problems[0].message


def test_lightning_1_6_numbers_the_row_that_ends_an_epoch_one_too_high(tmp_path):
    turns = (f"val_loss+epoch {n}9 ={n}  train_loss {n}9 ={n}  epoch {n}9 ={n + 1}" for n in range(3))
    assert column(write(tmp_path / "version_0", " ".join(turns)).parent, "train_loss", "mean") == {0: 0, 1: 1, 2: 2}


@pytest.mark.parametrize("training", ["train_loss_step+epoch 49 =1", "lr-SGD 30  lr-SGD 49  lr-SGD 50  lr-SGD 51"])
def test_an_evaluation_keeps_its_step_however_seldom_training_is_logged(tmp_path, training):
    log = f"hp_metric 0 =-1  val_loss+epoch 29 =0  {training}  val_loss+epoch 59 =1  val_loss+epoch 79 =2"
    [experiment] = tbe.load(write(tmp_path, log))._analysis.experiments.values()
    [part] = experiment.validation.ranks
    assert part.training_steps(slice(None)).tolist() == [29, 59, 79]


def test_lightnings_learning_rate_is_of_training_even_just_before_a_validation(tmp_path):
    epoch = "lr-Adam {0}  train_loss+epoch {0} ={2}  lr-Adam {1}  val_loss+epoch {1} ={2}"
    write(tmp_path, "  ".join(epoch.format(10 * n + 4, 10 * n + 9, n) for n in range(3)))
    found = tbe.load(tmp_path).explain()
    assert [(tag.split, tag.points) for one in found for tag in one.tags if tag.tag == "lr-Adam"] == [("train", 6)]
    assert not found.problems


@pytest.mark.parametrize(("tags", "is_guess"), [("D_Loss+G_Loss", True), ("box_loss+cls_loss", False)])
def test_the_loss_of_one_side_of_a_gan_is_not_said_to_be_better_when_lower(tmp_path, tags, is_guess):
    logs = tbe.load(write(tmp_path, f"{tags} 0-9"))
    assert (logs.compare().goal_is_guess, logs.compare(goal="min").goal_is_guess) == (is_guess, False)


def test_a_goal_that_is_set_by_a_tags_spelling_is_no_guess(tmp_path):
    write(tmp_path, "D_Loss 0-9")
    (tmp_path / "tb-ensemble.toml").write_text('[goals]\n"train/D_Loss" = "max"')
    board = tbe.load(tmp_path).compare()
    assert (board.goal, board.goal_is_guess) == ("max", False)
