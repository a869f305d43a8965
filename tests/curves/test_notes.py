"""What the leaderboard says below its rows."""

import pytest

import tb_ensemble_plugin as tbe
from tests.curves.notation import write


@pytest.mark.parametrize(
    ("log", "note"),
    [
        (
            "Train_0/Loss+Train_1/Loss+Train_2/Loss 0-9",
            "Train_0/Loss ranks alone, without Train_1/Loss to Train_2/Loss",
        ),
        ("loss+val_0/loss+val_1/loss 0-9", "val_0/loss ranks alone, without val_1/loss"),
        ("loss+val_top_1_acc+val_top_5_acc 0-9", None),
        ("fold_0/loss+fold_1/loss 0-9", None),
    ],
)
def test_a_score_that_ranks_without_its_numbered_siblings_says_so(tmp_path, log, note):
    notes = tbe.load(write(tmp_path, log)).compare().notes
    assert [one.partition(";")[0] for one in notes] == ([note] if note else [])


def test_further_fits_of_one_model_are_not_called_resumes(tmp_path):
    fit = "validation/:evaluation_loss_vs_iterations {}  train/:epoch_loss+validation/:epoch_loss 0"
    [note] = tbe.load(write(tmp_path, " | ".join(map(fit.format, (10, 20, 30))))).compare().notes
    assert note.endswith(": fits one model 3 times, each going on from the last")


@pytest.mark.parametrize(
    ("second", "notes"), [(0.25, [".: val_loss has 2 final results (0.5, 0.25), and the last is shown"]), (0.5, [])]
)
def test_a_final_result_that_hides_a_different_one_says_so(tmp_path, second, notes):
    log = f"loss 0-9 val_loss 9 loss 10-19 val_loss 19 || val_loss 0 =0.5 || val_loss 0 ={second}"
    assert tbe.load(write(tmp_path, log)).compare().notes == notes
