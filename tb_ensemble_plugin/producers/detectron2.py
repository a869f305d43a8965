"""Detectron2: each training point is the median of 20 iterations, and evaluations go under their task, as `bbox/AP`."""

from __future__ import annotations

from collections.abc import Collection

from tb_ensemble_plugin.names.tags import TagName, parse_tag
from tb_ensemble_plugin.patterns import regex
from tb_ensemble_plugin.reading.facts import Facts
from tb_ensemble_plugin.reading.reading import Reading
from tb_ensemble_plugin.reading.timeline import Habits
from tb_ensemble_plugin.reasons import Reason
from tb_ensemble_plugin.runs.producer import Clues, Producer

_OF_AN_EVALUATOR = Reason("detectron2_task", "Detectron2 logs an evaluator's results under the task's name.")
_TASK = regex(r"(^|/)(bbox|segm|keypoints|box_proposals|sem_seg|panoptic_seg)/")


class Detectron2(Producer):
    name = "Detectron2"
    step_is = "one iteration"
    habits = Habits(first_step=0, logs_means=True)
    own_metrics = ("panoptic_seg/pq$", "keypoints/ap$", "segm/ap$", "bbox/ap$", "sem_seg/miou$")

    def wrote(self, clues: Clues) -> bool:
        return "total_loss" in clues.tags and "data_time" in clues.tags

    def name_of(self, tag: str, tags: Collection[str]) -> TagName:
        found = _TASK.search(tag)
        if found is None:
            return parse_tag(tag)
        # With several data sets the name of each comes first, and a `val` or `test` in it tells them apart.
        metric = tag[: found.start()].lower() + found.group(1) + parse_tag(tag[found.end(1) :]).metric
        return TagName(metric, metric, "validation", None, split_by=_OF_AN_EVALUATOR)

    def reading(self, facts: Facts) -> Reading:
        return Reading("counts_no_epochs", "Detectron2 counts iterations and not epochs.")


PRODUCERS = (Detectron2(),)
