"""A series: one tag of one training, pooled over its ranks."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from tb_ensemble_plugin.curves.rank_series import RankSeries
from tb_ensemble_plugin.curves.table import EMPTY, Table, pooled
from tb_ensemble_plugin.logs.plain import lazy
from tb_ensemble_plugin.names.metrics import is_total_loss
from tb_ensemble_plugin.reading.reading import Boundaries
from tb_ensemble_plugin.reading.trace import Tag
from tb_ensemble_plugin.reading.training import Kind, Training
from tb_ensemble_plugin.reasons import Reason
from tb_ensemble_plugin.runs.habits import BARE_SCORE
from tb_ensemble_plugin.runs.producer import Caveat, Producer
from tb_ensemble_plugin.runs.tags import BY_DEFAULT

_OF_NO_SPLIT = "Nothing names its split, and it is logged only beside held-out scores, so it may be one of them."


class Series:
    def __init__(
        self,
        run: str,
        runs: tuple[str, ...],
        logged: list[tuple[Tag, Training]],
        producer: Producer,
        final_by: Reason | None = None,
    ) -> None:
        tag = logged[0][0]
        self.run, self.runs, self.logged, self._producer, self.final_by = run, runs, logged, producer, final_by
        self.tag, self.name, self.split, self.metric = tag.text, tag.name, tag.split, tag.name.metric

    @lazy
    def ranks(self) -> list[RankSeries]:
        return [RankSeries(tag, training, self._producer) for tag, training in self.logged]

    @lazy
    def lead(self) -> RankSeries:
        """The rank that speaks for all. If one rank's epochs are unknown, the series' are."""
        ranks = self.ranks
        return next((rank for rank in ranks if rank.epochs is None), ranks[0]) if len(ranks) > 1 else ranks[0]

    @property
    def has_epochs(self) -> bool:
        return self.lead.epochs is not None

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
        lead = self.lead
        return self._producer.caveat_on(lead.tag, lead.kind, lead.training) or self._doubt_of_split(lead)

    @staticmethod
    def _doubt_of_split(lead: RankSeries) -> Caveat | None:
        """A plain `loss` is by custom the training's, and so is a score that has a held-out twin."""
        tag, training = lead.tag, lead.training
        if tag.split_by is BARE_SCORE:
            return Caveat(f"Nothing names the split of `{tag.text}`; it is taken for {tag.split}.")
        if tag.split_by is not BY_DEFAULT or not tag.goal or not training.validation or is_total_loss(tag.name.metric):
            return None
        has_twin = any(other.name.metric == tag.name.metric and other.split != "train" for other in training.tags)
        is_beside = np.array_equal(lead.trace.steps, training.trace(training.validation).steps)
        return Caveat(_OF_NO_SPLIT) if is_beside and not has_twin and not training.habits.logs_means else None

    @lazy
    def table(self) -> Table:
        """By epoch."""
        return pooled([rank.table for rank in self.ranks]) if self.has_epochs else EMPTY

    @lazy
    def span(self) -> float:
        """How many steps of the training it covers."""
        first, last = self.lead.training_steps(np.array([0, len(self.lead.trace) - 1])).tolist()
        return float(abs(last - first))

    @property
    def weighted(self) -> bool:
        return all(rank.trace.sizes is not None for rank in self.ranks)


def distinct_metrics(series: Sequence[Series]) -> Mapping[Series, str]:
    """Another name for each series that would be mistaken for a second account of the same curve."""
    pairs = [(one.metric, one.split) for one in series]
    if len(set(pairs)) == len(pairs):
        return {}
    accounts = Counter(pairs)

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
