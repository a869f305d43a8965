"""What a report holds, in `<script type="application/json" id="ensemble-data">`, once it is unpacked."""

from __future__ import annotations

from tb_ensemble_plugin.record import Record
from tb_ensemble_plugin.wire.types.curves import Batches, RunCurves
from tb_ensemble_plugin.wire.types.explanation import Explanation
from tb_ensemble_plugin.wire.types.highlights import Highlights
from tb_ensemble_plugin.wire.types.members import ReportedMembers
from tb_ensemble_plugin.wire.types.models import EnsembleDetail
from tb_ensemble_plugin.wire.types.overview import Overview
from tb_ensemble_plugin.wire.types.phases import StatedOptimizers
from tb_ensemble_plugin.wire.types.standings import Standings


class ReportedBatches(Batches):
    training_step: list[float] | None
    """`x` on the step axis, where that is not `step`."""


class ReportedStandings(Standings):
    lacking: list[str]
    """More runs that lack the metric. Their rows would be the last of `rows` but for the name."""


class ReportData(Record):
    overview: Overview
    highlights: Highlights
    optimizers: StatedOptimizers
    curves: dict[str, dict[str, RunCurves]]
    """By metric, then by experiment."""
    finest_curves: dict[str, dict[str, RunCurves]]
    """Those that differ on the step and time axes."""
    standings: dict[str, dict[str, ReportedStandings]]
    """By metric, then by split and goal, as in `validation min`."""
    batches: dict[str, ReportedBatches]
    explanations: dict[str, Explanation]
    ensembles: dict[str, dict[str, EnsembleDetail]]
    """By run, then by iteration or "final"."""
    members: dict[str, ReportedMembers]
