"""A table that a loop of one's own wrote, or Keras's CSVLogger: a column that counts epochs or steps, beside metrics.

A column such as `phase` says which split a row is of, and one such as `fold`, `lr` or `site` parts the rows into runs.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import ClassVar

import numpy as np

from tb_ensemble_plugin.logs.model import About, EventLog, Folder
from tb_ensemble_plugin.logs.plain import plain_data
from tb_ensemble_plugin.logs.storage import File
from tb_ensemble_plugin.logs.tables.as_log import as_log
from tb_ensemble_plugin.logs.tables.delimited import INDEX
from tb_ensemble_plugin.logs.tables.model import Column, Table
from tb_ensemble_plugin.logs.tables.table_file import TableFile, is_named_as_a_table
from tb_ensemble_plugin.logs.unreadable import Unreadable
from tb_ensemble_plugin.names.metrics import goal_of
from tb_ensemble_plugin.names.tags import SPLIT_WORDS, parse_tag, turn_in_a_row
from tb_ensemble_plugin.patterns import regex
from tb_ensemble_plugin.reading.ends import open_epoch
from tb_ensemble_plugin.reading.epochs import Epochs, by_point
from tb_ensemble_plugin.reading.facts import Facts, whole_epochs
from tb_ensemble_plugin.reading.proposals.scalar import scalar_evidence
from tb_ensemble_plugin.reading.reading import Reading
from tb_ensemble_plugin.reading.rows import EpochRows
from tb_ensemble_plugin.reading.timeline import Habits
from tb_ensemble_plugin.reading.trace import Trace
from tb_ensemble_plugin.runs.producer import Exactness, Producer, Role, TableRuns
from tb_ensemble_plugin.runs.table_columns import (
    DATES,
    EPOCH,
    NAMED_AS_A_HISTORY,
    STEPS,
    by_split,
    clock_of,
    counter_in,
    named,
    plain,
    scores_among,
    shows_learning,
    widened,
    with_epochs_as_numbers,
)
from tb_ensemble_plugin.runs.table_parts import IS_A_SETTING, MOST_RUNS, NAMES_A_RUN, parts_of
from tb_ensemble_plugin.settings import Settings

_OF_AN_EXAMPLE = regex(r"(y_)?(true|pred|prediction|label|target)(_(label|class))?|(sample|image|example)_id|prob_\d+")
_A_SUMMARY = "holds one object, which is a summary and no history"
_OF_TRAININGS = "has a row for each training, and not for each epoch or step"
_OF_EXAMPLES = "so its rows are examples and not steps"
_MOST_UNCOUNTED_EPOCHS = 500
"""More rows than these, with no counter and no validation, are more likely batches."""


class OwnTable(Producer):
    name: ClassVar[str] = "a loop of your own, as a table"
    is_guess = True
    exactness = Exactness.TABLE
    habits = Habits(names_its_counters=True)
    step_is = "what the table's `step` column says, or the epoch where it has none"

    def role_of(self, folder: Folder, runs: Mapping[str, Folder]) -> Role | None:
        """Anywhere below a folder `validation`, a table whose columns name no split is of that one."""
        if "validation/" not in folder.name or any(log.written_by != OwnTable.name for log in folder.logs):
            return None
        has_a_twin = any(
            folder.name.replace("validation/", f"{word}/") in runs for word in SPLIT_WORDS if word != "validation"
        )
        is_unmarked = not has_a_twin and not any(parse_tag(tag).split for tag in folder.tags)
        return (
            Role(folder, folder.name, split="validation")
            if is_unmarked and "/validation/" in f"/{folder.name}"
            else None
        )

    def wrote_table(self, file: TableFile) -> bool:
        return self.lacking_in(file) is None

    def lacking_in(self, file: TableFile) -> str | None:
        if not file.head.names:
            return next(iter(file.head.messages), "has no rows")
        head = _tidied(file.head)[0]
        if head.length == 1 and file.basename.endswith(".json"):
            return _A_SUMMARY
        listed = f"its columns are {', '.join(name[:40] for name in head.names[:8])}{', …' * (len(head.names) > 8)}"
        epoch, step = counter_in(head, EPOCH), counter_in(head, STEPS)
        if not (epoch or step or _has_a_row_for_each_epoch(head, file.basename)):
            return f"has no `epoch` or `step` column that counts up; {listed}"
        if example := next((name for name in head.names if _OF_AN_EXAMPLE.fullmatch(plain(name))), None):
            return f"has a column `{example}`, {_OF_EXAMPLES}"
        if not scores_among((name for name in head.names if name not in head.texts), file.basename):
            return f"has no column that is named as a metric, such as `loss` or `val_accuracy`; {listed}"
        # With one row for each of several trainings, no run would have a curve.
        if epoch and head.numbers[epoch].values.min() > 1:
            parts = parts_of(head.take(np.arange(min(head.length, MOST_RUNS))), [epoch])[0]
            if (len(parts) > 1 or head.length == 1) and all(len(part.rows) == 1 for part in parts.values()):
                return _OF_TRAININGS
        return None

    def expected_of(self, file: TableFile) -> str | None:
        """One that has only its header yet is awaited."""
        has_rows = "\n" in file.beginning.strip() or file.file.size > len(file.beginning) * 4
        header = file.beginning[:200].partition("\n")[0].lower()
        looks_like_one = NAMED_AS_A_HISTORY.search(file.basename.lower()) or ("epoch" in header and "loss" in header)
        why = self.lacking_in(file) if has_rows and looks_like_one and is_named_as_a_table(file.basename) else None
        return None if not why or why.endswith((_A_SUMMARY, _OF_TRAININGS, _OF_EXAMPLES)) else why

    def runs_in_table(self, file: TableFile, settings: Settings) -> TableRuns:
        (table, planned), head = _tidied(file.table()), _tidied(file.head)[0]
        epoch, step = counter_in(head, EPOCH), counter_in(head, STEPS)
        parts, labels = parts_of(table, [name for name in (epoch, step) if name and name in table.numbers])
        table = replace(
            table, numbers={name: own for name, own in table.numbers.items() if name not in {*labels, INDEX}}
        )
        runs = {}
        for name, part in parts.items():
            own = table if len(parts) == 1 else _in_order(table.take(part.rows), step or epoch)
            runs[name] = (
                self.log_of(file.file, own, epoch, step, About(settings=part.settings, planned_epochs=planned)),
            )
        return runs

    def log_of(self, file: File, table: Table, epoch: str | None, step: str | None, about: About) -> EventLog:
        """With no counter, a row's place is its epoch."""
        if not (epoch or step):
            is_validated = any(parse_tag(name).split not in (None, "train") for name in table.numbers)
            counted = Column(np.arange(table.length), table.row_numbers())
            epoch, step = ("epoch", None) if is_validated or table.length <= _MOST_UNCOUNTED_EPOCHS else (None, "step")
            table = replace(table, numbers={**table.numbers, epoch or "step": counted})
        epoch, step = (name if name in table.numbers else None for name in (epoch, step))
        if not (counter := step or epoch):
            raise Unreadable("has no numbers under `epoch` or `step`")
        steps = table.filled(counter)
        if not step and (steps[np.isfinite(steps)] % 1).any():
            steps = table.row_numbers()
        timed_by, clock = clock_of(table)
        tags = by_split(
            table, {name: own for name, own in table.numbers.items() if name not in (epoch, step, timed_by)}
        )
        tags = {tag: tags[tag] for tag in sorted(tags, key=turn_in_a_row)}
        ends_every_row = False
        if epoch:
            tags["epoch"] = table.numbers[epoch].where(np.isfinite(table.numbers[epoch].values))
            has_epoch = np.zeros(table.length, bool)
            has_epoch[tags["epoch"].rows] = True
            scores = (column for tag, column in tags.items() if goal_of(parse_tag(tag).metric))
            ends_every_row = bool(has_epoch.all()) or all(has_epoch[column.rows].all() for column in scores)
            if not (ends_every_row or step):  # Such rows are results, or the settings at the top.
                tags = {tag: column.where(has_epoch[column.rows]) for tag, column in tags.items()}
                ends_every_row = True
        return as_log(file, table, steps, tags, clock, self.name if ends_every_row or not epoch else None, about)

    def counts_from_one(self, facts: Facts, last: int) -> bool:
        return facts.stated.planned_epochs == last

    def reading(self, facts: Facts) -> Reading | None:
        timeline, lead = facts.timeline, facts.train or facts.validation
        counters = {tag.place: timeline.trace(tag) for tag in timeline.counts if tag.text == "epoch"}
        numbers = {place: own for place, trace in counters.items() if (own := whole_epochs(trace)) is not None}
        if lead is None or lead.tag.place not in numbers:
            return None
        logged = numbers[lead.tag.place]
        own = np.unique(logged[np.append(True, logged[1:] != logged[:-1])])
        lowest = min(int(each[0]) for each in numbers.values())
        # Epochs 5, 10, 15 are counted from 1, and so are a resume's that are written `7/10`.
        is_from_one = lowest > 1 and (own[1:2].tolist() == [2 * own[0]] or self.counts_from_one(facts, int(own[-1])))
        base = facts.counts_from(1 if is_from_one else lowest)
        rows = {place: EpochRows(counters[place], each - base) for place, each in numbers.items()}
        reading = Reading("framework_scalar", scalar_evidence(counters[lead.tag.place]), rows[lead.tag.place], base)
        last = open_epoch(facts, reading) if len(lead) > len(own) else None
        return replace(reading, clock=_EachTable(rows), open_epoch=last)


