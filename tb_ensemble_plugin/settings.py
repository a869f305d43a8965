"""What the user may tell us where the logs do not, or where we read them wrongly."""

from __future__ import annotations

import fnmatch
import operator
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from typing import Any, Literal, TypeVar

from tb_ensemble_plugin.names.metrics import Goal
from tb_ensemble_plugin.names.tags import SPLITS, Split

StepsPerEpoch = int | str | Mapping[str, int] | Iterable[str] | None
Splits = str | Mapping[str, str] | Iterable[str] | None
Globs = str | Iterable[str] | None
Restarts = Literal["replace", "append"]

RESTARTS: tuple[Restarts, ...] = ("replace", "append")
MAX_SETTING = 10**15
MAX_GLOB = 1000

_Choice = TypeVar("_Choice", bound=str)


def matches(glob: str, *names: str) -> bool:
    """A name always matches itself, even if it holds brackets."""
    return any(name == glob or fnmatch.fnmatchcase(name, glob) for name in names)


@dataclass(frozen=True)
class Settings:
    """Of several entries that apply, the later wins."""

    steps_per_epoch: tuple[tuple[str | None, int], ...] = ()
    """Each with a glob of run or experiment names, or None for all. A glob beats None."""
    loss_components: int | None = None
    restarts: Restarts | None = None
    splits: tuple[tuple[str, Split], ...] = ()
    """By a glob of tags."""
    goals: tuple[tuple[str, Goal], ...] = ()
    """By a glob of metrics."""
    metric: str | None = None
    join: tuple[tuple[str, ...], ...] = ()
    """Each names, by globs, folders that are one training."""
    apart: tuple[str, ...] = ()
    """Globs of folders that continue no other."""
    predictions: tuple[tuple[str, str], ...] = ()
    """The keys of the settings file's `[predictions]`, with their values."""

    @staticmethod
    def of(
        steps_per_epoch: StepsPerEpoch = None,
        loss_components: int | str | None = None,
        restarts: str | None = None,
        split: Splits = None,
        apart: Globs = None,
    ) -> Settings:
        """Checks what a user gave. Raises ValueError with the reason."""
        return Settings(
            tuple(
                (glob, count(steps, "steps per epoch")) for glob, steps in _pairs(steps_per_epoch, "steps per epoch")
            ),
            None if loss_components is None else count(loss_components, "the number of loss components"),
            None if restarts is None else choice(restarts, RESTARTS, "restarts"),
            tuple(
                (checked_glob(glob, "a split's tag, as in accuracy=validation,"), choice(name, SPLITS, "a split"))
                for glob, name in _pairs(split, "a split's tag")
            ),
            apart=tuple(checked_glob(glob, "a run to keep apart") for glob in _listed(apart)),
        )

    def over(self, weaker: Settings) -> Settings:
        """These settings, and the weaker ones where these are silent."""
        merged: dict[str, Any] = {}
        for name in (field.name for field in fields(self)):
            mine, theirs = getattr(self, name), getattr(weaker, name)
            merged[name] = theirs + mine if isinstance(mine, tuple) else theirs if mine is None else mine
        return Settings(**merged)

    def steps_for(self, *names: str) -> int | None:
        specific = [steps for glob, steps in self.steps_per_epoch if glob is not None and matches(glob, *names)]
        general = [steps for glob, steps in self.steps_per_epoch if glob is None]
        return next(reversed(specific or general), None)

    def goal_for(self, *names: str) -> Goal | None:
        return next((goal for glob, goal in reversed(self.goals) if matches(glob, *names)), None)


def _listed(given: Any) -> list[Any]:
    return (
        [] if given is None else list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    )


def _pairs(given: Any, what: str) -> list[tuple[str | None, object]]:
    """From a mapping, or from `VALUE` and `GLOB=VALUE`."""
    if isinstance(given, Mapping):
        return [(checked_glob(str(glob), f"the glob in {what}"), value) for glob, value in given.items()]
    parts = (rule.rpartition("=") if isinstance(rule, str) else ("", "", rule) for rule in _listed(given))
    return [
        (checked_glob(glob, f"the GLOB of GLOB=VALUE for {what}") if equals else None, value)
        for glob, equals, value in parts
    ]


def checked_glob(given: object, what: str) -> str:
    if not isinstance(given, str) or not 0 < len(given) <= MAX_GLOB:
        raise ValueError(f"{what} must be a name or glob of 1 to {MAX_GLOB} characters")
    return given


def choice(given: object, choices: tuple[_Choice, ...], what: str) -> _Choice:
    if given not in choices:
        raise ValueError(f"{what} must be {', '.join(map(repr, choices[:-1]))} or {choices[-1]!r}, not {given!r:.40}")
    return choices[choices.index(given)]


def count(given: object, what: str) -> int:
    try:
        number = int(given) if isinstance(given, str) else operator.index(given)  # type: ignore[arg-type]
    except (TypeError, ValueError):
        number = 0
    if isinstance(given, bool) or not 0 < number <= MAX_SETTING:
        raise ValueError(f"{what} must be a whole number from 1 to 10^15, not {given!r:.40}")
    return number
