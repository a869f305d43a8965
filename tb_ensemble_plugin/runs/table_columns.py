"""What the columns of a loop's own table are for."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import datetime

import numpy as np

from tb_ensemble_plugin.logs.tables.as_log import Clock, clock_in
from tb_ensemble_plugin.logs.tables.model import Column, Table, check_width
from tb_ensemble_plugin.names.metrics import goal_of, is_total_loss
from tb_ensemble_plugin.names.tags import SPLIT_WORDS, parse_tag, words_of
from tb_ensemble_plugin.patterns import regex

# Each is matched with a column's words, joined by `_`. Of the steps, the earlier patterns are preferred.
EPOCH = (r"((train|trainer|current|cur|global)_)?(epochs?|ep)(_(num|no|idx|id|index|number))?",)
STEPS = (
    r"(\w+_)?(global_steps?|total_?timesteps)",
    r"((train|training|trainer|current|env)_)?(step|iter|iteration|itr|timestep|update)(_(num|idx|id))?",
    r"episode|round|generation",
    r"(current_|total_)?(steps|timesteps)|iters|iterations|episodes|batch(_(num|idx|index))?",
)
DATES = (r"timestamp|wall_?time|(date_?)?time|ts|date",)
_ELAPSED = (r"((total_)?elapsed(_time)?|time_elapsed|(total|cumulative)_time|wall_?time)(_(s|secs?|seconds))?",)
_SPLIT = (r"split|phase|mode|stage|set|subset|type|dataset",)
_METRIC, _VALUE = (r"metric(_name)?|tag|key|variable|measure|name",), (r"(metric_)?value",)
NAMED_AS_A_HISTORY = regex(r"histor|progress|learning_?curve|evals?_result|(?<![a-z])(train(ing)?)?logs?(?![a-z])")
# These name a metric in a log, but as often a column of a data set.
_EVERYDAY_WORDS = frozenset({"score", "cost", "match", "return", "returns", "success", "map", "kid", "ap", "fid"})
_MOST_EPOCHS = 2_000_000
"""A column `epoch` that begins above this holds Unix times or Julian days."""
_FEWEST_FOR_A_TREND = 5


def plain(name: str) -> str:
    return "_".join(words_of(name.replace("/", "_")))


def named(names: Iterable[str], patterns: tuple[str, ...]) -> Iterator[str]:
    words = {name: plain(name) for name in names}
    return (name for pattern in patterns for name in words if re.fullmatch(pattern, words[name]))


def counter_in(table: Table, patterns: tuple[str, ...]) -> str | None:
    """In a table of results, with a row for each training, `epoch` rises and falls at random."""
    for name in named(table.numbers, patterns):
        values = table.numbers[name].values[:1000]
        values = values[np.isfinite(values)]
        rises, falls = np.count_nonzero(values[1:] > values[:-1]), np.count_nonzero(values[1:] < values[:-1])
        is_a_total = plain(name) in ("epochs", "iterations", "iters", "episodes") and values[:1].sum() > 1
        can_count = values[:1].sum() <= _MOST_EPOCHS if patterns is EPOCH else (values % 1 == 0).all()
        if len(values) and can_count and not is_a_total and 2 * falls <= rises:
            return name
    return None


def scores_among(names: Iterable[str], basename: str) -> list[str]:
    is_named_as_a_log = re.search(r"log|hist|metric|train|progress", basename.lower().rpartition(".")[0])
    metrics = {name: parse_tag(name).metric for name in names}
    return [
        name
        for name, metric in metrics.items()
        if (goal_of(metric) or metric.endswith("loss"))
        and (is_named_as_a_log or _EVERYDAY_WORDS.isdisjoint(re.split("[_/]", metric)))
    ]


def shows_learning(table: Table, basename: str, is_counted: bool) -> bool:
    """Rows that nothing counts may as well be folds, trials or examples. So the name must tell, or a falling loss."""
    scores = scores_among(table.numbers, basename)
    if not scores or is_counted or NAMED_AS_A_HISTORY.search(basename.lower()):
        return bool(scores)
    losses = (table.numbers[name].values[:1000] for name in scores if is_total_loss(parse_tag(name).metric))
    ranks = (values.argsort().argsort() for values in losses if len(values) >= _FEWEST_FOR_A_TREND and np.ptp(values))
    return any(np.corrcoef(own, np.arange(len(own)))[0, 1] < (-0.85 if len(own) < 20 else -0.5) for own in ranks)


def with_epochs_as_numbers(table: Table) -> tuple[Table, int | None]:
    """For epochs written `3/10`. Also returns the 10, where they count from 1."""
    for name in named(table.texts, EPOCH):
        rows, texts = table.texts[name]
        with contextlib.suppress(ValueError):
            counts, totals = np.array([text.split("/") for text in texts], np.float64).T
            others = {key: own for key, own in table.texts.items() if key != name}
            table = replace(table, numbers={**table.numbers, name: Column(rows, counts)}, texts=others)
            return table, int(totals[-1]) if counts[0] == 1 else None
    return table, None


def widened(table: Table) -> Table:
    """A long table, `epoch,metric,value`, gets a column for each metric."""
    value = next(named(table.numbers, _VALUE), None)
    for name in named(table.texts, _METRIC) if value else ():
        metrics = set(table.texts[name].values)
        if value and any(goal_of(parse_tag(metric).metric) for metric in metrics):
            check_width(len(metrics))
            labels, column = np.full(table.length, "", object), table.numbers[value]
            labels[table.texts[name].rows] = table.texts[name].values
            order = {metric: at for at, metric in enumerate(dict.fromkeys(labels))}
            codes = np.array([order[label] for label in labels[column.rows]])
            wide = {metric: column.where(codes == at) for metric, at in order.items() if metric and at in codes}
            numbers = {key: own for key, own in table.numbers.items() if key != value} | wide
            texts = {key: own for key, own in table.texts.items() if key != name}
            return replace(
                table, names=(*[n for n in table.names if n not in (name, value)], *wide), numbers=numbers, texts=texts
            )
    return table


def split_column(table: Table) -> str | None:
    columns = ((name, table.texts[name].values) for name in named(table.texts, _SPLIT))
    return next((name for name, values in columns if any(v.strip().lower() in SPLIT_WORDS for v in set(values))), None)


def by_split(table: Table, columns: dict[str, Column]) -> dict[str, Column]:
    if (name := split_column(table)) is None:
        return columns
    rows, values = table.texts[name]
    words = np.full(table.length, "", object)
    for value in set(values):
        if (word := value.strip().lower()) in SPLIT_WORDS:
            words[rows[values == value]] = word
    found = [word for word in dict.fromkeys(words) if word]
    split: dict[str, Column] = {}
    for tag, column in columns.items():
        if parse_tag(tag).split:
            split[tag] = column
        else:
            split |= {f"{w}/{tag}" if w else tag: column.where(words[column.rows] == w) for w in (*found, "")}
    return split


def clock_of(table: Table) -> tuple[str | None, Clock | None]:
    """A bare `time` may be each epoch's own, so it counts only if it holds dates."""
    for name in named(table.numbers, DATES):
        if (clock := clock_in(table, name)) and clock.has_dates:
            return name, clock
    for name in named(table.texts, DATES):
        rows, texts = table.texts[name]
        try:
            seconds = [datetime.fromisoformat(text.strip().replace("Z", "+00:00")).timestamp() for text in texts]
        except (ValueError, OverflowError, OSError):
            continue
        if ":" in texts[0] and (
            clock := clock_in(Table(table.length, (), {name: Column(rows, np.array(seconds))}), name)
        ):
            return name, clock
    for name in named(table.numbers, _ELAPSED):
        # A total at least doubles over three rows, where the times of single epochs stay alike.
        if (clock := clock_in(table, name)) and table.length > 2 and clock.seconds[-1] - 1 > 2 * (clock.seconds[0] - 1):
            return name, clock
    return None, None
