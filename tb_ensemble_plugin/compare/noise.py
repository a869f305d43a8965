"""Whether two groups differ by more than their repeats do. frontend/src/compare/statistics.ts is its twin."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

from tb_ensemble_plugin.compare.distributions import critical_95, two_sided_p
from tb_ensemble_plugin.compare.groups import mean_and_std

Verdict = Literal["real", "noise", "too_few", "no_spread"]
Score = tuple[float, str | None]
"""A run's best value, and its fold."""


class Difference(NamedTuple):
    verdict: Verdict
    difference: float
    paired: bool
    low: float | None = None
    high: float | None = None
    p: float | None = None


def difference_of(first: Sequence[Score], second: Sequence[Score]) -> Difference:
    """The first's mean less the second's, with a 95% interval.

    Where both have the same folds, the test is paired, so that a hard fold does not count as noise. Else it is Welch's.
    """
    a, b = _by_fold(first), _by_fold(second)
    paired = len(a) > 1 and a.keys() == b.keys() and None not in a
    samples = [[a[fold] - b[fold] for fold in a]] if paired else [[v for v, _ in side] for side in (first, second)]
    means, stds = zip(*map(mean_and_std, samples), strict=True)
    difference = means[0] - sum(means[1:])
    if None in stds:
        return Difference("too_few", difference, paired)
    errors = [std / math.sqrt(len(sample)) for std, sample in zip(stds, samples, strict=True)]
    error = math.hypot(*errors)
    if error == 0:
        return Difference("no_spread", difference, paired)
    freedom = 1 / sum((own / error) ** 4 / (len(sample) - 1) for own, sample in zip(errors, samples, strict=True))
    margin = critical_95(freedom) * error
    interval = difference - margin, difference + margin
    verdict: Verdict = "real" if abs(difference) > margin else "noise"
    return Difference(verdict, difference, paired, *interval, two_sided_p(difference / error, freedom))


def _by_fold(scores: Sequence[Score]) -> dict[str | None, float]:
    """Several seeds on one fold count as their mean."""
    values: dict[str | None, list[float]] = {}
    for value, fold in scores:
        values.setdefault(fold, []).append(value)
    return {fold: math.fsum(own) / len(own) for fold, own in values.items()}
