"""Pools the ranks of a training into the series of an experiment."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from tb_ensemble_plugin.curves.experiment import Experiment, SeriesBy
from tb_ensemble_plugin.curves.series import Series, distinct_metrics
from tb_ensemble_plugin.logs.model import Problem
from tb_ensemble_plugin.reading.facts import Facts
from tb_ensemble_plugin.reading.last_evaluation import ONCE_MORE
from tb_ensemble_plugin.reading.reading import Reading, Unknown
from tb_ensemble_plugin.reading.resumes import Restart
from tb_ensemble_plugin.reading.timeline import Timeline
from tb_ensemble_plugin.reading.trace import Key, Trace
from tb_ensemble_plugin.reading.training import Stage, Training
from tb_ensemble_plugin.reasons import Reason
from tb_ensemble_plugin.runs.ranks import Rank

_LATEST_PLAUSIBLE_TIME = 1e11


Runs = Mapping[tuple[int | None, str], tuple[str, ...]]
"""The folders of each rank and place. There are several where a training was resumed in a new one."""


class Final(NamedTuple):
    trace: Trace
    run: str
    reason: Reason


def with_series(
    blank: Experiment, suffix: str, ranks: Mapping[Rank, Training], runs: Runs, finals: Sequence[Final], **more: Any
) -> Experiment:
    """`suffix` goes on the name of each run, as it has on the experiment's. `more` are further fields."""
    trainings, series_of = list(ranks.values()), partial(_series, blank, suffix, runs)
    pooled = series_of(ranks)
    renamed = {one.logged[0][0].key: metric for one, metric in distinct_metrics(list(pooled.values())).items()}

    def named(series: Mapping[Key, Series]) -> list[Series]:
        for key in renamed.keys() & series.keys() if renamed else ():
            series[key].metric = renamed[key]
        return list(series.values())

    def find_ranks() -> SeriesBy:
        return {rank.label: _charted(named(series_of({rank: own}))) for rank, own in ranks.items()}

    def find_replaced() -> SeriesBy:
        replaced = {}
        for index in range(max(len(training.superseded) for training in trainings)):
            attempts = {rank: own.superseded[index]() for rank, own in ranks.items() if index < len(own.superseded)}
            replaced[f"replaced attempt {index + 1}"] = _charted(named(series_of(attempts)))
        return replaced

    listed = main = named(pooled)
    if any(rank.folder is not None for rank in ranks):
        by_folder: dict[int | None, dict[Rank, Training]] = {}
        for rank, own in ranks.items():
            by_folder.setdefault(rank.folder, {})[rank] = own
        listed = [one for own in by_folder.values() for one in named(series_of(own))]
        listed += [one for one in main if len(one.runs) > 1]
    first, lead = next(iter(ranks.items()), (Rank(), None))
    once_more = [Final(t, runs[first.folder, t.tag.place][-1], ONCE_MORE) for t in (lead.finals if lead else ())]
    final_series = [_final_series(blank, suffix, one) for one in (*once_more, *finals) if one.trace.name.is_measure]
    listed, shared = _one_for_each_tag(listed, final_series)
    warnings = [warning for training in trainings for warning in training.warnings]
    warnings += [
        f"`{tag}` is logged in training and in evaluation: its series is the training points, and its curves show each"
        for tag in shared
    ]
    return replace(
        blank,
        series=_charted(main),
        finals=tuple(final_series),
        listed=tuple(listed),
        training=pooled.get(lead.train.key) if lead and lead.train else None,
        validation=pooled.get(lead.validation.key) if lead and lead.validation else None,
        span=span_of(trainings),
        restarts=_restarts(trainings),
        find_ranks=find_ranks if len(trainings) > 1 else dict,
        find_replaced=find_replaced if any(training.superseded for training in trainings) else dict,
        problems=tuple([Problem(blank.name, warning) for warning in dict.fromkeys(warnings)]),
        **more,
    )


def span_of(trainings: Iterable[Training]) -> tuple[float, float] | None:
    times = [time for training in trainings for time in training.times or ()]
    return (min(times), max(times)) if times and 0 < min(times) <= max(times) < _LATEST_PLAUSIBLE_TIME else None


def _series(experiment: Experiment, suffix: str, runs: Runs, ranks: Mapping[Rank, Training]) -> dict[Key, Series]:
    """One for each tag. It goes by the experiment's name if it lies in several folders."""
    series: dict[Key, Series] = {}
    for rank, training in ranks.items():
        for tag in training.tags:
            if not (tag.name.is_marker or tag.name.is_borrowed):
                own = runs[rank.folder, tag.place]
                if (known := series.get(key := tag.key)) is None:
                    series[key] = Series(own[0], own, [(tag, training)], experiment.producer)
                else:
                    known.logged.append((tag, training))
                    known.runs = own if known.runs is own else (*known.runs, *own)
    for one in series.values():
        if suffix or len(one.runs) > 1:
            one.runs = tuple(dict.fromkeys([run + suffix for run in one.runs]))
            one.run = one.runs[0] if len(one.runs) == 1 or experiment.joined else experiment.name
    return series


def _final_series(experiment: Experiment, suffix: str, final: Final) -> Series:
    reading = Reading("unmarked", final.reason.says, unknown=Unknown.HAS_NO_EPOCHS)
    training = Training([Stage(Facts(Timeline.of(final.trace)), reading)])
    return Series(
        final.run + suffix, (final.run + suffix,), [(final.trace.tag, training)], experiment.producer, final.reason
    )


def _charted(series: Iterable[Series]) -> tuple[Series, ...]:
    return tuple([one for one in series if one.name.is_measure and not one.name.is_bookkeeping])


def _one_for_each_tag(series: Sequence[Series], finals: Sequence[Series]) -> tuple[list[Series], list[str]]:
    """Also returns the tags that serve several splits."""
    if not finals and len({one.tag for one in series}) == len(series):
        return list(series), []
    chosen: dict[tuple[tuple[str, ...], str], Series] = {}
    shared = [one.tag for one in series if chosen.setdefault((one.runs, one.tag), one).split != one.split]
    has_curve = {(run, tag) for runs, tag in chosen for run in runs} if finals else set()
    chosen |= {(one.runs, one.tag): one for one in finals if (one.run, one.tag) not in has_curve}
    return list(chosen.values()), shared


def _restarts(trainings: Sequence[Training]) -> tuple[Restart, ...]:
    """Ranks restart together, so the n-th restart of each is one event."""
    merged: list[Restart] = []
    for training in trainings:
        for index, restart in enumerate(training.restarts):
            if index < len(merged):
                merged[index] = replace(merged[index], replaced=merged[index].replaced + restart.replaced)
            else:
                merged.append(restart)
    return tuple(merged)
