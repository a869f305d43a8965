"""The Members view's data. A *moment* is one of the times at which predictions were logged, by its index."""

from __future__ import annotations

import contextlib
from dataclasses import dataclass
from functools import partial

import numpy as np

from tb_ensemble_plugin.analysis import Analysis
from tb_ensemble_plugin.errors import NotFound
from tb_ensemble_plugin.predictions.loaded import Damaged, Loaded
from tb_ensemble_plugin.predictions.metrics import Metric, metrics_for
from tb_ensemble_plugin.predictions.moments import Moment, candidates, load, moments_of
from tb_ensemble_plugin.predictions.progress import Progress
from tb_ensemble_plugin.predictions.scores import scores_of
from tb_ensemble_plugin.predictions.sizes import runs_of, sizes_of
from tb_ensemble_plugin.predictions.sources import EnsemblePredictions
from tb_ensemble_plugin.predictions.worth import Standing, standing_of
from tb_ensemble_plugin.wire.types import members as wire
from tb_ensemble_plugin.wire.worth import checked_metric, members_json, subset_json

MOMENTS_SHOWN = 50
MEMBERS_TICKED_IN_A_REPORT = 10
_NUMBERS_READ = 200_000_000
_NUMBERS_SCORED_FOR_A_REPORT = 300_000_000
_NUMBERS_FOR_EVERY_METRIC = 2_000_000


@dataclass(frozen=True)
class Asked:
    """What all of the view's routes take."""

    name: str
    metric: Metric | None = None
    members: tuple[str, ...] | None = None


def brief(ensemble: EnsemblePredictions) -> wire.PredictionsBrief:
    logged = sum(len(track.latest.members) for track in ensemble.tracks)
    members = len(ensemble.saved.members) if ensemble.saved else logged
    return wire.PredictionsBrief(name=ensemble.name, members=members, jobs=len(ensemble.tracks))


