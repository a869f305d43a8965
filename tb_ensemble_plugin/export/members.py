"""Members' worth as JSON and as text."""

from __future__ import annotations

import math
from dataclasses import asdict

from tb_ensemble_plugin.analysis import Analysis
from tb_ensemble_plugin.architecture.members import has_weights
from tb_ensemble_plugin.architecture.model import Ensemble
from tb_ensemble_plugin.export.rows import number, text_table
from tb_ensemble_plugin.export.text import printable
from tb_ensemble_plugin.predictions.moments import Moment
from tb_ensemble_plugin.predictions.pruning import FEWEST_EXAMPLES
from tb_ensemble_plugin.predictions.sizes import Sizes, sizes_of
from tb_ensemble_plugin.predictions.sources import Source
from tb_ensemble_plugin.predictions.worth import Worth, worth_at
from tb_ensemble_plugin.wire.columns import Json

_FIELDS = ("name", "weight", "params", "alone", "without", "adds", "log_loss", "calibration_error")
_WIDEST_MATRIX = 16


def members_json(analysis: Analysis, source: Source, moment: Moment) -> Json:
    """Raises Damaged if the predictions are damaged."""
    worth, sizes = worth_at(moment, analysis.cache), sizes_of(source, moment, analysis.model_of_run)
    alone, best, header = worth.standing.alone, worth.best_member, moment.records[0].header
    members = [
        {
            "name": name,
            "weight": worth.weights[index],
            "params": sizes.own(index),
            "alone": alone[index].score,
            "without": without.score,
            "adds": worth.gain_over(without),
            "log_loss": alone[index].log_loss,
            "calibration_error": alone[index].calibration_error,
            "log_loss_without": without.log_loss,
            "calibration_error_without": without.calibration_error,
        }
        for index, (name, without) in enumerate(zip(moment.names, worth.without, strict=True))
    ]
    return {
        "run": source.name,
        "runs": list(dict.fromkeys(track.run for track in source.tracks)),
        "metric": "accuracy" if worth.classifies else "mse",
        **asdict(worth.standing.ensemble),
        "epoch": moment.epoch,
        "examples": header.examples,
        "given_examples": header.given_examples,
        "params": sizes.of(range(len(members))),
        "best_member": None if best is None else moment.names[best],
        "gain": None if best is None else worth.gain_over(alone[best]),
        "members": members,
        "disagreement": worth.disagreement,
        "pruning": _pruning(worth, sizes),
        "notes": [*_unlike_the_model(worth, analysis.model_of_run(source.name)), *_notes(worth, sizes)],
    }


def _pruning(worth: Worth, sizes: Sizes) -> Json | None:
    if (pruning := worth.pruning) is None:
        return None
    steps = [
        {
            "added": worth.moment.names[member],
            **asdict(pruning.held_out[index]),
            "chosen_on": pruning.chosen_on[index],
            "params": sizes.of(pruning.order[: index + 1]),
        }
        for index, member in enumerate(pruning.order)
    ]
    summary = _summary(steps, pruning.keep, worth.classifies)
    return {"keep": pruning.keep, "summary": summary, "held_out_examples": pruning.held_out_examples, "steps": steps}


def _summary(steps: list[Json], keep: int | None, classifies: bool) -> str | None:
    if keep is None:
        return None
    if keep == len(steps):
        return f"No smaller subset that was tried does as well as all {keep} members"
    kept, whole = steps[keep - 1], steps[-1]
    if kept["score"] is None or not whole["score"]:
        return None
    share = f"{kept['score'] / whole['score']:.1%} of the"
    ending = "s" * (keep == 1)
    claim = f"keep{ending} {share} accuracy" if classifies else f"make{ending} {share} squared error"
    part = kept["params"] / whole["params"] if whole["params"] else None
    size = "" if part is None else f" with {part:.{0 if part >= 0.1 else 1}%} of the parameters"
    return f"{keep} of {len(steps)} members {claim}{size}"


def _unlike_the_model(worth: Worth, model: Ensemble | None) -> list[str]:
    """Where the run's own ensemble is seen not to be the weighted sum that is scored here."""
    if model is None or len(model.members) < 2:
        return []
    if model.combiner == "hard vote" or any(map(has_weights, model.layers[model.head_start :])):
        return ["The model ends in a hard vote or a head with weights, so its own score is not that of this mixture."]
    logged = {member.name: member.mixture_weight for member in model.members}
    distinct = {logged.get(name) for name in worth.moment.names}
    if worth.moment.records[0].header.weights is None and len(distinct - {None}) > 1:
        return ["The members weigh equally here, unlike in the model. Give add_predictions the weights too."]
    return []


def _notes(worth: Worth, sizes: Sizes) -> list[str]:
    moment, count = worth.moment, len(worth.moment.names)
    header, notes = moment.records[0].header, []
    if diverged := [name for name, one in zip(moment.names, worth.standing.alone, strict=True) if one.score is None]:
        notes.append(f"NaN or infinity leaves no score wherever these take part: {', '.join(diverged)}.")
    if header.examples < header.given_examples:
        notes.append(f"Scores are over a random {header.examples:,} of the {header.given_examples:,} examples.")
    if not worth.classifies and not math.isclose(total := sum(worth.weights), 1, rel_tol=1e-4):
        notes.append(f"The weights add up to {total:.6g}, and are used as given. For an average, make them sum to 1.")
    if len(moment.records) > 1:
        notes.append("These separate jobs logged the same labels, and so are taken to predict the same examples.")
        if len({record.epoch for record in moment.records}) > 1:
            notes.append("Each job's latest predictions are used, which are from different epochs.")
    if count == 1:
        notes.append("There is one member. Runs beside it that log one member each, on the same labels, would join it.")
    elif worth.pruning is None:
        notes.append(f"Pruning needs at least {FEWEST_EXAMPLES} examples.")
    if sizes.of(range(count)) is None:
        notes.append("Some sizes are unknown. They come from add_ensemble, under the same names as the predictions.")
    return notes


def members_table(found: Json) -> str:
    metric, members = found["metric"], found["members"]
    when = "" if found["epoch"] is None else f" at epoch {found['epoch']}"
    lines = [f"{found['run']}: {metric} {number(found['score'])} on {found['examples']:,} examples{when}"]
    if found["log_loss"] is not None:
        lines.append(f"log loss {number(found['log_loss'])}, calibration error {number(found['calibration_error'])}")
    if found["gain"] is not None and len(members) > 1:
        lines.append(f"Gain over its best member, {found['best_member']}: {found['gain']:+.4g}")
    if found["pruning"] and found["pruning"]["summary"]:
        kept = ", ".join(step["added"] for step in found["pruning"]["steps"][: found["pruning"]["keep"]])
        lines.append(f"{found['pruning']['summary']} ({kept}; chosen and scored on different halves)")
    fields = _FIELDS[: None if metric == "accuracy" else -2]
    header = [{"name": "member", "params": "parameters"}.get(field, field.replace("_", " ")) for field in fields]
    parts = ["\n".join(map(printable, lines)), text_table(header, [[one[f] for f in fields] for one in members])]
    if 1 < len(members) <= _WIDEST_MATRIX:
        corner = "disagreement" if metric == "accuracy" else "mean squared difference"
        rows = [
            [f"{index} {one['name']}", *(None if cell is None else f"{cell:.3g}" for cell in row)]
            for index, (one, row) in enumerate(zip(members, found["disagreement"], strict=True), 1)
        ]
        parts.append(text_table([corner, *map(str, range(1, len(members) + 1))], rows))
    return "\n\n".join(filter(None, [*parts, "\n".join(map(printable, found["notes"]))]))
