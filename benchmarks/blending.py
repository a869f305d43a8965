"""`tb-ensemble members` on 200 members by 100,000 examples by 10 classes, beside a search for weights with SciPy."""

import tempfile
from pathlib import Path

import numpy as np

from benchmarks import processes

MEMBERS, EXAMPLES, CLASSES = 200, 100_000, 10

# What a notebook does: each member's log loss from scikit-learn, and one fit of the weights, with no held-out score.
NOTEBOOK = """
import sys, pathlib, numpy as np, scipy.optimize, sklearn.metrics
folder = pathlib.Path(sys.argv[1])
labels = np.load(folder / "labels.npy")
members = [np.load(file) for file in sorted(folder.glob("*/val.npy"))]
alone = [sklearn.metrics.log_loss(labels, one) for one in members]
true = np.array([one[np.arange(len(labels)), labels] for one in members], float)
def loss(weights):
    mixed = weights @ true
    return -np.log(mixed).mean(), -(true @ (1 / mixed)) / len(mixed)
assert scipy.optimize.minimize(
    loss, np.full(len(true), 1 / len(true)), jac=True, method="SLSQP", bounds=[(0, 1)] * len(true),
    constraints={"type": "eq", "fun": lambda weights: weights.sum() - 1}, tol=1e-8, options={"maxiter": 1000},
).success
"""


def write_predictions(folder: Path) -> None:
    """Members of unequal skill, who share a part of their mistakes."""
    random = np.random.default_rng(0)
    labels = random.integers(CLASSES, size=EXAMPLES)
    np.save(folder / "labels.npy", labels)
    signal = np.eye(CLASSES, dtype=np.float32)[labels]
    shared = random.standard_normal(signal.shape, np.float32)
    for member in range(MEMBERS):
        powers = np.exp(random.uniform(1.5, 2) * signal + shared + random.standard_normal(signal.shape, np.float32))
        (folder / f"model_{member}").mkdir()
        np.save(folder / f"model_{member}" / "val.npy", powers / powers.sum(axis=1, keepdims=True))


def measure() -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        write_predictions(Path(folder))
        files = ["--predictions", "*/val.npy", "--labels", "labels.npy", "--format", "json"]
        costs = {
            f"members --metric {metric}": processes.command("members", folder, *files, "--metric", metric)
            for metric in ("accuracy", "log_loss", "auc", "f1", "mse", "mae")
        }
        costs["scikit-learn's log loss and one fit by SciPy"] = processes.python("-c", NOTEBOOK, folder)
    return {
        f"{name}, {unit}": figure
        for name, cost in costs.items()
        for unit, figure in (("CPU s", cost.cpu_seconds), ("MB", cost.megabytes))
    }
