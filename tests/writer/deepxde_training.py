"""Poisson's equation by Adam and then L-BFGS, on DDE_BACKEND. Usage: LOGDIR CASE...; prints what DeepXDE recorded.

The first case runs again with no callback, so on PyTorch it must not reach gtol, where DeepXDE never returns.
"""

import json
import sys
from pathlib import Path

import deepxde as dde
import numpy as np

import tb_ensemble_plugin as tbe

CASES = {
    "stalls": ("float32", {"maxcor": 5, "gtol": 1e-12}),
    "maxiter": ("float64", {"maxiter": 20, "maxcor": 5}),
    "maxfun": ("float64", {"maxfun": 2}),
    "gtol": ("float64", {"gtol": 0.01}),
    "gtol_on_entry": ("float64", {"gtol": 1e6}),
    "nan": ("float32", {"maxls": 0, "maxcor": 2}),
}


def train(case, logdir):
    dtype, options = CASES[case]
    if dde.backend.backend_name == "tensorflow.compat.v1":
        dde.backend.tf.reset_default_graph()
    dde.config.set_default_float(dtype)
    dde.config.set_random_seed(1)
    dde.optimizers.set_LBFGS_options(**options)
    line = dde.geometry.Interval(-1, 1)

    def exact(x):
        return np.sin(np.pi * x)

    def residual(x, u):
        return dde.grad.hessian(u, x) + np.pi**2 * dde.backend.sin(np.pi * x)

    ends = dde.icbc.DirichletBC(line, exact, lambda _, on_boundary: on_boundary)
    data = dde.data.PDE(line, residual, ends, num_domain=12, num_boundary=2, solution=exact, num_test=20)
    model = dde.Model(data, dde.nn.FNN([1, 6, 1], "tanh", "Glorot uniform"))

    def callbacks():
        return [tbe.DeepXDECallback(logdir, loss_names=["pde", "boundary val"])] if logdir else []

    model.compile("adam", lr=0.01, metrics=["l2 relative error"], verbose=0)
    model.train(iterations=40, display_every=10, callbacks=callbacks(), verbose=0)
    weights = [float("nan"), 1.0] if case == "nan" else None
    model.compile("L-BFGS", metrics=["l2 relative error"], loss_weights=weights, verbose=0)
    history, state = model.train(display_every=10, callbacks=callbacks(), verbose=0)
    assert "append" not in vars(history)
    losses = {"train": np.array(history.loss_train).tolist(), "test": np.array(history.loss_test).tolist()}
    return {"steps": list(map(int, history.steps)), **losses, "last_step": int(state.step)}


if __name__ == "__main__":
    recorded = {case: train(case, Path(sys.argv[1], case)) for case in sys.argv[2:]}
    print(json.dumps({**recorded, "unobserved": train(sys.argv[2], None)}))
