"""Inputs on which fuzzing once found a fault, and the seeds, which keep the targets working."""

import pytest

from tests.fuzz.targets import TARGETS, ask_everything

FINDINGS = {
    "an attribute whose type crashes the HDF5 library": ("hdf5", "2771923e4844460d0a1a0a4502"),
    "a heap on which the HDF5 library loops": ("hdf5", "fff60f0f0f0f0f0f0f0f0f0f0f020202fffff6f6020202f6f6"),
    "a first rank with nothing left": (
        "timeline",
        "a60d08d5db0b084ba10d0096b70b008ab70d0098db0d00eda60b082fa10d005eb70b0803"
        "b70b00b1db0b0845b70d089ba60d0871db0d08d7db0b0899a60d0803a10d08df",
    ),
    "an infinite AdaNet iteration": ("timeline", "1b0f0657880f065a1b0f0257880f06e32c0e09b32c0f0950880f0246"),
    "a training with no point in any epoch": ("timeline", "1a0f034b1a0d0662"),
    "evaluations whose epochs do not ascend": (
        "timeline",
        "000000000000000c012c2c090001240a0001320b01010401040100010001240a696e0101",
    ),
    "a second series of batches with more epochs": (
        "timeline",
        "0c0000010000d7d7d7ffffffd7d7d7d7d7d7d7d7d7d7d7d7d7d7d7d7d7d7d7d7d7d7d70000000000010c5dfb",
    ),
    "steps of an epoch scalar that wrap around": (
        "timeline",
        "6363636363636363636363636363636363636363636363636363636363632800000104010c8c0104"
        "00013100010401000101010c00040000010c00000104010001",
    ),
    "epochs that wrap around": (
        "timeline",
        "ad0909b7ad0801b0aa08091daa0809edaa08094aad08013dad09097bad0e09faad080952aa080956"
        "ad0e0960aa080171aa0e09e5ad0901a5ad0801e4aa08090faa090138ad0801dfad090142aa090973",
    ),
}
SEEDS = {f"seed of {name}": (name, seeds[0].hex()) for name, (_, seeds) in TARGETS.items()}
CASES = FINDINGS | SEEDS


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize(("target", "data"), CASES.values(), ids=CASES)
def test_every_view_answers_in_strict_json(tmp_path, target, data):
    ask_everything(TARGETS[target][0](tmp_path, bytes.fromhex(data)))
