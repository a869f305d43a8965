"""Asks each source about each folder."""

from __future__ import annotations

import importlib
from collections.abc import Mapping
from dataclasses import dataclass

from tb_ensemble_plugin.architecture.checkpoints.runs import checkpoints_by_run
from tb_ensemble_plugin.architecture.checkpoints.source import completed, in_file
from tb_ensemble_plugin.architecture.context import Context, Found
from tb_ensemble_plugin.architecture.model import Ensemble
from tb_ensemble_plugin.architecture.sources import SOURCES
from tb_ensemble_plugin.cache import Cache
from tb_ensemble_plugin.errors import NotFound
from tb_ensemble_plugin.logs.model import Folder, Problem, Snapshot


@dataclass(frozen=True)
class Models:
    """The models of one snapshot, by run."""

    found: Mapping[str, Found]
    problems: tuple[Problem, ...]
    snapshot: Snapshot
    cache: Cache

    def ensembles(self, iteration: int | None = None) -> tuple[list[Ensemble], list[Problem]]:
        """Every ensemble, in order of run; with `iteration`, each search's ensemble as it stood after that one."""
        ensembles, problems = [], list(self.problems)
        for run in self.found:
            try:
                ensembles.append(self.ensemble(run, iteration))
            except NotFound as error:
                problems.append(Problem(run, str(error)))
        return ensembles, problems

    def ensemble(self, run: str, iteration: int | None = None) -> Ensemble:
        if run not in self.found:
            return self._other_file(run)
        found = self.found[run]
        if ensemble := found.ensemble if iteration is None else found.earlier(iteration):
            return ensemble
        known = [str(step.iteration) for step in found.ensemble.iterations if step.winner]
        has = f"those known are {', '.join(known)}" if known else "only an AdaNet search has iterations"
        raise NotFound(f"run {run!r} has no ensemble for iteration {iteration}; {has}")

    def _other_file(self, name: str) -> Ensemble:
        run = next((run for run, found in self.found.items() if name in found.ensemble.other_files), None)
        if run is None:
            raise NotFound(f"there is no ensemble in run {name!r}")
        context = Context(self.snapshot, self.cache)
        if ensemble := in_file(name, run, context):
            return ensemble
        raise NotFound(f"{name} {context.problems[0].message if context.problems else 'holds no model'}")


def find_models(snapshot: Snapshot, cache: Cache) -> Models:
    return cache.get(("models", snapshot), lambda: _search(Context(snapshot, cache)))


def _first_found(folder: Folder, context: Context) -> Found | None:
    modules = (f"{__package__}.{source.module}" for source in SOURCES if source.module and source.may_be_in(folder))
    return next(filter(None, (importlib.import_module(module).find(folder, context) for module in modules)), None)


def _search(context: Context) -> Models:
    folders = context.snapshot.folders
    with_checkpoints = checkpoints_by_run(context.snapshot, context.cache)
    models: dict[str, Found] = {}
    parts: set[str] = set()
    # Parents first, as they claim the folders that are parts of them.
    for name in sorted({*folders, *with_checkpoints}, key=lambda name: (name != ".", name)):
        folder = folders.get(name) or Folder(name, (), {})
        if name in parts or not (folder.files or name in with_checkpoints or any(log.blobs for log in folder.logs)):
            continue
        if found := _first_found(folder, context):
            models[name] = completed(found, folder, context)
            parts |= found.parts
    return Models(models, tuple(dict.fromkeys(context.problems)), context.snapshot, context.cache)
