"""Optimizers that were never logged as phases."""

import json

import pytest
import torch

import tb_ensemble_plugin as tbe
from tb_ensemble_plugin.wire.overview import overview
from tb_ensemble_plugin.wire.types.overview import Status
from tests.writer.support import analysis_of


def stated(logdir, config=None):
    with tbe.Writer(logdir) as writer:
        writer.add_scalar("loss", 1, 0)
    if config:
        (logdir / "config.json").write_text(json.dumps(config))
    return [phase for run in tbe.load(logdir).optimizers() for phase in run.phases]


def is_offered(logdir):
    return overview(analysis_of(logdir), "", Status(version=0, loading=None)).states_an_optimizer


@pytest.mark.parametrize(
    ("config", "found"),
    [
        ({"optim": "adamw_torch", "adam_beta1": 0.8, "optim_args": None}, {"adamw_torch": {"adam_beta1": 0.8}}),
        ({"optim": "sgd", "adam_beta1": 0.9, "learning_rate": 0.1}, {"sgd": {"learning_rate": 0.1}}),
        ({"optimizer": {"_target_": "torch.optim.Adam", "eps": 0.5}, "width": 3}, {"Adam": {"eps": 0.5}}),
        ({"train": {"opt": "sgd", "lr": 0.1}, "probe": {"lr": 9}}, {"sgd": {"lr": 0.1}}),
        ({"optimizer_class": "<class 'torch.optim.adam.Adam'>"}, {"Adam": {}}),
        ({"optimizer": "L-BFGS"}, {"L-BFGS": {}}),
        (
            {"optim_g": {"type": "Adam", "lr": 1}, "optim_d": {"type": "SGD"}, "lr": 2},
            {"Adam": {"lr": 1}, "SGD": {}},
        ),
        ({"optimizer": "auto", "lr0": 0.01}, {}),
        ({"opt": "O1", "optimizer": "configs/adam.yaml", "hp_optimizer": "tpe", "lr": 0.1}, {}),
    ],
)
def test_settings_give_the_optimizers_that_they_name(tmp_path, config, found):
    phases = stated(tmp_path, config)
    assert {phase.optimizer: phase.options for phase in phases} == found
    assert all(phase.source.endswith("in the hyperparameters") and phase.stop is None for phase in phases)
    assert is_offered(tmp_path) == bool(found)


@pytest.fixture
def trained():
    model = torch.nn.Linear(2, 2)
    return model, torch.optim.AdamW([{"params": [model.weight]}, {"params": [model.bias], "weight_decay": 0}], lr=0.5)


@pytest.mark.parametrize("is_whole", [False, True])
def test_a_checkpoint_gives_its_groups_and_a_name_only_if_it_holds_one(tmp_path, trained, is_whole):
    model, optimizer = trained
    saved = [optimizer if is_whole else optimizer.state_dict()]
    torch.save({"state_dict": model.state_dict(), "optimizer_states": saved}, tmp_path / "last.ckpt")
    [phase] = stated(tmp_path)
    assert phase.optimizer == ("AdamW" if is_whole else "Unnamed optimizer")
    assert [phase.options[name] for name in ("lr", "betas", "weight_decay")] == [0.5, "(0.9, 0.999)", "0.01 | 0"]
    assert "From optimizer_states.0.param_groups in last.ckpt." in str(tbe.load(tmp_path).optimizers())
    assert is_offered(tmp_path)


def test_an_optimizer_is_found_beside_weights_that_have_no_logs(tmp_path, trained):
    for name, part in zip(("model.pt", "optimizer.pt"), trained, strict=True):
        torch.save(part.state_dict(), tmp_path / name)
    assert tbe.load(tmp_path).optimizers()[0].phases[0].source == "param_groups in optimizer.pt"


def test_a_logged_phase_speaks_for_its_run(tmp_path):
    with tbe.Writer(tmp_path) as writer:
        writer.add_optimizer("Lion")
    assert [(one.optimizer, one.source) for one in stated(tmp_path, {"optimizer": "adam"})] == [("Lion", None)]
