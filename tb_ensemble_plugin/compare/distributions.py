"""The tails of Student's t and of Fisher's F. SciPy has them, but is too large to install for these few lines."""

from __future__ import annotations

import math

_FRACTION_DEPTH = 200


def _incomplete_beta(x: float, a: float, b: float) -> float:
    """The regularised one, from its continued fraction (DLMF 8.17.22)."""
    if not 0 < x < 1:
        return float(x >= 1)
    if x > (a + 1) / (a + b + 2):
        return 1 - _incomplete_beta(1 - x, b, a)
    tail = 1.0
    for term in range(_FRACTION_DEPTH, 0, -1):
        m = term // 2
        numerator = -(a + m) * (a + b + m) if term % 2 else m * (b - m)
        tail = 1 + numerator * x / ((a + term - 1) * (a + term)) / tail
    scale = a * math.log(x) + b * math.log1p(-x) + math.lgamma(a + b) - math.lgamma(a) - math.lgamma(b)
    return math.exp(scale) / a / tail


def f_tail(f: float, above: float, below: float) -> float:
    """The chance of a larger ratio, with these degrees of freedom above and below the line."""
    return _incomplete_beta(below / (below + above * f), below / 2, above / 2)


def two_sided_p(t: float, freedom: float) -> float:
    return f_tail(t * t, 1, freedom)


def critical_95(freedom: float) -> float:
    """The `t` beyond which, on both sides together, 5% of the distribution lies."""
    low, high = 1.9, 13.0  # It falls from 12.71 at one degree of freedom to 1.96.
    while high - low > 1e-12:
        middle = (low + high) / 2
        low, high = (middle, high) if two_sided_p(middle, freedom) > 0.05 else (low, middle)
    return low
