"""The line on a terminal that says what the command is doing, from its start until its output begins."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING

from tb_ensemble_plugin.export.text import printable

if TYPE_CHECKING:
    from rich.progress import Progress


class Activity:
    def __init__(self) -> None:
        self._line: Progress | None = None

    def show(self, doing: str, done: int = 0, total: int | None = None) -> None:
        if not sys.stderr.isatty():
            return
        if self._line is None:
            self._line = _new_line()
        share = f" {done / total:.0%}" if total else ""
        self._line.update(self._line.task_ids[0], description=printable(doing) + share, visible=True, refresh=not total)

    def end(self) -> None:
        if self._line is not None:
            self._line.stop()
            self._line = None


def _new_line() -> Progress:
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    columns = (SpinnerColumn(), TextColumn("{task.description}", markup=False), TimeElapsedColumn())
    line = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
    line.add_task("", total=None, visible=False)
    line.start()
    return line
