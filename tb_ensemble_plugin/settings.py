"""What the user may tell us where the logs do not, or where we read them wrongly."""

from __future__ import annotations

import fnmatch
import operator
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, Literal, TypeVar

from tb_ensemble_plugin.names.metrics import Goal
from tb_ensemble_plugin.names.tags import SPLITS, Split

StepsPerEpoch = int | str | Mapping[str, int] | Iterable[str] | None
Splits = str | Mapping[str, str] | Iterable[str] | None
Globs = str | Iterable[str] | None
Restarts = Literal["replace", "append"]

Counts = Literal["setting", "ignored"]
Parts = int | str | Mapping[str, int | Iterable[int]] | Iterable[str] | None

COUNTS: tuple[Counts, ...] = ("setting", "ignored")
RESTARTS: tuple[Restarts, ...] = ("replace", "append")
MAX_SETTING = 10**15
MAX_GLOB = 1000

_Value = TypeVar("_Value")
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
    """By a glob of tags, or by `RUN::TAG` for the tags of some runs."""
    goals: tuple[tuple[str, Goal], ...] = ()
    """By a glob of metrics."""
    metric: str | None = None
    join: tuple[tuple[str, ...], ...] = ()
    """Each names, by globs, folders that are one training."""
    apart: tuple[str, ...] = ()
    """Globs of folders that continue no other."""
    part_at: tuple[tuple[str | None, tuple[int, ...]], ...] = ()
    """The steps at which a new training begins, each with a glob of runs or None for all."""
    hparams: tuple[tuple[str, Counts], ...] = ()
    """Whether a hyperparameter, by its name, tells runs apart."""
    predictions: tuple[tuple[str, str], ...] = ()
    """The keys of the settings file's `[predictions]`, with their values."""

    @staticmethod
    def of(
        steps_per_epoch: StepsPerEpoch = None,
        loss_components: int | str | None = None,
        restarts: str | None = None,
        split: Splits = None,
        apart: Globs = None,
        part_at: Parts = None,
        hparam: Splits = None,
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
            part_at=tuple((glob, steps_in_setting(steps)) for glob, steps in _pairs(part_at, "where trainings part")),
            hparams=tuple(
                (
                    checked_glob(name, "a hyperparameter, as in model_dir=ignored,"),
                    choice(counts, COUNTS, "a hyperparameter"),
                )
                for name, counts in _pairs(hparam, "a hyperparameter")
            ),
        )

    def over(self, weaker: Settings) -> Settings:
        """These settings, and the weaker ones where these are silent."""
        merged: dict[str, Any] = {}
        for name in (field.name for field in fields(self)):
            mine, theirs = getattr(self, name), getattr(weaker, name)
            merged[name] = theirs + mine if isinstance(mine, tuple) else theirs if mine is None else mine
        return Settings(**merged)

    def steps_for(self, *names: str) -> tuple[int, bool] | None:
        """With whether a glob names this run."""
        return _for_run(self.steps_per_epoch, names)

    def parts_for(self, *names: str) -> tuple[int, ...]:
        return (_for_run(self.part_at, names) or [()])[0]

    def splits_for(self, *names: str) -> tuple[tuple[str, Split], ...]:
        """Those that name the run come last, and so win."""
        parted = [(*glob.rpartition("::"), split) for glob, split in self.splits]
        own = [(tag, split) for run, named, tag, split in parted if named and matches(run.partition("#")[0], *names)]
        return (*((tag, split) for _, named, tag, split in parted if not named), *own)

    def goal_for(self, *names: str) -> Goal | None:
        return next((goal for glob, goal in reversed(self.goals) if matches(glob, *names)), None)


def _for_run(entries: Sequence[tuple[str | None, _Value]], names: Sequence[str]) -> tuple[_Value, bool] | None:
    named = [(value, True) for glob, value in entries if glob is not None and matches(glob, *names)]
    return next(reversed(named or [(value, False) for glob, value in entries if glob is None]), None)


def steps_in_setting(given: object) -> tuple[int, ...]:
    """From a number, a list, or `1200,2400`."""
    items = given.split(",") if isinstance(given, str) else _listed(given)
    if not 0 < len(items) <= MAX_GLOB:
        raise ValueError(f"give 1 to {MAX_GLOB} steps at which a training begins")
    return tuple(count(item, "a step at which a training begins", least=0) for item in items)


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


def count(given: object, what: str, least: int = 1) -> int:
    try:
        number = int(given) if isinstance(given, str) else operator.index(given)  # type: ignore[arg-type]
    except (TypeError, ValueError):
        number = -1
    if isinstance(given, bool) or not least <= number <= MAX_SETTING:
        raise ValueError(f"{what} must be a whole number from {least} to 10^15, not {given!r:.40}")
    return number
