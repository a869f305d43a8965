"""Follows a logdir. This is the only place that keeps state between one look at the files and the next."""

from __future__ import annotations

import math
import time
from bisect import bisect_right
from collections.abc import Callable, Iterator, Mapping, Sequence

from tb_ensemble_plugin.logs import workers
from tb_ensemble_plugin.logs.batches import batches_of, is_long, is_short, read_batch
from tb_ensemble_plugin.logs.checksum import HEADER, header
from tb_ensemble_plugin.logs.event_file import EventFile
from tb_ensemble_plugin.logs.model import EventLog, Folder, Problem, Snapshot
from tb_ensemble_plugin.logs.roots import Location, Roots
from tb_ensemble_plugin.logs.storage import ABANDONED_AFTER_SECONDS, File, Wanted, is_event_file
from tb_ensemble_plugin.logs.tables.finder import Judge, TableFinder
from tb_ensemble_plugin.logs.unread import Kind, Topic, kind_by_name, lines_for

_FIRST_PARTIAL_SECONDS, _MOST_SECONDS_BETWEEN_PARTIALS = 0.25, 15
_LOCAL_FILES_PER_BUFFER = 256
_FILES_IN_A_PART = 64
_SLOW_TO_LOOK_AT = 10 << 20

Use = Callable[[Snapshot], object]


