"""The sweeps in a leaderboard, each with the effects of its settings."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from tb_ensemble_plugin.analysis.analysis import Analysis
from tb_ensemble_plugin.compare.effects import Effects, Trial, effects_of
from tb_ensemble_plugin.compare.hparams import sweeps_among, varying
from tb_ensemble_plugin.compare.standings import Standing
from tb_ensemble_plugin.curves.experiment import Experiment

_POINTS_COMPARED = 64

Rows = Sequence[tuple[Experiment, Standing]]


class Sweep(NamedTuple):
    experiments: list[str]
    """Those that have a score."""
    effects: Effects


def varying_hparams(analysis: Analysis, rows: Rows) -> list[str]:
    experiments = sorted((one for one, _ in rows), key=lambda one: one.name)
    key = ("varying", *experiments, *analysis.set_aside)
    return analysis.cache.get(key, lambda: varying([one.hparams for one in experiments], analysis.set_aside))


def varying_set_aside(analysis: Analysis, rows: Rows) -> dict[str, str]:
    aside = analysis.set_aside
    differing = (
        varying([{name: one.hparams[name] for name in aside if name in one.hparams} for one, _ in rows])
        if aside
        else []
    )
    return {name: aside[name] for name in differing}


def reruns_in(rows: Rows) -> dict[str, str]:
    """For each run that is equal in every point to an earlier one, the first such."""
    firsts: dict[object, str] = {}
    found = {}
    for one, standing in rows:
        means = standing.curve.table.mean if standing.curve else None
        # A few scores, or coarse ones such as an accuracy on 100 examples, may be equal by chance.
        is_telling = means is not None and len(means) > 2 and bool((means[1:] != means[:-1]).any())
        values = one.training.lead.trace.values[:_POINTS_COMPARED].tobytes() if one.training else None
        first = firsts.setdefault((means.tobytes(), values) if means is not None and is_telling else one.name, one.name)
        if first != one.name:
            found[one.name] = first
    return found


def without_reruns(rows: Rows) -> Rows:
    """Runs that are equal in every point are one result, whatever their names say of seeds."""
    reruns = reruns_in(rows)
    return [row for row in rows if row[0].name not in reruns]


def note_on_reruns(rows: Rows) -> str | None:
    if len({standing.best for _, standing in rows}) == len(rows):
        return None
    names = list(reruns_in(rows))
    if not names:
        return None
    who = names[0] + (f" and {len(names) - 1:,} more are" if names[1:] else " is")
    return f"{who} equal to another run in every point, and so no further evidence in a test of noise."


def sweeps_in(analysis: Analysis, rows: Rows) -> list[Sweep]:
    """The largest first. Runs whose settings are all the same are no sweep."""
    rows = sorted((row for row in rows if row[1].curve and row[0].hparams), key=lambda row: row[0].name)
    key = ("sweeps", *((analysis.candidate(one), standing.best, analysis.groups[one.name]) for one, standing in rows))
    return analysis.cache.get(key, partial(_sweeps, analysis, rows))


def _parted_by_group(analysis: Analysis, rows: Rows) -> list[Rows]:
    groups: dict[str, list[tuple[Experiment, Standing]]] = {}
    for row in rows:
        groups.setdefault(analysis.groups[row[0].name], []).append(row)
    return list(groups.values())


def _sweeps(analysis: Analysis, rows: Rows) -> list[Sweep]:
    sweeps = []
    for places in sweeps_among([one.hparams for one, _ in rows]):
        own = [rows[place] for place in places]
        diverged = {one.name for one, _ in own if analysis.status(one)[0] == "diverged"}
        alike = _parted_by_group(analysis, own)
        trials = {
            one.name: Trial(analysis.candidate(one).settings, standing.best, analysis.groups[one.name])
            for one, standing in (row for rows in alike for row in without_reruns(rows))
            if standing.best is not None and one.name not in diverged
        }
        found = effects_of(list(trials.values()))
        if failed := sum(standing.failed or one.name in diverged for one, standing in own):
            note = f"{failed:,} of {len(own):,} runs diverged or had no finite score, and are left out."
            found = replace(found, notes=(*found.notes, note))
        if found.effects:
            sweeps.append(Sweep(sorted(trials), found))
    return sweeps
