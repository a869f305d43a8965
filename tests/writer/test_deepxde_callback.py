from pathlib import Path

import pytest

import tb_ensemble_plugin as tbe
from tests.writer.deepxde_checks import check_run, trained
from tests.writer.support import python


@pytest.fixture(scope="module")
def on_pytorch(tmp_path_factory):
    logdir = tmp_path_factory.mktemp("pytorch")
    return logdir, trained(logdir, "pytorch", "stalls", "gtol", "maxiter", "gtol_on_entry", "nan")


def test_a_stall_in_float32_is_not_convergence_and_float64_is_advised(on_pytorch):
    logdir, recorded = on_pytorch
    phase = check_run(logdir / "stalls", recorded["stalls"], "torch", "no_change")
    assert phase.stop.largest_gradient > phase.options["gtol"]
    assert (phase.dtype, "float64" in phase.stop.remedy) == ("float32", True)


def test_watching_does_not_change_the_training(on_pytorch):
    _, recorded = on_pytorch
    assert recorded["unobserved"] == recorded["stalls"]


def test_it_reports_what_the_optimizer_was_really_given(on_pytorch):
    logdir, recorded = on_pytorch
    phase = check_run(logdir / "maxiter", recorded["maxiter"], "torch", "maxiter")
    assert (phase.options["maxiter"], phase.backend_options["max_iter"]) == (20, 1000)
    assert "really given max_iter=1000" in phase.notes[0]
    assert [row.name for row in phase.settings if row.changed] == ["maxcor", "maxiter"]


@pytest.mark.parametrize(("case", "reason"), [("gtol", "gtol"), ("gtol_on_entry", "gtol"), ("nan", "nan")])
def test_an_endless_or_diverged_run_ends_with_its_reason(on_pytorch, case, reason):
    logdir, recorded = on_pytorch
    check_run(logdir / case, recorded[case], "torch", reason)


def test_on_tensorflow_1_it_overhears_scipy_without_changing_the_training(tmp_path):
    recorded = trained(tmp_path, "tensorflow.compat.v1", "maxfun", "gtol_on_entry")
    assert "EVALUATIONS" in check_run(tmp_path / "maxfun", recorded["maxfun"], "scipy", "maxfun").stop.message
    assert check_run(tmp_path / "gtol_on_entry", recorded["gtol_on_entry"], "scipy", "gtol").stop.iterations == 0
    assert recorded["unobserved"] == recorded["maxfun"]


def test_under_horovod_both_the_optimizer_and_horovods_options_are_logged(tmp_path):
    python(Path(__file__).with_name("deepxde_on_horovod.py"), tmp_path)
    adam, horovod = tbe.load(tmp_path).optimizers()[0].phases
    assert (adam.optimizer, horovod.optimizer, horovod.last_step, horovod.ranks) == ("adam", "Horovod", 10, 2)
    changed = {row.name: row.value for row in horovod.settings if row.changed}
    assert changed == {"compression": "fp16", "op": "Sum", "backward_passes_per_step": 3}


@pytest.mark.parametrize(("names", "error"), [("pde", TypeError), (["a", ""], TypeError), (["a", "a"], ValueError)])
def test_wrong_names_are_refused(tmp_path, names, error):
    with pytest.raises(error, match="loss_names"):
        tbe.DeepXDECallback(tmp_path, names)
