"""Parts a timeline whose tags name several folds or models into one for each."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tb_ensemble_plugin.curves.readings import Questions, Readings
from tb_ensemble_plugin.names.metrics import goal_of
from tb_ensemble_plugin.reading.timeline import LAST_ORDER, Key, Timeline, Trace, numbers_in
from tb_ensemble_plugin.runs.tags import ENSEMBLE


class Member(NamedTuple):
    timeline: Timeline
    borrowed: frozenset[Key] = frozenset()
    """Traces that are there only to show where its epochs end."""


def members_of(timeline: Timeline, readings: Readings) -> dict[str | None, Member]:
    """Under None is the timeline's own training, if it has one besides those of its members."""
    own: dict[str | None, list[Trace]] = {}
    for trace in timeline.traces:
        own.setdefault(trace.name.member, []).append(trace)
    common = own.pop(None, [])
    if len(own) < 2:
        return {None: Member(timeline)}
    # Tags with no member are those of the whole if they score it, and otherwise of all, like a learning rate.
    if any(trace.split != "train" and goal_of(trace.name.metric) for trace in common):
        own[None] = [trace for trace in common if not trace.name.is_epoch_counter]
        common = [trace for trace in common if trace.name.is_epoch_counter]
    spans = {
        name: (min(t.first_order for t in traces), max(t.last_order for t in traces)) for name, traces in own.items()
    }
    parts = [span for name, span in spans.items() if name not in (None, ENSEMBLE)]
    members = {}
    for name, traces in own.items():
        first, last = spans[name]
        begin = max((end + 1 for _, end in parts if end < first), default=0)
        end = min((start for start, _ in parts if start > last), default=LAST_ORDER)
        meanwhile = timeline.between(begin, end)
        shared = [_as_shared(trace, traces) for trace in meanwhile.traces if trace.key in {t.key for t in common}]
        trains = any(trace.split == "train" and trace.name.is_measure for trace in traces + shared)
        borrowed = [] if trains or meanwhile.train is None else [meanwhile.train]
        alone = replace(meanwhile, traces=(*traces, *shared, *borrowed), ask=Questions(readings))
        members[name] = Member(alone, frozenset(trace.key for trace in borrowed))
    return members


def _as_shared(trace: Trace, own: list[Trace]) -> Trace:
    if trace.name.is_epoch_counter:
        # Folds that follow each other may leave a point of their count on either side of this one's.
        numbers = numbers_in(trace)
        edges = np.concatenate([[0], np.flatnonzero(numbers[1:] < numbers[:-1]) + 1, [len(trace)]])
        longest = int(np.argmax(np.diff(edges)))
        return trace.take(slice(edges[longest], edges[longest + 1])) if len(edges) <= 4 else trace
    if any((other.name.metric, other.split) == (trace.name.metric, trace.split) for other in own):
        metric = f"{trace.name.metric} (all members)"
        return replace(trace, name=replace(trace.name, metric=metric, spelled=metric))
    return trace
