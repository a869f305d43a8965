"""Which files the user means, and what the members in them are called."""

from __future__ import annotations

import os
import posixpath
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING, Any

from tb_ensemble_plugin.logs.storage import File
from tb_ensemble_plugin.logs.stores import store_at
from tb_ensemble_plugin.patterns import regex

if TYPE_CHECKING:
    from tb_ensemble_plugin.predictions.files.columns import InMemory

Path = str | os.PathLike[str]


@dataclass(frozen=True, eq=False)
class Given:
    """An array or a data frame: one member's predictions, a table of several members, or the labels."""

    name: str
    value: Any


Source = str | Given
"""A path or glob, relative to the logdir and with an optional `:COLUMN`; or an array or a data frame."""

SUFFIXES = (".npy", ".npz", ".csv", ".tsv", ".csv.gz", ".parquet", ".pq")
SETTINGS_KEYS = ("files", "labels", "ensemble_output", "folds", "apply", "like")
_WITH_COLUMN = regex(r"(.*\.(?:npy|npz|csv|tsv|gz|parquet|pq)):([^/\\]+)", re.I | re.S)
_SPEAKS_OF_PREDICTIONS = regex(r"oof|pred|prob|label|truth|submission|^y[_.]", re.I)
_MAX_PATTERN = 1000


@dataclass(frozen=True)
class PredictionFiles:
    """As the user named them."""

    globs: tuple[Source, ...]
    labels: Source
    own_output: Source | None = None
    folds: Source | None = None
    apply: tuple[Source, ...] = ()
    like: Source | None = None

    @staticmethod
    def of(
        predictions: Any,
        labels: Any,
        own_output: Any = None,
        folds: Any = None,
        apply: Any = None,
        like: Any = None,
    ) -> PredictionFiles | None:
        """Raises ValueError if one is given without the other."""
        if all(one is None for one in (predictions, labels, own_output, folds, apply, like)):
            return None
        globs, answers = sources_of(predictions), source_of(labels, "labels")
        if not globs or not answers:
            raise ValueError("give both the predictions and the labels")
        singles = source_of(own_output, "ensemble_output"), source_of(folds, "folds")
        return PredictionFiles(globs, answers, *singles, sources_of(apply), source_of(like, "like"))

    @staticmethod
    def of_settings(table: Mapping[str, str]) -> PredictionFiles | None:
        """From the settings file, which may be a stranger's, and so cannot name files beyond the logdir."""
        files = PredictionFiles.of(*map(table.get, SETTINGS_KEYS))
        for pattern in files.patterns if files else ():
            if posixpath.normpath(pattern).split("/")[0] in ("", "..") or re.match(r"~|[a-zA-Z]:/", pattern):
                raise ValueError(f"{pattern} lies outside the logdir, where only a flag can point")
        return files

    @property
    def _sources(self) -> list[Source | None]:
        return [*self.globs, self.labels, self.own_output, self.folds, *self.apply, self.like]

    @property
    def patterns(self) -> list[str]:
        return [one for one in self._sources if isinstance(one, str)]

    @property
    def is_in_memory(self) -> bool:
        return any(isinstance(one, Given) for one in self._sources)


def source_of(value: Any, name: str) -> Source | None:
    if not isinstance(value, str | os.PathLike):
        return None if value is None else Given(name, value)
    if not 0 < len(pattern := os.fspath(value).replace(os.sep, "/")) <= _MAX_PATTERN:
        raise ValueError(f"a path or glob must have 1 to {_MAX_PATTERN:,} characters")
    return pattern


def sources_of(value: Any) -> tuple[Source, ...]:
    if value is None:
        return ()
    if isinstance(value, Mapping):
        return tuple(Given(str(name), one) for name, one in value.items())
    if hasattr(value, "shape"):
        return (Given("predictions", value),)
    listed = [value] if isinstance(value, str | os.PathLike) else value
    return tuple(filter(None, (source_of(one, f"member_{index}") for index, one in enumerate(listed))))


@dataclass(frozen=True)
class Chosen:
    file: File | InMemory
    column: str | None


