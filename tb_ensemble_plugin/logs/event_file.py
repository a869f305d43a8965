"""The state of reading one event file: how far, what it held, and what was wrong with it."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any, Literal

from tensorboard.compat.proto.event_pb2 import SessionLog

from tb_ensemble_plugin.logs.checksum import HEADER, crc
from tb_ensemble_plugin.logs.columns import Columns, SharedSteps
from tb_ensemble_plugin.logs.decoding import Key
from tb_ensemble_plugin.logs.model import Blob, EventLog, Points, Problem, SessionStart
from tb_ensemble_plugin.logs.storage import File
from tb_ensemble_plugin.logs.text import IS_LFS_POINTER, LFS_POINTER
from tb_ensemble_plugin.logs.values import is_payload, number_in, plugin_of

_KNOWN_BEGINNINGS = {
    LFS_POINTER: IS_LFS_POINTER,
    b"\x1f\x8b": "is compressed with gzip; unpack it first",
    b"PK\x03\x04": "is a zip archive; unpack it first",
}
BEGINNING = max(map(len, _KNOWN_BEGINNINGS))
_LEAST_GROWTH, _USUAL_GROWTH, _MOST_GROWTH = 1.25, 1.5, 1000


class EventFile:
    def __init__(self, file: File) -> None:
        self.file = file
        self.forget()

    def forget(self) -> None:
        self.offset = 0
        """Everything before it is dealt with."""
        self.awaited = HEADER
        """How many bytes must lie beyond `offset` before another read can find anything."""
        self.seam = b""
        """The last bytes before `offset`. If they are no longer there, this is another file of the same name."""
        self.beginning = b""
        self.records = 0
        self.failure: str | None = None
        self.found: list[Iterable[tuple[Key, Points]]] = []
        """What each buffer held. It is taken apart only when needed, since whole it is quick to pass on."""
        self._points: dict[Key, Points] = {}
        """In the order of their first points, and without the pieces that wait in `_columns`."""
        self._columns: dict[Key, Columns] = {}
        self._steps: SharedSteps = {}
        self._blobs: list[Blob] = []
        self._starts: list[SessionStart] = []
        self._plugins: dict[str, str] = {}
        self._not_scalars: dict[str, int] = {}
        self._damage: list[tuple[int, int]] = []

    def follow(self, file: File) -> None:
        """Takes note of the file's present state. One that changed without growing is read again from the start."""
        previous, self.file, self.failure = self.file, file, None
        repaired = self._damage and file.identity != previous.identity
        if file != previous and (file.size <= previous.size or repaired):
            self.forget()

    @property
    def unread(self) -> int:
        left = self.file.size - self.offset
        return left if left >= self.awaited and self.failure is None else 0

    @property
    def tags(self) -> int:
        self._sort_out()
        return len(self._points)

    def _sort_out(self) -> None:
        while self.found:
            for key, piece in self.found.pop(0):
                if (first := self._points.setdefault(key, piece)) is not piece:
                    columns = self._columns.get(key) or self._columns.setdefault(key, Columns(first, self._steps))
                    columns.pieces.append(piece)

    def note_damage(self, begin: int, end: int) -> None:
        if self._damage and self._damage[-1][1] == begin:
            self._damage[-1] = (self._damage[-1][0], end)
        else:
            self._damage.append((begin, end))

    def note_event(self, event: Any, offset: int, length: int, place: int) -> None:
        """Keeps what matters of an event that holds more than numbers."""

        def keep(
            kind: Literal["graph", "meta_graph", "summary"], content: bytes, tag: str = "", plugin: str = ""
        ) -> None:
            fingerprint = (len(content), crc(content))
            self._blobs.append(
                Blob(self.file, offset, length, kind, tag, plugin, event.step, event.wall_time, place, fingerprint)
            )

        what = event.WhichOneof("what")
        if what == "graph_def":
            keep("graph", event.graph_def)
        elif what == "meta_graph_def":
            keep("meta_graph", event.meta_graph_def)
        elif what == "session_log" and event.session_log.status == SessionLog.START:
            self._starts.append(SessionStart(event.step, event.wall_time, place))
        for value in event.summary.value:
            # TensorFlow 1 names the plugin only in a tag's first value.
            plugin = self._plugins[value.tag] = plugin_of(value) or self._plugins.get(value.tag, "")
            if is_payload(value, plugin) and number_in(value) is None:
                keep("summary", value.SerializeToString(), value.tag, plugin)
            elif plugin == "scalars" and (count := math.prod(dim.size for dim in value.tensor.tensor_shape.dim)) > 1:
                self._not_scalars[value.tag] = count

    def make_room(self, bytes_taken: int) -> None:
        """In a file of many buffers, moves the points to columns that should last to its end, so none is held twice."""
        growth = min(1.1 * self.file.size / max(bytes_taken, 1), _MOST_GROWTH)
        self._settle(max(growth, _LEAST_GROWTH))

    def _settle(self, growth: float) -> None:
        self._sort_out()
        for key in self._points if self._columns else ():
            if (columns := self._columns.get(key)) and columns.pieces:
                self._points[key] = columns.settle(growth)

    def log(self) -> EventLog:
        self._settle(_USUAL_GROWTH)
        logged = self._points.items()
        foreign = {key.tag: points for key, points in logged if key.foreign}
        scalars = {
            key.tag: points
            for key, points in logged
            if key.tag not in foreign and self._plugins.get(key.tag, "") in ("", "scalars")
        }
        messages = [self.failure] if self.failure else []
        if self._damage:
            messages.append(self._describe_damage(sum(len(points.steps) for points in scalars.values())))
        messages += [
            f"`{tag}` is logged as a scalar but holds {count:,} values at once, and is left out; log their mean"
            for tag, count in self._not_scalars.items()
        ]
        problems = tuple(Problem(self.file.name, message) for message in messages)
        return EventLog(
            self.file, scalars, foreign, tuple(self._blobs), tuple(self._starts), bool(self._damage), problems
        )

    def _describe_damage(self, points: int) -> str:
        if not self.records:
            known = (text for start, text in _KNOWN_BEGINNINGS.items() if self.beginning.startswith(start))
            return next(known, "holds no intact record: it is not an event file, or it is damaged throughout")
        lost = sum(end - begin for begin, end in self._damage)
        first, end = self._damage[0][0], self._damage[-1][1]
        if end == self.offset and self.awaited == HEADER:
            lost += min(self.file.size - end, HEADER - 1)  # Too few bytes to tell from the start of a record.
        where = f"at offset {first}" if len(self._damage) == 1 else f"in {len(self._damage)} places from offset {first}"
        return f"{lost:,} damaged bytes {where} were skipped; the other {points:,} points are shown"
