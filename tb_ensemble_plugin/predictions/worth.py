"""Everything that is worked out from one set of predictions under one metric. It holds no arrays, so it can be kept."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tb_ensemble_plugin.predictions.audit import Suspicion
from tb_ensemble_plugin.predictions.blend import Blending, blendable
from tb_ensemble_plugin.predictions.examples import hardest
from tb_ensemble_plugin.predictions.fitting import loss_for
from tb_ensemble_plugin.predictions.methods import decided
from tb_ensemble_plugin.predictions.metrics import Metric
from tb_ensemble_plugin.predictions.noise import Gain, gain
from tb_ensemble_plugin.predictions.progress import Progress, each
from tb_ensemble_plugin.predictions.pruning import prune
from tb_ensemble_plugin.predictions.results import Blend, ClassScores, MemberWorth, Method, SetScores, Worth
from tb_ensemble_plugin.predictions.scores import Predictions, finite_or_none, measured, score_of, scores_of


@dataclass(frozen=True, eq=False)
class Question:
    predictions: Predictions
    metric: Metric
    method: Method
    suspects: Mapping[str, Suspicion]
    left_out: Sequence[str]
    """The suspects that were not asked for by name."""

    def blending(self, progress: Progress) -> Blending | None:
        """None if no member can be blended."""
        members = blendable(self.predictions, self.left_out)
        return Blending(self.predictions, members, self.metric, self.method, progress) if members else None


def standing_of(predictions: Predictions, metric: Metric) -> tuple[float | None, dict[str, float | None]]:
    """The little that is shown for every epoch: the ensemble's score, and each member's."""
    truth, own = predictions.truth, predictions.own_output
    whole = predictions.mixture(range(len(predictions.names))) if own is None else own
    members = zip(predictions.names, predictions.values, strict=True)
    return score_of(metric, whole, truth), {name: score_of(metric, one, truth) for name, one in members}


def worth_of(question: Question, sets: Mapping[str, Predictions], most_hardest: int, progress: Progress) -> Worth:
    """All but what the logdir knows: the runs' names and the members' sizes."""
    predictions, metric, truth = question.predictions, question.metric, question.predictions.truth
    everyone, usable = range(len(predictions.names)), blendable(predictions, question.left_out)
    mixture = predictions.mixture(everyone)
    whole = mixture if predictions.own_output is None else predictions.own_output
    blending = question.blending(progress) if len(usable) > 1 else None
    members = _members(question, blending, progress)
    best = _best({one: members[one].alone for one in everyone}, metric)
    best_outputs = None if best is None else predictions.values[best]
    over_best = gain(metric, measured(metric, whole, truth), measured(metric, best_outputs, truth))
    blend = blend_of(blending, _best({one: members[one].alone for one in usable}, metric)) if blending else None
    beats_all = blend and blend.over_best_interval and blend.over_best_interval.low > 0
    scores, shown = scores_of(metric, whole, truth), predictions.mixture(usable) if usable else whole
    examples = []
    if blending:
        examples = hardest(predictions, usable, blending.out_of_fold, blending.answers, most_hardest)
    elif shown is not None and np.isfinite(shown).all():
        examples = hardest(predictions, usable or everyone, shown, shown, most_hardest)
    is_sampled = blending and len(blending.rows) < len(truth.labels)
    return Worth(
        **scores.subset(),
        run="",
        runs=[],
        task=truth.task,
        metric=metric.name,
        epoch=None,
        examples=len(truth.labels),
        given_examples=len(truth.labels),
        mixture=None if whole is mixture else scores_of(metric, mixture, truth).subset(),
        best_member=None if best is None else predictions.names[best],
        gain=over_best.size if over_best else None,
        gain_interval=over_best.interval if over_best else None,
        members=members,
        blend=blend,
        reliability=scores.reliability,
        classes=_classes(predictions, metric, whole, blending.answers if blending else None, best_outputs),
        disagreement=predictions.disagreement(),
        error_correlation=predictions.error_correlation(),
        pruning=prune(blending, 2 if beats_all else 1, progress) if blending else None,
        hardest=examples,
        sets=[_on_another_set(question, blending, name, other) for name, other in sets.items()],
        test_files=0,
        notes=[f"The fits, what each member adds, and pruning use a random {len(blending.rows):,} of the examples."]
        if blending and is_sampled
        else [],
    )


def _members(question: Question, blending: Blending | None, progress: Progress) -> list[MemberWorth]:
    predictions, metric, truth = question.predictions, question.metric, question.predictions.truth
    everyone = range(len(predictions.names))
    usable = blendable(predictions, question.left_out)
    mixed = None if blending else measured(metric, predictions.mixture(everyone), truth)

    def member(index: int) -> MemberWorth:
        name, rest = predictions.names[index], predictions.mixture_without(index)
        alone, without = scores_of(metric, predictions.values[index], truth), scores_of(metric, rest, truth)
        adds = gain(metric, mixed, measured(metric, rest, truth)) if mixed else None
        suspicion = question.suspects.get(name)
        return MemberWorth(
            name=name,
            run=None,
            file=None,
            weight=float(predictions.weights[index]),
            params=None,
            multiply_adds=None,
            trees=None,
            leaves=None,
            alone=alone.score,
            without=without.score,
            blend_without=None,
            adds=adds.size if adds else None,
            adds_interval=adds.interval if adds else None,
            log_loss=alone.log_loss,
            calibration_error=alone.calibration_error,
            log_loss_without=without.log_loss,
            calibration_error_without=without.calibration_error,
            reliability=alone.reliability,
            suspect=suspicion.cause if suspicion else None,
            suspicion=suspicion.says if suspicion else None,
            in_blend=index in usable,
        )

    members = each("Scoring the members", member, everyone, progress)
    for index, (rest, adds) in zip(usable, blending.without_each() if blending else (), strict=False):
        if rest and adds:
            members[index] = replace(
                members[index], blend_without=rest.score, adds=adds.size, adds_interval=adds.interval
            )
    return members


def best_of(predictions: Predictions, among: Sequence[int], metric: Metric) -> int | None:
    scores = {one: score_of(metric, predictions.values[one], predictions.truth) for one in among}
    return _best(scores, metric)


def _best(alone: Mapping[int, float | None], metric: Metric) -> int | None:
    scores = {index: metric.sign * score for index, score in alone.items() if score is not None}
    return max(scores, key=scores.__getitem__, default=None)


def blend_of(blending: Blending, best: int | None) -> Blend:
    """Beside the plain mean of its members, and the member `best`."""
    predictions, metric, formula, truth = (
        blending.predictions,
        blending.metric,
        blending.formula,
        blending.predictions.truth,
    )
    blended = measured(metric, blending.answers, truth)
    mean = measured(metric, predictions.mean(blending.members), truth)
    over_mean = gain(metric, blended, mean)
    over_best = gain(metric, blended, None if best is None else measured(metric, predictions.values[best], truth))
    as_a_mean = blending if blending.method == "weights" else Blending(predictions, blending.members, metric, "weights")
    weights, coefficients = np.zeros((2, len(predictions.names)))
    weights[blending.members], coefficients[blending.members] = as_a_mean.formula.weights, formula.weights
    return Blend(
        method=blending.method,
        weights=weights.tolist(),
        coefficients=coefficients.tolist(),
        intercepts=formula.intercepts.tolist(),
        threshold=formula.threshold,
        score=blended.score if blended else None,
        score_on_fit=score_of(metric, decided(blending.on_fit, formula.threshold), truth),
        fitted_to=loss_for(blending.method, metric, truth),
        folds=blending.folds,
        mean_score=mean.score if mean else None,
        over_mean=over_mean.size if over_mean else None,
        over_mean_interval=over_mean.interval if over_mean else None,
        best_member=None if best is None else predictions.names[best],
        over_best=over_best.size if over_best else None,
        over_best_interval=over_best.interval if over_best else None,
        reliability=scores_of(metric, blending.out_of_fold, truth).reliability if blending.method != "ranks" else None,
        summary=_verdict(over_mean, over_best, metric),
    )


def _verdict(over_mean: Gain | None, over_best: Gain | None, metric: Metric) -> str:
    def amount(one: Gain) -> str:
        return (
            f"{100 * abs(one.size):.2f} points"
            if metric.name == "accuracy"
            else f"{abs(one.size):.3g} in {metric.title}"
        )

    if over_mean is None or over_best is None:
        return "The blend has no score"
    if over_mean.size <= 0:
        first = "Fitting does not beat the plain mean"
    elif not over_mean.is_real:
        first = f"Fitting does not beat the plain mean by more than noise: {amount(over_mean)}"
    else:
        first = f"The fitted blend beats the plain mean by {amount(over_mean)}"
    if not over_best.is_real:
        return f"{first}. It is within noise of the best member"
    return f"{first}. It {'beats' if over_best.size > 0 else 'trails'} the best member by {amount(over_best)}"


def _on_another_set(question: Question, blending: Blending | None, name: str, other: Predictions) -> SetScores:
    """`other` may lack members. Without all of the blend's, there is neither a blend nor a mean."""
    metric, truth, values = question.metric, other.truth, dict(zip(other.names, other.values, strict=True))
    names = question.predictions.names
    needed = [names[one] for one in blending.members] if blending else names
    blend = mean = None
    if values.keys() >= set(needed):
        mean = other.mean([other.names.index(one) for one in needed])
        if blending:
            blend = decided(blending.applied([values[one] for one in needed]), blending.formula.threshold)
    alone = [score_of(metric, values.get(one), truth) for one in names]
    return SetScores(name, len(truth.labels), score_of(metric, blend, truth), score_of(metric, mean, truth), alone)


def _classes(predictions: Predictions, metric: Metric, *outputs: NDArray[Any] | None) -> list[ClassScores]:
    truth = predictions.truth
    if not truth.classifies:
        return []
    columns = [
        finite_or_none(metric.by_class(one, truth))
        if one is not None and np.isfinite(one).all()
        else [None] * truth.width
        for one in outputs
    ]
    names = predictions.classes or [str(index) for index in range(truth.width)]
    return [one for one in map(ClassScores, names, truth.counts.tolist(), *columns) if one.examples]
