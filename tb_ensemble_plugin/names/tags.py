"""What a tag's spelling says: its metric, its split, and whether it is logged by batch or by epoch."""

from __future__ import annotations

import functools
import re
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

from tb_ensemble_plugin.logs.plain import lazy
from tb_ensemble_plugin.names.metrics import SCORE_WORDS, SYNONYMS, goal_of
from tb_ensemble_plugin.patterns import regex
from tb_ensemble_plugin.reasons import Reason

Split = Literal["train", "validation", "test"]
Pace = Literal["batch", "epoch", "evaluation"]

SPLITS: tuple[Split, ...] = ("train", "validation", "test")
SPLIT_WORDS: dict[str, Split] = {
    **dict.fromkeys(("train", "training", "trn", "trainset"), "train"),
    **dict.fromkeys(("val", "vali", "valid", "validate", "validating", "validation", "valset"), "validation"),
    **dict.fromkeys(("dev", "eval", "evaluate", "evaluation"), "validation"),
    **dict.fromkeys(("test", "testing", "tst", "testset"), "test"),
}
_BY_LETTERS = {(word[0], *sorted(word)): word for word in SPLIT_WORDS}
_LACKING_A_LETTER = {
    word[:i] + word[i + 1 :]: word for word in SPLIT_WORDS if len(word) > 7 for i in range(1, len(word) - 1)
}
_PACE_WORDS: dict[str, Pace] = {
    **dict.fromkeys(("batch", "step", "iter", "iteration", "minibatch"), "batch"),
    "epoch": "epoch",
}
# After one of these, `val` is a value, `dev` a deviation and `valid` an adjective.
_NOT_A_SPLIT_AFTER = frozenset({"std", "standard", "abs", "max", "min", "p", "q", "n", "num", "is", "clip", "eigen"})
# With one of these, `batch` or `epoch` is what is measured, not how often.
_PACE_IS_THE_SUBJECT = frozenset(
    {"size", "time", "duration", "sec", "second", "seconds", "idx", "index", "num", "global"}
)
_PLURALS = {"batches": "batch", "steps": "step", "epochs": "epoch"}
_FILLERS = frozenset({"of", "the"})
_SEVERAL_SCORES = regex(r"(?=.*loss)(?=.*(acc|&|\+|[ _]and[ _]))", re.IGNORECASE)
_ACCURACIES = regex(r"^(sparse_categorical|categorical|binary)_accuracy$")
_EPOCH_COUNTER = regex(
    r"^((trainer|misc|info|progress|stats|meta|global)/)?((current|cur)_)?epoch(_(num|idx|index|number))?$"
)
_SPELLED_IN_CAMEL_CASE = regex(r"(?<=[a-z]{3})(?=[A-Z][a-z])")

_QUALIFIERS = "|".join(sorted({*SPLIT_WORDS, *_PACE_WORDS, "avg", "mean", "total", "best"}, key=len, reverse=True))
_SUBJECTS = "|".join(sorted({*SCORE_WORDS, *_PACE_WORDS}))
_RUN_TOGETHER = regex(rf"({_QUALIFIERS})??({_QUALIFIERS})??({_SUBJECTS})((?<=...)(?:{_QUALIFIERS}))?")


@dataclass(frozen=True)
class TagName:
    metric: str
    spelled: str
    """The metric with nothing merged or dropped, for when two tags would otherwise be taken for one."""
    split: Split | None
    pace: Pace | None
    is_running_mean: bool = False
    """Only where the writer declared it."""
    is_duplicate: bool = False
    """It repeats what another tag says, so it is listed as a series but is no part of any curve."""
    is_bookkeeping: bool = False
    """It is the framework's own business, and gets no chart."""
    member: str | None = None
    """The fold or model that it is about, where one log has several: `fold_0` for `fold_0/val_loss`."""
    pairs_with: str | None = None
    """For one of several evaluation sets, the training metric that is drawn beside it."""
    split_by: Reason | None = None
    """Why it has its split, where no word in the tag says so."""
    is_marker: bool = False
    """It is our Writer's end of an epoch."""
    is_borrowed: bool = False
    """It is another member's, and is there only to show where this one's epochs end."""

    @lazy
    def is_epoch_counter(self) -> bool:
        return bool(_EPOCH_COUNTER.match(self.metric))

    @lazy
    def is_measure(self) -> bool:
        return not (self.is_epoch_counter or self.is_duplicate or self.is_marker)


