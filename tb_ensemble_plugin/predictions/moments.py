"""An ensemble's predictions at one time: which records make them up, and the arrays that they hold."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from tb_ensemble_plugin.errors import NotFound
from tb_ensemble_plugin.logs.model import Problem
from tb_ensemble_plugin.payload.documents import unreadable
from tb_ensemble_plugin.payload.predictions import unpack
from tb_ensemble_plugin.predictions.scores import Predictions
from tb_ensemble_plugin.predictions.sources import Record, Source, by_epoch, examples_of


@dataclass(frozen=True)
class Moment:
    names: tuple[str, ...]
    records: tuple[Record, ...]
    """One for each job."""

    @property
    def epoch(self) -> int | None:
        epochs = {record.epoch for record in self.records}
        return epochs.pop() if len(epochs) == 1 else None


class Damaged(NotFound):
    def __init__(self, problem: Problem) -> None:
        super().__init__(f"{problem.path}: {problem.message}")
        self.problem = problem


def moments_of(source: Source) -> list[Moment]:
    """Oldest first. For separate jobs: the epochs that all of them logged, and at the end each one's latest."""
    if len(source.tracks) == 1:
        track = source.tracks[0]
        alike = [record for record in track.records if record.header.classifies == track.latest.classifies]
        return [Moment(record.header.members, (record,)) for record in alike]
    names = tuple(track.latest.members[0] for track in source.tracks)
    if len(set(names)) < len(names):
        runs = [track.run for track in source.tracks]
        names = tuple(run if runs.count(run) == 1 else f"{run}: {name}" for run, name in zip(runs, names, strict=True))
    logged = [by_epoch(track) for track in source.tracks]
    common = [tuple(one[epoch] for one in logged) for epoch in logged[0] if all(epoch in one for one in logged)]
    latest = tuple(track.records[-1] for track in source.tracks)
    matching = [found for found in common if all(examples_of(r.header) == examples_of(latest[0].header) for r in found)]
    return [Moment(names, records) for records in (*(found for found in matching if found != latest), latest)]


def load(moment: Moment) -> Predictions:
    """Raises Damaged."""
    parts = []
    for record in moment.records:
        try:
            parts.append(unpack(record.header, record.numbers.text()))
        except (OSError, ValueError) as error:
            raise Damaged(unreadable(record.numbers, "the predictions", error)) from None
    weights = [weight for record in moment.records for weight in record.header.weights or ()]
    count = len(moment.names)
    if len(weights) < count:
        weights = [1 / count] * count
    return Predictions(moment.names, np.array(weights), parts[0][0], np.concatenate([values for _, values in parts]))
