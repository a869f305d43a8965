"""Finds the weights, none negative and with a sum of one, at which a convex loss of a mixture is least.

SciPy could do it, but would double the size of a plain install.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from tb_ensemble_plugin.predictions.truth import Floats

_ROUNDS = 40
_RIDGE = 1e-9
"""It shares the weight evenly between members that are copies of one another."""


def least_log_loss(probabilities: Floats) -> Floats:
    """By Newton's method. Each member has a row: the probabilities, all above 0, that it gave the true classes."""

    def next_guess(weights: Floats, mixed: Floats) -> Floats:
        shares = probabilities / mixed
        return least_quadratic(shares @ shares.T, 2 * shares.sum(axis=1), weights)

    return _descend(probabilities, lambda mixed: -float(np.log(mixed).mean()), next_guess, 1e-8)


def least_squared_error(errors: Floats) -> Floats:
    """Each member has a row of errors."""
    count = len(errors)
    return least_quadratic(errors @ errors.T, np.zeros(count), np.full(count, 1 / count))


def least_absolute_error(errors: Floats) -> Floats:
    """By least squares again and again, with each example weighed down by its last error."""

    def next_guess(weights: Floats, mixed: Floats) -> Floats:
        sizes = np.abs(mixed)
        scaled = errors / np.sqrt(sizes + 1e-4 * sizes.mean() + 1e-300)
        return least_quadratic(scaled @ scaled.T, np.zeros(len(errors)), weights)

    return _descend(errors, lambda mixed: float(np.abs(mixed).mean()), next_guess, 1e-6)


def _descend(
    rows: Floats, loss_of: Callable[[Floats], float], next_guess: Callable[[Floats, Floats], Floats], tolerance: float
) -> Floats:
    weights = np.full(len(rows), 1 / len(rows))
    mixed = weights @ rows
    for _ in range(_ROUNDS):
        loss, guess = loss_of(mixed), next_guess(weights, mixed)
        aim = guess @ rows
        losses = {step: loss_of((1 - step) * mixed + step * aim) for step in (1, 0.9, 0.5, 0.1, 0.01)}
        step = min(losses, key=losses.__getitem__)
        if losses[step] < loss:
            weights, mixed = (1 - step) * weights + step * guess, (1 - step) * mixed + step * aim
        if not loss - losses[step] > tolerance * loss:
            break
    return weights


def least_quadratic(curvature: Floats, pull: Floats, start: Floats, sums_to_one: bool = True) -> Floats:
    """Minimises w·curvature·w / 2 − pull·w by an active set: members leave at weight 0, and return if they help."""
    sizes = np.sqrt(curvature.diagonal())
    # On one scale, a member with huge errors does not drown the others in rounding.
    scales = 1 / np.maximum(sizes, 1e-9 * (sizes[sizes > 0].min() if sizes.any() else 1))
    weights, is_free = start.copy(), start > 0
    for _ in range(4 * len(weights) + 10):
        free = np.flatnonzero(is_free)
        sides = np.stack([pull[free], np.ones(len(free))], axis=1) * scales[free, None]
        system = curvature[free][:, free] * np.outer(scales[free], scales[free]) + _RIDGE * np.eye(len(free))
        pulled, even = np.linalg.solve(system, sides).T * scales[free]
        price = (1 - pulled.sum()) / even.sum() if sums_to_one else 0
        aim = pulled + price * even
        if (aim < 0).any():
            reach = np.where(aim < 0, weights[free] / np.maximum(weights[free] - aim, 1e-300), np.inf)
            weights[free] = (weights[free] + reach.min() * (aim - weights[free])).clip(0)
            weights[free[reach.argmin()]], is_free[free[reach.argmin()]] = 0, False
            continue
        weights[free] = aim
        slopes = np.where(is_free, 0, (curvature @ weights - pull - price) * scales)
        if slopes.min() >= -1e-8 * max(abs(price), np.abs(pull).max()) * scales[slopes.argmin()]:
            break
        is_free[slopes.argmin()] = True
    return np.asarray(weights / weights.sum() if sums_to_one else weights)
