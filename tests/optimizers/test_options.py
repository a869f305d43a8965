import dataclasses
import sys
import types

import pytest

import tb_ensemble_plugin as tbe


def test_the_defaults_and_what_follows_from_them():
    options = tbe.LBFGSOptions()
    assert dataclasses.astuple(options) == (100, 0, 1e-8, 15000, 18750, 50)
    assert (options.iter_per_step, options.fun_per_step) == (1000, 1250)
    with pytest.raises(dataclasses.FrozenInstanceError):
        options.maxiter = 20


def test_derived_values_follow_a_new_maxiter_and_a_chosen_maxfun_stays():
    shorter = dataclasses.replace(tbe.LBFGSOptions(), maxiter=20)
    assert (shorter.maxfun, shorter.iter_per_step, shorter.fun_per_step) == (25, 20, 25)
    chosen = dataclasses.replace(tbe.LBFGSOptions(maxfun=9000), maxiter=3000)
    assert (chosen.maxfun, chosen.iter_per_step, chosen.fun_per_step) == (9000, 1000, 3000)


def test_each_backend_gets_its_own_names():
    options = tbe.LBFGSOptions(3, 0.1, 0.2, 4000, 6000, 7)
    assert options.for_backend("scipy") == dataclasses.asdict(options)
    assert options.for_backend("tfp") == {
        **{"num_correction_pairs": 3, "f_relative_tolerance": 0.1, "tolerance": 0.2},
        **{"max_iterations": 4000, "max_line_search_iterations": 7},
    }
    stepwise = {"history_size": 3, "tolerance_change": 0.1, "tolerance_grad": 0.2, "max_iter": 1000, "max_eval": 1500}
    assert (
        options.for_backend("torch") == options.for_backend("paddle") == {**stepwise, "line_search_fn": "strong_wolfe"}
    )
    assert tbe.LBFGSOptions(maxls=0).for_backend("torch")["line_search_fn"] is None
    assert options.remarks("tfp")["maxfun"].startswith("Ignored")
    with pytest.raises(ValueError, match="'scipy', 'tfp', 'torch', 'paddle'"):
        options.for_backend("jax")


@pytest.mark.parametrize(
    ("kind", "name", "value"),
    [
        *((tbe.LBFGSOptions, "maxcor", value) for value in (0, 1.5, "3", True, float("nan"))),
        *((tbe.LBFGSOptions, "gtol", value) for value in (-1, float("inf"), float("nan"), None)),
        (tbe.LBFGSOptions, "maxfun", 0),
        (tbe.LBFGSOptions, "maxls", -1),
        (tbe.HorovodOptions, "backward_passes_per_step", 0),
        (tbe.HorovodOptions, "average_aggregated_gradients", "yes"),
        (tbe.HorovodOptions, "op", "max"),
        (tbe.HorovodOptions, "compression", "zip"),
    ],
)
def test_a_wrong_value_is_refused_by_name(kind, name, value):
    with pytest.raises((TypeError, ValueError), match=name):
        kind(**{name: value})


def test_without_horovod_its_own_defaults_are_left_to_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "horovod", None)
    options = tbe.HorovodOptions(backward_passes_per_step=2, average_aggregated_gradients=True)
    assert options.for_backend("tensorflow") == {"backward_passes_per_step": 2, "average_aggregated_gradients": True}
    with pytest.warns(UserWarning, match="divide the loss"):
        assert options.for_backend("torch") == {"backward_passes_per_step": 2}
    with pytest.raises(ImportError, match=r"horovod\.torch"):
        tbe.HorovodOptions(op="sum").for_backend("torch")
    with pytest.raises(ValueError, match="Adasum"):
        tbe.HorovodOptions(op="adasum", average_aggregated_gradients=True)


def test_names_become_horovods_objects(monkeypatch):
    # Horovod must be compiled against MPI or Gloo, so a module with its constants stands in.
    compression = types.SimpleNamespace(none=object(), fp16=object())
    monkeypatch.setitem(sys.modules, "horovod.torch", types.SimpleNamespace(Compression=compression, Average=0, Sum=1))
    assert tbe.HorovodOptions().for_backend("torch") == {
        "compression": compression.none,
        "op": 0,
        "backward_passes_per_step": 1,
    }
    named = tbe.HorovodOptions("fp16", "sum").for_backend("torch")
    assert (named["compression"], named["op"]) == (compression.fp16, 1)
