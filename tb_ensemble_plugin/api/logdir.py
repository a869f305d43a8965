"""A logdir, as Python sees it."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from tb_ensemble_plugin.analysis import Analysis, Analyst
from tb_ensemble_plugin.analysis.analyst import Rehearse
from tb_ensemble_plugin.api import queries
from tb_ensemble_plugin.api.results import (
    EnsembleResult,
    ExplanationResult,
    MembersResult,
    PhasesResult,
    Results,
    Scalars,
    SeriesResult,
)
from tb_ensemble_plugin.api.runs import RunChoice, run_names
from tb_ensemble_plugin.compare.where import Where, conditions_of
from tb_ensemble_plugin.errors import NotFound
from tb_ensemble_plugin.export.files import write_whole
from tb_ensemble_plugin.export.names import titled
from tb_ensemble_plugin.logs.collector import collector_paused
from tb_ensemble_plugin.logs.model import Problem
from tb_ensemble_plugin.names.metrics import Goal
from tb_ensemble_plugin.settings import Globs, Parts, Settings, Splits, StepsPerEpoch

if TYPE_CHECKING:
    from tb_ensemble_plugin.api.blend import BlendResult
    from tb_ensemble_plugin.api.check import CheckResult
    from tb_ensemble_plugin.api.comparison import Comparison


class Logdir:
    """What `load` read. `tag` is a glob, and `run` one or more. A run also goes by the name of its experiment."""

    def __init__(self, path: str | os.PathLike[str], settings: Settings, rehearse: Rehearse | None = None) -> None:
        self._path, self._settings = os.fspath(path), settings
        self._analyst = Analyst(path)
        with collector_paused():
            self._analysis = self._analyst.read(settings, rehearse)

    def refresh(self) -> Logdir:
        """Reads what was logged since the last time."""
        with collector_paused():
            self._analysis = self._analyst.read(self._settings)
        return self

    @property
    def problems(self) -> tuple[Problem, ...]:
        """What was wrong with the files. Each result adds its own."""
        return tuple(self._analysis.file_problems)

    @property
    def runs(self) -> list[str]:
        """The name of each training, as `compare` lists it and `run=` takes it."""
        return run_names(self._analysis)

    def ensembles(self, run: Globs = None, *, iteration: int | None = None) -> Results[EnsembleResult]:
        """The models that were trained; with `iteration`, each AdaNet ensemble as it stood after that one."""
        return queries.ensembles(self._analysis, run, iteration)

    def epochs(self, tag: str | None = None, *, run: Globs = None) -> Results[SeriesResult]:
        """Each run's tags, epoch by epoch."""
        with collector_paused():
            return queries.epochs(self._analysis, tag, run)

    def compare(
        self,
        metric: str | None = None,
        *,
        run: Globs = None,
        goal: Goal | None = None,
        fold: bool = False,
        group_by: str | Iterable[str] | None = None,
        where: Where = None,
    ) -> Comparison:
        """The leaderboard, by a validation metric that most runs have. `fold` gives its table a row for each group.

        `group_by` names the hyperparameters that make a group, in place of repeats. `where` keeps some of the runs, as
        in `"lr<=0.01"`, a list of such conditions, or `{"units": 32}`.
        """
        with collector_paused():
            return queries.compare(self._analysis, metric, run, goal, fold, group_by, conditions_of(where))

    def check(
        self,
        baseline: Logdir | str | os.PathLike[str],
        metric: str | None = None,
        *,
        tolerance: float | None = None,
        goal: Goal | None = None,
        run: Globs = None,
    ) -> CheckResult:
        """Whether these logs are no worse than `baseline`, by the metric that ranks it.

        `tolerance` is in the metric's units. Without it, the noise of the repeats is allowed, or else nothing. `run`
        chooses on both sides. Raises LookupError if the baseline lacks the metric.
        """
        from tb_ensemble_plugin.api.check import CheckResult

        if tolerance is not None and not 0 <= tolerance < math.inf:
            raise ValueError(f"the tolerance must be 0 or more, not {tolerance}")
        other = baseline if isinstance(baseline, Logdir) else opened(baseline, self._settings)
        check, own, others = queries.check(self._analysis, other._analysis, metric, tolerance, goal, run)
        roots = self._analysis.title, other._analysis.title
        others = [Problem(f"baseline {titled(one.path, roots[1])}", one.message) for one in others]
        return CheckResult(check, [*own, *others], roots)

    def explain(self, run: Globs = None) -> Results[ExplanationResult]:
        """How each training was read, and by which rules."""
        return queries.explain(self._analysis, run)

    def scalars(self, tag: str | None = None, *, run: Globs = None) -> Scalars:
        """Every point as it was logged."""
        return queries.scalars(self._analysis, tag, run)

    def members(
        self,
        run: Globs = None,
        *,
        predictions: Any = None,
        labels: Any = None,
        ensemble_output: Any = None,
        folds: Any = None,
        score_on: Mapping[str, tuple[Any, Any]] | None = None,
        metric: str | Callable[[Any, Any], float] | None = None,
        method: str | None = None,
        member: str | Iterable[str] | None = None,
        hardest: int | None = None,
        progress: Callable[[str, int, int], None] | None = None,
    ) -> Results[MembersResult]:
        """What each member is worth, and their best blend: of the predictions given, or else of the logdir's own.

        `predictions` are globs, a dict of arrays or data frames by member, or one table of several members. The other
        inputs are paths, arrays or data frames too, and all paths are relative to the logdir. `score_on` has the
        predictions and labels of other sets, by name. `metric` may be a function, such as one of scikit-learn's.
        `member` has globs of the members or jobs to make the ensemble of. With `hardest`, that many examples are the
        result's rows. `progress` is told what is being done, how many parts are done, and how many there are.
        """
        from tb_ensemble_plugin.api.members import Inputs, choices_of, members

        inputs = Inputs(predictions, labels, ensemble_output, folds, score_on=score_on or {})
        return members(self._analysis, run, inputs, choices_of(metric, method, member), hardest, progress)

    def blend(
        self,
        run: Globs = None,
        *,
        predictions: Any = None,
        labels: Any = None,
        apply: Any = None,
        like: Any = None,
        classes: bool = False,
        out_of_fold: bool = False,
        folds: Any = None,
        metric: str | Callable[[Any, Any], float] | None = None,
        method: str | None = None,
        member: str | Iterable[str] | None = None,
        progress: Callable[[str, int, int], None] | None = None,
    ) -> BlendResult:
        """Fits as `members` does, and blends the test predictions in `apply`, which are named like the members.

        `like` is a sample submission. `classes` gives the predicted class, and `out_of_fold` the cross-fitted blend of
        `predictions` themselves. Raises LookupError if a member has no test predictions, or they do not fit.
        """
        from tb_ensemble_plugin.api.members import Inputs, blend, choices_of

        inputs, choices = Inputs(predictions, labels, None, folds, apply, like), choices_of(metric, method, member)
        return blend(self._analysis, run, inputs, choices, classes, out_of_fold, progress)

    def optimizers(self, run: Globs = None) -> Results[PhasesResult]:
        """Each run's phases: the optimizer, its settings, and why L-BFGS stopped."""
        return queries.optimizers(self._analysis, run)

    def report(self, path: str | os.PathLike[str], *, run: Globs = None) -> None:
        """Writes the interactive report. Raises LookupError if there is nothing to put in it."""
        from tb_ensemble_plugin.export.report import report_html

        analysis = self._analysis if run is None else self._only(run)
        has_curves = any(experiment.by_metric for experiment in analysis.experiments.values())
        if not (has_curves or analysis.ensembles or analysis.predictions[0] or analysis.phases[0]):
            raise NotFound(f"{self._path}: there are no scalars and no models to report")
        # A report is passed around, so it names the logdir and not the way to it.
        title = os.path.basename(self._path.rstrip("/") if "://" in self._path else os.path.abspath(self._path))
        write_whole(path, report_html(analysis, title))

    def _only(self, run: Globs) -> Analysis:
        whole, runs = self._analysis, RunChoice(self._analysis, run)
        if unmatched := runs.unmatched():
            raise NotFound(f"{unmatched[0].path}: {unmatched[0].message}")
        chosen = {
            name for name, e in whole.experiments.items() if runs.has_experiment(e) or runs.has_name(e.parent or name)
        }
        own = {folder.name for name in chosen for folder in whole.experiments[name].folders}
        saved = (one.file.name for name in chosen for one in whole.experiments[name].settings_files)
        own |= {path.rpartition("/")[0] or "." for path in saved}
        folders = {
            name: folder for name, folder in whole.snapshot.folders.items() if name in own or runs.has_name(name)
        }
        problems = tuple(p for p in whole.snapshot.problems if (p.path.rpartition("/")[0] or ".") in folders)
        return self._analyst.analyse(replace(whole.snapshot, folders=folders, problems=problems), whole.settings)

    def __repr__(self) -> str:
        return f"<Logdir {self._path!r}>"


