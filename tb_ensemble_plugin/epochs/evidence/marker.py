"""Our Writer's `end_epoch`."""

from __future__ import annotations

import numpy as np

from tb_ensemble_plugin.epochs.evidence.marks import Past, by_marks
from tb_ensemble_plugin.epochs.labels import Verdict, by_cuts
from tb_ensemble_plugin.epochs.timeline import Timeline

_EVIDENCE = "Epochs end where end_epoch was called."


def read(timeline: Timeline, past: Past) -> Verdict | None:
    marker = timeline.marker
    if marker is None:
        return None
    numbers: list[int] = []
    for given in marker.values.tolist():
        following = numbers[-1] + 1 if numbers else 0
        numbers.append(int(given) if following < given < 2**53 else following)
    if timeline.anchor is not None and (timeline.damaged or numbers[-1] - numbers[0] >= len(numbers)):
        return by_marks(timeline, "marker", _EVIDENCE, marker.order, np.array(numbers), opening=False)
    # The user placed each marker, so whatever comes before it is of its epoch.
    epochs = np.array([*numbers, numbers[-1] + 1])
    return Verdict("marker", _EVIDENCE, lambda trace: by_cuts(trace, epochs, marker.order), numbers[-1] + 1)
