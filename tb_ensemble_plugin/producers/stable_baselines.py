"""Stable-Baselines3.

`rollout/ep_rew_mean` is the mean of the last 100 training episodes, and `eval/mean_reward` is EvalCallback's. Both are
read as `reward`, so that they share a chart. `train/loss` says nothing of how well the agent does.
"""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace

from tb_ensemble_plugin.logs.tables.as_log import as_log, clock_in, steps_in
from tb_ensemble_plugin.logs.tables.table_file import TableFile
from tb_ensemble_plugin.names.tags import TagName, parse_tag
from tb_ensemble_plugin.producers.reinforcement import Reinforcement
from tb_ensemble_plugin.reading.timeline import Habits
from tb_ensemble_plugin.runs.producer import Clues, TableRuns
from tb_ensemble_plugin.settings import Settings

_STEPS = ("time/total_timesteps", "time/total timesteps")
_NOT_IN_EVENT_FILES = (*_STEPS, "time/time_elapsed", "time/iterations", "time/episodes", "train/n_updates")
_METRICS = {
    "rollout/ep_rew_mean": "reward",
    "eval/mean_reward": "reward",
    "rollout/ep_len_mean": "episode_length",
    "eval/mean_ep_length": "episode_length",
    "rollout/success_rate": "success_rate",
}


class StableBaselines(Reinforcement):
    name = "Stable-Baselines3"
    is_guess = False
    step_is = "one step of an environment"
    own_metrics = ("^reward$",)
    habits = Habits(logs_means=True)

    def wrote(self, clues: Clues) -> bool:
        return "rollout/ep_rew_mean" in clues.tags or {"time/fps", "train/learning_rate"} <= clues.tags

    def wrote_table(self, file: TableFile) -> bool:
        return any(name in file.head.names for name in _STEPS)

    def runs_in_table(self, file: TableFile, settings: Settings) -> TableRuns:
        table = file.table()
        steps = steps_in(table, next((name for name in _STEPS if name in table.numbers), _STEPS[0]))
        # Its columns are in no order. An evaluation has a row of its own.
        tags = {name: table.numbers[name] for name in sorted(table.numbers) if name not in _NOT_IN_EVENT_FILES}
        return {"": (as_log(file.file, table, steps, tags, clock_in(table, "time/time_elapsed"), self.name),)}

    def name_of(self, tag: str, tags: Collection[str]) -> TagName:
        return replace(parse_tag(tag), metric=_METRICS[tag]) if tag in _METRICS else parse_tag(tag)


PRODUCERS = (StableBaselines(),)