def history(analysis: Analysis, asked: Asked) -> wire.MemberHistory:
    """The scores at evenly spread moments, the last among them."""
    ensemble, report = _ensemble(analysis, asked), _reporter(analysis, asked)
    choices = candidates(ensemble, analysis.cache, report)
    moments = moments_of(ensemble, asked.members)
    last = moments[-1]
    classifies = load(last, analysis.cache).predictions.classifies if last.saved else last.records[0].header.classifies
    metrics = metrics_for(classifies)
    metric = asked.metric if asked.metric in metrics else metrics[0]
    room = min(len(moments), MOMENTS_SHOWN, max(_NUMBERS_READ // max(1, *(one.numbers for one in moments)), 1))
    shown: list[wire.MomentScores] = []
    for index in sorted(set(np.linspace(len(moments) - 1, 0, room).round().astype(int).tolist())):
        with contextlib.suppress(NotFound):  # Opening that moment says why.
            moment = moments[index]
            standing = analysis.cache.get(("standing", moment, metric), partial(_standing, analysis, moment, metric))
            shown.append(wire.MomentScores(index=index, epoch=moment.epoch, score=standing.score, alone=standing.alone))
    return wire.MemberHistory(
        logged=len(moments),
        moments=shown,
        metric=metric,
        metrics=list(metrics),
        candidates=[wire.Candidate(name=name, is_member=is_member) for name, is_member in choices.items()],
    )


def worth(analysis: Analysis, asked: Asked, index: int | None) -> wire.Worth:
    moment = _moment(analysis, asked, index)
    found, problems = members_json(analysis, asked.name, moment, asked.metric, _reporter(analysis, asked))
    left_out = [f"Left out: {problem.path} {problem.message}." for problem in problems]
    more = [f"{len(left_out) - 5} more files were left out; tb-ensemble members lists them."] * (len(left_out) > 5)
    found.notes[:0] = [*left_out[:5], *more]
    return found


def subset(analysis: Analysis, asked: Asked, index: int | None, ticks: str) -> wire.Subset:
    """`ticks` has a 1 or a 0 for each member."""
    moment = _moment(analysis, asked, index)
    loaded = load(moment, analysis.cache)
    if len(ticks) != (count := len(loaded.predictions.names)) or set(ticks) - set("01"):
        raise NotFound(f"ticks must have a 1 or a 0 for each of the {count} members")
    return _subsets(analysis, moment, loaded, asked.metric, [ticks])[ticks]


def progress(analysis: Analysis, asked: Asked) -> wire.MemberProgress:
    return _work_under_way(analysis).get(
        asked.name, wire.MemberProgress(doing="Reading the predictions", done=0, total=1)
    )


def for_a_report(analysis: Analysis, ensemble: EnsemblePredictions) -> wire.ReportedMembers:
    """With no server to ask, a report holds every metric and every subset's scores, while that is cheap."""
    try:
        usual = history(analysis, Asked(ensemble.name))
        moments = moments_of(ensemble)
        size = load(moments[-1], analysis.cache).predictions.size if ensemble.saved else moments[-1].numbers
    except Damaged as damage:
        return wire.ReportedMembers(by_metric=[], error=str(damage))
    is_small = max(size, 100_000) * len(usual.moments) <= _NUMBERS_FOR_EVERY_METRIC
    metrics = usual.metrics[: None if is_small else 1]
    by_metric: list[wire.ReportedMetric] = []
    budget = _NUMBERS_SCORED_FOR_A_REPORT
    for metric in metrics:
        asked, details, subsets = Asked(ensemble.name, metric), {}, {}
        whole = history(analysis, asked)
        whole.metrics = metrics
        for index in (shown.index for shown in reversed(whole.moments)):
            details[str(index)] = worth(analysis, asked, index)
            count = len(details[str(index)].members)
            if count <= MEMBERS_TICKED_IN_A_REPORT and (budget := budget - 2**count * max(size, 200_000)) >= 0:
                every = [f"{mask:0{count}b}" for mask in range(2**count)]
                loaded = load(moments[index], analysis.cache)
                subsets[str(index)] = _subsets(analysis, moments[index], loaded, metric, every)
        by_metric.append(wire.ReportedMetric(history=whole, worth=details, subsets=subsets))
    return wire.ReportedMembers(by_metric=by_metric, error=None)


def _standing(analysis: Analysis, moment: Moment, metric: Metric) -> Standing:
    """Saved predictions have no history to draw, and scoring them twice would double the wait."""
    return Standing(None, {}) if moment.saved else standing_of(load(moment, analysis.cache).predictions, metric)


def _subsets(
    analysis: Analysis, moment: Moment, loaded: Loaded, metric: Metric | None, every: list[str]
) -> dict[str, wire.Subset]:
    predictions, names = loaded.predictions, loaded.predictions.names
    metric = checked_metric(metric, predictions.classifies)
    sizes = sizes_of(moment, names, runs_of(moment, names, loaded.files, analysis.is_run), analysis.model_of_run)
    found = {}
    for ticks in every:
        members = [index for index, tick in enumerate(ticks) if tick == "1"]
        scores = scores_of(metric, predictions.mixture(members), predictions.truth)
        found[ticks] = subset_json(scores, sizes.of(members))
    return found


def _work_under_way(analysis: Analysis) -> dict[str, wire.MemberProgress]:
    return analysis.cache.get(("members' progress",), dict)


def _reporter(analysis: Analysis, asked: Asked) -> Progress:
    def report(doing: str, done: int, total: int) -> None:
        _work_under_way(analysis)[asked.name] = wire.MemberProgress(doing=doing, done=done, total=total)

    return report


def _ensemble(analysis: Analysis, asked: Asked) -> EnsemblePredictions:
    for ensemble in analysis.predictions[0]:
        if ensemble.name == asked.name:
            return ensemble
    raise NotFound(f"there are no predictions in {asked.name!r}")


def _moment(analysis: Analysis, asked: Asked, index: int | None) -> Moment:
    moments = moments_of(_ensemble(analysis, asked), asked.members)
    if index is not None and index >= len(moments):
        raise NotFound(f"predictions were logged only {len(moments)} times in {asked.name!r}")
    return moments[-1 if index is None else index]
