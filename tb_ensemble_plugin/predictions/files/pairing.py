"""Which of a second set of files, such as the test predictions, is which member's."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Mapping, Sequence

from tb_ensemble_plugin.patterns import regex
from tb_ensemble_plugin.predictions.files.folds import FOLD_IN_NAME

FITTED_ON = frozenset({"oof", "oofs", "val", "valid", "validation", "dev", "eval", "cv"})
APPLIED_TO = frozenset({"test", "tst", "sub", "subs", "submission", "submissions"})
PREDICTED = frozenset(
    {"pred", "preds", "predict", "prediction", "predictions", "prob", "probs", "proba", "probas", "logits"}
)
_OF_ANY_MEMBER = FITTED_ON | APPLIED_TO | PREDICTED | {"train", "y", "out", "output", "outputs"}
_SUFFIX = regex(r"\.(npy|npz|csv|tsv|txt|parquet|pq|gz)(?![a-z0-9])", re.I)
_REPEAT = regex(r"(?<![a-z])(seed|repeat)[_=-]?\d+", re.I)


def words_of(path: str) -> list[str]:
    return re.findall(r"[^\W\d_]+|\d+", _SUFFIX.sub("", path).lower())


def paired(
    members: Mapping[str, str], paths: Sequence[str], also: Collection[str] | None = None
) -> dict[str, list[int]]:
    """For each member, given with its own path, the places of its files among `paths`.

    A file is a member's if its path has the words that tell that member from the others, and no further word but
    those of folds and seeds. `also` are words that say nothing; by default, those that all the paths share.
    """
    ours = {name: words_of(path) for name, path in members.items()}
    shared = _shared(ours.values())
    telling = {name: _without(words, shared) for name, words in ours.items()}
    plain = _shared(map(words_of, paths)) if also is None else set(also)
    exact: dict[str, list[int]] = {name: [] for name in ours}
    repeats: dict[str, list[int]] = {name: [] for name in ours}
    for place, path in enumerate(paths):
        words, unnumbered = words_of(path), FOLD_IN_NAME.sub("", path)
        having = [name for name in ours if _is_within(telling[name], words)]
        for found, spelling in ((exact, path), (repeats, unnumbered), (repeats, _REPEAT.sub("", unnumbered))):
            rest = _without(words_of(spelling), plain | shared)
            fitting = [name for name in having if _is_within(rest, ours[name])]
            longest = [name for name in fitting if len(telling[name]) == max(len(telling[one]) for one in fitting)]
            if len(longest) == 1:
                found[longest[0]].append(place)
                break
    return {name: places for name in ours if (places := exact[name] or repeats[name])}


def are_repeats(paths: Sequence[str]) -> bool:
    """Whether they differ only by fold or seed, so that their mean is one member's prediction."""
    return len({_REPEAT.sub("", FOLD_IN_NAME.sub("", path)) for path in paths}) == 1


def _shared(lists: Iterable[list[str]]) -> set[str]:
    """A number never counts: the 1 of `v1` in every name must not hide that of `fold1`."""
    sets = [set(words) for words in lists]
    return {word for word in set.intersection(*sets) if not word.isdigit()} if sets else set()


def _without(words: Sequence[str], plain: Collection[str]) -> list[str]:
    """A name that is both the folder's and the file's counts once."""
    kept = [word for word in words if word not in plain and word not in _OF_ANY_MEMBER]
    return [word for index, word in enumerate(kept) if word.isdigit() or word not in kept[:index]]


def _is_within(some: Sequence[str], words: Sequence[str]) -> bool:
    """In the same order, since `lr_1_depth_2` is not `lr_2_depth_1`."""
    rest = iter(words)
    return all(word in rest for word in some)
