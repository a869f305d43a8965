"""Real processes that are killed and resumed."""

import signal
import subprocess
import sys
from pathlib import Path

import pytest

import tb_ensemble_plugin as tbe


@pytest.mark.parametrize(
    ("framework", "tag", "lost"), [("pytorch", "val/loss", {4, 5}), ("keras", "epoch_loss", set())]
)
def test_a_killed_training_keeps_its_epoch_numbers_and_its_resume_is_a_note(tmp_path, framework, tag, lost):
    script = [sys.executable, Path(__file__).with_name("killed_training.py"), framework, tmp_path]
    ends = [subprocess.run([*script, epoch], capture_output=True, timeout=300).returncode for epoch in ("6", "99")]
    assert ends == [-signal.SIGKILL, 0]
    truth = {int(line.split()[0]): float(line.split()[1]) for line in (tmp_path / "truth.txt").read_text().splitlines()}
    logs = tbe.load(tmp_path / "logs")
    [series] = [one for one in logs.epochs(tag) if one.split == "validation"]
    found = {epoch.epoch: epoch.mean for epoch in series.epochs}
    # A kill may also take the last points that the writer's thread had not got to.
    assert found.keys() - {5} == set(range(10)) - lost - {5}
    assert found == pytest.approx({epoch: truth[epoch] for epoch in found})
    board = logs.compare()
    assert (len(board.rows), board.rows[0].epochs, board.problems) == (1, 10, ())
    assert "resumed at step" in board.notes[0]
