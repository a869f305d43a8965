"""The leaderboard names the checkpoint of the best evaluation, and no other."""

import os

import pytest
import torch

from tests.curves.answers import rows
from tests.curves.notation import write

START = 1_700_000_000
# Four epochs of ten minutes, logged as 0 to 3. The best is the second, which ends at step 19.
LOG = " ".join(f"loss {n}0-{n}9 ~60  val_loss {n} ={score}" for n, score in enumerate([3, 1, 2, 4]))


def named(tmp_path, files):
    """`files` gives the minute at which each was saved, or None for a copy that has lost its time."""
    write(tmp_path / "run", LOG)
    for name, minute in files.items():
        path = tmp_path / "run" / name
        torch.save({"weight": torch.zeros(2, 2)}, path)
        if minute is not None:
            os.utime(path, (START + 60 * minute + 1,) * 2)
    [(_, checkpoint)] = rows(tmp_path, "checkpoint")
    return checkpoint and checkpoint.removeprefix("run/")


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (dict.fromkeys(["step_10.pt", "step_20.pt", "step_30.pt"]), "step_20.pt"),
        (dict.fromkeys(["step_30.pt", "step_40.pt"]), None),
        (dict.fromkeys(["epoch_0.pt", "epoch_1.pt", "epoch_2.pt"]), "epoch_1.pt"),
        (dict.fromkeys(["epoch_1.pt", "epoch_2.pt", "epoch_4.pt"]), "epoch_2.pt"),
        ({"epoch_1.pt": 10, "epoch_2.pt": 20}, "epoch_2.pt"),
        (dict.fromkeys(["epoch=1-step=20.ckpt", "epoch=1-step=20-v1.ckpt"]), "epoch=1-step=20-v1.ckpt"),
        ({"best.pt": 20, "last.pt": 40}, "best.pt"),
        ({"best.pt": 30, "last.pt": 40}, None),
        (dict.fromkeys(["best.pt", "last.pt"]), "best.pt"),
        (dict.fromkeys(["model.pt"]), None),
    ],
)
def test_a_checkpoint_is_named_only_where_its_name_or_its_time_shows_that_it_is_the_best(tmp_path, files, expected):
    assert named(tmp_path, files) == expected
