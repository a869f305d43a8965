"""An experiment: one training, with all that was logged about it. Every view is drawn from these."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping

from tb_ensemble_plugin.curves.curves import Curve, curve_of, final_curve
from tb_ensemble_plugin.curves.evaluations import pass_bounds
from tb_ensemble_plugin.curves.series import Series
from tb_ensemble_plugin.logs.model import Folder, Problem
from tb_ensemble_plugin.logs.plain import lazy, plain_data
from tb_ensemble_plugin.names.hparams import Setting
from tb_ensemble_plugin.names.metrics import is_about_the_job, metric_rank
from tb_ensemble_plugin.names.tags import SPLITS, Split
from tb_ensemble_plugin.reading.resumes import Restart
from tb_ensemble_plugin.reading.statements import Statements
from tb_ensemble_plugin.reasons import Reason
from tb_ensemble_plugin.runs.hparams import hparams_in
from tb_ensemble_plugin.runs.plans import Plan
from tb_ensemble_plugin.runs.producer import HAND_WRITTEN, Producer, SettingsFile
from tb_ensemble_plugin.runs.stated import statements_of

SeriesBy = Mapping[str, tuple[Series, ...]]


@plain_data
class Experiment:
    name: str
    folders: tuple[Folder, ...]
    """All that hold its points."""
    producer: Producer = HAND_WRITTEN
    parent: str | None = None
    """The search that this candidate or subnetwork is part of."""
    series: tuple[Series, ...] = ()
    """What the curves are made of: ranks are pooled."""
    finals: tuple[Series, ...] = ()
    """Final results, oldest first."""
    listed: tuple[Series, ...] = ()
    """One for each run and tag, and one more where ranks have folders of their own."""
    training: Series | None = None
    """The series that stands for training."""
    validation: Series | None = None
    span: tuple[float, float] | None = None
    """The wall times of the first and last points of training and validation."""
    restarts: tuple[Restart, ...] = ()
    find_ranks: Callable[[], SeriesBy] = dict
    find_replaced: Callable[[], SeriesBy] = dict
    belongings: tuple[Folder, ...] = ()
    """Its folders without the graphs, hyperparameters and checkpoints of other trainings, where they hold such."""
    settings_files: tuple[SettingsFile, ...] = ()
    family: str | None = None
    """The name of the group that it is in for having been trained in one loop with the others."""
    member: str | None = None
    """The fold or model, where its tags name one."""
    joined: tuple[str, ...] = ()
    """The experiments that it would be, if it had not been found to be resumed from one folder in the next."""
    reasons: tuple[Reason, ...] = ()
    """The rules that made it a training of its own, or that apply to all of it."""
    problems: tuple[Problem, ...] = ()
    plan: Plan | None = None
    launch: str | None = None
    """Equal for trainings of one process, where their folders hold several."""
    is_live: bool = False

    @lazy
    def ranks(self) -> SeriesBy:
        """By label. Empty for a single process."""
        return self.find_ranks()

    @lazy
    def replaced(self) -> SeriesBy:
        """The attempts that a restart replaced, by label."""
        return self.find_replaced()

    @lazy
    def by_metric(self) -> SeriesBy:
        """The series of each metric, and its final results."""
        return series_by_metric((*self.series, *self.finals))

    @lazy
    def splits_with_curves(self) -> frozenset[tuple[str, Split]]:
        """With their metrics. A test that ran once is a final result, and no curve."""
        return frozenset(
            [(one.metric, one.split) for one in self.series if one.split != "test" or len(pass_bounds(one.lead)[0]) > 2]
        )

    @lazy
    def final_results(self) -> Mapping[str, Curve]:
        """By tag, the latest of each, and the most telling first. How long an evaluation took is no result."""
        once = [one for one in self.series if (one.metric, one.split) not in self.splits_with_curves]
        results = sorted((*once, *self.finals), key=lambda one: metric_rank(one.metric))
        return {one.tag: final_curve(one) for one in results if not is_about_the_job(one.metric)}

    def curves(self, metric: str, width: Callable[[], int], finest: bool = False) -> dict[Split, Curve]:
        return curves_of(self.by_metric.get(metric, ()), width, finest)

    @property
    def seconds(self) -> float | None:
        """With its first epoch, where the logs show when that began."""
        lead = self.training or self.validation
        began = lead.logged[0][1].began if lead else None
        return self.span[1] - min(self.span[0], began or math.inf) if self.span else None

    @lazy
    def epochs(self) -> int | None:
        """How many were begun."""
        for candidates in ((self.training, self.validation), self.series):
            known = [one for one in candidates if one and (one.split != "test" or len(one.lead.trace) > 1)]
            lasts = [rank.epochs.last for one in known if one.has_epochs for rank in one.ranks if rank.epochs]
            if lasts or (self.training and not self.training.lead.reading.clock):
                return max(lasts) + 1 if lasts else None
        return None

    @lazy
    def _hparams(self) -> tuple[dict[str, Setting], list[str]]:
        if self.plan and self.folders == self.plan.folders and not self.belongings:
            return self.plan.hparams
        return hparams_in(self.belongings or self.folders, self.producer, self.settings_files)

    @property
    def hparams(self) -> Mapping[str, Setting]:
        return self._hparams[0]

    @property
    def hparams_problems(self) -> list[Problem]:
        return [Problem(self.name, fault) for fault in self._hparams[1]]

    @lazy
    def statements(self) -> Statements:
        """Those of its logs and settings. `Analysis.statements` adds what is inside its checkpoints."""
        return statements_of(self.name, self.belongings or self.folders, self.producer, self.hparams)


def series_by_metric(series: tuple[Series, ...]) -> dict[str, tuple[Series, ...]]:
    """Each of several evaluation sets has a metric of its own, and is given the training's series too."""
    grouped: dict[str, tuple[Series, ...]] = {}
    for one in series:
        grouped[one.metric] = (*grouped[one.metric], one) if one.metric in grouped else (one,)
    for metric, partner in {one.metric: one.name.pairs_with for one in series if one.name.pairs_with}.items():
        if all(one.split != "train" for one in grouped[metric]):
            grouped[metric] += tuple(one for one in grouped.get(partner, ()) if one.split == "train")
    return grouped


def curves_of(series: tuple[Series, ...], width: Callable[[], int], finest: bool = False) -> dict[Split, Curve]:
    """From the series of one metric. A split that has no curve has its latest final result."""
    curves = {}
    for split in SPLITS:
        own = [one for one in series if one.split == split]
        if during := [one for one in own if one.final_by is None]:
            curves[split] = curve_of(during, width, finest)
        elif own:
            curves[split] = final_curve(own[-1])
    return curves
