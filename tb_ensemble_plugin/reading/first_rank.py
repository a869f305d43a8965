"""Often only the first rank logs what marks the epochs. Another may use its boundaries if it is seen to keep step."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from tb_ensemble_plugin.reading.epochs import NO_EPOCH, Epochs
from tb_ensemble_plugin.reading.marks import Beside
from tb_ensemble_plugin.reading.reading import Reading
from tb_ensemble_plugin.reading.trace import Floats, Trace


def borrowed(train: Trace, theirs: Epochs, their_reading: Reading) -> Reading | None:
    """`theirs` is the first rank's training. A rank that joined at a resume begins partway through it."""
    joined = int(np.argmax(theirs.trace.steps == train.steps[0]))
    steps = theirs.trace.steps[joined : joined + len(train)]
    if not np.array_equal(train.steps[: len(steps)], steps):
        return None
    end, times = joined + len(steps), theirs.trace.wall_times
    if len(steps) < len(train) or end < len(theirs.trace):
        # Ranks with shards of unequal size count the same steps at different speeds.
        lag = _seconds_after_settling(train.wall_times[: len(steps)]) - _seconds_after_settling(times[joined:end])
        epoch_seconds = np.median(np.diff(times)) * np.median(theirs.counts) if end > 1 else 0
        if not abs(lag) < epoch_seconds / 4:
            return None
    numbers = np.full(len(train), NO_EPOCH)
    numbers[: len(steps)] = np.repeat(theirs.numbers, theirs.counts)[joined:end]
    last = int(numbers[len(steps) - 1]) if end not in theirs.bounds else their_reading.open_epoch
    return replace(their_reading, clock=Beside(train, numbers), open_epoch=last)


def _seconds_after_settling(wall_times: Floats) -> float:
    """From early on to the last point. Ranks start up at different speeds, so the very first points are left out."""
    return float(wall_times[-1] - np.median(wall_times[: len(wall_times) // 4 + 1]))
