"""`tb-ensemble explain`."""

from __future__ import annotations

from typing import Literal, TypeAlias

from tb_ensemble_plugin.record import Record
from tb_ensemble_plugin.wire.types.common import Basis, Boundaries, Goal, Kind, Split


class Reason(Record):
    rule: str
    says: str


class ExplainedTag(Record):
    run: str
    tag: str
    metric: str
    split: Split
    goal: Goal | None
    kind: Kind
    basis: Basis
    points: int
    reasons: list[Reason]


class ExplainedRestart(Reason):
    step: int
    replaced: int
    lost_after: int | None
    """The last step that was written before it, if others are missing between."""


Outcome: TypeAlias = Literal["chosen", "agrees", "ruled_out", "undecided"]


class ExplainedReading(Record):
    reads: str
    """How the logs would be read, such as `each validation ends an epoch`."""
    outcome: Outcome
    why: str


class Explanation(Record):
    experiment: str
    runs: list[str]
    producer: str
    step: str
    """What a step is."""
    epochs: int | None
    boundaries: Boundaries
    evidence: str
    readings: list[ExplainedReading]
    """The readings of its epochs that were proposed, the likeliest first."""
    stated: list[str]
    """What its folder states."""
    reasons: list[Reason]
    """Why it is one training, and the rules that apply to all of it."""
    restarts: list[ExplainedRestart]
    tags: list[ExplainedTag]
    tags_left_out: int
