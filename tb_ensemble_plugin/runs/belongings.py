"""Which of a folder's graphs, hyperparameters and checkpoints go with which of its trainings."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from tb_ensemble_plugin.logs.model import Blob, EventLog, Folder
from tb_ensemble_plugin.runs.finals import holds_only_results

Span = tuple[float, float]


def training_before(wall_time: float, spans: Sequence[Span]) -> int:
    """The index of the last training that had begun by then."""
    return max(bisect_right(spans, wall_time, key=lambda span: span[0]) - 1, 0)


def shares_of(folder: Folder, spans: Sequence[Span], names: Sequence[str]) -> list[Folder]:
    """For each training, the folder as it would be if only that had written to it. `spans` are their wall times.

    What a replaced attempt logged goes to the training that replaced it, and counts only if that logged no such thing.
    """
    owned: list[defaultdict[EventLog, list[Blob]]] = [defaultdict(list) for _ in spans]
    for log in folder.logs:
        for blob in log.blobs:
            owned[_owner(blob, log, spans)][log].append(blob)
        if log.scalars:  # Its points say when the training ran, by which its checkpoints are found.
            owned[min(bisect_left(spans, log.last_time, key=lambda span: span[1]), len(spans) - 1)].setdefault(log, [])
    shares = []
    for own, (began, _), name in zip(owned, spans, names, strict=True):
        old = {log for log in own if log.scalars and log.last_time < began}
        renewed = {(blob.kind, blob.tag) for log in own.keys() - old for blob in own[log]}
        logs = tuple(
            replace(log, blobs=tuple(blob for blob in blobs if not (log in old and (blob.kind, blob.tag) in renewed)))
            for log, blobs in own.items()
        )
        # Each training writes its checkpoints over those of the one before.
        shares.append(replace(folder, name=name, logs=logs, files=folder.files if own is owned[-1] else {}))
    return shares


def _owner(blob: Blob, log: EventLog, spans: Sequence[Span]) -> int:
    """A graph is logged before its training, unless its file holds no later points."""
    if holds_only_results(log):
        return training_before(blob.wall_time, spans)
    time = min(blob.wall_time, log.last_time) if log.scalars else blob.wall_time
    return min(bisect_left(spans, time, key=lambda span: span[1]), len(spans) - 1)
