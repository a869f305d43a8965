"""`internal/standings`: the leaderboard. The page sorts, filters and groups its rows, and works out none of them."""

from __future__ import annotations

from tb_ensemble_plugin.record import Record
from tb_ensemble_plugin.wire.types.common import Column, Split
from tb_ensemble_plugin.wire.types.comparison import Ranking, Standing, Sweep


class Stage(Record):
    """The last value in one iteration of a search."""

    iteration: int
    step: float
    value: float


class DrawnStanding(Standing):
    why_unranked: str | None
    ends_nonfinite: bool
    shape: Column
    """A few of the curve's values, for a sparkline."""
    also: dict[str, float]
    """Other metrics, where the best was."""
    tested: dict[str, float]
    """By metric, the test scores where the best was."""
    same_as: str | None
    """An earlier run that it equals in every point."""
    stages: list[Stage]


class Sweeps(Record):
    """`internal/sweeps`: of the runs that meet the conditions in `where`."""

    sweeps: list[Sweep]
    conclusion: list[str]
    """Sentences, with names between backticks."""


class Standings(Ranking, Sweeps):
    caution: str | None
    """What the metric leaves out."""
    varying: list[str]
    set_aside: dict[str, str]
    rows: list[DrawnStanding]
    """Best first."""
    also: dict[str, Split]
