"""Predictions in memory, with what was learnt while reading them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from tb_ensemble_plugin.errors import NotFound
from tb_ensemble_plugin.logs.model import Problem
from tb_ensemble_plugin.predictions.scores import Predictions


@dataclass(frozen=True, eq=False)
class Loaded:
    predictions: Predictions
    given_examples: int
    """More than there are, where the Writer kept a sample."""
    files: Mapping[str, str] = field(default_factory=dict)
    """By member, where they came from saved files."""
    notes: tuple[str, ...] = ()
    problems: tuple[Problem, ...] = ()
    """The files that were left out."""


class Damaged(NotFound):
    """Nothing is left to score."""

    def __init__(self, *problems: Problem) -> None:
        more = f" ({len(problems) - 3} more files have problems)" if len(problems) > 3 else ""
        super().__init__("; ".join(f"{problem.path}: {problem.message}" for problem in problems[:3]) + more)
        self.problems = problems
