"""The points behind a curve's rows."""

from __future__ import annotations

import json
import math
from collections.abc import Sequence
from functools import partial
from itertools import islice

import numpy as np

from tb_ensemble_plugin.analysis import Analysis
from tb_ensemble_plugin.curves.batches import Batches, batches_of
from tb_ensemble_plugin.curves.experiment import Experiment
from tb_ensemble_plugin.curves.series import Series
from tb_ensemble_plugin.errors import NotFound
from tb_ensemble_plugin.names.metrics import metric_rank
from tb_ensemble_plugin.names.tags import Split
from tb_ensemble_plugin.wire.columns import FLOAT32_DIGITS, column, short_column
from tb_ensemble_plugin.wire.types import curves as wire

MOST_COMPANIONS = 12


def batches_id(experiment: Experiment, label: str | None, series: Series) -> str:
    return json.dumps([experiment.name, label, series.metric, series.split, series.tag], separators=(",", ":"))


def series_with_id(analysis: Analysis, series_id: str) -> tuple[Experiment, str | None, Series]:
    """Raises NotFound if there is no such series."""
    try:
        name, label, metric, split, tag = json.loads(series_id)
        experiment = analysis.experiments[name]
        among = experiment.by_metric[metric] if label is None else _account(experiment, label)
        return experiment, label, next(one for one in among if (one.metric, one.split, one.tag) == (metric, split, tag))
    except (ValueError, TypeError, KeyError, StopIteration, RecursionError):
        raise NotFound("there is no series of batches with this id") from None


def batches(
    analysis: Analysis,
    series_id: str,
    by_step: bool = False,
    low: float = -math.inf,
    high: float = math.inf,
    limit: int = 2000,
) -> wire.Batches:
    points = batches_of(series_with_id(analysis, series_id)[2], by_step).between(low, high)
    return batches_json(analysis, series_id, points.thinned(limit), len(points.x), by_step)


def batches_json(analysis: Analysis, series_id: str, points: Batches, total: int, by_step: bool) -> wire.Batches:
    experiment, label, series = series_with_id(analysis, series_id)
    key = ("companions", experiment, label, series.split, series.has_epochs)
    others = analysis.cache.get(key, partial(_companions, _account(experiment, label), series.split, series.has_epochs))
    return wire.Batches(
        id=series_id,
        experiment=experiment.name,
        metric=series.metric,
        split=series.split,
        tag=series.tag,
        holds=points.holds,
        axis="epoch" if series.has_epochs and not by_step else "step",
        total=total,
        x=column(np.round(points.x, 7)),
        step=column(points.steps),
        value=short_column(points.values, FLOAT32_DIGITS),
        companions=[
            wire.Companion(id=batches_id(experiment, label, one), metric=one.metric)
            for one in others
            if one is not series
        ],
    )


def _account(experiment: Experiment, label: str | None) -> Sequence[Series]:
    return experiment.series if label is None else experiment.ranks.get(label) or experiment.replaced[label]


def _companions(series: Sequence[Series], split: Split, has_epochs: bool) -> list[Series]:
    """What explains a spike comes first."""
    ordered = sorted(
        series,
        key=lambda one: (not any(word in one.metric for word in ("grad", "learning_rate")), metric_rank(one.metric)),
    )
    alike = (one for one in ordered if one.split == split and one.has_epochs == has_epochs and one.kind != "per_epoch")
    return list(islice(alike, MOST_COMPANIONS))
