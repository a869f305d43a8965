"""Which run a checkpoint belongs to, what its name says, and how little of it is read."""

import os

import fsspec
import pytest
import torch
from safetensors.torch import save_file

from tb_ensemble_plugin.architecture.checkpoints.runs import checkpoints_by_run
from tb_ensemble_plugin.architecture.find import find_models
from tb_ensemble_plugin.architecture.sources import is_watched
from tb_ensemble_plugin.cache import Cache
from tb_ensemble_plugin.logs.local import LocalStore
from tb_ensemble_plugin.logs.reader import Reader
from tests.architecture.support import find, names, only, write_events
from tests.architecture.torch_models import mlp, size
from tests.events import scalar_event

START = 1.7e9


def lay_out(root, runs, files):
    """Each run lasts 100 seconds, and starts 1,000 after the one before."""
    for number, run in enumerate(runs):
        write_events(root / run, *(scalar_event("loss", 1, n, START + 1000 * number + n) for n in (0, 100)))
    for name in files:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        torch.save(mlp(3).state_dict(), root / name)


def placed(root):
    return checkpoints_by_run(Reader(root, watch=is_watched).refresh(), Cache())


@pytest.mark.parametrize(
    ("runs", "file", "owner"),
    [
        (["logs/version_0", "logs/version_1"], "logs/version_0/checkpoints/last.ckpt", "logs/version_0"),
        (["out/runs/Dec25_12-20-48_a", "b"], "out/checkpoint-90/pytorch_model.bin", "out/runs/Dec25_12-20-48_a"),
        (["a/train", "a/validation", "b/train"], "a/checkpoints/best.pt", "a/train"),
        (["runs/wide", "runs/deep"], "checkpoints/wide/epoch_3.pt", "runs/wide"),
        (["runs/wide", "runs/wide_2"], "models/wide_2_best.pt", "runs/wide_2"),
        (["a/tensorboard", "b/tensorboard"], "b/saved_models/net.pth", "b/tensorboard"),
        (["a/train", "a/validation"], "a/exported/net.pth", "a/train"),
        (["a/log_train", "a/log_val"], "a/model.pt", "a/log_train"),
        (["runs/wide", "runs/wide/loss_val"], "model.pt", "runs/wide"),
        (["a"], "a/exported/net.pth", "a"),
        (["cv/fold0", "cv/fold1"], "cv/fold1/best.pt", "cv/fold1"),
        (["runs/wide", "runs/deep"], "model.pt", "."),
        (["runs/wide"], "pretrained/resnet.pt", "pretrained"),
    ],
)
def test_a_checkpoint_belongs_to_its_run_or_else_to_its_folder(runs, file, owner, tmp_path):
    lay_out(tmp_path, runs, [file])
    assert only(tmp_path).run == owner


def test_runs_that_share_a_folder_of_checkpoints_get_those_written_in_their_time(tmp_path):
    lay_out(tmp_path, ["lightning_logs/version_0", "lightning_logs/version_1"], ["ckpt/a.ckpt", "ckpt/b.ckpt"])
    for name, moment in (("a", START + 1050), ("b", START + 103)):
        os.utime(tmp_path / f"ckpt/{name}.ckpt", (moment, moment))
    paths = {run[-1]: [one.path for one in own] for run, own in placed(tmp_path).items()}
    assert paths == {"0": ["ckpt/b.ckpt"], "1": ["ckpt/a.ckpt"]}


def test_a_folder_of_any_name_belongs_to_the_run_that_was_under_way(tmp_path):
    lay_out(tmp_path, ["logs/a", "logs/b"], ["kept/epoch_3.pt"])
    os.utime(tmp_path / "kept/epoch_3.pt", (START + 50, START + 50))
    assert only(tmp_path).run == "logs/a"


def test_weights_from_before_a_run_are_not_its_model(tmp_path):
    lay_out(tmp_path, ["runs/wide"], ["weights/resnet.pt"])
    os.utime(tmp_path / "weights/resnet.pt", (START - 86_400, START - 86_400))
    assert only(tmp_path).run == "weights"


@pytest.mark.parametrize(
    ("file", "facts"),
    [
        ("epoch=3-step=400.ckpt", {"epoch": 3, "step": 400}),
        ("epoch_07_val_loss_0.35.pt", {"epoch": 7}),
        ("ppo_5000_steps.pth", {"step": 5000}),
        ("checkpoint-500/pytorch_model.bin", {"step": 500, "path": "run/checkpoint-500"}),
        ("weights.07-0.35.pt", {"number": 7}),
        ("resnet18_fold2_best.pth.tar", {"mark": "best", "member": "fold2"}),
    ],
)
def test_a_checkpoints_name_tells_when_it_was_saved(file, facts, tmp_path):
    lay_out(tmp_path, ["run"], [f"run/{file}"])
    (checkpoint,) = placed(tmp_path)["run"]
    expected = {**dict.fromkeys(("step", "epoch", "number", "mark", "member")), "path": f"run/{file}", **facts}
    assert {key: getattr(checkpoint, key) for key in expected} == expected


