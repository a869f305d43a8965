"""The Members view's data. A *moment* is one of the times at which predictions were logged, by its index."""

from __future__ import annotations

import base64
import contextlib
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from tb_ensemble_plugin.analysis import Analysis
from tb_ensemble_plugin.analysis.members import HARDEST_SHOWN, Choices, applied, suspects_at, worth_at
from tb_ensemble_plugin.errors import NotFound
from tb_ensemble_plugin.predictions.loaded import Damaged
from tb_ensemble_plugin.predictions.methods import methods_for
from tb_ensemble_plugin.predictions.metrics import METRICS, Metric, metrics_for
from tb_ensemble_plugin.predictions.moments import Moment, candidates, load, moments_of
from tb_ensemble_plugin.predictions.progress import Progress
from tb_ensemble_plugin.predictions.results import Subset, Worth
from tb_ensemble_plugin.predictions.scores import scores_of
from tb_ensemble_plugin.predictions.sizes import runs_of, sizes_of
from tb_ensemble_plugin.predictions.sources import EnsemblePredictions
from tb_ensemble_plugin.predictions.worth import standing_of
from tb_ensemble_plugin.wire.types import members as wire

_METRICS_IN_A_REPORT, _HARDEST_IN_A_REPORT = 4, 10
MOMENTS_SHOWN = 50
MEMBERS_TICKED_IN_A_REPORT = 10
_NUMBERS_READ = 200_000_000
_NUMBERS_SCORED_FOR_A_REPORT = 300_000_000
_NUMBERS_FOR_MORE_METRICS = 2_000_000


@dataclass(frozen=True)
class Asked:
    """What all of the view's routes take."""

    name: str
    metric: str | None = None
    members: tuple[str, ...] | None = None
    method: str | None = None

    def choices(self, hardest: int = HARDEST_SHOWN) -> Choices:
        return Choices(self.metric, self.method, self.members or (), hardest)


def brief(ensemble: EnsemblePredictions) -> wire.PredictionsBrief:
    logged = sum(len(track.latest.members) for track in ensemble.tracks)
    members = len(ensemble.saved.members) if ensemble.saved else logged
    return wire.PredictionsBrief(name=ensemble.name, members=members, jobs=len(ensemble.tracks))


