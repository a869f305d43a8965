"""Series, curves and experiments: the frozen data that every view is drawn from."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from tb_ensemble_plugin.curves.aggregate.table import Rows, Table
from tb_ensemble_plugin.curves.boundaries.labels import Boundaries, Labelled
from tb_ensemble_plugin.curves.names import Split, TagName
from tb_ensemble_plugin.curves.timeline import Trace
from tb_ensemble_plugin.logs.model import Folder, Problem
from tb_ensemble_plugin.logs.plain import plain_data

Kind = Literal["per_batch", "running_mean", "per_epoch"]


@plain_data
class Series:
    """One run's tag, or that tag pooled over the runs of several ranks."""

    run: str
    runs: tuple[str, ...]
    tag: str
    name: TagName
    metric: str
    split: Split
    kind: Kind
    boundaries: Boundaries
    evidence: str
    rows: Rows
    traces: tuple[Trace, ...]
    """Its points, rank by rank."""
    labelled: tuple[Labelled, ...]
    """The same by epoch; empty where boundaries are unknown."""

    @cached_property
    def table(self) -> Table:
        return self.rows.table()

    @property
    def weighted(self) -> bool:
        return all(trace.sizes is not None for trace in self.traces)


@dataclass(frozen=True)
class Restart:
    step: int
    position: float | None
    """In epochs."""
    replaced: int
    wall_time: float


@plain_data
class Experiment:
    name: str
    folders: tuple[Folder, ...]
    parent: str | None
    """The AdaNet search that this candidate or subnetwork is part of."""
    series: tuple[Series, ...]
    """What the curves are made of: ranks are pooled."""
    listed: tuple[Series, ...]
    """One for each run and tag, and one more where ranks have folders of their own."""
    ranks: Mapping[str, tuple[Series, ...]] = field(default_factory=dict)
    restarts: tuple[Restart, ...] = ()
    find_replaced: Callable[[], Mapping[str, tuple[Series, ...]]] = dict
    problems: tuple[Problem, ...] = ()

    @cached_property
    def replaced(self) -> Mapping[str, tuple[Series, ...]]:
        """The attempts that a restart replaced, by label."""
        return self.find_replaced()

    @cached_property
    def by_metric(self) -> Mapping[str, tuple[Series, ...]]:
        grouped: dict[str, tuple[Series, ...]] = {}
        for series in self.series:
            grouped[series.metric] = (*grouped.get(series.metric, ()), series)
        return grouped

    @cached_property
    def span(self) -> tuple[float, float] | None:
        """The wall times of the first and last points of training and validation."""
        traces = [trace for series in self.series if series.split != "test" for trace in series.traces if len(trace)]
        times = [float(trace.wall_times[index]) for trace in traces for index in (0, -1)]
        return (min(times), max(times)) if times and 0 < min(times) <= max(times) < 1e11 else None

    @property
    def seconds(self) -> float | None:
        return self.span[1] - self.span[0] if self.span else None

    @cached_property
    def epochs(self) -> int | None:
        """How many were begun."""
        lasts = [int(series.table.epoch[-1]) for series in self.series if len(series.table) and series.split != "test"]
        return max(lasts) + 1 if lasts else None

    @cached_property
    def training(self) -> Series | None:
        """The series of training points that was logged most often."""
        training = (series for series in self.series if series.split == "train")
        return max(training, key=lambda series: len(series.traces[0]), default=None)
