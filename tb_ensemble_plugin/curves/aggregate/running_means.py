"""Series whose every point is the mean of the epoch so far. Averaging them again would give a wrong number."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tb_ensemble_plugin.curves.aggregate.bundles import Bundle
from tb_ensemble_plugin.curves.boundaries.labels import Labelled
from tb_ensemble_plugin.curves.names import goal_of
from tb_ensemble_plugin.curves.producers import KERAS
from tb_ensemble_plugin.curves.timeline import Floats, Ints

_EPOCHS_SAMPLED = 24
# The first five points of an epoch from its own bound, and the last five from the next epoch's.
_FIRST_AND_LAST = np.array([[0], [1]])
_REACH = np.array([range(5), range(-5, 0)])[..., None]
_PLAIN_MEANS = ("loss", "accuracy", "mae", "mse", "mean_absolute_error", "mean_squared_error", "crossentropy")


def resets_at(values: NDArray[Any], firsts: Ints) -> bool:
    """Whether a calm series is jolted at these points: a running mean's n-th point moves 1/n as far as its first."""
    firsts = firsts[(firsts >= 2) & (firsts + 1 < len(values))][:_EPOCHS_SAMPLED]
    if len(firsts) < 2:
        return False
    with np.errstate(all="ignore"):
        calm = np.abs(values[firsts - 1] - values[firsts - 2])
        jolt = (np.abs(values[firsts] - values[firsts - 1]) + np.abs(values[firsts + 1] - values[firsts])) / 2
        return bool(np.median(jolt) > 2.5 * np.median(calm) and np.mean(jolt > calm) >= 0.8)


def is_running_mean(labelled: Labelled, figures: Labelled | None, producers: frozenset[str], calms: bool) -> bool:
    """`figures` is the framework's own figure for each epoch, if it logged one. `calms` is from `calm_down`."""
    trace = labelled.trace
    named = trace.tag.startswith("batch_") and trace.name.metric not in (
        "steps_per_second",
        "batch_steps_per_second",
        "batch_size",
    )
    if named and KERAS in producers:
        is_loss = trace.name.metric.endswith("loss")
        if is_loss and trace.stride == 1 and (ends := _ends_on_the_figures(labelled, figures)) is not None:
            return ends
        # Up to TensorFlow 2.1, whose steps count from 0, `batch_loss` was the batch's own loss.
        return not is_loss or trace.steps[0] != 0 or resets_at(trace.values, labelled.bounds[1:-1])
    if not (named or calms) or goal_of(trace.name.metric) is None:
        return False
    if named and trace.keras_folder == "train" and _ends_on_the_figures(labelled, figures):
        return True
    return calms and _settles_within_each_epoch(labelled)


def _ends_on_the_figures(labelled: Labelled, figures: Labelled | None) -> bool | None:
    if figures is None:
        return None
    _, mine, theirs = np.intersect1d(labelled.epochs, figures.epochs, return_indices=True)
    last, figure = labelled.trace.values[labelled.bounds[mine + 1] - 1], figures.trace.values[figures.bounds[theirs]]
    finite = np.isfinite(last) & np.isfinite(figure)
    return bool(np.isclose(last[finite], figure[finite], rtol=1e-4, atol=0).mean() > 0.5) if finite.any() else None


def _movements(labelled: Labelled, rows: Ints) -> tuple[Ints, NDArray[Any], NDArray[Any]]:
    """Those of the epochs `rows` that are long enough, and how far the values move early and late in each.

    Callers leave out the first epoch: there a plain loss also moves a lot at first and little later.
    """
    bounds = labelled.bounds
    long = rows[bounds[rows + 1] - bounds[rows] >= 12]
    with np.errstate(all="ignore"):
        ends = labelled.trace.values[bounds[long + _FIRST_AND_LAST[..., None]] + _REACH]
        early, late = np.abs(ends[:, 1:] - ends[:, :-1]).sum(axis=1)
    return long, early, late


def calm_down(bundle: Bundle) -> list[bool]:
    """For each member, whether most epochs move no more late than early. This rules out nearly all plain series."""
    sampled = bundle.rows[:-1, None] + np.arange(1, _EPOCHS_SAMPLED)
    long, early, late = _movements(bundle.joined, sampled[sampled < bundle.rows[1:, None]])
    judged, livelier = (np.diff(rows.searchsorted(bundle.rows)) for rows in (long, long[late > early]))
    calms: list[bool] = ((judged >= 2) & (livelier <= judged // 4)).tolist()
    return calms


def _settles_within_each_epoch(labelled: Labelled) -> bool:
    long, early, late = _movements(labelled, np.arange(1, min(len(labelled.epochs), _EPOCHS_SAMPLED)))
    moving = (early > 0) & (late > 0)
    with np.errstate(all="ignore"):
        calmer = late[moving] / early[moving]
    if len(calmer) < 2:
        return False
    # Few epochs could calm down by chance, so they must do so all the more.
    return bool(
        np.mean(calmer < 0.5) >= 0.9
        and np.median(calmer) < (0.3 if len(calmer) >= 5 else 0.1)
        and resets_at(labelled.trace.values, labelled.bounds[long])
    )


def single_batches(labelled: Labelled) -> Floats | None:
    """Each batch's own value, from a plain mean logged at every batch. Batches are taken to be equal in size."""
    trace = labelled.trace
    position = np.arange(len(trace)) - np.repeat(labelled.bounds[:-1], labelled.counts)
    if (
        not trace.name.metric.endswith(_PLAIN_MEANS)
        or (np.diff(trace.steps)[position[1:] > 0] != 1).any()
        or trace.stride != 1
    ):
        return None
    means = trace.values.astype(np.float64)
    with np.errstate(all="ignore"):
        batches: Floats = np.where(position > 0, means * (position + 1) - np.roll(means, 1) * position, means)
        # Rounding in the logged float32 must not make a loss negative.
        return np.maximum(batches, 0) if not (means < 0).any() else batches
