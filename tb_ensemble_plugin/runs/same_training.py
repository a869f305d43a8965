"""Which accounts are of one training. Event files are kept, and otherwise the most exact."""

from __future__ import annotations

import re
from bisect import bisect_left, insort
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from posixpath import dirname

from tb_ensemble_plugin.logs.model import EventLog, Folder, Problem, Snapshot
from tb_ensemble_plugin.names.tags import parse_tag
from tb_ensemble_plugin.runs.completing import Addition, additions_from, lacking
from tb_ensemble_plugin.runs.copies import Scores, Twin, are_neighbours, is_telling, scores_in
from tb_ensemble_plugin.runs.producer import Exactness, Producer
from tb_ensemble_plugin.runs.sources import Source

_FOLDERS_OF_ONE_RUN = 3
_CLOCKS_DIFFER_BY_SECONDS = 60


def has_curves(folder: Folder | None, producers: Sequence[Producer]) -> bool:
    logged = (item for log in (folder.logs if folder else ()) for item in log.scalars.items())
    return any(not any(producer.is_placeholder(*item) for producer in producers) for item in logged)


def ids_in(path: str) -> list[str]:
    """What may be a tracker's id of a run in `mlruns/1/ID/artifacts` or `wandb/run-20250101_120000-ID/files`."""
    return [re.sub(r"^.*run-\d{8}_\d{6}-", "", part) for part in path.split("/")]