def words_of(text: str) -> list[str]:
    spaced = re.split(r"[\s_\-:.,|\\()\[\]]+", _SPELLED_IN_CAMEL_CASE.sub("_", text).lower())
    return [word for chunk in spaced for word in _parted(chunk) if word not in _FILLERS]


@functools.lru_cache(maxsize=1 << 12)
def _parted(chunk: str) -> tuple[str, ...]:
    """`valloss` is two words. Only what consists wholly of known ones is parted, so `validity` is not."""
    found = None if chunk in SCORE_WORDS else _RUN_TOGETHER.fullmatch(chunk)
    return tuple(filter(None, found.groups() if found else [_as_meant(chunk)]))


def _as_meant(word: str) -> str:
    """`vaild` has the letters of `valid`, and `validaton` all but one of `validation`."""
    if len(word) < 5 or word in SPLIT_WORDS:
        return word
    return _LACKING_A_LETTER.get(word) or _BY_LETTERS.get((word[0], *sorted(word)), word)


@functools.lru_cache(maxsize=1 << 16)
def parse_tag(tag: str) -> TagName:
    # A family of tags is written twice, around the name scope: train/model/train/loss.
    family, *rest = tag.split("/")
    bare = [family, *rest[rest.index(family) + 1 :]] if family in rest[:-1] else [family, *rest]
    if len(bare) > 1 and _SEVERAL_SCORES.match(bare[0]) and goal_of("_".join(words_of(bare[-1]))):
        del bare[0]  # In `Loss&Acc/valid_accuracy`, the first part names a chart and not this curve.
    parts, split, pace = _without_markings([words_of(part) for part in bare])
    unified = [[SYNONYMS.get(word, word) for word in part] for part in parts if part]
    # In `losses/val_loss`, the first part only says again what the second does.
    metric = _joined(
        [part for part, following in zip(unified, [*unified[1:], None], strict=False) if part != following]
    )
    spelled = _joined(_without_markings([words_of(part) for part in tag.split("/")])[0])
    fallback = "value" if split else tag
    return TagName(_ACCURACIES.sub("accuracy", metric) or fallback, spelled or fallback, split, pace)


def _joined(parts: list[list[str]]) -> str:
    return "/".join("_".join(part) for part in parts if part)


def _without_markings(parts: list[list[str]]) -> tuple[list[list[str]], Split | None, Pace | None]:
    split: Split | None = None
    kept: list[list[str]] = []
    for part in parts:
        kept.append([])
        # Under `train/`, `val_loss` is still validation, but `valid_tokens` is not.
        may_overrule = split is None or len(part) == 1 or goal_of("_".join(part)) is not None
        for index, word in enumerate(part):
            marks = word in SPLIT_WORDS and not (index and part[index - 1] in _NOT_A_SPLIT_AFTER)
            if marks and (may_overrule or SPLIT_WORDS[word] == split):
                split = SPLIT_WORDS[word]
            else:
                kept[-1].append(word)
        # In `Training vs. Validation Loss`, the word only joined the two splits.
        if kept[-1][:1] in (["vs"], ["and"]) and SCORE_WORDS.issuperset(kept[-1][1:2]):
            del kept[-1][0]
    if sum(map(bool, kept)) > 1:  # `epochs/loss` is logged by epoch, but `train/epochs` is a count.
        kept = [[_PLURALS.get(part[0], part[0])] if len(part) == 1 else part for part in kept]
    words = [word for part in kept for word in part]
    paces = [_PACE_WORDS[word] for word in words if word in _PACE_WORDS]
    subject = [word for word in words if word not in _PACE_WORDS and word != "per"]
    if not paces or not subject or ("batch", "norm") in pairwise(words):
        return kept, split, None
    if not _PACE_IS_THE_SUBJECT.isdisjoint(subject) or _EPOCH_COUNTER.match(_joined(kept)) or len(paces) > 1:
        if words[0] != "epoch" or len(words) < 3:
            return kept, split, None
        first = next(part for part in kept if part)
        del first[0]  # As in epoch_steps_per_second.
        return kept, split, "epoch"
    return [[word for word in part if word in subject] for part in kept], split, paces[0]


def is_counter(tag: str) -> bool:
    name = parse_tag(tag)
    return name.is_epoch_counter or bool(re.search(r"(^|[/_])(steps?|iter(ation)?|batch)$", name.metric))


def turn_in_a_row(tag: str) -> int:
    """Sorts values that were logged at once as a loop would log them: training, then evaluation, then the epoch."""
    name = parse_tag(tag)
    return 2 if name.is_epoch_counter else int(name.split not in (None, "train"))
