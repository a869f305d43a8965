"""What a run's tags say only together: `v_loss` is validation beside `loss`, and `loss_1` alone is the loss."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Mapping

from tb_ensemble_plugin.names.metrics import goal_of
from tb_ensemble_plugin.names.tags import parse_tag
from tb_ensemble_plugin.patterns import regex

_SHORT_SPLITS = {
    "v": "val",
    "va": "val",
    "vl": "val",
    "vld": "val",
    "te": "test",
    "ts": "test",
    "t": "train",
    "tr": "train",
}
_SHORT_SPLIT = regex(rf"(?<![^/_ ])({'|'.join(_SHORT_SPLITS)})(?![^/_ ])", re.IGNORECASE)
# Beside one of these, `v_loss` is the loss of the value function.
_OF_AN_AGENT = regex(r"(?<![a-z])(pi|policy|actor|critic|q|entropy|rewards?|returns?|episode)(?![a-z])", re.IGNORECASE)
_NUMBERED = regex(r"(.*(loss|cost|entropy|acc|accuracy))_(\d{1,3})", re.IGNORECASE)


def respelled(places: Collection[Collection[str]]) -> dict[str, str]:
    """The plain spelling of each tag that needs one. `places` are the tags of each folder."""
    plain = _without_numbers(places)
    tags = {tag: plain.get(tag, tag) for place in places for tag in place}
    return plain | _with_splits_spelled_out(tags)


def _without_numbers(places: Collection[Collection[str]]) -> dict[str, str]:
    """A graph that is built again renames `loss` to `loss_1`. Beside `loss` or `loss_2`, the number means something."""
    numbered = {tag: found for place in places for tag in place if (found := _NUMBERED.fullmatch(tag))}
    if not numbered:
        return {}
    stems = (Counter(numbered[tag][1] if tag in numbered else tag for tag in place) for place in places)
    shared = {parse_tag(stem).metric for counts in stems for stem, count in counts.items() if count > 1}
    alone = {tag: found for tag, found in numbered.items() if parse_tag(found[1]).metric not in shared}
    # By itself, `accuracy_5` is more likely that of the top five.
    numbers = {found[3] for found in alone.values() if not found[2].lower().startswith("acc")}
    return {tag: found[1] for tag, found in alone.items() if found[3] in numbers}


def _with_splits_spelled_out(tags: Mapping[str, str]) -> dict[str, str]:
    """A letter or two stand for a held-out split if the same score is also logged for training."""
    short = {
        tag: found for tag, text in tags.items() if (found := _SHORT_SPLIT.search(text)) and not parse_tag(text).split
    }
    if not short or any(map(_OF_AN_AGENT.search, tags)):
        return {}
    spelled = {
        tag: f"{m.string[: m.start()]}{_SHORT_SPLITS[m[1].lower()]}{m.string[m.end() :]}" for tag, m in short.items()
    }
    names = {tag: parse_tag(spelled.get(tag, text)) for tag, text in tags.items()}
    trained = {name.metric for name in names.values() if name.split in (None, "train") and goal_of(name.metric)}
    paired = [tag for tag in short if names[tag].split != "train" and names[tag].metric in trained]
    # Beside `u_loss`, a `v_loss` is one of several fields.
    letters = {text[0].lower() for text in tags.values() if text[1:2] == "_"} - {"t", "v"}
    meant = {short[tag][1].lower() for tag in paired} | {"t", "tr"} if paired and not letters else set()
    return {tag: text for tag, text in spelled.items() if short[tag][1].lower() in meant}


def without_what_a_glob_spells(tag: str, glob: str, trained: Collection[str]) -> str:
    """If the user calls `holdout/*` validation, `holdout` is their word for it, and no part of the metric.

    `trained` are the metrics of the training's tags, with one of which it is then paired.
    """
    before, star, after = glob.partition("*")
    if star and "*" not in after and goal_of(parse_tag(rest := tag.removeprefix(before).removesuffix(after)).metric):
        return tag if goal_of(before + "_" + after) else rest
    shortened = (re.sub(r"^[^/_ ]+[/_ ]", "", tag), re.sub(r"[/_ ][^/_ ]+$", "", tag))
    return next((rest for rest in shortened if rest != tag and parse_tag(rest).metric in trained), tag)
