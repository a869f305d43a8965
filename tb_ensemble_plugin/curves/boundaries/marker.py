"""Our Writer's `end_epoch`."""

from __future__ import annotations

import numpy as np

from tb_ensemble_plugin.curves.boundaries.labels import Labelled, Verdict, by_cuts, by_point
from tb_ensemble_plugin.curves.boundaries.marks import Past, by_marks
from tb_ensemble_plugin.reading.timeline import Timeline, Trace, numbers_in

_EVIDENCE = "Epochs end where end_epoch was called."


def read(timeline: Timeline, past: Past) -> Verdict | None:
    marker = timeline.marker
    if marker is None:
        return None
    numbers: list[int] = []
    for given in numbers_in(marker).tolist():
        following = numbers[-1] + 1 if numbers else 0
        numbers.append(int(given) if following < given < 2**53 else following)
    if timeline.train is not None and (timeline.damaged or numbers[-1] - numbers[0] >= len(numbers)):
        return by_marks(timeline, "marker", _EVIDENCE, marker.order, np.array(numbers), opening=False)
    # The user placed each marker, so whatever comes before it is of its epoch.
    epochs = np.array([*numbers, numbers[-1] + 1])
    train = timeline.train

    def label(trace: Trace) -> Labelled:
        if train is None or trace.place == marker.place or trace.name.pace != "epoch":
            return by_cuts(trace, epochs, marker.order)
        # A framework's own callback may end an epoch just after ours, but always before the next batch.
        batch_before = train.order[np.maximum(train.before(trace.order) - 1, 0)]
        return by_point(trace, epochs[marker.before(batch_before)])

    return Verdict("marker", _EVIDENCE, label, numbers[-1] + 1)
