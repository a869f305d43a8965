"""Parts a table that holds several trainings, and finds the columns that are their settings."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tb_ensemble_plugin.logs.masking import MASK, masked
from tb_ensemble_plugin.logs.tables.delimited import INDEX
from tb_ensemble_plugin.logs.tables.model import Rows, Table
from tb_ensemble_plugin.logs.unreadable import Unreadable
from tb_ensemble_plugin.names.metrics import goal_of
from tb_ensemble_plugin.names.runs import as_path
from tb_ensemble_plugin.names.tags import parse_tag
from tb_ensemble_plugin.patterns import regex
from tb_ensemble_plugin.runs.table_columns import DATES, EPOCH, STEPS, named, plain, split_column

MOST_RUNS = 1000
NAMES_A_RUN = regex(
    r"(k_?)?fold|seed|(run|trial|model|experiment|exp|config)(_(id|name))?|arch|method|optimizer|variant"
)
IS_A_SETTING = regex(
    r"lr|learning_rate|bs|wd|batch_size|weight_decay|dropout|momentum|(hidden|num|n)_(size|dim|units|layers|heads)"
    r"|units|layers|depth|width"
)


class Part(NamedTuple):
    rows: Rows
    settings: dict[str, Any]


class _Labels(NamedTuple):
    name: str
    values: list[Any]
    codes: NDArray[np.int64]
    """For each row, its value's place."""

    @property
    def is_text(self) -> bool:
        return isinstance(self.values[0], str)


def parts_of(table: Table, counters: list[str]) -> tuple[dict[str, Part], set[str]]:
    """Each run by its name, and the columns that only say which run a row is of."""
    is_first = np.ones(table.length, bool)
    for name in counters:
        is_first &= table.filled(name) == np.nanmin(table.filled(name)[is_first], initial=np.inf)
    # A schedule, a flag or a remark changes as the training goes on. A run's label is there from its first row.
    columns = list(_labels_in(table, counters, is_first))
    keys: list[_Labels] = []
    owners, count = np.zeros(table.length, np.int64), 1
    for one in sorted(columns, key=lambda one: (not _names_a_run(one.name), -len(one.values) * one.is_text)):
        beginning = len(set(one.codes[is_first].tolist())) if counters else 0
        is_label = beginning > 1 and (2 * beginning >= len(one.values) if one.is_text else beginning == len(one.values))
        if len(one.values) > 1 and (_names_a_run(one.name) or is_label):
            distinct, finer = np.unique(owners * len(one.values) + one.codes, return_inverse=True)
            if _names_a_run(one.name) or count < len(distinct) <= table.length // 2:
                keys, owners, count = [*keys, one], finer, len(distinct)
    if count > MOST_RUNS:
        raise Unreadable(f"holds more than the limit of {MOST_RUNS:,} runs in one table")
    keys.sort(key=lambda one: table.names.index(one.name))
    groups = (
        np.split(owners.argsort(kind="stable"), np.cumsum(np.bincount(owners))[:-1])
        if keys
        else [np.arange(table.length)]
    )
    settings = [
        one
        for one in columns
        if (any(one is key for key in keys) or _may_be_a_setting(one, count > 1))
        and all(len(rows) > 1 and np.ptp(one.codes[rows]) == 0 for rows in groups if len(rows) > 1 or count == 1)
    ]
    parts: dict[str, Part] = {}
    for number, rows in enumerate(groups, 1):
        name = as_path(*(_label(one.name, one.values[one.codes[rows[0]]]) for one in keys))
        values = {one.name: one.values[one.codes[rows[0]]] for one in settings}
        parts[f"{name}_{number}" if name in parts else name] = Part(rows, values)
    return parts, {one.name for one in keys} | set(filter(_names_a_run, table.numbers))


def _names_a_run(name: str) -> bool:
    return bool(NAMES_A_RUN.fullmatch(plain(name)))


def _may_be_a_setting(column: _Labels, has_several_runs: bool) -> bool:
    return (
        _names_a_run(column.name)
        or bool(IS_A_SETTING.fullmatch(plain(column.name)))
        or (has_several_runs and column.is_text)
    )


def _labels_in(table: Table, counters: list[str], is_first: NDArray[np.bool_]) -> Iterator[_Labels]:
    """The full columns that have few values, and are not known to be for something else."""
    taken = {INDEX, split_column(table), *counters, *named(table.names, (*EPOCH, *STEPS, *DATES))}
    for name in (name for name in table.names if name not in taken):
        column = table.texts.get(name) or table.numbers.get(name)
        if column is None or len(column.rows) < table.length or not table.length:
            continue
        values, is_named = column.values, _names_a_run(name)
        if values.dtype != object and (goal_of(parse_tag(name).metric) or not np.isfinite(values).all()):
            continue
        may_part = np.count_nonzero(is_first) > 1 and len(set(values[is_first][:MOST_RUNS].tolist())) > 1
        if is_named or may_part or (IS_A_SETTING.fullmatch(plain(name)) and (values == values[0]).all()):
            distinct, codes = np.unique(values, return_inverse=True)
            if is_named or len(distinct) <= MOST_RUNS:
                yield _Labels(name, distinct.tolist(), codes)


def _label(column: str, value: Any) -> str:
    shown = masked(value, column)
    return (
        shown.strip().replace("/", "_")
        if isinstance(shown, str) and shown != MASK
        else f"{plain(column)}_{shown if shown == MASK else format(shown, '.12g')}"
    )
