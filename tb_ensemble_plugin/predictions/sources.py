"""Finds the stored predictions, and which runs' belong to one ensemble. Only their small headers are read here."""

from __future__ import annotations

import posixpath
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise

import numpy as np

from tb_ensemble_plugin import payload
from tb_ensemble_plugin.cache import Cache
from tb_ensemble_plugin.compare.repeats import group_name
from tb_ensemble_plugin.curves.experiment import Experiment
from tb_ensemble_plugin.logs.model import Blob, EventLog, Folder, Problem, Snapshot
from tb_ensemble_plugin.payload.documents import parse, unreadable
from tb_ensemble_plugin.payload.predictions import MAX_MEMBERS, MAX_NUMBERS, Header, read_header
from tb_ensemble_plugin.predictions.files.assembly import SavedFiles

MAX_RECORDS = 10_000


@dataclass(frozen=True)
class Batch:
    """One call of add_predictions."""

    header: Header
    numbers: Blob
    own_output: Blob | None


@dataclass(frozen=True)
class Record:
    """One call of add_predictions, and those that were appended to it."""

    run: str
    header: Header
    """With the sizes of all the batches together."""
    batches: tuple[Batch, ...]
    epoch: int | None

    @property
    def wall_time(self) -> float:
        return self.batches[-1].numbers.wall_time


@dataclass(frozen=True)
class Track:
    """What one job logged, oldest first, with one record for each epoch."""

    run: str
    records: tuple[Record, ...]

    @property
    def latest(self) -> Header:
        return self.records[-1].header


@dataclass(frozen=True)
class EnsemblePredictions:
    """Where one ensemble's predictions are: in one job's track, in those of jobs with a member each, or in files."""

    name: str
    tracks: tuple[Track, ...] = ()
    kin: tuple[Track, ...] = ()
    """For jobs with a member each: all such jobs in the logdir that predict the same examples."""
    saved: SavedFiles | None = None


def find_sources(
    snapshot: Snapshot, experiment_of: Callable[[str], Experiment | None], cache: Cache
) -> tuple[list[EnsemblePredictions], list[Problem]]:
    tracks, problems = [], []
    for name, folder in sorted(snapshot.folders.items()):
        if folder.logs_with(payload.PREDICTIONS_TAG):
            experiment = experiment_of(name)  # It numbers the epochs, and changes with the settings.
            own, unread = cache.get(("tracks", folder, experiment), partial(_tracks_in, folder, experiment))
            tracks += own
            problems += unread
    sources = [EnsemblePredictions(track.run, (track,)) for track in tracks if len(track.latest.members) > 1]
    lone = [track for track in tracks if len(track.latest.members) == 1]
    alike: defaultdict[Hashable, list[Track]] = defaultdict(list)
    for track in lone:
        alike[examples_of(track.latest)].append(track)

    def of_jobs(name: str, jobs: list[Track]) -> EnsemblePredictions:
        return EnsemblePredictions(name, tuple(jobs), tuple(alike[examples_of(jobs[0].latest)]))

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
                sources.append(of_jobs(name, found))
    sources += [of_jobs(track.run, [track]) for track in lone]
    return _named_apart(sorted(sources, key=lambda source: source.name)), problems


def job_names(jobs: Sequence[Track]) -> dict[str, Track]:
    """A job goes by its run, and by its member too where it shares the run."""
    runs = Counter(job.run for job in jobs)
    return {job.run if runs[job.run] == 1 else f"{job.run}: {job.latest.members[0]}": job for job in jobs}


def examples_of(header: Header) -> Hashable:
    return header.labels_digest, header.classifies, header.examples, header.outputs


def _named_apart(sources: list[EnsemblePredictions]) -> list[EnsemblePredictions]:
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
        for record in _records(folder.name, log, experiment, problems):
            own[record.header.members[0] if len(record.header.members) == 1 else None].append(record)
        for job, records in own.items():
            by_job[job] = _followed(by_job.get(job, []), records)
    # Beside a whole ensemble's predictions, an earlier single member's are only its beginning.
    if None in by_job:
        since = by_job[None][-1].wall_time
        by_job = {job: found for job, found in by_job.items() if job is None or found[-1].wall_time > since}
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


def _records(run: str, log: EventLog, experiment: Experiment | None, problems: list[Problem]) -> list[Record]:
    has_epochs = payload.EPOCH_END_TAG in log.plugin_numbers
    first_epoch = _first_epoch(log, experiment) if has_epochs else 0
    groups: list[list[Batch]] = []
    open_to: dict[Hashable, list[Batch]] = {}
    for batch in _batches(log, problems):
        if not batch.header.appended or batch.header.continuity not in open_to:
            groups.append([])
            open_to[batch.header.continuity] = groups[-1]
        open_to[batch.header.continuity].append(batch)
    records = []
    for batches in groups:
        header = replace(
            batches[-1].header,
            examples=sum(batch.header.examples for batch in batches),
            given_examples=sum(batch.header.given_examples for batch in batches),
            labels_digest=" ".join(batch.header.labels_digest for batch in batches),
        )
        counted = header.epoch + first_epoch if has_epochs else None
        records.append(Record(run, header, tuple(batches), counted if header.epoch_is_counted else header.epoch))
    return records


def _batches(log: EventLog, problems: list[Problem]) -> list[Batch]:
    tags = (payload.PREDICTIONS_TAG, payload.PREDICTED_VALUES_TAG, payload.OWN_OUTPUT_TAG)
    ours = [blob for blob in log.blobs if blob.tag in tags]
    starts = [at for at, pair in enumerate(pairwise(ours)) if (pair[0].tag, pair[1].tag) == tags[:2]]
    batches = []
    for at in starts[-MAX_RECORDS:]:
        own_output = next((blob for blob in ours[at + 2 : at + 3] if blob.tag == payload.OWN_OUTPUT_TAG), None)
        try:
            batches.append(Batch(read_header(parse(ours[at].text())), ours[at + 1], own_output))
        except (OSError, ValueError) as error:
            problems.append(unreadable(ours[at], "the predictions", error))
    if len(starts) > MAX_RECORDS:
        problems.append(Problem(log.file.name, f"only its last {MAX_RECORDS:,} predictions are read"))
        # The first epoch that is left may have lost some of its batches.
        batches = [one for one in batches if not one.header.appended or one.header.epoch != batches[0].header.epoch]
    return batches


def _first_epoch(log: EventLog, experiment: Experiment | None) -> int:
    """A resumed Writer counts from 0 again. The curves know in which epoch its file begins."""
    training = experiment and experiment.training
    if not training or not (by_epoch := training.ranks[0].epochs):
        return 0
    times = training.ranks[0].trace.wall_times
    if log.scalars:
        point = np.count_nonzero(times < min(float(points.wall_times[0]) for points in log.scalars.values()))
    else:  # The scalars are another writer's.
        point = np.count_nonzero(times <= log.plugin_numbers[payload.EPOCH_END_TAG].wall_times[0]) - 1
    return int(by_epoch.at(np.array([point]))[0])


def by_epoch(track: Track) -> Mapping[int, Record]:
    return {record.epoch: record for record in track.records if record.epoch is not None}
