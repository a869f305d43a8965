"""The Members view. A *moment* is one of the times at which predictions were logged.

Its routes take `name`, and may take `metric`, `method`, and a `member` for each candidate that is to take part.
"""

from __future__ import annotations

from tb_ensemble_plugin.predictions.metrics import MetricName
from tb_ensemble_plugin.predictions.results import Cause, Method, Subset, Worth
from tb_ensemble_plugin.record import Record


class PredictionsBrief(Record):
    name: str
    members: int
    """For saved predictions, the number of files."""
    jobs: int
    """More than one where separate jobs each logged a member, and 0 for saved predictions."""


class MomentScores(Record):
    index: int
    epoch: int | None
    score: float | None
    alone: dict[str, float | None]


class Candidate(Record):
    name: str
    is_member: bool
    """Unless the user chooses others."""
    suspect: Cause | None


class MemberHistory(Record):
    """`internal/member_history`: evenly spread moments, the last among them. Saved predictions have one, unscored."""

    logged: int
    moments: list[MomentScores]
    metric: MetricName
    """The one asked for, if it is among `metrics`, and else their first."""
    metrics: list[MetricName]
    methods: dict[str, list[Method]]
    """Those that suit each metric, the default first."""
    candidates: list[Candidate]


class MemberProgress(Record):
    """`internal/member_progress`, while another of these routes is at work."""

    doing: str
    done: int
    total: int


class BlendFile(Record):
    """`internal/member_blend`, which may take `classes` and `out_of_fold`."""

    suffix: str
    base64: str


class ReportedMetric(Record):
    """`worth` and `subsets` are by the moment's index, and `subsets` then by a digit for each member."""

    history: MemberHistory
    worth: dict[str, Worth]
    subsets: dict[str, dict[str, Subset]]


class ReportedMembers(Record):
    by_metric: list[ReportedMetric]
    """The default first."""
    error: str | None
    """Why there is none."""
