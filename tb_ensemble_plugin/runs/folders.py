"""Which folders are one experiment, and what each one's name says about its split and rank."""

from __future__ import annotations

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

from tb_ensemble_plugin.logs.model import Folder
from tb_ensemble_plugin.names.tags import SPLIT_WORDS, Split
from tb_ensemble_plugin.patterns import regex
from tb_ensemble_plugin.runs.processes import times_of, written_together
from tb_ensemble_plugin.runs.producer import Producer, Role

_SPLIT_IN_NAME = regex(rf"(?<![a-z])({'|'.join(SPLIT_WORDS)})(?![a-z])", re.IGNORECASE)
_NUMBERED_SPLIT = regex(rf"(?<![a-z])({'|'.join(SPLIT_WORDS)})[-_]?\d{{1,6}}(?![a-z\d])", re.IGNORECASE)
_RANK_IN_NAME = regex(r"(?<![a-z])((local|global)[-_]?)?rank[-_=]?(\d{1,6})(?![a-z\d])", re.IGNORECASE)
_ENDS_IN_VALIDATION = regex(r"((?P<alone>^|/)|(?<!cross)(?<!no)(?<!with)[-_])val(id|idation)?$", re.IGNORECASE)
_SEPARATORS = "_-. "
_TIME_OF_DAY = regex(r"(?<!\d)([01]\d|2[0-3])([-_:]?)([0-5]\d)\2([0-5]\d)(?!\d)")
_SECONDS_BETWEEN_WRITERS = 2


def group_runs(folders: Mapping[str, Folder], producers: Sequence[Producer]) -> dict[str, tuple[Role, ...]]:
    runs = {name: folder for name, folder in folders.items() if folder.logs}
    makers = [producer for producer in producers if type(producer).role_of is not Producer.role_of]
    made = {}
    for name, folder in runs.items():
        if role := next(filter(None, (producer.role_of(folder, runs) for producer in makers)), None):
            made[name] = role
    roles = {name: made.get(name) or Role(folder, name) for name, folder in runs.items()}
    # A folder that a producer has given its split still shows what its siblings' names mean.
    roles |= _by_split({name: role for name, role in roles.items() if name not in made or role.split}) | made
    roles |= _further_writers({name: role for name, role in roles.items() if name not in made or role.split})
    # In x/train/eval, `eval` joins `train`, which joins x. A parent's name sorts first, so it has moved by then.
    for name, role in sorted(roles.items()):
        home = roles.get(role.experiment, role)
        if home.experiment != role.experiment:
            place = f"{home.place}/{role.place}"
            roles[name] = replace(role, experiment=home.experiment, place=place, split=role.split or home.split)
    ranks = _ranks({role.experiment for role in roles.values()})
    grouped: defaultdict[str, dict[tuple[int | None, str], list[Role]]] = defaultdict(dict)
    for role in roles.values():
        if role.experiment in ranks:
            role = replace(role, experiment=ranks[role.experiment][0], rank=ranks[role.experiment][1])
        # Folders share a place only if they were written in turn, unlike `val_x` and `x_val`.
        other = grouped[role.experiment].get((role.rank, role.place))
        if other and not (role.split and _NUMBERED_SPLIT.search(role.folder.name) and _are_in_turn([other[-1], role])):
            role = replace(role, place=role.folder.name)
        grouped[role.experiment].setdefault((role.rank, role.place), []).append(role)
    return {name: tuple([role for own in places.values() for role in own]) for name, places in grouped.items()}


def parent_folder(name: str) -> str:
    return name.rpartition("/")[0] or "."


def without_split_word(name: str) -> list[str]:
    """What a folder's name may be short for: `x/train` is of `x`."""
    return [_without(name, found) for found in _SPLIT_IN_NAME.finditer(name)]


