"""What an ensemble's members are worth at one moment, as JSON."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from tb_ensemble_plugin.analysis import Analysis
from tb_ensemble_plugin.errors import NotFound
from tb_ensemble_plugin.logs.model import Problem
from tb_ensemble_plugin.predictions import blend, notes
from tb_ensemble_plugin.predictions.loaded import Damaged
from tb_ensemble_plugin.predictions.metrics import Metric, metrics_for, parse_metric
from tb_ensemble_plugin.predictions.moments import Moment, load, matching_candidates, moments_of
from tb_ensemble_plugin.predictions.noise import Gain
from tb_ensemble_plugin.predictions.progress import Progress, silent
from tb_ensemble_plugin.predictions.scores import Scores
from tb_ensemble_plugin.predictions.sizes import Sizes, runs_of, sizes_of
from tb_ensemble_plugin.predictions.sources import EnsemblePredictions, job_names
from tb_ensemble_plugin.predictions.worth import Worth, worth_of
from tb_ensemble_plugin.wire.types import members as wire


class WrongMetric(NotFound):
    pass


@dataclass(frozen=True)
class _Scored:
    """A `Loaded` with scores in place of its arrays, so that it can be kept."""

    worth: Worth
    given_examples: int
    files: dict[str, str]
    notes: tuple[str, ...]
    problems: tuple[Problem, ...]


def latest_worth(
    analysis: Analysis,
    ensembles: Sequence[EnsemblePredictions],
    metric: str | None,
    globs: Sequence[str],
    progress: Progress | None,
) -> tuple[list[wire.Worth], list[Problem]]:
    """Of each ensemble that can be scored. With `globs`, only the members or jobs that match one take part."""
    known = parse_metric(metric)
    found: dict[Moment, wire.Worth] = {}
    problems: list[Problem] = []
    for ensemble in ensembles:
        try:
            chosen = matching_candidates(ensemble, globs, analysis.cache, progress or silent) if globs else None
            if chosen == [] or (moment := moments_of(ensemble, chosen)[-1]) in found:
                continue
            is_regrouped = chosen and ensemble.kin and set(chosen) != set(job_names(ensemble.tracks))
            name = " + ".join(globs) if is_regrouped else ensemble.name
            found[moment], left_out = members_json(analysis, name, moment, known, progress or silent)
            problems += left_out
        except Damaged as damage:
            problems += damage.problems
        except WrongMetric as error:
            problems.append(Problem(ensemble.name, str(error)))
    return list(found.values()), problems


def members_json(
    analysis: Analysis, name: str, moment: Moment, metric: Metric | None, progress: Progress = silent
) -> tuple[wire.Worth, tuple[Problem, ...]]:
    """With the files that were left out. Raises Damaged, WrongMetric or NotFound."""
    scored = analysis.cache.get(("worth", moment, metric), lambda: _scored(analysis, moment, metric, progress))
    worth, names = scored.worth, [member.name for member in scored.worth.members]
    runs = runs_of(moment, names, scored.files, analysis.is_run)
    sizes = sizes_of(moment, names, runs, analysis.model_of_run)
    params = sizes.of(range(len(names)))
    members: list[wire.MemberWorth] = [
        wire.MemberWorth(
            name=member.name,
            run=runs[index],
            file=scored.files.get(member.name),
            weight=member.weight,
            params=sizes.own(index),
            alone=member.alone.score,
            without=member.without.score,
            adds=member.adds.size if member.adds else None,
            adds_interval=_interval(member.adds),
            log_loss=member.alone.log_loss,
            calibration_error=member.alone.calibration_error,
            log_loss_without=member.without.log_loss,
            calibration_error_without=member.without.calibration_error,
            reliability=_reliability(member.alone),
        )
        for index, member in enumerate(worth.members)
    ]
    found: wire.Worth = wire.Worth(
        run=name,
        runs=[run for run in dict.fromkeys(runs) if run is not None],
        task="classification" if worth.classifies else "regression",
        metric=worth.metric,
        **subset_json(worth.ensemble, params),
        epoch=moment.epoch,
        examples=worth.examples,
        given_examples=scored.given_examples,
        mixture=subset_json(worth.mixture, params) if worth.mixture else None,
        best_member=None if worth.best_member is None else names[worth.best_member],
        gain=worth.gain.size if worth.gain else None,
        gain_interval=_interval(worth.gain),
        members=members,
        blend=_blend(worth),
        reliability=_reliability(worth.ensemble),
        classes=[
            wire.ClassScores(
                name=one.name,
                examples=one.examples,
                ensemble=one.ensemble,
                blend=one.blend,
                best_member=one.best_member,
            )
            for one in worth.classes
        ],
        disagreement=worth.disagreement,
        pruning=_pruning(worth, sizes),
        notes=[
            *scored.notes,
            *notes.unlike_the_model(worth, moment, analysis.model_of_run(name)),
            *notes.notes_on(worth, moment, sizes, scored.given_examples),
        ],
    )
    return found, scored.problems


def subset_json(scores: Scores, params: int | None) -> wire.Subset:
    return wire.Subset(
        score=scores.score, log_loss=scores.log_loss, calibration_error=scores.calibration_error, params=params
    )


def checked_metric(metric: Metric | None, classifies: bool) -> Metric:
    if metric is not None and metric not in metrics_for(classifies):
        raise WrongMetric(
            f"its predictions are of numbers and not of classes, so they have no {metric}; use mse or mae"
        )
    return metric or metrics_for(classifies)[0]


def _scored(analysis: Analysis, moment: Moment, metric: Metric | None, progress: Progress) -> _Scored:
    loaded = load(moment, analysis.cache, progress)
    worth = worth_of(loaded.predictions, checked_metric(metric, loaded.predictions.classifies), progress)
    return _Scored(worth, loaded.given_examples, dict(loaded.files), loaded.notes, loaded.problems)


def _interval(gain: Gain | None) -> wire.Interval | None:
    if gain is None or gain.low is None or gain.high is None:
        return None
    return wire.Interval(low=gain.low, high=gain.high, beyond_noise=gain.is_real)


def _reliability(scores: Scores) -> wire.Reliability | None:
    if not (bins := scores.reliability):
        return None
    return wire.Reliability(
        confidence=[one.confidence for one in bins],
        accuracy=[one.accuracy for one in bins],
        examples=[one.examples for one in bins],
    )


def _blend(worth: Worth) -> wire.Blend | None:
    if (fitted := worth.blend) is None:
        return None
    return wire.Blend(
        weights=list(fitted.weights),
        score=fitted.scores.score,
        fitted_to=blend.loss_for(worth.metric),
        folds=blend.FOLDS,
        mean_score=fitted.mean_score,
        over_mean=fitted.over_mean.size if fitted.over_mean else None,
        over_mean_interval=_interval(fitted.over_mean),
        over_best=fitted.over_best.size if fitted.over_best else None,
        over_best_interval=_interval(fitted.over_best),
        reliability=_reliability(fitted.scores),
        summary=notes.verdict_on(fitted, worth.metric),
    )


def _pruning(worth: Worth, sizes: Sizes) -> wire.Pruning | None:
    if (pruning := worth.pruning) is None:
        return None
    steps: list[wire.PruningStep] = [
        wire.PruningStep(
            added=worth.members[member].name,
            **subset_json(pruning.held_out[index], sizes.of(pruning.order[: index + 1])),
            chosen_on=pruning.chosen_on[index],
        )
        for index, member in enumerate(pruning.order)
    ]
    summary = notes.pruning_summary(worth, sizes)
    return wire.Pruning(keep=pruning.keep, summary=summary, held_out_examples=pruning.held_out_examples, steps=steps)
