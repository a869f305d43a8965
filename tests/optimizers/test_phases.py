import json

import numpy as np
import pytest
import torch
from scipy.optimize import minimize

import tb_ensemble_plugin as tbe
from tb_ensemble_plugin.cli.main import main
from tests.optimizers.rosenbrock import REASONS, check_minimisation, logged, with_scipy, with_torch


@pytest.mark.parametrize("backend", ["scipy", "torch"])
@pytest.mark.parametrize(("settings", "reason"), [*REASONS, ({"maxfun": 9, "maxiter": 500}, "maxfun")])
def test_the_backend_obeys_the_options_and_its_reason_is_read(tmp_path, backend, settings, reason):
    check_minimisation(tmp_path, backend, settings, reason)


def test_a_stall_is_never_convergence_and_float64_is_advised_only_where_it_is_not_in_use(tmp_path):
    options = tbe.LBFGSOptions(gtol=0)
    result, _ = with_scipy(options)
    assert "CONVERGENCE" in result.message
    unknown = logged(tmp_path, options, result=result)
    assert unknown.stop_reason == "no_change" and "if the loss is now computed in float32" in unknown.stop.remedy
    assert "already ran in float64" in logged(tmp_path, options, result=result, dtype=np.float64).stop.explanation
    single = logged(tmp_path, with_torch(options, "float32", tilt=0.3)[0])
    assert (single.stop_reason, single.stop.outcome) == ("no_change", "stalled in float32")
    assert "Train in float64" in single.stop.remedy


@pytest.mark.parametrize(
    ("objective", "reason"), [(lambda x: (x @ x, -2 * x), "line_search"), (lambda x: (np.nan, x * np.nan), "nan")]
)
def test_a_wrong_gradient_and_nan_are_told_apart(tmp_path, objective, reason):
    options = tbe.LBFGSOptions(maxls=5)
    result = minimize(objective, np.ones(2), jac=True, method="L-BFGS-B", options=options.for_backend("scipy"))
    assert logged(tmp_path, options, result=result).stop_reason == reason


def test_a_loop_that_just_ended_has_no_reason_even_with_cleared_gradients(tmp_path):
    optimizer, _ = with_torch(tbe.LBFGSOptions(maxiter=3, maxfun=100))
    optimizer.zero_grad(set_to_none=False)
    phase = logged(tmp_path, tbe.LBFGSOptions(), result=optimizer)
    assert (phase.stop_reason, phase.stop.outcome) == (None, "stopped for an unknown reason")
    assert "really given max_iter=3" in phase.notes[0]


def test_horovod_shows_its_ranks_and_effective_batch_or_asks_for_them(tmp_path):
    options = tbe.HorovodOptions("fp16", backward_passes_per_step=3)
    phase = logged(tmp_path, options, "torch", ranks=4, batch_size=32)
    assert (phase.ranks, phase.effective_batch_size, phase.options["op"]) == (4, 384, "Average")
    assert [row.name for row in phase.settings if row.changed] == ["compression", "backward_passes_per_step"]
    assert "ranks= and batch_size=" in logged(tmp_path, options, "torch").notes[0]


def test_a_restart_replaces_the_phases_from_its_first_step_on(tmp_path):
    with tbe.Writer(tmp_path) as writer:
        writer.add_optimizer("adam", settings={"lr": 0.1}, first_step=0, last_step=100)
        writer.add_optimizer(tbe.LBFGSOptions(), first_step=100, last_step=200)
    logged(tmp_path, torch.optim.SGD([torch.zeros(1)], lr=0.5), first_step=80, last_step=90)
    phases = tbe.load(tmp_path).optimizers()[0].phases
    assert [(one.optimizer, one.last_step, one.options["lr"]) for one in phases] == [
        ("adam", 80, 0.1),
        ("SGD", 90, 0.5),
    ]


@pytest.mark.parametrize(
    ("arguments", "keywords", "words"),
    [
        (({"maxcor": 3},), {}, "must be LBFGSOptions"),
        ((tbe.LBFGSOptions(), "jax"), {}, "backend must be one of"),
        ((tbe.LBFGSOptions(), "scipy", "done"), {}, "result must be"),
        (("adam",), {"first_step": 5, "last_step": 2}, "lies before"),
        (("adam",), {"dtype": "int8"}, "dtype must be"),
    ],
)
def test_wrong_arguments_are_refused(tmp_path, arguments, keywords, words):
    with pytest.raises((TypeError, ValueError), match=words):
        logged(tmp_path, *arguments, **keywords)


def test_the_command_prints_the_phases_or_says_what_to_log(tmp_path, capsys):
    assert main(["optimizers", str(tmp_path)]) == 1
    assert "add_optimizer" in capsys.readouterr().err
    options = tbe.LBFGSOptions(maxiter=2, maxfun=99)
    logged(tmp_path / "run", options, result=with_scipy(options)[0], first_step=0, last_step=2)
    assert main(["optimizers", str(tmp_path), "--format", "json"]) == 0
    [run] = json.loads(capsys.readouterr().out)["runs"]
    expected = {"optimizer": "L-BFGS", "backend": "scipy", "last_step": 2, "stop_reason": "maxiter"}
    assert run["run"] == "run" and run["phases"][0].items() >= expected.items()
    assert main(["optimizers", str(tmp_path)]) == 0
    assert "Raise maxiter." in capsys.readouterr().out
