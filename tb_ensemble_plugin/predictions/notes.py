"""What is said in words about an ensemble's scores."""

from __future__ import annotations

import math

from tb_ensemble_plugin.architecture.members import has_weights
from tb_ensemble_plugin.architecture.model import Ensemble
from tb_ensemble_plugin.predictions.metrics import ERRORS, NAMES, Metric
from tb_ensemble_plugin.predictions.moments import Moment
from tb_ensemble_plugin.predictions.noise import FEWEST_EXAMPLES, Gain
from tb_ensemble_plugin.predictions.sizes import Sizes
from tb_ensemble_plugin.predictions.worth import Blend, Worth


def verdict_on(blend: Blend, metric: Metric) -> str:
    over_mean, over_best = blend.over_mean, blend.over_best
    if over_mean is None or over_best is None:
        return "The blend has no score"
    if over_mean.size <= 0:
        first = "Fitting does not beat the plain mean"
    elif not over_mean.is_real:
        first = f"Fitting does not beat the plain mean by more than noise: {_amount(over_mean, metric)}"
    else:
        first = f"The fitted blend beats the plain mean by {_amount(over_mean, metric)}"
    if not over_best.is_real:
        return f"{first}. It is within noise of the best member"
    return f"{first}. It {'beats' if over_best.size > 0 else 'trails'} the best member by {_amount(over_best, metric)}"


def _amount(gain: Gain, metric: Metric) -> str:
    size = abs(gain.size)
    return f"{100 * size:.2f} points" if metric == "accuracy" else f"{size:.3g} in {NAMES[metric]}"


def pruning_summary(worth: Worth, sizes: Sizes) -> str | None:
    if worth.pruning is None or (keep := worth.pruning.keep) is None:
        return None
    order, scores = worth.pruning.order, [one.score for one in worth.pruning.held_out]
    if keep == len(order):
        return f"No smaller subset that was tried does as well as all {keep} members"
    if (kept := scores[keep - 1]) is None or not scores[-1]:
        return None
    verb = ("make" if worth.metric in ("log_loss", *ERRORS) else "keep") + "s" * (keep == 1)
    params, whole = sizes.of(order[:keep]), sizes.of(order)
    part = params / whole if params is not None and whole else None
    size = "" if part is None else f" with {part:.{0 if part >= 0.1 else 1}%} of the parameters"
    return f"{keep} of {len(order)} members {verb} {kept / scores[-1]:.1%} of the {NAMES[worth.metric]}{size}"


def unlike_the_model(worth: Worth, moment: Moment, model: Ensemble | None) -> list[str]:
    """Where the run's own ensemble is seen not to be the weighted sum that is scored here."""
    if worth.mixture is not None:
        return ["The score is that of the ensemble's own output. What a member adds is to the members' weighted mean."]
    if model is None or len(model.members) < 2 or moment.saved or moment.only:
        return []
    if model.combiner == "hard vote" or any(map(has_weights, model.layers[model.head_start :])):
        return [
            "The model ends in a hard vote or a head with weights, so its own score is not that of this mixture. "
            "Give add_predictions the model's own output as ensemble_output=."
        ]
    logged = {member.name: member.mixture_weight for member in model.members}
    distinct = {logged.get(name) for name in moment.names}
    if moment.records[0].header.weights is None and len(distinct - {None}) > 1:
        return ["The members weigh equally here, unlike in the model. Give add_predictions the weights too."]
    return []


def notes_on(worth: Worth, moment: Moment, sizes: Sizes, given_examples: int) -> list[str]:
    count, notes = len(worth.members), []
    if worth.metric == "auc" and len(worth.classes) < 2:
        notes.append("The labels hold one class, so there is no AUC.")
    elif diverged := [one.name for one in worth.members if one.alone.score is None]:
        notes.append(f"NaN or infinity leaves no score wherever these take part: {', '.join(diverged)}.")
    if worth.examples < given_examples:
        notes.append(f"Scores are over a random {worth.examples:,} of the {given_examples:,} examples.")
    if not worth.classifies and not math.isclose(total := sum(one.weight for one in worth.members), 1, rel_tol=1e-4):
        notes.append(f"The weights add up to {total:.6g}, and are used as given. For an average, make them sum to 1.")
    if worth.classifies and worth.metric in ERRORS:
        notes.append("These are classifiers, so the errors are those of their probabilities against one-hot labels.")
    if len(moment.records) > 1:
        notes.append(
            "These separate jobs logged the same labels, and so are taken to predict the same examples. "
            "To choose other jobs, tick them in the side bar or give --member."
        )
        if len({record.epoch for record in moment.records}) > 1:
            notes.append("Each job's latest predictions are used, which are from different epochs.")
    if count == 1 and not (moment.saved or moment.only):
        notes.append("There is one member. Runs beside it that log one member each, on the same labels, would join it.")
    elif count > 1 and worth.examples < FEWEST_EXAMPLES:
        notes.append(f"Pruning, a blend and intervals need at least {FEWEST_EXAMPLES} examples.")
    if worth.pruning and worth.pruning.ordered_by != worth.metric:
        notes.append("There are too many members to try each at every step, so pruning orders them by squared error.")
    if sizes.of(range(count)) is None and not moment.saved:
        notes.append("Some sizes are unknown. They come from add_ensemble, under the same names as the predictions.")
    return notes
