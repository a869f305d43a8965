"""Windows: equal spans of steps, which stand in for epochs where those are unknown or too few to draw."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from tb_ensemble_plugin.curves.aggregate.batches import plotted_values
from tb_ensemble_plugin.curves.aggregate.part import Part
from tb_ensemble_plugin.curves.aggregate.table import Table, tabulate, with_last_partial
from tb_ensemble_plugin.curves.timeline import Floats, Ints, changes_in, middle

MOST_WINDOWS = 100
_ROUND_WIDTHS = (1, 2, 4, 5)
"""Times a power of ten. None is over twice the one before, so the longest run gets 50 to 100 windows."""
_FAR_SHORTER = 10


def widths_for(spans: Mapping[str, float]) -> dict[str, int]:
    """By run, from how many steps each spans. They share one width, but for those that it would shrink to dots."""
    widths, longest, width = {}, np.inf, 1
    for name, span in sorted(spans.items(), key=lambda item: -item[1]):
        if span * _FAR_SHORTER < longest:
            candidates = (digit * 10**power for power in range(19) for digit in _ROUND_WIDTHS)
            longest, width = span, next((each for each in candidates if span <= each * MOST_WINDOWS), 10**18)
        widths[name] = width
    return widths


def window_numbers(steps: Floats, width: int) -> Ints:
    """Window `n` ends with step `n * width`."""
    return np.ceil(steps / width).clip(-(2**62), 2**62).astype(np.int64)


def windows_in(part: Part, width: int) -> tuple[Table, Floats]:
    """Also returns the training step of each window's last point."""
    steps, sizes = part.training_steps(slice(None)), part.sizes
    order = np.argsort(steps, kind="stable") if (steps[1:] < steps[:-1]).any() else slice(None)
    steps, values, sizes = steps[order], plotted_values(part)[0][order], None if sizes is None else sizes[order]
    numbers = window_numbers(steps, width)
    if len(numbers) > 1 and numbers[0] == 0 and numbers[min(2, len(numbers) - 1)] <= 1 and width > 1:
        numbers = np.maximum(numbers, 1)  # Step 0 is no window by itself.
    bounds = np.concatenate([[0], changes_in(numbers), [len(numbers)]])
    table = tabulate(numbers[bounds[:-1]], bounds, part.trace.steps[order], values, part.wall_times[order], sizes)
    is_short = 2 * table.count[-1] < middle(table.count[-6:])
    return with_last_partial(table) if is_short else table, steps[bounds[1:] - 1]
