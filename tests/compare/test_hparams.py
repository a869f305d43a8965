import argparse
import json
import pathlib

import numpy as np
import pytest
import tensorflow as tf
import torch
import yaml
from tensorboard.plugins.hparams import api as hp
from torch.utils.tensorboard import SummaryWriter

import tb_ensemble_plugin as tbe
from tests.events import Log, log_hparams, train


def hparams_in(logdir):
    board = tbe.load(logdir).compare()
    return board.rows[0].hparams, [one.message for one in board.problems if "hyperparameters" in one.message]


def test_pytorchs_hparams_and_final_results_belong_to_the_run_above_them(tmp_path):
    with SummaryWriter(tmp_path) as writer:
        writer.add_scalar("loss", 1, 0)
        writer.add_hparams({"lr": 0.5, "optimizer": "adam", "nesterov": True}, {"hparam/accuracy": 0.75})
    [experiment] = tbe.load(tmp_path).compare().rows
    assert experiment["hparams"] == {"lr": 0.5, "optimizer": "adam", "nesterov": True}
    assert experiment["final"] == {"hparam/accuracy": 0.75}


def test_hparams_beside_keras_folders_belong_to_their_experiment(tmp_path):
    Log(tmp_path / "train").scalar("epoch_loss", 1, 0)
    with tf.summary.create_file_writer(str(tmp_path)).as_default() as writer:
        hp.hparams({"units": 8})
        writer.flush()
    assert hparams_in(tmp_path) == ({"units": 8}, [])


def test_the_trainers_arguments_count_but_not_those_that_differ_in_every_run(tmp_path):
    with SummaryWriter(tmp_path) as writer:
        writer.add_text("args", json.dumps({"learning_rate": 0.1, "output_dir": "x", "fsdp": {"xla": False}}))
        writer.add_scalar("train/loss", 1, 0)
        writer.add_text("model_config", "{cut off")
    found, [problem] = hparams_in(tmp_path)
    assert found == {"learning_rate": 0.1, "fsdp.xla": False}
    assert "model_config" in problem


def test_successive_calls_are_merged_and_the_latest_value_counts(tmp_path):
    log = train(tmp_path, [2, 1])
    log_hparams(log, lr=0.1, units=8)
    log_hparams(log, batch_size=32, lr=0.2)
    assert hparams_in(tmp_path) == ({"lr": 0.2, "units": 8, "batch_size": 32}, [])


def test_hydras_config_is_found_above_the_logs_and_adds_only_what_is_new(tmp_path):
    log_hparams(train(tmp_path / "job/tensorboard/version_0", [2, 1]), **{"model/lr": 0.001})
    (tmp_path / "job/.hydra").mkdir()
    (tmp_path / "job/.hydra/config.yaml").write_text("model:\n  lr: ${lr}\n  sizes: [8, 4]\ndecay: 1e-3\nname: '007'\n")
    assert hparams_in(tmp_path) == ({"model/lr": 0.001, "model.sizes": "[8, 4]", "decay": 0.001, "name": "007"}, [])


@pytest.mark.parametrize("name", ["hparams.yaml", "args.yaml"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_beside_the_logs_is_read_however_it_was_saved(tmp_path, name, encoding):
    train(tmp_path, [2, 1])
    (tmp_path / name).write_bytes("# Größe\r\nlr0: 0.01\r\ncos_lr: false\r\nfreeze:\r\n".encode(encoding))
    assert hparams_in(tmp_path) == ({"lr0": 0.01, "cos_lr": False, "freeze": None}, [])


def test_python_objects_are_described_and_never_built(tmp_path):
    train(tmp_path, [2, 1])
    settings = {
        "args": argparse.Namespace(betas=(0.9, 0.99)),
        "lr": np.float64(0.25),
        "data": pathlib.PurePosixPath("/data/digits"),
        "optimizer": torch.optim.Adam,
        "activation": torch.nn.LeakyReLU(0.2),
    }
    call = f"made: !!python/object/apply:os.mkdir ['{tmp_path}/made']\n"
    (tmp_path / "hparams.yaml").write_text(yaml.dump(settings) + call)
    found, problems = hparams_in(tmp_path)
    assert found.pop("made").startswith("mkdir(") and not (tmp_path / "made").exists()
    assert problems == []
    assert found == {
        **{"args/betas": "[0.9, 0.99]", "lr": 0.25, "data": "/data/digits", "optimizer": "Adam"},
        **{"activation/class": "LeakyReLU", "activation/negative_slope": 0.2, "activation/inplace": False},
    }


DOUBLING = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("lr: 1\nsizes: [1, 2", "line "),
        ("- 1\n- 2", "no names"),
        ("a: " + "[" * 100_000, "nesting"),
        (DOUBLING, "aliases"),
        ("#" * 1_000_001, "1,000,000 bytes"),
        ("a: \x00\x01" + "b" * 64, "not text"),
    ],
    ids=["cut off", "a list", "deep", "aliases", "large", "binary"],
)
def test_a_bad_file_is_named_with_its_cause_and_the_run_is_still_ranked(tmp_path, text, cause):
    log_hparams(train(tmp_path / "run", [2, 1]), lr=0.5)
    (tmp_path / "run/hparams.yaml").write_text(text)
    found, [problem] = hparams_in(tmp_path)
    assert found == {"lr": 0.5}
    assert "run/hparams.yaml" in problem and cause in problem
