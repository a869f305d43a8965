"""One row for each training, however it is spread over folders, files and tags."""

import pytest
from torch.utils.tensorboard import SummaryWriter

import tb_ensemble_plugin as tbe
from tb_ensemble_plugin.wire.overview import overview
from tb_ensemble_plugin.wire.types.overview import Status
from tests.curves.answers import analysis_of, column, curves_in, rows
from tests.curves.notation import write


def epochs(scores, first=0, batches=10, tags=("loss", "val_loss"), indexed=False):
    """A loop with these validation scores, from the epoch `first` on."""
    turns = ((n, n * batches, (n + 1) * batches - 1, score) for n, score in enumerate(scores, first))
    return " ".join(
        f"{tags[0]} {low}-{high} {tags[1]} {n if indexed else high} ={score}" for n, low, high, score in turns
    )


def described(folder, **settings):
    return overview(analysis_of(folder, **settings), "", Status(0, None))


@pytest.mark.parametrize("between", ["", "|"])
@pytest.mark.parametrize("indexed", [False, True])
def test_each_fold_of_a_loop_is_a_run_and_they_are_one_group(tmp_path, between, indexed):
    folds = ([5, 3, 4], [6, 1], [7, 6, 5, 2], [9, 8, 7], [6, 4, 5])
    write(tmp_path / "cv", f" {between} ".join(epochs(scores, indexed=indexed) for scores in folds))
    board = tbe.load(tmp_path).compare()
    assert [(row.experiment, row.best, row.epochs) for row in board.rows] == [
        ("cv#2", 1, 2),
        ("cv#3", 2, 4),
        ("cv#1", 3, 3),
        ("cv", 4, 3),
        ("cv#4", 7, 3),
    ]
    assert ([len(group.experiments) for group in board.groups], board.problems) == ([5], ())
    assert rows(tmp_path, "epochs", restarts="append") == [("cv", 15)]


def test_a_script_that_was_run_again_gives_runs_that_are_no_group(tmp_path):
    write(tmp_path / "x", f"{epochs([3, 1, 2])} || {epochs([5, 4, 6])}")
    assert rows(tmp_path, "best", "group") == [("x#1", 1, None), ("x", 4, None)]
    assert {one.run for one in tbe.load(tmp_path).epochs(run="x")} == {"x", "x#1"}


def test_attempts_that_were_cut_short_are_replaced_and_a_whole_one_before_them_is_not(tmp_path):
    write(
        tmp_path / "x",
        " || ".join([epochs([9, 8, 7, 6]), "loss 0-3", f"{epochs([1, 1])} loss 20-24", epochs([5, 4, 3, 2])]),
    )
    board = tbe.load(tmp_path).compare()
    assert [(row.experiment, row.best) for row in board.rows] == [("x", 2), ("x#1", 6)]
    assert board.notes == ["x: replaces 2 attempts that were cut short (31 points)"]


@pytest.mark.parametrize(
    ("train", "score", "names"),
    [
        ("fold_{}/train_loss", "fold_{}/val_loss", "fold_{}"),
        ("Loss/train_fold{}", "Loss/val_fold{}", "fold{}"),
        ("model_{}/loss", "model_{}/val_loss", "model_{}"),
        ("Fold␣{}/Training␣loss", "Fold␣{}/Validation␣loss", "Fold_{}"),
    ],
)
def test_folds_in_tags_share_a_metric_under_any_of_its_spellings(tmp_path, train, score, names):
    write(
        tmp_path / "cv",
        " ".join(
            epochs([9, best], tags=(f"lr+{train.format(n)}", score.format(n))) for n, best in enumerate([3, 1, 2])
        ),
    )
    expected = [(f"cv#{names.format(n)}", best, 2) for n, best in ((1, 1), (2, 2), (0, 3))]
    assert rows(tmp_path, "best", "epochs") == expected
    assert rows(tmp_path, "best", "epochs", metric=score.format(0).replace("␣", " ")) == expected
    assert tbe.load(tmp_path).compare(run="cv").folded[0].n == 3


def test_a_metric_as_it_was_spelled_with_its_fold_still_ranks(tmp_path):
    write(tmp_path, "fold_0/val_loss 0-2 =3  fold_1/val_loss 0-2 =2")
    assert rows(tmp_path, "best", metric="fold_0/loss") == [(".#fold_1", 2), (".#fold_0", 3)]