def _without(name: str, found: re.Match[str]) -> str:
    before, after = name[: found.start()], name[found.end() :]
    if before and not before.endswith("/"):
        before = before[:-1] if before[-1] in _SEPARATORS else before
    else:
        after = after.lstrip(_SEPARATORS)
    return "/".join(part for part in (before + after).split("/") if part) or "."


def _by_split(roles: Mapping[str, Role]) -> dict[str, Role]:
    """A split's word in a folder's name counts where another run is named alike but for it.

    So `x/train` and `x/val` are one experiment, and a `train` or `test_run` with no such sibling is a run's name.
    """
    options = {
        name: [(_without(name, found), found.group()) for found in _SPLIT_IN_NAME.finditer(name)] for name in roles
    }
    options = _with_times_agreed(options | _one_for_each_evaluation(roles, options))
    splits_of: defaultdict[str, set[Split]] = defaultdict(set)
    for readings in options.values():
        for base, word in readings:
            # Often only the first rank validates, which then speaks for the others' folders too.
            splits_of[_RANK_IN_NAME.sub("rank", base)].add(SPLIT_WORDS[word.lower()])
    chosen: dict[str, tuple[str, str]] = {}
    for name, readings in options.items():
        paired = [
            (base, word)
            for base, word in readings
            if len(splits_of[_RANK_IN_NAME.sub("rank", base)]) > 1 or base in roles
        ]
        if readings and _is_validation_by_itself(roles[name].folder):
            paired.append(readings[-1])
        if paired and not holds_a_whole_training(roles[name].folder):
            chosen[name] = paired[-1]
    # A folder whose `train` sibling was too big to copy still looks like the held-out ones that have theirs.
    held_out = {
        _look_of(roles[name].folder, word) for name, (_, word) in chosen.items() if SPLIT_WORDS[word.lower()] != "train"
    }
    for name, readings in options.items() if held_out else ():
        if name not in chosen and readings and _look_of(roles[name].folder, readings[-1][1]) in held_out:
            chosen[name] = readings[-1]
    return {
        name: replace(roles[name], experiment=base, place=word, split=SPLIT_WORDS[word.lower()])
        for name, (base, word) in chosen.items()
    }


def _one_for_each_evaluation(
    roles: Mapping[str, Role], options: Mapping[str, list[tuple[str, str]]]
) -> dict[str, list[tuple[str, str]]]:
    """`dev-1-TIME`, `dev-2-TIME` and so on, written in turn beside one `train-TIME`, are its validation."""
    numbered: defaultdict[tuple[str, str], list[Role]] = defaultdict(list)
    for name in (name for name, readings in options.items() if readings):
        if (found := _NUMBERED_SPLIT.search(name)) and SPLIT_WORDS[found.group(1).lower()] != "train":
            numbered[_without(name, found), found.group(1)].append(roles[name])
    trained = {base for own in options.values() for base, word in own if SPLIT_WORDS[word.lower()] == "train"}
    in_turn = ((key, own) for key, own in numbered.items() if key[0] in trained and len(own) > 1 and _are_in_turn(own))
    return {role.folder.name: [key] for key, own in in_turn for role in own}


def _are_in_turn(roles: Sequence[Role]) -> bool:
    """Whether they log the same tags, and each only after another has ended."""
    spans = sorted(span for role in roles for log in role.folder.logs if log.has_dates and (span := times_of(log)))
    is_alike = all(role.folder.tags == roles[0].folder.tags for role in roles)
    return is_alike and len(spans) > 1 and all(one[1] < later[0] for one, later in pairwise(spans))


