"""Parts a timeline whose tags name several folds or models into one for each."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tb_ensemble_plugin.reading.timeline import Timeline
from tb_ensemble_plugin.reading.trace import LAST_ORDER, Tag, Trace, falls_in
from tb_ensemble_plugin.runs.tags import ENSEMBLE


def members_of(timeline: Timeline) -> dict[str | None, Timeline]:
    """Under None is the timeline's own training, if it has one besides those of its members."""
    if len(timeline.tags.members) < 2:
        return {None: timeline}
    own: dict[str | None, list[Tag]] = {}
    for tag in timeline.counts:
        own.setdefault(tag.name.member, []).append(tag)
    common = own.pop(None, [])
    # Tags with no member are those of the whole if they score it, and otherwise of all, like a learning rate.
    if any(tag.split != "train" and tag.goal for tag in common):
        own[None] = [tag for tag in common if tag.name.is_measure or tag.name.is_duplicate]
        common = [tag for tag in common if tag not in own[None]]
    spans = {name: _span_of(timeline, tags) for name, tags in own.items()}
    begins, ends = (
        sorted(span[side] for name, span in spans.items() if name not in (None, ENSEMBLE)) for side in (0, 1)
    )
    members = {}
    for name, tags in own.items():
        # What all share is this member's from where the one before it ended up to where the next begins.
        first, last = spans[name]
        begin, end = (
            [-1, *ends[: bisect_left(ends, first)][-1:]][-1] + 1,
            [*begins[bisect_right(begins, last) :][:1], LAST_ORDER][0],
        )
        logged = {tag: timeline.logged[tag] for tag in tags}
        meanwhile = replace(timeline, logged={tag: timeline.logged[tag] for tag in common}).between(begin, end)
        shared = [_as_shared(meanwhile.trace(tag), tags) for tag in meanwhile.counts]
        trains = any(tag.split == "train" and tag.name.is_measure for tag in (*tags, *(one.tag for one in shared)))
        if not trains and (train := timeline.between(begin, end).train) is not None:
            shared.append(replace(train, tag=replace(train.tag, name=replace(train.name, is_borrowed=True))))
        sources = [*meanwhile.counts, *([train.tag] if not trains and train else ())]
        logged |= {one.tag: timeline.logged[tag].holding(one) for tag, one in zip(sources, shared, strict=True)}
        members[name] = replace(timeline, logged=logged)
    return members


def _span_of(timeline: Timeline, tags: Sequence[Tag]) -> tuple[int, int]:
    pieces = [timeline.pieces(tag) for tag in tags]
    return min(own[0].first_order for own in pieces), max(own[-1].last_order for own in pieces)


def _as_shared(trace: Trace, own: list[Tag]) -> Trace:
    if trace.name.is_epoch_counter:
        # Folds that follow each other may leave a point of their count on either side of this one's.
        edges = np.concatenate([[0], falls_in(trace.values), [len(trace)]])
        longest = int(np.argmax(np.diff(edges)))
        return trace.take(slice(edges[longest], edges[longest + 1])) if len(edges) <= 4 else trace
    if any((other.name.metric, other.split) == (trace.name.metric, trace.split) for other in own):
        metric = f"{trace.name.metric} (all members)"
        return replace(trace, tag=replace(trace.tag, name=replace(trace.name, metric=metric, spelled=metric)))
    return trace
