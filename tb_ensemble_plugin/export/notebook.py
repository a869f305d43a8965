"""Results as HTML, for notebooks."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from html import escape
from itertools import islice
from typing import Any

from tb_ensemble_plugin.curves.experiment import curves_of
from tb_ensemble_plugin.curves.series import Series
from tb_ensemble_plugin.export import leaderboard, sweeps
from tb_ensemble_plugin.export.pictures import Line, curves_svg, scores_svg
from tb_ensemble_plugin.export.rows import number
from tb_ensemble_plugin.export.text import printable
from tb_ensemble_plugin.wire.types.comparison import Comparison

MOST_ROWS = 40
_MOST_CHARTS = 6
_WINDOWS = 100


def _text(value: Any) -> str:
    return escape(printable(number(value)))


def paragraphs(sentences: Iterable[str]) -> str:
    return "".join(f"<p>{_text(sentence)}</p>" for sentence in islice(sentences, MOST_ROWS))


def framed(html: str) -> str:
    """The classes keep a name with dollar signs from being set as a formula."""
    return f'<div class="tex2jax_ignore mathjax_ignore" style="overflow-x:auto">{html}</div>'


def table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    shown = list(islice(rows, MOST_ROWS + 1))
    head = "".join(f"<th>{_text(name)}</th>" for name in header)
    body = "".join(f"<tr>{''.join(f'<td>{_text(cell)}</td>' for cell in row)}</tr>" for row in shown[:MOST_ROWS])
    more = [f"These are the first {MOST_ROWS} rows; to_pandas() has them all."] * (len(shown) > MOST_ROWS)
    return f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>{paragraphs(more)}"


def records_table(columns: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> str:
    """Without the columns that would be empty."""
    shown = list(islice(rows, MOST_ROWS + 1))
    filled = [name for name in columns if any(row.get(name) is not None for row in shown)] or columns
    return table(filled, ([row.get(name) for name in filled] for row in shown))


def comparison_html(board: Comparison, folded: bool) -> str:
    scores: dict[str, list[float]] = {row.group: [] for row in board.folded}
    own = {row.experiment: row.best for row in board.rows}
    for group in board.groups:
        scores[group.name] = [best for name in group.experiments if (best := own.pop(name)) is not None]
    scores |= {name: [best] for name, best in own.items() if best is not None}
    parts = [
        paragraphs([" ".join(board.conclusion).replace("`", "")] * bool(board.conclusion)),
        scores_svg(leaderboard.heading_of(board), [row for row in scores.items() if row[1]]),
    ]
    tables = [] if folded else [leaderboard.row_columns(board)]
    tables += [leaderboard.folded_columns(board)] * bool(folded or board.groups)
    parts += [table(list(columns), zip(*columns.values(), strict=True)) for columns in tables]
    parts.append(paragraphs([*sweeps.noise_sentences(board), *board.notes]))
    for sweep in board.sweeps:
        header, rows = sweeps.sweep_table(sweep)
        parts += [f"<p><b>{sweeps.sweep_title(sweep)}</b></p>", table(header, rows) * bool(rows)]
        parts.append(paragraphs(sweep.notes))
    return "".join(parts)


def series_pictures(series: Sequence[Series]) -> str:
    """A chart for each metric: by epoch where each curve has one row in each of several, and otherwise by step."""
    by_metric: dict[str, list[Series]] = {}
    for one in series:
        if one.name.is_measure and not one.name.is_bookkeeping and one.final_by is None:
            by_metric.setdefault(one.metric, []).append(one)
    charts = [_chart(metric, own) for metric, own in islice(by_metric.items(), _MOST_CHARTS)]
    more = [f"These are {_MOST_CHARTS} of {len(by_metric):,} metrics; epochs(tag) draws the others."]
    return "".join(f"<div>{chart}</div>" for chart in charts) + paragraphs(more * (len(by_metric) > _MOST_CHARTS))


def _chart(metric: str, series: Sequence[Series]) -> str:
    width = max(int(max(one.span for one in series)) // _WINDOWS, 1)
    by_run: dict[str, tuple[Series, ...]] = {}
    for one in series:
        by_run[one.run] = (*by_run.get(one.run, ()), one)
    curves = [curve for own in by_run.values() for curve in curves_of(own, lambda: width).values()]
    by_epoch = all(c.epochs is not None and len(c.epochs) > 1 and (c.epochs[1:] > c.epochs[:-1]).all() for c in curves)
    lines = [
        Line(
            _label(curve.series[0].run, curve.split),
            curve.epochs.astype(float) if by_epoch and curve.epochs is not None else curve.steps,
            curve.table.mean,
        )
        for curve in curves
    ]
    return curves_svg(metric, "epoch" if by_epoch else "step", lines)


def _label(run: str, split: str) -> str:
    return split if run == "." else run if run.endswith(split) else f"{run}, {split}"
