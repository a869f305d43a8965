"""The real Horovod on two ranks, in the environment that $HOROVOD_ENV names. docs/logging.md has the commands."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

import tb_ensemble_plugin as tbe
from tests.writer.support import ROOT

TARGETS, RATE = np.array([1, 3]), 0.0625
CASES = {
    "plain": {},
    "summed": {"op": "sum", "compression": "fp16"},
    "gathered": {"backward_passes_per_step": 2},
    "averaged": {"backward_passes_per_step": 2, "average_aggregated_gradients": True},
}
LOOPBACK = {"FI_PROVIDER": "tcp", "FI_TCP_IFACE": "lo", "UCX_TLS": "self,sm", "MPICH_INTERFACE_HOSTNAME": "127.0.0.1"}


@pytest.fixture(scope="module", params=["torch", "tensorflow", "keras"])
def trained(request, tmp_path_factory):
    logdir = tmp_path_factory.mktemp("ranks")
    programs = Path(os.environ.get("HOROVOD_ENV", ROOT / ".venv-horovod"), "bin")
    script = [programs / "python", "-I", Path(__file__).with_name("horovod_ranks.py")]
    command = [programs / "mpiexec.gforker", "-n", "2", *script, logdir, request.param, json.dumps(CASES)]
    done = subprocess.run(command, env=os.environ | LOOPBACK, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr[-3000:]
    return logdir, request.param


def losses_under(options):
    """Each rank's loss at each batch, worked out by hand."""
    passes = options["backward_passes_per_step"]
    scale = (2 if options["op"] == "Sum" else 1) * (1 if options["average_aggregated_gradients"] else passes)
    weight, losses = 0, []
    for batch in range(1, 13):
        losses.append((weight - TARGETS) ** 2)
        if batch % passes == 0:
            weight -= RATE * scale * 2 * (weight - TARGETS).mean()
    return np.array(losses)


@pytest.mark.parametrize("case", CASES)
def test_horovod_obeys_the_options_and_its_ranks_are_read_as_one_training(trained, case):
    logdir, backend = trained
    options = tbe.HorovodOptions(**CASES[case]).to_dict()
    options["average_aggregated_gradients"] &= backend != "torch"
    assert json.loads((logdir / f"{case}.given").read_text()) == options
    if backend == "tensorflow":  # The ranks use a Keras optimizer.
        assert tbe.HorovodOptions().remarks(backend)["op"].startswith("Ignored for a Keras optimizer")
        options["op"] = "Average"
    logs = tbe.load(logdir / case)
    [row] = logs.compare("train/loss").rows
    means = losses_under(options).reshape(3, -1).mean(axis=1)
    assert (row.epochs, row.best) == (3, pytest.approx(means[-1], rel=1e-3))
    pooled = next(one for one in logs.epochs("train/loss") if "rank" not in one.run)
    assert [epoch.mean for epoch in pooled.epochs] == pytest.approx(means, rel=1e-3)
