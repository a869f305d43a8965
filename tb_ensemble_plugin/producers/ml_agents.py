"""Unity's ML-Agents: each point is a mean over the steps since the last summary."""

from __future__ import annotations

from tb_ensemble_plugin.producers.reinforcement import Reinforcement
from tb_ensemble_plugin.reading.timeline import Habits
from tb_ensemble_plugin.runs.producer import Clues


class MLAgents(Reinforcement):
    name = "ML-Agents"
    is_guess = False
    step_is = "one step of an agent"
    # In self-play the reward stays level however well the agent does, and the rating is what rises.
    own_metrics = ("^self_play/elo$", "^environment/cumulative_reward$")
    habits = Habits(logs_means=True)

    def wrote(self, clues: Clues) -> bool:
        return not clues.tags.isdisjoint(("Environment/Cumulative Reward", "Info/cumulative_reward"))


PRODUCERS = (MLAgents(),)
