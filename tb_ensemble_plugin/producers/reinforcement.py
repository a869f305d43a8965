"""Reinforcement learning: it collects its data as it goes, so it has no epochs, and a reward says how well it does."""

from __future__ import annotations

from typing import ClassVar

from tb_ensemble_plugin.curves.boundaries.labels import Doubt, Verdict, unknown
from tb_ensemble_plugin.curves.boundaries.marks import Past
from tb_ensemble_plugin.names.metrics import REWARD, goal_of
from tb_ensemble_plugin.names.tags import parse_tag
from tb_ensemble_plugin.reading.timeline import Timeline
from tb_ensemble_plugin.runs.producer import Clues, Producer


class Reinforcement(Producer):
    name: ClassVar[str] = "a loop for reinforcement learning"
    is_guess: ClassVar[bool] = True
    epochs_outrank = "epoch_summaries"
    own_metrics: ClassVar[tuple[str, ...]] = (REWARD.pattern,)

    def wrote(self, clues: Clues) -> bool:
        metrics = (parse_tag(tag).metric for tag in clues.tags)
        return any(REWARD.search(metric) and goal_of(metric) == "max" for metric in metrics)

    def epochs(self, timeline: Timeline, past: Past) -> Verdict | None:
        if any(trace.name.pace == "epoch" for trace in timeline.measures):  # Its author calls them epochs.
            return None
        return unknown("Reinforcement learning has no epochs, so its curves go by step.", Doubt.HAS_NO_EPOCHS)


PRODUCERS = (Reinforcement(),)
