"""What goes into a report. Each kind of data has a budget, and the page says what did not fit."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TypeVar

from tb_ensemble_plugin.analysis import Analysis
from tb_ensemble_plugin.analysis.highlights import highlights
from tb_ensemble_plugin.curves.batches import batches_of
from tb_ensemble_plugin.curves.experiment import Experiment
from tb_ensemble_plugin.errors import NotFound
from tb_ensemble_plugin.export.ensemble_detail import ensemble_detail
from tb_ensemble_plugin.export.json_text import json_text
from tb_ensemble_plugin.names.metrics import Goal
from tb_ensemble_plugin.names.tags import Split
from tb_ensemble_plugin.wire import members
from tb_ensemble_plugin.wire.batches import batches_json, series_with_id
from tb_ensemble_plugin.wire.curves import View, run_curves
from tb_ensemble_plugin.wire.explanation import explanation
from tb_ensemble_plugin.wire.overview import overview
from tb_ensemble_plugin.wire.phases import stated_json
from tb_ensemble_plugin.wire.standings import standings
from tb_ensemble_plugin.wire.types.curves import RunCurves
from tb_ensemble_plugin.wire.types.overview import Status
from tb_ensemble_plugin.wire.types.report import ReportData, ReportedBatches, ReportedStandings
from tb_ensemble_plugin.wire.types.standings import Standings

BYTES = {
    "curves": 3_500_000,
    "standings": 1_000_000,
    "batches": 2_500_000,
    "explanations": 300_000,
    "models": 1_500_000,
    "optimizers": 300_000,
}
_BYTES_PER_BATCH, _BYTES_PER_ROW = 26, 60
_FEWEST_BATCHES, _FEWEST_ROWS, _MOST_ROWS = 200, 100, 4000
_METRICS_BESIDE_THE_BEST, _FEWEST_METRICS, _MOST_RANKS = 6, 4, 16
_MOST_COUNTERS = 6
_VALUES_BESIDE_THE_BEST = 3000
"""For the first metric. Later ones get less, but never fewer metrics than the number above."""

_Item = TypeVar("_Item")


class _Budget:
    def __init__(self, kind: str) -> None:
        self.left = BYTES[kind]

    @property
    def is_spent(self) -> bool:
        return self.left <= 0

    def pay(self, item: _Item) -> _Item:
        self.left -= len(json_text({"": item}))
        return item


def report_data(analysis: Analysis, logdir: str) -> ReportData:
    summary = overview(analysis, logdir, Status(version=0, loading=None))
    data = ReportData(
        overview=summary,
        highlights=highlights(analysis),
        optimizers=stated_json(analysis),
        curves={},
        finest_curves={},
        standings={},
        batches={},
        explanations={},
        ensembles={},
        members={source.name: members.for_a_report(analysis, source) for source in analysis.predictions[0]},
    )
    ranked = [row.experiment for row in standings(analysis, None, None).rows]
    names = dict.fromkeys([*ranked, *(one.name for one in summary.experiments)])
    experiments = [analysis.experiments[name] for name in names]
    _add_curves(data, analysis, experiments)
    _add_standings(data, analysis)
    _add_batches(data, analysis)
    _add_models(data, analysis)
    _limit_optimizers(data, list(names))
    budget = _Budget("explanations")
    data.explanations = {e.name: budget.pay(explanation(analysis, e)) for e in experiments if not budget.is_spent}
    return data


def _limit_optimizers(data: ReportData, best_first: Sequence[str]) -> None:
    budget, places = _Budget("optimizers"), {name: place for place, name in enumerate(best_first)}
    runs = sorted(data.optimizers.runs, key=lambda one: places.get(one.run, len(places)))
    data.optimizers.runs = [budget.pay(one) for one in runs if not budget.is_spent]
    if len(data.optimizers.runs) < len(runs):
        data.overview.left_out.append(f"It has the optimizers of the best {len(data.optimizers.runs):,} runs.")


def _add_curves(data: ReportData, analysis: Analysis, experiments: Sequence[Experiment]) -> None:
    summary, budget = data.overview, _Budget("curves")
    count = sum(len(one.series) for one in experiments)
    rows = min(max(BYTES["curves"] // _BYTES_PER_ROW // max(count, 1), _FEWEST_ROWS), _MOST_ROWS)
    rising = [one.name for one in summary.metrics if one.rises]
    counters = tuple(rising[:_MOST_COUNTERS])
    if len(counters) < len(rising):
        summary.left_out.append(f"It has {len(counters)} of {len(rising):,} rising scalars as horizontal axes.")
        summary.metrics = [replace(one, rises=one.name in counters) for one in summary.metrics]
    view, drawn = View(limit=rows, roles=("main", "rank", "replaced"), counters=counters), 0
    # The first metric of a large sweep must leave room for the next few.
    share = BYTES["curves"] // min(max(len(summary.metrics), 1), _FEWEST_METRICS)
    for metric in (one.name for one in summary.metrics if not budget.is_spent):
        own, until = data.curves.setdefault(metric, {}), max(budget.left - share, 0)
        having = [one for one in experiments if metric in one.by_metric]
        for experiment in (one for one in having if budget.left > until):
            own[experiment.name] = budget.pay(run_curves(analysis, experiment, metric, _view_of(experiment, view)))
        drawn += 1
        if len(own) < len(having):
            summary.left_out.append(f"It has the curves of {metric} for the best {len(own):,} of {len(having):,} runs.")
    if any(map(_has_many_ranks, experiments)):
        summary.left_out.append(f"Of a run with more than {_MOST_RANKS} ranks, it has only their pooled curves.")
    _add_finest_curves(data, analysis, replace(view, axis="step"), budget)
    if drawn < len(summary.metrics):
        summary.left_out.append(f"It has the {drawn:,} most telling of {len(summary.metrics):,} metrics.")
        summary.metrics = summary.metrics[:drawn]
        summary.experiments = [
            replace(one, metrics=[name for name in one.metrics if name in data.curves]) for one in summary.experiments
        ]


def _view_of(experiment: Experiment, view: View) -> View:
    """Hundreds of ranks would crowd out every other metric."""
    return replace(view, roles=("main", "replaced")) if _has_many_ranks(experiment) else view


def _has_many_ranks(experiment: Experiment) -> bool:
    return any(len(one.ranks) > _MOST_RANKS for one in (experiment.training, experiment.validation) if one)


def _add_finest_curves(data: ReportData, analysis: Analysis, view: View, budget: _Budget) -> None:
    """With the room that is left. Without them, the step and time axes show the epochs."""
    for metric, own in data.curves.items():
        for experiment in (analysis.experiments[name] for name in own if not budget.is_spent):
            # A report of many runs is for comparing them, which their epochs do.
            if len(own) <= 100 or not experiment.epochs or experiment.epochs < 4:
                by_step = run_curves(analysis, experiment, metric, _view_of(experiment, view))
                if by_step.curves != own[experiment.name].curves:
                    data.finest_curves.setdefault(metric, {})[experiment.name] = budget.pay(by_step)


def _add_standings(data: ReportData, analysis: Analysis) -> None:
    metrics, budget = data.overview.metrics, _Budget("standings")
    names = [one.name for one in sorted(metrics, key=lambda one: one.goal is None)]
    room = _VALUES_BESIDE_THE_BEST // max(len(data.overview.experiments), 1)

    def add(place: int, metric: str, goal: Goal | None, split: Split | None) -> None:
        also = names[: max(room // place, _METRICS_BESIDE_THE_BEST)]
        if not budget.is_spent:
            with contextlib.suppress(NotFound):  # Only the parts of a search have it.
                board = budget.pay(_compacted(standings(analysis, metric, goal, also, split)))
                data.standings.setdefault(metric, {})[f"{board.split} {board.goal}"] = board

    # Each metric's own split and direction come before any metric's other ones.
    for place, metric in enumerate(metrics, 1):
        add(place, metric.name, None, None)
    if budget.is_spent and len(data.standings) < len(metrics):
        data.overview.left_out.append(f"It can rank by the first {len(data.standings):,} metrics.")
    usual = {name: next(iter(boards.values())) for name, boards in data.standings.items()}
    others = [(place, one, usual[one.name]) for place, one in enumerate(metrics, 1) if one.name in usual]
    for place, metric, own in others:
        add(place, metric.name, "min" if own.goal == "max" else "max", None)
        for split in (split for split in metric.splits if split != own.split):
            add(place, metric.name, None, split)


def _compacted(board: Standings) -> ReportedStandings:
    lacking = [row for row in board.rows if row.basis is None]
    rows = [row for row in board.rows if row.basis is not None] + lacking[:1]
    return ReportedStandings(**replace(board, rows=rows), lacking=[row.experiment for row in lacking[1:]])


def _add_batches(data: ReportData, analysis: Analysis) -> None:
    runs = [run for kind in (data.curves, data.finest_curves) for own in kind.values() for run in own.values()]
    ids = list(dict.fromkeys(curve.batches for run in runs for curve in run.curves if curve.batches))
    limit, budget = max(BYTES["batches"] // _BYTES_PER_BATCH // max(len(ids), 1), _FEWEST_BATCHES), _Budget("batches")
    held = {key: budget.pay(_batches(analysis, key, limit)) for key in ids if not budget.is_spent}
    for batches in held.values():
        batches.companions = [one for one in batches.companions if one.id in held]
    data.batches = held
    if len(held) < len(ids):
        data.overview.left_out.append(f"It has the batches of {len(held):,} of its {len(ids):,} curves that have any.")
        for kind in (data.curves, data.finest_curves):
            kind |= {metric: _without_missing(own.values(), held) for metric, own in kind.items()}


def _without_missing(runs: Iterable[RunCurves], held: dict[str, ReportedBatches]) -> dict[str, RunCurves]:
    return {
        run.experiment: replace(
            run, curves=[one if one.batches in held else replace(one, batches=None) for one in run.curves]
        )
        for run in runs
    }


def _batches(analysis: Analysis, series_id: str, limit: int) -> ReportedBatches:
    series = series_with_id(analysis, series_id)[2]
    points = batches_of(series)
    shown = points.thinned(limit)
    steps = None if (shown.training_steps == shown.steps).all() else shown.training_steps.tolist()
    return ReportedBatches(
        **batches_json(analysis, series_id, shown, len(points.x), by_step=False), training_step=steps
    )


def _add_models(data: ReportData, analysis: Analysis) -> None:
    briefs, budget = data.overview.ensembles, _Budget("models")
    for run in (brief.run for brief in briefs if not budget.is_spent):
        ensemble = analysis.ensemble(run)
        data.ensembles[run] = {"final": budget.pay(ensemble_detail(ensemble))}
        for name in (name for name in ensemble.other_files if not budget.is_spent):
            with contextlib.suppress(NotFound):
                data.ensembles[name] = {"final": budget.pay(ensemble_detail(analysis.ensemble(name)))}
        for step in ensemble.iterations:
            with contextlib.suppress(NotFound):
                data.ensembles[run][str(step.iteration)] = budget.pay(
                    ensemble_detail(analysis.ensemble(run, step.iteration))
                )
    if (held := sum(brief.run in data.ensembles for brief in briefs)) < len(briefs):
        data.overview.left_out.append(f"It has the layers of {held:,} of {len(briefs):,} models.")
