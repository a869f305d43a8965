import csv
import io
import math
from xml.etree import ElementTree

import pytest
import torch
from scipy import stats

import tb_ensemble_plugin as tbe
from tb_ensemble_plugin.cli.main import main
from tb_ensemble_plugin.names.hparams import role_of
from tests.events import log_hparams, train


def groups_of(logdir, runs):
    for index, (name, hparams) in enumerate(runs.items()):
        log = train(logdir / name, [9, index + 1])
        if hparams:
            log_hparams(log, **hparams)
    return {group.name: len(group.experiments) for group in tbe.load(logdir).compare().groups}


def seeds(pattern, numbers=(0, 1), **hparams):
    return {pattern.format(number): hparams and {**hparams, "seed": number} for number in numbers}


LAYOUTS = {
    "counters": (seeds("version_{}", lr=0.1) | seeds("version_1{}", lr=0.2), {"lr=0.1": 2, "lr=0.2": 2}),
    "paths and names": (
        {f"version_{n}": {"lr": 1, "seed": n, "run_name": f"r{n}", "data_dir": f"/job{n}/mnist"} for n in (0, 1)},
        {"version_*": 2},
    ),
    "another data set": ({f"version_{n}": {"seed": n, "data_dir": f"/data/{d}"} for n, d in enumerate("ab")}, {}),
    "times": (seeds("mlp_2025-06-0{0}_10-00-00_seed{0}", (1, 2)), {"mlp_*_seed*": 2}),
    "a seed that comes twice": (seeds("exp1/seed{}") | seeds("exp2/seed{}"), {"exp1/seed*": 2, "exp2/seed*": 2}),
    "one seed of each": (seeds("exp{}/seed0"), {}),
    "names that hide a setting": ({"seed0": {"lr": 1}, "seed1": {"lr": 2}}, {}),
    "a crash before the hyperparameters": (seeds("a/seed{}", lr=1) | {"a/seed2": {}}, {"a/seed*": 3}),
    "two models with one seed": ({"cnn": {"lr": 1, "seed": 0}, "mlp": {"lr": 1, "seed": 0}}, {}),
    "two models with two seeds": ({"cnn": {"lr": 1, "seed": 0}, "mlp": {"lr": 1, "seed": 1}}, {}),
    "two models with versions": (
        seeds("cnn/version_{}", lr=1) | seeds("mlp/version_{}", (2, 3), lr=1),
        {"cnn/version_*": 2, "mlp/version_*": 2},
    ),
    "random names in a sweep": (
        {"brisk": {"lr": 1, "seed": 0}, "calm": {"lr": 1, "seed": 1}, "eager": {"lr": 2, "seed": 0}},
        {"lr=1": 2},
    ),
    "counters alone": (seeds("version_{}"), {}),
}


@pytest.mark.parametrize(("runs", "groups"), LAYOUTS.values(), ids=LAYOUTS)
def test_repeats_are_found_and_named(tmp_path, runs, groups):
    assert groups_of(tmp_path, runs) == groups


def test_with_no_seed_only_runs_of_one_length_are_repeats(tmp_path):
    for number, (lr, epochs) in enumerate([(1, 2), (1, 2), (1, 5), (2, 2)]):
        log_hparams(train(tmp_path / f"version_{number}", [number + 1] * epochs), lr=lr)
    [group] = tbe.load(tmp_path).compare().groups
    assert (group.name, group.experiments) == ("lr=1", ["version_0", "version_1"])


def test_runs_whose_checkpoints_differ_are_no_repeats_whatever_their_hyperparameters(tmp_path):
    for number, width in enumerate((4, 4, 8)):
        (tmp_path / f"version_{number}").mkdir()
        torch.save(torch.nn.Linear(2, width).state_dict(), tmp_path / f"version_{number}/model.pt")
    assert groups_of(tmp_path, seeds("version_{}", range(3), lr=1)) == {"version_*": 2}


