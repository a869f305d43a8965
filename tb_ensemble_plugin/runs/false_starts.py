"""Attempts that evaluated the untrained model and died. They would pass for final results, or for stray evaluations."""

from __future__ import annotations

from collections.abc import Sequence

from tb_ensemble_plugin.logs.model import Points
from tb_ensemble_plugin.reasons import Rule
from tb_ensemble_plugin.runs.ranks import ScalarFile
from tb_ensemble_plugin.runs.tags import Tags

FALSE_START = Rule(
    "false_start",
    "A file holds only an evaluation of the untrained model, from an attempt that got no further, and is left out.",
    """val_loss 0 =3  loss 0-9  val_loss 10 =2  loss 10-19  val_loss 20 =1
       || val_loss 0 =3
       || val_loss 0 =3  loss 0-9  val_loss 10 =2  loss 10-19  val_loss 20 =1""",
)

_CLEAR_CHANGE = 0.1


def false_starts(files: Sequence[ScalarFile], tags: Tags) -> list[ScalarFile]:
    """Those of a rank's files that hold only the first evaluation of a loop which evaluates before it trains."""
    lone = [file for file in files if all(len(p.steps) == 1 and p.steps.item(0) == 0 for p in file.points.values())]
    found = []
    for file in lone if len(lone) < len(files) else ():
        scores = [tag.text for tag in tags.of(file).values() if tag.goal]
        if not scores or any(tag.split == "train" for tag in tags.of(file).values()):
            continue
        tag, beside = scores[0], [other for other in files if other.role is file.role]
        fullest = max((other.points[tag] for other in beside if tag in other.points), key=lambda p: len(p.steps))
        # The latest may be an attempt that has just begun, and whose training is in another folder.
        goes_on = file is beside[-1] and any(other.role is not file.role and other in lone for other in files[-2:])
        if not goes_on and _begins_untrained(fullest) and not _is_trained(file.points[tag].values.item(0), fullest):
            found.append(file)
    return found


def _begins_untrained(points: Points) -> bool:
    """Where the steps count by one, step 0 is the first epoch's end."""
    return len(points.steps) > 1 and points.steps.item(0) == 0 and points.steps.item(1) > 1


def _is_trained(value: float, curve: Points) -> bool:
    """A script that tests a checkpoint often logs at step 0 too."""
    first, last = curve.values.item(0), curve.values.item(-1)
    return bool(abs(last - first) > _CLEAR_CHANGE * abs(first) and abs(value - last) < abs(value - first))
