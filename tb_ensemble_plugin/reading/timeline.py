"""A timeline: all that one rank logged, or the spans of it that are one training.

Most tags of a run are never drawn, so a tag's trace is made only when someone asks for it.
"""

from __future__ import annotations

import math
from bisect import bisect_left, bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from tb_ensemble_plugin.logs.model import Points
from tb_ensemble_plugin.logs.plain import lazy, plain_data
from tb_ensemble_plugin.reading.tag_set import TagSet, tag_set
from tb_ensemble_plugin.reading.trace import LAST_ORDER, Ints, Orders, Tag, Trace, Values, concatenated


@dataclass(frozen=True)
class Habits:
    """How a framework counts. The defaults are those of a loop of one's own."""

    first_step: int | None = None
    """0 or 1, if it is known even where the first batch is not logged."""
    repeats_steps: bool = False
    """A step that is logged twice is ordinary, and so neither a restart nor a final result."""
    evaluates_at_checkpoints: bool = False
    """An evaluation's step is that of a checkpoint, whenever it is written."""
    opens_a_file_for_each_call: bool = False
    """A file with no training in it is always of a call that only evaluates."""
    logs_means: bool = False
    """Each training point sums up all the batches since the one before."""
    names_its_counters: bool = False
    """As a table's header does. Where that names only steps, the loop may have no epochs."""


class FileSpan(NamedTuple):
    first: int
    last: int
    """The orders of a file's first and last points."""
    process: int
    """Equal for files that one process is known to have written."""
    opened: float = math.inf
    """The wall time of its first record."""
    launch: str | None = None
    """Equal for the files of one process in all folders, where that was looked into."""
    was_followed: bool = False
    """Whether its process went on to a training in another folder, and so did not die in this one."""


class Redo(NamedTuple):
    """A resume may log again what came between the last batch that it keeps and the first that it replaces, such as
    the validation at its checkpoint. Such a point gives way only if its tag is logged again at once."""

    since: int | None
    """The order of the last batch that is kept. None for an attempt that only evaluates, and may redo any point."""
    attempt: int
    """The order at which the resume begins."""
    until: tuple[int, int]
    """How soon "at once" is, for an evaluation and for a training point."""


class Span(NamedTuple):
    """The points with orders from `begin` up to `end`."""

    begin: int = 0
    end: int = LAST_ORDER
    redos: tuple[Redo, ...] = ()


WHOLE = (Span(),)


class TagFiles:
    """One tag's points in each file, with their sizes, and the orders of the file's records or of its first."""

    def __init__(self, tag: Tag, points: Points, sizes: Values | None, orders: Orders | int) -> None:
        self.tag, self.count, self._files = tag, len(points.steps), [(points, sizes, orders)]

    def add(self, points: Points, sizes: Values | None, orders: Orders | int) -> None:
        self._files.append((points, sizes, orders))
        self.count += len(points.steps)

    @staticmethod
    def of(pieces: Sequence[Trace]) -> TagFiles:
        first, *later = [(Points(t.steps, t.wall_times, t.values, t.places), t.sizes, t.offset) for t in pieces]  # type: ignore[arg-type]
        files = TagFiles(pieces[0].tag, *first)
        for file in later:
            files.add(*file)
        return files

    @property
    def is_in_several_files(self) -> bool:
        return len(self._files) > 1

    def holding(self, trace: Trace) -> TagFiles:
        """The same files with only these of their points, which may have another tag."""
        edges = [0, *trace.before(self.starts[1:]).tolist(), len(trace)]
        return TagFiles.of([piece for span in pairwise(edges) if (piece := trace.take(slice(*span)))])

    @lazy
    def pieces(self) -> list[Trace]:
        """One for each file, unless files were written at the same time."""
        pieces = [
            Trace(self.tag, points.steps, points.places, points.values, points.wall_times, sizes, orders)
            if isinstance(orders, int)
            else Trace(self.tag, points.steps, orders[points.places], points.values, points.wall_times, sizes)
            for points, sizes, orders in self._files
        ]
        if len(pieces) == 1 or all(one.last_order <= later.first_order for one, later in pairwise(pieces)):
            return pieces
        whole = concatenated(pieces)
        return [whole.take(np.argsort(whole.order, kind="stable"))]

    @lazy
    def starts(self) -> list[int]:
        return [piece.first_order for piece in self.pieces]

    @lazy
    def _by_span(self) -> dict[Span, Sequence[Trace]]:
        """Each resume makes new timelines, mostly of the same spans."""
        return {}

    def within(self, span: Span) -> Sequence[Trace]:
        known = self._by_span.get(span)
        return self._by_span.setdefault(span, self._cut_to(span)) if known is None else known

    def _cut_to(self, span: Span) -> list[Trace]:
        overlapping = self.pieces[
            max(bisect_right(self.starts, span.begin) - 1, 0) : bisect_left(self.starts, span.end)
        ]
        pieces = [own for piece in overlapping if (own := piece.between(span.begin, span.end))]
        for redo in span.redos:
            pieces = [own for piece in pieces if (own := self._not_redone(piece, redo))]
        return pieces

    def _not_redone(self, piece: Trace, redo: Redo) -> Trace:
        since = redo.since if redo.since is not None else 0 if piece.stride > 1 else piece.last_order
        again = piece.last_order >= since and self._cut_to(Span(redo.attempt, redo.until[self.tag.split == "train"]))
        if not again:
            return piece
        low, step = piece.before(since), again[0].steps[0]
        doubtful = piece.steps[low:]
        if since and step < doubtful.min():
            return piece  # It is on a counter of its own, which began afresh.
        redone = (doubtful >= step).nonzero()[0]
        return piece.take(slice(low + redone.item(0))) if len(redone) else piece


