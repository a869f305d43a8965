"""Which process wrote a file. Its name ends in the host, the process id and a count of that process's files."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from itertools import product

from tb_ensemble_plugin.logs.model import Folder

PROCESS_IN_NAME = re.compile(r"tfevents\.\d+\.(.+\.\d+)\.(\d{1,9})(\.v2)?$")


def written_together(some: Sequence[Folder], others: Sequence[Folder]) -> bool:
    """Whether one process logged to both at the same time. Containers use one id again and again, but in turn."""
    pairs = product(_spans(some), _spans(others))
    return any(
        one == other and began <= ends and begins <= ended for (one, began, ended), (other, begins, ends) in pairs
    )


def _spans(folders: Sequence[Folder]) -> Iterator[tuple[str, float, float]]:
    for log in (log for folder in folders for log in folder.logs if log.scalars):
        if named := PROCESS_IN_NAME.search(log.file.name):
            times = [points.wall_times for points in log.scalars.values()]
            yield named.group(1), min(own[0] for own in times), max(own[-1] for own in times)
