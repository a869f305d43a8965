"""Windows: equal spans of steps, which stand in for epochs where those are unknown or too few to draw."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from tb_ensemble_plugin.curves.batches import plotted_values
from tb_ensemble_plugin.curves.rank_series import RankSeries
from tb_ensemble_plugin.curves.series import Series
from tb_ensemble_plugin.curves.table import Table, tabulate, with_last_partial
from tb_ensemble_plugin.reading.losses import median_of, noise_of
from tb_ensemble_plugin.reading.trace import Floats, Ints, changes_in, middle

MOST_WINDOWS = 100
_ROUND_WIDTHS = (1, 2, 4, 5)
"""Times a power of ten. None is over twice the one before, so the longest run gets 50 to 100 windows."""
_FAR_SHORTER = _FEWEST_WINDOWS = 10
_LUCK = 0.01
"""How much of its level a window's mean may owe to noise."""
_POINTS_FOR_NOISE = 1000
_EXACT_STEPS = 2**53


def widths_for(spans: Mapping[str, float]) -> dict[str, int]:
    """By run, from how many steps each spans. They share one width, but for those that it would shrink to dots."""
    widths, longest, width = {}, np.inf, 1
    for name, span in sorted(spans.items(), key=lambda item: -item[1]):
        if span * _FAR_SHORTER < longest:
            longest, width = span, round_width(span / MOST_WINDOWS)
        widths[name] = width
    return widths


def round_width(least: float) -> int:
    candidates = (digit * 10**power for power in range(19) for digit in _ROUND_WIDTHS)
    return next((each for each in candidates if least <= each), 10**18)


def own_width(series: Sequence[Series]) -> int:
    """The best of narrow windows is partly luck, so noisy points are ranked by wider ones, up to a tenth of all."""
    lead = max(series, key=lambda one: (one.split == "train", len(one.lead.trace)))
    values, least = plotted_values(lead.lead)[0], lead.span / MOST_WINDOWS
    if len(values) > MOST_WINDOWS:
        recent = values[-min(len(values) // 2, _POINTS_FOR_NOISE) :]
        with np.errstate(all="ignore"):
            points = np.square(noise_of(recent) / (_LUCK * abs(np.float64(median_of(recent)))))
        least = max(least, min(points * lead.span / len(values), lead.span / _FEWEST_WINDOWS)) if points > 1 else least
    return round_width(least)


def window_numbers(steps: Ints | Floats, width: int) -> Ints:
    """Window `n` ends with step `n * width`."""
    return np.ceil(steps / width).clip(-(2**62), 2**62).astype(np.int64)


def windows_in(rank: RankSeries, width: int) -> tuple[Table, Floats]:
    """Also returns the training step of each window's last point."""
    values, logged = plotted_values(rank)[0], rank.trace.steps
    steps = logged if rank.has_training_steps and rank.trace.ascends else rank.training_steps(slice(None))
    if steps is logged or not (steps[1:] < steps[:-1]).any():
        numbers, bounds = _windows_of(steps, width)
        table = tabulate(rank.trace, numbers, bounds, values)
    else:
        order = np.argsort(steps, kind="stable")
        numbers, bounds = _windows_of(steps := steps[order], width)
        table = tabulate(rank.trace.take(order), numbers, bounds, values[order])
    is_short = 2 * table.count[-1] < middle(table.count[-6:])
    return with_last_partial(table) if is_short else table, steps[bounds[1:] - 1].astype(np.float64)


def _windows_of(steps: Ints | Floats, width: int) -> tuple[Ints, Ints]:
    """The numbers of the windows that these ascending steps lie in, and the bounds of their points."""
    first, last = (-(-int(step) // width) for step in (steps[0], steps[-1]))
    # Step 0 is no window by itself.
    begins_at = 1 if first == 0 and len(steps) > 1 and steps[min(2, len(steps) - 1)] <= width > 1 else first
    if max(-first, last) * width < _EXACT_STEPS and last - first < len(steps):
        # Searching for each window's end saves a look at every point.
        numbers = np.arange(begins_at, max(last, begins_at) + 1)
        ends = steps.searchsorted(numbers * width, "right")
        bounds = np.concatenate([[0], ends])
        filled = ends > bounds[:-1]
        return numbers[filled], np.concatenate([[0], ends[filled]])
    numbers = window_numbers(steps, width)
    numbers = np.maximum(numbers, 1) if begins_at > first else numbers
    bounds = np.concatenate([[0], changes_in(numbers), [len(numbers)]])
    return numbers[bounds[:-1]], bounds
