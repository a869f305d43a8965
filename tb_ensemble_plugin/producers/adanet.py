"""AdaNet: an Estimator whose candidates and subnetworks log into folders of their own, below the search's."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace

from tb_ensemble_plugin.names.tags import TagName, parse_tag
from tb_ensemble_plugin.patterns import regex
from tb_ensemble_plugin.producers.estimator import Estimator
from tb_ensemble_plugin.runs.producer import Clues

_ITERATION = "iteration/adanet/iteration"
_BOOKKEEPING = regex(rf"{_ITERATION}|iteration(_step/adanet/iteration_step)?|best_ensemble_index_\d+")
_PART_OF_A_SEARCH = regex(r"(^|/)(ensemble|subnetwork|candidate)/t\d+_")


class AdaNet(Estimator):
    name = "AdaNet"
    iteration_tag = _ITERATION
    habits = replace(Estimator.habits, repeats_steps=True)  # An iteration ends on the step that begins the next.

    def wrote(self, clues: Clues) -> bool:
        return not clues.tags.isdisjoint((_ITERATION, "iteration_step/adanet/iteration_step"))

    def parent_of(self, experiment: str) -> str | None:
        found = _PART_OF_A_SEARCH.search(experiment)
        return (experiment[: found.start()] or ".") if found else None

    def name_of(self, tag: str, tags: Collection[str]) -> TagName:
        return replace(parse_tag(tag), is_bookkeeping=bool(_BOOKKEEPING.fullmatch(tag)))


PRODUCERS = (AdaNet(),)
