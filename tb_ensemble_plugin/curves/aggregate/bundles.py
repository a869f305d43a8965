"""Short series laid end to end, so that an array operation's fixed cost is paid once for hundreds of them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from tb_ensemble_plugin.curves.boundaries.labels import Labelled
from tb_ensemble_plugin.curves.timeline import Ints

_LONG = 4096
_MOST_SERIES = 512


@dataclass(frozen=True, eq=False)
class Bundle:
    members: list[int]
    """The index of each among the series that were given."""
    joined: Labelled
    """Its epochs begin again with each member, and its trace's names and order mean nothing."""
    rows: Ints
    """Member `i` has the epochs `rows[i]` up to `rows[i + 1]` of `joined`."""


def bundles_of(series: Sequence[Labelled]) -> Iterator[Bundle]:
    """A long series is a bundle by itself, and is not copied."""
    alike: defaultdict[Hashable, list[int]] = defaultdict(list)
    for index, labelled in enumerate(series):
        trace = labelled.trace
        if len(trace.steps) > _LONG:
            yield Bundle([index], labelled, np.array([0, len(labelled.epochs)]))
        else:
            alike[trace.values.dtype, trace.sizes is None].append(index)
    for indices in alike.values():
        for begin in range(0, len(indices), _MOST_SERIES):
            members = indices[begin : begin + _MOST_SERIES]
            yield _bundle(members, [series[index] for index in members])


def _bundle(members: list[int], parts: list[Labelled]) -> Bundle:
    traces = [part.trace for part in parts]
    trace = replace(
        traces[0],
        steps=np.concatenate([trace.steps for trace in traces]),
        wall_times=np.concatenate([trace.wall_times for trace in traces]),
        values=np.concatenate([trace.values for trace in traces]),
        sizes=None if traces[0].sizes is None else np.concatenate([t.sizes for t in traces if t.sizes is not None]),
    )
    # From one member's last bound to the next one's first is the only place where bounds do not ascend.
    counts = np.diff(np.concatenate([part.bounds for part in parts]))
    bounds = np.append(0, np.cumsum(counts[counts > 0]))
    rows = np.cumsum([0, *[len(part.epochs) for part in parts]])
    return Bundle(members, Labelled(trace, np.concatenate([part.epochs for part in parts]), bounds), rows)
