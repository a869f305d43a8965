"""What the name of a run, a member or a checkpoint says: which fold or seed it is, and when and how long it ran."""

from __future__ import annotations

import re

from tb_ensemble_plugin.patterns import regex

_FOLD_WORD = "(?:k[-_ ]?)?fold"
FOLD_WORDS = f"{_FOLD_WORD}|cv|split"
SEED_WORDS = "seed|rep|repeat|repetition|replicate|execution"
_TRIAL_WORDS = "run|trial"
_MODEL_WORDS = "model|member|net|network|learner|estimator|subnetwork|snapshot"
_WHOLE_NUMBER = r"\d+(?![a-z\d]|\.\d)"

# A bare `s` must touch its number, as in s11. `run_3` and `version_3` say nothing of being repeats.
REPEAT = regex(rf"(?<![a-z])((?:k?fold|cv|{SEED_WORDS})[-_= ]?|(?<!\d)s){_WHOLE_NUMBER}", re.IGNORECASE)
MEMBER = regex(
    rf"(?<![a-z\d])({FOLD_WORDS}|{SEED_WORDS}|{_TRIAL_WORDS}|{_MODEL_WORDS})[-_ =/]?\d{{1,4}}(?![a-z\d]|\.\w)",
    re.IGNORECASE,
)
"""In a tag, where nothing else would tell trainings apart."""
_FOLD = regex(rf"(?<![a-z])(?:{FOLD_WORDS})[-_= /]?({_WHOLE_NUMBER})", re.IGNORECASE)
_EPOCHS = regex(
    r"(?<![a-z])(?:epochs?|ep)[-_=]?(\d{1,6})(?![\d.])|(?<![\d.])(\d{1,6})[-_]?(?:epochs?|eps?)(?![a-z])", re.IGNORECASE
)
_EPOCH_AND_STEP = regex(r"epoch[-_=]?(\d{1,9})\D+step[-_=]?(\d{1,15})", re.IGNORECASE)
_CLOCK = r"\d\d[-_:.h]?\d\d(?:[-_:.m]?\d\d(?:[-_.]\d{3,6}(?![\d.]))?)?"
_DAY = r"20\d\d[-_.]?[01]\d[-_.]?[0-3]\d|[0-3]\d[-_.][0-3]\d[-_.]20\d\d"
_MONTH_AND_DAY = r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[-_]?\d\d"
_TIME = regex(
    # The default name of a run is the time and then the host.
    rf"{_MONTH_AND_DAY}_\d\d-\d\d-\d\d_[A-Za-z\d.-]*|(?<!\d)(?:(?:{_DAY}|{_MONTH_AND_DAY})(?:[-_T /]{{0,2}}{_CLOCK})?"
    r"|\d\d[-:]\d\d[-:]\d\d|1\d{9}(?:\.\d+)?)(?!\d)"
)
_COUNTER = regex(
    r"(?<![a-z])(version|run|exp|train|trial|job|try|attempt|part|v)[-_]?\d*(?=$|/)|(?:(?<=/)|^)\d+(?=$|/)",
    re.IGNORECASE,
)


def fold_in(name: str) -> str | None:
    """`3` for `fold_03`, and `1,2` where there are several."""
    return ",".join(number.lstrip("0") or "0" for number in _FOLD.findall(name)) or None


def is_repeat(member: str) -> bool:
    """Folds and seeds train the same model again, where `model_0` and `model_1` may be parts of one."""
    return not re.match(_MODEL_WORDS, member, re.IGNORECASE)


def epochs_in(name: str) -> int | None:
    """30 for `net_epochs_30` and `30ep`."""
    found = _EPOCHS.search(name)
    return int(found[1] or found[2]) if found else None


def epoch_and_step_in(name: str) -> tuple[int, int] | None:
    found = _EPOCH_AND_STEP.search(name)
    return (int(found[1]), int(found[2])) if found else None


def without_times(name: str) -> str:
    return _TIME.sub("*", name)


def without_times_and_counters(name: str) -> str:
    """`mlp/2025-06-01_18-02-11` is `mlp/*`, and `mlp/version_3` is `mlp/version_*`."""
    return _COUNTER.sub(lambda found: re.sub(r"\d*$", "*", found.group(), count=1), without_times(name))


def as_path(*names: str) -> str:
    """A run's name, from those that a user gave. In ours, `#` marks a folder's further trainings."""
    parts = (part.strip() for name in names for part in name.replace("#", "_").split("/"))
    return "/".join(part if part.strip(".") else "_" for part in parts if part)
