"""Tells the evaluations in a held-out series apart. The batches of one pass make one, and two are never averaged."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tb_ensemble_plugin.curves.part import Part, is_under_way
from tb_ensemble_plugin.curves.table import Table, with_last_partial
from tb_ensemble_plugin.reading.timeline import Floats, Ints, changes_in
from tb_ensemble_plugin.reasons import Rule

BATCHES_OF_A_PASS = Rule(
    "batches_of_one_pass",
    "Points that follow each other with no training between, on a counter of their own, are one evaluation.",
    """loss 0-9  val_loss 0-2
       loss 10-19  val_loss 3-5
       loss 20-29  val_loss 6-8""",
)


class Evaluations(NamedTuple):
    table: Table
    steps: Floats
    """On the training's counter."""
    epochs: Ints | None


def pass_bounds(part: Part) -> tuple[Ints, Rule | None]:
    """Evaluation `i` is of the points from `bounds[i]` up to `bounds[i + 1]`."""
    trace, train = part.trace, part.train
    each = np.arange(len(trace) + 1)
    if part.has_one_point_each or len(trace) == 1:
        return each, None
    cuts = each[:0] if train is None else changes_in(train.before(trace.order))
    if part.labelled:
        cuts = np.union1d(cuts, part.labelled.bounds[1:-1])
    turns = np.concatenate([[0], cuts, [len(trace)]])
    if _are_batches(part, np.diff(turns)):
        # A pass that counts its batches from 0 shows its beginning even where no training point lies between.
        return np.union1d(turns, np.flatnonzero(np.diff(trace.steps) < 0) + 1), BATCHES_OF_A_PASS
    return np.union1d(turns, changes_in(trace.steps)), None


def _are_batches(part: Part, sizes: Ints) -> bool:
    """`sizes` are the numbers of points that follow each other with no training between."""
    trace, train = part.trace, part.train
    if part.sizes is not None:
        return True
    if trace.name.pace == "batch" or part.kind == "running_mean":
        # `val_loss_step` is logged for each batch, but `val_loss/step` may be one evaluation, drawn by step.
        return train is None or not (part.is_on_counter and trace.ascends and trace.stride > 1)
    if train is None:
        return False
    if len(sizes) > 1:
        return bool(sizes[:-1].min() > 1) and not part.is_on_counter
    # One block that spans the training's steps is a history that was written afterwards.
    return trace.stride <= 1 and abs(int(trace.steps[-1]) - int(train.steps[-1])) > 1


def evaluations_in(part: Part) -> Evaluations:
    """The rows are numbered by their epochs where each has one, and otherwise by their steps where those differ."""
    bounds, _ = pass_bounds(part)
    lasts = bounds[1:] - 1
    steps, train = part.training_steps(lasts), part.train
    own = part.trace.steps[lasts]
    if train is not None and not part.is_on_counter and len(lasts) == len(part.trace) > 1 and not train.name.pace:
        # An evaluation that lags behind the training, or follows it, still has its checkpoint's step.
        is_checkpoint = train.steps[-1] / 2 < own[-1] <= int(train.steps[-1]) + train.stride + 1
        steps = own.astype(np.float64) if is_checkpoint and part.history.steps_before is None else steps
    epochs = part.labelled.at(lasts) if part.labelled else None
    if part.labelled and epochs is not None and len(epochs) == len(part.labelled.epochs):
        table = replace(part.table, partial=np.zeros(len(epochs), bool))
    else:
        numbers = steps.clip(-(2**62), 2**62).astype(np.int64)
        numbers = numbers if (numbers[1:] > numbers[:-1]).all() else np.arange(len(lasts))
        table = part.tabulate("evaluations", numbers, bounds)
    return Evaluations(with_last_partial(table) if is_under_way(table.count) else table, steps, epochs)
