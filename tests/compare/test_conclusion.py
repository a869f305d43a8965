"""What to do next: the conclusion, and running trainings against finished ones."""

import time

import pytest

import tb_ensemble_plugin as tbe
from tests.compare.test_misleading import trial
from tests.curves.notation import write
from tests.curves.test_choice import state
from tests.events import Clock, Log


def said(folder, **options):
    return " ".join(tbe.load(folder).compare(**options).conclusion)


def sweep(folder, ends, seeds=2):
    for lr, end in ends.items():
        for seed in range(seeds):
            run = write(folder / f"lr{lr}_seed{seed}", f"loss+val_loss 0-3 =3,2.99,2.98,{end + seed / 100}")
            state(run, lr=lr, seed=seed)
    return folder


def test_one_run_has_no_conclusion_and_two_have_a_short_one(tmp_path):
    trial(tmp_path / "a", 1)
    assert said(tmp_path) == ""
    trial(tmp_path / "b", 1.25)
    assert said(tmp_path) == (
        "`a` has the best validation `loss`, 1, which is 0.25 lower than `b`. "
        "There are too few repeats to tell that from noise. To try: more seeds of the best two."
    )


def test_a_sweep_says_who_won_what_mattered_what_failed_and_what_to_try(tmp_path):
    text = said(sweep(tmp_path, {0.001: 0.5, 0.01: 1, 0.1: 2.9, 1: 1e6, 10: float("nan")}, seeds=3))
    assert "`lr0.001_seed*` has the best validation `loss`, 0.51 (the mean of 3 runs), which is 0.5 lower" in text
    assert "That is more than noise" in text
    assert "Over 9 runs, `lr` explains 100% of the differences." in text
    assert "All 6 runs with `lr` ≥ 1 diverged. All 3 runs with `lr` = 0.1 never learned." in text
    assert text.endswith("To try: a smaller `lr`, since the best, 0.001, lies at the edge of what was tried.")


@pytest.mark.parametrize("ends", [{0.001: 1, 0.01: 0.5, 0.1: 2}, {0: 0.5, 0.01: 1, 0.1: 2}, {1: 2, 2: 1, 3: 1e6}])
def test_no_wider_range_where_the_best_is_inside_or_at_zero_or_beside_runs_that_diverged(tmp_path, ends):
    assert "edge" not in said(sweep(tmp_path, ends, seeds=3))


def test_a_run_that_had_learned_by_its_first_evaluation_did_learn(tmp_path):
    for name, score in {"a": 0.2, "b": 0.5, "c": 0.6}.items():
        write(
            tmp_path / name,
            f"loss 0-9 =3..1 val_loss 9 ={score} loss 10-19 =1 val_loss 19 ={score} loss 20-29 =1 val_loss 29 ={score}",
        )
    assert "never learned" not in said(tmp_path)


def test_no_winner_is_named_by_a_direction_that_is_a_guess(tmp_path):
    write(tmp_path, "@a val_zork 0-3 =1,2,1,2 || @b val_zork 0-3 =3,4,3,4")
    assert "best" not in said(tmp_path, metric="zork")
    assert "`b` has the best" in said(tmp_path, metric="zork", goal="max")


def test_markdown_keeps_names_in_code_spans(tmp_path):
    trial(tmp_path / "@all|`<b>`", 1)
    trial(tmp_path / "plain", 2)
    text = tbe.load(tmp_path).compare().to_markdown()
    assert text.startswith("`@all|'<b>'` has the best")
    assert "\n| `@all\\|'<b>'` | 1 | 3 |" in text


def epochs(folder, scores, batches, now):
    clock = Clock()
    clock.now = now
    log = Log(folder, clock)
    for epoch, score in enumerate(scores):
        for batch in range(batches):
            log.scalar("loss", 1 + batch % 3, epoch * batches + batch)
        log.scalar("val_loss", score, (epoch + 1) * batches - 1)


def test_a_running_training_is_set_against_the_others_as_they_stood_in_its_epoch(tmp_path):
    finished = {"ahead": [3, 1, 1, 1], "late bloomer": [5, 4, 0.1, 0.1], "too short": [0.5], "peaked": [1, 9, 1, 1]}
    for name, scores in finished.items():
        epochs(tmp_path / name, scores, 10, time.time() - 86400)
    epochs(tmp_path / "live", [3, 2], 40, time.time())
    board = tbe.load(tmp_path).compare()
    assert {row.experiment: row.behind for row in board.rows if row.behind} == {
        "live": "behind 2 of 3 finished runs at epoch 1"
    }
    assert "behind 2 of 3" in str(board)


def test_a_copy_of_the_best_run_is_no_rival(tmp_path):
    for name, best in {"a": 1, "copy_of_a": 1, "b": 2}.items():
        trial(tmp_path / name, best)
    assert "which is 1 lower than `b`" in said(tmp_path)
