"""XGBoost's evaluation sets, as a callback logs them: `validation_0/logloss`, `validation_1/logloss`.

Its scikit-learn interface names them by their place in `eval_set`, whatever they are. It stops early by the last one,
so that one ranks. The first of several is by custom the training set.
"""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace

from tb_ensemble_plugin.names.tags import TagName, parse_tag
from tb_ensemble_plugin.patterns import regex
from tb_ensemble_plugin.reading.facts import Facts
from tb_ensemble_plugin.reading.reading import Reading, Unknown
from tb_ensemble_plugin.reasons import Reason
from tb_ensemble_plugin.runs.producer import Clues, Producer

_SET = regex(r"validation_(\d{1,3})[-/_](.+)")
_FIRST_OF_SEVERAL = Reason("xgboost_first_set", "The first of several evaluation sets is taken for the training set.")


class XGBoost(Producer):
    name = "XGBoost"
    step_is = "one round of boosting"

    def wrote(self, clues: Clues) -> bool:
        return any(tag.startswith("validation_0") and _SET.fullmatch(tag) for tag in clues.tags)

    def name_of(self, tag: str, tags: Collection[str]) -> TagName:
        found = _SET.fullmatch(tag)
        if found is None:
            return parse_tag(tag)
        index, name = int(found.group(1)), parse_tag(found.group(2))
        if index == max(int(other.group(1)) for other in map(_SET.fullmatch, tags) if other):
            return replace(name, split="validation")
        if index == 0:
            return replace(name, split="train", split_by=_FIRST_OF_SEVERAL)
        metric = f"{name.metric}/set_{index}"
        return TagName(metric, metric, "validation", None, pairs_with=name.metric)

    def reading(self, facts: Facts) -> Reading:
        return Reading(
            "framework_steps",
            "Boosting has rounds and no epochs, so its curves go by step.",
            unknown=Unknown.HAS_NO_EPOCHS,
        )


PRODUCERS = (XGBoost(),)
