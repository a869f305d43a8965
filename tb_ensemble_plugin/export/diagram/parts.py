"""Decides what is drawn where: the trunk, rows of members with what they share above them, and the head."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from tb_ensemble_plugin.architecture.counting import total, work_of
from tb_ensemble_plugin.architecture.members import inputs_of, subset
from tb_ensemble_plugin.architecture.model import Ensemble, Layer, Member, walk
from tb_ensemble_plugin.export.diagram.boxes import Box, boxes_of
from tb_ensemble_plugin.export.diagram.canvas import member_colour
from tb_ensemble_plugin.export.diagram.panel import Panel
from tb_ensemble_plugin.export.diagram.unwired import unwired_boxes
from tb_ensemble_plugin.export.ensemble_words import params_text
from tb_ensemble_plugin.export.names import short_names

_MOST_IN_A_ROW = 5
_MOST_BOXES = 24
_MOST_BOXES_IN_A_CROWD = 9

_LONGEST_TITLE = 20


@dataclass(frozen=True)
class Row:
    members: dict[int, Panel]
    """By place in the ensemble."""
    shared: list[tuple[Panel, list[int]]]
    """What some of them start with, and which."""


@dataclass(frozen=True)
class Parts:
    trunk: list[Panel]
    rows: list[Row]
    head: list[Panel]
    others: list[Panel]
    """What belongs to no member, and has no known place."""


def parts_of(ensemble: Ensemble) -> Parts:
    members = ensemble.members
    most = _MOST_BOXES if len(members) <= _MOST_IN_A_ROW else _MOST_BOXES_IN_A_CROWD
    drawn_in: dict[str, str] = {}
    remaining = {place: _without_inputs(member.layers) for place, member in enumerate(members)}

    def common(title: str, layers: Sequence[Layer]) -> list[Panel]:
        boxes = _boxes(layers, most, drawn_in)
        drawn_in.update({layer.key: title for layer in walk(layers) if layer.key and layer.key not in drawn_in})
        params, at_least = total(layers)
        return (
            [Panel(title, params_text(Member("", params=params, at_least=at_least, **work_of(layers))), boxes)]
            if boxes
            else []
        )

    def lifted(places: Sequence[int]) -> list[Panel]:
        start = _common_start([remaining[place] for place in places]) if ensemble.wired else []
        for place in places:
            remaining[place] = subset(remaining[place], range(len(start), len(remaining[place])))
        return common(f"{start[0].name} (shared)" if len(start) == 1 else "Shared layers", start)

    trunk = common("Trunk", ensemble.layers[: ensemble.trunk_end]) + lifted(list(remaining))
    rows, labels = [], short_names([member.name for member in members], _LONGEST_TITLE)
    for places in _in_rows(len(members)):
        starts: dict[str | None, list[int]] = {}
        for place in places:
            starts.setdefault(remaining[place][0].key if remaining[place] else None, []).append(place)
        shared = [(panel, group) for key, group in starts.items() if key for panel in lifted(group)]
        panels = {}
        for place in places:
            member = members[place]
            born = "" if member.iteration is None else f"iteration {member.iteration} · "
            boxes = _boxes(remaining[place], most, drawn_in)
            panels[place] = Panel(member.name, born + params_text(member), boxes, member_colour(place), labels[place])
            for layer in walk(member.layers):
                drawn_in.setdefault(layer.key or "", member.name)
        rows.append(Row(panels, shared))
    head = ensemble.layers[ensemble.head_start :]
    others = [layer for layer in ensemble.layers if not layer.wired]
    return Parts(trunk, rows, common("Head", [layer for layer in head if layer.wired]), common("Other layers", others))


def _boxes(layers: Sequence[Layer], most: int, drawn_in: Mapping[str, str]) -> list[Box]:
    wired = subset(layers, [place for place, layer in enumerate(layers) if layer.wired])
    others = [layer for layer in layers if not layer.wired]
    if not others:
        return boxes_of(layers, most, drawn_in)
    return boxes_of(wired, most, drawn_in) + unwired_boxes(others, most)


def _in_rows(count: int) -> list[range]:
    """Rows of nearly equal length."""
    length = -(-count // -(-count // _MOST_IN_A_ROW)) if count else 1
    return [range(start, min(start + length, count)) for start in range(0, count, length)]


def _without_inputs(layers: Sequence[Layer]) -> tuple[Layer, ...]:
    return subset(layers, [place for place, layer in enumerate(layers) if layer.type != "InputLayer"])


def _common_start(members: Sequence[Sequence[Layer]]) -> list[Layer]:
    """The shared layers that all of them start with, and that nothing later reads past."""
    start: list[Layer] = []
    for place, layers in enumerate(zip(*members, strict=False) if len(members) > 1 else ()):
        same = layers[0].key is not None and all(layer.shared and layer.key == layers[0].key for layer in layers)
        later = (inputs_of(member, after) for member in members for after in range(place + 1, len(member)))
        if not same or any(source < place for inputs in later for source in inputs):
            break
        start.append(replace(layers[0], inputs=None))
    return start
