"""What the user may tell us where the logs do not."""

from __future__ import annotations

import fnmatch
import operator
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

StepsPerEpoch = int | str | Mapping[str, int] | Iterable[str] | None

MAX_SETTING = 10**15
MAX_GLOB = 1000


def matches(glob: str, *names: str) -> bool:
    """A name always matches itself, even if it holds brackets."""
    return any(name == glob or fnmatch.fnmatchcase(name, glob) for name in names)


@dataclass(frozen=True)
class Settings:
    steps_per_epoch: tuple[tuple[str | None, int], ...] = ()
    """Each with a glob of run or experiment names, or None for all. A glob beats None; otherwise later ones win."""
    loss_components: int | None = None
    append_restarts: bool = False

    @staticmethod
    def of(
        steps_per_epoch: StepsPerEpoch = None, loss_components: int | str | None = None, restarts: str = "replace"
    ) -> Settings:
        """Checks what a user gave. Raises ValueError with the reason."""
        if restarts not in ("replace", "append"):
            raise ValueError(f"restarts must be 'replace' or 'append', not {restarts!r}")
        components = None if loss_components is None else _count(loss_components, "the number of loss components")
        return Settings(_rules(steps_per_epoch), components, restarts == "append")

    def steps_for(self, *names: str) -> int | None:
        specific = [steps for glob, steps in self.steps_per_epoch if glob is not None and matches(glob, *names)]
        general = [steps for glob, steps in self.steps_per_epoch if glob is None]
        return next(reversed(specific or general), None)


def _rules(given: StepsPerEpoch) -> tuple[tuple[str | None, int], ...]:
    pairs: list[tuple[str | None, object]] = []
    if isinstance(given, Mapping):
        pairs = [(str(glob), steps) for glob, steps in given.items()]
    elif given is not None:
        for rule in given if isinstance(given, Iterable) and not isinstance(given, str) else [given]:
            glob, equals, steps = rule.rpartition("=") if isinstance(rule, str) else ("", "", rule)
            pairs.append((glob if equals else None, steps))
    if any(glob is not None and not 0 < len(glob) <= MAX_GLOB for glob, _ in pairs):
        raise ValueError(f"steps per epoch must be N or GLOB=N, with a glob of 1 to {MAX_GLOB} characters")
    return tuple((glob, _count(steps, "steps per epoch")) for glob, steps in pairs)


def _count(given: object, what: str) -> int:
    try:
        number = int(given) if isinstance(given, str) else operator.index(given)  # type: ignore[arg-type]
    except (TypeError, ValueError):
        number = 0
    if isinstance(given, bool) or not 0 < number <= MAX_SETTING:
        raise ValueError(f"{what} must be a whole number from 1 to 10^15, not {given!r:.40}")
    return number
