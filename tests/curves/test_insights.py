import math
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tb_ensemble_plugin.curves.batches import Batches
from tb_ensemble_plugin.curves.findings import spikes
from tb_ensemble_plugin.wire.curves import View, curves
from tests.curves.answers import analysis_of, curves_in
from tests.events import Log, train

NOISES = {
    "normal": lambda rng, n: 1 + 0.1 * rng.normal(size=n),
    "skewed": lambda rng, n: rng.lognormal(0, 1, n),
    "exponential": lambda rng, n: rng.exponential(1, n),
    "none": lambda rng, n: np.ones(n),
}


def spike_indices(values):
    return spikes._peaks(values)


def falling_loss(noise, seed):
    return (0.1 + 5 * np.exp(-np.arange(5000) / 150)) * NOISES[noise](np.random.default_rng(seed), 5000)


@pytest.mark.parametrize("noise", NOISES)
def test_ordinary_noise_and_the_early_fall_are_not_spikes(noise):
    assert sum(len(spike_indices(falling_loss(noise, seed))) for seed in range(10)) <= 1


def test_each_burst_is_one_spike_at_its_peak():
    loss = falling_loss("normal", 0)
    loss[[1000, 1001, 1002, 4000]] *= [3, 9, 4, 3]
    loss[500] = math.nan
    assert spike_indices(loss) == [1001, 4000]


@given(st.lists(st.floats(), min_size=1, max_size=300), st.integers(8, 60))
def test_thinning_keeps_the_extremes_and_a_non_finite_point(values, limit):
    values, x = np.array(values), np.arange(len(values))
    thinned = Batches(x.astype(float), x.astype(float), x, values, "raw").thinned(limit)
    finite, kept = values[np.isfinite(values)], thinned.values[np.isfinite(thinned.values)]
    assert len(thinned.x) <= limit
    assert (kept.min(initial=np.inf), kept.max(initial=-np.inf)) == (
        finite.min(initial=np.inf),
        finite.max(initial=-np.inf),
    )
    assert (len(kept) < len(thinned.x)) == (len(finite) < len(values))


def findings(folder, goal="min"):
    [run] = curves(analysis_of(folder), "loss", ["."], View())["runs"]
    return SimpleNamespace(**run.findings[goal], first_nonfinite=run.first_nonfinite)


def test_overfitting_begins_after_the_best_epoch(tmp_path):
    train(tmp_path, [1.0, 0.7, 0.55, 0.5, 0.53, 0.58, 0.65, 0.72])
    found = findings(tmp_path)
    assert (found.best.epoch, found.best.value, found.overfit_from.epoch) == (3, 0.5, 4)


def test_a_noisy_plateau_is_not_overfitting(tmp_path):
    train(tmp_path, [1.0, 0.6, 0.52, 0.47, 0.53, 0.49, 0.54, 0.5, 0.53])
    assert findings(tmp_path).overfit_from is None


def test_the_first_non_finite_step_is_found_and_its_epoch_is_never_the_best(tmp_path):
    train(tmp_path, [2, 1, -math.inf, math.nan])
    found = findings(tmp_path)
    assert (found.best.epoch, found.first_nonfinite.epoch, found.first_nonfinite.step) == (1, 2, 12)


def test_an_unfinished_validation_is_never_the_best(tmp_path):
    log = Log(tmp_path)
    for epoch, values in enumerate([(3, 3), (2, 2), (0,)]):
        for batch in range(3):
            log.scalar("train/loss", 1, epoch * 3 + batch)
        for batch, value in enumerate(values):
            log.scalar("val/loss", value, epoch * 2 + batch)
    assert findings(tmp_path).best.epoch == 1


def test_the_frameworks_own_figure_makes_the_curve_and_the_batches_mean_stays_beside_it(tmp_path):
    log = Log(tmp_path)
    for epoch, figure in enumerate([1.25, 1.5]):
        log.scalar("loss_step", 1, 2 * epoch)
        log.scalar("loss_step", 2, 2 * epoch + 1)
        log.scalar("loss_epoch", figure, 2 * epoch + 1)
    curve = curves_in(tmp_path)["train"]
    assert curve.table.mean.tolist() == [1.25, 1.5]
    assert curve.batch_mean.tolist() == pytest.approx([1.5, math.nan], nan_ok=True)
    assert curve.table.max.tolist() == [2, 2]
