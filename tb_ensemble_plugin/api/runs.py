"""Which runs `--run` and `run=` choose."""

from __future__ import annotations

from collections.abc import Iterable

from tb_ensemble_plugin.analysis import Analysis
from tb_ensemble_plugin.curves.experiment import Experiment
from tb_ensemble_plugin.curves.series import Series
from tb_ensemble_plugin.export.names import plain_names
from tb_ensemble_plugin.logs.model import Problem
from tb_ensemble_plugin.settings import Globs, matches

_NAMES_LISTED = 8


class RunChoice:
    """The runs that match any of some globs, or all of them if there is None."""

    def __init__(self, analysis: Analysis, run: Globs) -> None:
        self._analysis = analysis
        self._globs = None if run is None else [run] if isinstance(run, str) else list(run)
        if self._globs:  # A name may be copied from a table, which shows it short.
            folders = analysis.snapshot.folders
            whole = {text: name for name, text in shown_names(analysis).items()}
            copied = [whole[glob] for glob in self._globs if glob in whole]
            self._globs = [*(glob for glob in self._globs if glob in folders or glob not in whole), *copied]

    def has_name(self, *names: str) -> bool:
        return self._globs is None or any(matches(glob, *names) for glob in self._globs)

    def is_named(self, name: str) -> bool:
        """Whether it was asked for as it is spelled, and not by a pattern."""
        return name in (self._globs or ())

    def has_run(self, *runs: str) -> bool:
        """A run also goes by the name of its experiment."""
        return self._globs is None or self.has_name(*runs, *map(self._analysis.experiment_name, runs))

    def has_experiment(self, experiment: Experiment) -> bool:
        return self._globs is None or self.has_name(*_names_of(experiment))

    def has_series(self, series: Series, experiment: Experiment) -> bool:
        """A folder's name picks its own series, and not those of other folders or the pool of all ranks."""
        if self._globs is None:
            return True
        runs = series.runs if experiment.joined else (series.run,)
        own = {name for run in runs for name in (run, run.partition("#")[0])}
        others = {folder.name for folder in experiment.folders} - own - {experiment.name.partition("#")[0]}
        return self.has_name(*own, *(name for name in _names_of(experiment) if name not in others))

    def unmatched(self, also: Iterable[str] = ()) -> list[Problem]:
        """A problem for each glob that matches no run, and none of the names in `also`."""
        if not self._globs:
            return []
        experiments = self._analysis.experiments
        known = [*also, *self._analysis.snapshot.folders]
        known += (name for one in experiments.values() for name in _names_of(one))
        names = run_names(self._analysis) or list(dict.fromkeys(known))
        listed = ", ".join(names[:_NAMES_LISTED]) or "none"
        more = f" and {len(names) - _NAMES_LISTED:,} more" * (len(names) > _NAMES_LISTED)
        missed = (glob for glob in self._globs if not matches(glob, *known))
        return [Problem(glob, f"matches no run; there are: {listed}{more}") for glob in missed]


def shown_names(analysis: Analysis) -> dict[str, str]:
    """By its whole name, what a table calls a run, where that differs."""
    names = list(analysis.experiments)
    return {name: text for name, text in zip(names, plain_names(names, analysis.title), strict=True) if text != name}


def run_names(analysis: Analysis) -> list[str]:
    return sorted(name for name, one in analysis.experiments.items() if one.parent is None and one.by_metric)


def _names_of(experiment: Experiment) -> list[str]:
    return [experiment.name, *experiment.joined, *(folder.name for folder in experiment.folders)]
