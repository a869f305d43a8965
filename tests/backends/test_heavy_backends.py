"""TensorFlow Probability, Paddle and JAX. The default run leaves this folder out; docs/logging.md has the command."""

import pytest

from tests.optimizers.rosenbrock import REASONS
from tests.writer import keras_training
from tests.writer.deepxde_checks import check_run, trained
from tests.writer.keras_checks import check_fit
from tests.writer.support import printed_json, python


@pytest.mark.parametrize(("backend", "more"), [("tfp", []), ("paddle", [({"maxfun": 9, "maxiter": 500}, "maxfun")])])
def test_the_backend_obeys_the_options_and_its_reason_is_read(tmp_path, backend, more):
    # TensorFlow and Paddle cannot share a process.
    checks = [(str(tmp_path), backend, *case) for case in [*REASONS, *more]]
    code = f"from tests.optimizers.rosenbrock import *\nfor one in {checks}: check_minimisation(*one); print(one[-1])"
    assert python("-c", code).stdout.split()[-len(checks) :] == [check[-1] for check in checks]


def test_the_deepxde_callback_works_on_tensorflow_2(tmp_path):
    recorded = trained(tmp_path, "tensorflow", "maxiter", "gtol")
    assert check_run(tmp_path / "maxiter", recorded["maxiter"], "tfp", "maxiter").stop.iterations == 20
    check_run(tmp_path / "gtol", recorded["gtol"], "tfp", "gtol")
    assert recorded["unobserved"] == recorded["maxiter"]


def test_the_keras_callback_works_on_jax(tmp_path):
    check_fit(tmp_path, printed_json(keras_training.__file__, tmp_path, KERAS_BACKEND="jax"))
