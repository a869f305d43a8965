"""Each remedy that we print is followed on a real problem, and must help."""

import numpy as np
import pytest
import torch
from scipy.optimize import minimize, rosen, rosen_der

import tb_ensemble_plugin as tbe
from tb_ensemble_plugin.optimizers.advice import Remedy
from tests.optimizers.fitting import fit
from tests.optimizers.rosenbrock import START, logged

WOLFE = {"line_search_fn": "strong_wolfe"}
LONG = {**WOLFE, "max_iter": 400, "max_eval": 2000}


def by_torch(logdir, **settings):
    optimizer, error = fit(**settings)
    return logged(logdir, optimizer), error


def by_scipy(logdir, objective, start=START, dtype=None, **settings):
    options = tbe.LBFGSOptions(**settings)
    result = minimize(objective, start, jac=True, method="L-BFGS-B", options=options.for_backend("scipy"))
    return logged(logdir, options, result=result, dtype=dtype), result


def valley(dtype=np.float64, sign=1, floor=0):
    def objective(x):
        x = x.astype(dtype)
        return float(rosen(x) + dtype(floor)), sign * rosen_der(x).astype(np.float64)

    return objective


def on_scipy(logdir, before, after):
    """The phase that advises, and the true losses before and after."""
    phase, first = by_scipy(logdir, **before)
    return phase, rosen(first.x), rosen(by_scipy(logdir, **before | after)[1].x)


def on_torch(logdir, before, after):
    return *by_torch(logdir, **before), fit(**before | after)[1]


def with_an_overflow(logdir):
    """A softmax of large logits, taken as written and then from their differences."""

    def solved(shift):
        def objective(logits):
            powers = np.exp(logits - shift(logits))
            return -np.log(powers[0] / powers.sum()), powers / powers.sum() - [1, 0]

        with np.errstate(all="ignore"):
            return by_scipy(logdir, objective, [800.0, 802.0])

    phase, broken = solved(lambda _: 0)
    return phase, np.nan_to_num(broken.fun, nan=np.inf), solved(np.max)[1].fun


def with_badly_scaled_inputs(logdir):
    random = np.random.RandomState(0)
    inputs = random.randn(40, 4)
    targets = inputs @ np.ones(4)

    def solved(scales):
        scaled = inputs * scales

        def objective(w):
            return np.mean((scaled @ w - targets) ** 2), 2 * scaled.T @ (scaled @ w - targets) / len(targets)

        return by_scipy(logdir, objective, np.zeros(4), "float64", gtol=1e-30)

    phase, result = solved([1, 1, 1, 1e-20])
    return phase, result.fun, solved(1)[1].fun


def without_a_line_search(logdir):
    def solved(**settings):
        x = torch.tensor([3.0], requires_grad=True)
        optimizer = torch.optim.LBFGS([x], **settings)

        def closure():
            optimizer.zero_grad()
            loss = (torch.exp(x) - x - 1).sum()
            loss.backward()
            return loss.detach()

        x.data -= 10
        optimizer.step(closure)
        return optimizer, closure

    optimizer, closure = solved()
    return logged(logdir, optimizer), np.nan_to_num(closure().item(), nan=np.inf), solved(**WOLFE)[1]().item()


def from_a_plateau(logdir):
    def well(x):
        return 1 - np.exp(-x @ x), 2 * x * np.exp(-x @ x)

    phase, result = by_scipy(logdir, well, [6.0])
    return phase, result.fun, by_scipy(logdir, well, [0.5])[1].fun


FOLLOWED = {
    Remedy.START_ELSEWHERE: from_a_plateau,
    Remedy.LOWER_FTOL: lambda at: on_torch(at, {**LONG, "tolerance_change": 1e-3}, {"tolerance_change": 0}),
    Remedy.RAISE_MAXITER: lambda at: on_torch(at, {**LONG, "max_iter": 5}, {"max_iter": 100}),
    Remedy.RAISE_MAXFUN: lambda at: on_torch(at, {**LONG, "max_eval": 7}, {"max_eval": 100}),
    Remedy.GO_ON: lambda at: on_torch(at, {**LONG, "max_iter": 5}, {"calls": 20}),
    Remedy.RAISE_MAXLS: lambda at: on_scipy(at, {"objective": valley(), "maxls": 1}, {"maxls": 20}),
    Remedy.CHECK_GRADIENT: lambda at: on_scipy(
        at, {"objective": valley(np.float32, sign=-1), "dtype": "float32"}, {"objective": valley(np.float32)}
    ),
    Remedy.FLOAT64: lambda at: on_scipy(
        at, {"objective": valley(np.float32, floor=1), "dtype": "float32"}, {"objective": valley(floor=1)}
    ),
    Remedy.FLOAT64_IF_NOT_YET: lambda at: on_scipy(
        at, {"objective": valley(np.float32, floor=1)}, {"objective": valley(floor=1)}
    ),
    Remedy.RESCALE: with_badly_scaled_inputs,
    Remedy.SEARCH_THE_LINE: without_a_line_search,
    Remedy.FIND_OVERFLOW: with_an_overflow,
}


