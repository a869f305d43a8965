"""What each member costs, and the number of parameters of any subset of them, with shared weights counted once."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from tb_ensemble_plugin.architecture.counting import Work, distinct_weights, total, work_of
from tb_ensemble_plugin.architecture.model import Ensemble, Layer
from tb_ensemble_plugin.predictions.moments import Moment

Counts = Mapping[tuple[int, str], int]
"""By job and weight."""


@dataclass(frozen=True)
class Sizes:
    members: tuple[Counts | None, ...]
    common: Counts | None
    """What any subset needs too: a trunk or a head."""
    work: tuple[Work, ...]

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


def runs_of(
    moment: Moment, names: Sequence[str], files: Mapping[str, str], is_run: Callable[[str], bool]
) -> list[str | None]:
    """The run that logged each member, or the nearest whose folder holds its file, or else the one of its name."""
    if moment.saved:
        folders = ([str(folder) for folder in PurePosixPath(files[name]).parents] for name in names)
        around = [None if above[0].startswith(("..", "/")) else next(filter(is_run, above), None) for above in folders]
        return [run or (name if is_run(name) else None) for run, name in zip(around, names, strict=True)]
    runs = [record.run for record in moment.records for _ in record.header.members]
    return [runs[moment.names.index(name)] for name in names]


def sizes_of(
    moment: Moment, names: Sequence[str], runs: Sequence[str | None], model_of: Callable[[str], Ensemble | None]
) -> Sizes:
    """Members are matched by name. One that has its run to itself is that run's whole model."""
    logged = {shown: one.header.members[0] for shown, one in zip(moment.names, moment.records, strict=False)}
    is_one_job = len(moment.records) == 1 and len(moment.names) > 1
    found: list[tuple[int, Sequence[Layer]]] = []
    common: Counts | None = {}
    for shown, run in zip(names, runs, strict=True):
        model, job = None if run is None else model_of(run), runs.index(run)
        name = shown if is_one_job else logged.get(shown, shown)
        named = {member.name: member.layers for member in model.members} if model else {}
        if model and not is_one_job and runs.count(run) == 1 and (len(named) == 1 or name not in named):
            found.append((job, model.all_layers()))
            continue
        # The files `lgbm_fold0.txt` and `lgbm_fold1.txt` together made the predictions of `lgbm`.
        folds = [layer for own, layers in named.items() if own.startswith(f"{name} ") for layer in layers]
        found.append((job, named.get(name, folds)))
        if model and model.layers:
            common = _counts(job, model.layers)
    return Sizes(tuple(_counts(*one) for one in found), common, tuple(work_of(layers) for _, layers in found))


def _counts(job: int, layers: Sequence[Layer]) -> Counts | None:
    params, at_least = total(layers)
    if not layers or params is None or at_least:
        return None
    return {(job, key): math.prod(weight.shape) for key, weight in distinct_weights(layers).items()}
