"""CleanRL: `charts/episodic_return` has a point for each episode, and `eval/episodic_return` those of a last test."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace

from tb_ensemble_plugin.names.tags import TagName, parse_tag
from tb_ensemble_plugin.producers.reinforcement import Reinforcement
from tb_ensemble_plugin.reasons import Reason
from tb_ensemble_plugin.runs.producer import Clues

_AFTER_TRAINING = Reason("cleanrl_test", "CleanRL evaluates once, after training.")


class CleanRL(Reinforcement):
    name = "CleanRL"
    is_guess = False
    step_is = "one step of an environment"
    own_metrics = ("^charts/episodic_return$",)

    def wrote(self, clues: Clues) -> bool:
        return not clues.tags.isdisjoint(("charts/episodic_return", "charts/SPS"))

    def name_of(self, tag: str, tags: Collection[str]) -> TagName:
        if tag == "eval/episodic_return":  # Its step counts the episodes of one evaluation of the saved model.
            return replace(parse_tag(tag), split="test", pace="batch", split_by=_AFTER_TRAINING)
        return parse_tag(tag)


PRODUCERS = (CleanRL(),)