def test_the_ensemble_stands_among_its_members_with_their_epochs(tmp_path):
    turn = (
        "model_0/loss+model_1/loss {0}0-{0}9  model_0/val_acc {0} =1  model_1/val_acc {0} =2  ensemble/val_acc {0} =3"
    )
    write(tmp_path / "deep", " ".join(turn.format(epoch) for epoch in range(3)))
    assert rows(tmp_path, "best", "epochs", "group") == [
        ("deep#ensemble", 3, 3, None),
        ("deep#model_1", 2, 3, "deep#model_*"),
        ("deep#model_0", 1, 3, "deep#model_*"),
    ]


@pytest.mark.parametrize(
    "tag", ["class_{}/val_iou", "layer{}/loss", "grad/model.{}.weight", "val_top{}", "run_{}/seconds"]
)
def test_classes_and_layers_are_not_runs(tmp_path, tag):
    write(tmp_path, f"loss+val_loss+{tag.format(1)}+{tag.format(5)} 0-3")
    assert rows(tmp_path) == [(".",)]


@pytest.mark.parametrize(
    ("first", "second", "resumed_at"),
    [("version_0", "version_1", 2), ("2025-06-01/18-02-11", "2025-06-02/09-15-40", 2), ("first try", "onwards", 3)],
)
def test_a_resume_in_a_new_folder_is_the_same_run_until_it_is_parted(tmp_path, first, second, resumed_at):
    first, second = first.replace(" ", "_"), second.replace(" ", "_")
    write(tmp_path, f"@{first} {epochs([5, 4, 3])} || @{second} {epochs([2, 1, 2], resumed_at)}")
    board = tbe.load(tmp_path).compare()
    assert [(row.experiment, row.best_epoch, row.epochs) for row in board.rows] == [
        (first, resumed_at + 1, resumed_at + 3)
    ]
    assert f"joined with {second}" in board.notes[0]
    assert len(tbe.load(tmp_path).epochs("val_loss", run=second)) == 1
    assert rows(tmp_path, apart=second) == [(second,), (first,)]


@pytest.mark.parametrize(
    "log",
    [
        f"@base {epochs([5, 4])} || @a {epochs([3, 2], 2)} || @b {epochs([3, 2], 2)}",
        f"@seed0 {epochs([5, 4])} || @seed1 {epochs([3, 2], 2)}",
        f"@mlp {epochs([5, 4, 3, 2])} || @cnn {epochs([3, 2], 2)}",
        f"@v1 {epochs([5, 4])} || @v2 {epochs([3, 2], 2, tags=('error', 'val_loss'))}",
        f"@v1 {epochs([5, 4])} || @v2 {epochs([5, 4])} || @v3 {epochs([3, 2], 2)}",
    ],
    ids=["branches", "other seeds", "other names that overlap", "other tags", "two that fit"],
)
def test_a_folder_that_does_not_clearly_continue_another_stays_apart(tmp_path, log):
    assert len(rows(write(tmp_path, log))) == log.count("@")


@pytest.mark.parametrize(("later", "count"), [({"lr": 0.1, "max_epochs": 9, "ckpt_path": "a"}, 1), ({"lr": 0.2}, 2)])
def test_a_resume_may_change_its_paths_and_length_but_no_other_setting(tmp_path, later, count):
    for version, (settings, steps) in enumerate(
        [({"lr": 0.1, "max_epochs": 2, "ckpt_path": ""}, range(20)), (later, range(20, 40))]
    ):
        with SummaryWriter(tmp_path / f"version_{version}") as writer:
            writer.add_hparams(settings, {}, run_name=".")
            for step in steps:
                writer.add_scalar("loss", 1, step)
    assert len(rows(tmp_path)) == count


@pytest.mark.parametrize("after", ["val_loss 29", "val_loss 30", "|| val_loss 0", "| val_loss 29"])
def test_an_evaluation_after_training_is_a_final_result(tmp_path, after):
    write(tmp_path, f"{epochs([3, 1, 2])} {after} =0.5")
    assert rows(tmp_path, "best", "last", "epochs", "final") == [(".", 1, 2, 3, {"val_loss": 0.5})]
    assert described(tmp_path)["experiments"][0]["restarts"] == []


def test_one_tag_on_two_counters_gives_the_epochs_figures_and_their_batches(tmp_path):
    write(tmp_path, "loss 0-9 =4 loss 0 =3  loss 10-19 =2 loss 1 =1  loss 20-29 =1 loss 2 =0.5")
    table = curves_in(tmp_path)["train"].table
    assert (table.mean.tolist(), table.max.tolist(), table.count.tolist()) == ([3, 1, 0.5], [4, 2, 1], [10] * 3)


