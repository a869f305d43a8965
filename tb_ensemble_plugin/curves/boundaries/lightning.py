"""Lightning's `epoch` scalar, which ends each row. What it logs without one belongs to the row that follows."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from tb_ensemble_plugin.curves.boundaries.labels import Labelled, Verdict, by_cuts, by_point
from tb_ensemble_plugin.curves.boundaries.marks import rows_of
from tb_ensemble_plugin.curves.producers import LIGHTNING
from tb_ensemble_plugin.curves.timeline import Ints, Timeline, Trace

_SAMPLE = 64


def wrote(timeline: Timeline, counter: Trace, numbers: Ints) -> bool:
    """Hand-written loops borrow Lightning's names, but do not end every row with an `epoch` that counts from 0."""
    if LIGHTNING not in timeline.producers or (numbers[0] == 1 and counter.steps[0] <= 1):
        return False
    # Callbacks such as LearningRateMonitor write past the rows.
    logged = [
        trace
        for trace in timeline.measures
        if trace.split == "train" and not trace.tag.startswith(("lr-", "DeviceStats"))
    ]
    if not logged:
        return True
    sample = max(logged, key=len).take(slice(_SAMPLE))
    return bool((counter.steps.take(counter.before(sample.order), mode="clip") == sample.steps)[:-1].all())


def by_rows(timeline: Timeline, counter: Trace, numbers: Ints, evidence: str) -> Verdict:
    """Also for a timeline with no training, where rows are all that there is."""
    base = int(LIGHTNING not in timeline.producers and numbers[0] == 1)
    numbers = numbers - base
    changes = np.flatnonzero(numbers[1:] != numbers[:-1])
    epochs = numbers[np.append(changes, len(numbers) - 1)]

    def label(trace: Trace) -> Labelled:
        rows = None if trace.split != "train" and trace.name.pace == "batch" else rows_of(trace, counter, opening=False)
        if rows is not None:
            return by_point(trace, numbers[rows])
        return by_cuts(trace, epochs, counter.order[changes].astype(np.int64) + 1)

    return Verdict("epoch_scalar", evidence, label, _open_epoch(timeline, counter, numbers, label), base)


def _open_epoch(timeline: Timeline, counter: Trace, numbers: Ints, label: Callable[[Trace], Labelled]) -> int | None:
    """`validate` and `test` after `fit` log an epoch that was never trained, so only the rows of `fit` count."""
    anchor = timeline.anchor
    if anchor is None:
        return None
    ended = max(last for first, last in timeline.files if first <= anchor.order[-1] <= last)
    rows = int(counter.before(ended + 1))
    if not rows:
        return None
    last = int(numbers[rows - 1])
    ends = counter.steps[:rows][np.append(numbers[1:rows] != numbers[: rows - 1], True)]
    *earlier, latest = np.diff(ends, prepend=int(anchor.steps[0]) - anchor.stride).tolist()
    closing = (label(trace) for trace in timeline.measures if trace.split != "train" or trace.name.pace == "epoch")
    closed = any(
        last in each.epochs and each.counts.max() == 1 and (len(each.epochs) > 1 or not earlier) for each in closing
    )
    if closed:  # `max_steps` closes an epoch too, but early.
        short = len(earlier) > 1 and len(set(earlier[1:])) == 1 and latest < min(earlier[1:])
    else:
        short = not earlier or latest < min(earlier) or latest + anchor.stride <= np.median(earlier)
    return last if short else last + 1
