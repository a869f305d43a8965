"""Stable-Baselines3's `.zip`, which holds the policy as a file of `torch.save`."""

from __future__ import annotations

from tb_ensemble_plugin.architecture.checkpoints import torch_state
from tb_ensemble_plugin.architecture.checkpoints.contents import Contents
from tb_ensemble_plugin.architecture.checkpoints.hugging_face import Config
from tb_ensemble_plugin.architecture.ranges import ZIP, entry_as_file, first_entry, opened_zip
from tb_ensemble_plugin.logs.storage import File
from tb_ensemble_plugin.logs.unreadable import Unreadable

_POLICY = "policy.pth"
_ENTRIES = (b"data", b"policy.pth", b"policy.optimizer.pth", b"pytorch_variables.pth", b"_stable_baselines3_version")


def is_archive(file: File, beginning: bytes) -> bool:
    return first_entry(beginning) in _ENTRIES


def read(file: File, beginning: bytes, config: Config) -> Contents | None:
    with opened_zip(file, "an archive of Stable-Baselines3") as archive:
        if "parameter_list" in archive.namelist():
            raise Unreadable("is an agent of Stable Baselines 2, which is not read; Stable-Baselines3's are")
        if _POLICY not in archive.namelist():
            return None
        policy = entry_as_file(file, archive, _POLICY)
        return torch_state.read(policy, policy.read(0, len(ZIP)), Config(name="policy"))
