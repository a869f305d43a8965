"""What our Writer and its callbacks say about the tags in their files, which beats what the spelling suggests."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from tb_ensemble_plugin import payload
from tb_ensemble_plugin.logs.model import EventLog
from tb_ensemble_plugin.names.tags import TagName, parse_tag
from tb_ensemble_plugin.reading.trace import Values


def as_declared(name: TagName, tag: str, tags: Collection[str], numbers: Collection[str]) -> TagName:
    """`tags` are those of the file's scalars, and `numbers` those of what it logs for our plugin."""
    if tag == payload.EPOCH_END_TAG:
        return TagName(tag, tag, None, None, is_marker=True)
    if payload.RUNNING_MEAN_PREFIX + tag in numbers:
        return replace(name, pace="batch", is_running_mean=True)
    bare = tag.removeprefix(payload.EPOCH_MEAN_PREFIX)
    if bare != tag and payload.EPOCH_END_TAG in numbers:
        # The batches themselves are the better account: they also hold other ranks and the rest of a resumed epoch.
        is_duplicate = bare in tags and payload.RUNNING_MEAN_PREFIX + bare not in numbers
        return replace(name if name.member else parse_tag(bare), pace="epoch", is_duplicate=is_duplicate)
    return name


def batch_sizes_of(tag: str, log: EventLog) -> Values | None:
    points, sizes = log.scalars.get(tag), log.plugin_numbers.get(payload.BATCH_SIZE_PREFIX + tag)
    if points is None or sizes is None or not np.array_equal(sizes.places, points.places):
        return None
    return sizes.values if (sizes.values > 0).all() else None
