from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest

import tb_ensemble_plugin as tbe
from tests.writer.support import drawn, printed_json


def trained(logdir, backend, *cases):
    return printed_json(Path(__file__).with_name("deepxde_training.py"), logdir, *cases, DDE_BACKEND=backend)


def check_run(logdir, recorded, backend, reason):
    """Returns the L-BFGS phase."""
    logs, curves = tbe.load(logdir), drawn(logdir)
    assert logs.epochs().problems == ()
    assert {(one.kind, one.boundaries) for one in logs.epochs()} == {("per_epoch", "steps")}
    for split in ("train", "test") if reason != "nan" else ():
        rows = defaultdict(list)
        for step, losses in zip(recorded["steps"], recorded[split], strict=True):
            rows[step].append([sum(losses), *losses])
        for column, metric in enumerate(["loss", "loss/pde", "loss/boundary val"]):
            expected = {step: np.mean(found, axis=0)[column] for step, found in rows.items()}
            assert curves[metric, split] == pytest.approx(expected, rel=1e-5)
    assert ("l2_relative_error", "test") in curves
    assert logs.ensembles()[0].params == 19
    adam, lbfgs = logs.optimizers()[0].phases
    assert (adam.optimizer, adam.first_step, adam.last_step, adam.stop_reason) == ("adam", 0, 40, None)
    assert (lbfgs.optimizer, lbfgs.backend, lbfgs.stop_reason) == ("L-BFGS", backend, reason)
    assert (lbfgs.first_step, lbfgs.last_step) == (40, recorded["last_step"])
    return lbfgs
