"""Which of a run's files are its model and its members, and what becomes of the others."""

import fractions
import os
import pickle
import shutil
import struct
import subprocess
import sys
import tarfile

import pytest
import tensorflow as tf
import torch
from torch import nn
from torch.utils.tensorboard import SummaryWriter

import tb_ensemble_plugin as tbe
from tests.architecture.support import FIXTURES, find, names, only, unpack, write_events
from tests.architecture.torch_models import Net, mlp, size
from tests.events import scalar_event

pytestmark = pytest.mark.filterwarnings("ignore")


def save(model, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    torch.save(model.state_dict(), path)


def mean_of(members):
    return Net(lambda net, x: torch.stack([one(x) for one in net.models]).mean(0), models=nn.ModuleList(members))


@pytest.mark.parametrize("traced", [None, "first", "all"])
@pytest.mark.parametrize("pattern", ["member_{}.pt", "model_{}.pt", "net{}.pth", "model_{}/epoch_9.pt"])
def test_numbered_files_of_different_shapes_are_members_and_count_once(pattern, traced, tmp_path):
    members = [mlp(width) for width in (2, 3, 4)]
    with SummaryWriter(tmp_path) as writer:
        if traced:
            writer.add_graph(members[0] if traced == "first" else mean_of(members), torch.ones(1, 6))
    for number, member in enumerate(members):
        save(member, tmp_path / pattern.format(number))
    ensemble = only(tmp_path)
    assert [member.params for member in ensemble.members] == list(map(size, members))
    assert (ensemble.params, ensemble.bytes) == (size(mean_of(members)), 4 * size(mean_of(members)))
    assert (ensemble.combiner, ensemble.other_files) == ("mean" if traced == "all" else None, ())


def test_numbered_files_of_one_shape_are_one_model_unless_the_graph_has_room_for_all(tmp_path):
    members = [mlp(3), mlp(3)]
    for number, member in enumerate(members):
        save(member, tmp_path / f"model_{number}.pt")
    assert only(tmp_path).params == size(members[0])
    assert "model_0.pt have the same shapes" in only(tmp_path).notes[0]
    with SummaryWriter(tmp_path) as writer:
        writer.add_graph(mean_of(members), torch.ones(1, 6))
    assert (only(tmp_path).bytes, only(tmp_path).other_files) == (8 * size(members[0]), ())


def test_a_file_that_holds_the_members_and_a_head_is_the_model(tmp_path):
    members = [mlp(2), mlp(3)]
    stack = Net(None, models=nn.ModuleList(members), head=nn.Linear(12, 6))
    save(stack, tmp_path / "stacked.pt")
    for number, member in enumerate(members):
        save(member, tmp_path / f"member_{number}.pt")
    assert (only(tmp_path).params, names(only(tmp_path).members)) == (size(stack), ["models.0", "models.1"])


def test_files_that_are_not_shown_are_listed_and_can_be_asked_for(tmp_path):
    for width, site in enumerate(("East", "North", "South"), 1):
        save(mlp(width), tmp_path / f"models/{site}.ckpt")
    logdir = tbe.load(tmp_path)
    [shown] = logdir.ensembles()
    assert (shown.params, shown.other_files) == (size(mlp(3)), ["models/East.ckpt", "models/North.ckpt"])
    assert [one.params for one in logdir.ensembles("models/North.ckpt")] == [size(mlp(2))]


@pytest.mark.parametrize(
    ("files", "days_later", "owner"),
    [
        (["Pendulum.pth"], 300, "model"),
        (["Pendulum.pth"], 0, "runs/pong"),
        (["pong_v2.pth"], 300, "runs/pong"),
        (["Pendulum.pth"], None, "runs/pong"),
        (["Pendulum.pth", "Maze.pth"], None, "model"),
    ],
)
def test_another_tasks_checkpoint_is_not_the_runs(files, days_later, owner, tmp_path):
    """With no time of its own, it is as if the whole folder had just been copied."""
    write_events(tmp_path / "runs/pong", *(scalar_event("loss", 1, step, 1.5e9 + step) for step in (0, 100)))
    for name in files:
        save(mlp(3), tmp_path / "model" / name)
        if days_later is not None:
            os.utime(tmp_path / "model" / name, (1.5e9 + 50 + 86_400 * days_later,) * 2)
    assert only(tmp_path).run == owner


@pytest.mark.parametrize("name", ["model.t", "mnist.t7", "checkpoint", "best_model.dat", "epoch_3.params"])
def test_a_file_of_an_unusual_name_is_known_by_its_first_bytes(name, tmp_path):
    save(mlp(3), tmp_path / name)
    (tmp_path / "model.notes").write_text("The best so far.")
    (tmp_path / "label_map.pbtxt").write_text("item {\n id: 1\n}")
    (tmp_path / "model.lockfile").touch()
    assert only(tmp_path).params == size(mlp(3))


def test_stable_baselines_policy_is_read_from_its_archive(tmp_path):
    truth = unpack("agents", tmp_path)
    shutil.make_archive(tmp_path / "ppo/sources", "zip", FIXTURES.parents[1] / "export/tables")
    assert {one.run: (one.params, one.at_least) for one in find(tmp_path)[0]} == {
        name: (params, False) for name, params in truth.items()
    }


def test_a_tensorflow_checkpoint_is_read_without_a_graph_or_the_optimizers_state(tmp_path):
    import keras

    model = keras.Sequential([keras.Input((8,)), keras.layers.Dense(3), keras.layers.BatchNormalization()])
    model.compile("adam", "mse")
    model.optimizer.build(model.trainable_variables)
    state = tf.train.Checkpoint(model=model, optimizer=model.optimizer, step=tf.Variable(0), best_loss=tf.Variable(1.0))
    manager = tf.train.CheckpointManager(state, tmp_path, max_to_keep=2)
    manager.save(), manager.save()
    ensemble = only(tmp_path)
    assert (ensemble.params, ensemble.at_least, len(ensemble.notes)) == (model.count_params(), False, 1)


def test_a_graph_is_read_whatever_it_is_called(tmp_path):
    unpack("tf1_graphs", tmp_path / "all")
    (tmp_path / "run").mkdir()
    shutil.copy(tmp_path / "all/bare.pb", tmp_path / "run/raw_graph_def.pb")
    assert only(tmp_path / "run").params == only(tmp_path / "all/bare.pb").params


def test_a_damaged_hdf5_file_cannot_claim_gigabytes(tmp_path):
    with tarfile.open(FIXTURES / "checkpoints.tar.xz") as tar:
        sound = tar.extractfile("model.h5").read()
    # A string of any length is stored as that length, and then the address of its heap.
    heap = struct.pack("<Q", sound.index(b"GCOL"))
    place = sound.index(heap, sound.index(b"model_config")) - 4
    for name, data in {"bad": sound[:place] + struct.pack("<I", 2**31) + sound[place + 4 :], "good": sound}.items():
        (tmp_path / name).mkdir()
        (tmp_path / name / "model.h5").write_bytes(data)
    code = (
        "import sys, tb_ensemble_plugin as tbe; found = tbe.load(sys.argv[1]).ensembles();"
        "print(found[0].run, found.problems[0].path, open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    )
    shown, named, kilobytes = subprocess.check_output([sys.executable, "-c", code, tmp_path], text=True).split()
    assert (shown, named) == ("good", "bad/model.h5")
    assert int(kilobytes) < 400_000


def test_a_file_beside_what_the_writer_logged_is_listed_too(tmp_path):
    with tbe.Writer(tmp_path) as writer:
        writer.add_ensemble(mlp(3))
    save(mlp(4), tmp_path / "distilled.pt")
    assert [one.params for one in tbe.load(tmp_path).ensembles([".", "distilled.pt"])] == [size(mlp(3)), size(mlp(4))]


def test_a_pickled_module_is_read_and_an_object_of_an_unknown_library_is_named(tmp_path):
    model = nn.Sequential(mlp(3), nn.BatchNorm1d(6))
    for name, saved in (("known", model), ("unknown", fractions.Fraction(1, 3))):
        (tmp_path / name).mkdir()
        (tmp_path / name / "model.pickle").write_bytes(pickle.dumps(saved))
    (shown,), (problem,) = find(tmp_path)
    assert (shown.params, shown.bytes, problem.path) == (size(model), 4 * size(model), "unknown/model.pickle")
