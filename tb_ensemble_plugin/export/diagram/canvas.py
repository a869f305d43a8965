"""SVG shapes. All text passes through here, and stays text."""

from __future__ import annotations

import math
from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement

from rich.cells import cell_len, set_cell_size

from tb_ensemble_plugin.export.text import printable

Point = tuple[float, float]
Colour = tuple[str, str]
"""A CSS variable, and its value on a light page."""

TEXT: Colour = ("--diagram-text", "#202124")
MUTED: Colour = ("--diagram-muted", "#5f6368")
LINE: Colour = ("--diagram-line", "#9aa0a6")
SURFACE: Colour = ("--diagram-surface", "#f4f5f7")
BACKGROUND: Colour = ("--diagram-background", "#ffffff")
# Okabe and Ito's palette, which stays distinct with any colour blindness, with its yellow and black toned down.
_MEMBERS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#a89b00", "#555555")
_CORNER = 7
_LETTER_WIDTH = 0.58


def member_colour(place: int) -> Colour:
    return f"--member-{place % len(_MEMBERS)}", _MEMBERS[place % len(_MEMBERS)]


def text_width(text: str, size: float) -> float:
    """An estimate, as the reader's font is not known."""
    return cell_len(text) * size * _LETTER_WIDTH


class Canvas:
    def __init__(self, element: Element) -> None:
        self.element = element

    def group(self, tooltip: str = "", **attributes: object) -> Canvas:
        group = Canvas(self._add("g", **attributes))
        if tooltip:
            group.title(tooltip)
        return group

    def title(self, text: str) -> None:
        self._add("title").text = _legal(text)

    def rectangle(
        self, corner: Point, size: Point, fill: Colour | None, stroke: Colour | None, radius: float = 6, **more: object
    ) -> None:
        self._add("rect", fill, stroke, x=corner[0], y=corner[1], width=size[0], height=size[1], rx=radius, **more)

    def text(self, at: Point, text: str, room: float, size: float = 11, colour: Colour = TEXT, **more: object) -> None:
        """Cut to fit `room`."""
        text, letters = _legal(text), max(int(room / (size * _LETTER_WIDTH) + 0.01), 2)
        fitted = text if cell_len(text) <= letters else set_cell_size(text, letters - 1) + "…"
        self._add("text", colour, x=at[0], y=at[1], font_size=size, **more).text = fitted

    def wire(self, points: Sequence[Point], colour: Colour = LINE, arrow: bool = True) -> None:
        """A line with rounded corners. One with an arrow ends going down."""
        points = [point for place, point in enumerate(points) if not place or point != points[place - 1]]
        x, y = points[-1]
        path = "M{:g} {:g}".format(*points[0])
        for before, corner, after in zip(points, points[1:], points[2:], strict=False):
            path += "L{:g} {:g}Q{:g} {:g} {:g} {:g}".format(*_near(corner, before), *corner, *_near(corner, after))
        self._add("path", None, colour, d=f"{path}L{x:g} {y - 3 * arrow:g}", stroke_width=1.25)
        if arrow:
            self._add("path", colour, d=f"M{x:g} {y:g}l-3.5 -6h7z")

    def _add(self, tag: str, fill: Colour | None = None, stroke: Colour | None = None, /, **more: object) -> Element:
        attributes = {name.replace("_", "-"): f"{v:g}" if isinstance(v, float) else str(v) for name, v in more.items()}
        colours = {name: colour for name, colour in (("fill", fill), ("stroke", stroke)) if colour}
        if colours:  # The plain attributes are for programs that do not know CSS variables.
            attributes |= {"fill": "none"} | {name: colour[1] for name, colour in colours.items()}
            attributes["style"] = ";".join(f"{name}:var({colour[0]}, {colour[1]})" for name, colour in colours.items())
        return SubElement(self.element, tag, attributes)


def _near(corner: Point, other: Point) -> Point:
    share = min(_CORNER / math.dist(corner, other), 0.5)
    return corner[0] + (other[0] - corner[0]) * share, corner[1] + (other[1] - corner[1]) * share


def _legal(text: str) -> str:
    return printable(text).replace("\ufffe", "\ufffd").replace("\uffff", "\ufffd")