def history(analysis: Analysis, asked: Asked) -> wire.MemberHistory:
    """The scores at evenly spread moments, the last among them."""
    ensemble, report = _ensemble(analysis, asked), _reporter(analysis, asked)
    choices = candidates(ensemble, analysis.cache, report)
    moments = moments_of(ensemble, asked.members)
    last = load(moments[-1], analysis.cache).predictions
    metrics, suspects = metrics_for(last.truth, last.are_ranks), suspects_at(analysis, moments[-1])
    metric = next((one for one in metrics if one.name == asked.metric), metrics[0])
    room = min(len(moments), MOMENTS_SHOWN, max(_NUMBERS_READ // max(1, *(one.numbers for one in moments)), 1))
    shown: list[wire.MomentScores] = []
    for index in sorted(set(np.linspace(len(moments) - 1, 0, room).round().astype(int).tolist())):
        with contextlib.suppress(NotFound):  # Opening that moment says why.
            moment = moments[index]
            standing = analysis.cache.get(
                ("members' standing", moment, metric.name), partial(_standing, analysis, moment, metric)
            )
            shown.append(wire.MomentScores(index, moment.epoch, *standing))
    jobs = (one.run for one in moments[-1].records) if ensemble.kin else ()
    causes = {name: one.cause for name, one in suspects.items()}
    causes |= {job: causes[name] for job, name in zip(jobs, last.names, strict=False) if name in causes}
    return wire.MemberHistory(
        logged=len(moments),
        moments=shown,
        metric=metric.name,
        metrics=[one.name for one in metrics],
        methods={one.name: methods_for(last.truth, one) for one in metrics},
        candidates=[wire.Candidate(name, is_member, causes.get(name)) for name, is_member in choices.items()],
    )


def worth(analysis: Analysis, asked: Asked, index: int | None, hardest: int = HARDEST_SHOWN) -> Worth:
    moment = _moment(analysis, asked, index)
    found, problems = worth_at(analysis, asked.name, moment, asked.choices(hardest), _reporter(analysis, asked))
    left_out = [f"Left out: {problem.path} {problem.message}." for problem in problems]
    more = [f"{len(left_out) - 5} more files were left out; tb-ensemble members lists them."] * (len(left_out) > 5)
    return replace(found, notes=[*left_out[:5], *more, *found.notes])


def blend_file(analysis: Analysis, asked: Asked, classes: bool, out_of_fold: bool) -> wire.BlendFile:
    submission = applied(analysis, _moment(analysis, asked, None), asked.choices(), classes, out_of_fold).submission
    return wire.BlendFile(submission.suffix, base64.b64encode(submission.to_bytes(submission.suffix)).decode())


def progress(analysis: Analysis, asked: Asked) -> wire.MemberProgress:
    return _work_under_way(analysis).get(
        asked.name, wire.MemberProgress(doing="Reading the predictions", done=0, total=1)
    )


def for_a_report(analysis: Analysis, ensemble: EnsemblePredictions) -> wire.ReportedMembers:
    """With no server to ask, a report holds the first few metrics and every subset's scores, while that is cheap."""
    try:
        usual = history(analysis, Asked(ensemble.name))
        moments = moments_of(ensemble)
        size = load(moments[-1], analysis.cache).predictions.size if ensemble.saved else moments[-1].numbers
    except Damaged as damage:
        return wire.ReportedMembers(by_metric=[], error=str(damage))
    is_small = max(size, 100_000) * len(usual.moments) <= _NUMBERS_FOR_MORE_METRICS
    metrics = usual.metrics[: _METRICS_IN_A_REPORT if is_small else 1]
    by_metric: list[wire.ReportedMetric] = []
    budget = _NUMBERS_SCORED_FOR_A_REPORT
    for metric in metrics:
        asked, details, subsets = Asked(ensemble.name, metric), {}, {}
        whole = history(analysis, asked)
        whole.metrics = metrics
        for index in (shown.index for shown in reversed(whole.moments)):
            details[str(index)] = worth(analysis, asked, index, _HARDEST_IN_A_REPORT)
            count = len(details[str(index)].members)
            if count <= MEMBERS_TICKED_IN_A_REPORT and (budget := budget - 2**count * max(size, 200_000)) >= 0:
                subsets[str(index)] = _subsets(analysis, moments[index], METRICS[metric])
        by_metric.append(wire.ReportedMetric(history=whole, worth=details, subsets=subsets))
    return wire.ReportedMembers(by_metric=by_metric, error=None)


def _standing(analysis: Analysis, moment: Moment, metric: Metric) -> tuple[float | None, dict[str, float | None]]:
    """Saved predictions have no history to draw, and scoring them twice would double the wait."""
    return (None, {}) if moment.saved else standing_of(load(moment, analysis.cache).predictions, metric)


def _subsets(analysis: Analysis, moment: Moment, metric: Metric) -> dict[str, Subset]:
    """The weighted mean of each, by a 1 or a 0 for each member."""
    loaded = load(moment, analysis.cache)
    predictions, names = loaded.predictions, loaded.predictions.names
    sizes = sizes_of(moment, names, runs_of(moment, names, loaded.files, analysis.is_run), analysis.model_of_run)
    found = {}
    for ticks in (f"{mask:0{len(names)}b}" for mask in range(2 ** len(names))):
        members = [index for index, tick in enumerate(ticks) if tick == "1"]
        found[ticks] = scores_of(metric, predictions.mixture(members), predictions.truth).subset(sizes.of(members))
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