@plain_data
class Timeline:
    logged: Mapping[Tag, TagFiles]
    habits: Habits = Habits()
    files: Sequence[FileSpan] = ()
    sessions: Sequence[tuple[int, int]] = ()
    """The order and step of each SessionLog.START."""
    damaged: bool = False
    spans: tuple[Span, ...] = WHOLE
    lost_steps: bool = False
    """Whether a job was killed before it wrote all that it had logged."""
    only_evaluates: bool = False
    """Whether the run logs nothing of its training, so that its evaluations must show where it begins again."""
    _traces: dict[Tag, Trace] = field(default_factory=dict, init=False)

    @staticmethod
    def of(trace: Trace) -> Timeline:
        return Timeline({trace.tag: TagFiles.of([trace])})

    @lazy
    def counts(self) -> dict[Tag, int]:
        """How many points each tag has. Those with none are left out."""
        if self.spans is WHOLE:
            return {tag: files.count for tag, files in self.logged.items()}
        return {tag: count for tag in self.logged if (count := sum(map(len, self.pieces(tag))))}

    @lazy
    def tags(self) -> TagSet:
        return tag_set(tuple(self.counts))

    @property
    def measures(self) -> Sequence[Tag]:
        return self.tags.measures

    @property
    def points(self) -> int:
        return sum(map(self.counts.__getitem__, self.measures))

    def pieces(self, tag: Tag) -> list[Trace]:
        """Its trace, file by file. These share the memory of what was read, where the whole trace is a copy."""
        files = self.logged[tag]
        return files.pieces if self.spans is WHOLE else [one for span in self.spans for one in files.within(span)]

    def trace(self, tag: Tag) -> Trace:
        known = self._traces.get(tag)
        return self._traces.setdefault(tag, concatenated(self.pieces(tag))) if known is None else known

    def longest(self, tags: Sequence[Tag]) -> Trace | None:
        return self.trace(max(tags, key=self.counts.__getitem__)) if tags else None

    @lazy
    def counter(self) -> Trace | None:
        """The logged `epoch` scalar."""
        return self.longest(self.tags.counters)

    @lazy
    def marker(self) -> Trace | None:
        """Our Writer's ends of epochs."""
        return self.longest(self.tags.markers)

    @lazy
    def train(self) -> Trace | None:
        """The trace that stands for training: the one logged most often, and the loss if it is among those."""
        count = self.counts.__getitem__
        if not (longest := [max(tier, key=count) for tier in self.tags.for_train]):
            return None
        nearly_most = 0.9 * max(map(count, longest))
        return self.trace(next(tag for tag in longest if count(tag) >= nearly_most))

    @lazy
    def validation(self) -> Trace | None:
        """The trace that stands for evaluation. `test` will do where nothing is called validation."""
        return self.longest(self.tags.for_validation[0]) if self.tags.held_out else None

    @property
    def lead(self) -> Trace | None:
        """The trace that shows how far the training has got."""
        return self.validation if self.only_evaluates else self.train

    def shows_progress(self, tag: Tag) -> bool:
        return self.only_evaluates or tag.split == "train"

    def new_files(self, trace: Trace) -> Ints:
        """The indices of the points with which the trace goes on in another file."""
        starts = self.logged[trace.tag].starts
        own = starts[bisect_right(starts, trace.first_order) : bisect_right(starts, trace.last_order)]
        return np.unique(trace.before(own)) if own else trace.steps[:0]

    def file_at(self, order: int) -> FileSpan:
        if len(self.files) == 1:
            return self.files[0]
        latest = max(bisect_right(self.files, order, key=lambda file: file.first) - 1, 0)
        holding = (self.files[index] for index in range(latest, -1, -1) if self.files[index].last >= order)
        return next(holding, self.files[latest])

    def between(self, begin: int, end: int) -> Timeline:
        overlapping = (span for span in self.spans if span.begin < end and begin < span.end)
        return replace(self, spans=tuple(Span(max(s.begin, begin), min(s.end, end), s.redos) for s in overlapping))

    def replacing(self, traces: Mapping[Tag, Sequence[Trace]]) -> Timeline:
        """With each of these tags' points replaced by some of them, which may have other tags."""
        if not traces:
            return self
        logged: dict[Tag, TagFiles] = {}
        for tag, files in self.logged.items():
            logged |= {one.tag: files.holding(one) for one in traces[tag] if one} if tag in traces else {tag: files}
        return replace(self, logged=logged)
