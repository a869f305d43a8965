"""One metric's curves in every experiment, and the batches behind them."""

from __future__ import annotations

import json
import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from functools import partial

import numpy as np

from tb_ensemble_plugin.analysis import Analysis
from tb_ensemble_plugin.curves.aggregate.axes import steps_at
from tb_ensemble_plugin.curves.aggregate.batches import batches_of
from tb_ensemble_plugin.curves.aggregate.curves import Curve, curves_of
from tb_ensemble_plugin.curves.findings.best import findings_of
from tb_ensemble_plugin.curves.findings.spikes import spikes_of
from tb_ensemble_plugin.curves.model import Experiment, Series
from tb_ensemble_plugin.curves.names import metric_rank
from tb_ensemble_plugin.curves.timeline import Floats
from tb_ensemble_plugin.errors import NotFound
from tb_ensemble_plugin.wire.columns import Json, column, short_column

_POINTS_BY_STEP = 600
_FLOAT32_DIGITS = 7


def curves(analysis: Analysis, metric: str) -> Json:
    drawn = {
        name: analysis.cache.get(("drawn", experiment, metric), partial(_draw, experiment, metric))
        for name, experiment in analysis.experiments.items()
        if metric in experiment.by_metric
    }
    return {
        "metric": metric,
        "curves": [curve for own, _ in drawn.values() for curve in own],
        "findings": {name: findings for name, (_, findings) in drawn.items()},
    }


def batches(
    analysis: Analysis, series_id: str, low: float = -math.inf, high: float = math.inf, limit: int = 2000
) -> Json:
    """Raises NotFound if there is no such series."""
    try:
        name, label, metric, split = json.loads(series_id)
        experiment = analysis.experiments[name]
        siblings = next(series for _, own_label, series in _accounts(experiment) if own_label == label)
        series = next(one for one in siblings if (one.metric, one.split) == (metric, split) and one.kind != "per_epoch")
    except (ValueError, TypeError, KeyError, StopIteration, RecursionError):
        raise NotFound("there is no series of batches with this id") from None
    points = batches_of(series).between(low, high)
    shown = points.thinned(limit)
    companions = [
        one
        for one in siblings
        if one is not series
        and one.kind != "per_epoch"
        and one.split == series.split
        and bool(one.labelled) == bool(series.labelled)
    ]
    # What explains a spike comes first.
    companions.sort(
        key=lambda one: (not any(word in one.metric for word in ("grad", "learning_rate")), metric_rank(one.metric))
    )
    return {
        "id": series_id,
        "experiment": name,
        "metric": metric,
        "split": split,
        "tag": series.tag,
        "values": points.holds,
        "axis": "epoch" if series.labelled else "step",
        "total": len(points.x),
        "x": _positions(shown.x),
        "step": column(shown.steps),
        "value": short_column(shown.values, _FLOAT32_DIGITS),
        "companions": [
            {"id": _id(experiment, label, one), "metric": one.metric, "split": one.split} for one in companions
        ],
    }


def _positions(x: Floats) -> list[float]:
    return column(np.round(x, 7))


def _accounts(experiment: Experiment) -> Iterator[tuple[str, str | None, Sequence[Series]]]:
    """The role, the label and the series of the experiment itself, of each rank, and of each replaced attempt."""
    yield "main", None, experiment.series
    yield from (("rank", label, series) for label, series in experiment.ranks.items())
    yield from (("replaced", label, series) for label, series in experiment.replaced.items())


def _id(experiment: Experiment, label: str | None, series: Series) -> str:
    return json.dumps([experiment.name, label, series.metric, series.split], separators=(",", ":"))


def _draw(experiment: Experiment, metric: str) -> tuple[list[Json], Json]:
    main = curves_of(experiment.by_metric[metric])
    drawn = [
        _curve(experiment, role, label, curve)
        for role, label, series in _accounts(experiment)
        for curve in (main if role == "main" else curves_of([one for one in series if one.metric == metric])).values()
    ]
    return drawn, {"min": asdict(findings_of(main, "min")), "max": asdict(findings_of(main, "max"))}


def _curve(experiment: Experiment, role: str, label: str | None, curve: Curve) -> Json:
    table, lead = curve.table, curve.sources[0]

    def seconds(wall_times: Floats) -> list[float | None]:
        with np.errstate(all="ignore"):
            return column(np.round(wall_times - (experiment.span[0] if experiment.span else np.nan), 3))

    by_step = None
    if not len(table):
        points = batches_of(lead).thinned(_POINTS_BY_STEP)
        by_step = {
            "step": column(points.steps),
            "value": short_column(points.values, _FLOAT32_DIGITS),
            "seconds": seconds(points.wall_times),
        }
    spikes = [] if curve.batches is None or role == "replaced" else spikes_of(curve.batches)
    return {
        "experiment": experiment.name,
        "split": curve.split,
        "role": role,
        "label": label,
        "tags": [one.tag for one in curve.sources],
        "kind": lead.kind,
        "boundaries": lead.boundaries,
        "evidence": lead.evidence,
        **{name: column(getattr(table, name)) for name in ("epoch", "count", "nonfinite", "partial")},
        "value": column(table.mean),
        "batch_mean": column(curve.batch_mean),
        "min": short_column(table.min, _FLOAT32_DIGITS),
        "max": short_column(table.max, _FLOAT32_DIGITS),
        "step": column(steps_at(experiment, table)),
        "seconds": seconds(table.end_time),
        "spikes": [{**asdict(spike), "x": _positions(np.array([spike.x]))[0]} for spike in spikes],
        "batches": curve.batches and _id(experiment, label, curve.batches),
        "by_step": by_step,
    }