@pytest.mark.parametrize("remedy", [one for one in Remedy if one is not Remedy.LOG_RESULT], ids=lambda one: one.name)
def test_following_the_remedy_cuts_the_loss_tenfold(tmp_path, remedy):
    phase, before, after = FOLLOWED[remedy](tmp_path)
    words = remedy.value.lower().split("{")
    assert words[0] in phase.stop.remedy.lower() and words[-1].rpartition("}")[2] in phase.stop.remedy.lower()
    assert after < before / 10


@pytest.mark.parametrize("as_result", [True, False])
def test_logging_an_optimizer_again_at_its_end_completes_its_phase(tmp_path, as_result):
    with tbe.Writer(tmp_path) as writer:
        optimizer, _ = fit(**WOLFE, max_iter=5, max_eval=50, before=lambda new: writer.add_optimizer(new, first_step=0))
        assert "result=" in tbe.load(tmp_path).optimizers()[0].phases[0].stop.remedy
        writer.add_optimizer(optimizer, result=optimizer if as_result else None)
    [phase] = tbe.load(tmp_path).optimizers()[0].phases
    assert (phase.first_step, phase.stop_reason, phase.stop.iterations) == (0, "maxiter", 5)


@pytest.mark.parametrize("seed", range(3))
def test_at_pytorchs_default_tolerances_the_tolerance_comes_before_float64(tmp_path, seed):
    settings = {**WOLFE, "seed": seed, "max_iter": 600, "max_eval": 3000, "history_size": 20}
    phase, error = by_torch(tmp_path, **settings)
    assert phase.stop.remedy.index("tolerance_change to 0") < phase.stop.remedy.index("float64")
    assert fit(**settings, tolerance_change=0, dtype=torch.float64)[1] < error / 2


def test_a_stop_on_a_wide_tolerance_names_it(tmp_path):
    phase, _ = by_torch(tmp_path, **LONG, tolerance_change=1e-3)
    assert phase.stop_reason == "ftol" and "likely cause is tolerance_change=0.001" in phase.stop.explanation


def test_a_wrong_gradient_in_float32_is_not_put_down_to_rounding(tmp_path):
    phase, _ = by_scipy(tmp_path, valley(np.float32, sign=-1), dtype="float32")
    assert phase.stop.remedy.startswith("Check that the gradient") and "float32" not in phase.stop.outcome


@pytest.mark.parametrize("max_eval", range(4, 40, 3))
def test_running_out_of_evaluations_is_seen_even_in_the_middle_of_a_line_search(tmp_path, max_eval):
    phase, _ = by_torch(tmp_path, **WOLFE, max_iter=500, max_eval=max_eval, tolerance_change=0)
    assert phase.stop_reason == "maxfun"


@pytest.mark.parametrize("given", [True, False])
def test_with_bounds_the_gradient_is_the_projected_one(tmp_path, given):
    options, bounds = tbe.LBFGSOptions(), [(2, None), (None, None)]
    result = minimize(lambda x: (x @ x, 2 * x), [3, 3], jac=True, bounds=bounds, options=options.for_backend("scipy"))
    stop = logged(tmp_path, options, result=result, bounds=bounds if given else None).stop
    assert (max(result.jac), stop.outcome, stop.projected) == (4, "converged", True)
    assert stop.largest_gradient <= options.gtol and "projected" in stop.explanation


def test_only_what_differs_from_pytorchs_own_defaults_is_marked(tmp_path):
    def changed(**settings):
        phase = logged(tmp_path, torch.optim.LBFGS([torch.zeros(1)], **settings))
        return [row.name for row in phase.settings if row.changed]

    assert (changed(), changed(history_size=5, lr=0.1)) == ([], ["maxcor", "lr"])
