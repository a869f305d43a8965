"""Runs that share their epochs are worked out as one matrix, since each array operation has a fixed cost.

This only saves time: a part that is not prepared here gives the same results by itself.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from tb_ensemble_plugin.curves.boundaries.history import Entry
from tb_ensemble_plugin.curves.boundaries.labels import Labelled
from tb_ensemble_plugin.curves.part import Part
from tb_ensemble_plugin.curves.running_means import may_settle
from tb_ensemble_plugin.curves.series import Series
from tb_ensemble_plugin.curves.table import tabulate_alike

_FEWEST_ALIKE, _POINTS_AT_ONCE = 4, 1 << 18


def prepare_together(series: Iterable[Series]) -> None:
    alike: defaultdict[Entry, list[Part]] = defaultdict(list)
    for one in series:
        part = one.parts[0]
        if "statistics" not in vars(part) and not part.readings.batch_sizes:
            alike[part.entry].append(part)
    for entry, parts in alike.items():
        if len(parts) >= _FEWEST_ALIKE and entry.labelled:
            count = _POINTS_AT_ONCE // len(entry.trace) + 1
            for first in range(0, len(parts), count):
                _prepare(parts[first : first + count], entry.labelled)


def _prepare(parts: Sequence[Part], labelled: Labelled) -> None:
    trace = labelled.trace
    values = [part.readings.values(trace) for part in parts]
    if len({own.dtype for own in values}) > 1:
        return
    matrix, times = np.array(values), np.array([part.readings.wall_times(trace) for part in parts])
    tables = tabulate_alike(labelled.epochs, labelled.bounds, trace.steps, matrix, times)
    for part, table, settles in zip(parts, tables, may_settle(matrix, labelled).tolist(), strict=True):
        vars(part).update(statistics=table, may_settle=settles)