@pytest.mark.parametrize("indexed", [False, True])
def test_epochs_keep_their_numbers_across_what_a_kill_lost(tmp_path, indexed):
    write(tmp_path, f"{epochs([9, 8, 7, 6], indexed=indexed)} loss 40-42 || {epochs([3, 1, 2], 6, indexed=indexed)}")
    assert column(tmp_path, "loss") == {0: 10, 1: 10, 2: 10, 3: 10, 4: 3, 6: 10, 7: 10, 8: 10}
    assert [epoch for epoch, partial in column(tmp_path, "loss", "partial").items() if partial] == [4]
    board = tbe.load(tmp_path).compare()
    assert (board.rows[0].best_epoch, board.problems) == (7, ())
    assert "between steps 42 and 60 were lost" in board.notes[0]


def test_a_gap_keeps_the_numbers_where_only_some_batches_are_logged(tmp_path):
    turns = [f"loss {n * 40 + 5}-{n * 40 + 40}/5 val_loss {n * 40 + 40} ={abs(7 - n)}" for n in range(9)]
    write(tmp_path, " ".join([*turns[:4], "||", *turns[6:]]))
    assert rows(tmp_path, "best_epoch", "epochs") == [(".", 7, 9)]


def test_many_resumes_are_one_note_and_no_problem(tmp_path):
    write(tmp_path, " || ".join(f"{epochs([1], n)} loss {10 * n + 10}-{10 * n + 12}" for n in range(30)))
    board = tbe.load(tmp_path).compare()
    assert (board.notes, board.problems, board.rows[0].epochs) == ([".: resumed 29 times, replacing 87 points"], (), 31)


def test_marks_stand_at_their_own_time_and_at_the_join_of_the_steps(tmp_path):
    write(tmp_path, f"{epochs([3, 2], indexed=True)} || {epochs([1, 1], indexed=True)}")
    [restart] = described(tmp_path, restarts="append")["experiments"][0]["restarts"]
    assert (restart["x"], restart["step"], restart["seconds"]) == (2, 20, pytest.approx(3600, abs=1))
    assert curves_in(tmp_path, restarts="append")["validation"].steps.tolist() == [9, 19, 29, 39]


def test_attempts_of_a_step_or_two_are_no_trainings_although_none_after_them_is_longer(tmp_path):
    write(tmp_path / "x", "loss 0-20 || loss 0 || loss 0-1 || loss 0")
    assert [name for (name,) in rows(tmp_path)] in (["x", "x#1"], ["x#1", "x"])


def test_an_attempt_that_tests_before_it_trains_takes_that_test_with_it(tmp_path):
    whole = "test/:loss 0 =9  train/:loss 0-50/10  test/:loss 50 =4  train/:loss 60-100/10  test/:loss 100 =5"
    write(tmp_path / "x", f"{whole} || test/:loss 0 =1  train/:loss 0 || {whole}")
    assert rows(tmp_path, "best", "final") == [("x", 4, {}), ("x#1", 4, {})]


def test_a_folder_of_training_with_no_scalars_still_pairs_with_its_sibling(tmp_path):
    write(tmp_path, "x/test/:loss 0-3  y/train/:epoch_loss 0-3  y/val/:epoch_loss 0-3")
    SummaryWriter(tmp_path / "x/train").close()
    assert {one.run: one.split for one in tbe.load(tmp_path).epochs()} == {
        "x/test": "test",
        "y/train": "train",
        "y/val": "validation",
    }


@pytest.mark.parametrize("between", ["", "|", "||"])
def test_trainings_that_log_only_their_evaluations_are_each_a_run(tmp_path, between):
    write(tmp_path / "x", f"val_loss 0-3 =4..1 {between} val_loss 0-2 =5..3")
    assert rows(tmp_path, "best") == [("x#1", 1), ("x", 3)]


UNTRAINED_FIRST = "val_loss 0 =3  loss 0-9  val_loss 10 =2  loss 10-19  val_loss 20 =1"


