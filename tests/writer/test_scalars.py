import math
import threading

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import tb_ensemble_plugin as tbe
from tests.writer.support import drawn, means, python, series

BATCHES = st.lists(st.tuples(st.floats(-1e6, 1e6, width=32), st.integers(1, 512)), min_size=1, max_size=9)


def train(writer, epochs, value, batches=3, name_epochs=False):
    for epoch in epochs:
        for batch in range(batches):
            writer.add_scalar("train/loss", value + epoch, epoch * batches + batch, batch_size=8)
        writer.add_scalar("val/loss", 10 * value + epoch, (epoch + 1) * batches - 1)
        writer.end_epoch(epoch if name_epochs else None)


@settings(max_examples=25)
@given(st.lists(BATCHES, min_size=1, max_size=5))
def test_epochs_end_at_the_marker_and_weigh_batches_by_size(tmp_path_factory, epochs):
    logdir, steps = tmp_path_factory.mktemp("run"), iter(range(1000))
    with tbe.Writer(logdir) as writer:
        for batches in epochs:
            for value, size in batches:
                writer.add_scalar("train/loss", value, next(steps), batch_size=size)
            writer.end_epoch()
    expected = [np.average([v for v, _ in batches], weights=[n for _, n in batches]) for batches in epochs]
    found = series(logdir, "train/loss")
    assert (found.boundaries, found.weighted) == ("marker", True)
    assert means(logdir, "train/loss") == pytest.approx(expected, abs=1e-6)
    assert not any(epoch.partial for epoch in found.epochs)
    stock = EventAccumulator(str(logdir)).Reload().Scalars("epoch/train/loss")
    assert [point.step for point in stock] == list(range(len(epochs)))
    assert [point.value for point in stock] == pytest.approx(expected, rel=1e-6, abs=1e-6)


def test_the_plain_averages_add_no_curve_whatever_the_tags_are_called(tmp_path):
    with tbe.Writer(tmp_path) as writer:
        for step in range(6):
            for tag in ("step_loss", "time"):
                writer.add_scalar(tag, step, step)
            if step % 3 == 2:
                for batch in range(step - 2, step + 1):
                    writer.add_scalar("val/acc", batch, batch, batch_size=8)
                writer.end_epoch()
    curve = {0: 1, 1: 4}
    assert drawn(tmp_path) == {("loss", "train"): curve, ("time", "train"): curve, ("accuracy", "validation"): curve}
    assert means(tmp_path, "epoch/time") == [1, 4]


def test_nan_is_counted_and_left_out_of_the_mean_and_an_open_epoch_is_partial(tmp_path):
    with tbe.Writer(tmp_path) as writer:
        for step, value in enumerate([1.0, math.nan, 1e300, 3.0]):
            writer.add_scalar("loss", value, step)
        writer.end_epoch()
        writer.add_scalar("loss", 5, 4)
    assert [(e.mean, e.nonfinite, e.partial) for e in series(tmp_path, "loss").epochs] == [(2, 2, False), (5, 0, True)]
    assert means(tmp_path, "epoch/loss") == [2]


@pytest.mark.parametrize("name_epochs", [False, True])
@pytest.mark.parametrize("resumed_at", [2, 3])
def test_a_resumed_writer_goes_on_with_the_epochs(tmp_path, name_epochs, resumed_at):
    with tbe.Writer(tmp_path) as writer:
        train(writer, range(3), 100, name_epochs=name_epochs)
        writer.add_scalar("train/loss", 999, 9, batch_size=8)
    with tbe.Writer(tmp_path) as writer:
        train(writer, range(resumed_at, 5), 200, name_epochs=name_epochs)
    base = {epoch: 100 if epoch < resumed_at else 200 for epoch in range(5)}
    assert drawn(tmp_path) == {
        ("loss", "train"): {epoch: value + epoch for epoch, value in base.items()},
        ("loss", "validation"): {epoch: 10 * value + epoch for epoch, value in base.items()},
    }
    assert series(tmp_path, "train/loss").weighted


def test_an_epoch_that_was_resumed_halfway_is_the_mean_of_both_halves(tmp_path):
    for steps in (range(6), range(6, 12)):
        with tbe.Writer(tmp_path) as writer:
            for step in steps:
                writer.add_scalar("loss", step, step)
                if step % 4 == 3:
                    writer.end_epoch()
    assert drawn(tmp_path) == {("loss", "train"): {0: 1.5, 1: 5.5, 2: 9.5}}


def test_a_second_training_in_the_folder_takes_its_name_and_leaves_the_first_whole(tmp_path):
    for value, epochs in ((100, 4), (200, 2)):
        with tbe.Writer(tmp_path) as writer:
            train(writer, range(epochs), value)
    assert drawn(tmp_path)["loss", "train"] == {0: 200, 1: 201}
    assert [(row.experiment, row.epochs) for row in tbe.load(tmp_path).compare().rows] == [(".#1", 4), (".", 2)]


@pytest.mark.parametrize("ours_first", [True, False])
def test_stock_tensorboard_keeps_following_the_users_writer_whose_scalars_get_our_epochs(tmp_path, ours_first):
    from torch.utils.tensorboard import SummaryWriter

    ours = tbe.Writer(tmp_path) if ours_first else None
    theirs = SummaryWriter(tmp_path)
    ours = ours or tbe.Writer(tmp_path)
    stock, steps = EventAccumulator(str(tmp_path)), iter(range(100))
    for epoch, batches in enumerate([3, 5, 2]):
        for _ in range(batches):
            theirs.add_scalar("loss", epoch, next(steps))
        ours.end_epoch()
        theirs.flush()
        ours.flush()
        stock.Reload()
    theirs.close()
    assert len(stock.Scalars("loss")) == 10
    found = series(tmp_path, "loss")
    assert (found.boundaries, [(e.mean, e.count) for e in found.epochs]) == ("marker", [(0, 3), (1, 5), (2, 2)])


