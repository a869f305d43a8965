"""An ensemble's predictions at one time: which records or files make them up, and the arrays that those hold."""

from __future__ import annotations

import threading
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tb_ensemble_plugin.cache import Cache
from tb_ensemble_plugin.errors import NotFound
from tb_ensemble_plugin.logs.model import Problem
from tb_ensemble_plugin.payload.documents import unreadable
from tb_ensemble_plugin.payload.predictions import unpack, unpack_own_output
from tb_ensemble_plugin.predictions.files.assembly import MAX_NUMBERS, SavedFiles, assemble
from tb_ensemble_plugin.predictions.loaded import Damaged, Loaded
from tb_ensemble_plugin.predictions.progress import Progress, silent
from tb_ensemble_plugin.predictions.scores import Predictions
from tb_ensemble_plugin.predictions.sources import EnsemblePredictions, Record, by_epoch, examples_of, job_names
from tb_ensemble_plugin.settings import matches


@dataclass(frozen=True)
class Moment:
    names: tuple[str, ...] = ()
    records: tuple[Record, ...] = ()
    """One for each job."""
    saved: SavedFiles | None = None
    """In place of names and records."""
    only: tuple[str, ...] | None = None
    """The members that the user chose."""

    @property
    def epoch(self) -> int | None:
        epochs = {record.epoch for record in self.records}
        return epochs.pop() if len(epochs) == 1 else None

    @property
    def numbers(self) -> int:
        """How many the records hold."""
        return sum(len(one.header.members) * one.header.examples * one.header.outputs for one in self.records)


def moments_of(ensemble: EnsemblePredictions, chosen: Sequence[str] | None = None) -> list[Moment]:
    """Oldest first. For separate jobs: the epochs that all of them logged, and at the end each one's latest.

    `chosen` names some of `candidates`. Raises NotFound if it names none.
    """
    tracks, only = ensemble.tracks, None if chosen is None else tuple(chosen)
    if ensemble.saved:
        return [Moment(saved=ensemble.saved, only=only)]
    if only is not None and ensemble.kin:
        tracks, only = tuple(job for name, job in job_names(ensemble.kin).items() if name in only), None
        if not tracks:
            raise NotFound("none of the chosen jobs is there; choose others")
    if len(tracks) == 1:
        alike = [record for record in tracks[0].records if record.header.classifies == tracks[0].latest.classifies]
        return [Moment(record.header.members, (record,), only=only) for record in alike]
    names = tuple(track.latest.members[0] for track in tracks)
    if len(set(names)) < len(names):
        names = tuple(job_names(tracks))
    logged = [by_epoch(track) for track in tracks]
    common = [tuple(one[epoch] for one in logged) for epoch in logged[0] if all(epoch in one for one in logged)]
    latest = tuple(track.records[-1] for track in tracks)
    matching = [found for found in common if all(examples_of(r.header) == examples_of(latest[0].header) for r in found)]
    return [Moment(names, records) for records in (*(found for found in matching if found != latest), latest)]


def candidates(ensemble: EnsemblePredictions, cache: Cache, progress: Progress) -> dict[str, bool]:
    """What the user may make the ensemble of, each with whether it is a member unless they do. Raises Damaged."""
    if ensemble.kin:
        return {name: job in ensemble.tracks for name, job in job_names(ensemble.kin).items()}
    if ensemble.saved:
        return dict.fromkeys(load(Moment(saved=ensemble.saved), cache, progress).predictions.names, True)
    return dict.fromkeys(ensemble.tracks[0].latest.members, True)


def matching_candidates(
    ensemble: EnsemblePredictions, globs: Sequence[str], cache: Cache, progress: Progress
) -> list[str]:
    """A job also goes by the name of its member. Raises Damaged."""
    members = {name: job.latest.members for name, job in job_names(ensemble.kin).items()}
    names = candidates(ensemble, cache, progress)
    return [name for name in names if any(matches(glob, name, *members.get(name, ())) for glob in globs)]


def load(moment: Moment, cache: Cache, progress: Progress = silent) -> Loaded:
    """Raises Damaged, or NotFound if none of the chosen members is there."""
    loaded = (
        cache.get(("last files",), _LastFiles).of(moment.saved.to_fit, progress) if moment.saved else _logged(moment)
    )
    names = loaded.predictions.names
    chosen = [index for index, name in enumerate(names) if moment.only is None or name in moment.only]
    if not chosen:
        raise NotFound("none of the chosen members is there; choose others")
    return loaded if len(chosen) == len(names) else replace(loaded, predictions=loaded.predictions.only(chosen))


class _LastFiles:
    """Saved predictions may fill a gigabyte, so only one set stays in memory, and only one thread reads it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._kept: dict[SavedFiles, Loaded] = {}

    def of(self, files: SavedFiles, progress: Progress) -> Loaded:
        with self._lock:
            if files not in self._kept:
                self._kept.clear()
                self._kept[files] = assemble(files, progress)
            return self._kept[files]


def _logged(moment: Moment) -> Loaded:
    first = moment.records[0]
    if moment.numbers > MAX_NUMBERS:
        raise Damaged(Problem(first.run, f"its predictions pass the limit of {MAX_NUMBERS:,} numbers; log fewer"))
    arrays = [_arrays(record) for record in moment.records]
    weights = [weight for record in moment.records for weight in record.header.weights or ()]
    count = len(moment.names)
    if len(weights) < count:
        weights = [1 / count] * count
    values = tuple(own for _, by_member, _ in arrays for own in by_member)
    labels, _, own_output = arrays[0]
    predictions = Predictions(moment.names, np.array(weights), labels, values, own_output if len(arrays) == 1 else None)
    return Loaded(predictions, first.header.given_examples)


def _arrays(record: Record) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any] | None]:
    """The labels, the members' outputs and the ensemble's own, each joined over the batches."""
    parts, own = [], []
    for batch in record.batches:
        try:
            parts.append(unpack(batch.header, batch.numbers.text()))
            if batch.header.own_output_checksum is not None:
                own.append(unpack_own_output(batch.header, batch.own_output.text() if batch.own_output else b""))
        except (OSError, ValueError) as error:
            raise Damaged(unreadable(batch.numbers, "the predictions", error)) from None
    labels, values = zip(*parts, strict=True)
    return np.concatenate(labels), np.concatenate(values, axis=1), np.concatenate(own) if own else None