@pytest.mark.parametrize(
    ("files", "members", "models"),
    [
        (["fold10_best.pt", "fold10_last.pt", "fold2_best.pt"], ["fold2", "fold10"], 2),
        (["seed_1/checkpoints/model.pt", "seed_2/checkpoints/model.pt"], ["seed_1", "seed_2"], 2),
        (["snapshot1.pt", "snapshot2.pt"], ["snapshot1", "snapshot2"], 2),
        (
            [f"{a}_fold{n}.pt" for a in ("cnn", "vit") for n in "01"],
            ["cnn fold0", "cnn fold1", "vit fold0", "vit fold1"],
            4,
        ),
        (["snapshot_5000.pt", "snapshot_10000.pt"], ["model"], 1),
        (["model_1.pt", "model_2.pt", "best.pt", "model_ema.pt"], ["model"], 1),
        (["seed1_epoch1.pt", "seed1_epoch2.pt"], ["model"], 1),
        (["netG_epoch_1.pth", "netG_epoch_2.pth", "netD_epoch_2.pth"], ["model"], 2),
    ],
)
def test_files_of_folds_seeds_and_snapshots_are_members_and_those_of_epochs_are_not(files, members, models, tmp_path):
    lay_out(tmp_path, [], files)
    ensemble = only(tmp_path)
    assert (names(ensemble.members), ensemble.params) == (members, models * size(mlp(3)))


def test_of_several_models_in_one_folder_a_note_says_which_is_shown(tmp_path):
    lay_out(tmp_path, [], ["resnet18.pt", "resnet50.pt"])
    assert only(tmp_path).notes[0].startswith("This is resnet50.pt. The run also has resnet18.pt")


def test_a_run_with_many_checkpoints_opens_the_header_of_one_and_only_once(tmp_path, monkeypatch):
    lay_out(tmp_path, ["."], [])
    torch.save(mlp(100_000).state_dict(), tmp_path / "epoch_0.pt")
    for epoch in range(1, 500):
        os.link(tmp_path / "epoch_0.pt", tmp_path / f"epoch_{epoch}.pt")
    reader, cache, reads = Reader(tmp_path, watch=is_watched), Cache(), []
    read_into = LocalStore.read_into
    snapshot = reader.refresh()
    monkeypatch.setattr(LocalStore, "read_into", lambda *call: reads.append(call) or read_into(*call))
    assert find_models(snapshot, cache).ensemble(".").params == size(mlp(100_000))
    assert {os.path.basename(call[1]) for call in reads} == {"epoch_499.pt"}
    assert sum(len(call[3]) for call in reads) < 300_000
    write_events(tmp_path, scalar_event("loss", 1, 101))
    snapshot = reader.refresh()
    reads.clear()
    cache.sweep()
    assert find_models(snapshot, cache).ensemble(".")
    assert reads == []


def test_a_remote_store_gives_the_same_model(tmp_path):
    lay_out(tmp_path, ["run"], ["run/checkpoints/last.ckpt"])
    store = fsspec.filesystem("memory")
    store.put(str(tmp_path), "/checkpoints", recursive=True)
    try:
        assert only("memory://checkpoints") == only(tmp_path)
    finally:
        store.rm("/checkpoints", recursive=True)


@pytest.mark.parametrize("kept", [0, 0.01, 0.5, 0.99])
@pytest.mark.parametrize("suffix", ["pt", "safetensors"])
def test_a_half_written_checkpoint_is_awaited_and_reported_once_it_is_abandoned(suffix, kept, tmp_path):
    first, second = (tmp_path / f"epoch_{epoch}.{suffix}" for epoch in (1, 2))
    (torch.save if suffix == "pt" else save_file)(mlp(3).state_dict(), first)
    second.write_bytes(first.read_bytes()[: int(kept * first.stat().st_size)])
    assert only(tmp_path).params == size(mlp(3))
    os.utime(first, (1, 1))
    os.utime(second, (2, 2))
    (ensemble,), (problem,) = find(tmp_path)
    assert (ensemble.params, problem.path) == (size(mlp(3)), second.name)


def test_a_model_is_not_shown_until_it_has_all_its_shards(tmp_path):
    save_file(mlp(3).state_dict(), tmp_path / "model-00001-of-00002.safetensors")
    assert find(tmp_path) == ([], [])
    os.utime(tmp_path / "model-00001-of-00002.safetensors", (1, 1))
    assert "only 1 of its 2 shards" in find(tmp_path)[1][0].message


def test_the_files_of_a_data_set_are_not_even_listed(tmp_path):
    lay_out(tmp_path, [], ["images/model.pt"])
    for number in range(200):
        (tmp_path / f"images/{number:06}.pt").touch()
    assert list(Reader(tmp_path, watch=is_watched).refresh().folders["images"].files) == ["model.pt"]


def test_one_ranks_piece_of_a_model_is_a_lower_bound(tmp_path):
    lay_out(tmp_path, [], ["consolidated.00.pth", "consolidated.01.pth"])
    assert only(tmp_path).at_least
