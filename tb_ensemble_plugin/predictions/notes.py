"""What is said in words about an ensemble's scores."""

from __future__ import annotations

import math

from tb_ensemble_plugin.architecture.members import has_weights
from tb_ensemble_plugin.architecture.model import Ensemble
from tb_ensemble_plugin.predictions.metrics import Metric
from tb_ensemble_plugin.predictions.moments import Moment
from tb_ensemble_plugin.predictions.noise import FEWEST_EXAMPLES
from tb_ensemble_plugin.predictions.results import PruningStep, Worth


def pruning_summary(keep: int | None, steps: list[PruningStep], metric: Metric) -> str | None:
    if keep is None:
        return None
    if keep == len(steps):
        return f"No smaller blend that was tried does as well as that of all {keep} members"
    kept, whole = steps[keep - 1], steps[-1]
    if kept.score is None or not whole.score:
        return None
    verb = ("make" if metric.sign < 0 else "keep") + "s" * (keep == 1)
    part = kept.params / whole.params if kept.params is not None and whole.params else None
    size = "" if part is None else f" with {part:.{0 if part >= 0.1 else 1}%} of the parameters"
    return f"{keep} of {len(steps)} members {verb} {kept.score / whole.score:.1%} of the blend's {metric.title}{size}"


def unlike_the_model(worth: Worth, moment: Moment, model: Ensemble | None) -> list[str]:
    """Where the run's own ensemble is seen not to be the weighted sum that is scored here."""
    if worth.mixture is not None:
        return [
            "The score is that of the ensemble's own output. Its score without a member is that of a weighted mean."
        ]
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


def notes_on(worth: Worth, moment: Moment) -> list[str]:
    count, notes = len(worth.members), []
    if worth.metric == "auc" and len(worth.classes) == 1:
        notes.append("The labels hold one class, so there is no AUC.")
    elif diverged := [one.name for one in worth.members if one.alone is None]:
        cause = "NaN, infinity or a number below -1" if worth.metric == "rmsle" else "NaN or infinity"
        notes.append(f"{cause} leaves no score wherever these take part: {', '.join(diverged)}.")
    if worth.examples < worth.given_examples:
        notes.append(f"Scores are over a random {worth.examples:,} of the {worth.given_examples:,} examples.")
    if worth.task != "classification" and not math.isclose(
        total := sum(one.weight for one in worth.members), 1, rel_tol=1e-4
    ):
        notes.append(f"The weights add up to {total:.6g}, and are used as given. For an average, make them sum to 1.")
    if worth.task == "classification" and worth.metric in ("mse", "mae"):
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
    if not moment.saved and any(one.params is None and one.leaves is None for one in worth.members):
        notes.append("Some sizes are unknown. They come from add_ensemble, under the same names as the predictions.")
    return notes
