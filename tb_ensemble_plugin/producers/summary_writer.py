"""The further folders that PyTorch's and tensorboardX's SummaryWriter make: for `add_scalars` and `add_hparams`."""

from __future__ import annotations

from collections.abc import Mapping

from tb_ensemble_plugin.logs.model import Folder
from tb_ensemble_plugin.patterns import regex
from tb_ensemble_plugin.runs.finals import holds_only_results
from tb_ensemble_plugin.runs.folders import parent_folder
from tb_ensemble_plugin.runs.producer import Producer, Role

_TIMESTAMP = regex(r"\d{10}\.\d+")
_NOT_IN_A_TAG = regex(r"[^-/\w.]")


class SummaryWriter(Producer):
    """It tells nothing of the loop that used it, so it never claims a run."""

    def role_of(self, folder: Folder, runs: Mapping[str, Folder]) -> Role | None:
        return _of_add_hparams(folder, runs) or _of_add_scalars(folder, runs)


def _of_add_hparams(folder: Folder, runs: Mapping[str, Folder]) -> Role | None:
    """It writes below the writer's folder, under the time or under its `run_name`."""
    if folder.name == "." or not all(map(holds_only_results, folder.logs)):
        return None
    has_scores = any(tag != "hp_metric" for tag in folder.tags)
    home = parent_folder(folder.name)
    while home not in runs and home != ".":
        home = parent_folder(home)
    place = folder.name.removeprefix(f"{home}/")
    return Role(folder, home, place) if home in runs and (has_scores or _TIMESTAMP.fullmatch(place)) else None


def _of_add_scalars(folder: Folder, runs: Mapping[str, Folder]) -> Role | None:
    if any(len(log.scalars) > 1 for log in folder.logs):
        return None
    tags = folder.tags
    if len(tags) != 1:
        return None
    [tag] = tags
    # PyTorch names the folder TAG_KEY, with `_` for `/` in the tag, and tensorboardX names it TAG/KEY. That one also
    # writes `_` for each odd character in the tag, but not in the folder's name.
    path = f"/{folder.name}"
    for stem in (tag.replace("/", "_") + "_", tag + "/"):
        begin = _NOT_IN_A_TAG.sub("_", path).rfind(_NOT_IN_A_TAG.sub("_", f"/{stem}"))
        if begin >= 0 and (home := path[1:begin] or ".") in runs:
            return Role(folder, home, path[begin + 1 :], key=path[begin + 1 + len(stem) :])
    return None


PRODUCERS = (SummaryWriter(),)
