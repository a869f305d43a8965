"""Lightning's loggers.

Whatever `self.log` collects is written as a row, which an `epoch` scalar ends. By default, training gets one row in 50
batches, with the values of that batch alone. Callbacks such as LearningRateMonitor write past the rows.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from tb_ensemble_plugin.logs.model import Points
from tb_ensemble_plugin.logs.pickles import items_of
from tb_ensemble_plugin.logs.tables.as_log import as_log, steps_in
from tb_ensemble_plugin.logs.tables.model import Table
from tb_ensemble_plugin.logs.tables.table_file import TableFile
from tb_ensemble_plugin.names.statements import WAYS
from tb_ensemble_plugin.names.tags import SPLITS, Split, TagName, parse_tag
from tb_ensemble_plugin.patterns import regex
from tb_ensemble_plugin.reading.facts import Facts
from tb_ensemble_plugin.reading.proposals.scalar import scalar_evidence
from tb_ensemble_plugin.reading.reading import Reading
from tb_ensemble_plugin.reading.rows import EpochRows
from tb_ensemble_plugin.reading.statements import Selection, Statements
from tb_ensemble_plugin.reading.timeline import Habits, Timeline
from tb_ensemble_plugin.reading.trace import Tag
from tb_ensemble_plugin.reading.training import Kind, Training
from tb_ensemble_plugin.reasons import Reason
from tb_ensemble_plugin.runs.producer import Caveat, Clues, Position, Producer, TableRuns
from tb_ensemble_plugin.runs.tags import BY_DEFAULT
from tb_ensemble_plugin.settings import Settings

_IN_ITS_ROW = Reason("lightning_row", "Lightning logged it in the rows of this split.")
_SINGLE_BATCHES = Reason("lightning_samples", "Lightning logged it every few batches, and not at the epochs' ends.")
_LOADER = regex(r"(.+)/dataloader_idx_\d+")
_WATCHES = regex(r"(?P<callback>\w+)\{'monitor': '(?P<tag>[^']+)', 'mode': '(?P<mode>min|max)'")
_PAST_THE_ROWS = ("lr-", "DeviceStats")
_DEFAULT_INTERVAL = 50
_ROWS_CHECKED = 64
_MOST_CALLS = 100


class Lightning(Producer):
    name = "Lightning"
    step_is = "one update of the weights"
    habits = Habits(first_step=0, opens_a_file_for_each_call=True)
    checkpoints_count_from = 0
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

    def stated_in_checkpoint(self, saved: Mapping[str, Any]) -> Statements:
        """Each callback's state is kept under its name and arguments: `ModelCheckpoint{'monitor': 'val_acc', ...}`."""
        callbacks = items_of(saved.get("callbacks"))
        watching = [found for key in callbacks if (found := _WATCHES.match(key))]
        goals = tuple((found["tag"], WAYS[found["mode"]]) for found in watching)
        choosing = [found for found in watching if found["callback"].endswith("Checkpoint")]
        selection = Selection(choosing[0]["tag"], WAYS[choosing[0]["mode"]], "ModelCheckpoint") if choosing else None
        stopped_early = any(items_of(state).get("stopped_epoch") for state in callbacks.values())
        return Statements(selection, goals=goals, ended="finished" if stopped_early else None)

    def position_in_checkpoint(self, saved: Mapping[str, Any]) -> Position:
        step = saved.get("global_step")
        return Position(step=step if isinstance(step, int) else None)

    def is_placeholder(self, tag: str, points: Points) -> bool:
        return tag == "hp_metric" and bool((points.values == -1).all())

    def name_of(self, tag: str, tags: Collection[str]) -> TagName:
        found = _LOADER.fullmatch(tag)
        if found is None:
            return parse_tag(tag)
        name = parse_tag(tag)
        return replace(name, split=name.split or "validation", pairs_with=parse_tag(found.group(1)).metric)

    def adjusted(self, timeline: Timeline) -> Timeline:
        """A tag that is found in rows of training and in rows of validation serves both."""
        counter = timeline.counter
        unmarked = [t for t in timeline.measures if t.split_by is BY_DEFAULT and not t.text.startswith(_PAST_THE_ROWS)]
        if counter is None or not unmarked:
            return timeline
        rows = {split: np.zeros(len(counter) + 1, bool) for split in SPLITS}
        for tag in timeline.measures:
            for piece in timeline.pieces(tag) if tag.name.split else ():
                rows[tag.split][counter.before(piece.order)] = True
        parted = {}
        for trace in map(timeline.trace, unmarked):
            row = counter.before(trace.order)
            in_row = ~rows["train"][row] & (counter.steps.take(row, mode="clip") == trace.steps)
            validated, tested = rows["validation"][row] & in_row, rows["test"][row] & in_row
            if (training := ~(validated | tested)).any() and not training.all():
                own: dict[Split, Any] = {"validation": validated, "test": tested & ~validated}
                held_out = (
                    replace(trace.take(at), tag=replace(trace.tag, split=split, split_by=_IN_ITS_ROW))
                    for split, at in own.items()
                )
                parted[trace.tag] = [trace.take(training), *held_out]
        return timeline.replacing(parted)

    def reading(self, facts: Facts) -> Reading | None:
        timeline, counter, numbers = facts.timeline, facts.timeline.counter, facts.logged_epochs
        if counter is None or numbers is None or (numbers[0] == 1 and counter.steps[0] <= 1 and timeline.train):
            return None
        # Hand-written loops borrow Lightning's names, but do not end every row with an `epoch` that counts from 0.
        logged = [tag for tag in timeline.measures if tag.split == "train" and not tag.text.startswith(_PAST_THE_ROWS)]
        sample = (
            timeline.trace(max(logged, key=timeline.counts.__getitem__)).take(slice(_ROWS_CHECKED))
            if logged
            else counter
        )
        if not (counter.steps.take(counter.before(sample.order), mode="clip") == sample.steps)[:-1].all():
            return None
        if counter.steps[0] > 0 and not len(counter.falls):
            # Version 1.6 gives the row that ends an epoch the next one's number, beside rows of the same step.
            numbers = numbers[counter.steps.searchsorted(counter.steps)]
        return Reading("framework_scalar", scalar_evidence(counter), EpochRows(counter, numbers), counts_from=0)

    def kind_of(self, tag: Tag, training: Training) -> tuple[Kind, Reason] | None:
        """With 50 to 99 batches in an epoch, each may have one point, which then looks like the epoch's figure."""
        if not training.has_one_point_each(tag) or tag.split != "train" or tag.name.pace or tag.text.startswith("lr-"):
            return None
        steps = training.trace(tag).steps
        if not np.array_equal(steps + 1, _DEFAULT_INTERVAL * np.arange(1, len(steps) + 1)):
            return None
        ends = [other for other in training.tags if other.split != "train" or other.name.pace == "epoch"]
        is_at_ends = not ends or any(np.isin(steps, training.trace(other).steps).all() for other in ends)
        return None if is_at_ends else ("per_batch", _SINGLE_BATCHES)

    def caveat_on(self, tag: Tag, kind: Kind, training: Training) -> Caveat | None:
        trace = training.trace(tag)
        every = trace.stride if len(trace) > 1 else int(trace.steps[0]) + 1
        if tag.split != "train" or kind != "per_batch" or every <= 1 or tag.goal is None:
            return None
        if training.epochs(tag) is None or training.figures(tag):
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
