"""Gives a training's most exact log what only another log of it has: more metrics, its settings, how it ended."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tb_ensemble_plugin.logs.model import About, EventLog, Points
from tb_ensemble_plugin.names.metrics import is_about_the_job
from tb_ensemble_plugin.names.tags import is_counter, parse_tag
from tb_ensemble_plugin.runs.copies import Twin


class Addition(NamedTuple):
    to: EventLog
    scalars: Mapping[str, Points]
    about: About


def lacking(copy: EventLog, logs: Sequence[EventLog]) -> list[str]:
    """The copy's tags that measure what no tag of `logs` does. One with no split word may have it from its folder."""
    known = {(name.metric, name.split) for log in logs for name in map(parse_tag, log.scalars)}
    names = {tag: parse_tag(tag) for tag in copy.scalars if not is_counter(tag)}
    has_splits = len(logs) == 1 or any(split for _, split in known)
    return [
        tag
        for tag, name in names.items()
        if (name.metric, name.split or "train") not in known
        and not ((name.metric, None) in known and (name.split in (None, "train") or not has_splits))
        and not is_about_the_job(name.metric)
    ]


def additions_from(copy: EventLog, twins: Sequence[Twin], logs: Sequence[EventLog]) -> list[Addition]:
    """`logs` are those of the training that is kept, and `twins` the copy's series that they have too.

    The two may count steps differently. So a point goes beside the twin of one that the copy logged with it.
    """
    added: dict[EventLog, dict[str, Points]] = {logs[0]: {}}
    for tag in (tag for tag in lacking(copy, logs) if all(tag != twin.tag for twin in twins)):
        for twin in sorted(twins, key=lambda twin: parse_tag(twin.tag).split != parse_tag(tag).split):
            if points := _beside(copy.scalars[tag], copy.scalars[twin.tag], twin.of.log.scalars[twin.of.tag]):
                added.setdefault(twin.of.log, {})[tag] = points
                break
    tags = [f"`{tag}`" for own in added.values() for tag in own]
    note = f"{copy.file.name} logs the same training"
    if tags:
        listed = ", ".join(tags[:8]) + ", …" * (len(tags) > 8)
        note += f", and adds {listed}" + ", as rounded in print" * copy.about.is_rounded
    about = replace(copy.about, notes=(note + ".",), is_rounded=False)
    return [Addition(log, scalars, about if log is logs[0] else About()) for log, scalars in added.items()]


def completed(log: EventLog, additions: Sequence[Addition]) -> EventLog:
    for addition in additions:
        more = {tag: addition.scalars[tag] for tag in lacking(replace(log, scalars=addition.scalars), [log])}
        log = replace(log, scalars={**log.scalars, **more}, about=log.about.over(addition.about))
    return log


def _beside(points: Points, mine: Points, theirs: Points) -> Points | None:
    count = min(len(mine.steps), len(theirs.steps))
    shares_steps = np.array_equal(mine.steps[:count], theirs.steps[:count])
    # A row's points have neighbouring places, so the twin's point of the same row is the one before or the one after.
    after = mine.places.searchsorted(points.places)
    is_with_the_next = mine.steps.take(after - 1, mode="clip") != points.steps
    at = np.where(is_with_the_next | (after == 0), after, after - 1)
    is_paired = mine.steps.take(at, mode="clip") == points.steps
    if not is_paired.all():
        if not shares_steps:
            return None
        at = np.maximum(after - 1, 0)
    kept = at < count
    at = at[kept]
    steps = points.steps[kept] if shares_steps else theirs.steps[at]
    return Points(steps, theirs.wall_times[at], points.values[kept], theirs.places[at]) if len(at) else None
