"""Everything that can be asked of one snapshot. Each part is worked out when it is first asked for."""

from __future__ import annotations

import threading
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from tb_ensemble_plugin.cache import Cache
from tb_ensemble_plugin.curves.model import Experiment
from tb_ensemble_plugin.curves.pipeline import find_experiments
from tb_ensemble_plugin.curves.settings import Settings
from tb_ensemble_plugin.logs.model import Problem, Snapshot
from tb_ensemble_plugin.payload.documents import from_newer_writers

if TYPE_CHECKING:
    from tb_ensemble_plugin.architecture.find import Models
    from tb_ensemble_plugin.architecture.model import Ensemble
    from tb_ensemble_plugin.optimizers.model import RunPhases
    from tb_ensemble_plugin.predictions.files.finding import FileFinder, PredictionFiles
    from tb_ensemble_plugin.predictions.sources import EnsemblePredictions


class Analysis:
    def __init__(self, snapshot: Snapshot, settings: Settings, cache: Cache, finder: FileFinder) -> None:
        self._finder = finder
        self.snapshot, self.settings, self.cache = snapshot, settings, cache
        self._lock = threading.RLock()

    @cached_property
    def _curves(self) -> tuple[dict[str, Experiment], list[Problem]]:
        with self._lock:
            return find_experiments(self.snapshot, self.settings, self.cache)

    @property
    def experiments(self) -> Mapping[str, Experiment]:
        return self._curves[0]

    @property
    def curve_problems(self) -> list[Problem]:
        return self._curves[1]

    @property
    def _found(self) -> Models:
        from tb_ensemble_plugin.architecture.find import find_models  # Curves need none of this.

        with self._lock:
            return find_models(self.snapshot, self.cache)

    @cached_property
    def _models(self) -> tuple[list[Ensemble], list[Problem]]:
        return self.ensembles_at(None)

    @property
    def ensembles(self) -> Sequence[Ensemble]:
        return self._models[0]

    @property
    def model_problems(self) -> list[Problem]:
        return self._models[1]

    def ensembles_at(self, iteration: int | None) -> tuple[list[Ensemble], list[Problem]]:
        return self._found.ensembles(iteration)

    def ensemble(self, run: str, iteration: int | None = None) -> Ensemble:
        """Raises NotFound with the reason."""
        return self._found.ensemble(run, iteration)

    @cached_property
    def file_problems(self) -> list[Problem]:
        """What bears on every answer."""
        newer = (problem for folder in self.snapshot.folders.values() for problem in from_newer_writers(folder))
        return [*self.snapshot.problems, *newer]

    @cached_property
    def phases(self) -> tuple[list[RunPhases], list[Problem]]:
        from tb_ensemble_plugin.optimizers.find import find_phases

        return find_phases(self.snapshot, self.cache)

    @cached_property
    def predictions(self) -> tuple[list[EnsemblePredictions], list[Problem]]:
        from tb_ensemble_plugin.predictions.sources import find_sources

        logged = find_sources(self.snapshot, lambda run: self.experiments.get(self.experiment_name(run)), self.cache)
        saved = self.saved_predictions(self._finder.named) if self._finder.named else ([], [])
        return [*saved[0], *logged[0]], [*saved[1], *logged[1]]

    def saved_predictions(self, named: PredictionFiles) -> tuple[list[EnsemblePredictions], list[Problem]]:
        from tb_ensemble_plugin.predictions.files.saved import find_saved

        return find_saved(self._finder, named)

    def is_run(self, name: str) -> bool:
        return name in self.experiments or name in self.experiment_of_run or name in self.model_of_experiment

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
