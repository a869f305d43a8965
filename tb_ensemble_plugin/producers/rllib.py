"""RLlib, through Ray Tune: `episode_reward_mean` in the old stack, and `env_runners/episode_return_mean` in the new."""

from __future__ import annotations

from tb_ensemble_plugin.producers.reinforcement import Reinforcement
from tb_ensemble_plugin.reading.timeline import Habits
from tb_ensemble_plugin.runs.producer import Clues


class RLlib(Reinforcement):
    name = "RLlib"
    is_guess = False
    step_is = "one step of an environment, or one iteration where the results do not count those"
    own_metrics = ("^ray/tune/episode_reward_mean$", "^ray/tune/env_runners/episode_(return|reward)_mean$")
    habits = Habits(logs_means=True)

    def wrote(self, clues: Clues) -> bool:
        return any(tag.startswith("ray/tune/") and tag.endswith(("_reward_mean", "_return_mean")) for tag in clues.tags)


PRODUCERS = (RLlib(),)
