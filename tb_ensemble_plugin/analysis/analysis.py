"""Everything that can be asked of one snapshot. Each part is worked out when it is first asked for."""

from __future__ import annotations

import threading
import time
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import TYPE_CHECKING

from tb_ensemble_plugin.cache import Cache
from tb_ensemble_plugin.compare.repeats import Candidate, groups_of
from tb_ensemble_plugin.compare.selection import Selected, selected_by, series_spelled, way_of_the_curves
from tb_ensemble_plugin.compare.status import Done, Status, done_of, status_of
from tb_ensemble_plugin.curves.curves import Curve
from tb_ensemble_plugin.curves.experiment import Experiment
from tb_ensemble_plugin.curves.findings.spikes import Spike, spikes_of
from tb_ensemble_plugin.curves.pipeline import Outline, find_experiments, problems_of
from tb_ensemble_plugin.curves.series import Series
from tb_ensemble_plugin.curves.windows import own_width, widths_for
from tb_ensemble_plugin.logs.collector import collector_paused
from tb_ensemble_plugin.logs.model import Problem, Snapshot
from tb_ensemble_plugin.logs.plain import lazy
from tb_ensemble_plugin.logs.unread import kind_by_name, lines_for
from tb_ensemble_plugin.names.hparams import set_aside
from tb_ensemble_plugin.names.metrics import Goal, goal_of, is_of_a_player, is_vague, may_be_a_score
from tb_ensemble_plugin.names.tags import Split, parse_tag
from tb_ensemble_plugin.payload.documents import from_newer_writers
from tb_ensemble_plugin.predictions.files.finding import FileFinder, PredictionFiles, speaks_of_predictions
from tb_ensemble_plugin.producers import all_producers
from tb_ensemble_plugin.reading.statements import Statements
from tb_ensemble_plugin.runs.liveness import live_until
from tb_ensemble_plugin.runs.plans import Plan, plans_for
from tb_ensemble_plugin.runs.tables import with_tables_as_runs
from tb_ensemble_plugin.settings import Settings
from tb_ensemble_plugin.settings_file import FILE_NAME, read_settings

if TYPE_CHECKING:
    from tb_ensemble_plugin.architecture.checkpoints.runs import Checkpoint
    from tb_ensemble_plugin.architecture.find import Models
    from tb_ensemble_plugin.architecture.model import Ensemble
    from tb_ensemble_plugin.optimizers.model import RunPhases
    from tb_ensemble_plugin.predictions.sources import EnsemblePredictions


