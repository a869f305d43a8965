"""How a training stands: whether it runs, finished, stopped short or diverged. The metric that ranks plays no part."""

from __future__ import annotations

import math
from typing import Literal, NamedTuple

import numpy as np

from tb_ensemble_plugin.curves.experiment import Experiment
from tb_ensemble_plugin.names.metrics import goal_of, is_of_a_player
from tb_ensemble_plugin.reading.statements import Statements
from tb_ensemble_plugin.reading.trace import Values, middle

Status = Literal["running", "finished", "stopped", "diverged"]

_FAR_ABOVE, _LEAST_EXPLOSION = 5, 1
_LAST_POINTS = 5


class Done(NamedTuple):
    """How far it got against its plan."""

    done: float
    planned: float
    unit: Literal["epochs", "steps"]
    is_complete: bool

    def __str__(self) -> str:
        return f"{self.done:,.10g} of {self.planned:,.10g} {self.unit}"


def status_of(experiment: Experiment, stated: Statements, done: Done | None) -> Status | None:
    if has_diverged(experiment):
        return "diverged"
    if stated.ended == "finished" or (done and done.is_complete):
        return "finished"
    return "running" if experiment.is_live and not stated.ended else "stopped" if stated.ended or done else None


def done_of(experiment: Experiment, stated: Statements) -> Done | None:
    """A training ends with the first of its limits that it reaches."""
    lead = experiment.training or experiment.validation
    if lead is None or not (stated.planned_epochs or stated.planned_steps):
        return None
    rank, found = lead.lead, []
    if stated.planned_epochs and experiment.epochs is not None:
        finished = experiment.epochs - (rank.training.open_epoch(rank.tag) == experiment.epochs - 1)
        # A score that is logged every fifth epoch may have had its last before the end.
        every = (
            max(middle(np.diff(rank.epochs.numbers[-_LAST_POINTS:])), 1)
            if rank.epochs and len(rank.epochs.numbers) > 1
            else 1
        )
        is_complete = finished + every - 1 >= stated.planned_epochs
        found.append(
            Done(
                min(finished, stated.planned_epochs) if is_complete else finished,
                stated.planned_epochs,
                "epochs",
                is_complete,
            )
        )
    if stated.planned_steps and not (rank.epochs and rank.epochs.usual_steps == 1 and stated.planned_epochs):
        ends = (one.lead.training_steps(slice(-1, None)).item() for one in (lead, experiment.validation or lead))
        last = max(*ends, *(step for step, _ in stated.progress))
        step = last + (rank.training.stages[0].facts.first_step(1) == 0)
        is_complete = step + max(rank.trace.stride, 1) > stated.planned_steps
        found.append(Done(stated.planned_steps if is_complete else step, stated.planned_steps, "steps", is_complete))
    return max(reversed(found), key=lambda one: one.is_complete, default=None)


def has_diverged(experiment: Experiment) -> bool:
    """Whether its loss ended as NaN, or far above where it began. A held-out loss may rise just from overfitting."""
    losses = [one for one in (experiment.training, experiment.validation) if one and goal_of(one.metric) == "min"]
    if not losses:
        return False
    if any(_ends_as_nan(rank.trace.values) and math.isfinite(rank.trace.values[0]) for rank in losses[-1].ranks):
        return True
    # The losses of an agent and of a GAN's players rise in good trainings too.
    may_rise = is_of_a_player(losses[0].metric) or experiment.producer.losses_may_rise
    each = (rank.trace.values for rank in losses[0].ranks)
    return any(_ends_as_nan(values) or (not may_rise and _has_exploded(values)) for values in each)


def _end_of(values: Values) -> list[float]:
    """Mixed precision skips a batch now and then, so among many points one is not enough."""
    last: list[float] = values[-min(max(len(values) // 20, 1), _LAST_POINTS) :].tolist()
    return last


def _ends_as_nan(values: Values) -> bool:
    return not math.isfinite(values.item(-1)) and 2 * sum(map(math.isfinite, end := _end_of(values))) < len(end)


def _has_exploded(values: Values) -> bool:
    end = _end_of(values)
    began: float = max(values[: len(end)].tolist())
    return began > 0 and min(end) > max(_FAR_ABOVE * began, _LEAST_EXPLOSION)
