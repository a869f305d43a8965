"""A logged model belongs to the training that logged it."""

import torch
from torch.utils.tensorboard import SummaryWriter

from tests.curves.answers import analysis_of, rows


def test_each_training_has_the_model_and_the_results_that_were_logged_with_it(tmp_path):
    for width, steps in ((2, 12), (3, 2), (4, 12)):
        with SummaryWriter(tmp_path / "x") as writer:
            writer.add_graph(torch.nn.Linear(1, width), torch.zeros(1, 1))
            for step in range(steps):
                writer.add_scalar("loss", 1, step)
                if step % 4 == 3:
                    writer.add_scalar("val_loss", width, step)
            if steps > 2:
                writer.add_hparams({"width": width}, {"hparam/score": 10 * width}, run_name=f"h{width}")
    assert rows(tmp_path, "params", "hparams", "final") == [
        ("x#1", 4, {"width": 2}, {"hparam/score": 20}),
        ("x", 8, {"width": 4}, {"hparam/score": 40}),
    ]


def test_a_group_of_repeats_is_drawn_as_an_ensemble(tmp_path):
    for seed in range(3):
        with SummaryWriter(tmp_path / f"seed{seed}") as writer:
            writer.add_graph(torch.nn.Linear(1, 2), torch.zeros(1, 1))
            writer.add_scalar("loss", 1, 0)
    group = analysis_of(tmp_path).ensemble("seed*")
    assert (group.params, [member.run for member in group.members]) == (12, ["seed0", "seed1", "seed2"])
