"""Members' worth as text."""

from __future__ import annotations

from typing import Any

from tb_ensemble_plugin.export.rows import number, text_table
from tb_ensemble_plugin.export.text import printable
from tb_ensemble_plugin.wire.types.members import Interval, Worth

_WIDEST_MATRIX = 16
_MOST_CLASSES = 30


def members_table(found: Worth) -> str:
    tables = [_members(found), _classes(found), _disagreement(found)]
    texts = ["\n".join(map(printable, lines)) for lines in (_headlines(found), found.notes)]
    return "\n\n".join(filter(None, [texts[0], *tables, texts[1]]))


def _headlines(found: Worth) -> list[str]:
    metric = found.metric.replace("_", " ")
    when = "" if found.epoch is None else f" at epoch {found.epoch}"
    lines = [f"{found.run}: {metric} {number(found.score)} on {found.examples:,} examples{when}"]
    if found.log_loss is not None:
        lines.append(f"log loss {number(found.log_loss)}, calibration error {number(found.calibration_error)}")
    if found.gain is not None and len(found.members) > 1:
        interval = f" ({_span(found.gain_interval)})" if found.gain_interval else ""
        lines.append(f"Gain over its best member, {found.best_member}: {found.gain:+.4g}{interval}")
    if blend := found.blend:
        lines.append(
            f"Fitted blend: {metric} {number(blend.score)}, cross-fitted; the plain mean has "
            f"{number(blend.mean_score)}. {blend.summary}."
        )
    if found.pruning and found.pruning.summary:
        kept = ", ".join(step.added for step in found.pruning.steps[: found.pruning.keep])
        lines.append(f"{found.pruning.summary} ({kept}; chosen and scored on different halves)")
    return lines


def _span(interval: Interval | None) -> str | None:
    if interval is None:
        return None
    return f"{interval.low:+.2g} to {interval.high:+.2g}" + ", within noise" * (not interval.beyond_noise)


def _members(found: Worth) -> str:
    members, blend = found.members, found.blend
    columns: dict[str, list[Any]] = {
        "member": [one.name for one in members],
        "weight": [one.weight for one in members],
        "fitted weight": [round(weight, 4) for weight in blend.weights] if blend else [],
        "parameters": [one.params for one in members],
        "alone": [one.alone for one in members],
        "without": [one.without for one in members],
        "adds": [one.adds for one in members],
        "95% interval": [_span(one.adds_interval) for one in members],
        "log loss": [one.log_loss for one in members if found.metric != "log_loss"],
        "calibration error": [one.calibration_error for one in members],
    }
    shown = {title: cells for title, cells in columns.items() if any(cell is not None for cell in cells)}
    return text_table(list(shown), list(zip(*shown.values(), strict=True)))


def _classes(found: Worth) -> str | None:
    if not 2 < len(found.classes) <= _MOST_CLASSES:
        return None
    rows = [[one.name, one.examples, one.ensemble, one.blend, one.best_member] for one in found.classes]
    return text_table(["class", "examples", "ensemble", "fitted blend", "best member"], rows)


def _disagreement(found: Worth) -> str | None:
    members = found.members
    if not 1 < len(members) <= _WIDEST_MATRIX:
        return None
    corner = "disagreement" if found.task == "classification" else "mean squared difference"
    rows = [
        [f"{index} {one.name}", *(None if cell is None else f"{cell:.3g}" for cell in row)]
        for index, (one, row) in enumerate(zip(members, found.disagreement, strict=True), 1)
    ]
    return text_table([corner, *map(str, range(1, len(members) + 1))], rows)
