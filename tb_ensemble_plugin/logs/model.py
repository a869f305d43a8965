"""What reading a logdir yields: frozen data that is safe to share between threads.

A *run* is a folder with logs, named by its path below the logdir (`.` for the root). An *event log* is what one event
file or table held when it was last read. A *point* is one scalar of one tag; its *place* is its record's ordinal in the
file.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, ClassVar, Literal

import numpy as np
from numpy.typing import NDArray
from tensorboard.compat.proto.event_pb2 import Event

from tb_ensemble_plugin.logs.checksum import FOOTER, HEADER, is_intact
from tb_ensemble_plugin.logs.plain import lazy, plain_data
from tb_ensemble_plugin.logs.storage import File
from tb_ensemble_plugin.logs.tables.table_file import TableFile
from tb_ensemble_plugin.logs.unread import Topic


@dataclass(frozen=True)
class Problem:
    """Something that the user should know about a file or run; `path` is relative to the logdir."""

    path: str
    message: str
    awaits_setting: ClassVar[bool] = False


class Question(Problem):
    """A file that is sound, but cannot be read until the user gives a setting."""

    awaits_setting = True


@plain_data
class Points:
    """One tag's scalars in one file, in file order."""

    steps: NDArray[np.int64]
    wall_times: NDArray[np.float64]
    values: NDArray[np.floating[Any]]
    places: NDArray[np.uint32]


@dataclass(frozen=True)
class Blob:
    """A graph, text or plugin payload. It stays on disk until someone asks for it."""

    file: File = field(compare=False)
    offset: int
    length: int
    kind: Literal["graph", "meta_graph", "summary"]
    tag: str
    plugin: str
    step: int
    wall_time: float
    place: int
    fingerprint: tuple[int, int]
    """Length and CRC of the content alone: equal for copies of one graph, wherever and whenever they were written."""

    def event(self) -> Any:
        """The `Event`, read again. Raises OSError if the file no longer holds it."""
        record = self.file.read(self.offset, HEADER + self.length + FOOTER)
        if not is_intact(record):
            raise OSError("the file changed while it was being read")
        return Event.FromString(record[HEADER:-FOOTER])

    def value(self) -> Any:
        """The `Summary.Value` of a blob whose kind is `summary`."""
        return next(value for value in self.event().summary.value if value.tag == self.tag)

    def text(self) -> bytes:
        """The first string of a summary's tensor; empty if it has none."""
        return b"".join(self.value().tensor.string_val[:1])


@dataclass(frozen=True)
class SessionStart:
    """A `SessionLog.START`: the writer says that it goes on from `step`."""

    step: int
    wall_time: float
    place: int


@dataclass(frozen=True, eq=False)
class About:
    """What a log that is no event file says of its training, besides its points."""

    identity: str | None = None
    """A tracker's id of the run. Logs with the same one are of one run."""
    settings: Mapping[str, Any] = field(default_factory=dict)
    """As they were saved: nested, and with their secrets."""
    goals: Mapping[str, Literal["min", "max"]] = field(default_factory=dict)
    selects_by: tuple[str, str] | None = None
    """The tag by which the best model is chosen, and the setting that says so."""
    planned_epochs: float | None = None
    planned_steps: int | None = None
    progress: tuple[tuple[int, float], ...] = ()
    """Steps that were reached, each with the epochs that were done by then."""
    best: float | None = None
    """The best model's score, where the log does not say by which tag."""
    ended: Literal["finished", "stopped"] | None = None
    is_rounded: bool = False
    notes: tuple[str, ...] = ()
    """Where its points came from, for `explain`."""

    def over(self, weaker: About) -> About:
        own: dict[str, Any] = {one.name: getattr(self, one.name) or getattr(weaker, one.name) for one in fields(self)}
        own |= {"settings": {**weaker.settings, **self.settings}, "notes": (*self.notes, *weaker.notes)}
        return About(**own)


NOTHING_SAID = About()


@plain_data
class EventLog:
    file: File
    scalars: Mapping[str, Points]
    plugin_numbers: Mapping[str, Points]
    """Single numbers that belong to a plugin other than Scalars."""
    blobs: tuple[Blob, ...]
    starts: tuple[SessionStart, ...]
    damaged: bool
    problems: tuple[Problem, ...]
    has_dates: bool = True
    """False for most tables. Their wall times are then all 0, or count from an unknown start."""
    written_by: str | None = None
    """The name of the producer, where a table's columns gave it away."""
    about: About = NOTHING_SAID

    @lazy
    def last_time(self) -> float:
        return max([float(points.wall_times.item(-1)) for points in self.scalars.values()])


@dataclass(frozen=True, eq=False)
class Folder:
    """A folder's event logs, oldest first, and its other watched files by base name.

    A folder in which nothing changed is the same object from one snapshot to the next, so it can key a cache.
    """

    name: str
    logs: tuple[EventLog, ...]
    files: Mapping[str, File]

    @property
    def blobs(self) -> list[Blob]:
        return [blob for log in self.logs for blob in log.blobs]

    @property
    def tags(self) -> frozenset[str]:
        """Those of its scalars."""
        return frozenset(tag for log in self.logs for tag in log.scalars)

    def logs_with(self, tag: str) -> list[EventLog]:
        """Those that hold such a blob, by the time of their first blob."""
        found = (log for log in self.logs if any(blob.tag == tag for blob in log.blobs))
        return sorted(found, key=lambda log: log.blobs[0].wall_time)


@dataclass(frozen=True, eq=False)
class Snapshot:
    """Every folder that holds an event file or a watched file, by name."""

    folders: Mapping[str, Folder]
    problems: tuple[Problem, ...] = ()
    named_file: File | None = None
    """The file, when the path names one and not a folder. It is also in folder `.`, whatever it is called."""
    tables: tuple[TableFile, ...] = ()
    """The files that begin like the table of a training, and the named file if it holds no events."""
    unread: Mapping[Topic, Sequence[Problem]] = field(default_factory=dict)
    """The files that seem to matter and were not read. Those that look like logs are in `problems` too."""
    live: frozenset[str] = frozenset()
    """The folders whose logs are still being written."""
    moved: Mapping[str, Folder] = field(default_factory=dict)
    """By their paths, the folders that go under a tracker's name for their run."""

    def beside(self, file: File) -> Mapping[str, File]:
        """The watched files of its folder."""
        path = file.name.rpartition("/")[0] or "."
        return (self.moved.get(path) or self.folders[path]).files