def _further_writers(roles: Mapping[str, Role]) -> dict[str, Role]:
    """Folders such as `x/metrics`, which the process that wrote `x/train` and `x/test` wrote at the same time.

    Numbered ones may be the members of an ensemble, and so may those that tell training from validation themselves.
    """
    splits: defaultdict[str, list[Folder]] = defaultdict(list)
    for name, role in roles.items():
        if role.split and role.experiment == parent_folder(name):
            splits[role.experiment].append(role.folder)
    joined = {}
    for name, role in roles.items() if splits else ():
        home, place = parent_folder(name), posixpath.basename(name)
        is_free = role.experiment == name != home and home in splits and not any(map(str.isdigit, place))
        if is_free and not holds_a_whole_training(role.folder) and written_together([role.folder], splits[home]):
            # Its `loss` must not be taken for a second account of the training's.
            shares_a_tag = any(role.folder.tags & folder.tags for folder in splits[home])
            joined[name] = replace(role, experiment=home, place=place, key=place if shares_a_tag else None)
    return joined


def _is_validation_by_itself(folder: Folder) -> bool:
    """Runs get called `test`, `train` or `cross_val`, but hardly `val` or `Jan05_12-00-59_host_val`."""
    if posixpath.basename(folder.name).lower() == "validation":
        return True
    found = _ENDS_IN_VALIDATION.search(folder.name)
    is_plain = found is not None and (found["alone"] is not None or _TIME_OF_DAY.search(folder.name) is not None)
    is_plain |= [word.lower() for word in _SPLIT_IN_NAME.findall(folder.name)] == [
        "validation"
    ] and "/validation/" in f"/{folder.name}".lower()
    return is_plain and not any(map(_SPLIT_IN_NAME.search, folder.tags))


def _look_of(folder: Folder, word: str) -> tuple[str, frozenset[str]]:
    """The split's word with the characters around it, and the tags."""
    path = f"/{folder.name}/"
    begin = path.rindex(word)
    return path[begin - 1 : begin + len(word) + 1], folder.tags


def _with_times_agreed(options: dict[str, list[tuple[str, str]]]) -> dict[str, list[tuple[str, str]]]:
    """Writers that each name their folder for the time may be a second apart: `12-00-59_train` and `12-01-00_val`."""
    timed: defaultdict[str, list[tuple[int, str]]] = defaultdict(list)
    sharing = Counter(readings[-1][0] for readings in options.values() if readings)
    for name, readings in options.items():
        if readings and sharing[base := readings[-1][0]] == 1 and (times := list(_TIME_OF_DAY.finditer(base))):
            hours, _, minutes, seconds = times[-1].groups()
            rest = f"{base[: times[-1].start()]}*{base[times[-1].end() :]}"
            timed[rest].append((3600 * int(hours) + 60 * int(minutes) + int(seconds), name))
    agreed = dict(options)
    for alike in timed.values():
        for (before, first), (after, second) in pairwise(sorted(alike)):
            (base, word), (_, other) = options[first][-1], options[second][-1]
            is_free = agreed[first] is options[first] and SPLIT_WORDS[word.lower()] != SPLIT_WORDS[other.lower()]
            if is_free and after - before <= _SECONDS_BETWEEN_WRITERS:
                agreed[second] = [(base, other)]
    return agreed


def holds_a_whole_training(folder: Folder) -> bool:
    """Whether the tags tell training from validation themselves, in a folder merely called `test` or `train`."""
    curves = {tag for log in folder.logs for tag, points in log.scalars.items() if len(points.steps) > 1}
    splits = {SPLIT_WORDS[word.lower()] for tag in curves or folder.tags for word in _SPLIT_IN_NAME.findall(tag)}
    return "train" in splits and len(splits) > 1


def _ranks(experiments: set[str]) -> dict[str, tuple[str, int]]:
    """Siblings are ranks only if one is rank 0: `lora_rank4` and `lora_rank8` are experiments."""
    siblings: defaultdict[str, dict[str, int]] = defaultdict(dict)
    for name in experiments:
        if found := _RANK_IN_NAME.search(name):
            siblings[_without(name, found)][name] = int(found.group(3))
    return {
        name: (base, number)
        for base, numbers in siblings.items()
        if len(set(numbers.values())) == len(numbers) > 1 and 0 in numbers.values()
        for name, number in numbers.items()
    }
