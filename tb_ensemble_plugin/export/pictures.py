"""Small SVG pictures for notebooks: curves, and a leaderboard's scores. Their text takes the page's colour."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from html import escape
from typing import NamedTuple

import numpy as np

from tb_ensemble_plugin.curves.batches import extremes_of
from tb_ensemble_plugin.export.names import short_names
from tb_ensemble_plugin.export.text import printable
from tb_ensemble_plugin.reading.trace import Floats

MOST_LINES, MOST_ROWS = 10, 20
_COLOURS = "#0072b2 #e69f00 #009e73 #cc79a7 #56b4e9 #d55e00 #7b6fd0 #b5507f #b5b072 #8a8660".split()  # noqa: SIM905
_PLOT_WIDTH, _PLOT_HEIGHT, _TOP, _ROW, _LETTER = 460, 220, 30, 20, 7
_MOST_POINTS = 500
_LONGEST_NAME = 40

Scale = Callable[[float], float]


class Line(NamedTuple):
    name: str
    x: Floats
    y: Floats


def curves_svg(title: str, x_label: str, lines: Sequence[Line]) -> str:
    """Empty if there is nothing to draw."""
    finite = [Line(name, x[np.isfinite(y)], y[np.isfinite(y)]) for name, x, y in lines if np.isfinite(y).any()]
    if not finite:
        return ""
    drawn, left, bottom = finite[:MOST_LINES], 64, _TOP + _PLOT_HEIGHT
    x_of, x_ticks = _axis([end for one in drawn for end in (one.x.min(), one.x.max())], left, left + _PLOT_WIDTH, 1)
    y_of, y_ticks = _axis([end for one in drawn for end in (one.y.min(), one.y.max())], bottom, _TOP)
    parts = [_rule(left, y_of(y), left + _PLOT_WIDTH, y_of(y)) for y in y_ticks]
    parts += [_text(f"{y:.6g}", left - 8, y_of(y) + 4, "end") for y in y_ticks]
    parts += [_text(f"{x:,.0f}", x_of(x), bottom + 18, "middle") for x in x_ticks]
    parts.append(_text(x_label, left + _PLOT_WIDTH / 2, bottom + 36, "middle"))
    names, key = short_names([one.name for one in drawn], _LONGEST_NAME), left + _PLOT_WIDTH + 24
    for place, ((whole, x, y), name, colour) in enumerate(zip(drawn, names, _COLOURS, strict=False)):
        kept = range(len(y)) if len(y) <= _MOST_POINTS else extremes_of(y, _MOST_POINTS)
        path = " ".join(f"{x_of(x[row]):.1f},{y_of(y[row]):.1f}" for row in kept)
        parts.append(f'<polyline points="{path}" fill="none" stroke="{colour}" stroke-width="2"/>')
        parts += [_dot(x_of(x[-1]), y_of(y[-1]), colour), _dot(key, _TOP + place * _ROW + 4, colour)]
        parts.append(_text(name, key + 10, _TOP + place * _ROW + 8, whole=whole))
    more = f" (the first {len(drawn)} of {len(finite):,})" * (len(finite) > len(drawn))
    return _document(title + more, key + 20 + _LETTER * max(map(len, names)), bottom + 44, parts)


def scores_svg(title: str, rows: Sequence[tuple[str, Sequence[float]]]) -> str:
    """A row for each name, with a dot for each score, and a stroke at the mean of several."""
    drawn = [(name, scores) for name, scores in rows if scores][:MOST_ROWS]
    if not drawn:
        return ""
    names = short_names([name for name, _ in drawn], _LONGEST_NAME)
    left, bottom = 24 + _LETTER * max(map(len, names)), _TOP + _ROW * len(drawn)
    x_of, ticks = _axis([score for _, scores in drawn for score in scores], left, left + _PLOT_WIDTH)
    parts = [_rule(x_of(x), _TOP, x_of(x), bottom) + _text(f"{x:.6g}", x_of(x), bottom + 16, "middle") for x in ticks]
    for place, ((whole, scores), name) in enumerate(zip(drawn, names, strict=True)):
        y, mean = _TOP + _ROW * (place + 0.5), x_of(sum(score / len(scores) for score in scores))
        parts.append(_text(name, left - 14, y + 4, "end", whole))
        parts += [_dot(x_of(score), y, _COLOURS[0]) for score in scores]
        parts += [_rule(mean, y - 7, mean, y + 7, opacity=1)] * (len(scores) > 1)
    more = f" (the best {MOST_ROWS} of {len(rows):,})" * (len(rows) > MOST_ROWS == len(drawn))
    return _document(title + more, left + _PLOT_WIDTH + 40, bottom + 26, parts)


def _axis(values: Sequence[float], start: float, end: float, finest: float = 0) -> tuple[Scale, list[float]]:
    """The place of a value, and about five round values to mark."""
    low, high = float(min(values)), float(max(values))
    span = high - low
    if not 1e-300 < span < math.inf:
        return lambda _: (start + end) / 2, [low]
    power = 10 ** math.floor(math.log10(span / 5))
    step = max(next(power * times for times in (1, 2, 5, 10) if span / (power * times) <= 6), finest)
    ticks = [step * number for number in range(math.ceil(low / step), math.floor(high / step) + 1)]
    return lambda value: start + (end - start) * ((value - low) / span), ticks


def _text(text: str, x: float, y: float, anchor: str = "start", whole: str = "") -> str:
    title = f"<title>{escape(printable(whole))}</title>" if whole and whole != text else ""
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}">{title}{escape(printable(text))}</text>'


def _rule(x1: float, y1: float, x2: float, y2: float, opacity: float = 0.15) -> str:
    return f'<path d="M{x1:.1f} {y1:.1f}L{x2:.1f} {y2:.1f}" stroke="currentColor" opacity="{opacity}"/>'


def _dot(x: float, y: float, colour: str) -> str:
    return f'<circle cx="{x:.1f}" cy="{y:.1f}" r="4" fill="{colour}" opacity="0.8"/>'


def _document(title: str, width: float, height: float, parts: Sequence[str]) -> str:
    width = max(width, _LETTER * len(title) + 20)
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" role="img" aria-label="{escape(printable(title))}" width="{width:g}" '
        f'viewBox="0 0 {width:g} {height:g}" style="max-width:100%" font-family="sans-serif" font-size="12" '
        f'fill="currentColor"><g font-weight="600">{_text(title, 0, 14)}</g>{"".join(parts)}</svg>'
    )
