"""Reinforcement learning: it collects its data as it goes, so it has no epochs, and a reward says how well it does."""

from __future__ import annotations

from typing import ClassVar

from tb_ensemble_plugin.names.metrics import REWARD, goal_of
from tb_ensemble_plugin.names.tags import parse_tag
from tb_ensemble_plugin.reading.facts import Facts
from tb_ensemble_plugin.reading.reading import Reading, Unknown
from tb_ensemble_plugin.runs.producer import Clues, Producer


class Reinforcement(Producer):
    name: ClassVar[str] = "a loop for reinforcement learning"
    is_guess: ClassVar[bool] = True
    losses_may_rise = True
    own_metrics: ClassVar[tuple[str, ...]] = (REWARD.pattern,)

    def wrote(self, clues: Clues) -> bool:
        metrics = (parse_tag(tag).metric for tag in clues.tags)
        return any(REWARD.search(metric) and goal_of(metric) == "max" for metric in metrics)

    def reading(self, facts: Facts) -> Reading | None:
        if any(tag.name.pace == "epoch" for tag in facts.timeline.measures):  # Its author calls them epochs.
            return None
        return Reading(
            "counts_no_epochs",
            "Reinforcement learning has no epochs, so its curves go by step.",
            unknown=Unknown.HAS_NO_EPOCHS,
        )


PRODUCERS = (Reinforcement(),)
