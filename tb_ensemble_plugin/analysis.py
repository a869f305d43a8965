"""One snapshot under one set of settings: the single account that the tab, the command and the API all draw on."""

from __future__ import annotations

import threading
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from tb_ensemble_plugin.architecture.watched import is_watched as is_model_file
from tb_ensemble_plugin.epochs.find import ExperimentFinder
from tb_ensemble_plugin.epochs.find import is_watched as is_curve_file
from tb_ensemble_plugin.epochs.model import Experiment
from tb_ensemble_plugin.epochs.settings import Settings
from tb_ensemble_plugin.logs.model import Problem, Snapshot
from tb_ensemble_plugin.logs.reader import Location, Reader
from tb_ensemble_plugin.payload.documents import from_newer_writers

if TYPE_CHECKING:
    from tb_ensemble_plugin.architecture.find import Finder
    from tb_ensemble_plugin.architecture.model import Ensemble
    from tb_ensemble_plugin.compare.members.sources import Source
    from tb_ensemble_plugin.optimizers.model import RunPhases

_SETTINGS_REMEMBERED = 8


class Analyst:
    """Follows a logdir, and keeps what it worked out for the runs that did not change. Any thread may `analyse`."""

    def __init__(self, paths: Location | Sequence[tuple[str, str]]) -> None:
        self.reader = Reader(paths, lambda name: is_model_file(name) or is_curve_file(name))
        self.models_lock = threading.Lock()
        self._lock = threading.Lock()
        self._latest: dict[Settings, tuple[ExperimentFinder, Analysis | None]] = {}

    @cached_property
    def models(self) -> Finder:
        from tb_ensemble_plugin.architecture.find import Finder  # The sources are many, and curves need none of them.

        return Finder()

    def analyse(self, snapshot: Snapshot, settings: Settings) -> Analysis:
        with self._lock:
            finder, analysis = self._latest.pop(settings, (ExperimentFinder(settings), None))
            if analysis is None or analysis.snapshot is not snapshot:
                analysis = Analysis(self, snapshot, lambda: finder.find(snapshot))
            self._latest[settings] = finder, analysis
            if len(self._latest) > _SETTINGS_REMEMBERED:
                del self._latest[next(iter(self._latest))]
            return analysis


class Analysis:
    def __init__(
        self, analyst: Analyst, snapshot: Snapshot, find: Callable[[], tuple[dict[str, Experiment], list[Problem]]]
    ) -> None:
        self.snapshot = snapshot
        self._analyst = analyst
        self._find = find

    @cached_property
    def _curves(self) -> tuple[dict[str, Experiment], list[Problem]]:
        return self._find()

    @cached_property
    def _models(self) -> tuple[list[Ensemble], list[Problem]]:
        return self.ensembles_at(None)

    @property
    def experiments(self) -> Mapping[str, Experiment]:
        return self._curves[0]

    @property
    def curve_problems(self) -> list[Problem]:
        return self._curves[1]

    @property
    def ensembles(self) -> Sequence[Ensemble]:
        return self._models[0]

    @property
    def model_problems(self) -> list[Problem]:
        return self._models[1]

    def ensembles_at(self, iteration: int | None) -> tuple[list[Ensemble], list[Problem]]:
        with self._analyst.models_lock:
            return self._analyst.models.find(self.snapshot, iteration)

    def ensemble(self, run: str, iteration: int | None = None) -> Ensemble:
        """Raises LookupError with the reason."""
        if iteration is not None:
            with self._analyst.models_lock:
                return self._analyst.models.at_iteration(self.snapshot, run, iteration)
        for ensemble in self.ensembles:
            if ensemble.run == run:
                return ensemble
        raise LookupError(f"there is no ensemble in run {run!r}")

    @cached_property
    def file_problems(self) -> list[Problem]:
        """What bears on every answer."""
        newer = (problem for folder in self.snapshot.folders.values() for problem in from_newer_writers(folder))
        return [*self.snapshot.problems, *newer]

    @cached_property
    def phases(self) -> tuple[list[RunPhases], list[Problem]]:
        from tb_ensemble_plugin.optimizers.find import find_phases

        return find_phases(self.snapshot)

    @cached_property
    def predictions(self) -> tuple[list[Source], list[Problem]]:
        from tb_ensemble_plugin.compare.members.sources import find_sources

        return find_sources(self.snapshot, lambda run: self.experiments.get(self.experiment_name(run)))

    def experiment_name(self, run: str) -> str:
        """A run that is part of no experiment goes by its own name."""
        return self.experiment_of_run.get(run, run)

    def model_of_run(self, run: str) -> Ensemble | None:
        return self.model_of_experiment.get(self.experiment_name(run))

    @cached_property
    def experiment_of_run(self) -> Mapping[str, str]:
        return {folder.name: name for name, experiment in self.experiments.items() for folder in experiment.folders}

    @cached_property
    def model_of_experiment(self) -> Mapping[str, Ensemble]:
        """What our Writer was told beats what was worked out from a graph."""
        ranked = sorted(self.ensembles, key=lambda ensemble: (ensemble.source != "writer", ensemble.params is None))
        return {self.experiment_name(ensemble.run): ensemble for ensemble in reversed(ranked)}
