"""What a metric's name says: which way is better, and how much it tells."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from tb_ensemble_plugin.patterns import regex

Goal = Literal["min", "max"]

SYNONYMS = {"acc": "accuracy", "lr": "learning_rate", "gradient": "grad", "losses": "loss"}


def _entries() -> Iterator[tuple[str, str]]:
    text = Path(__file__).with_name("directions.txt").read_text(encoding="utf-8")
    for section, names in re.findall(r"^\[(\w+)\]$([^\[]*)", text, re.MULTILINE):
        yield from ((name, section) for name in names.split())


_ENTRIES = dict(_entries())
_DIRECTIONS = {name.replace("_", ""): section for name, section in _ENTRIES.items()}
_TASKS = ("binary", "multiclass", "multilabel", "retrieval")
_BEGINNINGS = frozenset({name[:end] for name in _DIRECTIONS for end in range(1, len(name))} | {*_TASKS})
SCORE_WORDS = frozenset(
    {name for name, way in _ENTRIES.items() if way != "neither" and "_" not in name} | {"acc", "losses"}
)
_FOR_A_TASK = regex(rf"^({'|'.join(_TASKS)})(?=.)")
_A_PLAYERS_LOSS = regex(r"[a-z]loss|(loss|err)[dg]")
_NEGATED_WHEN_HIGH = frozenset({"likelihood", "loglikelihood", "loglik", "elbo", "reward"})
_ABOUT_THE_JOB = regex(r"^overall_loss$|runtime|per_second|/sec$|total_flos")
_NO_SCORE = regex(
    r"(^|[/_])(time|runtime|seconds?|steps?|epochs?|learning_rate|norm|std|scale|length|len|size|count|num)($|[/_])"
)
_LOSS_WORDS = frozenset({"loss", "cost", "logloss", "mlogloss"})
_WHOLE_WORDS = frozenset(
    {"total", "all", "sum", "overall", "combined", "mean", "avg", "average", "metrics", "data", "on", "set"}
)
_JUDGES = frozenset({"d", "dis", "disc", "discriminator", "critic"})
_PLAYERS = _JUDGES | {"g", "gen", "generator", "adv", "adversarial", "actor", "policy"}
REWARD = regex(r"(^|[/_])(rew|rewards?|returns?)($|[/_])")


@functools.lru_cache(maxsize=1 << 16)
def goal_of(metric: str) -> Goal | None:
    """Whether lower or higher is better, as far as the name says."""
    known = _known_in(metric)
    ways = {_DIRECTIONS[name] for name in known if name in _DIRECTIONS}
    if not ways or "neither" in ways:
        return None
    # scikit-learn negates an error so that higher is better. But `neg_loss` and `neg_recall` are of the negatives.
    if known[0] == "neg" and not _NEGATED_WHEN_HIGH.isdisjoint(known):
        return "min"
    is_negated = known[0] == "neg" and "loss" not in known
    return "min" if "min" in ways and not is_negated else "max"


def _known_in(metric: str) -> list[str]:
    """The entries of the table that the name holds, from left to right, and `neg` where it has that word."""
    words, found = re.findall(r"[a-z0-9]+", metric.lower()), []
    while words:
        entry, count, phrase = _entry_for(words[0]), 1, _FOR_A_TASK.sub("", words[0])
        for length, word in enumerate(words[1:], 2):
            if phrase not in _BEGINNINGS:
                break
            if (phrase := _FOR_A_TASK.sub("", phrase + word)) in _DIRECTIONS:
                entry, count = phrase, length
        found += [entry] if entry else []
        del words[:count]
    return found


@functools.lru_cache(maxsize=1 << 12)
def _entry_for(word: str) -> str | None:
    """A number may follow it, as in `loss2` and `bleu4`."""
    bare = _FOR_A_TASK.sub("", word)
    forms = (SYNONYMS.get(form, form) for form in (bare, bare.rstrip("0123456789"), bare.removesuffix("score")))
    other = "loss" if _A_PLAYERS_LOSS.fullmatch(word) else "neg" if word in ("neg", "negative") else None
    return next((form for form in forms if form in _DIRECTIONS), other)


@functools.lru_cache(maxsize=1 << 16)
def may_be_a_score(metric: str) -> bool:
    """For a name that the table lacks."""
    return not _NO_SCORE.search(metric)


@functools.lru_cache(maxsize=1 << 16)
def is_vague(metric: str) -> bool:
    """A `score` is mostly better when higher, but people call errors that too."""
    return _known_in(metric) == ["score"]


@functools.lru_cache(maxsize=1 << 16)
def is_total_loss(metric: str) -> bool:
    """`loss`, `loss/total` and `cost` are; `box_loss` is one term of it."""
    words = set(re.split(r"[/_]", metric))
    return bool(words & _LOSS_WORDS) and words <= _LOSS_WORDS | _WHOLE_WORDS and not is_about_the_job(metric)


def is_of_a_player(metric: str) -> bool:
    """Of one side in a game, as in a GAN or an actor and its critic. It looks best when the other side does badly."""
    words = set(re.split(r"[/_]", metric))
    return bool((words & _LOSS_WORDS and words & _PLAYERS) or ("accuracy" in words and words & _JUDGES))


def is_about_the_job(metric: str) -> bool:
    return bool(_ABOUT_THE_JOB.search(metric))


@functools.lru_cache(maxsize=1 << 16)
def metric_rank(metric: str) -> tuple[int, str]:
    """Sorts the most telling metrics first."""
    tiers = (metric == "loss", is_total_loss(metric), metric == "accuracy", goal_of(metric) is not None, True)
    return len(tiers) if is_about_the_job(metric) else tiers.index(True), metric
