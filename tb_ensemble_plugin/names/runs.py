"""The parts of a run's name that say when or how often it ran, and not what it was."""

from __future__ import annotations

import re

# A bare `s` must touch its number, as in s11. `run_3` and `version_3` say nothing of being repeats.
REPEAT = re.compile(
    r"(?<![a-z])((?:seed|fold|rep|repeat|replicate|kfold|cv|execution)[-_= ]?|(?<!\d)s)\d+(?![a-z\d]|\.\d)",
    re.IGNORECASE,
)
_CLOCK = r"\d\d[-_:.h]?\d\d(?:[-_:.m]?\d\d(?:[-_.]\d{3,6}(?![\d.]))?)?"
_DAY = r"20\d\d[-_.]?[01]\d[-_.]?[0-3]\d|[0-3]\d[-_.][0-3]\d[-_.]20\d\d"
_MONTH_AND_DAY = r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[-_]?\d\d"
_TIME = re.compile(
    # The default name of a run is the time and then the host.
    rf"{_MONTH_AND_DAY}_\d\d-\d\d-\d\d_[A-Za-z\d.-]*|(?<!\d)(?:(?:{_DAY}|{_MONTH_AND_DAY})(?:[-_T /]{{0,2}}{_CLOCK})?"
    r"|\d\d[-:]\d\d[-:]\d\d|1\d{9}(?:\.\d+)?)(?!\d)"
)
_COUNTER = re.compile(
    r"(?<![a-z])(version|run|exp|train|trial|job|try|attempt|part|v)[-_]?\d*(?=$|/)|(?:(?<=/)|^)\d+(?=$|/)",
    re.IGNORECASE,
)


def without_times(name: str) -> str:
    return _TIME.sub("*", name)


def without_times_and_counters(name: str) -> str:
    """`mlp/2025-06-01_18-02-11` is `mlp/*`, and `mlp/version_3` is `mlp/version_*`."""
    return _COUNTER.sub(lambda found: re.sub(r"\d*$", "*", found.group(), count=1), without_times(name))


def as_path(*names: str) -> str:
    """A run's name, from those that a user gave. In ours, `#` marks a folder's further trainings."""
    parts = (part.strip() for name in names for part in name.replace("#", "_").split("/"))
    return "/".join(part if part.strip(".") else "_" for part in parts if part)
