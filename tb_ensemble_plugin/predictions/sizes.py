"""The number of parameters of any subset of the members, with shared weights counted once."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from tb_ensemble_plugin.architecture.counting import distinct_weights, total
from tb_ensemble_plugin.architecture.model import Ensemble, Layer
from tb_ensemble_plugin.predictions.moments import Moment
from tb_ensemble_plugin.predictions.sources import Source

Counts = Mapping[tuple[int, str], int]
"""By job and weight."""


@dataclass(frozen=True)
class Sizes:
    members: tuple[Counts | None, ...]
    common: Counts | None
    """What any subset needs too: a trunk or a head."""

    def own(self, member: int) -> int | None:
        counts = self.members[member]
        return None if counts is None else sum(counts.values())

    def of(self, members: Iterable[int]) -> int | None:
        merged: dict[tuple[int, str], int] = {}
        for counts in (self.common, *(self.members[member] for member in members)):
            if counts is None:
                return None
            merged |= counts
        return sum(merged.values())


def sizes_of(source: Source, moment: Moment, model_of: Callable[[str], Ensemble | None]) -> Sizes:
    """Members are matched by name. A job that has its run to itself is that run's whole model."""
    runs = [track.run for track in source.tracks]
    found: list[Counts | None] = []
    common: Counts | None = {}
    for run, record in zip(runs, moment.records, strict=True):
        model, job = model_of(run), runs.index(run)
        named = {member.name: member.layers for member in model.members} if model else {}
        names = record.header.members
        if model and len(names) == 1 and runs.count(run) == 1 and (len(named) == 1 or names[0] not in named):
            found.append(_counts(job, [*model.layers, *(layer for layers in named.values() for layer in layers)]))
            continue
        found += [_counts(job, named.get(name, ())) for name in names]
        if model and model.layers:
            common = _counts(job, model.layers)
    return Sizes(tuple(found), common)


def _counts(job: int, layers: Sequence[Layer]) -> Counts | None:
    params, at_least = total(layers)
    if not layers or params is None or at_least:
        return None
    return {(job, key): math.prod(weight.shape) for key, weight in distinct_weights(layers).items()}
