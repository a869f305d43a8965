"""A logged `epoch` that grows by fractions."""

from __future__ import annotations

import numpy as np

from tb_ensemble_plugin.curves.boundaries.labels import Labelled, Verdict, by_point, by_training_before
from tb_ensemble_plugin.curves.boundaries.marks import Past
from tb_ensemble_plugin.reading.timeline import Floats, Ints, Timeline, Trace, numbers_in, on_training_counter

_ROUNDED_TO = 0.01


def read(timeline: Timeline, past: Past, counts_what_is_done: bool = False) -> Verdict | None:
    """If it is known that the scalar `counts_what_is_done`, 1.0 is the end of epoch 0, and all tags share its steps."""
    counter, train = timeline.counter, timeline.train
    if counter is None:
        return None
    values = numbers_in(counter).astype(np.float64)
    if not ((values >= 0) & (values < 2**53)).all() or (not counts_what_is_done and (values == np.floor(values)).all()):
        return None
    if (counter.steps[1:] < counter.steps[:-1]).any() or (values[1:] < values[:-1]).any():
        return None
    steps, first = np.unique(counter.steps, return_index=True)
    progress = _unrounded(steps, values[first], counter)
    begins_at_whole = not counts_what_is_done and values[0] == np.floor(values[0]) and steps[0] <= 1
    origin = int(
        not counts_what_is_done and 1 <= values[0] < 2 and _at(np.zeros(1, np.int64), steps, progress)[0] > 0.5
    )

    def epoch_at(wanted: Ints) -> Ints:
        done = np.round(_at(wanted, steps, progress), 9).clip(-1, 2**53)
        return np.asarray(np.floor(done) if begins_at_whole else np.ceil(done) - 1, np.int64) - origin

    def label(trace: Trace) -> Labelled | None:
        if counts_what_is_done or train is None or (trace.split == "train" and on_training_counter(trace, train)):
            return by_point(trace, epoch_at(trace.steps))
        if _at(train.steps[:1] + train.stride, steps, progress) - _at(train.steps[:1], steps, progress) > 1:
            return None
        return by_training_before(trace, train, lambda indices: epoch_at(train.steps[indices]))

    last = max(int(steps[-1]), int(train.steps[-1]) if train else 0)
    reach = min(last + (1 if counts_what_is_done or train is None else max(train.stride, 1)), 2**63 - 1)
    now, then = epoch_at(np.array([last, reach])).tolist()
    evidence = f"Epochs come from the logged scalar `{counter.tag}`."
    return Verdict("epoch_scalar", evidence, label, now if now == then else None)


def _at(wanted: Ints, steps: Ints, progress: Floats) -> Floats:
    """Progress at any step: as logged, and in a straight line between and beyond."""
    x, known = wanted.astype(np.float64), steps.astype(np.float64)
    slope = (
        (progress[-1] - progress[0]) / (known[-1] - known[0])
        if known[-1] > known[0]
        else progress[0] / max(known[0], 1)
    )
    result: Floats = np.interp(x, known, progress) + slope * (x - x.clip(known[0], known[-1]))
    whole = np.round(result)
    return np.where((np.abs(result - whole) < slope / 4) & ~np.isin(wanted, steps), whole, result)


def _unrounded(steps: Ints, progress: Floats, counter: Trace) -> Floats:
    """Rounding turns the first steps of an epoch into the end of the last; an even length that fits all undoes it."""
    ends = np.flatnonzero((progress > 0) & (progress == np.floor(progress)))
    if not len(ends) or np.abs(progress - np.round(progress, 2)).max() > 1e-5 * max(progress[-1], 1):
        return progress
    # Evaluation and the closing summary fall exactly on an end, and repeat a step or break the stride.
    exact = [
        end for end in ends[::-1] if steps[end] % max(counter.stride, 1) or (counter.steps == steps[end]).sum() > 1
    ]
    for end in exact[:8]:
        even: Floats = steps / max(round(int(steps[end]) / progress[end]), 1)
        if np.abs(even - progress).max() <= _ROUNDED_TO / 2 + 1e-4:
            return even
    return progress
