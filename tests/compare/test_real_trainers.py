"""Our best score and checkpoint are those that the framework itself reports."""

import math
from pathlib import Path

import numpy as np
import pytest
import torch

import tb_ensemble_plugin as tbe

# The loss is best after the second epoch, and the other score after the fourth.
LOSSES, SCORES = [0.9, 0.3, 0.5, 0.6, 0.7], [0.1, 0.4, 0.5, 0.8, 0.6]


class Scripted(torch.nn.Module):
    def __init__(self, nan_from=math.inf):
        super().__init__()
        self.layer, self.seen, self.nan_from = torch.nn.Linear(1, 1), 0, nan_from

    def forward(self, x, labels):
        self.seen += self.training
        value = (
            (math.nan if self.seen > self.nan_from else 2 / self.seen) if self.training else LOSSES[self.seen // 8 - 1]
        )
        return {"loss": value * (1 + (self.layer.bias - self.layer.bias.detach()).sum()), "logits": x}


def trained(folder, model, **options):
    import transformers

    examples = [{"x": torch.zeros(1), "labels": torch.zeros(())}] * 8
    options = {"logging_steps": 2, "num_train_epochs": 5, "per_device_train_batch_size": 1, **options}
    arguments = transformers.TrainingArguments(str(folder), use_cpu=True, disable_tqdm=True, **options)
    scores = lambda _: {"agreement": SCORES[model.seen // 8 - 1]}  # noqa: E731
    trainer = transformers.Trainer(
        model, arguments, train_dataset=examples, eval_dataset=examples, compute_metrics=scores
    )
    trainer.train()
    return trainer.state


@pytest.mark.parametrize("report_to", ["tensorboard", "none"])
def test_the_trainer(tmp_path, report_to):
    options = {"eval_strategy": "epoch", "save_strategy": "epoch", "metric_for_best_model": "agreement"}
    state = trained(tmp_path, Scripted(), report_to=report_to, **options)
    board = tbe.load(tmp_path).compare()
    [row] = board.rows
    assert (board.metric, board.goal, board.goal_is_guess) == ("agreement", "max", False)
    assert (row.best, tmp_path / row.checkpoint) == (
        pytest.approx(state.best_metric),
        Path(state.best_model_checkpoint),
    )
    assert (row.status, row.planned_epochs, row.planned_steps) == ("finished", 5, state.max_steps)


def test_a_trainer_whose_loss_became_nan(tmp_path):
    for name, nan_from in (("sound", math.inf), ("blown", 12)):
        trained(tmp_path / name, Scripted(nan_from), report_to="tensorboard", save_strategy="no")
    rows = tbe.load(tmp_path).compare().rows
    assert [(row.experiment.split("/")[0], row.status) for row in rows] == [
        ("sound", "finished"),
        ("blown", "diverged"),
    ]


@pytest.mark.parametrize(("logger", "filename"), [("TensorBoardLogger", None), ("CSVLogger", "top")])
def test_lightning(tmp_path, logger, filename):
    import lightning

    class Module(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.layer = torch.nn.Linear(1, 1)

        def training_step(self, batch):
            self.log("train_loss", loss := self.layer(batch).square().mean())
            return loss

        def validation_step(self, batch):
            self.log_dict({"val_loss": LOSSES[self.current_epoch], "val_agreement": SCORES[self.current_epoch]})

        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), 0.01)

    saver = lightning.pytorch.callbacks.ModelCheckpoint(
        monitor="val_agreement", mode="max", filename=filename, save_last=True
    )
    options = {"max_epochs": 5, "log_every_n_steps": 2, "enable_progress_bar": False, "enable_model_summary": False}
    data = torch.utils.data.DataLoader(torch.ones(8, 1))
    lightning.Trainer(logger=getattr(lightning.pytorch.loggers, logger)(tmp_path), callbacks=[saver], **options).fit(
        Module(), data, data
    )
    logs = tbe.load(tmp_path)
    [row] = logs.compare().rows
    assert row.best == pytest.approx(float(saver.best_model_score))
    assert tmp_path / row.checkpoint == Path(saver.best_model_path)
    assert logs.compare("loss").rows[0].checkpoint is None


def test_keras(tmp_path):
    import keras

    keras.utils.set_random_seed(0)
    x, y = np.random.default_rng(0).normal(size=(2, 48, 3))
    model = keras.Sequential([keras.Input((3,)), keras.layers.Dense(32, "relu"), keras.layers.Dense(3)])
    model.compile(keras.optimizers.Adam(0.05), "mse")
    savers = [keras.callbacks.ModelCheckpoint(str(tmp_path / "epoch_{epoch:02d}.keras"), save_best_only=True)]
    model.fit(
        x, y, epochs=6, validation_split=0.5, verbose=0, callbacks=[*savers, keras.callbacks.TensorBoard(tmp_path)]
    )
    [row] = tbe.load(tmp_path).compare().rows
    assert (row.best, tmp_path / row.checkpoint) == (pytest.approx(savers[0].best), max(tmp_path.glob("*.keras")))


def test_stable_baselines(tmp_path):
    from stable_baselines3 import A2C
    from stable_baselines3.common.callbacks import EvalCallback
    from stable_baselines3.common.env_util import make_vec_env

    evaluation = EvalCallback(
        make_vec_env("CartPole-v1", seed=0),
        eval_freq=100,
        n_eval_episodes=2,
        best_model_save_path=str(tmp_path),
        verbose=0,
    )
    A2C("MlpPolicy", "CartPole-v1", seed=0, tensorboard_log=str(tmp_path)).learn(500, evaluation, log_interval=10)
    [row] = tbe.load(tmp_path).compare().rows
    assert (row.best, row.checkpoint) == (pytest.approx(evaluation.best_mean_reward), "best_model.zip")
