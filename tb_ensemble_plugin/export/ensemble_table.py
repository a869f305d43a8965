"""An ensemble as plain text, in the manner of Keras's `model.summary()`."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator, Sequence

from rich.cells import cell_len, set_cell_size

from tb_ensemble_plugin.architecture.checkpoints.contents import listed
from tb_ensemble_plugin.architecture.counting import most_used, total, work_of
from tb_ensemble_plugin.architecture.model import Ensemble, Iteration, Layer, Member, walk
from tb_ensemble_plugin.architecture.repeats import Repeat, folded
from tb_ensemble_plugin.export.ensemble_words import (
    count_text,
    headline,
    kind_text,
    numbers_text,
    shape_text,
    trees_text,
)
from tb_ensemble_plugin.export.text import printable

Row = tuple[str, ...]
_RULE: Row = ()
_MOST_NUMBERS = 10
_NOTE_WIDTH = 100
_NARROWEST_NAME = 16


def ensemble_table(ensemble: Ensemble, width: int | None = None) -> str:
    """`width` is that of the terminal, if it is for one."""
    table, left_out = _fitted(list(_layer_table(ensemble)), width)
    remarks = [f"Note: {note}" for note in ensemble.notes]
    remarks += [f"Left out, as the terminal is narrow: {', '.join(left_out)}."] * bool(left_out)
    room = max(min(width or _NOTE_WIDTH, _NOTE_WIDTH), _NARROWEST_NAME)
    title = f"Run {ensemble.run} ({ensemble.source}): {headline(ensemble)}"
    sections = [
        textwrap.wrap(printable(title), width) if width else [title],
        table,
        list(_mixture(ensemble)),
        _settings(ensemble, room),
        _features(ensemble),
        _iterations(ensemble.iterations),
        [line for remark in remarks for line in textwrap.wrap(remark, room)],
    ]
    return "\n\n".join("\n".join(map(printable, lines)) for lines in sections if lines)


def _fitted(rows: list[Row], width: int | None) -> tuple[list[str], list[str]]:
    """The lines, and the columns that had to go. Empty columns go anyway, and names are cut short only at the last."""
    header = rows[0]
    kept = [column for column in range(len(header)) if any(row[column] for row in rows[1:] if row)]
    left_out: list[str] = []
    while True:
        numbers = {place for place, column in enumerate(kept) if column >= len(header) - 2}
        lines = _aligned([row and tuple(row[column] for column in kept) for row in rows], right=numbers)
        excess = len(lines[1]) - width if width else 0
        if excess <= 0:
            return lines, left_out
        if len(kept) == 2:
            room = max(max(cell_len(row[0]) for row in rows if row) - excess, _NARROWEST_NAME)
            return _aligned([row and (_cut(row[0], room), row[-1]) for row in rows], right={1}), left_out
        left_out.append(header[kept.pop(-2)].lower())


def _cut(text: str, room: int) -> str:
    return text if cell_len(text) <= room else set_cell_size(text, room - 2) + ".."


def _layer_table(ensemble: Ensemble) -> Iterator[Row]:
    kind = "Trees" if ensemble.trees and ensemble.params is None else "Weights"
    yield ("Layer", "Type", "Output shape", kind, "Multiply-adds", "Size" if ensemble.trees else "Params")
    yield _RULE
    if trunk := ensemble.layers[: ensemble.trunk_end]:
        yield from _layer_rows(trunk, None)
        yield _RULE
    for member in ensemble.members:
        yield (_member_name(member), "", "", "", _work(member), count_text(member))
        yield from _layer_rows(member.layers, "")
        yield _RULE
    if head := ensemble.layers[ensemble.trunk_end :]:
        yield from _layer_rows(head, None)
        yield _RULE
    bound = "at least " * ensemble.at_least
    totals = {
        "Total parameters": count_text(ensemble) if ensemble.params is not None or not ensemble.trees else None,
        "Trainable parameters": ensemble.trainable_params if ensemble.frozen_params != 0 else None,
        "Frozen parameters": ensemble.frozen_params or None,
        "Total bytes": None if ensemble.bytes is None else f"{bound}{ensemble.bytes:,}",
        "Total multiply-adds": ensemble.multiply_adds,
        "Total trees": ensemble.trees,
        "Total leaves": ensemble.leaves,
    }
    for name, value in totals.items():
        if value is not None:
            yield (name, "", "", "", "", value if isinstance(value, str) else f"{value:,}")


def _work(part: Member | Layer) -> str:
    return f"{part.multiply_adds:,}" if part.multiply_adds else ""


def _member_name(member: Member) -> str:
    return member.name if member.iteration is None else f"{member.name} (iteration {member.iteration})"


def _layer_rows(layers: Sequence[Layer], indent: str | None) -> Iterator[Row]:
    """An `indent` of None is for layers that hang from nothing."""
    parts = [_as_one(part) if isinstance(part, Repeat) else part for part in folded(layers)]
    for place, layer in enumerate(parts):
        twig, stem = ("└─ ", "   ") if place == len(parts) - 1 else ("├─ ", "│  ")
        marks = [mark for mark, applies in (("shared", layer.shared), ("frozen", layer.frozen)) if applies]
        name = f"{layer.name} [{', '.join(marks)}]" if marks else layer.name
        shapes = ["×".join(map(str, weight.shape)) or "scalar" for weight in layer.weights or ()]
        weights = ", ".join(shapes if len(shapes) <= 4 else [*shapes[:3], f"{len(shapes) - 3} more"]) or trees_text(
            layer
        )
        branch = "" if indent is None else indent + twig
        yield (
            branch + name,
            kind_text(layer),
            shape_text(layer.output_shape),
            weights,
            _work(layer),
            count_text(layer),
        )
        yield from _layer_rows(layer.layers, "" if indent is None else indent + stem)


def _as_one(repeat: Repeat) -> Layer:
    """A row for all the repeats, with the first of them under it."""
    params, at_least = total(repeat.layers)
    name = f"{repeat.name} [×{repeat.times}]"
    return Layer(name, None, params=params, at_least=at_least, layers=tuple(repeat.first), **work_of(repeat.layers))


def _mixture(ensemble: Ensemble) -> Iterator[str]:
    if ensemble.combiner:
        yield f"Combiner: {ensemble.combiner}"
    named = [(_member_name(member), member.mixture_weight) for member in ensemble.members] + [("bias", ensemble.bias)]
    rows: list[Row] = [(name, numbers_text(value, _MOST_NUMBERS)) for name, value in named if value is not None]
    if rows:
        yield from _aligned([("Member", "Mixture weight"), _RULE, *rows], right=set())


def _settings(ensemble: Ensemble, room: int) -> list[str]:
    """Those of trees. Members that are set up alike share a line."""
    owners = [*((member.name, member.layers) for member in ensemble.members), ("head", ensemble.layers)]
    alike: dict[str, dict[str, None]] = {}
    for name, layers in owners:
        for layer in (layer for layer in walk(layers) if layer.grown and layer.settings):
            alike.setdefault(", ".join(map("=".join, layer.settings)), {})[name] = None
    lines = (f"Settings{'' if len(alike) == 1 else f' of {listed([*names])}'}: {text}" for text, names in alike.items())
    return [part for line in lines for part in textwrap.wrap(line, room, subsequent_indent="  ")]


def _features(ensemble: Ensemble) -> list[str]:
    rows: list[Row] = [(name, f"{share:.1%}") for name, share in most_used(ensemble.all_layers())]
    return _aligned([("Most used feature", "Splits"), _RULE, *rows], right={1}) if rows else []


def _iterations(iterations: Sequence[Iteration]) -> list[str]:
    rows: list[Row] = [("Iteration", "Candidate", "Loss", "Outcome"), _RULE]
    for step in iterations:
        growth = {True: ", grew", False: ", did not grow", None: ""}[step.grew]
        outcome = "won" + growth if step.decided else "leading"
        candidates = list(zip(step.candidates, step.losses, strict=False)) or [("unknown", None)]
        for place, (name, loss) in enumerate(candidates):
            number = "" if place else str(step.iteration)
            rows.append((number, name, "" if loss is None else f"{loss:.4f}", outcome if name == step.winner else ""))
    return _aligned(rows, right={2}) if iterations else []


def _aligned(rows: Sequence[Row], right: set[int]) -> list[str]:
    rows = [tuple(map(printable, row)) for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*filter(None, rows), strict=True)]

    def padded(column: int, text: str) -> str:
        space = " " * (widths[column] - cell_len(text))
        return space + text if column in right else text + space

    rule = "─" * (sum(widths) + 2 * (len(widths) - 1))
    return ["  ".join(padded(*cell) for cell in enumerate(row)).rstrip() if row else rule for row in rows]