def load(
    path: str | os.PathLike[str],
    steps_per_epoch: StepsPerEpoch = None,
    loss_components: int | None = None,
    *,
    restarts: str | None = None,
    split: Splits = None,
    apart: Globs = None,
    part_at: Parts = None,
    hparam: Splits = None,
) -> Logdir:
    """Reads a folder, a single file or an fsspec URL.

    `steps_per_epoch` is a number for all runs, or a mapping from globs of run names to numbers. `loss_components` is
    for a DeepXDE loss.dat whose columns are ambiguous. `restarts="append"` puts a later attempt after the earlier one
    and not in its place. `split` maps globs of tags to their splits, and `apart` names folders that continue no other.
    `part_at` gives the steps at which a new training begins, and `hparam` maps names to "setting" or "ignored".
    All of these beat the logdir's `tb-ensemble.toml`.

    Raises OSError if the path cannot be read at all; damaged files are in `problems`.
    """
    return opened(path, Settings.of(steps_per_epoch, loss_components, restarts, split, apart, part_at, hparam))


def opened(path: str | os.PathLike[str], settings: Settings, rehearse: Rehearse | None = None) -> Logdir:
    logdir = Logdir(path, settings, rehearse)
    for problem in logdir.problems:
        if problem.path == os.fspath(path) and not logdir._analysis.snapshot.folders:
            missing = "://" not in problem.path and not os.path.exists(os.path.expanduser(path))
            raise (FileNotFoundError if missing else OSError)(f"{problem.path}: {problem.message}")
    return logdir