class Sorting:
    """Sorts sources, the most exact first, into those that are `kept` as runs and `additions` to other logs."""

    def __init__(self, snapshot: Snapshot, sources: Sequence[Source], producers: Sequence[Producer]) -> None:
        self.kept: list[Source] = []
        self.additions: defaultdict[EventLog, list[tuple[EventLog, Addition]]] = defaultdict(list)
        """Each with the log that it is from."""
        self.problems: list[Problem] = []
        self._snapshot, self._producers = snapshot, producers
        self._scores = Scores((name, log) for name, folder in snapshot.folders.items() for log in folder.logs)
        self._logs = {name: list(own.logs) for name, own in snapshot.folders.items() if has_curves(own, producers)}
        self._homes, self._with_events = sorted(self._logs), set(self._logs)
        self._tracked = {source.identity: source for source in sources if source.identity}
        self._taken: set[tuple[Producer, EventLog]] = set()
        self._saved: dict[str, set[str]] = {}
        self._far: list[tuple[str, str]] = []
        self._unplaced: list[str] = []
        for _, alike in groupby(sources, lambda source: source.producer.exactness):
            self._sort([source for source in alike if source.points])
        self._tell()

    def _sort(self, sources: Sequence[Source]) -> None:
        """They are equally exact, so one is a copy of another only if it says just the same in the same folder."""
        fellows: defaultdict[str, Scores] = defaultdict(Scores)
        sharing, first = Counter(source.home for source in sources), len(self.kept)
        for source in sources:
            is_tracked, log = source.producer.exactness == Exactness.TRACKER, source.logs[0]
            if self._joins_its_twin(source) or (not is_tracked and fellows[source.home].hold_all_of(log)):
                continue
            owner = next(filter(None, map(self._tracked.get, ids_in(source.home))), None) if not is_tracked else None
            if owner and not owner.points:  # The tracker was given no metrics, but has the run's name and settings.
                self._add(owner.logs[0], [Addition(log, {}, owner.logs[0].about)])
                source = replace(source, producer=owner.producer, home=owner.home, part=owner.part)
            elif hosts := list(owner.logs) if owner else self._hosts_of(source, sharing[source.home] == 1):
                if not _held_out(log, lacking(log, hosts)) and log.about.is_rounded:
                    self._add(log, additions_from(log, [], hosts))
                elif _held_out(log, lacking(log, hosts)):
                    self._unplaced.append(log.file.name)
                continue
            self.kept.append(source)
            if sharing[source.home] > 1 and not is_tracked:
                fellows[source.home].add(source.home, log)
        for source in self.kept[first:]:
            home = f"{source.home}/{source.part}".strip("/") if source.producer.names_its_runs else source.home
            self._scores.add(home := home.removeprefix("./"), source.logs[0])
            if source.producer.exactness != Exactness.TRACKER:
                if home not in self._logs:
                    insort(self._homes, home)
                self._logs.setdefault(home, []).append(source.logs[0])

    def _add(self, copy: EventLog, additions: Sequence[Addition]) -> None:
        for addition in additions:
            self.additions[addition.to].append((copy, addition))

    def _joins_its_twin(self, source: Source) -> bool:
        log, home = source.logs[0], source.home
        twins = [twin for twin in self._scores.twins_in(log, home) if self._may_be_of(source, twin)]
        if not twins:
            return False
        shared = Counter(twin.of.log for twin in twins)
        best = max(twins, key=lambda twin: (are_neighbours(home, twin.of.folder), shared[twin.of.log])).of
        # Its other series may be in the folders beside that one, such as `validation` beside `train`.
        twins.sort(key=lambda twin: (twin.of.log is best.log, dirname(twin.of.folder) == dirname(best.folder)))
        twins = list({twin.tag: twin for twin in twins}.values())
        logs = [best.log, *(twin.of.log for twin in twins)]
        logs += [own for twin in twins if twin.of.folder in self._with_events for own in self._logs[twin.of.folder]]
        self._add(log, additions_from(log, twins, list(dict.fromkeys(logs))))
        self._taken.add((source.producer, best.log))
        is_a_table = source.producer.exactness in (Exactness.FRAMEWORK, Exactness.TABLE)
        if is_a_table and best.folder in self._with_events and not are_neighbours(home, best.folder):
            self._far.append((log.file.name, best.folder))
        return True

    def _may_be_of(self, source: Source, twin: Twin) -> bool:
        """A second training with the same seed has the same values, and is still another run."""
        mine, theirs = source.logs[0].scalars[twin.tag], twin.of.log.scalars[twin.of.tag]
        if source.producer.exactness == Exactness.TRACKER:
            began = max(mine.wall_times[0], theirs.wall_times[0])
            ended = min(mine.wall_times[-1], theirs.wall_times[-1])
            return began <= ended + _CLOCKS_DIFFER_BY_SECONDS and (source.producer, twin.of.log) not in self._taken
        if twin.of.folder not in self._with_events and source.producer.exactness < Exactness.PRINTED:
            is_far = not twin.of.log.about.identity and twin.of.folder != source.home
            if is_far or abs(len(mine.steps) - len(theirs.steps)) > 1:
                return False
        saved = self._settings_saved_for(source.home)
        other = self._settings_saved_for(twin.of.folder) if saved else saved
        return not other or not saved.isdisjoint(other)

    def _settings_saved_for(self, name: str) -> set[str]:
        """A launcher saves each job's settings outside its loggers' folders."""
        if name not in self._saved:
            folders = self._snapshot.folders
            folder = folders.get(name) or Folder(name, (), {})
            files = (found.file for saver in self._producers for found in saver.settings_files(folder, folders))
            self._saved[name] = {file.name for file in files if file not in folder.files.values()}
        return self._saved[name]

    def _hosts_of(self, source: Source, is_alone: bool) -> list[EventLog]:
        """The logs of the training that it is of by its place alone, though they share no values.

        A loop often prints each epoch's mean, and logs each batch to the same folder or to one within it.
        """
        home, log = source.home, source.logs[0]
        if source.producer.exactness == Exactness.TRACKER or source.producer.is_named_for_its_file(source.table):
            return []
        if home in self._with_events:
            return self._logs[home]
        if source.producer.exactness < Exactness.PRINTED or not is_alone:
            return []
        begin, end = bisect_left(self._homes, home + "/"), bisect_left(self._homes, home + "0")
        within = self._homes if home == "." else [home] * (home in self._logs) + self._homes[begin:end]
        hosts = [own for name in within for own in self._logs[name]] if len(within) <= _FOLDERS_OF_ONE_RUN else []
        # If both have a held-out score, its values would agree.
        telling = [score.tag for score in scores_in(log) if is_telling(score.values)]
        return [] if hosts and set(_held_out(log, telling)) - set(lacking(log, hosts)) else hosts

    def _tell(self) -> None:
        remedy = "give it as the path to see it"
        if self._far:
            (path, folder), more = self._far[0], len(self._far) - 1
            message = f"is no run of its own, since the event files in {folder} have the same values; {remedy}"
            self.problems.append(Problem(path, message + f". The same goes for {more:,} more" * bool(more)))
        if paths := list(dict.fromkeys(self._unplaced)):
            message = f"has scores that the other logs of its folder lack, but no values to line them up by; {remedy}"
            self.problems.append(
                Problem(paths[0], message + f". The same goes for {len(paths) - 1:,} more" * (len(paths) > 1))
            )


def _held_out(log: EventLog, tags: Sequence[str]) -> list[str]:
    scores = {score.tag for score in scores_in(log)}
    return [tag for tag in tags if tag in scores and parse_tag(tag).split not in (None, "train")]
