"""TensorFlow's Estimator: training in the model_dir, and evaluations of its checkpoints in `eval` or `eval_NAME`."""

from __future__ import annotations

from collections.abc import Mapping
from typing import ClassVar

from tb_ensemble_plugin.logs.model import Folder
from tb_ensemble_plugin.reading.facts import Facts
from tb_ensemble_plugin.reading.reading import Reading
from tb_ensemble_plugin.reading.timeline import Habits
from tb_ensemble_plugin.runs.folders import holds_a_whole_training, parent_folder
from tb_ensemble_plugin.runs.producer import Clues, Producer, Role


class Estimator(Producer):
    name: ClassVar[str] = "a TensorFlow Estimator"
    step_is = "the global step: one batch"
    habits = Habits(evaluates_at_checkpoints=True)

    def wrote(self, clues: Clues) -> bool:
        return clues.has_sessions or not clues.tags.isdisjoint(("global_step/sec", "checkpoint_path"))

    def role_of(self, folder: Folder, runs: Mapping[str, Folder]) -> Role | None:
        parent, last = parent_folder(folder.name), folder.name.rpartition("/")[2]
        if last.startswith("eval_") and parent in runs and not holds_a_whole_training(folder):
            return Role(folder, parent, last, "validation")
        return None

    def reading(self, facts: Facts) -> Reading:
        return Reading(
            "evaluates_by_time", "An Estimator evaluates at checkpoints, so its logs hold no trace of epochs."
        )


PRODUCERS = (Estimator(),)
