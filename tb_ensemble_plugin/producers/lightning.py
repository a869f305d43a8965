"""Lightning's loggers.

Whatever `self.log` collects is written as a row, which an `epoch` scalar ends. By default, training gets one row in 50
batches, with the values of that batch alone. Callbacks such as LearningRateMonitor write past the rows.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import ClassVar

import numpy as np

from tb_ensemble_plugin.curves.boundaries.epoch_scalar import logged_numbers
from tb_ensemble_plugin.curves.boundaries.labels import Verdict
from tb_ensemble_plugin.curves.boundaries.marks import Past
from tb_ensemble_plugin.curves.boundaries.rows import by_rows
from tb_ensemble_plugin.curves.part import Caveat, Kind, Part
from tb_ensemble_plugin.curves.readings import Readings
from tb_ensemble_plugin.logs.model import Points
from tb_ensemble_plugin.logs.tables.as_log import as_log, steps_in
from tb_ensemble_plugin.logs.tables.model import Table
from tb_ensemble_plugin.logs.tables.table_file import TableFile
from tb_ensemble_plugin.names.metrics import goal_of
from tb_ensemble_plugin.names.tags import TagName, parse_tag
from tb_ensemble_plugin.reading.timeline import Timeline
from tb_ensemble_plugin.reasons import Reason
from tb_ensemble_plugin.runs.producer import Clues, Producer, TableRuns
from tb_ensemble_plugin.runs.tags import BY_DEFAULT
from tb_ensemble_plugin.settings import Settings

_IN_ITS_ROW = Reason("lightning_row", "Lightning logged it in the rows of this split.")
_SINGLE_BATCHES = Reason("lightning_samples", "Lightning logged it every few batches, and not at the epochs' ends.")
_LOADER = re.compile(r"(.+)/dataloader_idx_\d+")
_PAST_THE_ROWS = ("lr-", "DeviceStats")
_DEFAULT_INTERVAL = 50
_ROWS_CHECKED = 64
_MOST_CALLS = 100


class Lightning(Producer):
    name = "Lightning"
    step_is = "one update of the weights"
    first_step = checkpoints_count_from = 0
    opens_a_file_for_each_call = True
    settings_names: ClassVar[Mapping[str, str]] = {"hparams.yaml": "/"}

    def wrote(self, clues: Clues) -> bool:
        tags = clues.tags
        has_its_names = any(t.startswith("lr-") or (t.endswith("_step") and t[:-4] + "epoch" in tags) for t in tags)
        return not tags.isdisjoint(("hp_metric", "trainer/global_step")) or (
            "epoch" in tags and (has_its_names or "/version_" in "/" + clues.path)
        )

    def wrote_table(self, file: TableFile) -> bool:
        folder = file.file.location.replace("\\", "/").rpartition("/")[0].rpartition("/")[2]
        clues = Clues(frozenset(file.head.names), frozenset(), folder, False)
        return file.basename == "metrics.csv" and "step" in file.head.numbers and self.wrote(clues)

    def runs_in_table(self, file: TableFile, settings: Settings) -> TableRuns:
        table = file.table()
        cuts = _later_calls(table)
        logs = []
        for part in [table.take(rows) for rows in np.split(np.arange(table.length), cuts)] if cuts else [table]:
            names = sorted((name for name in part.numbers if name != "step"), key=lambda name: name == "epoch")
            tags = {name: part.numbers[name] for name in names}
            logs.append(as_log(file.file, part, steps_in(part, "step"), tags, written_by=self.name))
        return {"": tuple(logs)}

    def is_placeholder(self, tag: str, points: Points) -> bool:
        return tag == "hp_metric" and bool((points.values == -1).all())

    def name_of(self, tag: str, tags: Collection[str]) -> TagName:
        found = _LOADER.fullmatch(tag)
        if found is None:
            return parse_tag(tag)
        name = parse_tag(tag)
        return replace(name, split=name.split or "validation", pairs_with=parse_tag(found.group(1)).metric)

    def adjusted(self, timeline: Timeline, readings: Readings) -> Timeline:
        """A tag that is found in rows of training and in rows of validation serves both."""
        counter = timeline.counter
        unmarked = [t for t in timeline.measures if t.split_by is BY_DEFAULT and not t.tag.startswith(_PAST_THE_ROWS)]
        if counter is None or not unmarked:
            return timeline
        rows = {split: np.zeros(len(counter) + 1, bool) for split in ("train", "validation", "test")}
        for trace in timeline.measures:
            if trace.name.split:
                rows[trace.split][counter.before(trace.order)] = True
        traces = [trace for trace in timeline.traces if trace not in unmarked]
        for trace in unmarked:
            row = counter.before(trace.order)
            in_row = ~rows["train"][row] & (counter.steps.take(row, mode="clip") == trace.steps)
            validated, tested = rows["validation"][row] & in_row, rows["test"][row] & in_row
            training = ~(validated | tested)
            if training.all() or not training.any():
                traces.append(trace)
                continue
            traces.append(trace.take(training))
            traces.append(replace(trace.take(validated), split="validation", split_by=_IN_ITS_ROW))
            traces.append(replace(trace.take(tested & ~validated), split="test", split_by=_IN_ITS_ROW))
        return timeline.with_traces(traces, timeline.marker)

    def epochs(self, timeline: Timeline, past: Past) -> Verdict | None:
        counter = timeline.counter
        numbers = None if counter is None else logged_numbers(counter)
        if counter is None or numbers is None or (numbers[0] == 1 and counter.steps[0] <= 1 and timeline.train):
            return None
        # Hand-written loops borrow Lightning's names, but do not end every row with an `epoch` that counts from 0.
        logged = [t for t in timeline.measures if t.split == "train" and not t.tag.startswith(_PAST_THE_ROWS)]
        sample = max(logged, key=len).take(slice(_ROWS_CHECKED)) if logged else counter
        in_rows = (counter.steps.take(counter.before(sample.order), mode="clip") == sample.steps)[:-1].all()
        if counter.steps[0] > 0 and (counter.steps[1:] >= counter.steps[:-1]).all():
            # Version 1.6 gives the row that ends an epoch the next one's number, beside rows of the same step.
            numbers = numbers[counter.steps.searchsorted(counter.steps)]
        return by_rows(timeline, counter, numbers, 0) if in_rows else None

    def kind_of(self, part: Part) -> tuple[Kind, Reason] | None:
        """With 50 to 99 batches in an epoch, each may have one point, which then looks like the epoch's figure."""
        trace, entries = part.trace, part.history.entries.values()
        if not part.has_one_point_each or trace.split != "train" or trace.name.pace or trace.tag.startswith("lr-"):
            return None
        ends = [
            entry.trace.steps for entry in entries if entry.trace.split != "train" or entry.trace.name.pace == "epoch"
        ]
        is_at_ends = not ends or any(np.isin(trace.steps, steps).all() for steps in ends)
        is_sampled = np.array_equal(trace.steps + 1, _DEFAULT_INTERVAL * np.arange(1, len(trace) + 1))
        return ("per_batch", _SINGLE_BATCHES) if is_sampled and not is_at_ends else None

    def caveat_on(self, part: Part) -> Caveat | None:
        trace, labelled = part.trace, part.labelled
        every = trace.stride if len(trace) > 1 else int(trace.steps[0]) + 1
        if trace.split != "train" or part.kind != "per_batch" or every <= 1 or goal_of(trace.name.metric) is None:
            return None
        if labelled is None or part.figures:
            return None
        return Caveat(
            f"Lightning logged 1 of every {every:,} batches, so this curve is a sample and gives no gap. "
            "`self.log(..., on_epoch=True)` logs the mean of all.",
            is_sample=True,
        )


PRODUCERS = (Lightning(),)


def _later_calls(table: Table) -> list[int]:
    """The rows of metrics.csv at which the calls of `validate` and `test` after the last `fit` begin.

    Each would open an event file of its own. `validate` logs at most one step after the last validation of `fit`.
    """
    steps, is_later = steps_in(table, "step"), np.zeros(table.length, bool)
    is_of_fit = np.zeros(table.length, bool)
    for tag, (rows, _) in table.numbers.items():
        name = parse_tag(tag)
        if tag in ("epoch", "step") or name.pace == "batch":
            continue
        if name.split == "validation":
            gains = np.diff(steps[rows], prepend=-1)
            again = (gains <= 1) & (gains[0] > 1)
            is_later[rows[again]], is_of_fit[rows[~again]] = True, True
        elif len(rows) > 1 and (np.diff(steps[rows]) > 0).all():
            is_of_fit[rows] = True
        elif name.split == "test":
            is_later[rows] = True
    if "epoch" not in table.numbers or not is_later.any():
        return []
    ends = table.numbers["epoch"].rows
    others = ends[(is_of_fit | ~is_later)[ends]]
    return (ends[ends >= others[-1]][:-1] + 1).tolist()[:_MOST_CALLS] if len(others) else []
