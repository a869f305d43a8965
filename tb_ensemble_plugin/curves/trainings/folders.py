"""Which runs are one experiment, and what each run's name says about its split and rank."""

from __future__ import annotations

import posixpath
import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace

from tb_ensemble_plugin.curves.names import SPLIT_WORDS, Split
from tb_ensemble_plugin.logs.model import Folder

_SPLIT_IN_NAME = re.compile(rf"(?<![a-z])({'|'.join(SPLIT_WORDS)})(?![a-z])", re.IGNORECASE)
_RANK_IN_NAME = re.compile(r"(?<![a-z])((local|global)[-_]?)?rank[-_=]?(\d{1,6})(?![a-z\d])", re.IGNORECASE)
_SEARCH_PART = re.compile(r"(^|/)(ensemble|subnetwork|candidate)/t\d+_")
_TIMESTAMP = re.compile(r"\d{10}\.\d+")
_SEPARATORS = "_-. "


@dataclass(frozen=True)
class Role:
    """A run's part in its experiment."""

    folder: Folder
    experiment: str
    split: Split | None = None
    rank: str | None = None
    key: str | None = None
    """For a folder made by `add_scalars`: the key that completes its tag."""
    aside: bool = False
    """Made by `add_hparams`: its scalars are final results and not part of the training."""


def group_runs(folders: Mapping[str, Folder]) -> dict[str, tuple[Role, ...]]:
    runs = {name: folder for name, folder in folders.items() if folder.logs}
    roles = {name: _made_by_a_writer(folder, runs) or Role(folder, name) for name, folder in runs.items()}
    roles.update(_by_split({name: role for name, role in roles.items() if role.experiment == name}))
    for name, role in roles.items():
        if role.key is not None or role.aside:  # These follow their writer's own folder.
            home = roles.get(role.experiment, role)
            roles[name] = replace(role, experiment=home.experiment, split=home.split)
    ranks = _ranks({role.experiment for role in roles.values()})
    grouped: defaultdict[str, list[Role]] = defaultdict(list)
    for role in roles.values():
        experiment, rank = ranks.get(role.experiment, (role.experiment, None))
        grouped[experiment].append(replace(role, experiment=experiment, rank=rank) if rank else role)
    return {name: tuple(members) for name, members in grouped.items()}


def search_of(experiment: str) -> str | None:
    """The AdaNet model_dir that holds this candidate or subnetwork, if it is named like one."""
    found = _SEARCH_PART.search(experiment)
    return (experiment[: found.start()] or ".") if found else None


def _made_by_a_writer(folder: Folder, runs: Mapping[str, Folder]) -> Role | None:
    parent, base = posixpath.split(folder.name)
    if (parent or ".") in runs and _TIMESTAMP.fullmatch(base) and any(b.plugin == "hparams" for b in folder.blobs):
        return Role(folder, parent or ".", aside=True)
    if any(len(log.scalars) > 1 for log in folder.logs):
        return None
    tags = {tag for log in folder.logs for tag in log.scalars}
    if len(tags) != 1:
        return None
    [tag] = tags
    # PyTorch names the folder TAG_KEY, with `_` for `/` in the tag; tensorboardX names it TAG/KEY.
    for stem in (tag.replace("/", "_") + "_", tag + "/"):
        home, found, key = f"/{folder.name}".rpartition(f"/{stem}")
        if found and (home[1:] or ".") in runs:
            return Role(folder, home[1:] or ".", key=key)
    return None


def _without(name: str, found: re.Match[str]) -> str:
    before, after = name[: found.start()], name[found.end() :]
    if before and not before.endswith("/"):
        before = before[:-1] if before[-1] in _SEPARATORS else before
    else:
        after = after.lstrip(_SEPARATORS)
    return "/".join(part for part in (before + after).split("/") if part) or "."


def _by_split(roles: Mapping[str, Role]) -> dict[str, Role]:
    """A split's name in a folder's counts where another run is named alike but for it, so `test_run` alone does not."""
    options = {
        name: [(_without(name, found), SPLIT_WORDS[found.group().lower()]) for found in _SPLIT_IN_NAME.finditer(name)]
        for name in roles
    }
    splits_of: defaultdict[str, set[Split]] = defaultdict(set)
    for readings in options.values():
        for base, split in readings:
            splits_of[base].add(split)
    joined = {}
    for name, readings in options.items():
        if not readings or _holds_a_whole_training(roles[name].folder):
            continue
        parent, last = posixpath.split(name)
        paired = [(base, split) for base, split in readings if len(splits_of[base]) > 1 or base in roles]
        if last.startswith("eval_") and (parent or ".") in roles:  # An Estimator's named evaluation.
            paired.append((parent or ".", "validation"))
        elif last.lower() in ("train", "validation"):
            paired.append(readings[-1])
        if paired:
            joined[name] = replace(roles[name], experiment=paired[-1][0], split=paired[-1][1])
    for name, role in joined.items():  # As in x/train/eval.
        if role.experiment in joined:
            joined[name] = replace(role, experiment=joined[role.experiment].experiment)
    return joined


def _holds_a_whole_training(folder: Folder) -> bool:
    """Whether the tags tell training from validation themselves, in a folder that is merely called `test` or `dev`."""
    if posixpath.basename(folder.name).lower() in ("train", "validation"):
        return False
    tags = (tag for log in folder.logs for tag in log.scalars)
    splits = {SPLIT_WORDS[word.lower()] for tag in tags for word in _SPLIT_IN_NAME.findall(tag)}
    return "train" in splits and len(splits) > 1


def _ranks(experiments: set[str]) -> dict[str, tuple[str, str]]:
    """Siblings are ranks only if one is rank 0: `lora_rank4` and `lora_rank8` are experiments."""
    siblings: defaultdict[str, dict[str, int]] = defaultdict(dict)
    for name in experiments:
        if found := _RANK_IN_NAME.search(name):
            siblings[_without(name, found)][name] = int(found.group(3))
    return {
        name: (base, f"rank {number}")
        for base, numbers in siblings.items()
        if len(set(numbers.values())) == len(numbers) > 1 and 0 in numbers.values()
        for name, number in numbers.items()
    }
