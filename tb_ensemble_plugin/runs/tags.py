"""What each tag of an experiment means: its spelling, what the producer knows, and what the other tags show."""

from __future__ import annotations

import functools
import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from tb_ensemble_plugin.names.metrics import goal_of
from tb_ensemble_plugin.names.runs import MEMBER, fold_in
from tb_ensemble_plugin.names.tag_sets import respelled, without_what_a_glob_spells
from tb_ensemble_plugin.names.tags import SPLIT_WORDS, Split, TagName, parse_tag
from tb_ensemble_plugin.patterns import regex
from tb_ensemble_plugin.reading.trace import Key, Tag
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
_ENSEMBLE = regex(r"(?<![a-z\d])(ensemble|ens)(?![a-z\d])", re.IGNORECASE)
_SEPARATORS = "/_-:. "


class _Layout(NamedTuple):
    """All of a file that bears on the meaning of its tags. The files of a sweep have few layouts."""

    place: str
    split: Split | None
    key: str | None
    tags: tuple[str, ...]
    plugin_numbers: tuple[str, ...]

    def whole(self, tag: str) -> str:
        return tag if self.key is None else f"{tag}/{self.key}"


class Tags:
    def __init__(
        self, experiment: str, files: Sequence[ScalarFile], producer: Producer, splits: tuple[tuple[str, Split], ...]
    ) -> None:
        layouts = [
            _Layout(f.role.place, f.role.split, f.role.key, tuple(f.points), tuple(f.log.plugin_numbers)) for f in files
        ]
        distinct = tuple(dict.fromkeys(layouts))
        own_name = _own_name(experiment, distinct)
        meanings = _meanings(distinct, producer, own_name, splits)
        self._of = {file: meanings[layout] for file, layout in zip(files, layouts, strict=True)}
        self.reasons: tuple[Reason, ...] = (OWN_NAME,) if own_name else ()

    def of(self, file: ScalarFile) -> Mapping[str, Tag]:
        """In the order of the file's points."""
        return self._of[file]


@functools.lru_cache(maxsize=64)
def _meanings(
    layouts: tuple[_Layout, ...],
    producer: Producer,
    own_name: re.Pattern[str] | None,
    splits: tuple[tuple[str, Split], ...],
) -> dict[_Layout, dict[str, Tag]]:
    places: defaultdict[str, dict[str, None]] = defaultdict(dict)
    for layout in layouts:
        places[layout.place] |= dict.fromkeys(map(layout.whole, layout.tags))
    names = _names_of(places.values(), producer, own_name)
    trained = {name.metric for name in names.values() if name.split in (None, "train")}
    in_train_folders = {tag for layout in layouts if layout.split == "train" for tag in layout.tags}
    known: dict[Key, Tag] = {}

    def meaning(layout: _Layout, text: str) -> Tag:
        whole = layout.whole(text)
        name = (
            as_declared(names[whole], text, layout.tags, layout.plugin_numbers)
            if layout.plugin_numbers
            else names[whole]
        )
        split: Split
        if chosen := [(glob, split) for glob, split in splits if matches(glob, text, whole)]:
            (glob, split), split_by = chosen[-1], BY_SETTING
            if not name.split and (rest := without_what_a_glob_spells(whole, glob, trained)) != whole:
                name = replace(name, metric=parse_tag(rest).metric)
        elif name.split == "train" and layout.split and layout.split != "train" and text in in_train_folders:
            split, split_by = layout.split, SAME_TAG_HELD_OUT
        elif name.split and not (name.split == "validation" and layout.split == "test"):
            split, split_by = name.split, name.split_by or BY_TAG
        else:
            split, split_by = (layout.split, BY_FOLDER) if layout.split else ("train", BY_DEFAULT)
        tag = (
            Tag("", text, name, "train", BY_DEFAULT)
            if name.is_marker
            else Tag(layout.place, text, name, split, split_by)
        )
        return known.setdefault(tag.key, tag)

    return {layout: {text: meaning(layout, text) for text in layout.tags} for layout in layouts}


def _cut(tag: str, begin: int, end: int) -> str:
    before, after = tag[:begin].rstrip(_SEPARATORS), tag[end:].lstrip(_SEPARATORS)
    between = "/" if "/" in tag[len(before) : begin] + tag[end : len(tag) - len(after)] else "_"
    return between.join(filter(None, (before, after)))


def _own_name(experiment: str, layouts: Sequence[_Layout]) -> re.Pattern[str] | None:
    """A run called `policy` may log `policy/loss` beside `value/loss`, so every score must carry the name."""
    joined = "\n".join(["\n".join((*layout.tags, layout.key or "")) for layout in layouts])
    for part in (experiment, *reversed(experiment.split("/"))):
        if part in joined and not (part == "." or part.lower() in SPLIT_WORDS or goal_of(part)):
            pattern = re.compile(rf"(?<![A-Za-z\d]){re.escape(part)}(?![A-Za-z\d])")
            tags = (layout.whole(tag) for layout in layouts for tag in layout.tags)
            scores = [tag for tag in tags if goal_of(parse_tag(tag).metric)]
            if scores and all(map(pattern.search, scores)):
                return pattern
    return None


def _names_of(
    places: Collection[Collection[str]], producer: Producer, own_name: re.Pattern[str] | None
) -> dict[str, TagName]:
    bare = {tag: tag for place in places for tag in place} | respelled(places)
    if own_name:
        bare |= {
            tag: _cut(text, *found.span()) or text for tag, text in bare.items() if (found := own_name.search(text))
        }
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
        if tokens := list(MEMBER.finditer(text)):
            rest = functools.reduce(lambda rest, token: _cut(rest, *token.span()), reversed(tokens), text)
            member = "_".join(re.sub(r"[-/ =]", "_", token.group()) for token in tokens)
            found[tag] = member, rest or "value"
            if goal_of(parse_tag(rest).metric):
                scored_by[rest].add(member)
    members = {member for scored in scored_by.values() if len(scored) > 1 for member in scored}
    if not members:
        # A cross-validation that is still in its first fold, or that has a folder for each, still shares its metrics.
        alone = {member for scored in scored_by.values() for member in scored if fold_in(member)}
        members = alone if len(alone) == 1 else set()
    kept = {tag: entry for tag, entry in found.items() if entry[0] in members}
    for tag, text in tags.items() if len(members) > 1 else ():
        if tag not in kept and (token := _ENSEMBLE.search(text)):
            kept[tag] = ENSEMBLE, _cut(text, *token.span()) or "value"
    return kept