@plain_data
class _EachTable:
    """Each split may have a table of its own, and nothing tells in which order their rows were written."""

    rows: Mapping[str, EpochRows]

    def place(self, trace: Trace) -> Epochs | None:
        own = self.rows.get(trace.tag.place)
        return by_point(trace, own.numbers.take(own.counter.before(trace.order), mode="clip")) if own else None


class KerasTable(OwnTable):
    name = "Keras's CSVLogger"
    step_is = "one epoch"
    checkpoints_count_from = 1

    def wrote_table(self, file: TableFile) -> bool:
        """It counts from 0 and sorts its columns. Where the first epoch is not validated, `val_*` come last."""
        first, *names = file.head.names or ("",)
        is_sorted = names in (sorted(names), sorted(names, key=lambda name: (name.startswith("val_"), name)))
        is_alike = first == "epoch" and "loss" in names and len(names) > 1 and is_sorted and "step" not in names
        epochs = file.head.numbers.get("epoch")
        return is_alike and epochs is not None and epochs.values[:2].tolist() in ([0], [0, 1])


PRODUCERS = (KerasTable(), OwnTable())


def _tidied(table: Table) -> tuple[Table, int | None]:
    return with_epochs_as_numbers(widened(table))


def _has_a_row_for_each_epoch(table: Table, basename: str) -> bool:
    """As `DataFrame(history).to_csv()` has. A table of trials or folds has columns that tell them apart."""
    telling = (
        NAMES_A_RUN.fullmatch(words) or IS_A_SETTING.fullmatch(words)
        for words in map(plain, table.names)
        if words not in ("lr", "learning_rate")
    )
    is_plain = not (
        any(telling) or any(named(table.names, (*EPOCH, *STEPS))) or table.texts.keys() - {*named(table.texts, DATES)}
    )
    is_in_order = INDEX not in table.numbers or bool((np.diff(table.numbers[INDEX].values) == 1).all())
    return table.length > 1 and is_plain and is_in_order and shows_learning(table, basename, False)


def _in_order(table: Table, counter: str | None) -> Table:
    """A table of many runs is often put together from pieces, in any order. A resume would repeat some epoch."""
    counts = table.filled(counter) if counter and counter in table.numbers else np.empty(0)
    if (np.diff(counts) >= 0).all() or len(np.unique(counts)) < len(counts):
        return table
    places = counts.argsort().argsort()

    def moved(columns: Mapping[str, Column]) -> dict[str, Column]:
        orders = {name: places[own.rows].argsort() for name, own in columns.items()}
        return {name: Column(places[own.rows][orders[name]], own.values[orders[name]]) for name, own in columns.items()}

    return replace(table, numbers=moved(table.numbers), texts=moved(table.texts))
