"""Ultralytics and YOLOv5.

The step is the epoch: from 1 for Ultralytics, and from 0 for YOLOv5. Tags under `metrics/` are of the validation set.
After the last epoch both validate the best weights once more, which `reading/last_evaluation.py` takes out.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar

from tb_ensemble_plugin.logs.model import Folder
from tb_ensemble_plugin.logs.pickles import items_of
from tb_ensemble_plugin.logs.tables.as_log import as_log, clock_in, steps_in
from tb_ensemble_plugin.logs.tables.table_file import TableFile
from tb_ensemble_plugin.names.hparams import Hparams
from tb_ensemble_plugin.names.tags import TagName, parse_tag
from tb_ensemble_plugin.reading.clocks import Index
from tb_ensemble_plugin.reading.facts import Facts
from tb_ensemble_plugin.reading.reading import Reading
from tb_ensemble_plugin.reading.statements import Selection, Statements
from tb_ensemble_plugin.reading.trace import Tag
from tb_ensemble_plugin.reading.training import Kind, Training
from tb_ensemble_plugin.reasons import Reason
from tb_ensemble_plugin.runs.producer import Clues, Position, Producer, TableRuns
from tb_ensemble_plugin.settings import Settings

_OF_VALIDATION = Reason("ultralytics_metrics", "Its `metrics/` are of the validation set.")
_FITNESS = ((r"mAP50-95|mAP_0.5:0.95", 0.9), (r"mAP50\(|mAP_0.5$", 0.1), (r"accuracy_top[15]", 0.5), (r"mIoU", 1.0))
_MEAN_SO_FAR = Reason("ultralytics_running_mean", "Early versions log the epoch's mean so far with every batch.")


class Ultralytics(Producer):
    name: ClassVar[str] = "Ultralytics"
    step_is = "one epoch"
    first_epoch: ClassVar[int] = 1
    checkpoints_count_from = 0
    settings_names: ClassVar[Mapping[str, str]] = {"args.yaml": "."}
    own_metrics = (r"map50_95_[mp]$", r"map50_95|map_0_5_0_95", "accuracy_top1", "miou$", r"map50|map_0_5")

    def wrote(self, clues: Clues) -> bool:
        has_metrics = any(
            tag.startswith(("metrics/mAP50", "metrics/accuracy_top1", "metrics/mIoU")) for tag in clues.tags
        )
        return has_metrics and not clues.tags.isdisjoint(("lr/pg0", "train/box_loss"))

    def wrote_table(self, file: TableFile) -> bool:
        return "epoch" in file.head.numbers and self.wrote(Clues(frozenset(file.head.names), frozenset(), "", False))

    def runs_in_table(self, file: TableFile, settings: Settings) -> TableRuns:
        """results.csv has the tags of the event file. Newer versions add `time`, in seconds since the start."""
        table = file.table()
        steps = steps_in(table, "epoch")
        if steps[0] == 0:  # Early versions count from 0 here, and from 1 in their event files.
            steps = steps + self.first_epoch
        tags = {name: column for name, column in table.numbers.items() if name not in ("epoch", "time")}
        return {"": (as_log(file.file, table, steps, tags, clock_in(table, "time"), self.name),)}

    def statements(self, folders: Sequence[Folder], hparams: Hparams) -> Statements:
        """best.pt has the highest fitness. Versions differ in whether mAP50 has a tenth of that, so both must agree."""
        tags = sorted({tag for folder in folders for tag in folder.tags if tag.startswith("metrics/")})
        terms = tuple((tag, weight) for pattern, weight in _FITNESS for tag in tags if re.search(pattern, tag))
        main = (tag for pattern in self.own_metrics for tag, _ in terms if re.search(pattern, parse_tag(tag).metric))
        tag = next(main, None)
        return Statements(Selection(tag, "max", "the fitness of its task", terms) if tag else None)

    def stated_in_checkpoint(self, saved: Mapping[str, Any]) -> Statements:
        """When a training ends, early too, its checkpoints lose their optimizer and their epoch."""
        return Statements(ended="finished" if saved.get("epoch") == -1 else None)

    def position_in_checkpoint(self, saved: Mapping[str, Any]) -> Position:
        scores = items_of(saved.get("train_metrics"))
        own = {tag: value for tag, value in scores.items() if isinstance(value, float) and tag.startswith("metrics/")}
        return Position(scores=own) if own else super().position_in_checkpoint(saved)._replace(scores={})

    def name_of(self, tag: str, tags: Collection[str]) -> TagName:
        name = parse_tag(tag)
        return replace(name, split="validation", split_by=_OF_VALIDATION) if tag.startswith("metrics/") else name

    def reading(self, facts: Facts) -> Reading | None:
        train, validation = facts.train, facts.validation
        if train is None or train.stride > 1:
            return None
        base, last = min(self.first_epoch, int(train.steps.min())), int(train.steps[-1])
        is_open = train.stride == 0 and (validation is None or validation.steps[-1] < last)
        evidence = f"{self.name} logs each epoch with its number as the step."
        return Reading("framework_steps", evidence, Index(base), base, last - base if is_open else None)

    def kind_of(self, tag: Tag, training: Training) -> tuple[Kind, Reason] | None:
        is_by_batch = tag.text.startswith("train/") and training.trace(tag).stride == 0
        return ("running_mean", _MEAN_SO_FAR) if is_by_batch else None


class YOLOv5(Ultralytics):
    name = "YOLOv5"
    first_epoch = 0
    settings_names: ClassVar[Mapping[str, str]] = {"opt.yaml": "."}

    def wrote(self, clues: Clues) -> bool:
        return any(tag.startswith("metrics/mAP_0.5") for tag in clues.tags)


PRODUCERS = (Ultralytics(), YOLOv5())
