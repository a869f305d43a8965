"""MMEngine's TensorBoard backend. No word marks its validation, but only the training's rows have an `iter`."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from tb_ensemble_plugin.reading.timeline import Habits, Timeline
from tb_ensemble_plugin.reasons import Reason
from tb_ensemble_plugin.runs.producer import Clues, Producer
from tb_ensemble_plugin.runs.tags import BY_DEFAULT

_NOT_IN_A_TRAINING_ROW = Reason("mmengine_validation", "MMEngine logs it without an `iter`, and so in validation.")


class MMEngine(Producer):
    name = "MMEngine"
    step_is = "one iteration; in the validation of a training by epochs, one epoch"
    habits = Habits(logs_means=True)
    checkpoints_count_from = 1

    def wrote(self, clues: Clues) -> bool:
        return {"iter", "data_time", "time", "loss"} <= clues.tags

    def adjusted(self, timeline: Timeline) -> Timeline:
        rows = next((timeline.trace(tag) for tag in timeline.counts if tag.text == "iter"), None)
        unmarked = (
            tag for tag in timeline.measures if tag.split_by is BY_DEFAULT and tag.text not in ("time", "data_time")
        )
        # A training's tag has a point in each of its rows, but for a term of the loss that sets in later.
        scores = [
            one
            for one in map(timeline.trace, unmarked)
            if rows and not np.isin(rows.steps, one.steps).all() and "loss" not in one.tag.text
        ]
        changes: dict[str, Any] = {"split": "validation", "split_by": _NOT_IN_A_TRAINING_ROW}
        return timeline.replacing({one.tag: [replace(one, tag=replace(one.tag, **changes))] for one in scores})


PRODUCERS = (MMEngine(),)
