"""Whether a difference between two scores on the same examples is more than the luck of which examples they were."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from tb_ensemble_plugin.predictions.metrics import Metric
from tb_ensemble_plugin.predictions.results import Interval
from tb_ensemble_plugin.predictions.truth import Floats

FEWEST_EXAMPLES = 20


@dataclass(frozen=True, eq=False)
class Measured:
    score: float
    influences: Floats
    """One for each example, or for each group of examples that are not independent."""
    is_by_example: bool = True


@dataclass(frozen=True)
class Gain:
    """Positive where the first of the two is better. `low` and `high` bound a paired 95% interval."""

    size: float
    low: float | None
    high: float | None

    @property
    def is_real(self) -> bool:
        return self.low is not None and self.high is not None and (self.low > 0 or self.high < 0)

    @property
    def interval(self) -> Interval | None:
        return None if self.low is None or self.high is None else Interval(self.low, self.high, self.is_real)


def gain(metric: Metric, first: Measured | None, second: Measured | None) -> Gain | None:
    if first is None or second is None:
        return None
    size = first.score - second.score if metric.sign > 0 else second.score - first.score
    apart = first.influences - second.influences
    count = len(apart)
    with np.errstate(all="ignore"):
        squares = float(np.square(apart - apart.mean()).sum()) if count >= FEWEST_EXAMPLES else math.nan
    if not math.isfinite(squares):
        return Gain(size, None, None)
    if metric.goes_by == "answers" and first.is_by_example:
        # Four examples that all change for the better look certain, and are not. As Bonett and Price do, one more
        # change in each direction is counted in. It then takes six, as in McNemar's exact test.
        squares += 2 * max(float(np.abs(apart).max()), 1) ** 2
    # Student's 97.5th percentile, from its expansion in the degrees of freedom.
    quantile = 1.959964 + 2.372272 / (count - 1) + 2.822499 / (count - 1) ** 2
    # Members that are copies of one another differ by rounding, which must not pass for a finding.
    reach = max(quantile * math.sqrt(squares / (count - 1) / count), 1e-9 * abs(first.score))
    return Gain(size, size - reach, size + reach)
