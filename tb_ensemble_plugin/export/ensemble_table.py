"""An ensemble as plain text, in the manner of Keras's `model.summary()`."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator, Sequence

from rich.cells import cell_len, set_cell_size

from tb_ensemble_plugin.architecture.counting import total
from tb_ensemble_plugin.architecture.model import Ensemble, Iteration, Layer, Member
from tb_ensemble_plugin.architecture.repeats import Repeat, folded
from tb_ensemble_plugin.export.ensemble_words import count_text, headline, kind_text, numbers_text, shape_text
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
        lines = _aligned([row and tuple(row[column] for column in kept) for row in rows], right={len(kept) - 1})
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
    yield ("Layer", "Type", "Output shape", "Weights", "Params")
    yield _RULE
    if trunk := ensemble.layers[: ensemble.trunk_end]:
        yield from _layer_rows(trunk, None)
        yield _RULE
    for member in ensemble.members:
        yield (_member_name(member), "", "", "", count_text(member))
        yield from _layer_rows(member.layers, "")
        yield _RULE
    if head := ensemble.layers[ensemble.trunk_end :]:
        yield from _layer_rows(head, None)
        yield _RULE
    yield ("Total parameters", "", "", "", count_text(ensemble))
    if ensemble.trainable_params is not None and ensemble.frozen_params != 0:
        yield ("Trainable parameters", "", "", "", f"{ensemble.trainable_params:,}")
    if ensemble.frozen_params:
        yield ("Frozen parameters", "", "", "", f"{ensemble.frozen_params:,}")
    if ensemble.bytes is not None:
        yield ("Total bytes", "", "", "", f"{'at least ' if ensemble.at_least else ''}{ensemble.bytes:,}")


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
        weights = ", ".join(shapes if len(shapes) <= 4 else [*shapes[:3], f"{len(shapes) - 3} more"])
        branch = "" if indent is None else indent + twig
        yield (branch + name, kind_text(layer), shape_text(layer.output_shape), weights, count_text(layer))
        yield from _layer_rows(layer.layers, "" if indent is None else indent + stem)


def _as_one(repeat: Repeat) -> Layer:
    """A row for all the repeats, with the first of them under it."""
    params, at_least = total(repeat.layers)
    name = f"{repeat.name} [×{repeat.times}]"
    return Layer(name, None, params=params, at_least=at_least, layers=tuple(repeat.first))


def _mixture(ensemble: Ensemble) -> Iterator[str]:
    if ensemble.combiner:
        yield f"Combiner: {ensemble.combiner}"
    named = [(_member_name(member), member.mixture_weight) for member in ensemble.members] + [("bias", ensemble.bias)]
    rows: list[Row] = [(name, numbers_text(value, _MOST_NUMBERS)) for name, value in named if value is not None]
    if rows:
        yield from _aligned([("Member", "Mixture weight"), _RULE, *rows], right=set())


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
