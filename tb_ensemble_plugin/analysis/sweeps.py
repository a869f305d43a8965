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

Rows = Sequence[tuple[Experiment, Standing]]


class Sweep(NamedTuple):
    experiments: list[str]
    """Those that have a score."""
    effects: Effects


def varying_hparams(analysis: Analysis, rows: Rows) -> list[str]:
    experiments = sorted((one for one, _ in rows), key=lambda one: one.name)
    key = ("varying", *experiments, *analysis.set_aside)
    return analysis.cache.get(key, lambda: varying([one.hparams for one in experiments], analysis.set_aside))


def sweeps_in(analysis: Analysis, rows: Rows) -> list[Sweep]:
    """The largest first. Runs whose settings are all the same are no sweep."""
    rows = sorted((row for row in rows if row[1].curve and row[0].hparams), key=lambda row: row[0].name)
    key = ("sweeps", *((analysis.candidate(one), standing.best, analysis.groups[one.name]) for one, standing in rows))
    return analysis.cache.get(key, partial(_sweeps, analysis, rows))


def _sweeps(analysis: Analysis, rows: Rows) -> list[Sweep]:
    sweeps = []
    for places in sweeps_among([one.hparams for one, _ in rows]):
        own = [rows[place] for place in places]
        trials = {
            one.name: Trial(analysis.candidate(one).settings, standing.best, analysis.groups[one.name])
            for one, standing in own
            if standing.best is not None
        }
        found = effects_of(list(trials.values()))
        if failed := sum(standing.failed for _, standing in own):
            note = f"{failed:,} of {len(own):,} runs had no finite score, and are left out."
            found = replace(found, notes=(*found.notes, note))
        if found.effects:
            sweeps.append(Sweep(list(trials), found))
    return sweeps
