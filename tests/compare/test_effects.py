"""Simulated sweeps, whose true effects are known."""

import itertools
import math

import numpy as np
import pytest
from scipy import stats

from tb_ensemble_plugin.compare.distributions import critical_95, f_tail
from tb_ensemble_plugin.compare.effects import Trial, effects_of


def trials(rng, settings, score, seeds=1, noise=1.0):
    return [Trial(one, score(one) + noise * rng.normal(), str(one)) for one in settings for _ in range(seeds)]


def grid(**values):
    return [dict(zip(values, chosen, strict=True)) for chosen in itertools.product(*values.values())]


def drawn(rng, count, others=4):
    return [
        {
            "lr": 10 ** rng.uniform(-5, -1),
            "opt": "ab"[rng.integers(2)],
            **{f"x{n}": rng.random() for n in range(others)},
        }
        for _ in range(count)
    ]


def by_name(found):
    return {effect.names[0]: effect for effect in found.effects}


@pytest.mark.parametrize("freedom", [1, 1.5, 3.7, 30, 999, 5000])
def test_the_distributions_equal_scipys(freedom):
    assert critical_95(freedom) == pytest.approx(stats.t.ppf(0.975, freedom), rel=1e-9)
    for ratio, above in itertools.product([0, 0.3, 1, 4, 50], [1, 2, 7]):
        assert f_tail(ratio, above, freedom) == pytest.approx(stats.f.sf(ratio, above, freedom), rel=1e-8)


def test_one_setting_gets_scipys_analysis_of_variance():
    runs = trials(np.random.default_rng(0), grid(units=[8, 16, 32]), lambda one: one["units"] / 16, seeds=4)
    true = stats.f_oneway(*([run.score for run in runs if run.settings["units"] == units] for units in (8, 16, 32)))
    assert effects_of(runs).effects[0].p == pytest.approx(true.pvalue)


def test_a_grids_shares_are_the_true_ones():
    # The variances are 4, 1 and 0, and the noise has 1.
    settings = grid(idle=[1, 2, 3], small=[-1, 1], large=[-2, 2])
    found = effects_of(trials(np.random.default_rng(1), settings, lambda one: one["small"] + one["large"], seeds=50))
    assert [(one.names, one.is_clear) for one in found.effects] == [
        (("large",), True),
        (("small",), True),
        (("idle",), False),
    ]
    assert [*(one.share for one in found.effects), found.noise] == pytest.approx([4 / 6, 1 / 6, 0, 1 / 6], abs=0.04)


def test_a_random_search_finds_a_setting_that_is_best_in_the_middle():
    rng = np.random.default_rng(2)
    runs = trials(rng, drawn(rng, 80), lambda one: (math.log10(one["lr"]) + 3) ** 2 + (one["opt"] == "a"), noise=0.3)
    found = effects_of(runs)
    assert [one.names[0] for one in found.effects if one.is_clear] == ["lr", "opt"]
    assert found.noise is None


def test_a_setting_gets_no_credit_for_often_coming_with_a_good_one():
    rng = np.random.default_rng(3)
    settings = [{"real": n % 2, "tag_along": (n + (n % 7 == 0)) % 2, "x": rng.random()} for n in range(100)]
    found = by_name(effects_of(trials(rng, settings, lambda one: 4 * one["real"])))
    assert found["real"].share > 0.7 and found["tag_along"].share < 0.02 and not found["tag_along"].is_clear


@pytest.mark.parametrize("design", ["grid", "random", "repeated"])
def test_a_sweep_with_no_effect_seldom_shows_one(design):
    rng, alarms = np.random.default_rng(4), 0
    for _ in range(200):
        settings = grid(a=[1, 2, 3], b=[1, 2], c=[1, 2]) if design == "grid" else drawn(rng, 30)
        # Each setting's repeats share an offset that no hyperparameter explains.
        offsets = {str(one): 3 * rng.normal() * (design == "repeated") for one in settings}
        found = effects_of(
            trials(rng, settings, lambda one, own=offsets: own[str(one)], 1 if design == "random" else 3)
        )
        alarms += any(one.is_clear for one in found.effects)
    assert alarms <= 18  # 5% would be 10.


def test_settings_that_change_together_are_one_and_too_few_runs_get_no_shares():
    rng = np.random.default_rng(5)
    settings = [{"lr": lr, "batch": lr * 320, "depth": depth} for lr in (0.1, 0.2) for depth in (1, 2)]
    found = effects_of(trials(rng, settings, lambda one: 100 * one["lr"], seeds=3))
    assert found.effects[0].names == ("lr", "batch") and "lr and batch always change together" in found.notes[0]
    few = effects_of(trials(rng, settings, lambda one: 100 * one["lr"]))
    assert "too few runs" in few.notes[0] and {one.share for one in few.effects} == {None}


def test_one_run_that_blew_up_does_not_hide_an_effect():
    runs = trials(np.random.default_rng(6), grid(a=[0, 5], b=[0, 1]), lambda one: one["a"], seeds=8)
    found = effects_of([runs[0]._replace(score=1e30), *runs[1:]])
    assert by_name(found)["a"].is_clear and "ranks" in found.notes[0]


def test_many_repeats_of_a_few_combinations_give_no_share_of_zero():
    tried = [(256, 1e-3, 1e-3), (256, 1e-3, 5e-4), (128, 1e-5, 1e-3), (128, 1e-3, 5e-4), (256, 1e-4, 1e-3)]
    settings = [dict(zip(("width", "decay", "lr"), one, strict=True)) for one in tried]
    found = effects_of(
        trials(np.random.default_rng(0), settings, lambda one: 3 * (one["decay"] == 1e-4) + 256 / one["width"], 8)
    )
    assert [effect.share for effect in found.effects] == [None] * 3
    assert "only 5 combinations" in found.notes[0]
