"""One member, or one shared part: its boxes in rows, and the wires between them."""

from __future__ import annotations

from collections.abc import Sequence

from tb_ensemble_plugin.architecture.counting import total, work_of
from tb_ensemble_plugin.export.diagram.boxes import Box, ranks_of
from tb_ensemble_plugin.export.diagram.canvas import BACKGROUND, LINE, MUTED, SURFACE, Canvas, Colour, text_width
from tb_ensemble_plugin.export.ensemble_words import plural

_BOX_WIDTH = 204
_BOX_HEIGHT = 38
_ROW = _BOX_HEIGHT + 20
_BETWEEN = 12
_PADDING = 12
_HEADING = 44
_LANE = 7
_MOST_LANES = 4
_BADGE = 26
_BOLD_FITS = 0.92


class Panel:
    def __init__(self, title: str, detail: str, boxes: Sequence[Box], colour: Colour = LINE, label: str = "") -> None:
        self._label = label or title
        self._title, self._detail, self._boxes, self._colour = title, detail, boxes, colour
        self._ranks = ranks_of(boxes)
        self._edges = [(place - back, place) for place, box in enumerate(boxes) for back in box.inputs]
        self._rows = [[p for p, its in enumerate(self._ranks) if its == rank] for rank in sorted(set(self._ranks))]
        self._lanes = self._assign_lanes()
        # The input needs a wire of its own unless it only feeds one box.
        self._forks = sum(source < 0 for source, _ in self._edges) > 1
        self._top = _HEADING + (22 if self._forks else 6)
        self._pitch = _ROW if self._edges else _BOX_HEIGHT + _BETWEEN // 2
        self._inner = max(map(len, self._rows), default=1) * (_BOX_WIDTH + _BETWEEN) - _BETWEEN
        gutter = (max(self._lanes.values(), default=-1) + 1) * _LANE
        self.width = self._inner + 2 * (_PADDING + max(gutter, _BADGE * any(box.repeats for box in boxes)))
        self.height = self._top + ((len(self._rows) - 1) * self._pitch + _BOX_HEIGHT + _PADDING if boxes else 0)

    def draw(self, canvas: Canvas, left: float, top: float, **attributes: object) -> None:
        canvas = canvas.group(f"{self._title}: {self._detail}", transform=f"translate({left:g} {top:g})", **attributes)
        canvas.rectangle((0, 0), (self.width, self.height), SURFACE, self._colour, 10, stroke_width=1.25)
        canvas.rectangle((_PADDING, 12), (4, 26), self._colour, None, 2)
        room = self.width - 2 * _PADDING - 12
        canvas.text((_PADDING + 12, 23), self._label, room * _BOLD_FITS, 13, font_weight=600)
        canvas.text((_PADDING + 12, 37), self._detail, room, 10.5, MUTED)
        for source, target in self._edges:
            if source >= 0 or self._forks:
                self._draw_edge(canvas, source, target)
        for place, box in enumerate(self._boxes):
            self._draw_box(canvas, place, box)
            if box.repeats:
                self._draw_repeats(canvas, place, *box.repeats)

    def _rank(self, place: int) -> int:
        return self._ranks[place] if place >= 0 else -1

    def _assign_lanes(self) -> dict[tuple[int, int], int]:
        """A wire that skips rows runs down the right side, in the first lane that is free."""
        lanes = {}
        busy_until = [-1] * _MOST_LANES
        for source, target in sorted(self._edges, key=lambda edge: self._rank(edge[0])):
            if self._rank(target) - self._rank(source) > 1:
                free = (lane for lane, until in enumerate(busy_until) if until <= self._rank(source))
                lane = lanes[source, target] = next(free, _MOST_LANES - 1)
                busy_until[lane] = self._rank(target)
        return lanes

    def _top_centre(self, place: int) -> tuple[float, float]:
        row = self._rows[self._ranks[place]]
        offset = (row.index(place) - (len(row) - 1) / 2) * (_BOX_WIDTH + _BETWEEN)
        return self.width / 2 + offset, self._top + self._ranks[place] * self._pitch

    def _draw_edge(self, canvas: Canvas, source: int, target: int) -> None:
        x, y = self._top_centre(source) if source >= 0 else (self.width / 2, self._top - _ROW)
        to_x, to_y = self._top_centre(target)
        y += _BOX_HEIGHT
        if (source, target) not in self._lanes:
            canvas.wire([(x, y), (x, y + 7), (to_x, y + 7), (to_x, to_y)])
            return
        lane = (self.width + self._inner) / 2 + (self._lanes[source, target] + 1) * _LANE
        to_x += 24
        canvas.wire(
            [(x, y), (x, y + 7), (lane, y + 7), (lane, to_y - 11), (to_x, to_y - 11), (to_x, to_y)], self._colour
        )

    def _draw_box(self, canvas: Canvas, place: int, box: Box) -> None:
        centre, top = self._top_centre(place)
        left, right = centre - _BOX_WIDTH / 2 + 8, centre + _BOX_WIDTH / 2 - 8
        params, at_least = total(box.layers)
        count = "?" if params is None else f"{'≥ ' * at_least}{params:,}" if params else ""
        if params is None and (leaves := work_of(box.layers)["leaves"]):
            count = plural(leaves, "leaf", "leaves")
        names = box.layers[0].name if len(box.layers) == 1 else f"{box.layers[0].name} to {box.layers[-1].name}"
        canvas = canvas.group(f"{names}: {box.title} {box.shape}".strip())
        dashes = {"stroke_dasharray": "4 3"} if box.echo else {}
        canvas.rectangle((left - 8, top), (_BOX_WIDTH, _BOX_HEIGHT), BACKGROUND, LINE, 6, stroke_width=0.75, **dashes)
        room = right - left - 4
        title_room = (room - text_width(count, 10.5)) * (_BOLD_FITS if count else 1)
        canvas.text((left, top + 16), box.title, title_room, 11.5, font_weight=600 if count else 400)
        shape = "" if box.echo else box.shape.replace("None", "?").replace(" ", "" if "(" in box.shape else " ")
        shape_room = min(text_width(shape, 10), room * 0.7)
        canvas.text((left, top + 30), box.name.rpartition("/")[2], room - shape_room, 10, MUTED)
        if count:
            canvas.text((right, top + 16), count, room, 10.5, text_anchor="end")
        if shape:
            canvas.text((right, top + 30), shape, shape_room, 10, MUTED, text_anchor="end")

    def _draw_repeats(self, canvas: Canvas, first: int, length: int, times: int) -> None:
        top, bottom = self._top_centre(first)[1], self._top_centre(first + length - 1)[1] + _BOX_HEIGHT
        x = (self.width - self._inner) / 2 - 7
        canvas.wire([(x + 4, top), (x, top), (x, bottom), (x + 4, bottom)], self._colour, arrow=False)
        canvas.text((x - 3, (top + bottom) / 2 + 4), f"×{times}", 60, font_weight=600, text_anchor="end")
