"""What there is in a logdir."""

from __future__ import annotations

from dataclasses import asdict
from functools import partial

import numpy as np

from tb_ensemble_plugin.analysis import Analysis
from tb_ensemble_plugin.architecture.model import Ensemble
from tb_ensemble_plugin.architecture.sources import title_of
from tb_ensemble_plugin.compare.groups import group_name
from tb_ensemble_plugin.compare.hparams import hparams_of
from tb_ensemble_plugin.curves.aggregate.axes import iteration_starts
from tb_ensemble_plugin.curves.model import Experiment
from tb_ensemble_plugin.curves.names import goal_of, metric_rank
from tb_ensemble_plugin.export.diagram import ensemble_svg
from tb_ensemble_plugin.export.ensemble_json import ensemble_json, iteration_json
from tb_ensemble_plugin.logs.model import Problem
from tb_ensemble_plugin.wire import members
from tb_ensemble_plugin.wire.columns import Json, column
from tb_ensemble_plugin.wire.phases import phases_by_experiment


def overview(analysis: Analysis, logdir: str, with_models: bool = True) -> Json:
    described = [
        analysis.cache.get(("described", experiment), partial(_describe, experiment))
        for experiment in analysis.experiments.values()
        if experiment.series
    ]
    problems = [
        *analysis.file_problems,
        *analysis.phases[1],
        *analysis.predictions[1],
        *analysis.curve_problems,
        *(analysis.model_problems if with_models else ()),
    ]
    problems += [problem for _, own in described for problem in own]
    phases = phases_by_experiment(analysis)
    metrics = sorted({metric for experiment, _ in described for metric in experiment["metrics"]}, key=metric_rank)
    return {
        "logdir": logdir,
        "problems": [asdict(problem) for problem in dict.fromkeys(problems)],
        "experiments": [{**one, "phases": phases.pop(one["name"], [])} for one, _ in described],
        "metrics": [{"name": metric, "goal": goal_of(metric)} for metric in metrics],
        "ensembles": [_brief(ensemble, analysis) for ensemble in _best_first(analysis)] if with_models else [],
        "predictions": [members.brief(source) for source in analysis.predictions[0]],
        "without_curves": [{"name": name, "phases": own} for name, own in phases.items()],
    }


def ensemble_detail(ensemble: Ensemble) -> Json:
    return {"ensemble": ensemble_json(ensemble), "svg": ensemble_svg(ensemble)}


def _best_first(analysis: Analysis) -> list[Ensemble]:
    """By experiment, and within one the ensemble that stands for it first."""
    chosen = {ensemble.run for ensemble in analysis.model_of_experiment.values()}
    return sorted(analysis.ensembles, key=lambda e: (analysis.experiment_name(e.run), e.run not in chosen))


def _brief(ensemble: Ensemble, analysis: Analysis) -> Json:
    return {
        "run": ensemble.run,
        "experiment": analysis.experiment_name(ensemble.run),
        "source": ensemble.source,
        "source_title": title_of(ensemble.source),
        "members": len(ensemble.members),
        "params": ensemble.params,
        "at_least": ensemble.at_least,
        "iterations": [iteration_json(iteration) for iteration in ensemble.iterations],
    }


def _describe(experiment: Experiment) -> tuple[Json, list[Problem]]:
    hparams, problems = hparams_of(experiment)
    once = [one for one in experiment.series if one.split == "test" and all(len(trace) == 1 for trace in one.traces)]
    finals = np.array([np.mean([trace.values[0] for trace in one.traces], dtype=np.float64) for one in once])
    description = {
        "name": experiment.name,
        "runs": [folder.name for folder in experiment.folders],
        "parent": experiment.parent,
        "group": group_name(experiment.name),
        "metrics": sorted(experiment.by_metric, key=metric_rank),
        "epochs": experiment.epochs,
        "seconds": experiment.seconds,
        "hparams": hparams,
        "finals": dict(zip((one.metric for one in once), column(finals), strict=True)),
        "ranks": list(experiment.ranks),
        "restarts": [{"step": r.step, "x": r.position, "replaced": r.replaced} for r in experiment.restarts],
        "iterations": [
            {"iteration": i.iteration, "step": i.step, "x": i.position} for i in iteration_starts(experiment)
        ],
    }
    return description, problems