@pytest.mark.parametrize(
    ("later", "expected"),
    [
        ("val_loss 0 =2.9", [("x", 1, 1, {})]),
        (f"val_loss 0 =2.9 || val_loss 0 =3.1 || {UNTRAINED_FIRST}", [("x", 1, 1, {}), ("x#1", 1, 1, {})]),
        ("val_loss 0 =0.5", [("x", 1, 1, {"val_loss": 0.5})]),
    ],
)
def test_an_attempt_that_only_evaluated_the_untrained_model_is_no_final_result(tmp_path, later, expected):
    write(tmp_path / "x", f"{UNTRAINED_FIRST} || {later}")
    assert sorted(rows(tmp_path, "best", "last", "final")) == expected
    assert {tag.points for one in tbe.load(tmp_path).explain() for tag in one.tags if tag.basis == "evaluation"} == {2}


@pytest.mark.parametrize(("counts", "names"), [((10, 20, 30), ["x"]), ((10, 20, 40), ["x", "x#1", "x#2"])])
def test_fits_of_one_epoch_are_one_training_only_if_their_updates_keep_the_pace(tmp_path, counts, names):
    fit = "validation/:evaluation_loss_vs_iterations {}  train/:epoch_loss+validation/:epoch_loss 0"
    write(tmp_path / "x", " | ".join(map(fit.format, counts)))
    assert sorted(name for name, _ in rows(tmp_path, "epochs")) == names


def test_trainings_of_one_epoch_each_keep_their_own_validation(tmp_path):
    fit = "train/:batch_loss 1-9  validation/:epoch_loss 0 ={}  train/:epoch_loss 0"
    write(tmp_path / "x", " || ".join(map(fit.format, (1, 2, 3, 4))))
    assert rows(tmp_path, "best", "epochs") == [("x#1", 1, 1), ("x#2", 2, 1), ("x#3", 3, 1), ("x", 4, 1)]


def test_folders_that_a_writer_made_are_chosen_by_a_glob(tmp_path):
    with SummaryWriter(tmp_path / "search") as writer:
        for size in (1, 2):
            writer.add_hparams({"size": size}, {"accuracy": size / 4})
    with SummaryWriter(tmp_path / "plain") as writer:
        for step in range(3):
            writer.add_scalars("Both/Loss", {"Training": 2, "Validation": 3}, step)
    logs = tbe.load(tmp_path)
    assert [row.best for row in logs.compare("accuracy", run="search/*").rows] == [0.5, 0.25]
    assert len(logs.epochs(run="plain/Both_Loss*")) == 2


def test_a_second_trainer_whose_first_step_lies_beyond_the_last_is_a_run_of_its_own(tmp_path):
    first = "eval/loss+train/epoch 10,20,30 =1,2,3  train/train_loss+train/total_flos 30"
    write(tmp_path / "x", f"{first} | train/loss+eval/loss+train/epoch 500,1000,1500,2000 =0.5,1,1.5,2")
    assert rows(tmp_path, "best", "epochs") == [("x", 0.5, 2), ("x#1", 1, 3)]


@pytest.mark.parametrize("whole", [{0}, {1}, {2}, {0, 2}])
def test_a_training_whose_training_file_is_missing_keeps_its_row(tmp_path, whole):
    fits = [
        f"{'train/:epoch_loss+' * (index in whole)}validation/:epoch_loss 0-{last} ={index + 1}"
        for index, last in enumerate((5, 7, 6))
    ]
    rows = tbe.load(write(tmp_path, " | ".join(fits))).compare().rows
    assert [(row.best, row.epochs) for row in rows] == [(1, 6), (2, 8), (3, 7)]


FORMULAS = {
    "epoch + i": lambda epoch, i: epoch + i,
    "too few batches": lambda epoch, i: 10 * epoch + i,
    "epoch * i": lambda epoch, i: epoch * i,
    "both from 1": lambda epoch, i: (epoch + 1) * (i + 1),
    "examples": lambda epoch, i: 17 * epoch + 32 * i,
}


def overlapping(formula, count, last=17):
    lengths = [17] * (count - 1) + [last]
    steps = (",".join(str(FORMULAS[formula](epoch, i)) for i in range(n)) for epoch, n in enumerate(lengths))
    return " ".join(f"loss {own} ={count - epoch}" for epoch, own in enumerate(steps))


@pytest.mark.parametrize("formula", FORMULAS)
@pytest.mark.parametrize("last", [17, 5, 1])
def test_a_step_whose_formula_overlaps_itself_marks_epochs_and_loses_no_point(tmp_path, formula, last):
    write(tmp_path, overlapping(formula, 5, last))
    assert column(tmp_path, "loss") == {0: 17, 1: 17, 2: 17, 3: 17, 4: last}
    assert column(tmp_path, "loss", "mean") == {0: 5, 1: 4, 2: 3, 3: 2, 4: 1}
    assert column(tmp_path, "loss", "partial")[4] == (last < 17)
    assert tbe.load(tmp_path).compare().notes == []


