"""One real minimisation for each backend, under `for_backend`'s arguments. Each returns the result and the position."""

import numpy as np
import pytest

import tb_ensemble_plugin as tbe

START = [-1.2, 1.0, -0.5, 0.8]
REASONS = [({"gtol": 1e-4}, "gtol"), ({"maxiter": 5, "maxfun": 500}, "maxiter"), ({"ftol": 0.01}, "ftol")]


def valley(x, total):
    return 1 + total(100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2)


def with_scipy(options):
    from scipy.optimize import minimize, rosen_der

    result = minimize(
        valley, START, (np.sum,), "L-BFGS-B", lambda x, _: rosen_der(x), options=options.for_backend("scipy")
    )
    return result, result.x


def with_torch(options, dtype="float64", tilt=0):
    import torch

    x = torch.tensor(START, dtype=getattr(torch, dtype), requires_grad=True)
    optimizer = torch.optim.LBFGS([x], **options.for_backend("torch"))

    def closure():
        optimizer.zero_grad()
        loss = valley(x, torch.sum) + tilt * x.sum()
        loss.backward()
        return loss.detach()

    optimizer.step(closure)
    return optimizer, x.detach().numpy()


def with_tfp(options):
    import tensorflow as tf
    import tensorflow_probability as tfp

    def objective(x):
        return tfp.math.value_and_gradient(lambda x: valley(x, tf.reduce_sum), x)

    result = tfp.optimizer.lbfgs_minimize(objective, tf.constant(START, tf.float64), **options.for_backend("tfp"))
    return result, result.position.numpy()


def with_paddle(options):
    import paddle

    x = paddle.create_parameter([4], "float64", default_initializer=paddle.nn.initializer.Assign(np.array(START)))
    optimizer = paddle.optimizer.LBFGS(parameters=[x], **options.for_backend("paddle"))

    def closure():
        optimizer.clear_grad()
        loss = valley(x, paddle.sum)
        loss.backward()
        return loss

    optimizer.step(closure)
    return optimizer, x.numpy()


def logged(logdir, *arguments, **keywords):
    with tbe.Writer(logdir) as writer:
        writer.add_optimizer(*arguments, **keywords)
    return tbe.load(logdir).optimizers()[0].phases[-1]


def check_minimisation(logdir, backend, settings, reason):
    options = tbe.LBFGSOptions(maxcor=7, **settings)
    result, position = globals()[f"with_{backend}"](options)
    phase = logged(logdir, options, backend=backend, result=result)
    assert (phase.stop_reason, phase.backend_options, phase.notes) == (reason, options.for_backend(backend), [])
    assert (position == pytest.approx(np.ones(4), abs=1e-3)) == (reason == "gtol")
    assert (phase.stop.outcome == "converged") == (reason == "gtol")
    if reason == "maxiter":
        assert phase.stop.iterations == 5