class FileFinder:
    """Finds files by pattern, in or beside the logdirs. `named` is what TensorBoard's flags gave."""

    def __init__(self, paths: Path | Sequence[tuple[str, str]], named: PredictionFiles | None = None) -> None:
        self.named = named
        self._roots = [("", os.fspath(paths))] if isinstance(paths, str | os.PathLike) else paths
        self._watched: frozenset[str] = frozenset()
        self._has_searched = False

    def matching(self, pattern: str) -> list[Chosen]:
        """In the order of their names, with 2 before 10. Raises OSError if a folder is there but cannot be listed."""
        self._watched |= {_parts(pattern)[0][-1]}
        return _matching(self._roots, pattern)

    def everything(self) -> list[Chosen]:
        self._has_searched = True
        try:
            return _matching(self._roots, "**/*")
        except OSError:  # The reader reports it.
            return []

    def is_watched(self, basename: str) -> bool:
        """For the reader, so that a new or changed file of a kind that was asked for makes a new snapshot."""
        return any(_fits(basename, part) for part in self._watched) and basename.lower().endswith(SUFFIXES)

    def is_noticed(self, basename: str) -> bool:
        """The same for files that nobody asked for, which may yet be taken for part of a data set."""
        could_be_found = self._has_searched and basename.lower().endswith(SUFFIXES)
        return could_be_found or speaks_of_predictions(basename) or self.is_watched(basename)


def speaks_of_predictions(basename: str) -> bool:
    return bool(_SPEAKS_OF_PREDICTIONS.search(basename)) and basename.lower().endswith(SUFFIXES)


def _parts(pattern: str) -> tuple[list[str], str | None]:
    path, column = found.groups() if (found := _WITH_COLUMN.fullmatch(pattern)) else (pattern, None)
    return posixpath.normpath(path).split("/"), column


def _fits(name: str, part: str) -> bool:
    return name == part or (fnmatchcase(name, part) and not name.startswith("."))


def _matches(names: Sequence[str], parts: Sequence[str]) -> bool:
    """As in a shell: `*` stays within a folder, and `**` stands for any number of folders."""
    reached = {0}
    for part in parts:
        if part == "**":
            reached = set(range(min(reached), len(names) + 1))
        elif not (reached := {at + 1 for at in reached if at < len(names) and _fits(names[at], part)}):
            return False
    return len(names) in reached


def _matching(roots: Sequence[tuple[str, str]], pattern: str) -> list[Chosen]:
    parts, column = _parts(pattern)
    fixed = next((index for index, part in enumerate(parts) if re.search(r"[*?[]", part)), len(parts))
    start, rest = "/".join(parts[:fixed]), parts[fixed:]
    found = {}
    for prefix, root in roots:
        is_remote = "://" in root
        folder = root if is_remote or not os.path.isfile(root) else os.path.dirname(root)
        path = posixpath.join(folder, start) if is_remote else os.path.join(folder, os.path.expanduser(start))
        try:
            listing = store_at(path).scan(
                lambda name: name.lower().endswith(SUFFIXES) and (not rest or _fits(name, rest[-1]))
            )
        except (FileNotFoundError, NotADirectoryError):
            continue
        for file in listing.files:
            if not rest if listing.root_is_file else bool(rest) and _matches(file.name.split("/"), rest):
                name = posixpath.join(prefix, start if listing.root_is_file else posixpath.join(start, file.name))
                found[file.location] = Chosen(replace(file, name=name), column)
    return sorted(found.values(), key=lambda chosen: natural_order(chosen.file.name))


def natural_order(name: str) -> list[str | int]:
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"([0-9]{1,18})", name))]


def distinct_names(paths: Sequence[str]) -> list[str]:
    """The part of each path that differs: `a/fold0/val.npy` and `a/fold1/val.npy` are `fold0` and `fold1`."""
    stems = [re.sub(r"\.\w+(\.gz)?$", "", path) for path in paths]
    if len(set(stems)) < len(stems):
        stems = list(paths)
    if len(stems) == 1:
        return [posixpath.basename(stems[0])]
    by_folder = _without_common_ends([stem.split("/") for stem in stems])
    names = ["/".join(parts) for parts in by_folder]
    if any(name != posixpath.basename(stem) for name, stem in zip(names, stems, strict=True)):
        return names  # A folder keeps its whole name, which is that of its run.
    # `oof_xgb` and `oof_mlp` lose a word too, but `model_0` and `model_1` need theirs.
    by_word = ["".join(words).strip("_-") for words in _without_common_ends([re.split("([_-])", n) for n in names])]
    is_telling = len(set(by_word)) == len(names) and all(name[:1].isalpha() and len(name) > 1 for name in by_word)
    return by_word if is_telling else names


def _without_common_ends(lists: list[list[str]]) -> list[list[str]]:
    for end, rest in ((0, slice(1, None)), (-1, slice(-1))):
        while all(len(one) > 1 and one[end] == lists[0][end] for one in lists):
            lists = [one[rest] for one in lists]
    return lists
