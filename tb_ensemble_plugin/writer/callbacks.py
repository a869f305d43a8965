"""What the callbacks share."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

from tb_ensemble_plugin.writer.event_file import warn


@contextlib.contextmanager
def only_warning(what: str) -> Iterator[None]:
    """A callback is handed objects that the user never chose to log, so one that it cannot describe is no error."""
    try:
        yield
    except Exception as error:
        warn(f"{what} is not logged: {error}")
