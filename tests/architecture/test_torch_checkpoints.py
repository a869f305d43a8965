"""Checkpoints that PyTorch and safetensors wrote, against the modules that they were saved from."""

import copy
import json
import re

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from safetensors.torch import save_file, save_model
from torch import nn
from torch.utils.tensorboard import SummaryWriter

from tb_ensemble_plugin.architecture.model import walk
from tb_ensemble_plugin.export.ensemble_table import ensemble_table
from tests.architecture.support import DEMO_LOGS, find, names, only
from tests.architecture.torch_models import MODULES, Net, Sparse, mlp, size, trained

pytestmark = pytest.mark.filterwarnings("ignore")


def first_format(saved, path):
    torch.save(saved, path, _use_new_zipfile_serialization=False)


def training_state(model, path):
    state = nn.DataParallel(model).state_dict()
    torch.save({"epoch": 3, "net": state, "ema": copy.deepcopy(state), "optimizer": trained(model)}, path)


SAVERS = {
    "model.pt": lambda model, path: torch.save(model.state_dict(), path),
    "old.pth": lambda model, path: first_format(model.state_dict(), path),
    "newer_pickle.bin": lambda model, path: torch.save(model.state_dict(), path, pickle_protocol=5),
    "whole.pt": torch.save,
    "whole_old.pth": first_format,
    "wrapped.pt": lambda model, path: torch.save({"model": nn.DataParallel(model)}, path),
    "checkpoint.pth.tar": training_state,
    "model.safetensors": lambda model, path: save_model(model, str(path)),
}


@pytest.mark.parametrize("name", SAVERS)
@settings(max_examples=20, derandomize=True, deadline=None, database=None)
@given(body=MODULES, is_tied=st.booleans())
def test_the_total_is_that_of_the_modules_parameters(name, body, is_tied, tmp_path_factory):
    model = Net(None, table=nn.Embedding(7, 3), body=body, out=nn.Linear(3, 7))
    if is_tied:
        model.out.weight = model.table.weight
    if name.startswith(("whole", "wrapped")) and "Parametrized" in repr(model):  # PyTorch cannot pickle these.
        return
    folder = tmp_path_factory.mktemp("run")
    SAVERS[name](model, folder / name)
    ensemble = only(folder)
    assert (ensemble.source, ensemble.params, ensemble.at_least) == ("checkpoint", size(model), False)
    assert ensemble.bytes == 4 * size(model)
    assert "module" not in names(walk(ensemble.all_layers()))


@pytest.fixture
def saved(tmp_path):
    def save(thing, name="model.pt"):
        torch.save(thing, tmp_path / name)
        return only(tmp_path)

    return save


def classifier(width=4):
    return nn.Sequential(nn.Linear(6, width), nn.ReLU(), nn.Linear(width, 2))


def listed(name, build):
    return Net(None, **{name: nn.ModuleList(build() for _ in range(3))})


@pytest.mark.parametrize(
    ("model", "members"),
    [
        (listed("models", lambda: mlp(4)), ["models.0", "models.1", "models.2"]),
        (listed("any_name", classifier), ["any_name.0", "any_name.1", "any_name.2"]),
        (Net(None, model=listed("experts", lambda: nn.Linear(6, 6))), [f"model.experts.{n}" for n in range(3)]),
        (nn.ModuleList([classifier(), classifier(5)]), ["0", "1"]),
        (Net(None, nets=nn.ModuleDict({"a": mlp(2), "b": mlp(3)})), ["nets.a", "nets.b"]),
        (Net(None, model1=mlp(2), model2=mlp(3), head=nn.Linear(12, 1)), ["model1", "model2"]),
        (listed("layers", classifier), ["model"]),
        (listed("any_name", lambda: mlp(4)), ["model"]),
        (listed("tower", lambda: nn.TransformerEncoderLayer(6, 2, 8)), ["model"]),
        (Net(None, nets=nn.Sequential(nn.Linear(6, 4), nn.Linear(4, 2))), ["model"]),
        (Net(None, encoder=classifier(), decoder=classifier()), ["model"]),
        (nn.Sequential(mlp(3), mlp(3)), ["model"]),
    ],
)
def test_the_items_of_a_list_at_the_top_are_members_and_a_stack_is_not(model, members, saved):
    ensemble = saved(model.state_dict())
    assert (names(ensemble.members), ensemble.params) == (members, size(model))


