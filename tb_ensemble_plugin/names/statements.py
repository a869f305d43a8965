"""The names under which people and trainers save how long they train, and by what they choose the best model."""

from __future__ import annotations

import functools
import re
from collections import defaultdict
from collections.abc import Mapping
from typing import Literal, cast

from tb_ensemble_plugin.names.hparams import Hparams, Setting, words_in
from tb_ensemble_plugin.names.metrics import Goal
from tb_ensemble_plugin.patterns import regex

Meaning = Literal["epochs", "steps", "steps_per_epoch", "examples", "batch_size", "selects_by", "selects_way"]

_HOW_MANY = "(n|nb|num|number_of|max|total|train|training|num_train|max_train|total_train)"
_MEANINGS: dict[Meaning, str] = {
    "epochs": rf"({_HOW_MANY}_?)?epochs|{_HOW_MANY}_?epoch|epochs?_(num|max|count)|end_epoch",
    "steps": rf"{_HOW_MANY}_?(steps|iters?|iterations|timesteps)|(num|n)_(estimators|boost_round)",
    "steps_per_epoch": "(steps|iters|iterations|batches)_per_epoch",
    "examples": "(n|num)_train(_(examples|samples))?|train_(examples|samples|set_size)",
    "batch_size": "(train_)?batch_size",
    "selects_by": "metric_for_best_model|monitor(_metric)?|save_best|(valid|selection|best|checkpoint)_metric",
    "selects_way": "greater_is_better|(monitor_)?mode|rule|valid_metric_bigger",
}
_PATTERN = regex("|".join(f"(?P<{meaning}>{pattern})" for meaning, pattern in _MEANINGS.items()))
# In these, and in a rollout's `n_steps`, the same names are about something else.
_ELSEWHERE = regex(
    r"sched|warm|pretrain|stop|plateau|diffusion|sampl|env|model|(^|_)(eval|test|val)|^(n|num)_(time)?steps$"
)

WAYS: Mapping[str, Goal] = {
    **dict.fromkeys(("max", "maximize", "greater", "true"), "max"),
    **dict.fromkeys(("min", "minimize", "less", "false"), "min"),
}


@functools.lru_cache(maxsize=8192)
def _meaning_of(name: str) -> tuple[int, Meaning] | None:
    """With how deeply it is nested."""
    *sections, leaf = map(words_in, re.split(r"[./]", name))
    found = _PATTERN.fullmatch(leaf)
    around = "_".join(sections).replace("model_checkpoint", "")
    if found is None or _ELSEWHERE.search(around) or (found.lastgroup == "steps" and _ELSEWHERE.search(leaf)):
        return None
    return len(sections), cast(Meaning, found.lastgroup)


def by_meaning(hparams: Hparams) -> dict[Meaning, tuple[str, Setting]]:
    """The name and value of each that is stated. The least nested counts, and none if two such disagree."""
    found: defaultdict[Meaning, list[tuple[int, str]]] = defaultdict(list)
    for name, value in hparams.items():
        if (
            (meant := _meaning_of(name))
            and value is not None
            and (meant[1] != "selects_way" or str(value).lower() in WAYS)
        ):
            found[meant[1]].append((meant[0], name))
    outermost = {meaning: [name for depth, name in own if depth == min(own)[0]] for meaning, own in found.items()}
    return {m: (names[0], hparams[names[0]]) for m, names in outermost.items() if len({hparams[n] for n in names}) == 1}
