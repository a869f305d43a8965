"""`tb-ensemble epochs`."""

from __future__ import annotations

from tb_ensemble_plugin.record import Record
from tb_ensemble_plugin.wire.types.common import Boundaries, Kind, Split


class Epoch(Record):
    epoch: int
    mean: float | None
    min: float | None
    max: float | None
    count: int
    nonfinite: int
    first_step: int
    last_step: int
    partial: bool


class Series(Record):
    run: str
    tag: str
    metric: str
    split: Split
    kind: Kind
    boundaries: Boundaries
    runs: list[str]
    weighted: bool
    evidence: str
    caveat: str | None
    """Says so where the means are approximate, or are of a sample of the batches."""
    final: float | None
    """The value of a final result, which is of no epoch."""
    epochs: list[Epoch]
