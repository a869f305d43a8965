"""Puts the histories of a training's ranks together, as an experiment."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from tb_ensemble_plugin.curves.boundaries.history import Entry, History
from tb_ensemble_plugin.curves.boundaries.labels import Doubt, unknown
from tb_ensemble_plugin.curves.model import Accounts, Experiment
from tb_ensemble_plugin.curves.part import Part
from tb_ensemble_plugin.curves.readings import Questions, Readings
from tb_ensemble_plugin.curves.series import Series, distinct_metrics
from tb_ensemble_plugin.curves.trainings.stretches import Restart
from tb_ensemble_plugin.logs.model import Problem
from tb_ensemble_plugin.reading.timeline import Key, Trace
from tb_ensemble_plugin.reasons import Reason
from tb_ensemble_plugin.runs.finals import ONCE_MORE
from tb_ensemble_plugin.runs.producer import Producer
from tb_ensemble_plugin.runs.ranks import Rank

_LATEST_PLAUSIBLE_TIME = 1e11


class Account(NamedTuple):
    """What one rank logged of one training."""

    history: History
    readings: Readings
    borrowed: frozenset[Key] = frozenset()

    def parts(self) -> list[Part]:
        entries, history = self.history.entries, self.history
        return [Part(entry, history, self.readings) for key, entry in entries.items() if key not in self.borrowed]

    def replaced(self, index: int) -> Account:
        """Of an attempt that a restart replaced."""
        readings = replace(self.readings, carried=self.readings.carried.of(index))
        return Account(self.history.superseded[index](), readings, self.borrowed)


class Final(NamedTuple):
    trace: Trace
    readings: Readings
    reason: Reason

    def part(self, producer: Producer) -> Part:
        entry = Entry(self.trace, unknown(self.reason.says, Doubt.HAS_NO_EPOCHS))
        return Part(entry, History(producer, Questions(self.readings), {}), self.readings)


def with_series(blank: Experiment, suffix: str, ranks: Mapping[Rank, Account], finals: Sequence[Final]) -> Experiment:
    """`suffix` goes on the name of each run, as it has on the experiment's."""
    accounts = list(ranks.values())
    parts = [account.parts() for account in accounts]
    pooled = _series(blank, suffix, parts)
    renamed = {one.lead.entry.trace.key: metric for one, metric in distinct_metrics(list(pooled.values())).items()}

    def named(series: Mapping[Key, Series]) -> list[Series]:
        for key in renamed.keys() & series.keys():
            series[key].metric = renamed[key]
        return list(series.values())

    def find_ranks() -> Accounts:
        each = zip(ranks, parts, strict=True)
        return {rank.label: _charted(named(_series(blank, suffix, [own]))) for rank, own in each}

    def find_replaced() -> Accounts:
        replaced = {}
        for index in range(max(len(account.history.superseded) for account in accounts)):
            having = [account for account in accounts if index < len(account.history.superseded)]
            attempts = [account.replaced(index).parts() for account in having]
            replaced[f"replaced attempt {index + 1}"] = _charted(named(_series(blank, suffix, attempts)))
        return replaced

    listed = main = named(pooled)
    if any(rank.folder is not None for rank in ranks):
        by_folder: dict[int | None, list[list[Part]]] = {}
        for rank, own in zip(ranks, parts, strict=True):
            by_folder.setdefault(rank.folder, []).append(own)
        listed = [one for own in by_folder.values() for one in named(_series(blank, suffix, own))]
        listed += [one for one in main if len(one.runs) > 1]
    once_more = [Final(t, a.readings, ONCE_MORE) for a in accounts[:1] for t in a.history.finals]
    final_series = [
        _final_series(blank, suffix, final) for final in (*once_more, *finals) if final.trace.name.is_measure
    ]
    listed, shared = _one_for_each_tag(listed, final_series)
    warnings = [warning for account in accounts for warning in account.history.warnings]
    warnings += [
        f"`{tag}` is logged in training and in evaluation: its series is the training points, and its curves show each"
        for tag in shared
    ]
    lead = accounts[0].history if accounts else None
    return replace(
        blank,
        series=_charted(main),
        finals=tuple(final_series),
        listed=tuple(listed),
        training=pooled.get(lead.train_key) if lead and lead.train_key else None,
        validation=pooled.get(lead.validation_key) if lead and lead.validation_key else None,
        span=span_of(accounts),
        restarts=_restarts([account.history for account in accounts]),
        find_ranks=find_ranks if len(accounts) > 1 else dict,
        find_replaced=find_replaced if any(account.history.superseded for account in accounts) else dict,
        problems=tuple(Problem(blank.name, warning) for warning in dict.fromkeys(warnings)),
    )


def span_of(accounts: Iterable[Account]) -> tuple[float, float] | None:
    times = []
    for account in accounts:
        if ends := account.history.ends:
            times += [account.readings.wall_times(point).item() for point in ends]
    return (min(times), max(times)) if times and 0 < min(times) <= max(times) < _LATEST_PLAUSIBLE_TIME else None


def _series(experiment: Experiment, suffix: str, ranks: Sequence[Sequence[Part]]) -> dict[Key, Series]:
    """One for each tag. It goes by the experiment's name if it lies in several folders."""
    pooled: dict[Key, list[Part]] = {}
    for parts in ranks:
        for part in parts:
            pooled.setdefault(part.entry.trace.key, []).append(part)
    series = {}
    for key, parts in pooled.items():
        runs = parts[0].readings.runs[key[0]]
        if len(parts) > 1 or suffix:
            runs = tuple(dict.fromkeys([run + suffix for part in parts for run in part.readings.runs[key[0]]]))
        series[key] = Series(runs[0] if len(runs) == 1 or experiment.joined else experiment.name, runs, parts)
    return series


def _final_series(experiment: Experiment, suffix: str, final: Final) -> Series:
    run = final.readings.runs[final.trace.place][-1] + suffix
    return Series(run, (run,), [final.part(experiment.producer)], final.reason)


def _charted(series: Iterable[Series]) -> tuple[Series, ...]:
    return tuple([one for one in series if one.name.is_measure and not one.name.is_bookkeeping])


def _one_for_each_tag(series: Sequence[Series], finals: Sequence[Series]) -> tuple[list[Series], list[str]]:
    """Also returns the tags that serve several splits."""
    chosen: dict[tuple[tuple[str, ...], str], Series] = {}
    shared = [one.tag for one in series if chosen.setdefault((one.runs, one.tag), one).split != one.split]
    has_curve = {(run, tag) for runs, tag in chosen for run in runs} if finals else set()
    chosen |= {(one.runs, one.tag): one for one in finals if (one.run, one.tag) not in has_curve}
    return list(chosen.values()), shared


def _restarts(histories: Sequence[History]) -> tuple[Restart, ...]:
    """Ranks restart together, so the n-th restart of each is one event."""
    merged: list[Restart] = []
    for history in histories:
        for index, restart in enumerate(history.restarts):
            if index < len(merged):
                merged[index] = replace(merged[index], replaced=merged[index].replaced + restart.replaced)
            else:
                merged.append(restart)
    return tuple(merged)
