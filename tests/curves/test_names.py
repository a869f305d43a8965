import pytest

import tb_ensemble_plugin as tbe
from tb_ensemble_plugin.names.metrics import goal_of
from tb_ensemble_plugin.names.tags import parse_tag
from tests.curves.answers import analysis_of
from tests.curves.notation import write
from tests.events import Clock, Log, train


@pytest.mark.parametrize(
    ("tag", "metric", "split"),
    [
        ("Loss/train", "loss", "train"),
        ("LOSS/VAL", "loss", "validation"),
        ("train_loss_step", "loss", "train"),
        ("val_loss_epoch", "loss", "validation"),
        ("Validation Loss", "loss", "validation"),
        ("trainLoss", "loss", "train"),
        ("ValLoss", "loss", "validation"),
        ("TestAUC", "auc", "test"),
        ("valacc", "accuracy", "validation"),
        ("AccTrain", "accuracy", "train"),
        ("ValEpochLoss", "loss", "validation"),
        ("AvgRew", "avg_rew", None),
        ("Loss[testset]", "loss", "test"),
        ("Training vs. Validation Loss/Training", "loss", "train"),
        ("Training vs. Validation Loss/Validation", "loss", "validation"),
        ("win_rate/vs_random", "win_rate/vs_random", None),
        ("validity", "validity", None),
        ("ceval", "ceval", None),
        ("trainval/loss", "trainval/loss", None),
        ("val/acc", "accuracy", "validation"),
        ("dev-accuracy", "accuracy", "validation"),
        ("valid.loss", "loss", "validation"),
        ("eval/loss", "loss", "validation"),
        ("Loss/test", "loss", "test"),
        ("val/model/val/acc", "accuracy", "validation"),
        ("losses/val_loss", "loss", "validation"),
        ("acc/train_acc", "accuracy", "train"),
        ("epoch_sparse_categorical_accuracy", "accuracy", None),
        ("epoch_val_loss", "loss", "validation"),
        ("train/val_loss", "loss", "validation"),
        ("train/valid_tokens", "valid_tokens", "train"),
        ("Vaild_score", "score", "validation"),
        ("validaton/loss", "loss", "validation"),
        ("trailing_loss", "trailing_loss", None),
        ("Loss&Acc/valid_accuracy", "accuracy", "validation"),
        ("Average Loss of the epoch", "average_loss", None),
        ("interval", "interval", None),
        ("value_loss", "value_loss", None),
        ("device/memory", "device/memory", None),
        ("reward_std_dev", "reward_std_dev", None),
        ("latest_loss", "latest_loss", None),
        ("episode_steps", "episode_steps", None),
        ("batch_norm/mean", "batch_norm/mean", None),
        ("Loss/epochs", "loss", None),
        ("epoch_steps_per_second", "steps_per_second", None),
        ("batch_size", "batch_size", None),
        ("train/epoch_time", "epoch_time", "train"),
        ("global_step/sec", "global_step/sec", None),
    ],
)
def test_a_tag_gives_its_metric_and_split(tag, metric, split):
    assert (parse_tag(tag).metric, parse_tag(tag).split) == (metric, split)


@pytest.mark.parametrize(
    ("metric", "goal"),
    [
        ("loss", "min"),
        ("top1_error", "min"),
        ("f1", "max"),
        ("accuracy", "max"),
        ("learning_rate", None),
        ("loss_scale", None),
        ("dice_coef", "max"),
        ("dice_coef_loss", "min"),
        ("dice_loss_coef", None),
        ("neg_log_likelihood", "min"),
        ("negative_log_likelihood", "min"),
        ("log_likelihood", "max"),
        ("cross_entropy", "min"),
        ("entropy", None),
        ("lossg", "min"),
        ("bleu4", "max"),
        ("top_1", "max"),
        ("top_1_error", "min"),
        *((name, "max") for name in ("neg_mean_squared_error", "neg_log_loss", "neg_brier_score", "c_index", "elbo")),
        *((name, "max") for name in ("mean_io_u", "multiclassf1score", "negative_predictive_value", "neg_recall")),
        *((name, "min") for name in ("brier_score", "false_positives", "davies_bouldin_score", "neg_loss")),
    ],
)
def test_the_name_says_which_way_is_better(metric, goal):
    assert goal_of(metric) == goal


