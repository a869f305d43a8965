"""Which model each training has."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from tb_ensemble_plugin.architecture.counting import Work
from tb_ensemble_plugin.architecture.model import Ensemble, Member, walk
from tb_ensemble_plugin.curves.experiment import Experiment
from tb_ensemble_plugin.logs.model import Snapshot
from tb_ensemble_plugin.names.runs import is_repeat
from tb_ensemble_plugin.runs.tags import ENSEMBLE

MOST_REPEATS_DRAWN = 24


def by_training(snapshot: Snapshot, experiments: Mapping[str, Experiment]) -> Snapshot:
    """The snapshot with a folder for each training, where several logged their graphs into one."""
    own = {folder.name: folder for one in experiments.values() if not one.member for folder in one.belongings}
    return replace(snapshot, folders={**snapshot.folders, **own}) if own else snapshot


def model_of(experiment: Experiment, by_run: Mapping[str, Ensemble]) -> Ensemble | None:
    """What our Writer was told beats what was worked out from a graph."""
    if experiment.member and experiment.member != ENSEMBLE and not is_repeat(experiment.member):
        return None  # The folder's graph may be of all the members together.
    folders = experiment.folders if experiment.member else experiment.belongings or experiment.folders
    found = [by_run[name] for name in (experiment.name, *(folder.name for folder in folders)) if name in by_run]
    return min(
        found, key=lambda model: (model.source != "writer", model.params is None and not model.trees), default=None
    )


def likeness_of(model: Ensemble) -> int | None:
    """Equal for models in which nothing that was logged differs. A lower bound may differ from seed to seed."""
    if model.params is None and not model.trees:
        return None
    layers = tuple((layer.type, layer.activation, layer.settings) for layer in walk(model.all_layers()))
    return hash((None, None) if model.at_least and model.source == "pytorch" else (model.params, layers)) or 1


def groups_as_ensembles(groups: Mapping[str, str], models: Mapping[str, Ensemble]) -> dict[str, Ensemble]:
    """Repeats of a plain model are an ensemble too, though nothing in the logs combines them."""
    members: defaultdict[str, list[str]] = defaultdict(list)
    for experiment, group in groups.items():
        if experiment in models and len(models[experiment].members) == 1:
            members[group].append(experiment)
    return {group: _side_by_side(group, names, models) for group, names in members.items() if len(names) > 1}


def _side_by_side(group: str, names: Sequence[str], models: Mapping[str, Ensemble]) -> Ensemble:
    shown = [(name, models[name]) for name in names[:MOST_REPEATS_DRAWN]]
    members = tuple(
        Member(name, tuple(model.all_layers()), model.params, model.at_least, run=name, **_work([model]))
        for name, model in shown
    )
    sizes = [models[name].params for name in names]
    notes = ["These are repeats of one training, side by side. The logs do not say whether they are combined."]
    if len(shown) < len(names):
        notes.append(f"The first {len(shown)} of {len(names):,} are drawn; the total is of all.")
    return Ensemble(
        group,
        shown[0][1].source,
        members,
        params=sum(filter(None, sizes)) or None,
        at_least=any(models[name].at_least for name in names) or (None in sizes and any(sizes)),
        notes=tuple(notes),
        wired=False,
        **_work([models[name] for name in names]),
    )


def _work(models: Sequence[Ensemble]) -> Work:
    costs = [model.multiply_adds for model in models]
    return Work(
        multiply_adds=None if None in costs else sum(filter(None, costs)),
        trees=sum(model.trees or 0 for model in models) or None,
        leaves=sum(model.leaves or 0 for model in models) or None,
    )
