"""Finds the stored predictions, and which runs' belong to one ensemble. Only their small headers are read here."""

from __future__ import annotations

import posixpath
from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise

import numpy as np

from tb_ensemble_plugin import payload
from tb_ensemble_plugin.cache import Cache
from tb_ensemble_plugin.compare.groups import group_name
from tb_ensemble_plugin.curves.model import Experiment
from tb_ensemble_plugin.logs.model import Blob, EventLog, Folder, Problem, Snapshot
from tb_ensemble_plugin.payload.documents import parse, unreadable
from tb_ensemble_plugin.payload.predictions import MAX_MEMBERS, MAX_NUMBERS, Header, read_header

MAX_RECORDS = 10_000


@dataclass(frozen=True)
class Record:
    """One call of add_predictions."""

    header: Header
    numbers: Blob
    epoch: int | None


@dataclass(frozen=True)
class Track:
    """What one job logged, oldest first, with one record for each epoch."""

    run: str
    records: tuple[Record, ...]

    @property
    def latest(self) -> Header:
        return self.records[-1].header


@dataclass(frozen=True)
class Source:
    """An ensemble: one job's track, or those of several jobs with a member each."""

    name: str
    tracks: tuple[Track, ...]


def find_sources(
    snapshot: Snapshot, experiment_of: Callable[[str], Experiment | None], cache: Cache
) -> tuple[list[Source], list[Problem]]:
    tracks, problems = [], []
    for name, folder in sorted(snapshot.folders.items()):
        if folder.logs_with(payload.PREDICTIONS_TAG):
            experiment = experiment_of(name)  # It numbers the epochs, and changes with the settings.
            own, unread = cache.get(("tracks", folder, experiment), partial(_tracks_in, folder, experiment))
            tracks += own
            problems += unread
    sources = [Source(track.run, (track,)) for track in tracks if len(track.latest.members) > 1]
    lone = [track for track in tracks if len(track.latest.members) == 1]
    # Closest kin first: one folder, then seeds or folds of one name, then siblings.
    for name_of in (lambda run: run, group_name, lambda run: posixpath.join(posixpath.dirname(run), "*")):
        kin: defaultdict[tuple[str, Hashable], list[Track]] = defaultdict(list)
        for track in lone:
            kin[name_of(track.run), examples_of(track.latest)].append(track)
        lone = [found[0] for found in kin.values() if len(found) == 1]
        for (name, _), found in kin.items():
            size = len(found) * found[0].latest.examples * found[0].latest.outputs
            if len(found) > MAX_MEMBERS or size > MAX_NUMBERS:
                limit = f"{MAX_MEMBERS} members or {MAX_NUMBERS:,} numbers"
                problems.append(Problem(name, f"its {len(found)} jobs pass the limit of {limit}; open fewer of them"))
            elif len(found) > 1:
                sources.append(Source(name, tuple(found)))
    sources += [Source(track.run, (track,)) for track in lone]
    return _named_apart(sorted(sources, key=lambda source: source.name)), problems


def examples_of(header: Header) -> Hashable:
    return header.labels_digest, header.classifies, header.examples, header.outputs


def _named_apart(sources: list[Source]) -> list[Source]:
    seen: defaultdict[str, int] = defaultdict(int)
    named = []
    for source in sources:
        seen[source.name] += 1
        named.append(source if seen[source.name] == 1 else replace(source, name=f"{source.name} ({seen[source.name]})"))
    return named


def _tracks_in(folder: Folder, experiment: Experiment | None) -> tuple[list[Track], list[Problem]]:
    problems: list[Problem] = []
    by_job: dict[str | None, list[Record]] = {}
    for log in folder.logs_with(payload.PREDICTIONS_TAG):
        own: defaultdict[str | None, list[Record]] = defaultdict(list)
        for record in _records(log, experiment, problems):
            own[record.header.members[0] if len(record.header.members) == 1 else None].append(record)
        for job, records in own.items():
            by_job[job] = _followed(by_job.get(job, []), records)
    # Beside a whole ensemble's predictions, an earlier single member's are only its beginning.
    if None in by_job:
        since = by_job[None][-1].numbers.wall_time
        by_job = {job: found for job, found in by_job.items() if job is None or found[-1].numbers.wall_time > since}
    return [Track(folder.name, tuple(records)) for records in by_job.values()], problems


def _followed(earlier: list[Record], later: list[Record]) -> list[Record]:
    """A later attempt replaces the earlier from its own first epoch on, and a later call one for the same epoch."""
    if any(record.epoch is None for record in later):
        return later
    kept = [record for record in earlier if record.epoch is not None]
    for record in later:
        while kept and (kept[-1].epoch or 0) >= (record.epoch or 0):
            kept.pop()
        kept.append(record)
    return kept


def _records(log: EventLog, experiment: Experiment | None, problems: list[Problem]) -> list[Record]:
    ours = [blob for blob in log.blobs if blob.tag in (payload.PREDICTIONS_TAG, payload.PREDICTED_VALUES_TAG)]
    if len(ours) > 2 * MAX_RECORDS:
        problems.append(Problem(log.file.name, f"only its last {MAX_RECORDS:,} predictions are read"))
    has_epochs = payload.EPOCH_END_TAG in log.plugin_numbers
    first_epoch = _first_epoch(log, experiment) if has_epochs else 0
    records = []
    for blob, numbers in pairwise(ours[-2 * MAX_RECORDS :]):
        if (blob.tag, numbers.tag) == (payload.PREDICTIONS_TAG, payload.PREDICTED_VALUES_TAG):
            try:
                header = read_header(parse(blob.text()))
            except (OSError, ValueError) as error:
                problems.append(unreadable(blob, "the predictions", error))
                continue
            counted = header.epoch + first_epoch if has_epochs else None
            records.append(Record(header, numbers, counted if header.epoch_is_counted else header.epoch))
    return records


def _first_epoch(log: EventLog, experiment: Experiment | None) -> int:
    """A resumed Writer counts from 0 again. The curves know in which epoch its file begins."""
    training = experiment and experiment.training
    if not training or not training.labelled:
        return 0
    labelled = training.labelled[0]
    times = labelled.trace.wall_times
    if log.scalars:
        point = np.count_nonzero(times < min(float(points.wall_times[0]) for points in log.scalars.values()))
    else:  # The scalars are another writer's.
        point = np.count_nonzero(times <= log.plugin_numbers[payload.EPOCH_END_TAG].wall_times[0]) - 1
    return int(labelled.at(np.array([point]))[0])


def by_epoch(track: Track) -> Mapping[int, Record]:
    return {record.epoch: record for record in track.records if record.epoch is not None}
