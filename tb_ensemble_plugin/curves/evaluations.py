"""Tells the evaluations in a held-out series apart. The batches of one pass make one, and two are never averaged."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tb_ensemble_plugin.curves.rank_series import RankSeries, is_under_way
from tb_ensemble_plugin.curves.table import Table, tabulate, with_last_partial
from tb_ensemble_plugin.reading.trace import Floats, Ints, changes_in, gains_in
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


def pass_bounds(rank: RankSeries) -> tuple[Ints, Rule | None]:
    """Evaluation `i` is of the points from `bounds[i]` up to `bounds[i + 1]`."""
    trace, train = rank.trace, rank.train
    each = np.arange(len(trace) + 1)
    if rank.training.has_one_point_each(rank.tag) or len(trace) == 1:
        return each, None
    cuts = each[:0] if train is None else changes_in(train.before(trace.order))
    if rank.epochs:
        cuts = np.union1d(cuts, rank.epochs.bounds[1:-1])
    turns = np.concatenate([[0], cuts, [len(trace)]])
    if _are_batches(rank, gains_in(turns)):
        # A pass that counts its batches from 0 shows its beginning even where no training point lies between.
        return np.union1d(turns, np.flatnonzero(gains_in(trace.steps) < 0) + 1), BATCHES_OF_A_PASS
    return np.union1d(turns, changes_in(trace.steps)), None


def _are_batches(rank: RankSeries, sizes: Ints) -> bool:
    """`sizes` are the numbers of points that follow each other with no training between."""
    trace, train = rank.trace, rank.train
    if trace.sizes is not None:
        return True
    # Evaluations that far apart would have had a training point between them.
    has_no_room = train is not None and len(sizes) > 1 and (int(sizes[:-1].min()) - 2) * trace.stride > train.stride
    if has_no_room and trace.ascends:
        return True
    if trace.name.pace == "batch" or rank.kind == "running_mean":
        # `val_loss_step` is logged for each batch, but `val_loss/step` may be one evaluation, drawn by step.
        return train is None or not (rank.is_on_counter and trace.ascends and trace.stride > 1)
    if train is None:
        return False
    if len(sizes) > 1:
        return bool(sizes[:-1].min() > 1) and not rank.is_on_counter
    # One block that spans the training's steps is a history that was written afterwards.
    return trace.stride <= 1 and abs(int(trace.steps[-1]) - int(train.steps[-1])) > 1


def evaluations_in(rank: RankSeries) -> Evaluations:
    """The rows are numbered by their epochs where each has one, and otherwise by their steps where those differ."""
    bounds, _ = pass_bounds(rank)
    lasts = bounds[1:] - 1
    steps, train = rank.training_steps(lasts), rank.train
    own = rank.trace.steps[lasts]
    if train is not None and not rank.is_on_counter and len(lasts) == len(rank.trace) > 1 and not train.name.pace:
        # An evaluation that lags behind the training, or follows it, still has its checkpoint's step.
        is_checkpoint = train.steps[-1] / 2 < own[-1] <= int(train.steps[-1]) + train.stride + 1
        steps = own.astype(np.float64) if is_checkpoint and rank.training.steps_before is None else steps
    epochs = rank.epochs.at(lasts) if rank.epochs else None
    if rank.epochs and epochs is not None and len(epochs) == len(rank.epochs.numbers):
        table = rank.table
        table = replace(table, partial=np.zeros(len(epochs), bool)) if np.count_nonzero(table.partial) else table
    else:
        numbers = steps.clip(-(2**62), 2**62).astype(np.int64)
        numbers = numbers if (numbers[1:] > numbers[:-1]).all() else np.arange(len(lasts))
        table = tabulate(rank.trace, numbers, bounds)
    return Evaluations(with_last_partial(table) if is_under_way(table.count) else table, steps, epochs)
