"""A step whose formula overlaps itself, such as `epoch + i`, `epoch * i`, or `epoch * 10 + i` with 37 batches.

It falls back with every epoch, and looks like a job that is resumed again and again. But no job is killed after
exactly as many points each time, and here each *lap* is as long as the others and gets further than the one before.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from tb_ensemble_plugin.reading.trace import Ints

FEWEST_BATCHES = 4


class Laps(NamedTuple):
    begins: Ints
    """The index of the first point of each lap after the first."""
    again: Ints
    """Those of them with which the very first lap comes again, as in the next fold."""


def laps_in(steps: Ints) -> Laps | None:
    falls = (steps[1:] < steps[:-1]).nonzero()[0] + 1
    length = int(np.gcd.reduce(falls))
    if length < FEWEST_BATCHES or (len(falls) == 1 and len(steps) != 2 * length):
        return None
    begins = np.arange(length, len(steps), length)
    firsts, lasts = steps[::length], steps[length - 1 :: length]
    stood_still = firsts[:-1] == lasts[: len(begins)]  # As `epoch * i` does in epoch 0.
    if not ((firsts[1:] < lasts[: len(begins)]) | stood_still).all():
        return None
    is_again = (firsts[1:] == firsts[0]) & (steps.take(begins + 1, mode="clip") == steps[1])
    is_again &= begins + 1 < len(steps)
    gets_further = (lasts[1:] > lasts[:-1]) & ~is_again[: len(lasts) - 1]
    if not gets_further[:1].any() or not (gets_further | is_again[: len(lasts) - 1]).all():
        return None
    return Laps(begins, begins[is_again])