def test_a_list_of_state_dicts_is_an_ensemble_and_two_networks_are_one_model(saved):
    assert len(saved([mlp(3).state_dict(), mlp(3).state_dict()]).members) == 2
    assert len(saved({"models": [mlp(3).state_dict(), mlp(3).state_dict()]}).members) == 2
    (member,) = saved({"generator_state_dict": mlp(3).state_dict(), "critic": mlp(4).state_dict()}).members
    assert (names(member.layers), member.params) == (["generator", "critic"], size(mlp(3)) + size(mlp(4)))


def test_an_averaged_copy_is_left_out_unless_it_is_all_there_is(saved):
    model = mlp(3)
    assert saved(Net(None, model=model, model_ema=copy.deepcopy(model)).state_dict()).params == size(model)
    assert saved({"model": mlp(3), "classifier": nn.Linear(3, 6), "state_dict": model.state_dict()}).params == size(
        model
    )
    assert saved({"model": None, "ema": model}).params == size(model)
    assert saved(torch.optim.swa_utils.AveragedModel(model).state_dict()).params == size(model)


def test_an_unknown_buffer_is_named_in_a_note_unless_the_optimizer_settles_it(saved):
    model = Net(None, body=mlp(3), basis=nn.Buffer(torch.ones(5, 5)), temperature=nn.Parameter(torch.ones(())))
    assert "temperature, basis (26 numbers)" in saved(model.state_dict()).notes[0]
    ensemble = saved({"state_dict": model.state_dict(), "optimizer_states": [trained(model)]})
    assert (ensemble.params, ensemble.trainable_params, len(ensemble.notes)) == (size(model), size(model), 1)


def test_a_whole_module_gives_types_and_what_is_frozen(saved):
    model = mlp(3)
    model[0].requires_grad_(False)
    ensemble = saved(model)
    layers = [(layer.type, layer.units, layer.frozen) for layer in ensemble.members[0].layers]
    assert layers == [("Linear", 3, True), ("ReLU", None, False), ("Linear", 6, False)]
    assert (ensemble.trainable_params, ensemble.frozen_params) == (size(model[2]), size(model[0]))
    assert saved(model.state_dict()).trainable_params is None


def test_a_scripted_module_is_read_without_its_buffers(tmp_path):
    model = nn.Sequential(mlp(3), nn.BatchNorm1d(6))
    torch.jit.script(model).save(tmp_path / "scripted.pt")
    assert only(tmp_path).params == size(model)


def test_files_that_hold_no_model_are_passed_over_in_silence(tmp_path):
    torch.save(trained(mlp(3)), tmp_path / "adam.pt")
    torch.save({"cpu": torch.get_rng_state()}, tmp_path / "rng_state.pth")
    torch.save({"x": torch.ones(4, 2), "sample_weight": torch.ones(4)}, tmp_path / "rows.pt")
    torch.save(torch.utils.data.TensorDataset(torch.ones(4, 2)), tmp_path / "digits.pt")
    save_file({"cat.jpg": torch.ones(4)}, tmp_path / "vectors.safetensors")
    (tmp_path / "tokens.bin").write_bytes(bytes(range(256)))
    (tmp_path / "site.pth").write_text("import site")
    assert find(tmp_path) == ([], [])


def pretrained(folder, tensors, name="model", shards=1, **config):
    folder.mkdir()
    for shard in range(shards):
        own = {key: tensor.clone() for key, tensor in list(tensors.items())[shard::shards]}
        save_file(own, folder / f"{name}{f'-{shard + 1:05}-of-{shards:05}' * (shards > 1)}.safetensors")
    (folder / f"{name.removesuffix('model')}config.json").write_text(json.dumps(config))


