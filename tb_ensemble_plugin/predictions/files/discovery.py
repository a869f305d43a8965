"""Saved predictions that nobody named, known by the words in their paths."""

from __future__ import annotations

import posixpath
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from tb_ensemble_plugin.predictions.files.assembly import OtherSet, SavedFiles
from tb_ensemble_plugin.predictions.files.finding import Chosen
from tb_ensemble_plugin.predictions.files.folds import without_fold
from tb_ensemble_plugin.predictions.files.pairing import APPLIED_TO, FITTED_ON, PREDICTED, paired, words_of

_LABELS = frozenset({"label", "labels", "truth", "true", "target", "targets", "gt", "y", "solution"})
_BESIDE_LABELS = _LABELS | FITTED_ON | {"train", "ground", "fold"}
_DATA_FOLDERS = ("data", "input")
_MOST_SETS = 4


def discovered(files: Sequence[Chosen]) -> dict[str, SavedFiles]:
    """An ensemble for each folder that has labels, of the predictions under it. Others may hold their own labels."""
    labels: defaultdict[str, list[Chosen]] = defaultdict(list)
    competitions = _competitions(files)
    for one in sorted(files, key=lambda one: _name(one) == ["train"]):
        if (_are_labels(one) and not _set_word(one)) or (_name(one) == ["train"] and _folder(one) in competitions):
            labels[_home(one)].append(one)
    homes: defaultdict[str, list[Chosen]] = defaultdict(list)
    for one in filter(_are_predictions, files):
        above = [home for home in labels if _is_under(one, home)]
        homes[max(above, key=len, default="")].append(one)
    found = {}
    for home, candidates in _of_one_ensemble(homes, labels).items():
        # Beside `oof_*`, files called `pred_*` are of the test set.
        kinds = (
            [one for one in candidates if words & set(_words(one, home))] for words in ({"oof"}, FITTED_ON, PREDICTED)
        )
        members = next(filter(None, kinds), [])
        if members := [one for one in members if one.file.name.endswith(posixpath.splitext(members[0].file.name)[1])]:
            answers = _first_with_its_folds(labels.get(home) or members)
            found[posixpath.join(home, "saved predictions")] = SavedFiles(
                tuple(members), answers, may_lack_labels=not labels.get(home)
            )
    return found


def _of_one_ensemble(homes: dict[str, list[Chosen]], labels: dict[str, list[Chosen]]) -> dict[str, list[Chosen]]:
    """Each run may keep a copy of the labels beside its predictions. Copies of one size are taken for the same."""
    merged: defaultdict[str, list[Chosen]] = defaultdict(list)
    kin: dict[tuple[str, int], list[str]] = defaultdict(list)
    for home, own in homes.items():
        if home and len(own) == 1 and labels.get(home):
            kin[posixpath.dirname(home), labels[home][0].file.size].append(home)
        else:
            merged[home] += own
    for (parent, _), alike in kin.items():
        folds = len({without_fold(home)[0] for home in alike}) == 1 and "fold" in alike[0].lower()
        are_one = len(alike) > 1 and parent not in merged and not folds
        for one in alike:
            merged[parent if are_one else one] += homes[one]
        if are_one:
            labels[parent] = labels[alike[0]]
    return merged


def with_companions(saved: SavedFiles, files: Sequence[Chosen]) -> SavedFiles:
    """With the members' test files, the sample submission and other labelled sets, where none were named."""
    used = {one.file.location for one in (*saved.members, *saved.labels)}
    home = posixpath.commonpath([_home(one) for one in (*saved.members, *saved.labels) if _is_inside(one)] or [""])
    rest = [one for one in files if one.file.location not in used and _is_under(one, home)]
    samples = [one for one in rest if "sample" in _name(one) and APPLIED_TO & set(_name(one))]
    others = [one for one in rest if one not in samples and not _are_labels(one)]

    def of_members(words: frozenset[str]) -> tuple[Chosen, ...]:
        having = [one for one in others if words & set(_words(one, home))]
        ours = {name: name for name in map(_without_named_fold, saved.members)}
        places = paired(ours, [one.file.name for one in having], words)
        return tuple(having[place] for own in places.values() for place in own)

    is_oof = all("oof" in words_of(one.file.name) for one in saved.members)
    apply = saved.apply or of_members(APPLIED_TO) or (of_members(PREDICTED) if is_oof else ())
    sets = [
        OtherSet(word, SavedFiles(members, (replace(one, column=None),)), is_found=True)
        for one in rest
        if _are_labels(one) and (word := _set_word(one)) and (members := of_members(frozenset({word})))
    ]
    like = saved.like or next(iter(samples), None)
    return replace(saved, apply=apply, like=like, sets=saved.sets or tuple(sets[:_MOST_SETS]))


def _without_named_fold(one: Chosen) -> str:
    return without_fold(one.file.name)[0] if "fold" in one.file.name.lower() else one.file.name


def _first_with_its_folds(files: Sequence[Chosen]) -> tuple[Chosen, ...]:
    first = without_fold(files[0].file.name)[0]
    is_a_fold = "fold" in files[0].file.name.lower()
    return tuple(one for one in files if without_fold(one.file.name)[0] == first) if is_a_fold else (files[0],)


def _name(one: Chosen) -> list[str]:
    return words_of(posixpath.basename(one.file.name))


def _words(one: Chosen, home: str) -> list[str]:
    return words_of(one.file.name[len(home) :])


def _folder(one: Chosen) -> str:
    return posixpath.dirname(one.file.name)


def _home(one: Chosen) -> str:
    parent, name = posixpath.split(_folder(one))
    return parent if name in _DATA_FOLDERS else _folder(one)


def _competitions(files: Sequence[Chosen]) -> set[str]:
    """Where `train.csv` is a competition's table, and no log: beside a sample submission or `test.csv`."""
    return {_folder(one) for one in files if _name(one) in (["test"], ["sample", "submission"])} | {""}


def _is_inside(one: Chosen) -> bool:
    return not one.file.name.startswith(("/", "..", "~"))


def _is_under(one: Chosen, home: str) -> bool:
    return not home or one.file.name.startswith(f"{home}/")


def _are_labels(one: Chosen) -> bool:
    words = set(_name(one))
    if words & PREDICTED:
        return False
    return bool(words & (_LABELS - {"y"})) or ("y" in words and "oof" not in words)


def _set_word(one: Chosen) -> str | None:
    """The `shifted` of `labels_shifted.npy`."""
    return next((word for word in _name(one) if word not in _BESIDE_LABELS and not word.isdigit()), None)


def _are_predictions(one: Chosen) -> bool:
    words = set(words_of(one.file.name))
    return bool(words & ({"oof"} | PREDICTED)) and not words & APPLIED_TO and not _are_labels(one)
