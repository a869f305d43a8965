"""Series by epoch as flat rows."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from tb_ensemble_plugin.curves.series import Series
from tb_ensemble_plugin.wire.columns import Json
from tb_ensemble_plugin.wire.series import epochs_json

EPOCH_FIELDS = ("epoch", "mean", "min", "max", "count", "nonfinite", "first_step", "last_step", "partial")
SERIES_FIELDS = ("run", "tag", "metric", "split", "kind", "boundaries")


def series_rows(series: Sequence[Series]) -> Iterator[Json]:
    """One for each epoch, and one with no epoch for a series whose boundaries are unknown."""
    for one in series:
        named = {name: getattr(one, name) for name in SERIES_FIELDS}
        yield from [{**named, **epoch} for epoch in epochs_json(one)] or [named | dict.fromkeys(EPOCH_FIELDS)]
