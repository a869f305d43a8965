"""One logger writes an accuracy as 0.91, and another as 91."""

from __future__ import annotations

from collections.abc import Mapping

from tb_ensemble_plugin.logs.model import Problem
from tb_ensemble_plugin.patterns import regex

_A_SHARE = regex(r"(?<![a-z])(accuracy|acc|top|f1|precision|recall|auc|auroc|m?iou|dice|m?ap)(?![a-z])")
_SURELY_IN_PERCENT = 2


def mixed_units(metric: str, bests: Mapping[str, float | None]) -> tuple[Problem, ...]:
    """A run that reached under 1% cannot be told from one that logs fractions, so neither is converted."""
    fractions = [name for name, best in bests.items() if best is not None and 0 < best <= 1]
    percents = [name for name, best in bests.items() if best is not None and _SURELY_IN_PERCENT < best <= 100]
    if not (fractions and percents and _A_SHARE.search(metric)):
        return ()
    message = f"seems to be in percent in {percents[0]} and a fraction in {fractions[0]}; they are ranked as logged"
    return (Problem(metric, message),)
