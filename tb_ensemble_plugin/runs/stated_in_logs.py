"""The statements that came with a log's points: from a tracker, a booster, or a printed `Epoch 3/10`."""

from __future__ import annotations

from collections.abc import Sequence

from tb_ensemble_plugin.logs.model import NOTHING_SAID, Folder
from tb_ensemble_plugin.reading.statements import NOTHING_STATED, Selection, Statements


def stated_in_logs(folders: Sequence[Folder]) -> Statements:
    """They hold whichever framework wrote the points. Of a resumed run, only the last log can tell how it ended."""
    said = [log.about for folder in folders for log in folder.logs if log.about is not NOTHING_SAID]
    if not said:
        return NOTHING_STATED
    about = NOTHING_SAID
    for later in said:
        about = later.over(about)
    tag, stated_by = about.selects_by or ("", "")
    return Statements(
        selection=Selection(tag, about.goals.get(tag), stated_by) if tag else None,
        best_scores=() if about.best is None else (("best_metric", about.best),),
        progress=about.progress,
        goals=tuple(about.goals.items()),
        planned_epochs=about.planned_epochs,
        planned_steps=about.planned_steps,
        ended=said[-1].ended,
    )
