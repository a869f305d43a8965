"""`tb-ensemble explain`."""

from __future__ import annotations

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


class Explanation(Record):
    experiment: str
    runs: list[str]
    producer: str
    step: str
    """What a step is."""
    epochs: int | None
    boundaries: Boundaries
    evidence: str
    reasons: list[Reason]
    """Why it is one training, and the rules that apply to all of it."""
    restarts: list[ExplainedRestart]
    tags: list[ExplainedTag]
    tags_left_out: int