class Reader:
    """`paths` is one logdir, or several with the name that each one's runs go under.

    Besides event files, it lists the files whose base names `watch` accepts, and the logs that `judge` accepts. A name
    that `insists` accepts is never taken for part of a data set. Of the files that might have been logs, it also lists
    those whose paths `watch_path` accepts. One thread refreshes; any may ask for the progress.
    """

    def __init__(
        self,
        paths: Location | Sequence[tuple[str, str]],
        watch: Wanted = lambda _: False,
        judge: Judge | None = None,
        insists: Wanted | None = None,
        watch_path: Wanted = lambda _: False,
    ) -> None:
        self._roots = Roots(paths)
        self._watch, self._insists, self._watch_path = watch, insists, watch_path
        self._tables = TableFinder(judge)
        self._unread: dict[Topic, list[Problem]] = {}
        self._event_files: dict[str, EventFile] = {}
        self._logs: dict[str, EventLog] = {}
        self._folders: dict[str, Folder] = {}
        self._reading: list[tuple[EventFile, int]] = []
        self._snapshot = Snapshot({})
        self.stale_at = math.inf
        """A time from which the same files mean something else, as when a run has been silent for too long."""

    def progress(self) -> tuple[int, int]:
        """Bytes read and bytes to read, in the refresh under way."""
        reading = self._reading
        total = sum(size for _, size in reading)
        return max(total - sum(file.unread for file, _ in reading), 0), total

    def refresh(self, on_partial: Use | None = None, meanwhile: Use | None = None) -> Snapshot:
        """Reads what is new; with nothing new, returns the same snapshot. A long read reports the runs done so far.

        If worker processes read a sweep, `meanwhile` gets its folders a few at a time.
        """
        files, named_file, problems, unread = self._roots.scan(self._is_kept, self._tables, self._insists)
        events = {name: file for name, file in files.items() if self._holds_events(file, file is named_file)}
        others = [file for name, file in files.items() if name not in events]
        files = {name: file for name, file in files.items() if file is named_file or self._is_kept(name)}
        self._event_files = {name: self._event_files.get(name) or EventFile(file) for name, file in events.items()}
        self._logs = {name: log for name, log in self._logs.items() if name in events}
        changed = []
        for name, event_file in self._event_files.items():
            if name not in self._logs or event_file.file != events[name] or event_file.failure:
                event_file.follow(events[name])
                changed.append(event_file)
        if meanwhile:
            changed = self._read_a_sweep(changed, files, others, meanwhile)
        self._reading = [(file, file.unread) for file in changed]
        began = time.monotonic()
        next_partial = began + _FIRST_PARTIAL_SECONDS
        for logs in self._read(changed):
            for log in logs:
                previous = self._logs.get(log.file.name)
                if previous is None or (previous.file, previous.problems) != (log.file, log.problems):
                    self._logs[log.file.name] = log
            if on_partial and time.monotonic() > next_partial:
                on_partial(self._assemble(files, named_file, problems))
                # Each partial result is worked out and sent whole, so they come ever further apart.
                next_partial = time.monotonic() + min(2 * (time.monotonic() - began), _MOST_SECONDS_BETWEEN_PARTIALS)
        self._reading = []
        # Other logs come last, since many a file must be opened only to learn that it is none.
        if (
            on_partial
            and changed
            and not self._snapshot.folders
            and sum(file.size + 8192 for file in others) > _SLOW_TO_LOOK_AT
        ):
            on_partial(self._assemble(files, named_file, problems))
        problems += self._tables.look_at(others, named_file, 16 if self._roots.are_remote else 1)
        problems += self._note_the_unread([*unread, *self._tables.refused], others, files)
        return self._assemble(files, named_file, problems)

    def _note_the_unread(
        self, unread: list[tuple[str, Kind]], others: Sequence[File], kept: Mapping[str, File]
    ) -> list[Problem]:
        """Returns the lines about logs, which bear on every answer."""
        read = {table.file.name for table in self._tables.found}
        names = (file.name for file in others if file.name not in kept and file.name not in read)
        unread += [(name, kind) for name in names if (kind := kind_by_name(name.rpartition("/")[2]))]
        self._unread = {}
        for topic, name, message in lines_for(unread):
            self._unread.setdefault(topic, []).append(Problem(name, message))
        return self._unread.get("logs", [])

    def _is_kept(self, name: str) -> bool:
        basename = name.rpartition("/")[2]
        return is_event_file(basename) or self._watch(basename) or self._watch_path(name)

    @staticmethod
    def _holds_events(file: File, named: bool) -> bool:
        if not named or "tfevents" in file.name:
            return named or is_event_file(file.name.rpartition("/")[2])
        try:
            beginning = file.read(0, HEADER)
        except OSError:
            return True  # Reading it as events reports the cause.
        return beginning == header(int.from_bytes(beginning[:8], "little"))

    def _read(self, files: list[EventFile]) -> Iterator[list[EventLog]]:
        threads = self._roots.parallel_reads
        has_a_spare_core = sum(map(is_long, files)) < threads

        def read(batch: list[EventFile]) -> list[EventLog]:
            read_batch(batch, has_a_spare_core)
            return [file.log() for file in batch]

        # Over a network the wait is for each request, so there every file gets a thread's turn of its own.
        batches = list(batches_of(files, 1 if self._roots.are_remote else _LOCAL_FILES_PER_BUFFER))
        if len(batches) < 2:
            yield from map(read, batches)
            return
        with workers.threads(threads) as pool:
            yield from pool.imap(read, batches)

    def _read_a_sweep(
        self, changed: list[EventFile], files: Mapping[str, File], others: Sequence[File], meanwhile: Use
    ) -> list[EventFile]:
        """Returns the files that are left. Threads do as well on long ones, whose points need then not be passed on."""
        short = [file for file in changed if is_short(file)]
        if len(short) < workers.FEWEST_RUNS or not workers.can_fork():
            return changed

        def read(batch: list[EventFile]) -> list[EventFile]:
            read_batch(fresh := [EventFile(file.file) for file in batch])  # A worker keeps none that it passed on.
            return fresh

        # A part is worth working on only if its runs will mean the same once all is read. A table, a long file or a
        # folder's second file may still change them.
        self._tables.look_at(others, None, 1)
        folders = {file.file.name.rpartition("/")[0] for file in short}
        has_parts = len(folders) == len(changed) and not self._tables.found
        names, begin, waiting = list(files), 0, 0
        at_the_top = [name for name in names if "/" not in name and name not in self._event_files]
        for batch in workers.in_processes(read, list(batches_of(short, _LOCAL_FILES_PER_BUFFER))):
            for file in batch:
                self._event_files[file.file.name], self._logs[file.file.name] = file, file.log()
            if has_parts and (waiting := waiting + len(batch)) >= _FILES_IN_A_PART:
                end = bisect_right(names, batch[-1].file.name)
                meanwhile(Snapshot(self._folders_of({name: files[name] for name in (*at_the_top, *names[begin:end])})))
                begin, waiting = end, 0
        return [file for file in changed if not is_short(file)]

    def _folders_of(self, files: Mapping[str, File]) -> dict[str, Folder]:
        """Without those that have an event file still to read."""
        contents: dict[str, tuple[list[EventLog], dict[str, File]]] = {}
        unfinished = set()
        for name, file in files.items():
            folder, _, basename = name.rpartition("/")
            logs, others = contents.setdefault(folder or ".", ([], {}))
            if name in self._logs:
                logs.append(self._logs[name])
            elif name in self._event_files:
                unfinished.add(folder or ".")
            else:
                others[basename] = file
        folders = {}
        for name in sorted(contents.keys() - unfinished):
            logs, others = contents[name]
            old = self._folders.get(name)
            same = old is not None and old.logs == tuple(logs) and old.files == others
            folders[name] = old if old is not None and same else Folder(name, tuple(logs), others)
        self._folders |= folders
        return folders

    def _assemble(self, files: Mapping[str, File], named_file: File | None, problems: list[Problem]) -> Snapshot:
        before, folders = self._snapshot, self._folders_of(files)
        self._folders = dict(folders)
        read = ((self._logs[name], file) for name, file in self._event_files.items() if name in self._logs)
        problems = [*problems, *(problem for log, file in read for problem in log.problems or self._cut_short(file))]
        # Until all event files are read, a table that only repeats one would show as a run of its own.
        tables = () if len(self._logs) < len(self._event_files) else self._tables.found
        if is_stale := time.time() >= self.stale_at:
            self.stale_at = math.inf
        if is_stale or (folders, tuple(problems), tables, self._unread) != (
            before.folders,
            before.problems,
            before.tables,
            before.unread,
        ):
            self._snapshot = Snapshot(folders, tuple(problems), named_file, tables, self._unread)
        return self._snapshot

    @staticmethod
    def _cut_short(event_file: EventFile) -> tuple[Problem, ...]:
        """A half-written record is awaited in silence for as long as its writer may still be there."""
        file = event_file.file
        left = file.size - event_file.offset
        if left <= 0 or event_file.unread or time.time() - file.modified / 1e9 < ABANDONED_AFTER_SECONDS:
            return ()
        return (Problem(file.name, f"ends in the middle of a record; its last {left:,} bytes are left out"),)
