"""An `epoch` scalar that ends each row of the log. What is logged without one belongs to the row that follows."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from tb_ensemble_plugin.curves.boundaries.labels import Labelled, Verdict, by_cuts, by_point
from tb_ensemble_plugin.curves.boundaries.marks import rows_of
from tb_ensemble_plugin.reading.timeline import Ints, Timeline, Trace


def by_rows(timeline: Timeline, counter: Trace, numbers: Ints, base: int) -> Verdict:
    """`base` is what `numbers` call the first epoch."""
    numbers = numbers - base
    changes = np.flatnonzero(numbers[1:] != numbers[:-1])
    epochs = numbers[np.append(changes, len(numbers) - 1)]

    def label(trace: Trace) -> Labelled | None:
        rows = None if trace.split != "train" and trace.name.pace == "batch" else rows_of(trace, counter, opening=False)
        if rows is not None:
            return by_point(trace, numbers[rows])
        # Where some epochs have no row, the row that follows a point may be of a later epoch than its own.
        is_in_doubt = trace.split == "train" and epochs[-1] >= len(epochs) and trace.steps[0] < counter.steps[-1]
        if is_in_doubt and ((by_length := _by_even_length(trace, counter, numbers)) or (np.diff(epochs) > 1).any()):
            return by_length
        return by_cuts(trace, epochs, counter.order[changes].astype(np.int64) + 1)

    evidence = f"Epochs come from the logged scalar `{counter.tag}`."
    return Verdict("epoch_scalar", evidence, label, _open_epoch(timeline, counter, numbers, label), base)


def _by_even_length(trace: Trace, counter: Trace, numbers: Ints) -> Labelled | None:
    """A row of epoch 2 at step 89 shows that epochs have from 30 to 44 steps. All rows together may leave no doubt."""
    later = numbers > 0
    shortest = int((counter.steps // (numbers + 1) + 1).max())
    longest = int((counter.steps[later] // numbers[later]).min())
    if len(trace) > 1 and shortest <= trace.stride <= longest and trace.steps[0] % trace.stride == 0:
        shortest = longest = trace.stride  # It is logged as each epoch begins.
    fits = 0 < shortest <= longest and (trace.steps // shortest == trace.steps // longest).all()
    return by_point(trace, trace.steps // shortest) if fits else None


def _open_epoch(
    timeline: Timeline, counter: Trace, numbers: Ints, label: Callable[[Trace], Labelled | None]
) -> int | None:
    """A later file that only evaluates may log an epoch that was never trained, so its rows do not count."""
    train = timeline.train
    if train is None:
        return None
    ended = max(last for first, last, _ in timeline.files if first <= train.order[-1] <= last)
    rows = int(counter.before(ended + 1))
    if not rows:
        return None
    last = int(numbers[rows - 1])
    ends = counter.steps[:rows][np.append(numbers[1:rows] != numbers[: rows - 1], True)]
    *earlier, latest = np.diff(ends, prepend=int(train.steps[0]) - train.stride).tolist()
    closing = (label(trace) for trace in timeline.measures if trace.split != "train" or trace.name.pace == "epoch")
    closed = any(
        last in each.epochs and each.counts.max() == 1 and (len(each.epochs) > 1 or not earlier)
        for each in filter(None, closing)
    )
    if closed:  # A limit on the steps closes an epoch too, but early.
        short = len(earlier) > 1 and len(set(earlier[1:])) == 1 and latest < min(earlier[1:])
    else:
        short = not earlier or latest < min(earlier) or latest + train.stride <= np.median(earlier)
    return last if short else last + 1
