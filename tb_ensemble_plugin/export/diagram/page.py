"""Lays the parts out from top to bottom: input, trunk, members, combiner, head."""

from __future__ import annotations

from collections.abc import Sequence
from xml.etree.ElementTree import Element, tostring

from tb_ensemble_plugin.architecture.model import Ensemble, Member, Numbers
from tb_ensemble_plugin.export.diagram.canvas import (
    BACKGROUND,
    LINE,
    MUTED,
    SURFACE,
    TEXT,
    Canvas,
    Colour,
    Point,
    member_colour,
    text_width,
)
from tb_ensemble_plugin.export.diagram.panel import Panel
from tb_ensemble_plugin.export.diagram.parts import Parts, Row, parts_of
from tb_ensemble_plugin.export.ensemble_words import headline, numbers_text, params_text, shape_text

_MARGIN = 24
_GAP = 20
_DROP = 20
_PILL = 28
_FONT = "Roboto, system-ui, -apple-system, 'Segoe UI', 'Helvetica Neue', Arial, sans-serif"


def ensemble_svg(ensemble: Ensemble) -> str:
    parts = parts_of(ensemble)
    widths = [panel.width for panel in (*parts.trunk, *parts.head, *parts.others)]
    width = max(260, *widths, *(sum(_columns(row)) - _GAP for row in parts.rows)) if parts.rows else 260
    width += 2 * _MARGIN + (2 * _GAP if len(parts.rows) > 1 else 0)
    root = Element("svg", {"xmlns": "http://www.w3.org/2000/svg", "role": "img", "font-family": _FONT})
    canvas = Canvas(root)
    canvas.title(f"{ensemble.run}: {headline(ensemble)}")
    backdrop = canvas.group()
    page = _Page(canvas, width)
    if ensemble.wired:
        _draw_wired(page, parts, ensemble)
    else:
        page.apart([list(row.members.items()) for row in parts.rows])
    page.apart([[(None, panel)] for panel in parts.others])
    if ensemble.at_least and not all(member.at_least for member in ensemble.members):
        page.caption(f"In all, {params_text(ensemble)}")
    height = page.y + _MARGIN
    backdrop.rectangle((0, 0), (width, height), BACKGROUND, None, 0)
    root.attrib.update(width=f"{width:g}", height=f"{height:g}", viewBox=f"0 0 {width:g} {height:g}")
    return tostring(root, encoding="unicode")


def _draw_wired(page: _Page, parts: Parts, ensemble: Ensemble) -> None:
    page.pill("Input", _input_shape(ensemble))
    page.chain(parts.trunk)
    page.members(parts.rows, ensemble.members)
    if len(ensemble.members) > 1 or ensemble.combiner:
        bias = "" if ensemble.bias is None else f"+ bias {numbers_text(ensemble.bias, 3)}"
        name = ensemble.combiner or "combiner unknown"
        page.step_down()
        page.pill(name[:1].upper() + name[1:], bias, strong=True)
    page.chain(parts.head)
    page.step_down()
    page.pill("Output", "")


def _input_shape(ensemble: Ensemble) -> str:
    lists = (ensemble.layers[: ensemble.trunk_end], *(member.layers for member in ensemble.members))
    shapes = ([layer.output_shape for layer in layers if layer.type == "InputLayer"] for layers in lists)
    return ", ".join(map(shape_text, next(filter(None, shapes), [])))


def _columns(row: Row) -> list[float]:
    """The room for each member, and for a shared part above it."""
    above = {places[0]: panel.width for panel, places in row.shared}
    return [max(panel.width, above.get(place, 0)) + _GAP for place, panel in row.members.items()]