@pytest.mark.parametrize("between", ["", "||"])
def test_two_trainings_with_such_a_step_stay_two(tmp_path, between):
    write(tmp_path / "x", f"{overlapping('epoch + i', 4)} {between} {overlapping('epoch + i', 5)}")
    assert sorted(rows(tmp_path, "epochs")) == [("x", 5), ("x#1", 4)]


def test_rollbacks_after_unequal_numbers_of_steps_are_still_resumes(tmp_path):
    [note] = tbe.load(write(tmp_path, "loss 0-39 loss 30-79 loss 70-109")).compare().notes
    assert note.endswith("resumed 2 times, replacing 20 points")


@pytest.mark.parametrize("form", ["{}_{}", "{}/{}"])
@pytest.mark.parametrize(("word", "split"), [("val", "validation"), ("test", "test")])
def test_a_held_out_folder_that_lost_its_sibling_is_known_by_the_others(tmp_path, form, word, split):
    for run, own, loss in (("a", "train", 1), ("a", word, 3), ("b", word, 2)):
        write(tmp_path / form.format(run, own), f"loss 0-5 ={loss}")
    write(tmp_path / f"quick-{word}", "loss 0-5 =0")
    board = tbe.load(tmp_path).compare()
    assert board.split == split
    assert [(row.experiment, row.best) for row in board.rows] == [("b", 2), ("a", 3), (f"quick-{word}", None)]
    assert [row.experiment for row in tbe.load(tmp_path).compare(run=form.format("b", word)).rows] == ["b"]


@pytest.mark.parametrize(
    ("folder", "split"),
    [
        ("x/val", "validation"),
        ("Jan05_12-00-59_host_val", "validation"),
        ("12-00-59_cross_val", "train"),
        ("big_val", "train"),
    ],
)
def test_a_folder_that_can_only_be_of_validation_needs_no_sibling(tmp_path, folder, split):
    write(tmp_path / folder, "loss 100-500/100")
    assert tbe.load(tmp_path).compare().split == split


def test_trainings_that_log_less_often_than_the_first_are_no_resumes(tmp_path):
    later = (f"|| loss 100-1500/100 val_map 1537 ={score}" for score in (3, 1))
    write(tmp_path / "x", " ".join(["loss 10-1500/10 val_map 1537 =2", *later]))
    assert rows(tmp_path, "best") == [("x#2", 3), ("x#1", 2), ("x", 1)]


def test_a_short_training_that_ends_with_its_evaluation_is_not_hidden(tmp_path):
    write(tmp_path / "x", "loss 10-300/10 val_map 301 =2 || loss 10-90/10 || loss 10-1500/10 val_map 1537 =1")
    assert rows(tmp_path, "best") == [("x#1", 2), ("x", 1)]


@pytest.mark.parametrize(
    ("log", "names"),
    [
        ("train/:loss+test/:loss+metrics/:lr 0-9", ["x"]),
        ("train/:loss+test/:loss+real/:accuracy+fake/:accuracy 0-9", ["x"]),
        ("train/:loss+test/:loss+tree_1/:loss 0-9", ["x", "x/tree_1"]),
        ("train/:loss+test/:loss 0-9 | probe/:loss 0-9", ["x", "x/probe"]),
        ("wide/:loss+deep/:loss 0-9", ["x/deep", "x/wide"]),
    ],
)
def test_a_further_writer_beside_train_and_test_is_part_of_their_training(tmp_path, log, names):
    assert sorted(name for (name,) in rows(write(tmp_path / "x", log).parent)) == names


def test_a_tag_that_says_training_takes_its_split_from_a_pair_of_folders(tmp_path):
    board = tbe.load(write(tmp_path, "train/:training_loss 0-9 =1  test/:training_loss 4,9 =3,2")).compare()
    assert (board.split, board.metric, board.rows[0].best) == ("test", "loss", 2)


def test_a_further_writers_loss_is_kept_apart_from_the_trainings(tmp_path):
    write(tmp_path / "x", "train/:loss 0 =9  ema/:loss 0 =1  test/:loss 0 =8  train/:loss+ema/:loss+test/:loss 1-5 =7")
    assert {split: curve.table.mean[0] for split, curve in curves_in(tmp_path).items()} == {"train": 9, "test": 8}
    assert curves_in(tmp_path, "loss/ema")["train"].table.mean[0] == 1
