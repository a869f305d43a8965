"""A table that a loop of one's own wrote, or Keras's CSVLogger: a column that counts epochs or steps, beside metrics.

A column such as `phase` says which split a row is of, and one such as `fold` or `model` parts the rows into runs.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import datetime
from typing import ClassVar

import numpy as np

from tb_ensemble_plugin.curves.boundaries.epoch_scalar import logged_numbers
from tb_ensemble_plugin.curves.boundaries.labels import Labelled, Verdict, by_point
from tb_ensemble_plugin.curves.boundaries.marks import Past
from tb_ensemble_plugin.curves.boundaries.rows import by_rows
from tb_ensemble_plugin.logs.model import EventLog
from tb_ensemble_plugin.logs.storage import File
from tb_ensemble_plugin.logs.tables.as_log import Clock, as_log, clock_in
from tb_ensemble_plugin.logs.tables.model import Column, Rows, Table
from tb_ensemble_plugin.logs.tables.table_file import TableFile, is_named_as_a_table
from tb_ensemble_plugin.logs.unreadable import Unreadable
from tb_ensemble_plugin.names.metrics import goal_of
from tb_ensemble_plugin.names.tags import SPLIT_WORDS, parse_tag, words_of
from tb_ensemble_plugin.reading.timeline import Timeline, Trace
from tb_ensemble_plugin.runs.producer import Producer, TableRuns
from tb_ensemble_plugin.settings import Settings

# Each is matched with a column's words, joined by `_`. Of the steps, the earlier patterns are preferred.
_EPOCH = (r"((train|trainer|current|cur|global)_)?(epochs?|ep)(_(num|no|idx|id|index|number))?",)
_STEPS = (
    r"(\w+_)?(global_steps?|total_?timesteps)",
    r"((train|training|trainer|current|env)_)?(step|iter|iteration|itr|timestep|update)(_(num|idx|id))?",
    r"episode|round|generation",
    r"(current_|total_)?(steps|timesteps)|iters|iterations|episodes|batch(_(num|idx|index))?",
)
_DATES = (r"timestamp|wall_?time|(date_?)?time|ts|date",)
_ELAPSED = (r"((total_)?elapsed(_time)?|time_elapsed|(total|cumulative)_time|wall_?time)(_(s|secs?|seconds))?",)
_SPLIT = (r"split|phase|mode|stage|set|subset|type|dataset",)
_RUN = re.compile(r"(k_?)?fold|seed|(run|trial|model|experiment|exp|config)(_(id|name))?|arch|method|optimizer|variant")
_OF_AN_EXAMPLE = re.compile(
    r"(y_)?(true|pred|prediction|label|target)(_(label|class))?|(sample|image|example)_id|prob_\d+"
)
# These name a metric in a log, but as often a column of a data set.
_EVERYDAY_WORDS = frozenset({"score", "cost", "match", "return", "returns", "success", "map", "kid", "ap", "fid"})
_MOST_RUNS = 1000
_NAMED_AS_A_LOG = re.compile(r"histor|progress|loss|curve|(?<![a-z])(train(ing)?)?logs?(?![a-z])")
_A_SUMMARY = "holds one object, which is a summary and no history"
_OF_TRAININGS = "has a row for each training, and not for each epoch or step"
_OF_EXAMPLES = "so its rows are examples and not steps"
_MOST_EPOCHS = 2_000_000
"""A column `epoch` that begins above this holds Unix times or Julian days."""


def _plain(name: str) -> str:
    return "_".join(words_of(name.replace("/", "_")))


def _named(names: Iterable[str], patterns: tuple[str, ...]) -> Iterator[str]:
    plain = {name: _plain(name) for name in names}
    return (name for pattern in patterns for name in plain if re.fullmatch(pattern, plain[name]))


def _counter(table: Table, patterns: tuple[str, ...]) -> str | None:
    """In a table of results, with a row for each training, `epoch` rises and falls at random."""
    for name in _named(table.numbers, patterns):
        values = table.numbers[name].values[:1000]
        values = values[np.isfinite(values)]
        rises, falls = np.count_nonzero(values[1:] > values[:-1]), values[1:][values[1:] < values[:-1]]
        is_a_total = _plain(name) in ("epochs", "iterations", "iters", "episodes") and values[:1].sum() > 1
        is_a_date = patterns is _EPOCH and values[:1].sum() > _MOST_EPOCHS
        if (
            len(values)
            and not (is_a_total or is_a_date)
            and 2 * len(falls) <= rises
            and (patterns is _EPOCH or (values % 1 == 0).all())
        ):
            return name
    return None


class OwnTable(Producer):
    name: ClassVar[str] = "a loop of your own, as a table"
    is_guess = True
    step_is = "what the table's `step` column says, or the epoch where it has none"

    def wrote_table(self, file: TableFile) -> bool:
        return self.lacking_in(file) is None

    def lacking_in(self, file: TableFile) -> str | None:
        head = file.head
        if not head.names:
            return next(iter(head.messages), "has no rows")
        if head.length == 1 and file.basename.endswith(".json"):
            return _A_SUMMARY
        listed = f"its columns are {', '.join(name[:40] for name in head.names[:8])}{', …' * (len(head.names) > 8)}"
        epoch, step = _counter(head, _EPOCH), _counter(head, _STEPS)
        if not (epoch or step):
            return f"has no `epoch` or `step` column that counts up; {listed}"
        if example := next((name for name in head.names if _OF_AN_EXAMPLE.fullmatch(_plain(name))), None):
            return f"has a column `{example}`, {_OF_EXAMPLES}"
        metrics = [parse_tag(name).metric for name in head.names if name not in head.texts]
        scores = [metric for metric in metrics if goal_of(metric) or metric.endswith("loss")]
        is_named_as_a_log = re.search(r"log|hist|metric|train|progress", file.basename.lower().rpartition(".")[0])
        if not any(is_named_as_a_log or _EVERYDAY_WORDS.isdisjoint(re.split("[_/]", score)) for score in scores):
            return f"has no column that is named as a metric, such as `loss` or `val_accuracy`; {listed}"
        # With one row for each of several trainings, no run would have a curve.
        parts = _parts(head.take(np.arange(min(head.length, _MOST_RUNS))))
        counts = head.numbers[epoch or step or ""].values
        if (len(parts) > 1 or head.length == 1) and max(map(len, parts.values())) == 1 and counts.min() > 1 and epoch:
            return _OF_TRAININGS
        return None

    def expected_of(self, file: TableFile) -> str | None:
        """One that has only its header yet is awaited."""
        has_rows = "\n" in file.beginning.strip() or file.file.size > len(file.beginning) * 4
        header = file.beginning[:200].partition("\n")[0].lower()
        looks_like_one = _NAMED_AS_A_LOG.search(file.basename.lower()) or ("epoch" in header and "loss" in header)
        why = self.lacking_in(file) if has_rows and looks_like_one and is_named_as_a_table(file.basename) else None
        return None if not why or why.endswith((_A_SUMMARY, _OF_TRAININGS, _OF_EXAMPLES)) else why

    def runs_in_table(self, file: TableFile, settings: Settings) -> TableRuns:
        table = file.table()
        epoch, step = _counter(file.head, _EPOCH), _counter(file.head, _STEPS)
        parts = _parts(table)
        tables = {name: table.take(rows) for name, rows in parts.items()} if len(parts) > 1 else {"": table}
        return {name: (self._log(file.file, own, epoch, step),) for name, own in tables.items()}

    def _log(self, file: File, table: Table, epoch: str | None, step: str | None) -> EventLog:
        epoch, step = (name if name in table.numbers else None for name in (epoch, step))
        if not (counter := step or epoch):
            raise Unreadable("has no numbers under `epoch` or `step`")
        steps = table.filled(counter)
        if not step and (steps[np.isfinite(steps)] % 1).any():
            steps = np.arange(table.length, dtype=np.float64)
        timed_by, clock = _clock(table)
        keys = {name for name in table.numbers if _RUN.fullmatch(_plain(name))}
        tags = _by_split(table, {n: c for n, c in table.numbers.items() if n not in {epoch, step, timed_by, *keys}})
        tags = dict(sorted(tags.items(), key=lambda item: parse_tag(item[0]).split not in (None, "train")))
        ends_every_row = False
        if epoch:
            tags["epoch"] = table.numbers[epoch].where(np.isfinite(table.numbers[epoch].values))
            has_epoch = np.zeros(table.length, bool)
            has_epoch[tags["epoch"].rows] = True
            scores = (column for tag, column in tags.items() if goal_of(parse_tag(tag).metric))
            ends_every_row = all(has_epoch[column.rows].all() for column in scores)
            if not (ends_every_row or step):  # Such rows are results, or the settings at the top.
                tags = {tag: column.where(has_epoch[column.rows]) for tag, column in tags.items()}
                ends_every_row = True
        return as_log(file, table, steps, tags, clock, self.name if ends_every_row else None)

    def epochs(self, timeline: Timeline, past: Past) -> Verdict | None:
        # Each split may have a table of its own, and nothing tells in which order their rows were written.
        counters = {trace.place: trace for trace in timeline.traces if trace.tag == "epoch"}
        numbers = {place: own for place, trace in counters.items() if (own := logged_numbers(trace)) is not None}
        lead = timeline.train or timeline.validation
        if lead is None or lead.place not in numbers:
            return None
        first, following = numbers[lead.place][0], np.unique(numbers[lead.place])[1:2]
        lowest = min(own[0] for own in numbers.values())
        # Epochs 5, 10, 15 are counted from 1.
        counts_from_one = lowest == 1 or (first > 1 and following.tolist() == [2 * first])
        base = min(int(counts_from_one) if past.counts_from is None else past.counts_from, int(lowest))

        def label(trace: Trace) -> Labelled | None:
            if trace.place not in numbers:
                return None
            return by_point(
                trace, numbers[trace.place].take(counters[trace.place].before(trace.order), mode="clip") - base
            )

        verdict = by_rows(timeline, counters[lead.place], numbers[lead.place], base)
        has_batches = len(lead) > len(np.unique(numbers[lead.place]))
        return replace(verdict, label=label, open_epoch=verdict.open_epoch if has_batches else None)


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


def _parts(table: Table) -> dict[str, Rows]:
    """The rows of each run, by its name."""
    labels = []
    for name in (name for name in table.names if _RUN.fullmatch(_plain(name))):
        column = table.texts.get(name) or table.numbers.get(name)
        if column is not None and len(column.rows) == table.length:
            distinct, codes = np.unique(column.values, return_inverse=True)
            if len(distinct) > 1:
                spelled = [one.strip() if isinstance(one, str) else f"{_plain(name)}_{one:.12g}" for one in distinct]
                labels.append(([re.sub(r"[/#]|^\.+$", "_", one) for one in spelled], codes))
    if not labels:
        return {"": np.arange(table.length)}
    keys, owners = np.unique(np.stack([codes for _, codes in labels], axis=1), axis=0, return_inverse=True)
    if len(keys) > _MOST_RUNS:
        raise Unreadable(f"holds more than the limit of {_MOST_RUNS:,} runs in one table")
    names = ["/".join(spelled[code] for (spelled, _), code in zip(labels, key, strict=True)) for key in keys]
    return {name: np.flatnonzero(owners.ravel() == index) for index, name in enumerate(names)}


def _by_split(table: Table, columns: dict[str, Column]) -> dict[str, Column]:
    for name in _named(table.texts, _SPLIT):
        rows, values = table.texts[name]
        words = np.full(table.length, "", object)
        for value in set(values):
            if (word := value.strip().lower()) in SPLIT_WORDS:
                words[rows[values == value]] = word
        if found := [word for word in dict.fromkeys(words) if word]:
            split: dict[str, Column] = {}
            for tag, column in columns.items():
                if parse_tag(tag).split:
                    split[tag] = column
                else:
                    split |= {f"{w}/{tag}" if w else tag: column.where(words[column.rows] == w) for w in (*found, "")}
            return split
    return columns


def _clock(table: Table) -> tuple[str | None, Clock | None]:
    """A bare `time` may be each epoch's own, so it counts only if it holds dates."""
    for name in _named(table.numbers, _DATES):
        if (clock := clock_in(table, name)) and clock.has_dates:
            return name, clock
    for name in _named(table.texts, _DATES):
        rows, texts = table.texts[name]
        try:
            seconds = [datetime.fromisoformat(text.strip().replace("Z", "+00:00")).timestamp() for text in texts]
        except (ValueError, OverflowError, OSError):
            continue
        if ":" in texts[0] and (
            clock := clock_in(Table(table.length, (), {name: Column(rows, np.array(seconds))}), name)
        ):
            return name, clock
    for name in _named(table.numbers, _ELAPSED):
        # A total at least doubles over three rows, where the times of single epochs stay alike.
        if (clock := clock_in(table, name)) and table.length > 2 and clock.seconds[-1] - 1 > 2 * (clock.seconds[0] - 1):
            return name, clock
    return None, None
