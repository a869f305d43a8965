"""Series whose every point is the mean of the epoch so far. Averaging them again would give a wrong number."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tb_ensemble_plugin.curves.boundaries.labels import Labelled
from tb_ensemble_plugin.curves.carried import rows_unchanged
from tb_ensemble_plugin.names.metrics import goal_of
from tb_ensemble_plugin.reading.timeline import Floats, Ints, Values
from tb_ensemble_plugin.reasons import Rule

if TYPE_CHECKING:
    from tb_ensemble_plugin.curves.part import Part

SETTLES = Rule(
    "settles_within_each_epoch",
    "It calms down within each epoch and jumps at the next, as the mean of the epoch so far does.",
    """loss 0-99 =running  val_loss 99  loss 100-199 =running  val_loss 199
       loss 200-299 =running  val_loss 299  loss 300-399 =running  val_loss 399
       loss 400-499 =running  val_loss 499  loss 500-599 =running  val_loss 599""",
)

_EPOCHS_SAMPLED = 24
_FEWEST_BATCHES = 12
_JOLT_OVER_CALM, _SHARE_OF_EPOCHS_JOLTED = 2.5, 0.8
_SHARE_OF_EPOCHS_CALMER = 0.9
# How much an epoch's last five points may move, as a share of what its first five did. Few epochs could calm down by
# chance, so they must do so all the more.
_CALMER, _CALMER_IN_MANY_EPOCHS, _CALMER_IN_FEW = 0.5, 0.3, 0.1
_FIRST_AND_LAST = np.array([[0], [1]])
_REACH = np.array([range(5), range(-5, 0)]).T[..., None]
_PLAIN_MEANS = ("loss", "accuracy", "mae", "mse", "mean_absolute_error", "mean_squared_error", "crossentropy")


def resets_at(firsts: Ints, values: Values) -> bool:
    """Whether a calm series is jolted at these points: a running mean's n-th point moves 1/n as far as its first."""
    firsts = firsts[(firsts >= 2) & (firsts + 1 < len(values))][:_EPOCHS_SAMPLED]
    if len(firsts) < 2:
        return False
    with np.errstate(all="ignore"):
        calm = np.abs(values[firsts - 1] - values[firsts - 2])
        jolt = (np.abs(values[firsts] - values[firsts - 1]) + np.abs(values[firsts + 1] - values[firsts])) / 2
        return bool(
            np.median(jolt) > _JOLT_OVER_CALM * np.median(calm) and np.mean(jolt > calm) >= _SHARE_OF_EPOCHS_JOLTED
        )


def _sampled_epochs(labelled: Labelled) -> Ints:
    """The first is left out: there a plain loss also moves a lot at first and little later."""
    rows: Ints = (labelled.counts[1:_EPOCHS_SAMPLED] >= _FEWEST_BATCHES).nonzero()[0] + 1
    return rows


def _early_and_late(values: Values, labelled: Labelled, rows: Ints) -> tuple[Values, Values]:
    """How far the first and the last five points of these epochs move, in each row of `values`."""
    with np.errstate(all="ignore"):
        ends = values.T.take(labelled.bounds.take(rows + _FIRST_AND_LAST) + _REACH, axis=0)
        moved = np.add.reduce(np.abs(ends[1:] - ends[:-1]))
    return moved[0], moved[1]


def may_settle(values: Values, labelled: Labelled) -> NDArray[np.bool_]:
    """For each row of `values`, a first look that rules out nearly every series of plain batches."""
    rows = _sampled_epochs(labelled)
    if len(rows) < 2:
        return np.zeros(len(values), bool)
    early, late = _early_and_late(values, labelled, rows)
    return np.asarray(np.add.reduce(late > early) <= len(rows) // 4)


def running_mean_by(part: Part) -> Rule | None:
    labelled = part.labelled
    if labelled is None or len(part.trace) < 2 * _FEWEST_BATCHES or goal_of(part.trace.name.metric) is None:
        return None
    if not part.may_settle:
        return None
    rows = _sampled_epochs(labelled)
    early, late = _early_and_late(part.values, labelled, rows)
    with np.errstate(all="ignore"):
        calmer = (late / early)[(early > 0) & (late > 0)]
    settles = (
        len(calmer) >= 2
        and np.mean(calmer < _CALMER) >= _SHARE_OF_EPOCHS_CALMER
        and np.median(calmer) < (_CALMER_IN_MANY_EPOCHS if len(calmer) >= 5 else _CALMER_IN_FEW)
    )
    return SETTLES if settles and resets_at(labelled.bounds[rows], part.values) else None


def single_batches(part: Part) -> Floats | None:
    """Each batch's own value, from a plain mean logged at every batch. Batches are taken to be equal in size."""
    trace, labelled = part.trace, part.labelled
    if labelled is None or trace.stride != 1 or not trace.name.metric.endswith(_PLAIN_MEANS):
        return None
    # Rounding in the logged float32 must not make a loss negative.
    least = -np.inf if (part.values < 0).any() else 0
    work = partial(_taken_apart, labelled, part.values, least)
    found: _TakenApart = part.carried(f"single batches from {least}", (part.values, trace.steps), work)
    return found.batches


class _TakenApart(NamedTuple):
    bounds: Ints
    batches: Floats | None


def _taken_apart(
    labelled: Labelled, values: Values, least: float, earlier: _TakenApart | None, same_points: int
) -> _TakenApart:
    bounds, kept, done = labelled.bounds, 0, np.zeros(0)
    if earlier and earlier.batches is not None:
        kept = rows_unchanged(earlier.bounds, bounds, same_points)
        done = earlier.batches[: bounds[kept]]
    position = np.arange(len(done), len(values)) - np.repeat(bounds[kept:-1], labelled.counts[kept:])
    if (np.diff(labelled.trace.steps[len(done) :])[position[1:] > 0] != 1).any():
        return _TakenApart(bounds, None)
    means = values[len(done) :].astype(np.float64)
    with np.errstate(all="ignore"):
        batches = np.where(position > 0, means * (position + 1) - np.roll(means, 1) * position, means)
        return _TakenApart(bounds, np.concatenate([done, np.maximum(batches, least)]))
