"""Which of a folder's graphs, hyperparameters and checkpoints go with which of its trainings."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import replace

from tb_ensemble_plugin.logs.model import Blob, EventLog, Folder
from tb_ensemble_plugin.runs.finals import holds_only_results

Span = tuple[float, float]


def training_before(wall_time: float, spans: Sequence[Span]) -> int:
    """The index of the last training that had begun by then."""
    return max(bisect_right([begin for begin, _ in spans], wall_time) - 1, 0)


def folder_of(index: int, folder: Folder, spans: Sequence[Span], name: str) -> Folder:
    """The folder as it would be if only the training at `index` had written to it. `spans` are all their wall times.

    What a replaced attempt logged goes to the training that replaced it, and counts only if that logged no such thing.
    """
    owned = [[blob for blob in log.blobs if _owner(blob, log, spans) == index] for log in folder.logs]
    began = spans[index][0]
    is_replaced = [bool(log.scalars) and _last_time(log) < began for log in folder.logs]
    renewed = {
        (blob.kind, blob.tag) for blobs, old in zip(owned, is_replaced, strict=True) if not old for blob in blobs
    }
    logs = tuple(
        replace(log, blobs=tuple(blob for blob in blobs if not (old and (blob.kind, blob.tag) in renewed)))
        for log, blobs, old in zip(folder.logs, owned, is_replaced, strict=True)
    )
    # Each training writes its checkpoints over those of the one before.
    return replace(folder, name=name, logs=logs, files=folder.files if index == len(spans) - 1 else {})


def _last_time(log: EventLog) -> float:
    return max(float(points.wall_times[-1]) for points in log.scalars.values())


def _owner(blob: Blob, log: EventLog, spans: Sequence[Span]) -> int:
    """A graph is logged before its training, unless its file holds no later points."""
    if holds_only_results(log):
        return training_before(blob.wall_time, spans)
    time = min(blob.wall_time, _last_time(log)) if log.scalars else blob.wall_time
    return min(bisect_left([end for _, end in spans], time), len(spans) - 1)