class Analysis:
    def __init__(
        self,
        snapshot: Snapshot,
        flags: Settings,
        cache: Cache,
        finder: FileFinder,
        stale_at: Callable[[float], None],
        title: str,
    ) -> None:
        """`stale_at` is told when a run that is live will have been silent for too long.

        `title` is the logdir's own name, under which a run at its top is shown.
        """
        self._stale_at, self.title = stale_at, title
        self._as_read, self.cache, self.finder = snapshot, cache, finder
        root = snapshot.folders.get(".")
        file = root.files.get(FILE_NAME) if root else None
        stored, self._settings_problems = (
            cache.get(("settings", file), partial(read_settings, file)) if file else (Settings(), [])
        )
        # A number for all runs on the command line beats the file's numbers for single ones too.
        if any(glob is None for glob, _ in flags.steps_per_epoch):
            stored = replace(stored, steps_per_epoch=())
        self.settings = flags.over(stored)
        self.own_cache = Cache()
        """For what depends on all runs, and so lasts no longer than this snapshot."""
        self._lock = threading.RLock()
        self._goals: dict[str, tuple[Goal | None, bool]] = {}
        self._widths: dict[str, dict[str, int]] = {}

    @property
    def snapshot(self) -> Snapshot:
        return self._with_every_run[0]

    @lazy
    def _with_every_run(self) -> tuple[Snapshot, list[Problem]]:
        with self._lock:
            snapshot = with_tables_as_runs(self._as_read, self.settings, all_producers(), self.cache)
            if live := live_until(snapshot.folders, time.time()):
                snapshot = replace(snapshot, live=frozenset(live))
                self._stale_at(min(live.values()))
            if not (saved := [one.saved for one in self._saved[0] if one.saved]):
                return snapshot, []
            from tb_ensemble_plugin.predictions.jobs import with_jobs_as_runs

            return with_jobs_as_runs(snapshot, saved, self.cache)

    @lazy
    def plans(self) -> Sequence[Plan]:
        with self._lock, collector_paused():
            return plans_for(self.snapshot, self.settings, all_producers(), self.cache)

    @lazy
    def experiments(self) -> Mapping[str, Experiment]:
        with self._lock, collector_paused():
            return find_experiments(self.plans, self.cache)

    @lazy
    def curve_problems(self) -> list[Problem]:
        return self.problems_with([Outline.of(one, self.settings) for one in self.experiments.values()])

    def problems_with(self, outlines: Sequence[Outline]) -> list[Problem]:
        """`outlines` are of all experiments, wherever those were worked out."""
        return [*problems_of(outlines, self.settings, self.snapshot), *self._with_every_run[1]]

    def window_width(self, experiment: Experiment, metric: str) -> int:
        if metric not in self._widths:
            having = (one for one in self.experiments.values() if metric in one.by_metric)
            spans = {one.name: max(series.span for series in one.by_metric[metric]) for one in having}
            self._widths[metric] = widths_for(spans)
        return self._widths[metric].get(experiment.name, 1)

    def curves(self, experiment: Experiment, metric: str, finest: bool = False) -> Mapping[Split, Curve]:
        """`finest` takes windows wherever they show more than the epochs do."""
        return self._curves_at(partial(self.window_width, experiment, metric), experiment, metric, finest)

    def ranking_curves(self, experiment: Experiment, metric: str) -> Mapping[Split, Curve]:
        """The same, but windows are the run's own, so that its best does not depend on the runs beside it."""

        def width() -> int:
            return self.cache.get(("own width", experiment, metric), partial(own_width, experiment.by_metric[metric]))

        return self._curves_at(width, experiment, metric, False)

    def _curves_at(
        self, width: Callable[[], int], experiment: Experiment, metric: str, finest: bool
    ) -> Mapping[Split, Curve]:
        """Most curves never ask for a width, and then serve for any."""
        key, asked = ("curves", experiment, metric, finest), list[int]()

        def noted() -> int:
            asked.append(width())
            return asked[0]

        curves, used = self.cache.get(key, lambda: (experiment.curves(metric, noted, finest), asked))
        if used and used[0] != width():
            return self.cache.get((*key, width()), partial(experiment.curves, metric, width, finest))
        return curves

    def spikes(self, batches: Series) -> list[Spike]:
        return self.cache.get(("spikes", batches), partial(spikes_of, batches))

    def statements(self, experiment: Experiment) -> Statements:
        if not (saved := self.checkpoints_of(experiment)):
            return experiment.statements
        from tb_ensemble_plugin.analysis.saved import stated_in_checkpoints

        return experiment.statements.over(stated_in_checkpoints(saved, experiment.producer, self.cache))

    def selected(self, experiment: Experiment) -> Selected | None:
        stated = self.statements(experiment)
        if not (stated.selection or stated.best_scores or experiment.finals):
            return None
        return self.cache.get(("selected", experiment, stated), partial(selected_by, experiment, stated))

    def status(self, experiment: Experiment) -> tuple[Status | None, Done | None]:
        stated = self.statements(experiment)

        def work_out() -> tuple[Status | None, Done | None]:
            done = done_of(experiment, stated)
            return status_of(experiment, stated, done), done

        return self.cache.get(("status", experiment, stated), work_out)

    def goal_of(self, metric: str) -> Goal | None:
        return self.goal_and_certainty(metric)[0]

    def goal_and_certainty(self, metric: str) -> tuple[Goal | None, bool]:
        """By the user's setting, the runs' statements, the name, or else the curves. The last is only a guess."""
        if metric not in self._goals:
            known, named = self.goal_set_for(metric) or self.stated_goals.get(metric), goal_of(metric)
            asks_the_curves = not known and (is_vague(metric) or (named is None and self._is_held_out(metric)))
            moved = way_of_the_curves(metric, self.experiments.values()) if asks_the_curves else None
            is_sure = bool(known or (named and moved in (None, named) and not is_of_a_player(metric)))
            self._goals[metric] = known or moved or named, is_sure
        return self._goals[metric]

    def _is_held_out(self, metric: str) -> bool:
        """A learning rate moves too, but is no score."""
        return may_be_a_score(metric) and any(
            one.split != "train" for e in self.experiments.values() for one in e.by_metric.get(metric, ())
        )

    @lazy
    def stated_goals(self) -> Mapping[str, Goal]:
        """By metric, where the runs agree."""
        found: defaultdict[str, set[Goal]] = defaultdict(set)
        for experiment in self.experiments.values():
            if (selected := self.selected(experiment)) and selected.goal:
                found[selected.metric].add(selected.goal)
            for tag, goal in self.statements(experiment).goals:
                if series := series_spelled(tag, experiment):
                    found[series.metric].add(goal)
        return {metric: goals.pop() for metric, goals in found.items() if len(goals) == 1}

    def goal_set_for(self, metric: str) -> Goal | None:
        """A goal may be set for the metric, or for a tag that spells it."""
        spelled = (goal for name, goal in reversed(self.settings.goals) if parse_tag(name).metric == metric)
        return self.settings.goal_for(metric) or next(spelled, None)

    @lazy
    def groups(self) -> Mapping[str, str]:
        """For each experiment, the name that it shares with its repeats."""

        @cache
        def likeness(name: str) -> int | None:
            if (model := self.model_of_experiment.get(name)) is None:
                return None
            from tb_ensemble_plugin.analysis.models import likeness_of

            return likeness_of(model)

        return groups_of(list(map(self.candidate, self.experiments.values())), likeness)

    def candidate(self, experiment: Experiment) -> Candidate:
        return self.cache.get(("candidate", experiment, self._aside), partial(Candidate, experiment, self._aside))

    @lazy
    def set_aside(self) -> Mapping[str, str]:
        """The hyperparameters that neither part repeats nor explain a score, each with why."""
        chosen = {name: counts == "setting" for name, counts in self.settings.hparams}
        return set_aside({name: one.hparams for name, one in self.experiments.items()}, chosen)

    @lazy
    def _aside(self) -> frozenset[str]:
        return frozenset(self.set_aside)

    @lazy
    def _snapshot_by_training(self) -> Snapshot:
        from tb_ensemble_plugin.analysis.models import by_training

        return by_training(self.snapshot, self.experiments)

    @lazy
    def _may_hold_models(self) -> bool:
        """Importing the readers of models takes longer than reading most logdirs of scalars."""
        return any(folder.files or folder.blobs for folder in self.snapshot.folders.values())

    @property
    def _found(self) -> Models:
        from tb_ensemble_plugin.architecture.find import find_models  # Curves need none of this.

        with self._lock:
            return find_models(self._snapshot_by_training, self.cache)

    @lazy
    def _models(self) -> tuple[list[Ensemble], list[Problem]]:
        return self.ensembles_at(None)

    @property
    def ensembles(self) -> Sequence[Ensemble]:
        return self._models[0]

    @property
    def model_problems(self) -> list[Problem]:
        return self._models[1]

    def ensembles_at(self, iteration: int | None) -> tuple[list[Ensemble], list[Problem]]:
        ensembles, problems = self._found.ensembles(iteration) if self._may_hold_models else ([], [])
        return ensembles, [*problems, *self.snapshot.unread.get("models", ())]

    def ensemble(self, run: str, iteration: int | None = None) -> Ensemble:
        """Raises NotFound with the reason."""
        return self.group_ensembles.get(run) or self._found.ensemble(run, iteration)

    @lazy
    def file_problems(self) -> list[Problem]:
        """What bears on every answer."""
        newer = (problem for folder in self.snapshot.folders.values() for problem in from_newer_writers(folder))
        return [*self._settings_problems, *self.snapshot.problems, *newer]

    @lazy
    def phases(self) -> tuple[list[RunPhases], list[Problem]]:
        from tb_ensemble_plugin.optimizers.find import find_phases, with_losses

        runs, problems = find_phases(self.snapshot, self.cache)
        return [with_losses(one, self._experiment_of) for one in runs], problems

    @lazy
    def predictions(self) -> tuple[list[EnsemblePredictions], list[Problem]]:
        from tb_ensemble_plugin.predictions.sources import find_sources

        logged = find_sources(self.snapshot, self._experiment_of, self.cache)
        # Files that were only found come after what was logged on purpose.
        is_named = self.finder.named or self.settings.predictions
        first, second = (self._saved, logged) if is_named else (logged, self._saved)
        return [*first[0], *second[0]], [*first[1], *second[1]]

    @lazy
    def _saved(self) -> tuple[list[EnsemblePredictions], list[Problem]]:
        try:
            named = self.finder.named or PredictionFiles.of_settings(dict(self.settings.predictions))
        except ValueError as error:
            return [], [Problem(FILE_NAME, f"its [predictions] are ignored: {error}")]
        return self.saved_predictions(named, with_the_rest=True) if named else self._unnamed_predictions()

    def saved_predictions(
        self, named: PredictionFiles, with_the_rest: bool = False
    ) -> tuple[list[EnsemblePredictions], list[Problem]]:
        from tb_ensemble_plugin.predictions.saved import find_saved

        return find_saved(self.finder, named, with_the_rest)

    def _unnamed_predictions(self) -> tuple[list[EnsemblePredictions], list[Problem]]:
        """The logdir is searched only if some file's name speaks of predictions or labels."""
        files = (one for folder in self._as_read.folders.values() for one in folder.files.items())
        paths = {name: file.name for name, file in files if speaks_of_predictions(name)}
        if not paths:
            return [], []
        from tb_ensemble_plugin.predictions.saved import find_unnamed

        found = find_unnamed(self.finder)
        unread = [(path, kind) for name, path in paths.items() if not found and (kind := kind_by_name(name))]
        return found, [Problem(path, why) for topic, path, why in lines_for(unread) if topic == "predictions"]

    def is_run(self, name: str) -> bool:
        return name in self.experiments or name in self.experiment_of_run or name in self.model_of_experiment

    def experiment_name(self, run: str) -> str:
        """A run that is part of no experiment goes by its own name."""
        return self.experiment_of_run.get(run, run)

    def _experiment_of(self, run: str) -> Experiment | None:
        return self.experiments.get(self.experiment_name(run))

    def model_of_run(self, run: str) -> Ensemble | None:
        return self.model_of_experiment.get(self.experiment_name(run))

    @lazy
    def experiment_of_run(self) -> Mapping[str, str]:
        """A folder that holds several trainings goes by the one that has its name, or else by the last."""
        found: dict[str, str] = {}
        for name, one in sorted(self.experiments.items(), key=lambda item: "#" not in item[0]):
            found |= dict.fromkeys([folder.name for folder in (*one.folders, *one.belongings)], name)
        return found

    @lazy
    def model_of_experiment(self) -> Mapping[str, Ensemble]:
        if not (by_run := {ensemble.run: ensemble for ensemble in self.ensembles}):
            return {}
        from tb_ensemble_plugin.analysis.models import model_of

        own = {name: model_of(one, by_run) for name, one in self.experiments.items()}
        alone = {run: model for run, model in by_run.items() if run not in self.experiment_of_run}
        return alone | {name: model for name, model in own.items() if model}

    @lazy
    def group_ensembles(self) -> Mapping[str, Ensemble]:
        from tb_ensemble_plugin.analysis.models import groups_as_ensembles

        whole = {name: group for name, group in self.groups.items() if self.experiments[name].parent is None}
        return groups_as_ensembles(whole, self.model_of_experiment)

    def checkpoints_of(self, experiment: Experiment) -> list[Checkpoint]:
        """Those of an earlier training in the same folder were written over."""
        if not self._may_hold_models:
            return []
        from tb_ensemble_plugin.architecture.checkpoints.runs import checkpoints_by_run

        by_run = checkpoints_by_run(self._snapshot_by_training, self.cache)
        names = (experiment.name, *(folder.name for folder in experiment.belongings or experiment.folders))
        return [one for name in dict.fromkeys(names) for one in by_run.get(name, ())] if by_run else []
