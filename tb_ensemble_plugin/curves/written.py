"""What our Writer and its callbacks say about the tags in their files, which beats what the spelling suggests."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tb_ensemble_plugin import payload
from tb_ensemble_plugin.curves.names import SPLIT_WORDS, TagName, parse_tag
from tb_ensemble_plugin.curves.timeline import Trace
from tb_ensemble_plugin.logs.model import EventLog

_STOCK_KERAS = re.compile(r"(batch|epoch|evaluation)_")
_SAME_FIT_SECONDS = 2
"""The stock callback may come after ours in the list, and so log the last epoch a moment later."""


def declared(trace: Trace, log: EventLog) -> Trace:
    numbers, tag = log.plugin_numbers, trace.tag
    if payload.FULL_BATCH_TAG in numbers:
        word, _, metric = tag.partition("/")
        if metric and (split := SPLIT_WORDS.get(word)):
            return replace(trace, name=TagName(metric, metric, split, None), split=split)
    if payload.RUNNING_MEAN_PREFIX + tag in numbers:
        return replace(trace, name=replace(trace.name, pace="batch", is_running_mean=True))
    bare = tag.removeprefix(payload.EPOCH_MEAN_PREFIX)
    if bare != tag and payload.EPOCH_END_TAG in numbers:
        # The batches themselves are the better account: they also hold other ranks and the rest of a resumed epoch.
        is_echo = bare in log.scalars and payload.RUNNING_MEAN_PREFIX + bare not in numbers
        return replace(trace, name=replace(parse_tag(bare), pace="epoch", is_echo=is_echo))
    return trace


def with_batch_sizes(trace: Trace, log: EventLog) -> Trace:
    points, sizes = log.scalars.get(trace.tag), log.plugin_numbers.get(payload.BATCH_SIZE_PREFIX + trace.tag)
    if points is None or sizes is None or not np.array_equal(sizes.places, points.places):
        return trace
    return replace(trace, sizes=sizes.values) if (sizes.values > 0).all() else trace


def with_stock_keras_as_echo(traces: Sequence[Trace]) -> list[Trace]:
    """Where Keras's own callback ran beside ours, its series of the same metrics add nothing to the curves."""
    running = [trace for trace in traces if trace.name.is_running_mean]
    if not running:
        return list(traces)
    ours = [trace for trace in traces if trace.run == running[0].run]
    began, ended = running[0].wall_times[0], max(trace.wall_times[-1] for trace in ours)
    curves = {(trace.name.metric, trace.split) for trace in ours}

    def is_echo(trace: Trace) -> bool:
        beside = trace.wall_times[-1] >= began and trace.wall_times[0] <= ended + _SAME_FIT_SECONDS
        return is_stock_keras(trace) and bool(beside) and (trace.name.metric, trace.split) in curves

    return [replace(trace, name=replace(trace.name, is_echo=True)) if is_echo(trace) else trace for trace in traces]


def is_stock_keras(trace: Trace) -> bool:
    return bool(trace.keras_folder and _STOCK_KERAS.match(trace.tag))