def test_threads_may_share_a_writer(tmp_path):
    with tbe.Writer(tmp_path) as writer:

        def log(tag):
            for step in range(3000):
                writer.add_scalar(tag, step, step)

        threads = [threading.Thread(target=log, args=(f"loss{n}",)) for n in range(4)]
        [thread.start() for thread in threads]
        [thread.join() for thread in threads]
        writer.end_epoch()
    assert [means(tmp_path, f"loss{n}") for n in range(4)] == [[1499.5]] * 4


@pytest.mark.parametrize(
    ("arguments", "error", "words"),
    [
        ((3, 1.0, 0), TypeError, "tag must be text"),
        (("", 1.0, 0), ValueError, "must not be empty"),
        (("_ensemble/v1/epoch_end", 1.0, 0), ValueError, "begin with"),
        (("epoch/sized", 1.0, 0), ValueError, "clashes"),
        (("a", "1.5", 0), TypeError, "real numbers"),
        (("a", None, 0), TypeError, "real numbers"),
        (("a", [1, 2], 0), ValueError, "single number"),
        (("a", 1.0, -1), ValueError, "step must be"),
        (("a", 1.0, 0.5), ValueError, "step must be"),
        (("a", 1.0, 0, 0), ValueError, "batch_size must be"),
        (("sized", 1.0, 1), ValueError, "with every point"),
    ],
)
def test_a_wrong_argument_fails_at_once_and_logs_nothing(tmp_path, arguments, error, words):
    with tbe.Writer(tmp_path) as writer:
        writer.add_scalar("sized", np.float16(1), np.int64(0), np.int32(4))
        with pytest.raises(error, match=words):
            writer.add_scalar(*arguments)
    assert [one.tag for one in tbe.load(tmp_path).epochs()] == ["sized"]
    with pytest.raises(ValueError, match="is closed"):
        writer.end_epoch()


def test_a_logdir_that_cannot_be_one_is_refused(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(OSError, match="cannot log to this folder"):
        tbe.Writer(tmp_path / "file")
    with pytest.raises(ValueError, match="not the URL"):
        tbe.Writer("s3://bucket/logs")


FULL_DISK = """
import os, resource, sys, tb_ensemble_plugin as tbe
writer = tbe.Writer(sys.argv[1])
_, most = resource.getrlimit(resource.RLIMIT_FSIZE)
resource.setrlimit(resource.RLIMIT_FSIZE, (1001, most))
for step in range(200):
    writer.add_scalar("loss", step, step)
    writer.flush()
print(sum(entry.stat().st_size for entry in os.scandir(sys.argv[1])))
resource.setrlimit(resource.RLIMIT_FSIZE, (most, most))
writer.end_epoch()
"""


@pytest.mark.parametrize("action", ["always", "error"])
def test_a_full_disk_warns_once_and_nothing_is_lost_when_there_is_room_again(tmp_path, action):
    done = python("-W", f"{action}::RuntimeWarning", "-c", FULL_DISK, tmp_path)
    assert (done.stdout.strip(), done.stderr.count("(File too large). Training goes on")) == ("1001", 1)
    assert (tbe.load(tmp_path).problems, means(tmp_path, "loss")) == ((), [99.5])


KILLED = """
import os, signal, sys, time, tb_ensemble_plugin as tbe
writer = tbe.Writer(sys.argv[1])
size = lambda: sum(entry.stat().st_size for entry in os.scandir(sys.argv[1]))
empty = size()
writer.add_scalar("loss", 7, 0)
writer.end_epoch()
if not os.fork():
    sys.exit()
os.wait()
for _ in range(600):
    if size() == empty:
        time.sleep(0.1)
os.kill(os.getpid(), signal.SIGKILL)
"""


def test_points_reach_the_disk_by_themselves_and_a_forked_child_does_not_repeat_them(tmp_path):
    assert python("-c", KILLED, tmp_path, check=False).returncode == -9
    assert [(e.mean, e.count) for e in series(tmp_path, "loss").epochs] == [(7, 1)]
    assert len(list(tmp_path.iterdir())) == 1


def test_no_framework_is_imported_by_the_package_the_writer_or_the_callbacks(tmp_path):
    code = """
import sys
from tb_ensemble_plugin import *
KerasCallback(sys.argv[1]), DeepXDECallback(sys.argv[1])
with Writer(sys.argv[1]) as writer:
    writer.add_optimizer(LBFGSOptions(), "torch")
    writer.add_predictions({"a": [0.5]}, [1])
print(sorted({"tensorflow", "keras", "tf_keras", "torch", "deepxde", "sklearn", "scipy"} & set(sys.modules)))
"""
    assert python("-c", code, tmp_path).stdout.strip() == "[]"


def test_a_test_that_ran_once_is_weighted_by_its_batch_sizes(tmp_path):
    with tbe.Writer(tmp_path) as writer:
        for step in range(4):
            writer.add_scalar("train/loss", 1, step)
        writer.end_epoch()
        for batch, (accuracy, size) in enumerate([(1, 30), (1, 30), (0, 4)]):
            writer.add_scalar("test/accuracy", accuracy, batch, batch_size=size)
    assert tbe.load(tmp_path).compare().rows[0].final == {"test/accuracy": 60 / 64}
