"""A series: one tag of one training, pooled over its ranks."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from tb_ensemble_plugin.curves.boundaries.labels import Boundaries
from tb_ensemble_plugin.curves.part import Caveat, Kind, Part
from tb_ensemble_plugin.curves.table import EMPTY, Table, pooled
from tb_ensemble_plugin.logs.plain import lazy
from tb_ensemble_plugin.reasons import Reason


class Series:
    def __init__(self, run: str, runs: tuple[str, ...], parts: Sequence[Part], final_by: Reason | None = None) -> None:
        trace = parts[0].entry.trace
        self.run, self.runs, self.parts, self.final_by = run, runs, parts, final_by
        self.tag, self.name, self.split, self.metric = trace.tag, trace.name, trace.split, trace.name.metric

    @lazy
    def lead(self) -> Part:
        """The part that speaks for all. If one rank's epochs are unknown, the series' are."""
        for part in self.parts:
            if part.entry.labelled is None:
                return part
        return self.parts[0]

    @property
    def has_epochs(self) -> bool:
        return self.lead.entry.labelled is not None

    @property
    def kind(self) -> Kind:
        return self.lead.kind

    @property
    def boundaries(self) -> Boundaries:
        return self.lead.boundaries

    @property
    def evidence(self) -> str:
        return self.lead.evidence

    @lazy
    def caveat(self) -> Caveat | None:
        return self.lead.history.producer.caveat_on(self.lead)

    @lazy
    def table(self) -> Table:
        """By epoch."""
        return pooled([part.table for part in self.parts]) if self.has_epochs else EMPTY

    @lazy
    def span(self) -> float:
        """How many steps of the training it covers."""
        first, last = self.lead.training_steps(np.array([0, len(self.lead.trace) - 1])).tolist()
        return float(abs(last - first))

    @property
    def weighted(self) -> bool:
        return self.lead.sizes is not None and all(part.sizes is not None for part in self.parts)


def distinct_metrics(series: Sequence[Series]) -> Mapping[Series, str]:
    """Another name for each series that would be mistaken for a second account of the same curve."""
    accounts = Counter([(one.metric, one.split) for one in series])
    if len(accounts) == len(series):
        return {}

    def slot(one: Series, metric: str) -> tuple[str, str, str]:
        by_kind = "epoch" if accounts[one.metric, one.split] > 1 and one.kind == "per_epoch" else "batch"
        return metric, one.split, one.name.pace if one.name.pace in ("epoch", "evaluation") else by_kind

    slots = Counter(slot(one, one.metric) for one in series if not one.name.is_duplicate)
    clashing = {metric for (metric, _, _), count in slots.items() if count > 1}
    contested = [one for one in series if one.metric in clashing and not one.name.is_duplicate]
    same_tag = Counter((one.tag, one.split) for one in contested)
    renamed: dict[Series, str] = {}
    taken: set[tuple[str, str, str]] = set()
    for one in sorted(contested, key=lambda one: (-len(one.table), len(one.run), len(one.tag))):
        with_folder = f"{one.name.spelled} ({one.run.rpartition('/')[2]})"
        names = (
            one.name.spelled,
            with_folder if same_tag[one.tag, one.split] > 1 else one.tag,
            f"{one.tag} ({one.run})",
        )
        renamed[one] = next((name for name in names if slot(one, name) not in taken), names[-1])
        taken.add(slot(one, renamed[one]))
    return renamed