def test_shards_are_one_model_which_its_config_names_and_ties(tmp_path):
    model = Net(None, embed_tokens=nn.Embedding(9, 6), body=mlp(3), lm_head=nn.Linear(6, 9, bias=False)).bfloat16()
    model.lm_head.weight = model.embed_tokens.weight
    config = {"model_type": "tiny", "architectures": ["TinyLM"], "tie_word_embeddings": True}
    pretrained(tmp_path / "tiny", model.state_dict(), shards=3, **config)
    ensemble = only(tmp_path)
    assert (names(ensemble.members), ensemble.params, ensemble.bytes) == (["TinyLM"], size(model), 2 * size(model))
    assert names(ensemble.members[0].layers) == ["embed_tokens", "body", "lm_head"]
    assert only(tmp_path / "tiny/model-00002-of-00003.safetensors").at_least


def test_an_adapter_is_a_lower_bound_alone_and_whole_beside_its_model(tmp_path):
    lora = {f"base_model.model.0.lora_{half}.weight": torch.ones(2, 6) for half in "AB"}
    pretrained(tmp_path / "lora", lora, "adapter_model", peft_type="LORA", base_model_name_or_path="./out/base")
    alone = only(tmp_path)
    assert (alone.params, alone.at_least, alone.trainable_params, alone.frozen_params) == (24, True, 24, None)
    pretrained(tmp_path / "base", mlp(6).state_dict(), model_type="tiny")
    (_, whole), _ = find(tmp_path)
    assert (whole.at_least, whole.trainable_params, whole.frozen_params) == (False, 24, size(mlp(6)))
    assert names(whole.members[0].layers[0].layers) == ["weight", "bias", "lora_A", "lora_B"]


def traced(folder, model, example):
    with SummaryWriter(folder) as writer:
        writer.add_graph(model.eval(), example)


@pytest.mark.parametrize("wrapped", [False, True])
def test_a_checkpoint_settles_what_a_trace_leaves_open(wrapped, tmp_path):
    def compute(net, x):
        tokens = torch.cat([net.token, net.table(x)], 1) + net.pe
        return net.conv(tokens)

    parts = {"token": nn.Parameter(torch.ones(1, 1, 9)), "pe": nn.Buffer(torch.ones(9)), "unused": nn.Linear(2, 2)}
    model = Net(compute, table=nn.Embedding(10, 9), conv=nn.Conv1d(4, 2, 3, stride=2), **parts)
    traced(tmp_path, model, torch.zeros(1, 3, dtype=torch.long))
    assert only(tmp_path).params is None
    torch.save((Net(None, model=model) if wrapped else model).state_dict(), tmp_path / "model.pt")
    ensemble = only(tmp_path)
    assert (ensemble.source, ensemble.params, ensemble.at_least) == ("pytorch", size(model), False)
    layers = {layer.name: layer for layer in ensemble.members[0].layers}
    assert list(layers) == ["table", "cat", "add", "conv", "unused"]
    assert (layers["conv"].output_shape, layers["conv"].weights[0].shape) == ((1, 2, 4), (2, 4, 3))
    assert not layers["unused"].wired


@pytest.mark.parametrize("chosen", [[0], [0, 1], [1, 3]])
def test_experts_that_the_trace_skipped_make_a_lower_bound_until_a_checkpoint_gives_them(chosen, tmp_path):
    model = Sparse(chosen)
    traced(tmp_path, model, torch.ones(1, 6))
    assert only(tmp_path).at_least
    torch.save(model.state_dict(), tmp_path / "model.pt")
    ensemble = only(tmp_path)
    assert (ensemble.params, ensemble.at_least) == (size(model), False)
    assert names(ensemble.members) == [f"experts.{number}" for number in range(4)]


def test_the_checkpoint_of_another_model_is_not_merged(tmp_path):
    traced(tmp_path, mlp(3), torch.ones(1, 6))
    torch.save(mlp(4).state_dict(), tmp_path / "model.pt")
    ensemble = only(tmp_path)
    assert ensemble.params == size(mlp(3))
    assert "model.pt holds other weights" in ensemble.notes[-1]


def test_the_manuals_example_prints_what_the_manual_shows(tmp_path, monkeypatch):
    manual = (DEMO_LOGS.parent / "docs/models.md").read_text(encoding="utf-8")
    code, shown = re.search(r"```python\n(.*?)```.*?summary logs\n(.*?)```", manual, re.S).groups()
    (tmp_path / "logs/run").mkdir(parents=True)
    monkeypatch.chdir(tmp_path)
    exec(code, {"torch": torch, "nn": nn})
    assert ensemble_table(only("logs")).startswith(shown)
