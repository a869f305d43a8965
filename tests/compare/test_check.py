"""A training held against a baseline."""

import json

import pytest

import tb_ensemble_plugin as tbe
from tb_ensemble_plugin.cli.main import main
from tests.curves.notation import write


def side(folder, scores, kind="seed", tag="val_acc"):
    for place, score in enumerate(scores):
        write(folder / f"{kind}{place}", f"loss 0-3 =3..1 {tag} 0-3 =0.1,0.2,0.3,{score}")
    return folder


@pytest.mark.parametrize(
    ("new", "old", "tolerance", "passed"),
    [
        ([0.9], [0.9], None, True),
        ([0.89], [0.9], None, False),
        ([0.89], [0.9], 0.01, True),
        ([0.88], [0.9], 0.01, False),
        ([0.87, 0.89, 0.91], [0.88, 0.9, 0.92], None, True),
        ([0.87, 0.89, 0.91], [0.88, 0.9, 0.92], 0, False),
        ([0.8, 0.82], [0.89, 0.91], None, False),
        ([0.89], [0.88, 0.9, 0.92], None, True),
        ([0.9, 0.91, 0.31], [0.89, 0.9, 0.91], None, False),
        ([0.9, 0.31], [0.9], None, False),
    ],
)
def test_it_passes_within_the_tolerance_or_else_within_the_noise(tmp_path, new, old, tolerance, passed):
    result = tbe.load(side(tmp_path / "new", new)).check(side(tmp_path / "old", old), tolerance=tolerance)
    assert bool(result) is result.passed is passed
    assert result.difference == pytest.approx(sum(new) / len(new) - sum(old) / len(old), abs=1e-6)


def test_a_hard_fold_is_not_noise(tmp_path):
    new, old = side(tmp_path / "new", [0.58, 0.781, 0.879], "fold"), side(tmp_path / "old", [0.6, 0.8, 0.9], "fold")
    assert not tbe.load(new).check(old)


@pytest.mark.parametrize(
    ("log", "reason"),
    [
        ("loss 0-3 =3,2,1,nan val_acc 0-3 =0.99", "diverged"),
        ("loss 0-3 =3..1 acc 0-3 =0.99", "has no validation `accuracy`"),
        ("loss+val_loss 0-3 =3..1", "has no validation `accuracy`"),
        ("", "has no validation `accuracy`"),
    ],
)
def test_it_fails_with_status_3_if_it_diverged_or_lacks_the_metric(tmp_path, capsys, log, reason):
    (tmp_path / "new").mkdir()
    paths = [str(write(tmp_path / "new", log)), "--baseline", str(side(tmp_path / "old", [0.9]))]
    assert main(["check", *paths, "--format", "json"]) == 3
    found = json.loads(capsys.readouterr().out)
    assert (found["passed"], found["metric"], found["baseline"]) == (False, "accuracy", pytest.approx(0.9))
    assert reason in found["reason"]


def test_a_repeat_that_diverged_before_it_had_a_score_fails_it(tmp_path):
    write(side(tmp_path / "new", [0.95, 0.96]) / "seed2", "loss 0-1 =3,nan")
    assert tbe.load(tmp_path / "new").check(side(tmp_path / "old", [0.9])).reason == "Of 3 new runs, 1 diverged."


def test_a_baseline_that_cannot_serve_is_an_error_and_no_verdict(tmp_path, capsys):
    new, old = str(side(tmp_path / "new", [0.9])), str(side(tmp_path / "old", [0.8]))
    assert main(["check", new, "--baseline", old, "--format", "markdown"]) == 0
    assert capsys.readouterr().out.startswith("**Passed.** The validation `accuracy` is better by 0.1.")
    assert main(["check", new, "--baseline", old, "--metric", "f1"]) == 1
    assert main(["check", new, "--baseline", f"{old}/missing"]) == 1


def test_a_run_at_the_top_of_its_logdir_goes_by_that_folders_name(tmp_path, capsys):
    trainings = "loss+val_loss 0-9 =3..1 || loss 0-9 =3..1 || loss+val_loss 0-9 =3..1.5 || loss+val_loss 5-9 =2..1.5"
    new, old = str(write(tmp_path / "mine", trainings)), str(write(tmp_path / "theirs", "loss+val_loss 0-9 =3..1"))
    main(["check", new, "--baseline", old])
    assert [line.split()[-1] for line in capsys.readouterr().out.splitlines()[-2:]] == ["mine#1", "theirs"]
    main(["compare", new])
    printed = capsys.readouterr()
    assert "mine: resumed at step 5" in printed.out
    assert printed.err.startswith("tb-ensemble: mine#2: is not ranked")
