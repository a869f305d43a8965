"""The JSON of `tb-ensemble epochs` for a whole sweep, of which each process works out and writes some runs."""

from __future__ import annotations

from collections.abc import Sequence

from tb_ensemble_plugin.analysis import Analysis
from tb_ensemble_plugin.api.results import SeriesResult
from tb_ensemble_plugin.curves.pipeline import Outline, built
from tb_ensemble_plugin.export.json_text import json_text
from tb_ensemble_plugin.logs import workers
from tb_ensemble_plugin.logs.model import Problem
from tb_ensemble_plugin.runs.plans import Plan
from tb_ensemble_plugin.settings import matches

_PLANS_AT_ONCE = 16


def is_worth_sharing(analysis: Analysis) -> bool:
    return workers.can_fork() and len(analysis.plans) >= workers.FEWEST_RUNS


def series_as_json(analysis: Analysis, tag: str | None) -> tuple[list[str], list[Problem]]:
    """For each experiment that has such series, their objects with commas between. Only text has to be passed on."""

    def write(plans: Sequence[Plan]) -> dict[str, tuple[Outline, str]]:
        written = {}
        for experiment in (one for plan in plans for one in built(plan)):
            chosen = [SeriesResult(one).to_dict() for one in experiment.listed if tag is None or matches(tag, one.tag)]
            written[experiment.name] = Outline.of(experiment, analysis.settings), json_text(chosen)[1:-1]
        return written

    plans = analysis.plans
    shares = [plans[first : first + _PLANS_AT_ONCE] for first in range(0, len(plans), _PLANS_AT_ONCE)]
    by_name = {name: own for written in workers.in_processes(write, shares) for name, own in written.items()}
    in_order = [by_name[name] for name in sorted(by_name)]
    problems = dict.fromkeys([*analysis.file_problems, *analysis.problems_with([outline for outline, _ in in_order])])
    return [text for _, text in in_order if text], list(problems)
