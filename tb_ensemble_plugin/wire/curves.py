"""One metric's curves in the experiments that are on screen, thinned to what a screen can show."""

from __future__ import annotations

import itertools
import math
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np

from tb_ensemble_plugin.analysis import Analysis
from tb_ensemble_plugin.analysis.smoothing import smoothed
from tb_ensemble_plugin.compare.standings import finite
from tb_ensemble_plugin.curves.axes import Moment, epochs_done
from tb_ensemble_plugin.curves.batches import extremes_of
from tb_ensemble_plugin.curves.counters import Counter, counter_of
from tb_ensemble_plugin.curves.curves import Curve
from tb_ensemble_plugin.curves.experiment import Experiment, curves_of, series_by_metric
from tb_ensemble_plugin.curves.findings.best import first_nonfinite, judged_curve, judged_overfit_row
from tb_ensemble_plugin.curves.series import Series
from tb_ensemble_plugin.names.metrics import Goal
from tb_ensemble_plugin.names.tags import Split
from tb_ensemble_plugin.reading.reading import Unknown
from tb_ensemble_plugin.reading.trace import Floats, Ints
from tb_ensemble_plugin.wire.batches import batches_id
from tb_ensemble_plugin.wire.columns import FLOAT32_DIGITS, column, short_column
from tb_ensemble_plugin.wire.types import curves as wire

Role = Literal["main", "rank", "replaced"]

# From the clock, so that a page left open takes nothing of a restarted server for what it has.
_stamps = itertools.count(int(time.time() * 1000) * 1000)


@dataclass(frozen=True)
class View:
    """What the chart shows."""

    axis: wire.Axis = "epoch"
    limit: int = 1500
    low: float = -math.inf
    high: float = math.inf
    smoothing: float = 0
    roles: tuple[Role, ...] = ("main",)
    counters: tuple[str, ...] = ()
    """Rising scalars to give at each row. `low` and `high` are then in the first of them."""


def curves(analysis: Analysis, metric: str, runs: Sequence[str], view: View, had: Collection[int] = ()) -> wire.Curves:
    """`had` are the stamps of what the page has already."""
    having = (one for name in runs if (one := analysis.experiments.get(name)) and metric in one.by_metric)
    drawn = (run_curves(analysis, experiment, metric, view) for experiment in having)
    return wire.Curves(runs=[one for one in drawn if one.stamp not in had])


def run_curves(analysis: Analysis, experiment: Experiment, metric: str, view: View) -> wire.RunCurves:
    width = analysis.window_width(experiment, metric)
    draw = partial(_draw, analysis, experiment, metric, view, width)
    is_whole = (view.low, view.high, view.smoothing) == (-math.inf, math.inf, 0)
    return analysis.cache.get(("drawn", experiment, metric, view, width), draw) if is_whole else draw()


def cached_counter(analysis: Analysis, experiment: Experiment, metric: str) -> Counter | None:
    return analysis.cache.get(("counter", experiment, metric), partial(counter_of, experiment, metric))


def moment_json(moment: Moment, experiment: Experiment) -> wire.Moment:
    seconds = finite(round(moment.wall_time - experiment.span[0], 3)) if experiment.span else None
    return wire.Moment(
        x=None if moment.position is None else round(moment.position, 7), step=moment.step, seconds=seconds
    )


def _draw(analysis: Analysis, experiment: Experiment, metric: str, view: View, width: int) -> wire.RunCurves:
    finest = view.axis != "epoch"
    main = analysis.curves(experiment, metric, finest)
    drawn = [
        _curve(analysis, experiment, "main", None, curve, view, width)
        for curve in main.values()
        if curve.basis != "final"
    ]
    for role, label, series in _other_accounts(experiment, view.roles):
        own = curves_of(series_by_metric(series).get(metric, ()), lambda: width, finest)
        drawn += [
            _curve(analysis, experiment, role, label, curve, view, width)
            for curve in own.values()
            if curve.basis != "final"
        ]
    # Findings are of the curves that are ranked, whichever are drawn.
    ranked = analysis.curves(experiment, metric)
    broken = first_nonfinite(ranked)
    return wire.RunCurves(
        experiment=experiment.name,
        stamp=next(_stamps),
        curves=drawn,
        finals=[
            wire.Final(tag=tag, split=curve.split, value=finite(curve.table.mean[0]))
            for tag, curve in experiment.final_results.items()
            if curve.series[0].metric == metric
        ],
        findings={goal: _findings(analysis.ranking_curves(experiment, metric), goal) for goal in ("min", "max")},
        first_nonfinite=(
            None
            if broken is None
            else wire.Finding(
                split=broken.split, basis=ranked[broken.split].basis, epoch=broken.epoch, step=broken.step, value=None
            )
        ),
    )


