"""Whether two groups differ by more than their repeats do. frontend/src/compare/statistics.ts is its twin."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

from tb_ensemble_plugin.compare.distributions import critical_95, two_sided_p
from tb_ensemble_plugin.compare.groups import mean_and_std

ENOUGH_RUNS = 3
"""With fewer in a group, a test that finds nothing says little."""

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
    by_fold = _differences_by_fold(first, second)
    paired = bool(by_fold)
    samples = [by_fold] if paired else [[v for v, _ in side] for side in (first, second)]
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


def usual_difference(new: Sequence[Score], baseline: Sequence[Score]) -> float | None:
    """Two standard errors of the difference in means, or None without repeats.

    A t-test would excuse almost anything between two pairs of seeds. And one bad seed must not excuse its own run, so
    the new spread counts only up to twice the baseline's, or up to a tenth of a single baseline's score.
    """
    mean, old = mean_and_std([value for value, _ in baseline])
    most = abs(mean or 0) / 10 if old is None else 2 * old
    by_fold = _differences_by_fold(new, baseline)
    own = mean_and_std(by_fold or [value for value, _ in new])[1]
    if own is None:
        return None if old is None else 2 * old * math.sqrt(1 + 1 / len(baseline))
    own = min(own, most)
    if by_fold:
        return 2 * own / math.sqrt(len(by_fold))
    return 2 * math.hypot(own / math.sqrt(len(new)), (own if old is None else old) / math.sqrt(len(baseline)))


def _differences_by_fold(first: Sequence[Score], second: Sequence[Score]) -> list[float]:
    """Empty unless both have the same folds."""
    a, b = _by_fold(first), _by_fold(second)
    return [a[fold] - b[fold] for fold in a] if len(a) > 1 and a.keys() == b.keys() and None not in a else []


def _by_fold(scores: Sequence[Score]) -> dict[str | None, float]:
    """Several seeds on one fold count as their mean."""
    values: dict[str | None, list[float]] = {}
    for value, fold in scores:
        values.setdefault(fold, []).append(value)
    return {fold: math.fsum(own) / len(own) for fold, own in values.items()}