@pytest.mark.parametrize(
    ("role", "names"),
    [
        ("seed", "seed data_seed randomSeed seed_everything random_state trainer/seed"),
        ("fold", "fold fold_idx data.fold cv_index"),
        ("circumstance", "save_dir run_name logger.tensorboard.name num_workers device ckpt_path"),
        ("label", "name drop_path config_file model_name_or_path"),
        ("setting", "lr n_folds num_seeds model.name env_id hidden_size log_std_init"),
    ],
)
def test_a_hyperparameters_name_says_its_role(role, names):
    assert {name: role_of(name) for name in names.split()} == dict.fromkeys(names.split(), role)


SCORES = {(0.1, 8): [1, 2, 4], (0.1, 16): [1.5, 2.25, 4.5], (0.5, 8): [5, 6, math.nan], (0.5, 16): [7, 8, 9]}


@pytest.fixture(scope="module")
def sweep(tmp_path_factory):
    logdir = tmp_path_factory.mktemp("sweep")
    runs = [(*settings, *run) for settings, scores in SCORES.items() for run in enumerate(scores)]
    for number, (lr, units, fold, score) in enumerate(runs):
        log = train(logdir / f"version_{number}", [score + 1, score])
        log_hparams(log, lr=lr, units=units, fold=fold, note="<b>same</b>")
    return logdir


def test_the_best_two_groups_are_paired_by_their_folds(sweep):
    noise, true = tbe.load(sweep).compare().noise, stats.ttest_rel(SCORES[0.1, 8], SCORES[0.1, 16])
    assert (noise.groups, noise.paired) == (["lr=0.1, units=8", "lr=0.1, units=16"], True)
    assert (noise.low, noise.high, noise.p) == pytest.approx((*true.confidence_interval(), true.pvalue))


def test_a_winner_whose_runs_diverged_says_so(sweep):
    board = tbe.load(sweep).compare(where={"lr": 0.5})
    assert [(row.n, row.failed, row.diverged) for row in board.folded] == [(2, 1, 1), (3, 0, 0)]
    assert "1 of 3 runs of lr=0.5, units=8 diverged" in str(board)


def test_the_command_filters_and_groups_by_several_names(sweep, capsys):
    assert main(["compare", str(sweep), "--where", "lr<0.2", "--group-by", "lr,fold", "--fold", "--format", "csv"]) == 0
    rows = list(csv.DictReader(io.StringIO(capsys.readouterr().out)))
    assert [(row["group"], row["best_mean"], row["hparams.fold"]) for row in rows] == [
        ("lr=0.1, fold=0", "1.25", "0"),
        ("lr=0.1, fold=1", "2.125", "1"),
        ("lr=0.1, fold=2", "4.25", "2"),
    ]


def test_only_the_hyperparameters_that_vary_are_columns(sweep):
    board = tbe.load(sweep).compare()
    assert list(board.to_pandas().filter(like="hparams")) == ["hparams.lr", "hparams.units", "hparams.fold"]
    assert str(board).splitlines()[3].split()[-3:] == ["lr", "units", "fold"]


def test_an_unknown_name_is_refused_with_the_known_ones(sweep):
    with pytest.raises(LookupError, match="'rate'; there are: lr, units, fold"):
        tbe.load(sweep).compare(group_by="rate")


def test_a_notebook_gets_tables_and_pictures_in_which_names_stay_text(sweep):
    logs, svg = tbe.load(sweep), "{http://www.w3.org/2000/svg}"
    board = ElementTree.fromstring(logs.compare(group_by="note")._repr_html_())
    assert len(board.findall(f".//{svg}circle")) == 11
    assert "note=<b>same</b>" in [cell.text for cell in board.iter("td")]
    curves = ElementTree.fromstring(logs.epochs(run="version_[01]")._repr_html_())
    assert len(curves.findall(f".//{svg}polyline")) == 4
    assert len(curves.findall(".//tbody/tr")) == 8
    for result in (logs.explain(), logs.scalars(), logs.ensembles(), logs.optimizers(), logs.members()):
        assert ElementTree.fromstring(result._repr_html_()).find("table") is not None
