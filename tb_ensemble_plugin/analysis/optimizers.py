"""The optimizers that are stated for runs that logged no phase."""

from __future__ import annotations

import posixpath
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING

from tb_ensemble_plugin.analysis.analysis import Analysis
from tb_ensemble_plugin.curves.experiment import Experiment
from tb_ensemble_plugin.optimizers import stated
from tb_ensemble_plugin.optimizers.model import Phase, RunPhases
from tb_ensemble_plugin.patterns import regex

if TYPE_CHECKING:
    from tb_ensemble_plugin.architecture.checkpoints.runs import Checkpoint

_SAVED_APART = regex(r"optim(izer)?\.(pth?|bin)")
_CHECKPOINTS_TRIED = 3


def stated_optimizers(analysis: Analysis, is_wanted: Callable[[str], bool] = bool) -> list[RunPhases]:
    logged = {analysis.experiment_name(one.run) for one in analysis.phases[0]}
    names = (name for name in sorted({*analysis.experiments, *analysis.model_of_experiment}) if name not in logged)
    found = (RunPhases(name, tuple(_stated_for(analysis, name))) for name in names if is_wanted(name))
    return [one for one in found if one.phases]


def states_an_optimizer(analysis: Analysis) -> bool:
    """From what the overview reads anyway: a run's status has already looked inside its latest checkpoint."""
    experiments = analysis.experiments.values()
    if any(stated.is_named_in(one.hparams) for one in experiments) or any(one.compiled for one in analysis.ensembles):
        return True
    if not analysis.ensembles:
        return False
    from tb_ensemble_plugin.analysis.saved import latest_of, optimizers_in

    saves = (
        (one, saved) for one in experiments if (one.series or one.finals) and (saved := analysis.checkpoints_of(one))
    )
    return any(optimizers_in(latest_of(saved).files[0], one.producer, analysis.cache) for one, saved in saves)


def _stated_for(analysis: Analysis, name: str) -> Iterator[Phase]:
    experiment = analysis.experiments.get(name) or Experiment(name, ())
    if experiment.folders:
        yield from stated.in_hparams(experiment.hparams)
    if model := analysis.model_of_experiment.get(name):
        yield from stated.in_compiled(dict(model.compiled))
    if saved := analysis.checkpoints_of(experiment):
        yield from _in_checkpoints(analysis, experiment, saved)


def _in_checkpoints(analysis: Analysis, experiment: Experiment, saved: Sequence[Checkpoint]) -> list[Phase]:
    """The latest may hold only weights, with the optimizer in a file beside it or in an earlier checkpoint."""
    from tb_ensemble_plugin.analysis.saved import latest_of, optimizers_in

    for checkpoint in dict.fromkeys([latest_of(saved), *saved[: -_CHECKPOINTS_TRIED - 1 : -1]]):
        file = checkpoint.files[0]
        folder = analysis.snapshot.folders.get(posixpath.dirname(file.name) or ".")
        beside = [one for name, one in folder.files.items() if _SAVED_APART.fullmatch(name)] if folder else []
        for one in (file, *beside):
            if found := optimizers_in(one, experiment.producer, analysis.cache):
                return found
    return []