class _Page:
    """Draws downwards. The line so far ends at the middle, at `y`."""

    def __init__(self, canvas: Canvas, width: float) -> None:
        self._wires, self._canvas = canvas.group(), canvas
        self._width, self._middle = width, width / 2
        self.y: float = _MARGIN

    def step_down(self) -> None:
        self._wires.wire([(self._middle, self.y), (self._middle, self.y + _DROP)])
        self.y += _DROP

    def pill(self, title: str, detail: str, strong: bool = False) -> None:
        width = min(max(text_width(title, 13), text_width(detail, 10.5)) + 44, self._width - 2 * _MARGIN)
        height = _PILL + 14 * bool(detail)
        canvas = self._canvas.group(f"{title} {detail}".strip())
        canvas.rectangle(
            (self._middle - width / 2, self.y), (width, height), SURFACE, TEXT if strong else LINE, height / 2
        )
        canvas.text((self._middle, self.y + 18.5), title, width - 24, 13, font_weight=600, text_anchor="middle")
        if detail:
            canvas.text((self._middle, self.y + 33), detail, width - 24, 10.5, MUTED, text_anchor="middle")
        self.y += height

    def caption(self, text: str) -> None:
        self.y += _GAP
        self._canvas.text((self._middle, self.y), text, self._width - 2 * _MARGIN, 11, MUTED, text_anchor="middle")

    def chain(self, panels: Sequence[Panel]) -> None:
        for panel in panels:
            self.step_down()
            panel.draw(self._canvas, self._middle - panel.width / 2, self.y)
            self.y += panel.height

    def apart(self, rows: Sequence[Sequence[tuple[int | None, Panel]]]) -> None:
        """Rows of panels with no wires, each with its member's place if it is one."""
        for row in rows:
            self.y += _GAP * (self.y > _MARGIN)
            left = self._middle - (sum(panel.width + _GAP for _, panel in row) - _GAP) / 2
            for place, panel in row:
                panel.draw(self._canvas, left, self.y, **({} if place is None else {"data_member": place}))
                left += panel.width + _GAP
            self.y += max(panel.height for _, panel in row)

    def members(self, rows: Sequence[Row], members: Sequence[Member]) -> None:
        """Later rows are fed down the left side, and earlier ones drain down the right."""
        fork = self.y + _DROP * 0.75
        feed: list[Point] = [(self._middle, self.y), (self._middle, fork)]
        drains: list[tuple[list[Point], bool]] = []
        for row in rows:
            if row is not rows[0]:
                self.y += _DROP / 4
                feed = [*feed[:2], (_MARGIN, fork), (_MARGIN, self.y + _DROP * 0.75)]
            drains += [(points, row is rows[-1]) for points in self._row(row, feed, members)]
        for points, is_last in drains:
            around = [] if is_last else [(self._width - _MARGIN, points[-1][1]), (self._width - _MARGIN, self.y)]
            self._wires.wire([*points, *around, (self._middle, self.y), (self._middle, self.y + 8)], arrow=False)
        self.y += 4 * bool(rows)

    def _row(self, row: Row, feed: list[Point], members: Sequence[Member]) -> list[list[Point]]:
        """Returns the wire out of each member, as far as the foot of the row."""
        columns = _columns(row)
        left = self._middle - sum(columns) / 2
        centres = {place: left + sum(columns[:n]) + columns[n] / 2 for n, place in enumerate(row.members)}
        bus = feed[-1][1]
        band = max((panel.height + _DROP * 1.25 + 8 * len(row.shared) for panel, _ in row.shared), default=0)
        top = bus + _DROP + band
        feeds = dict.fromkeys(row.members, feed)
        for lane, (panel, places) in enumerate(row.shared):
            adjacent = places[-1] - places[0] == len(places) - 1
            x = (centres[places[0]] + centres[places[-1]]) / 2 if adjacent else centres[places[0]]
            self._wires.wire([*feed, (x, bus), (x, bus + _DROP)])
            panel.draw(self._canvas, x - panel.width / 2, bus + _DROP)
            way_out = [(x, bus + _DROP + panel.height), (x, top - _DROP + 2 - 8 * lane)]
            feeds.update(dict.fromkeys(places, way_out))
        bottom = top + max(panel.height for panel in row.members.values())
        self.y = bottom + (
            _DROP * 2.5 if any(members[place].mixture_weight is not None for place in row.members) else _DROP * 0.75
        )
        drains = []
        for place, panel in row.members.items():
            x, weight = centres[place], members[place].mixture_weight
            if any(layer.wired for layer in members[place].layers) or not members[place].layers:
                self._wires.wire([*feeds[place], (x, feeds[place][-1][1]), (x, top)])
            panel.draw(self._canvas, x - panel.width / 2, top, data_member=place)
            if weight is not None:
                self._weight((x, bottom + 12), weight, member_colour(place), panel.width)
            if members[place].feeds_combiner:
                drains.append([(x, top + panel.height), (x, self.y)])
        return drains

    def _weight(self, at: Point, weight: Numbers, colour: Colour, room: float) -> None:
        text = f"× {numbers_text(weight, 3)}"
        width = min(text_width(text, 11) + 20, room)
        canvas = self._canvas.group(f"Mixture weight {numbers_text(weight, 100)}")
        canvas.rectangle((at[0] - width / 2, at[1]), (width, 22), BACKGROUND, colour, 11, stroke_width=1.25)
        canvas.text((at[0], at[1] + 15), text, width - 12, font_weight=600, text_anchor="middle")
