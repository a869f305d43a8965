"""A physics-informed network for -u'' = pi^2 sin(pi x): Adam, then L-BFGS, which stalls in float32."""

import os

import digits
import numpy as np

import tb_ensemble_plugin as tbe

os.environ["DDE_BACKEND"] = "pytorch"
import deepxde as dde


def residual(x, u):
    return -dde.grad.hessian(u, x) / np.pi**2 - dde.backend.sin(np.pi * x)


def solution(x):
    return np.sin(np.pi * x)


def main() -> None:
    dde.config.set_random_seed(0)
    dde.optimizers.set_LBFGS_options(maxcor=50)
    # DeepXDE logs once for each call of PyTorch's L-BFGS, so short calls give a curve.
    dde.optimizers.LBFGS_options.update(iter_per_step=20, fun_per_step=25)
    interval = dde.geometry.Interval(-1, 1)
    ends = dde.icbc.DirichletBC(interval, solution, lambda _, on_boundary: on_boundary)
    data = dde.data.PDE(interval, residual, ends, num_domain=32, num_boundary=2, solution=solution, num_test=100)
    model = dde.Model(data, dde.nn.FNN([1, 16, 16, 1], "tanh", "Glorot uniform"))

    with digits.fresh_logdir("poisson_pinn") as logdir:
        callback = tbe.DeepXDECallback(logdir, loss_names=["pde", "boundary"])
        model.compile("adam", lr=0.003, metrics=["l2 relative error"])
        model.train(iterations=600, display_every=20, callbacks=[callback])
        model.compile("L-BFGS", metrics=["l2 relative error"])
        model.train(callbacks=[callback])


if __name__ == "__main__":
    main()
