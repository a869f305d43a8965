"""The command shares a sweep among worker processes. Its answers, and its ending, must be as without them."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import tb_ensemble_plugin as tbe
from tests.events import Clock, Log, log_hparams, train

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux has workers")

# Three cores whatever the machine has, and small buffers, so that a small sweep has many parts.
COMMAND = """
import os, sys
from tb_ensemble_plugin.cli.main import as_process
from tb_ensemble_plugin.logs import batches
os.sched_getaffinity, batches.BUFFER_SIZE = lambda _: {{0, 1, 2}}, 20_000
os.register_at_fork(before=lambda: os.write(2, b"forks\\n"))
{}
sys.exit(as_process())
"""
MISHAPS = {
    "none": "",
    "the workers are killed at once": "os.register_at_fork(after_in_child=lambda: os.kill(os.getpid(), 9))",
    "the workers are killed with work in hand": "import socket; socket.send_fds = lambda *_: os.kill(os.getpid(), 9)",
    "a sandbox refuses": "os.memfd_create = lambda _: os.write(2, b'forks\\n') and open('/')",
    "no process can be started": "os.fork = lambda: os.write(2, b'forks\\n') and open('/')",
}
STALLED = "import socket, time; socket.send_fds = lambda *_, send=socket.send_fds: (time.sleep({}), send(*_))"


def start(*arguments, before="", **more):
    command = [sys.executable, "-c", COMMAND.format(before), *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **more)


@pytest.fixture(scope="module")
def sweep(tmp_path_factory):
    return write_sweep(tmp_path_factory.mktemp("sweep"), 200)


def write_sweep(root, steps_of_the_longest):
    """Folders that belong together lie far apart by name, where no part of the sweep holds both."""
    clock = Clock()
    for run in range(520):
        log = train(root / f"m_lr{run // 4}/seed{run % 4}", [2, 1 + run % 97 / 100, 1.5][: 2 + run % 2], clock=clock)
        log_hparams(log, lr=run // 4 / 100, seed=run % 4)
    for folder, steps in {"a_first": range(100, 140), "z_goes_on": range(140, 200)}.items():
        log = Log(root / folder, clock)
        for step in steps:
            log.scalar("nll", 1000 / step, step)
    training, validation = Log(root / "a/train", clock), Log(root / "a/val", clock)
    for step in range(steps_of_the_longest):
        training.scalar("loss", 1 / (1 + step), step)
        if step % 50 == 49:
            validation.scalar("loss", 100 / step, step)
    with next((root / "m_lr7/seed1").iterdir()).open("r+b") as file:
        file.seek(200)
        file.write(b"damage")
    (root / "tb-ensemble.toml").write_text('[steps_per_epoch]\n"m_lr9*" = 2\nabsent = 3\n[splits]\n"none/*" = "test"\n')
    return root


@pytest.mark.parametrize("mishap", MISHAPS)
@pytest.mark.parametrize("question", ["compare", "epochs"])
def test_the_answer_is_that_of_one_process(sweep, question, mishap):
    with start(question, sweep, "--format", "json", before=MISHAPS[mishap]) as process:
        out, err = process.communicate(timeout=120)
    assert (process.returncode, "forks" in err, "Traceback" in err) == (0, True, False)
    assert json.loads(out) == getattr(tbe.load(sweep), question)().to_dict()


def test_a_long_file_and_a_table_among_the_short_files(tmp_path):
    write_sweep(tmp_path, 2000)
    (tmp_path / "history.csv").write_text("epoch,loss,val_loss\n0,2,3\n1,1,0.001\n")
    with start("compare", tmp_path, "--format", "json") as process:
        out, err = process.communicate(timeout=120)
    assert "forks" in err and json.loads(out) == tbe.load(tmp_path).compare().to_dict()
    assert json.loads(out)["rows"][0]["best"] == 0.001


def test_runs_are_joined_across_the_parts_and_a_metric_may_be_of_one_part_alone(sweep):
    with start("compare", sweep, "--metric", "nll", "--format", "json") as process:
        answer = json.loads(process.communicate(timeout=120)[0])
    assert answer["rows"][0]["experiment"] == "a_first"
    assert "a_first: joined with z_goes_on, where it goes on; resumed at step 140" in answer["notes"]
    assert answer["problems"][0]["path"].startswith("m_lr7/seed1/")


@pytest.mark.parametrize(("tag", "status", "series"), [("nll", 0, 1), ("absent", 1, 0)])
def test_a_tag_that_few_runs_have_or_none(sweep, tag, status, series):
    with start("epochs", sweep, "--tag", tag, "--format", "json") as process:
        out, err = process.communicate(timeout=120)
    assert (process.returncode, len(json.loads(out)["series"]) if out else 0) == (status, series)
    assert "absent: steps per epoch is set for this name" in err and "none/*: a split is set" in err


def test_a_program_that_uses_the_package_is_never_forked(sweep):
    before = "import tb_ensemble_plugin as tbe; sys.exit(len(tbe.load(sys.argv[1]).compare()) != 522)"
    with start(sweep, before=before) as process:
        assert (process.communicate(timeout=120), process.returncode) == (("", ""), 0)


def workers_of(process):
    children = Path(f"/proc/{process.pid}/task/{process.pid}/children")
    while len(found := children.read_text().split()) < 2:
        assert process.poll() is None
        time.sleep(0.01)
    return found


def test_ctrl_c_ends_the_command_and_its_workers_in_silence(sweep):
    with start("compare", sweep, before=STALLED.format(600), start_new_session=True) as process:
        workers = workers_of(process)
        os.killpg(process.pid, signal.SIGINT)
        assert (process.communicate(timeout=60), process.returncode) == (("", "forks\nforks\n"), 130)
    assert not any(Path("/proc", worker).exists() for worker in workers)


def test_the_workers_end_when_the_command_is_killed(sweep):
    with start("compare", sweep, before=STALLED.format(3)) as process:
        workers_of(process)
        process.kill()
        # The workers hold the same pipes, which close only when the last has ended.
        assert process.communicate(timeout=20) == ("", "forks\nforks\n")