def _other_accounts(experiment: Experiment, roles: Sequence[Role]) -> Iterator[tuple[Role, str, tuple[Series, ...]]]:
    if "rank" in roles:
        yield from (("rank", label, series) for label, series in experiment.ranks.items())
    if "replaced" in roles:
        yield from (("replaced", label, series) for label, series in experiment.replaced.items())


def _findings(curves: Mapping[Split, Curve], goal: Goal) -> wire.Findings:
    judged = judged_curve(curves)
    if judged.basis == "final":
        return wire.Findings(best=None, overfit_from=None)
    overfit = judged_overfit_row(curves, goal)
    return wire.Findings(best=_finding(judged, judged.best_row(goal)), overfit_from=_finding(judged, overfit))


def _finding(curve: Curve, row: int | None) -> wire.Finding | None:
    if row is None:
        return None
    return wire.Finding(
        split=curve.split,
        basis=curve.basis,
        epoch=None if curve.epochs is None else int(curve.epochs[row]),
        step=float(curve.steps[row]),
        value=float(curve.table.mean[row]),
    )


def _curve(
    analysis: Analysis, experiment: Experiment, role: Role, label: str | None, curve: Curve, view: View, width: int
) -> wire.Curve:
    lead, done = curve.series[0], epochs_done(curve)
    # An epoch is drawn at its number, which stands for its middle.
    x = None if done is None else done - 0.5
    with np.errstate(all="ignore"):
        seconds = np.round(curve.table.end_time - experiment.span[0], 3) if experiment.span else None
    places = {"epoch": curve.epochs if x is None else x, "step": curve.steps, "time": seconds}[view.axis]
    counters = {name: found for name in view.counters if (found := cached_counter(analysis, experiment, name))}
    if view.counters and view.counters[0] in counters:
        places = counters[view.counters[0]].at(curve.steps)
    rows, total = _rows_in_view(curve, curve.steps if places is None else places, view)
    table, has_bands = curve.table.take(rows), curve.table.count.max() > 1
    batches = curve.batches
    spikes = analysis.spikes(batches) if batches and role != "replaced" else []
    is_thinned = len(table) < len(curve.table)
    reading = lead.lead.reading
    return wire.Curve(
        experiment=experiment.name,
        split=curve.split,
        role=role,
        label=label,
        tags=[one.tag for one in curve.series],
        basis=curve.basis,
        width=width,
        boundaries=lead.boundaries,
        evidence=lead.evidence,
        may_have_epochs=reading.unknown is not Unknown.HAS_NO_EPOCHS,
        first_epoch=reading.counts_from or 0,
        caveat=lead.caveat.says if lead.caveat and len(curve.series) == 1 else None,
        total=total,
        step=curve.steps[rows].tolist(),
        value=short_column(table.mean, 9),
        epoch=None if curve.epochs is None else curve.epochs[rows].tolist(),
        x=None if x is None else short_column(x[rows], 9),
        seconds=None if seconds is None else column(seconds[rows]),
        counters={name: short_column(one.known_at(curve.steps[rows]), 12) for name, one in counters.items()},
        smoothed=short_column(smoothed(curve.table.mean, view.smoothing)[rows], 9)
        if is_thinned and view.smoothing
        else None,
        batch_mean=None if curve.batch_mean is None else short_column(curve.batch_mean[rows], FLOAT32_DIGITS),
        min=short_column(table.min, FLOAT32_DIGITS) if has_bands else None,
        max=short_column(table.max, FLOAT32_DIGITS) if has_bands else None,
        count=table.count.tolist() if has_bands else None,
        nonfinite=table.nonfinite.tolist() if table.nonfinite.any() else None,
        partial=np.flatnonzero(table.partial).tolist(),
        spikes=[wire.Spike(**moment_json(one.at, experiment), logged_step=one.step, value=one.value) for one in spikes],
        batches=batches_id(experiment, label, batches) if batches else None,
    )


def _rows_in_view(curve: Curve, places: Floats | Ints, view: View) -> tuple[Ints, int]:
    """With one more on each side, so that the line runs to the chart's edges. Also returns their full number."""
    first, end = 0, len(places)
    if len(places) > view.limit:
        first, end = (
            max(int(places.searchsorted(view.low)) - 1, 0),
            min(int(places.searchsorted(view.high, "right")) + 1, end),
        )
    if end - first <= view.limit:
        return np.arange(first, end), end - first
    bests = [row for goal in ("min", "max") if (row := curve.best_row(goal)) is not None and first <= row < end]
    return np.union1d(extremes_of(curve.table.mean[first:end], view.limit - 2) + first, np.array(bests, np.int64)), int(
        end - first
    )
