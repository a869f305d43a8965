"""The ensemble that the user's globs make."""

from __future__ import annotations

import posixpath

from tb_ensemble_plugin.logs.model import Problem
from tb_ensemble_plugin.logs.storage import cause
from tb_ensemble_plugin.predictions.files.assembly import SavedFiles
from tb_ensemble_plugin.predictions.files.finding import Chosen, FileFinder, PredictionFiles
from tb_ensemble_plugin.predictions.sources import EnsemblePredictions


def find_saved(finder: FileFinder, named: PredictionFiles) -> tuple[list[EnsemblePredictions], list[Problem]]:
    """Only lists the files. They are read when their scores are asked for."""
    problems = []

    def found(pattern: str, is_single: bool = False) -> list[Chosen]:
        try:
            files = finder.matching(pattern)
        except OSError as error:
            problems.append(Problem(pattern, f"cannot be listed: {cause(error)}"))
            return []
        if not files:
            problems.append(Problem(pattern, "matches no .npy, .npz or CSV file; paths are relative to the logdir"))
        elif is_single and len(files) > 1:
            problems.append(Problem(pattern, f"matches {len(files):,} files, and must name one"))
            return []
        return files

    labels = found(named.labels, is_single=True)
    own_output = found(named.own_output, is_single=True) if named.own_output else []
    members = dict.fromkeys(one for glob in named.globs for one in found(glob) if one not in own_output)
    if not labels or not members:
        return [], problems
    saved = SavedFiles(tuple(members), labels[0], own_output[0] if own_output else None)
    return [EnsemblePredictions(", ".join(map(posixpath.normpath, named.globs)), saved=saved)], problems
