"""Members' worth as text."""

from __future__ import annotations

from typing import Any

from tb_ensemble_plugin.analysis.members import Applied
from tb_ensemble_plugin.export.rows import number, text_table
from tb_ensemble_plugin.export.text import printable
from tb_ensemble_plugin.predictions.results import Blend, Interval, Worth

_WIDEST_MATRIX = 16
_MOST_CLASSES = 30
_MOST_COEFFICIENTS = 30


def members_table(found: Worth, with_hardest: bool = False) -> str:
    suspects = [
        f"{one.name} is suspect ({one.suspect}){'' if one.in_blend else ', and left out of the blend'}. {one.suspicion}"
        for one in found.members
        if one.suspect
    ]
    tables = [
        _members(found),
        _sets(found),
        _classes(found),
        _likeness(found),
        _hardest(found) if with_hardest else None,
    ]
    texts = ["\n".join(map(printable, lines)) for lines in (_headlines(found), suspects, found.notes)]
    return "\n\n".join(filter(None, [*texts[:2], *tables, texts[2]]))


def blend_text(applied: Applied) -> str:
    blend, rows = applied.blend, len(applied.submission.values)
    lines = [f"{rows:,} rows. {_blend_line(blend, applied.metric.title)}", f"{blend.summary}.", *applied.notes]
    used = sorted(zip(applied.members, blend.coefficients, strict=True), key=lambda pair: -abs(pair[1]))
    table = text_table(
        ["member", "coefficient"], [(name, round(one, 4)) for name, one in used[:_MOST_COEFFICIENTS] if one]
    )
    return "\n".join(map(printable, lines)) + f"\n\n{table}"


def _blend_line(blend: Blend, metric: str) -> str:
    cut = "" if blend.threshold is None else f", cut at {blend.threshold:.3g}"
    return (
        f"Fitted blend: {metric} {number(blend.score)} cross-fitted, and {number(blend.score_on_fit)} on the examples "
        f"that it was fitted on ({blend.method}{cut})."
    )


def _headlines(found: Worth) -> list[str]:
    metric = found.metric.replace("_", " ")
    when = "" if found.epoch is None else f" at epoch {found.epoch}"
    count = len(found.members)
    lines = [f"{found.run}: {count:,} member{'s' * (count > 1)} on {found.examples:,} examples{when}"]
    if blend := found.blend:
        lines += [_blend_line(blend, metric), f"{blend.summary}."]
    if found.pruning and found.pruning.summary:
        kept = [step.added for step in found.pruning.steps[: found.pruning.keep]]
        which = f"{', '.join(kept)}; " * (len(kept) < len(found.pruning.steps))
        lines.append(f"{found.pruning.summary} ({which}chosen and scored on different halves).")
    figures = [f"{metric} {number(found.score)}"]
    if found.log_loss is not None:
        figures += [f"log loss {number(found.log_loss)}"] * (found.metric != "log_loss")
        figures.append(f"calibration error {number(found.calibration_error)}")
    lines.append(f"{'Its own output' if found.mixture else 'All together, unfitted'}: {', '.join(figures)}.")
    if found.gain is not None and len(found.members) > 1:
        interval = f" ({_span(found.gain_interval)})" if found.gain_interval else ""
        lines.append(f"That gains {found.gain:+.4g} over the best member, {found.best_member}{interval}.")
    return lines


def _span(interval: Interval | None) -> str | None:
    if interval is None:
        return None
    return f"{interval.low:+.2g} to {interval.high:+.2g}" + ", within noise" * (not interval.beyond_noise)


def _members(found: Worth) -> str:
    members, blend = found.members, found.blend
    columns: dict[str, list[Any]] = {
        "member": [one.name for one in members],
        "suspect": [one.suspect for one in members],
        "weight": [one.weight for one in members if len({one.weight for one in members}) > 1],
        "in the blend": [round(weight, 4) for weight in blend.coefficients] if blend else [],
        "parameters": [one.params for one in members],
        "multiply-adds": [one.multiply_adds for one in members],
        "leaves": [one.leaves for one in members],
        "alone": [one.alone for one in members],
        "blend without": [one.blend_without for one in members],
        "without": [one.without for one in members if not blend],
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


def _sets(found: Worth) -> str | None:
    if not found.sets:
        return None
    blend, sets = found.blend, found.sets
    rows: list[list[Any]] = [["examples", found.examples, *(one.examples for one in sets)]]
    if blend:
        rows.append(["fitted blend", blend.score, *(one.blend for one in sets)])
        rows.append(["plain mean", blend.mean_score, *(one.mean for one in sets)])
    rows += [[one.name, one.alone, *(other.alone[at] for other in sets)] for at, one in enumerate(found.members)]
    return text_table(["", "fitted on", *(one.name for one in sets)], rows)


def _likeness(found: Worth) -> str | None:
    members = found.members
    if not 1 < len(members) <= _WIDEST_MATRIX:
        return None
    rows = [
        [f"{index} {one.name}", *(None if cell is None else f"{cell:.3f}" for cell in row)]
        for index, (one, row) in enumerate(zip(members, found.error_correlation, strict=True), 1)
    ]
    return text_table(["correlation of errors", *map(str, range(1, len(members) + 1))], rows)


def _hardest(found: Worth) -> str | None:
    return text_table(list(found.hardest[0]), [list(one.values()) for one in found.hardest]) if found.hardest else None
