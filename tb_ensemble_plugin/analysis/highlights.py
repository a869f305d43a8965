"""What a person should know first: the leader, and which runs diverged, overfitted or spiked."""

from __future__ import annotations

from tb_ensemble_plugin.analysis.analysis import Analysis
from tb_ensemble_plugin.analysis.ranking import Leaderboard, leaderboard
from tb_ensemble_plugin.compare.standings import finite
from tb_ensemble_plugin.curves.experiment import Experiment
from tb_ensemble_plugin.curves.findings.best import first_nonfinite, judged_curve, judged_overfit_row
from tb_ensemble_plugin.names.metrics import is_total_loss
from tb_ensemble_plugin.names.tags import Split
from tb_ensemble_plugin.record import Record

MOST_EXAMINED = 100


class Highlight(Record):
    experiment: str
    metric: str
    epoch: int | None
    step: float


class Divergence(Highlight):
    ends_at: float | None
    """The last loss, if that is finite. Otherwise the epoch and the step are those of the first that is not."""


class Leader(Record):
    experiment: str
    metric: str
    split: Split
    value: float
    goal_is_guess: bool


class Highlights(Record):
    leader: Leader | None
    """None unless two or more runs are ranked."""
    diverged: list[Divergence]
    overfitted: list[Highlight]
    spiked: list[Highlight]
    examined: int | None
    """How many of the best runs were searched for overfitting and spikes, if not all."""


def highlights(analysis: Analysis) -> Highlights:
    board = leaderboard(analysis, list(analysis.experiments.values()))
    experiments = [experiment for experiment, _ in board.rows]
    examined, metric = experiments[:MOST_EXAMINED], board.metric or ""
    return Highlights(
        leader=_leader(board),
        diverged=[blown for one in experiments if (blown := _divergence(analysis, one, metric))],
        overfitted=[found for one in examined if (found := _overfitting(analysis, one, metric))],
        spiked=[found for one in examined if (found := _largest_spike(analysis, one, metric))],
        examined=len(examined) if len(examined) < len(experiments) else None,
    )


def _leader(board: Leaderboard) -> Leader | None:
    scored = [(experiment, standing.best) for experiment, standing in board.rows[:2] if standing.best is not None]
    if len(scored) < 2 or board.metric is None:
        return None
    experiment, best = scored[0]
    return Leader(
        experiment=experiment.name,
        metric=board.metric,
        split=board.split,
        value=best,
        goal_is_guess=board.goal_is_guess,
    )


def _loss_of(experiment: Experiment, otherwise: str) -> str:
    """A score such as accuracy neither spikes nor turns NaN when the training goes wrong."""
    return min(filter(is_total_loss, experiment.by_metric), key=len, default=otherwise)


def _divergence(analysis: Analysis, experiment: Experiment, ranked_by: str) -> Divergence | None:
    metric = _loss_of(experiment, ranked_by)
    curves = analysis.curves(experiment, metric)
    # One NaN batch, after which the training goes on, is no divergence.
    ends_badly = any(curve.table.nonfinite[-1] == curve.table.count[-1] for curve in curves.values())
    first = first_nonfinite(curves) if ends_badly else None
    if first is not None:
        return Divergence(experiment=experiment.name, metric=metric, epoch=first.epoch, step=first.step, ends_at=None)
    loss = experiment.training or experiment.validation
    if loss is None or analysis.status(experiment)[0] != "diverged":
        return None
    trace = loss.lead.trace
    step, last = float(trace.steps[-1]), finite(trace.values[-1])
    return Divergence(experiment=experiment.name, metric=loss.metric, epoch=None, step=step, ends_at=last)


def _overfitting(analysis: Analysis, experiment: Experiment, metric: str) -> Highlight | None:
    curves, goal = analysis.curves(experiment, metric), analysis.goal_of(metric)
    row = judged_overfit_row(curves, goal) if goal and curves else None
    if row is None:
        return None
    judged = judged_curve(curves)
    epochs = judged.epochs
    epoch = int(epochs[row]) if epochs is not None and (epochs[1:] > epochs[:-1]).all() else None
    return Highlight(experiment=experiment.name, metric=metric, epoch=epoch, step=float(judged.steps[row]))


def _largest_spike(analysis: Analysis, experiment: Experiment, ranked_by: str) -> Highlight | None:
    metric = _loss_of(experiment, ranked_by)
    train = analysis.curves(experiment, metric).get("train")
    batches = train.batches if train else None
    spikes = analysis.spikes(batches) if batches else []
    largest = max(spikes, key=lambda spike: abs(spike.value), default=None)
    if largest is None:
        return None
    return Highlight(experiment=experiment.name, metric=metric, epoch=None, step=largest.step)
