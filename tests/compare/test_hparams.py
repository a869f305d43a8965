import json

import tensorflow as tf
from tb_ensemble_plugin.compare.hparams import hparams_of
from tensorboard.plugins.hparams import api as hp
from torch.utils.tensorboard import SummaryWriter

from tb_ensemble_plugin.wire.overview import overview
from tests.curves.answers import analysis_of, experiment_in
from tests.events import train


def test_pytorchs_hparams_and_final_results_belong_to_the_run_above_them(tmp_path):
    with SummaryWriter(tmp_path) as writer:
        writer.add_scalar("loss", 1, 0)
        writer.add_hparams({"lr": 0.5, "optimizer": "adam", "nesterov": True}, {"hparam/accuracy": 0.75})
    [experiment] = overview(analysis_of(tmp_path), "logs")["experiments"]
    assert experiment["hparams"] == {"lr": 0.5, "optimizer": "adam", "nesterov": True}
    assert experiment["finals"] == {"hparam/accuracy": 0.75}


def test_hparams_beside_keras_folders_belong_to_their_experiment(tmp_path):
    train(tmp_path / "train", [1, 2])
    with tf.summary.create_file_writer(str(tmp_path)).as_default() as writer:
        hp.hparams({"units": 8})
        writer.flush()
    assert hparams_of(experiment_in(tmp_path)) == ({"units": 8}, [])


def test_the_trainers_arguments_count_but_not_those_that_differ_in_every_run(tmp_path):
    with SummaryWriter(tmp_path) as writer:
        writer.add_text("args", json.dumps({"learning_rate": 0.1, "output_dir": "x", "fsdp": {"xla": False}}))
        writer.add_text("model_config", "{cut off")
    found, [problem] = hparams_of(experiment_in(tmp_path))
    assert found == {"learning_rate": 0.1, "fsdp.xla": False}
    assert "model_config" in problem.message
