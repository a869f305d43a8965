"""The ensemble that the user's globs or arrays make."""

from __future__ import annotations

import posixpath
from collections.abc import Mapping
from dataclasses import replace

from tb_ensemble_plugin.logs.model import Problem
from tb_ensemble_plugin.logs.storage import cause
from tb_ensemble_plugin.predictions.files.assembly import OtherSet, SavedFiles
from tb_ensemble_plugin.predictions.files.discovery import discovered, with_companions
from tb_ensemble_plugin.predictions.files.finding import (
    Chosen,
    FileFinder,
    PredictionFiles,
    Source,
    source_of,
    sources_of,
)
from tb_ensemble_plugin.predictions.files.folds import without_fold
from tb_ensemble_plugin.predictions.files.memory import in_memory
from tb_ensemble_plugin.predictions.loaded import Damaged
from tb_ensemble_plugin.predictions.sources import EnsemblePredictions

Found = tuple[list[EnsemblePredictions], list[Problem]]


def find_saved(finder: FileFinder, named: PredictionFiles, with_the_rest: bool = False) -> Found:
    """Only lists the files. They are read when their scores are asked for.

    `with_the_rest` looks for the test files, the sample submission and other sets too.
    """
    problems: list[Problem] = []
    saved = _saved(finder, named, problems)
    if saved is None:
        return [], problems
    if with_the_rest and not named.is_in_memory:
        saved = with_companions(saved, finder.everything())
    name = ", ".join(posixpath.normpath(one) for one in named.globs if isinstance(one, str)) or "predictions"
    return [EnsemblePredictions(name, saved=saved)], problems


def find_unnamed(finder: FileFinder) -> list[EnsemblePredictions]:
    files = finder.everything()
    return [EnsemblePredictions(name, saved=with_companions(one, files)) for name, one in discovered(files).items()]


def overridden(
    finder: FileFinder,
    saved: SavedFiles,
    folds: object,
    apply: object,
    like: object,
    sets: Mapping[str, PredictionFiles],
) -> SavedFiles:
    """With those of these files that are given. Raises Damaged if one is not there."""
    problems: list[Problem] = []
    saved = replace(
        saved,
        folds=_one_file(finder, source_of(folds, "folds"), problems) or saved.folds,
        apply=_files(finder, sources_of(apply), problems) or saved.apply,
        like=_one_file(finder, source_of(like, "like"), problems) or (saved.like if apply is None else None),
        sets=tuple(OtherSet(name, one) for name, files in sets.items() if (one := _saved(finder, files, problems)))
        or saved.sets,
    )
    if problems:
        raise Damaged(*problems)
    return saved


def _files(finder: FileFinder, sources: tuple[Source, ...], problems: list[Problem]) -> tuple[Chosen, ...]:
    found: list[Chosen] = []
    for source in sources:
        if not isinstance(source, str):
            found.append(Chosen(in_memory(source), None))
            continue
        try:
            found += (files := finder.matching(source))
        except OSError as error:
            problems.append(Problem(source, f"cannot be listed: {cause(error)}"))
            continue
        if not files:
            problems.append(
                Problem(source, "matches no .npy, .npz, CSV or Parquet file; paths are relative to the logdir")
            )
    return tuple(dict.fromkeys(found))


def _one_file(finder: FileFinder, source: Source | None, problems: list[Problem]) -> Chosen | None:
    files = _files(finder, () if source is None else (source,), problems)
    if len(files) > 1:
        problems.append(Problem(str(source), f"matches {len(files):,} files, and must name one"))
    return files[0] if len(files) == 1 else None


def _saved(finder: FileFinder, named: PredictionFiles, problems: list[Problem]) -> SavedFiles | None:
    labels = _files(finder, (named.labels,), problems)
    paths = [one.file.name for one in labels]
    if len(paths) > 1 and not ("fold" in paths[0].lower() and len({without_fold(one)[0] for one in paths}) == 1):
        problems.append(
            Problem(str(named.labels), f"matches {len(paths):,} files, and must name one, or one for each fold")
        )
        labels = ()
    own_output, folds, like = (_one_file(finder, one, problems) for one in (named.own_output, named.folds, named.like))
    members = tuple(one for one in _files(finder, named.globs, problems) if one != own_output)
    apply = _files(finder, named.apply, problems)
    if not labels or not members or (named.folds is not None and not folds):
        return None
    return SavedFiles(members, labels, own_output, folds, apply, like)
