import os
import pickle

import pytest

import tb_ensemble_plugin as tbe
from tests.writer import workers
from tests.writer.support import means, python


@pytest.fixture(scope="module")
def logged_by_workers(tmp_path_factory):
    logdir = tmp_path_factory.mktemp("workers")
    python(workers.__file__, logdir)
    return logdir


@pytest.mark.parametrize("writer", ["own", "shared"])
@pytest.mark.parametrize("way", [f"{way.__name__}_{method}" for way, method in workers.WAYS])
def test_no_point_of_a_worker_is_lost(logged_by_workers, way, writer):
    logs = tbe.load(logged_by_workers / way / writer)
    for member in range(workers.MEMBERS):
        [found] = logs.epochs(f"member_{member}/loss")
        expected = [(epoch, member + epoch, workers.BATCHES) for epoch in range(workers.EPOCHS)]
        assert [(one.epoch, one.mean, one.count) for one in found.epochs] == expected
        assert len(logs.epochs(f"member_{member}/last_word")) == 1
    assert logs.problems == ()


def test_a_copy_goes_on_from_its_parents_epoch_and_repeats_none_of_its_sums(tmp_path):
    with tbe.Writer(tmp_path) as writer:
        for step in range(3):
            writer.add_scalar("train/loss", step, step)
            copy = pickle.loads(pickle.dumps(writer))
            copy.add_scalar("val/loss", 10 + step, step)
            copy.add_predictions({"a": [float(step)]}, [0.5])
            writer.end_epoch()
    assert (means(tmp_path, "train/loss"), means(tmp_path, "val/loss")) == ([0, 1, 2], [10, 11, 12])
    [found] = tbe.load(tmp_path).members()
    assert (found.epoch, found.score) == (2, 1.5**2)


def test_a_copy_that_logs_nothing_leaves_no_file(tmp_path):
    with tbe.Writer(tmp_path) as writer:
        pickle.loads(pickle.dumps(writer)).close()
    assert len(list(tmp_path.iterdir())) == 1


def test_many_writers_that_are_never_closed_hold_few_files_open(tmp_path):
    before = len(os.listdir("/dev/fd"))
    for run in range(200):
        tbe.Writer(tmp_path / str(run)).add_scalar("loss", run, 0)
    assert len(os.listdir("/dev/fd")) - before <= 32
    assert len(tbe.load(tmp_path).epochs("loss")) == 200
