"""What each tag of an experiment means: its spelling, what the producer knows, and what the other tags show."""

from __future__ import annotations

import functools
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from tb_ensemble_plugin import payload
from tb_ensemble_plugin.names.metrics import goal_of
from tb_ensemble_plugin.names.tags import SPLIT_WORDS, Split, TagName, parse_tag
from tb_ensemble_plugin.reading.timeline import Orders, Trace
from tb_ensemble_plugin.reasons import Reason, Rule
from tb_ensemble_plugin.runs.declared import as_declared
from tb_ensemble_plugin.runs.producer import Producer
from tb_ensemble_plugin.runs.ranks import ScalarFile
from tb_ensemble_plugin.settings import matches

BY_SETTING = Reason("split_setting", "Your setting gives the split.")
BY_TAG = Reason("split_in_tag", "A word in the tag gives the split.")
BY_FOLDER = Reason("split_in_folder", "A word in the folder's name gives the split.")
BY_DEFAULT = Reason("no_split_word", "Nothing names a split, so it is taken for training.")

OWN_NAME = Rule(
    "own_name_in_tags",
    "The run's own name is in its tags, and is no part of their metrics.",
    """@wide
       wide/loss 0-9  wide/val_loss 9
       wide/loss 10-19  wide/val_loss 19""",
)
SAME_TAG_HELD_OUT = Rule(
    "same_tag_in_held_out_folder",
    "The tag says training, but it is logged to the training folder and to this one, so the folder gives the split.",
    """train/:train_loss 0-9  test/:train_loss 9
       train/:train_loss 10-19  test/:train_loss 19
       train/:train_loss 20-29  test/:train_loss 29""",
)
MEMBERS_IN_TAGS = Rule(
    "members_in_tags",
    "The tags name several folds or models that log the same score, and each is a training of its own.",
    """fold_0/loss+fold_0/val_loss 0-5
       fold_1/loss+fold_1/val_loss 0-5
       fold_2/loss+fold_2/val_loss 0-5""",
)

ENSEMBLE = "ensemble"
_REPEATS = "k?fold|cv|seed|split|rep|repeat|run|trial"
_MODELS = "model|member|net|network|learner|estimator|subnetwork|snapshot"
_MEMBER = re.compile(rf"(?<![a-z\d])({_REPEATS}|{_MODELS})[-_ =/]?\d{{1,4}}(?![a-z\d]|\.\w)", re.IGNORECASE)
_ENSEMBLE = re.compile(r"(?<![a-z\d])(ensemble|ens)(?![a-z\d])", re.IGNORECASE)
_SEPARATORS = "/_-:. "


def is_repeat(member: str) -> bool:
    """Folds and seeds train the same model again, where `model_0` and `model_1` may be parts of one."""
    return bool(re.match(_REPEATS, member, re.IGNORECASE))


class Tags:
    def __init__(
        self, experiment: str, files: Sequence[ScalarFile], producer: Producer, splits: Sequence[tuple[str, Split]]
    ) -> None:
        tags = tuple(dict.fromkeys([_whole(file, tag) for file in files for tag in file.points]))
        own_name = _own_name(experiment, tags)
        self._names, self._splits = _names_of(tags, producer, own_name), splits
        self._in_train_folders = {tag for file in files if file.role.split == "train" for tag in file.points}
        self.reasons: tuple[Reason, ...] = (OWN_NAME,) if own_name else ()

    def trace_of(self, file: ScalarFile, tag: str, order: Orders | None = None, first_row: int = 0) -> Trace:
        role, points, whole = file.role, file.points[tag], _whole(file, tag)
        name = as_declared(self._names[whole], tag, file.log) if file.log.plugin_numbers else self._names[whole]
        split: Split
        if self._splits and (chosen := [split for glob, split in self._splits if matches(glob, tag, whole)]):
            split, split_by = chosen[-1], BY_SETTING
        elif name.split == "train" and role.split and role.split != "train" and tag in self._in_train_folders:
            split, split_by = role.split, SAME_TAG_HELD_OUT
        elif name.split and not (name.split == "validation" and role.split == "test"):
            split, split_by = name.split, name.split_by or BY_TAG
        else:
            split, split_by = (role.split, BY_FOLDER) if role.split else ("train", BY_DEFAULT)
        numbers = points.values if name.is_epoch_counter or tag == payload.EPOCH_END_TAG else None
        rows = range(first_row, first_row + len(points.steps))
        place = "" if tag == payload.EPOCH_END_TAG else role.place
        return Trace(
            place, tag, name, split, split_by, points.steps, points.places if order is None else order, rows, numbers
        )


def _whole(file: ScalarFile, tag: str) -> str:
    return tag if file.role.key is None else f"{tag}/{file.role.key}"


def _cut(tag: str, begin: int, end: int) -> str:
    before, after = tag[:begin].rstrip(_SEPARATORS), tag[end:].lstrip(_SEPARATORS)
    between = "/" if "/" in tag[len(before) : begin] + tag[end : len(tag) - len(after)] else "_"
    return between.join(filter(None, (before, after)))


def _own_name(experiment: str, tags: Sequence[str]) -> re.Pattern[str] | None:
    """A run called `policy` may log `policy/loss` beside `value/loss`, so every score must carry the name."""
    joined = "\n".join(tags)
    for part in (experiment, *reversed(experiment.split("/"))):
        if part in joined and not (part == "." or part.lower() in SPLIT_WORDS or goal_of(part)):
            pattern = re.compile(rf"(?<![A-Za-z\d]){re.escape(part)}(?![A-Za-z\d])")
            scores = [tag for tag in tags if goal_of(parse_tag(tag).metric)]
            if scores and all(map(pattern.search, scores)):
                return pattern
    return None


@functools.lru_cache(maxsize=64)
def _names_of(tags: tuple[str, ...], producer: Producer, own_name: re.Pattern[str] | None) -> Mapping[str, TagName]:
    bare = {tag: tag for tag in tags}
    if own_name:
        bare |= {tag: _cut(tag, *found.span()) or tag for tag in tags if (found := own_name.search(tag))}
    members = _members(bare)
    bare |= {tag: rest for tag, (_, rest) in members.items()}
    known = set(bare.values())
    names = {tag: producer.name_of(text, known) for tag, text in bare.items()}
    return names | {tag: replace(names[tag], member=member) for tag, (member, _) in members.items()}


def _members(tags: Mapping[str, str]) -> dict[str, tuple[str, str]]:
    """For each tag that is about a member: the member, and the tag without it."""
    found = {}
    scored_by: defaultdict[str, set[str]] = defaultdict(set)
    for tag, text in tags.items():
        if tokens := list(_MEMBER.finditer(text)):
            rest = functools.reduce(lambda rest, token: _cut(rest, *token.span()), reversed(tokens), text)
            member = "_".join(re.sub(r"[-/ =]", "_", token.group()) for token in tokens)
            found[tag] = member, rest or "value"
            if goal_of(parse_tag(rest).metric):
                scored_by[rest].add(member)
    members = {member for scored in scored_by.values() if len(scored) > 1 for member in scored}
    if not members:
        # A cross-validation that is still in its first fold, or that has a folder for each, still shares its metrics.
        alone = {member for scored in scored_by.values() for member in scored if "fold" in member.lower()}
        members = alone if len(alone) == 1 else set()
    kept = {tag: entry for tag, entry in found.items() if entry[0] in members}
    for tag, text in tags.items() if len(members) > 1 else ():
        if tag not in kept and (token := _ENSEMBLE.search(text)):
            kept[tag] = ENSEMBLE, _cut(text, *token.span()) or "value"
    return kept
