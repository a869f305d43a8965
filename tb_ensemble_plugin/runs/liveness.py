"""Whether a log is still being written. Nothing says so, but one that is has not been silent for long."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from tb_ensemble_plugin.logs.model import EventLog, Folder

_LEAST_PATIENCE = 300
"""In seconds. A writer may hold its points back for two minutes."""
_MOST_PATIENCE = 86_400
_PAUSES, _RECENT_POINTS = 3, 1000
_COPIED_WITHIN = 2
_CLOCKS_DIFFER_BY = 600


def live_until(folders: Mapping[str, Folder], now: float) -> dict[str, float]:
    """For each folder that is live now, when it will count as silent if nothing more is logged."""
    recent = ((name, folder, log) for name, folder in folders.items() for log in folder.logs if log.scalars)
    ends = (
        (name, _until(log, folder, now))
        for name, folder, log in recent
        if log.file.modified / 1e9 > now - _MOST_PATIENCE
    )
    return dict(sorted(((name, until) for name, until in ends if until > now), key=lambda item: item[1]))


def _until(log: EventLog, folder: Folder, now: float) -> float:
    written = log.file.modified / 1e9
    if log.has_dates:
        last = log.last_time
        if not now - _MOST_PATIENCE < last < now + _CLOCKS_DIFFER_BY:
            return 0
    # With no dates, the file's time must do. A clone or a copy gives all files the same one, and so shows nothing.
    elif all(abs(written - file.modified / 1e9) <= _COPIED_WITHIN for file in folder.files.values()):
        return 0
    else:
        last = written
    times = max([points.wall_times for points in log.scalars.values()], key=len)[-_RECENT_POINTS:]
    longest_pause = float(np.diff(times).max(initial=0))
    return last + min(max(_PAUSES * longest_pause, _LEAST_PATIENCE), _MOST_PATIENCE)
