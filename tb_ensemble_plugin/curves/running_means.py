"""Series whose every point is the mean of the epoch so far. Averaging them again would give a wrong number."""

from __future__ import annotations

import numpy as np

from tb_ensemble_plugin.reading.epochs import Epochs
from tb_ensemble_plugin.reading.trace import Floats, Ints, Values
from tb_ensemble_plugin.reasons import Rule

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


def settles(epochs: Epochs) -> bool:
    if epochs.trace.tag.goal is None:
        return False
    values = epochs.trace.values
    # The first epoch is left out: there a plain loss also moves a lot at first and little later.
    rows = (epochs.counts[1:_EPOCHS_SAMPLED] >= _FEWEST_BATCHES).nonzero()[0] + 1
    if len(rows) < 2:
        return False
    with np.errstate(all="ignore"):
        ends = values.take(epochs.bounds.take(rows + _FIRST_AND_LAST) + _REACH)
        early, late = np.add.reduce(np.abs(ends[1:] - ends[:-1]))  # How far each one's first and last five points move.
        if np.count_nonzero(late > early) > len(rows) // 4:
            return False
        calmer = (late / early)[(early > 0) & (late > 0)]
    return bool(
        len(calmer) >= 2
        and np.mean(calmer < _CALMER) >= _SHARE_OF_EPOCHS_CALMER
        and np.median(calmer) < (_CALMER_IN_MANY_EPOCHS if len(calmer) >= 5 else _CALMER_IN_FEW)
        and resets_at(epochs.bounds[rows], values)
    )


def single_batches(epochs: Epochs) -> Floats | None:
    """Each batch's own value, from a plain mean logged at every batch. Batches are taken to be equal in size."""
    trace = epochs.trace
    if trace.stride != 1 or not trace.name.metric.endswith(_PLAIN_MEANS):
        return None
    position = np.arange(len(trace)) - np.repeat(epochs.bounds[:-1], epochs.counts)
    if (np.diff(trace.steps)[position[1:] > 0] != 1).any():
        return None
    means = trace.values.astype(np.float64)
    with np.errstate(all="ignore"):
        batches = np.where(position > 0, means * (position + 1) - np.roll(means, 1) * position, means)
        # Rounding in the logged float32 must not make a loss negative.
        return batches if (means < 0).any() else np.maximum(batches, 0)
