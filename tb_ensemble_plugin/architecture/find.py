"""Asks each source about each folder."""

from __future__ import annotations

from collections.abc import Callable

from tb_ensemble_plugin.architecture import graph_source, printout, writer
from tb_ensemble_plugin.architecture.adanet import source as adanet
from tb_ensemble_plugin.architecture.context import Context, Found, Parsed
from tb_ensemble_plugin.architecture.keras import source as keras
from tb_ensemble_plugin.architecture.model import Ensemble
from tb_ensemble_plugin.architecture.watched import is_watched
from tb_ensemble_plugin.errors import NotFound
from tb_ensemble_plugin.logs.model import Folder, Problem, Snapshot

__all__ = ["Finder", "is_watched"]

Source = Callable[[Folder, Context], Found | None]

# Best first: a folder's model comes from the first source that finds one.
SOURCES: tuple[Source, ...] = (
    writer.find,
    keras.find,
    adanet.find,
    graph_source.find,
    keras.find_archive,
    printout.find,
)


class Finder:
    """Keeps what it parsed from one snapshot to the next. Not for two threads at once."""

    def __init__(self) -> None:
        self._snapshot: Snapshot | None = None
        self._parsed: Parsed = {}
        self._found: dict[str, Found] = {}
        self._problems: list[Problem] = []

    def find(self, snapshot: Snapshot, iteration: int | None = None) -> tuple[list[Ensemble], list[Problem]]:
        """Every ensemble, in order of run; with `iteration`, each search's ensemble as it stood after that one."""
        self._search(snapshot)
        if iteration is None:
            return [found.ensemble for found in self._found.values()], list(self._problems)
        ensembles, problems = [], list(self._problems)
        for run in self._found:
            try:
                ensembles.append(self.at_iteration(snapshot, run, iteration))
            except NotFound as error:
                problems.append(Problem(run, str(error)))
        return ensembles, problems

    def at_iteration(self, snapshot: Snapshot, run: str, iteration: int) -> Ensemble:
        self._search(snapshot)
        if run not in self._found:
            raise NotFound(f"there is no ensemble in run {run!r}")
        found = self._found[run]
        if ensemble := found.earlier(iteration):
            return ensemble
        known = [str(step.iteration) for step in found.ensemble.iterations if step.winner]
        has = f"those known are {', '.join(known)}" if known else "only an AdaNet search has iterations"
        raise NotFound(f"run {run!r} has no ensemble for iteration {iteration}; {has}")

    def _search(self, snapshot: Snapshot) -> None:
        if snapshot is self._snapshot:
            return
        context = Context(snapshot, self._parsed)
        self._found = {}
        parts: set[str] = set()
        # Parents first, as they claim the folders that are parts of them.
        for name in sorted(snapshot.folders, key=lambda name: (name != ".", name)):
            folder = snapshot.folders[name]
            if name in parts or not (folder.files or any(log.blobs for log in folder.logs)):
                continue
            if found := next(filter(None, (source(folder, context) for source in SOURCES)), None):
                self._found[name] = found
                parts |= found.parts
        self._snapshot, self._parsed, self._problems = snapshot, context.parsed, list(dict.fromkeys(context.problems))