@pytest.mark.parametrize(
    ("runs", "experiments"),
    [
        (["x/train", "x/validation"], ["x"]),
        (["x/Train", "x/DEV", "x/test"], ["x"]),
        (["x", "x/eval", "x/eval_holdout"], ["x"]),
        (["a_train", "a_val", "b_train", "b_val"], ["a", "b"]),
        (["Feb20_04-49-59_pc_train", "Feb20_04-50-00_pc_val"], ["Feb20_04-49-59_pc"]),
        (["20240220-044959/train", "20240220-045000/test"], ["20240220-044959"]),
        (["04-49-59_train", "04-50-30_val"], ["04-49-59_train", "04-50-30"]),
        (["04-49-58_train", "04-49-59_train"], ["04-49-58_train", "04-49-59_train"]),
        (["train/a", "val/a", "train/b", "val/b"], ["a", "b"]),
        (["detect/train", "detect/train2"], ["detect/train", "detect/train2"]),
        (["x/train_log", "x/valid_log", "x/_base_log"], ["x"]),
        (["test", "baseline"], ["baseline", "test"]),
        (["train_big", "train_small", "interval"], ["interval", "train_big", "train_small"]),
        (["job/rank0", "job/rank1"], ["job"]),
        (["job/rank_0/train", "job/rank_0/val", "job/rank_1/train"], ["job"]),
        (["lora_rank4", "lora_rank8"], ["lora_rank4", "lora_rank8"]),
    ],
)
def test_folders_that_belong_together_are_one_experiment(tmp_path, runs, experiments):
    clock = Clock()
    for run in runs:
        Log(tmp_path / run, clock).scalar("loss", 1, 0)
    assert list(analysis_of(tmp_path).experiments) == experiments


@pytest.mark.parametrize(
    ("tags", "meanings"),
    [
        ("loss+v_loss", {("loss", "train"), ("loss", "validation")}),
        ("tr_loss+te_loss", {("loss", "train"), ("loss", "test")}),
        ("loss+v_loss+pi_loss", {("loss", "train"), ("v_loss", "train"), ("pi_loss", "train")}),
        ("loss+v_loss+u_loss", {("loss", "train"), ("v_loss", "train"), ("u_loss", "train")}),
        ("train/:loss+test/:loss_1+test/:accuracy_1", {("loss", "train"), ("loss", "test"), ("accuracy", "test")}),
        ("loss_1+loss_2+acc_5", {("loss_1", "train"), ("loss_2", "train"), ("accuracy_5", "train")}),
        ("train_loss+val_loss+f1", {("loss", "train"), ("loss", "validation"), ("f1", "validation")}),
    ],
)
def test_the_other_tags_show_what_one_means(tmp_path, tags, meanings):
    assert {(one.metric, one.split) for one in tbe.load(write(tmp_path, f"{tags} 0-3")).epochs()} == meanings


def test_a_whole_training_in_a_folder_called_test_keeps_its_own_splits(tmp_path):
    train(tmp_path / "test", [1, 2])
    train(tmp_path / "dev", [1, 2])
    assert list(analysis_of(tmp_path).experiments) == ["dev", "test"]


def test_two_tags_that_would_share_a_name_stay_two_curves(tmp_path):
    log = Log(tmp_path)
    for step in range(3):
        log.scalar("acc", 0.1, step)
        log.scalar("accuracy", 0.2, step)
    assert sorted(analysis_of(tmp_path).experiments["."].by_metric) == ["acc", "accuracy"]
