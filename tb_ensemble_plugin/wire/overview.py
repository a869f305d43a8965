"""What there is in a logdir."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Literal

from tb_ensemble_plugin.analysis import Analysis
from tb_ensemble_plugin.analysis.groups import folding_of, groups_to_test
from tb_ensemble_plugin.analysis.optimizers import states_an_optimizer
from tb_ensemble_plugin.analysis.ranking import Leaderboard, leaderboard, paces_in, ranked, usual_metric
from tb_ensemble_plugin.architecture.model import Ensemble
from tb_ensemble_plugin.architecture.sources import title_of
from tb_ensemble_plugin.compare.repeats import fold_of
from tb_ensemble_plugin.curves.axes import iteration_starts, moment_of_restart
from tb_ensemble_plugin.curves.experiment import Experiment
from tb_ensemble_plugin.curves.notes import notes_on
from tb_ensemble_plugin.names.metrics import metric_rank
from tb_ensemble_plugin.names.tags import SPLITS, Split
from tb_ensemble_plugin.wire import members
from tb_ensemble_plugin.wire.comparison import finals_json, status_json
from tb_ensemble_plugin.wire.curves import cached_counter, moment_json
from tb_ensemble_plugin.wire.models import iteration_json
from tb_ensemble_plugin.wire.phases import phases_by_experiment
from tb_ensemble_plugin.wire.types import overview as wire
from tb_ensemble_plugin.wire.types.common import Problem
from tb_ensemble_plugin.wire.types.models import EnsembleBrief

_RUNS_ASKED_IF_IT_RISES = 5
_FEW_EPOCHS = 3
_POINTS_WORTH_WINDOWS = 10
"""In each epoch."""


def overview(analysis: Analysis, logdir: str, status: wire.Status) -> wire.Overview:
    # Until every folder is read, a search could show another winner than its own.
    models = {} if status.loading else analysis.model_of_experiment
    experiments = [one for one in analysis.experiments.values() if one.series or one.finals]
    phases = phases_by_experiment(analysis)
    # A leader among the runs that happen to be read already would mislead.
    board = None if status.loading else leaderboard(analysis, experiments)
    paces = paces_in(analysis, board) if board else {}
    described = [
        replace(
            analysis.cache.get(("described", one), partial(_describe, one)),
            group=one.name if status.loading else analysis.groups[one.name],
            model=models[one.name].run if one.name in models else None,
            behind=paces.get(one.name),
            phases=phases.pop(one.name, []),
            **({} if status.loading else status_json(analysis, one)),
        )
        for one in experiments
    ]
    usual = usual_metric(analysis, experiments)
    problems = [
        *analysis.file_problems,
        *analysis.phases[1],
        *analysis.predictions[1],
        *analysis.curve_problems,
        *usual.problems,
        *([] if status.loading else analysis.model_problems),
        *(problem for one in experiments for problem in one.hparams_problems),
    ]
    logged = dict.fromkeys(itertools.chain.from_iterable(one.by_metric for one in experiments))
    metrics = sorted(logged, key=lambda metric: (metric != usual.metric, metric_rank(metric)))
    return wire.Overview(
        **status,
        logdir=logdir,
        problems=[Problem(path=problem.path, message=problem.message) for problem in dict.fromkeys(problems)],
        experiments=described,
        metrics=_metrics(analysis, experiments, metrics),
        foremost=_foremost(analysis, board) if board else [],
        ensembles=[] if status.loading else [_brief(ensemble, analysis) for ensemble in _best_first(analysis)],
        predictions=[members.brief(source) for source in analysis.predictions[0]],
        without_curves=[wire.PhasedRun(name=name, phases=own) for name, own in phases.items()],
        states_an_optimizer=not status.loading and states_an_optimizer(analysis),
        left_out=[],
    )


def _metrics(analysis: Analysis, experiments: Sequence[Experiment], names: Sequence[str]) -> list[wire.Metric]:
    whole = ranked(experiments)
    logged = set[tuple[str, Split]]().union(*[one.splits_with_curves for one in whole])
    final_tags: defaultdict[str, dict[str, None]] = defaultdict(dict)
    for one in whole:
        for tag, curve in one.final_results.items():
            logged.add((curve.series[0].metric, curve.split))
            final_tags[curve.series[0].metric][tag] = None
    return [
        wire.Metric(
            name=name,
            goal=goal,
            rises=goal is None and _rises(analysis, whole, name),
            splits=[split for split in SPLITS if (name, split) in logged],
            final_tags=list(final_tags.get(name, ())),
        )
        for name, goal in zip(names, map(analysis.goal_of, names), strict=True)
    ]


def _rises(analysis: Analysis, experiments: Sequence[Experiment], metric: str) -> bool:
    having = itertools.islice((one for one in experiments if metric in one.by_metric), _RUNS_ASKED_IF_IT_RISES)
    return any(cached_counter(analysis, one, metric) for one in having)


def _foremost(analysis: Analysis, board: Leaderboard) -> list[str]:
    scored = [one.name for one, standing in board.rows if standing.best is not None]
    tested = groups_to_test(folding_of(analysis, board))
    bests = (next((name for name in scored if analysis.groups[name] == group), None) for group in tested)
    return list(dict.fromkeys([*scored[:1], *filter(None, bests)]))


def _best_first(analysis: Analysis) -> list[Ensemble]:
    """By experiment, and within one the ensemble that stands for it first. Groups of repeats come last."""
    chosen = {ensemble.run for ensemble in analysis.model_of_experiment.values()}
    logged = sorted(analysis.ensembles, key=lambda e: (analysis.experiment_name(e.run), e.run not in chosen))
    return [*logged, *analysis.group_ensembles.values()]


def _brief(ensemble: Ensemble, analysis: Analysis) -> EnsembleBrief:
    is_group = ensemble.run in analysis.group_ensembles
    return EnsembleBrief(
        run=ensemble.run,
        experiment=analysis.experiment_name(ensemble.run),
        source=ensemble.source,
        source_title="Repeats" if is_group else title_of(ensemble.source),
        members=len(ensemble.members),
        params=ensemble.params,
        multiply_adds=ensemble.multiply_adds,
        trees=ensemble.trees,
        leaves=ensemble.leaves,
        at_least=ensemble.at_least,
        iterations=[iteration_json(iteration) for iteration in ensemble.iterations],
    )


def _describe(experiment: Experiment) -> wire.Experiment:
    """All but what depends on other runs."""
    return wire.Experiment(
        name=experiment.name,
        runs=[folder.name for folder in experiment.folders],
        parent=experiment.parent,
        group=experiment.name,
        model=None,
        phases=[],
        metrics=sorted(experiment.by_metric, key=metric_rank),
        epochs=experiment.epochs,
        axis=_suitable_axis(experiment),
        seconds=experiment.seconds,
        status=None,
        progress=None,
        behind=None,
        hparams=dict(experiment.hparams),
        fold=fold_of(experiment),
        finals=finals_json(experiment),
        ranks=max((len(one.logged) for one in experiment.series), default=1),
        restarts=[
            wire.Restart(
                **moment_json(moment_of_restart(experiment, one), experiment),
                replaced=one.replaced,
                lost_after=one.lost_after,
            )
            for one in experiment.restarts
        ],
        iterations=[
            wire.IterationStart(**moment_json(moment, experiment), iteration=number)
            for number, moment in iteration_starts(experiment).items()
        ],
        joined=list(experiment.joined[1:]),
        notes=notes_on(experiment),
    )


def _suitable_axis(experiment: Experiment) -> Literal["epoch", "step"]:
    epochs = experiment.epochs
    if epochs is None or epochs > _FEW_EPOCHS:
        return "step" if epochs is None else "epoch"
    points = max((len(one.lead.trace) for one in (experiment.training, experiment.validation) if one), default=0)
    return "step" if points >= _POINTS_WORTH_WINDOWS * epochs or (epochs == 1 and points > 1) else "epoch"
