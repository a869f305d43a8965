"""Settings, repeats and windows that would give a confident and wrong statistic."""

import math
import random
import statistics

import pytest

import tb_ensemble_plugin as tbe
from tb_ensemble_plugin.compare.effects import Trial, effects_of
from tests.curves.answers import rows
from tests.curves.notation import write
from tests.curves.test_choice import state
from tests.events import Log


def trial(folder, best, **settings):
    return state(write(folder, f"loss+val_loss 0-3 =3..{best}"), **settings)


def grid(folder, name, values, own=lambda job: {}):
    for job in range(3 * len(values)):
        trial(
            folder / f"job_{job}", 1 + job // 3 / 2 + job / 1000, seed=job % 3, **{name: values[job // 3]}, **own(job)
        )
    return folder


@pytest.mark.parametrize(
    ("name", "values"), [("drop_path", (0, 0.1, 0.2)), ("config_file", ("a.yaml", "b.yaml", "c.yaml"))]
)
def test_a_setting_with_a_paths_name_decides_a_sweep(tmp_path, name, values):
    board = tbe.load(grid(tmp_path, name, values)).compare()
    assert ([row.n for row in board.folded], board.sweeps[0].effects[0].names) == ([3] * 3, [name])


@pytest.mark.parametrize("name", ["model_dir", "save", "output"])
def test_a_folder_that_each_run_has_to_itself_is_set_aside_until_the_user_counts_it(tmp_path, name):
    board = tbe.load(grid(tmp_path, "lr", (1, 2), lambda job: {name: f"runs/job_{job}"})).compare()
    assert ([row.n for row in board.folded], list(board.set_aside)) == ([3, 3], [name])
    assert f"Set aside as no settings: {name}." in str(board)
    assert tbe.load(tmp_path, hparam=f"{name}=setting").compare().groups == []


def test_the_user_sets_a_setting_aside(tmp_path):
    grid(tmp_path, "lr", (1, 2), lambda job: {"cores": job})
    (tmp_path / "tb-ensemble.toml").write_text('[hparams]\ncores = "ignored"')
    assert [row.n for row in tbe.load(tmp_path).compare().folded] == [3, 3]


def test_a_setting_that_differs_only_in_exploded_runs_is_not_beyond_chance(tmp_path):
    for index in range(10):
        trial(tmp_path / f"t{index}", 1 + index % 4 / 100, lr=(index + 1) / 1000, clip=1)
    for lr in (30, 1e6):
        trial(tmp_path / f"hot{lr}", 100 * lr, lr=lr, clip=0)
    [sweep] = tbe.load(tmp_path).compare().sweeps
    assert not [effect for effect in sweep.effects if "clip" in effect.names]
    assert "2 of 12 runs diverged" in sweep.notes[-1]


def test_identical_reruns_are_one_result(tmp_path):
    for name, best in {"a/seed_0": 1, "a/seed_1": 1, "a/seed_2": 1.01, "b/seed_0": 2, "b/seed_1": 2}.items():
        trial(tmp_path / name, best)
    board = tbe.load(tmp_path).compare()
    assert board.noise.verdict == "too_few"
    assert "equal to another run in every point" in board.notes[-1]


def test_the_one_setting_that_matters_in_a_random_search_explains_nearly_all():
    shares = []
    for rng in map(random.Random, range(20)):
        drawn = [{"lr": 10 ** rng.uniform(-5, -1), "dropout": rng.random()} for _ in range(20)]
        trials = [Trial(one, (math.log10(one["lr"]) + 3) ** 2 + rng.gauss(0, 0.05), str(one)) for one in drawn * 3]
        shares.append(effects_of(trials).effects[0].share)
    assert statistics.median(shares) > 0.9


def test_seeds_with_no_step_in_common_are_averaged_between_their_points(tmp_path):
    write(tmp_path, "@seed0 reward 1000-9000/1000 =1..9  @seed1 reward 1500-8500/1000 =3.5..10.5")
    [group] = tbe.load(tmp_path).compare().groups
    assert [(one.n, one.mean) for one in group.steps[1:-1]] == [(2, pytest.approx(n / 2 + 1)) for n in range(3, 18)]


def test_a_runs_best_is_its_own_and_its_beginning_does_not_beat_it(tmp_path):
    rng = random.Random(0)
    values = [(0.3 + 2 * math.exp(-step / 60)) * rng.lognormvariate(0, 0.3) for step in range(6000)]
    for name, count, every in (("short", 400, 1), ("long", 6000, 1), ("longest", 100, 500)):
        log = Log(tmp_path / name)
        for index, value in enumerate(values[:count]):
            log.scalar("loss", value, index * every)
    bests = dict(rows(tmp_path, "best"))
    assert bests["long"] < bests["short"]
    assert [bests[name] for name in ("short", "long")] == [
        rows(tmp_path / name, "best")[0][1] for name in ("short", "long")
    ]
